package paths

import (
	"path/filepath"
	"slices"
)

var projectMarks = []string{"opencode.json", "opencode.jsonc", ".opencode", ".pantheon", ".git"}

// FindProject returns the nearest folder upward that is marked as a project.
// The home and global config folders are never one, and end the search.
func (e Env) FindProject() (string, bool) {
	for dir := e.Dir; !e.IsGlobal(dir); dir = filepath.Dir(dir) {
		marked := func(name string) bool { return Exists(filepath.Join(dir, name)) }
		// A .opencode folder holds a project's files; the project is its parent.
		if filepath.Base(dir) != ".opencode" && slices.ContainsFunc(projectMarks, marked) {
			return dir, true
		}
		if filepath.Dir(dir) == dir {
			break
		}
	}
	return "", false
}

// Project is the folder that a server works on.
func (e Env) Project() string {
	if dir := e.Get("PANTHEON_PROJECT"); dir != "" {
		return e.Abs(dir)
	}
	if dir, ok := e.FindProject(); ok {
		return dir
	}
	// Last, since every program that Claude Code starts inherits it, in whatever project.
	if dir := e.Get("CLAUDE_PROJECT_DIR"); dir != "" {
		return e.Abs(dir)
	}
	return e.Dir
}

// IsGlobal reports whether dir is the home or the global config folder.
func (e Env) IsGlobal(dir string) bool {
	home, noHome := e.Home()
	config, noConfig := e.GlobalConfig()
	return noHome == nil && Same(dir, home) || noConfig == nil && Same(dir, config)
}

// Scope is a project, or the global config folder. It converts to an install.Scope.
type Scope struct {
	Env    Env
	Root   string
	Global bool
}

// Scopes is the one choice of scopes: the project of each of dirs, where there is one and
// counts (unless nil) accepts it, and then the global one. The error says why that is missing.
//
// The default scope is the first of Scopes(inUse, e.Dir), and the error matters only when there
// is none. An agent's allowlist is looked for in all of Scopes(inUse, dirs...), in order.
func (e Env) Scopes(counts func(Scope) bool, dirs ...string) (scopes []Scope, err error) {
	for _, dir := range dirs {
		there := Env{Dir: dir, Vars: e.Vars}
		root, found := there.FindProject()
		if project := (Scope{Env: there, Root: root}); found && (counts == nil || counts(project)) {
			scopes = append(scopes, project)
		}
	}
	root, err := e.GlobalConfig()
	if err != nil {
		return scopes, err
	}
	return append(scopes, Scope{Env: e, Root: root, Global: true}), nil
}
