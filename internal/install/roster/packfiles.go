package roster

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// The owners of the files that install writes.
const (
	agentOwner = "agents"
	packOwner  = "pack"
)

// WriteCopies installs the agents that do not lie in the host's folder already, and reports what is wrong with any.
func (r *Roster) WriteCopies() error {
	r.Report(r.Problems()...)
	var copies []owned.File
	for _, agent := range r.Agents {
		// V2 would take a disabled agent from its file again, and without the config's rules.
		if file := r.CopyPath(agent.Name); agent.Origin != owned.InPlace && agent.Managed && (!agent.Disabled || agent.Edited || agent.copyText == nil) {
			copies = append(copies, owned.File{Path: file, Data: agent.copyText, Noun: "agent", Force: slices.Contains(r.replaced, file)})
		}
	}
	for _, file := range r.replaced {
		if !slices.ContainsFunc(copies, func(f owned.File) bool { return f.Path == file }) {
			r.Did("removed", "%s, in favour of the built-in agent", r.Scope.Env.Short(file))
			if err := r.Write(file, nil, "replaced by a built-in agent"); err != nil {
				return err
			}
		}
	}
	return r.SyncFiles(agentOwner, copies)
}

// WritePackFiles installs the skills, the source's routing and the session plugin.
func (r *Roster) WritePackFiles() error {
	skills := map[string][]owned.File{}
	var files []owned.File
	switch {
	case r.packIsNewer():
		r.Report(finding.PackNewer.Atf(r.Scope.LockPath(), 0, "holds release %d of the built-in pack and this Pantheon has release %d, so the installed one stays", r.Settings.BuiltinRelease, pack.Release))
		for rel, record := range r.Lock.Files {
			if record.Owner == packOwner {
				files = append(files, owned.File{Path: planning.Abs(r.Scope, rel)})
			}
		}
	case r.Lock.Choices.Builtin:
		r.Settings.BuiltinRelease = pack.Release
		if err := r.builtinSkills(skills); err != nil {
			return err
		}
	default:
		r.Settings.BuiltinRelease = 0
	}
	if folder := SourceFolder(r.State); folder != "" {
		own, err := r.sourceSkills(filepath.Join(folder, "skills"))
		if err != nil {
			return err
		}
		maps.Copy(skills, own)
		routing, err := r.Read(filepath.Join(folder, owned.Routing))
		if err != nil {
			return err
		}
		if routing != nil && folder != r.Scope.HostDir() {
			files = append(files, owned.File{Path: planning.HostPath(r.Scope, owned.Routing), Data: routing, Noun: "file"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(skills)) {
		files = append(files, skills[name]...)
	}
	plugin := owned.File{Path: planning.HostPath(r.Scope, owned.SessionPlugin), Noun: "plugin"}
	if !r.Lock.Choices.NoMCP && !r.packIsNewer() {
		plugin.Data = pack.SessionPlugin()
	}
	return r.SyncFiles(packOwner, append(files, plugin))
}

func (r *Roster) addSkillFile(skills map[string][]owned.File, name string, data []byte, mode fs.FileMode) {
	file := owned.File{Path: planning.HostPath(r.Scope, "skills/"+name), Data: data, Mode: mode}
	if path.Base(name) == "SKILL.md" {
		file.Noun = "skill"
	}
	skill, _, _ := strings.Cut(name, "/")
	skills[skill] = append(skills[skill], file)
}

func (r *Roster) builtinSkills(skills map[string][]owned.File) error {
	return fs.WalkDir(pack.FS(), "skills", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(pack.FS(), name)
		r.addSkillFile(skills, strings.TrimPrefix(name, "skills/"), data, 0o644)
		return err
	})
}

func (r *Roster) sourceSkills(folder string) (map[string][]owned.File, error) {
	skills := map[string][]owned.File{}
	// A pack that is the host's own folder has its skills in place.
	if paths.Same(folder, planning.HostPath(r.Scope, "skills")) {
		return skills, nil
	}
	names, err := r.List(folder)
	guard := links.NewGuard(r.Scope.Env, r.Scope.Root)
	for _, name := range names {
		if !strings.Contains(name, "/") || path.Base(name) == ".DS_Store" {
			continue
		}
		file, mode := filepath.Join(folder, filepath.FromSlash(name)), fs.FileMode(0o644)
		// A repository's link must not bring a private file into the work tree.
		if _, err := guard.Check(file); err != nil && !r.Scope.Global {
			return nil, err
		}
		data, err := r.Read(file)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(file); err == nil && info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		r.addSkillFile(skills, name, data, mode)
	}
	return skills, err
}
