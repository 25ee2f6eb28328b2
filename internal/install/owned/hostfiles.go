package owned

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// HostFiles are the agents, skills and commands written for another host. Paths are from
// that host's folder, whose place follows from the host and the scope and is not recorded.
type HostFiles struct {
	Files   map[string]fileRecord `json:"files,omitempty"`
	Folders []string              `json:"folders,omitempty"`
}

// HostAgentsOf are those of a scope's lock. One that has none is not parsed, and a damaged one has none.
func HostAgentsOf(plan *planning.Plan) map[string]HostFiles {
	if data, _ := plan.Read(plan.Scope.LockPath()); !bytes.Contains(textfile.Decode(data), []byte(`"host_agents"`)) {
		return nil
	}
	settings, _, _ := SettingsOf(plan)
	return settings.HostAgents
}

// In is the state of another host's folder, for the methods on whole files.
func (h *HostFiles) In(plan *planning.Plan, folder string) *State {
	h.Files = orMap(h.Files, map[string]fileRecord{})
	return &State{Plan: plan, Lock: &Lock{Files: h.Files}, filesIn: folder}
}

// RecordFolders remembers the folders that the plan creates, for as long as one of the files is in them.
func (h *HostFiles) RecordFolders(plan *planning.Plan, folder string) {
	for _, dir := range planning.MissingFolders(plan.Changes()) {
		if rel, inside := paths.Within(folder, dir); inside && isHostFolder(filepath.ToSlash(rel)) {
			h.Folders = append(h.Folders, filepath.ToSlash(rel))
		}
	}
	needed := map[string]bool{}
	for file := range h.Files {
		for dir := path.Dir(file); !needed[dir]; dir = path.Dir(dir) {
			needed[dir] = true
		}
	}
	h.Folders = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(h.Folders))), func(dir string) bool {
		if !needed[dir] {
			plan.RemoveIfEmpty(filepath.Join(folder, filepath.FromSlash(dir)))
		}
		return !needed[dir]
	})
}

// stranger is the first path that Pantheon would never write, or "".
func (h HostFiles) stranger() string {
	var strangers []string
	for file := range h.Files {
		if !isHostFile(file) {
			strangers = append(strangers, "./"+file)
		}
	}
	for _, dir := range h.Folders {
		if !isHostFolder(dir) {
			strangers = append(strangers, "./"+dir)
		}
	}
	if strangers == nil {
		return ""
	}
	return slices.Min(strangers)
}

func isHostFile(rel string) bool {
	switch folder, below, _ := strings.Cut(rel, "/"); {
	case !isBelow(rel):
		return false
	case folder == "skills":
		return strings.Contains(below, "/")
	case folder == "commands":
		return path.Ext(below) == ".md" || path.Ext(below) == ".toml"
	default:
		return (folder == "agents" || folder == "prompts") && path.Ext(below) == ".md"
	}
}

func isHostFolder(rel string) bool { return rel == "." || isHostFile(rel+"/any/any.md") }
