package install

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// The owners of the files that install writes.
const (
	agentOwner = "agents"
	packOwner  = "pack"
)

const (
	routingFile   = "routing.yml"
	sessionPlugin = "plugins/pantheon-session.js"
)

func (w *Workspace) writeCopies(r *roster) error {
	var copies []File
	for _, agent := range w.Agents {
		// V2 would take a disabled agent from its file again, and without the config's rules.
		if file := w.copyPath(agent.Name); agent.Origin != InPlace && agent.Managed && (!agent.Disabled || agent.Edited || agent.copyText == nil) {
			copies = append(copies, File{Path: file, Data: agent.copyText, Noun: "agent", Force: slices.Contains(r.replaced, file)})
		}
	}
	for _, file := range r.replaced {
		if !slices.ContainsFunc(copies, func(f File) bool { return f.Path == file }) {
			w.Did("removed", "%s, in favour of the built-in agent", w.Scope.Env.Short(file))
			if err := w.Write(file, nil, "replaced by a built-in agent"); err != nil {
				return err
			}
		}
	}
	return w.SyncFiles(agentOwner, copies)
}

// writePackFiles installs the skills, the source's routing and the session plugin.
func (w *Workspace) writePackFiles() error {
	skills := map[string][]File{}
	if w.Lock.Choices.Builtin {
		if err := w.builtinSkills(skills); err != nil {
			return err
		}
	}
	var files []File
	if folder := w.SourceFolder(); folder != "" {
		own, err := w.sourceSkills(filepath.Join(folder, "skills"))
		if err != nil {
			return err
		}
		maps.Copy(skills, own)
		routing, err := w.Read(filepath.Join(folder, routingFile))
		if err != nil {
			return err
		}
		if routing != nil && folder != w.Scope.HostDir() {
			files = append(files, File{Path: planning.HostPath(w.Scope, routingFile), Data: routing, Noun: "file"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(skills)) {
		files = append(files, skills[name]...)
	}
	plugin := File{Path: planning.HostPath(w.Scope, sessionPlugin), Noun: "plugin"}
	if !w.Lock.Choices.NoMCP {
		plugin.Data = pack.SessionPlugin()
	}
	return w.SyncFiles(packOwner, append(files, plugin))
}

func (w *Workspace) addSkillFile(skills map[string][]File, name string, data []byte, mode fs.FileMode) {
	file := File{Path: planning.HostPath(w.Scope, "skills/"+name), Data: data, Mode: mode}
	if path.Base(name) == "SKILL.md" {
		file.Noun = "skill"
	}
	skill, _, _ := strings.Cut(name, "/")
	skills[skill] = append(skills[skill], file)
}

func (w *Workspace) builtinSkills(skills map[string][]File) error {
	return fs.WalkDir(pack.FS(), "skills", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(pack.FS(), name)
		w.addSkillFile(skills, strings.TrimPrefix(name, "skills/"), data, 0o644)
		return err
	})
}

func (w *Workspace) sourceSkills(folder string) (map[string][]File, error) {
	skills := map[string][]File{}
	// A pack that is the host's own folder has its skills in place.
	if paths.Same(folder, planning.HostPath(w.Scope, "skills")) {
		return skills, nil
	}
	names, err := w.List(folder)
	for _, name := range names {
		if !strings.Contains(name, "/") || path.Base(name) == ".DS_Store" {
			continue
		}
		file, mode := filepath.Join(folder, filepath.FromSlash(name)), fs.FileMode(0o644)
		data, err := w.Read(file)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(file); err == nil && info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		w.addSkillFile(skills, name, data, mode)
	}
	return skills, err
}
