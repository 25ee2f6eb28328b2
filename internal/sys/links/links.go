// Package links keeps a repository's links from leading a write out of its project.
package links

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// FollowVariable, when it is 1, lets every link be followed. --follow-links sets it.
const FollowVariable = "PANTHEON_FOLLOW_LINKS"

const maxLinks = 40

// Guard judges paths of one project, and asks git about each link once.
type Guard struct {
	env            paths.Env
	root, resolved string
	own            map[string]bool
}

// NewGuard is for the project at root.
func NewGuard(env paths.Env, root string) *Guard {
	resolved, err := Follow(root)
	if err != nil {
		resolved = root // it does not exist yet, so it holds no link
	}
	return &Guard{env: env, root: root, resolved: resolved, own: map[string]bool{}}
}

// Check is Guard.Check for a single file.
func Check(env paths.Env, root, path string) error {
	_, err := NewGuard(env, root).Check(path)
	return err
}

// Check refuses a path of the project that a link leads out of it, or into .git, unless
// the link is the user's own. Then it returns the real path; for any other path, "".
func (g *Guard) Check(path string) (outside string, err error) {
	rel, inside := paths.Within(g.root, path)
	if !inside {
		return "", nil
	}
	resolved, passed := resolve(g.resolved, rel)
	if len(passed) > maxLinks {
		return "", finding.LinkOutside.At(path, 0, "its links form a loop").WithFix("Remove the link.")
	}
	if len(passed) == 0 || g.holds(resolved) {
		return "", nil
	}
	for _, link := range passed {
		if rel, inside := paths.Within(g.resolved, link); inside && !g.Trusts(link) {
			return "", finding.LinkOutside.Atf(filepath.Join(g.root, rel), 0, "is a link that may have come with the repository, and it leads to %s", resolved)
		}
	}
	return resolved, nil
}

func (g *Guard) holds(resolved string) bool {
	rel, inside := paths.Within(g.resolved, resolved)
	return inside && !slices.ContainsFunc(split(rel), func(name string) bool { return strings.EqualFold(name, ".git") })
}

// Trusts reports whether a file may lead elsewhere: the user said so, or it lies untracked in a git work tree.
func (g *Guard) Trusts(file string) bool {
	if g.env.Get(FollowVariable) == "1" {
		return true
	}
	if _, known := g.own[file]; !known {
		env := g.env
		env.Dir = filepath.Dir(file)
		// A repository can hold a bare one, whose empty index would vouch for anything.
		tracked, err := git.Output(context.Background(), env, 1<<20, "-c", "safe.bareRepository=explicit", "ls-files", "--", ":(icase,literal)"+filepath.Base(file))
		g.own[file] = err == nil && len(tracked) == 0
	}
	return g.own[file]
}

// resolve follows rel from dir as the system would, also where the end does not exist, and lists the links on the way.
func resolve(dir, rel string) (resolved string, passed []string) {
	for rest := split(rel); len(rest) > 0 && len(passed) <= maxLinks; {
		next := filepath.Join(dir, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			dir = next
			continue
		}
		if volume := filepath.VolumeName(target); filepath.IsAbs(target) || strings.HasPrefix(filepath.ToSlash(target), "/") {
			dir, target = cmp.Or(volume, filepath.VolumeName(dir))+string(filepath.Separator), target[len(volume):]
		}
		passed, rest = append(passed, next), append(split(target), rest...)
	}
	return dir, passed
}

func split(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

// Real follows every link in an absolute path, whose end need not exist. It fails on a loop.
func Real(path string) (string, bool) {
	volume := filepath.VolumeName(path)
	resolved, passed := resolve(volume+string(filepath.Separator), path[len(volume):])
	return resolved, len(passed) <= maxLinks
}

// Follow is filepath.EvalSymlinks for an absolute path. It also follows Windows' junctions, which that takes for plain files.
func Follow(path string) (string, error) {
	if runtime.GOOS == "windows" {
		var ends bool
		if path, ends = Real(path); !ends {
			return "", &fs.PathError{Op: "follow", Path: path, Err: syscall.ELOOP}
		}
	}
	return filepath.EvalSymlinks(path)
}
