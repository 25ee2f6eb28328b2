// Package planning changes files whole or not at all. A command builds a Plan,
// and only Run writes one: under a lock, and after a backup.
//
// Package install has released these types, so what it did not export is a function here, not a method.
package planning

import (
	"errors"
	"path/filepath"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Scope is the project, or the global config folder, that a command works on.
type Scope struct {
	Env    paths.Env
	Root   string
	Global bool
}

// GlobalScope is OpenCode's global config folder.
func GlobalScope(env paths.Env) (Scope, error) {
	root, err := env.GlobalConfig()
	return Scope{Env: env, Root: root, Global: true}, err
}

// ProjectScope is the nearest project upward, else the working directory.
func ProjectScope(env paths.Env) (Scope, error) {
	root, found := env.FindProject()
	if !found {
		root = env.Dir
	}
	if env.IsGlobal(root) {
		return Scope{}, errors.New("the home and global config folders are not projects; go to a project, or use --global")
	}
	return Scope{Env: env, Root: root}, nil
}

// Name is "project" or "global".
func (s Scope) Name() string {
	if s.Global {
		return "global"
	}
	return "project"
}

// HostDir is the folder in which the host looks for agents, skills and plugins.
func (s Scope) HostDir() string {
	if s.Global {
		return s.Root
	}
	return filepath.Join(s.Root, ".opencode")
}

// HostPath is a file in the host's folder, named with slashes.
func HostPath(s Scope, name string) string {
	return filepath.Join(s.HostDir(), filepath.FromSlash(name))
}

// LockPath is the file that records what Pantheon wrote in this scope.
func (s Scope) LockPath() string { return HostPath(s, "pantheon.lock") }

// Places are the scope's own layers.
func (s Scope) Places(host permissions.Host) []opencode.Place {
	if s.Global {
		return opencode.GlobalPlaces(host, s.Root)
	}
	return opencode.ProjectPlaces(s.Root)
}

// ConfigFiles are the scope's configs that both hosts read, in load order.
func ConfigFiles(s Scope) (files []string) {
	for _, place := range s.Places(permissions.V2) {
		if place.File != "" {
			files = append(files, place.File)
		}
	}
	return files
}

// Rel spells a path as the lock does: from the root, with slashes.
func Rel(s Scope, path string) string {
	rel, err := filepath.Rel(s.Root, path)
	if err != nil {
		return filepath.ToSlash(path)
	}
	return filepath.ToSlash(rel)
}

// Abs undoes Rel.
func Abs(s Scope, rel string) string {
	if filepath.IsAbs(rel) {
		return rel
	}
	return filepath.Join(s.Root, filepath.FromSlash(rel))
}

// ScopeOf is the scope of the folder in which a config lies.
func ScopeOf(env paths.Env, file string) Scope {
	dir := filepath.Dir(file)
	if global, err := env.GlobalConfig(); err == nil && paths.Same(dir, global) {
		return Scope{Env: env, Root: dir, Global: true}
	}
	if filepath.Base(dir) == ".opencode" {
		dir = filepath.Dir(dir)
	}
	return Scope{Env: env, Root: dir}
}
