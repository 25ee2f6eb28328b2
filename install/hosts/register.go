package hosts

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/servers"
)

// edit is one host's file and record while a plan changes them.
type edit struct {
	*install.Workspace
	host   Host
	path   string
	file   serverFile
	record *install.HostRecord
}

func (h Host) edit(w *install.Workspace) (*edit, error) {
	path, err := h.File(w.Scope)
	if err != nil {
		return nil, err
	}
	data, err := w.Read(path)
	if err != nil {
		return nil, err
	}
	record := w.Lock.Hosts[cmp.Or(h.twin(w), h.Name)]
	if data == nil {
		record = install.HostRecord{Folders: record.Folders}
	}
	file, err := h.open(&record, path, data)
	return &edit{w, h, path, file, &record}, err
}

// twin is another host of the lock that reads the same file, or "". The two keep the same record.
func (h Host) twin(w *install.Workspace) string {
	for _, other := range All() {
		if _, recorded := w.Lock.Hosts[other.Name]; recorded && other != h && other.project == h.project && !w.Scope.Global {
			return other.Name
		}
	}
	return ""
}

func (e *edit) save() error {
	data := e.file.bytes()
	if e.Lock.Hosts == nil {
		e.Lock.Hosts = map[string]install.HostRecord{}
	}
	for _, name := range []string{cmp.Or(e.host.twin(e.Workspace), e.host.Name), e.host.Name} {
		if e.Lock.Hosts[name] = *e.record; len(e.record.Servers) == 0 {
			delete(e.Lock.Hosts, name)
		}
	}
	if e.Scope.Global {
		// The host may come to keep tokens there.
		return e.WriteMode(e.path, data, 0o600, "servers for "+e.host.Title)
	}
	return e.Write(e.path, data, "servers for "+e.host.Title)
}

// Register plans the five servers in each host's file, and heals the Python entries there.
// invoked is the running command's first argument.
func Register(plan *install.Plan, named []Host, options Options, invoked string) error {
	if err := owned.Remember(plan, func(settings *owned.Settings) { options.sandbox = settings.SandboxChoice() }); err != nil {
		return err
	}
	w, err := install.Open(plan)
	if err != nil {
		return err
	}
	program, err := plan.Program(invoked)
	if err != nil {
		return err
	}
	settings, _, err := owned.SettingsOf(plan)
	if err != nil {
		return err
	}
	options.memory = settings.Memory
	for _, host := range named {
		e, err := host.edit(w)
		if err != nil {
			return err
		}
		if err := e.register(program, options); err != nil {
			return err
		}
	}
	return w.Save()
}

func (e *edit) register(program string, options Options) error {
	settings := owned.SettingsIn(e.Lock)
	added, updated, first := 0, 0, len(e.Lock.Hosts[e.host.Name].Servers) == 0
	if err := e.remove(func(name string) bool { return !settings.Wants(name) }); err != nil {
		return err
	}
	for i, own := range e.host.Own(e.Scope, program, options) {
		if !settings.Wants(own.Name) {
			continue
		}
		server := servers.Catalog()[i]
		entry, exists := e.file.find(own.Name)
		python, isPython := legacy.Recognise(own.Name, entry.command, entry.cwd)
		var err error
		switch {
		case !exists:
			added++
			err = e.host.add(e.file, own)
		case isPython:
			command, notes := python.Successor(jsonc.Member(own.Name, nil).At(entry.line), program)
			e.Did("healed", "%-20s %s -> pantheon serve %s", own.Name, python.Path(), server.Name)
			e.Report(notes.In(e.path)...)
			err = e.file.setCommand(own.Name, options.command(server, command), python.DropsCwd())
		case e.servesPantheon(own.Name, entry):
			old, _ := launch.Parse(entry.command)
			if _, hasAgents := settings.HostAgents[e.host.Name]; hasAgents && options.Agent == nil && old.Flag(launch.Agent) != "" {
				e.Report(finding.HostEntry.At(e.path, 0, "its servers offer every agent no more than the tools of "+old.Flag(launch.Agent)).WithFix("Install again with --agent ''."))
			}
			if command := options.command(server, launch.New(program, server.Name, old.Arguments...)); !slices.Equal(command, entry.command) {
				updated++
				err = e.file.setCommand(own.Name, command, false)
			}
		default:
			e.Report(finding.EntryForeign.At(e.path, entry.line, own.Name+" runs something other than Pantheon's server, so it is kept").
				WithFix("To get Pantheon's, rename or remove it and install again."))
			continue
		}
		if err != nil {
			return err
		}
		e.record.Servers = slices.Compact(slices.Sorted(slices.Values(append(e.record.Servers, own.Name))))
	}
	e.count("added", added)
	e.count("updated", updated)
	for dir, missing := filepath.Dir(e.path), 1; !paths.Exists(dir) && dir != filepath.Dir(dir); dir, missing = filepath.Dir(dir), missing+1 {
		e.record.Folders = missing
	}
	if first {
		e.advise(program)
	}
	e.reportUnread()
	return e.save()
}

