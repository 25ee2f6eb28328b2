package owned

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// SessionPlugin and Routing are the single files that install writes into the host's folder.
const (
	SessionPlugin = "plugins/pantheon-session.js"
	Routing       = "routing.yml"
)

// validate lets a lock, which may have come with a repository, name nothing but what Pantheon writes.
func (l *Lock) validate(scope planning.Scope) error {
	refuse := func(what, name string) error {
		return fmt.Errorf("it names the %s %q, which Pantheon never writes", what, name)
	}
	for _, file := range slices.Sorted(maps.Keys(l.Files)) {
		if !isOurFile(scope, file) {
			return refuse("file", file)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(l.Configs)) {
		if !slices.ContainsFunc(planning.ConfigFiles(scope), func(config string) bool { return planning.Rel(scope, config) == file }) {
			return refuse("config", file)
		}
	}
	for _, folder := range l.Folders {
		if !isOurFolder(scope, folder) {
			return refuse("folder", folder)
		}
	}
	for _, host := range slices.Sorted(maps.Keys(l.settings.HostAgents)) {
		if name := l.settings.HostAgents[host].stranger(); name != "" {
			return refuse("path", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Agents)) {
		if !isBelow(name) {
			return refuse("agent", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Plugins)) {
		// Each of these names a folder of the cache.
		record := l.Plugins[name]
		for _, part := range []string{name, record.Marketplace, record.Version, record.Digest, record.Commit, record.MarketplaceCommit} {
			if part != "" && !isBelow(part) {
				return refuse("plugin folder", part)
			}
		}
	}
	if commit := l.settings.PackCommit; strings.Trim(commit, "0123456789abcdef") != "" {
		return refuse("commit", commit)
	}
	for name, server := range l.Servers {
		if server.Default != permissions.Ask && server.Default != permissions.Deny {
			return fmt.Errorf("the default of %s must be ask or deny", name)
		}
	}
	if form := l.choices().Form; form != 0 && opencode.FormOf(form) == nil {
		return errors.New("opencode_version must be 1 or 2")
	}
	return nil
}

// isBelow holds on every system, since a lock is shared between them.
func isBelow(name string) bool {
	return fs.ValidPath(name) && fs.ValidPath(strings.ReplaceAll(name, `\`, "/")) && filepath.IsLocal(filepath.FromSlash(name))
}

// inHostDir spells a path of the lock from the host's folder.
func inHostDir(scope planning.Scope, rel string) (name string, inside bool) {
	if scope.Global {
		return rel, isBelow(rel)
	}
	name, inside = strings.CutPrefix(rel, planning.Rel(scope, scope.HostDir())+"/")
	return name, inside && isBelow(rel)
}

func isOurFile(scope planning.Scope, rel string) bool {
	name, inside := inHostDir(scope, rel)
	switch folder, below, _ := strings.Cut(name, "/"); {
	case !inside:
		return false
	case folder == "agents" || folder == "commands":
		return path.Ext(below) == ".md"
	case folder == "skills":
		return strings.Contains(below, "/")
	}
	return name == SessionPlugin || name == Routing
}

func isOurFolder(scope planning.Scope, rel string) bool {
	// A global install may have created the config folder, and its parents.
	if rel == planning.Rel(scope, scope.HostDir()) || scope.Global && strings.Trim(rel, "./") == "" {
		return true
	}
	return isOurFile(scope, rel+"/any/any.md") || isOurFile(scope, rel+"/"+path.Base(SessionPlugin))
}
