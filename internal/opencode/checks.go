package opencode

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Site is where a host was started.
type Site struct {
	paths.Env
	// Repository is the root of the git work tree; "" outside one.
	Repository string
}

// SiteOf is the site of a host that starts in env.Dir.
func SiteOf(env paths.Env) Site {
	for dir := env.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if paths.Exists(filepath.Join(dir, ".git")) {
			return Site{env, dir}
		}
	}
	return Site{Env: env}
}

func (s Site) holds(path string) bool {
	_, inside := paths.Within(cmp.Or(s.Repository, s.Dir), path)
	return inside
}

// Checks are the calls that a host puts to the rules, in order, when an agent uses the action with
// this key on a resource: a command line, a path, or anything else as it is. The strictest answer wins.
func (s Site) Checks(host permissions.Host, key, resource string) ([]Call, error) {
	g, name := generationOf(host), host.Action(key)
	switch {
	case resource == permissions.Any || key == "read" && strings.HasPrefix(resource, "mcp:"):
	case key == action.Shell:
		commands, folders, err := g.shell.split(resource)
		var checks []Call
		for _, folder := range folders {
			checks = append(checks, s.outside(s.Abs(folder), g.shell.onlyFolders)...)
		}
		for _, command := range commands {
			checks = append(checks, Call{name, command})
		}
		return distinct(checks), err
	case key == action.Outside && strings.HasSuffix(resource, permissions.Any):
		resource = filepath.ToSlash(s.Abs(resource))
	case key == action.Outside:
		return s.outside(s.Abs(resource), false), nil
	case action.Find(key).Is(action.OnPaths):
		return append(s.outside(s.Abs(resource), false), Call{name, s.Path(host, s.Abs(resource))}), nil
	}
	return []Call{{name, resource}}, nil
}

// Path is a file as a host spells it for the rules of read and edit.
func (s Site) Path(host permissions.Host, file string) string {
	return filepath.ToSlash(generationOf(host).path(s, file))
}

// outside is the second gate, which a path beyond the repository or the starting folder must pass too.
func (s Site) outside(path string, isFolder bool) []Call {
	if s.holds(path) {
		return nil
	}
	if !isFolder && !paths.IsDir(path) {
		path = filepath.Dir(path)
	}
	return []Call{{action.Outside, filepath.ToSlash(filepath.Join(path, permissions.Any))}}
}

func relative(base, path string) string {
	if rel, err := filepath.Rel(base, path); err == nil {
		return rel
	}
	return path // on another drive
}

func distinct(calls []Call) (once []Call) {
	for _, c := range calls {
		if !slices.Contains(once, c) {
			once = append(once, c)
		}
	}
	return once
}