func (e *edit) servesPantheon(name string, entry storedEntry) bool {
	command, ok := launch.Parse(entry.command)
	return ok && command.Serves(name) && (slices.Contains(e.record.Servers, name) || command.NamesPantheon())
}

func (e *edit) count(verb string, n int) {
	if n > 0 {
		e.Did(verb, "%s in %s", phrase.Count(n, "server"), e.Scope.Env.Short(e.path))
	}
}

func (e *edit) advise(program string) {
	if e.host.trust != "" && !e.Scope.Global {
		e.Report(finding.HostTrust.New(e.host.Title + " " + e.host.trust))
	}
	if e.host.editor && !e.host.knowsWorkspace(e.Scope) {
		e.Report(finding.HostProject.New(e.host.Title + " may start the servers outside your project"))
	}
	if !e.Scope.Global && filepath.IsAbs(program) {
		e.Report(finding.AbsoluteCommand.New("the entries name this machine's " + e.Scope.Env.Short(program)).
			WithFix("Before you commit them, put " + e.Scope.Env.Short(filepath.Dir(program)) + " first on your PATH and install again."))
	}
}

// reportUnread finds Python entries where the original's manual put them, and Claude Code never looks.
func (e *edit) reportUnread() {
	home, err := e.Scope.Env.Home()
	if e.host.Name != claudeCode || err != nil {
		return
	}
	settings := filepath.Join(home, ".claude", "settings.json")
	data, _ := e.Read(settings)
	for _, entry := range opencode.Entries(opencode.ConfigLayer(settings, data).Config) {
		if _, isPython := legacy.RecogniseEntry(entry); isPython {
			e.Report(finding.EntryUnread.At(settings, 0, "has Python servers, but Claude Code takes no servers from this file"))
		}
	}
}

// Uninstall is install.Uninstall, after the entries are out of every host that the lock records.
func Uninstall(plan *install.Plan) error {
	w, err := install.Open(plan)
	if err != nil {
		return err
	}
	if len(w.Lock.Hosts) == 0 {
		return install.Uninstall(plan)
	}
	var recorded []Host
	for _, name := range slices.Sorted(maps.Keys(w.Lock.Hosts)) {
		host, err := Find(name)
		if err != nil {
			return err
		}
		recorded = append(recorded, host)
	}
	if err := Unregister(plan, recorded); err != nil {
		return err
	}
	if left, err := plan.Read(plan.Scope.LockPath()); err != nil || left == nil {
		return err
	}
	return install.Uninstall(plan)
}

// Unregister plans to take out the entries that the lock has for these hosts.
func Unregister(plan *install.Plan, named []Host) error {
	w, err := install.Open(plan)
	if err != nil {
		return err
	}
	for _, host := range named {
		if err := host.unregister(w); err != nil {
			return err
		}
	}
	return w.Save()
}

func (h Host) unregister(w *install.Workspace) error {
	if _, recorded := w.Lock.Hosts[h.Name]; !recorded {
		w.Report(finding.NotInstalled.New("Pantheon has written nothing for " + h.Title + " here").WithFix("--project and --global choose where to look."))
		return nil
	}
	if h.twin(w) != "" {
		delete(w.Lock.Hosts, h.Name)
		return nil
	}
	e, err := h.edit(w)
	if err != nil {
		return err
	}
	if err := e.remove(func(string) bool { return true }); err != nil {
		return err
	}
	for dir, n := filepath.Dir(e.path), 0; n < e.record.Folders && dir != w.Scope.Root && dir != filepath.Dir(dir); dir, n = filepath.Dir(dir), n+1 {
		w.RemoveIfEmpty(dir)
	}
	return e.save()
}

// remove takes out those of our entries that are unwanted.
func (e *edit) remove(unwanted func(name string) bool) error {
	removed := 0
	for _, name := range slices.Backward(e.record.Servers) {
		switch entry, exists := e.file.find(name); {
		case !exists || !unwanted(name):
		case !e.servesPantheon(name, entry):
			e.Report(finding.EntryKept.At(e.path, entry.line, name+" runs a command of yours, so it is kept"))
		default:
			if err := e.file.remove(name); err != nil {
				return err
			}
			removed++
		}
	}
	e.count("removed", removed)
	e.record.Servers = slices.DeleteFunc(slices.Clone(e.record.Servers), unwanted)
	return nil
}
