package plugins

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Check finds each plugin of a scope that lacks something which InstallLocked would bring back.
func Check(w *install.Workspace) (findings []finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(w.Lock.Plugins)) {
		if lacking := firstLacking(w, name); lacking != "" {
			findings = append(findings, finding.PluginIncomplete.At(w.Scope.LockPath(), 0, "the plugin "+name+" lacks "+lacking).
				WithFix("Run `pantheon plugin install --"+w.Scope.Name()+"`."))
		}
	}
	return findings
}

func firstLacking(w *install.Workspace, name string) string {
	record := w.Lock.Plugins[name]
	if home, _ := homeOf(w.Scope.Env, name, record); !paths.IsDir(home) {
		return "its folder in this machine's cache"
	}
	for _, server := range slices.Sorted(maps.Keys(record.Servers)) {
		if len(w.Entries(server)) == 0 {
			return "the entry of " + server
		}
	}
	for _, file := range slices.Sorted(maps.Keys(w.Lock.Files)) {
		if OwnerOf(w, file) == name && !paths.Exists(filepath.Join(w.Scope.Root, filepath.FromSlash(file))) {
			return file
		}
	}
	return ""
}

// OwnerOf is the plugin that installed one of the lock's files, or "".
func OwnerOf(w *install.Workspace, file string) string {
	for name := range w.Lock.Plugins {
		if w.Lock.Files[file].Owner == owner(name) {
			return name
		}
	}
	return ""
}
