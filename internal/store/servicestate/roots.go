package servicestate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// RootHeader names a request's project: a root, or NAME:folder/inside/it.
const RootHeader = "X-Pantheon-Root"

// Root is an approved folder.
type Root struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
}

// Roots confine paths. Inside them a path is spelt NAME:relative/path.
type Roots []Root

// Named returns one root.
func (roots Roots) Named(name string) (Root, error) {
	at, hint := suggest.Find(roots, name, func(r Root) string { return r.Name })
	if at < 0 {
		return Root{}, fmt.Errorf("no approved root is named %.80q%s", name, hint)
	}
	return roots[at], nil
}

// Only returns the roots with the given names.
func (roots Roots) Only(names []string) Roots {
	return slices.DeleteFunc(slices.Clone(roots), func(r Root) bool { return !slices.Contains(names, r.Name) })
}

// Expand turns NAME:relative into an absolute path, not yet confined. Any other path is not its to read.
func (roots Roots) Expand(path string) (string, bool) {
	name, rel, found := strings.Cut(path, ":")
	at := slices.IndexFunc(roots, func(r Root) bool { return r.Name == name })
	if !found || at < 0 {
		return "", false
	}
	return filepath.Join(roots[at].Dir, filepath.FromSlash(rel)), true
}

// Confine follows every link in an absolute path, and reports whether it ends in a root.
func (roots Roots) Confine(path string) (string, bool) {
	target, ok := realPath(path, 0)
	return target, ok && slices.ContainsFunc(roots, func(root Root) bool {
		dir, err := links.Follow(root.Dir)
		_, inside := paths.Within(dir, target)
		return err == nil && inside
	})
}

// Holds reports whether an absolute path leads into the state folder, which no root opens.
func (f Folder) Holds(path string) bool {
	dir, _ := realPath(f.Dir, 0)
	target, ok := realPath(path, 0)
	_, inside := paths.Within(dir, target)
	return ok && inside
}

// realPath is links.Follow for a path whose end, or a link's target, need not exist.
func realPath(path string, followed int) (string, bool) {
	const mostLinks, longestPath = 40, 4096
	if followed > mostLinks || len(path) > longestPath {
		return "", false
	}
	if target, err := links.Follow(path); err == nil {
		return target, true
	}
	target, err := atomicfile.Resolve(path)
	if err != nil || filepath.Dir(path) == path {
		return "", false
	}
	if target != path {
		return realPath(filepath.Clean(target), followed+1)
	}
	dir, ok := realPath(filepath.Dir(path), followed)
	return filepath.Join(dir, filepath.Base(path)), ok
}

// Display spells a path from the innermost root that holds it, and any other by its last name alone.
func (roots Roots) Display(path string) string {
	shown, shortest := filepath.Base(path), len(path)+1
	for _, root := range roots {
		rel, inside := paths.Within(root.Dir, path)
		if !inside {
			dir, _ := links.Follow(root.Dir)
			rel, inside = paths.Within(dir, path)
		}
		if inside && len(rel) < shortest {
			shown, shortest = root.Name+":"+filepath.ToSlash(rel), len(rel)
		}
	}
	return shown
}

// Abbreviate respells the paths in a message that came from the system.
func (roots Roots) Abbreviate(message string) string {
	innermostFirst := slices.SortedFunc(slices.Values(roots), func(a, b Root) int { return len(b.Dir) - len(a.Dir) })
	for _, root := range innermostFirst {
		message = strings.ReplaceAll(message, root.Dir+string(filepath.Separator), root.Name+":")
	}
	return message
}
