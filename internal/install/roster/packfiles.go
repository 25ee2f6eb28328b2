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
	"github.com/pantheon/pantheon/internal/text/frontmatter"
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
		if file := r.CopyPath(agent.Name); agent.hasCopy() {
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

// hasCopy is false for a disabled agent, which V2 would take from its file again, and without the config's rules.
func (a *Agent) hasCopy() bool {
	return a.Origin != owned.InPlace && a.Managed && (!a.Disabled || a.Edited || a.copyText == nil)
}

// WriteCopy is WriteCopies for one agent.
func (r *Roster) WriteCopy(agent *Agent) error {
	file := r.CopyPath(agent.Name)
	if agent.hasCopy() {
		return r.PutFile(agentOwner, owned.File{Path: file, Data: agent.copyText, Noun: "agent"})
	}
	if r.Lock.Files[r.Rel(file)].Owner == agentOwner {
		return r.RemoveFile(r.Rel(file))
	}
	return nil
}

// WritePackFiles installs the skills, the commands, the routing and the session plugin.
func (r *Roster) WritePackFiles() error {
	// A later pack replaces a skill whole.
	wanted := map[string][]owned.File{}
	var kept []owned.File
	switch {
	case r.packIsNewer():
		r.Report(finding.PackNewer.Atf(r.Scope.LockPath(), 0, "holds release %d of the built-in pack and this Pantheon has release %d, so the installed one stays", r.Settings.BuiltinRelease, pack.Release))
		kept = r.installedPackFiles()
	case r.Lock.Choices.Builtin:
		r.Settings.BuiltinRelease = pack.Release
		if err := r.builtinFiles(wanted); err != nil {
			return err
		}
	default:
		r.Settings.BuiltinRelease = 0
	}
	if routing := r.teamRouting(); routing != nil && !r.hasOwnRouting() {
		r.addFile(wanted, owned.Routing, routing, 0o644)
	}
	if r.Settings.PackCommit != "" && remoteFolder(r.State) == "" {
		kept = r.installedPackFiles()
	}
	for _, folder := range []string{remoteFolder(r.State), SourceFolder(r.State)} {
		// A pack that is the host's own folder has its files in place.
		if folder == "" || paths.Same(folder, r.Scope.HostDir()) {
			continue
		}
		own, err := r.filesIn(folder)
		if err != nil {
			return err
		}
		maps.Copy(wanted, own)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		kept = append(kept, wanted[name]...)
	}
	plugin := owned.File{Path: planning.HostPath(r.Scope, owned.SessionPlugin), Noun: "plugin"}
	if !r.Lock.Choices.NoMCP && !r.packIsNewer() {
		plugin.Data = pack.SessionPlugin()
	}
	return r.SyncFiles(packOwner, append(kept, plugin))
}

// PackFiles are those that the packs have installed, in order of path.
func PackFiles(state *owned.State) (files []string) {
	for _, rel := range slices.Sorted(maps.Keys(state.Lock.Files)) {
		if state.Lock.Files[rel].Owner == packOwner {
			files = append(files, planning.Abs(state.Scope, rel))
		}
	}
	return files
}

func (r *Roster) installedPackFiles() (files []owned.File) {
	for _, path := range PackFiles(r.State) {
		files = append(files, owned.File{Path: path})
	}
	return files
}

// hasOwnRouting reports whether the user has one where the resources server finds it, which ours would hide.
func (r *Roster) hasOwnRouting() bool {
	installed := planning.HostPath(r.Scope, owned.Routing)
	_, ours := r.Lock.Files[r.Rel(installed)]
	return slices.ContainsFunc([]string{installed, filepath.Join(r.Scope.Root, owned.Routing), filepath.Join(r.Scope.Root, ".pantheon", owned.Routing)}, func(file string) bool {
		data, _ := r.Read(file)
		return data != nil && (file != installed || !ours)
	})
}

// addFile files a pack's file under the skill that it belongs to, or under its own name.
func (r *Roster) addFile(files map[string][]owned.File, name string, data []byte, mode fs.FileMode) {
	file, parts := owned.File{Path: planning.HostPath(r.Scope, name), Data: data, Mode: mode}, strings.Split(name, "/")
	switch parts[0] {
	case "skills":
		if name = path.Join(parts[:2]...); parts[len(parts)-1] == "SKILL.md" {
			file.Noun = "skill"
		}
	case "commands":
		if doc, err := frontmatter.Parse(data); err == nil && r.Disables(doc.Fields.Get("agent").Text()) {
			return // using it would fail
		}
		file.Noun = "command"
	default:
		file.Noun = "file"
	}
	files[name] = append(files[name], file)
}

func isPackFile(name string) bool {
	folder, below, _ := strings.Cut(name, "/")
	return folder == "skills" && strings.Contains(below, "/") && path.Base(name) != ".DS_Store" ||
		folder == "commands" && isAgentFile(below) && path.Ext(below) == ".md" && !strings.EqualFold(below, "readme.md")
}

func (r *Roster) builtinFiles(files map[string][]owned.File) error {
	return fs.WalkDir(pack.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isPackFile(name) {
			return err
		}
		data, err := fs.ReadFile(pack.FS(), name)
		r.addFile(files, name, data, 0o644)
		return err
	})
}

func (r *Roster) filesIn(folder string) (map[string][]owned.File, error) {
	files, names := map[string][]owned.File{}, []string{owned.Routing}
	for _, kind := range []string{"skills", "commands"} {
		below, err := r.List(filepath.Join(folder, kind))
		if err != nil {
			return nil, err
		}
		for _, name := range below {
			if isPackFile(kind+"/"+name) && !paths.Same(filepath.Join(folder, kind), planning.HostPath(r.Scope, kind)) {
				names = append(names, kind+"/"+name)
			}
		}
	}
	guard := links.NewGuard(r.Scope.Env, r.Scope.Root)
	for _, name := range names {
		file, mode := filepath.Join(folder, filepath.FromSlash(name)), fs.FileMode(0o644)
		data, err := r.Read(file)
		if err != nil {
			return nil, err
		} else if data == nil {
			continue
		}
		// A repository's link must not bring a private file into the work tree.
		if _, err := guard.Check(file); err != nil && !r.Scope.Global {
			return nil, err
		}
		if info, err := os.Stat(file); err == nil && info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		r.addFile(files, name, data, mode)
	}
	return files, nil
}
