package team

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// path asks rev-parse for one, which may hold line ends.
func (c checkout) path(ctx context.Context, flag string) (string, error) {
	out, err := git.Output(ctx, c.env, 1<<20, "rev-parse", flag)
	path := filepath.FromSlash(strings.TrimSuffix(string(out), "\n"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.env.Dir, path)
	}
	return path, err
}

// staysIn reports whether what git reads for the checkout is open. Whoever can write in a
// root can point git elsewhere: by a .git file, a link, commondir, alternates or core.worktree.
func (c checkout) staysIn(ctx context.Context, gitDir string, open func(path string) bool) (bool, error) {
	if !open(gitDir) {
		return c.isFoundAbove(open), nil
	}
	common, err := c.path(ctx, "--git-common-dir")
	if err != nil {
		return false, err
	}
	places := []string{common, filepath.Join(gitDir, "HEAD"), filepath.Join(gitDir, "index")}
	for _, name := range []string{"config", "refs", "packed-refs", "objects", "objects/pack"} {
		places = append(places, filepath.Join(common, name))
	}
	if top, err := c.path(ctx, "--show-toplevel"); err == nil { // a bare repository has none
		if _, holdsProject := paths.Within(top, c.env.Dir); !holdsProject {
			places = append(places, top)
		}
	}
	counts, err := c.lines(ctx, "count-objects", "--verbose")
	for _, line := range counts {
		if alternate, is := strings.CutPrefix(line, "alternate: "); is {
			places = append(places, alternate)
		}
	}
	// Git quotes an unusual path, and so makes it one that is not absolute.
	return !slices.ContainsFunc(places, func(path string) bool { return !filepath.IsAbs(path) || !open(path) }), err
}

// isFoundAbove reports whether nothing in the roots can have led git to its repository,
// as when the owner has approved one folder of a checkout.
func (c checkout) isFoundAbove(open func(path string) bool) bool {
	for dir := c.env.Dir; open(dir); dir = filepath.Dir(dir) {
		if paths.Exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}
