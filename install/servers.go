package install

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// registrar brings the entries of the five servers up to date.
type registrar struct {
	*Workspace
	program string
	force   bool
	healed  []legacy.Python
}

// isForeign reports whether the entry is someone else's under one of our names.
func (e Entry) isForeign() bool { return e.isRead() && !e.isStub() && !e.isPantheon() }

// isStub reports whether the entry only switches or tunes a local server defined elsewhere.
func (e Entry) isStub() bool {
	return e.OnlySwitch() && (e.Value.Get("type") == nil || e.Value.Get("type").Text() == "local")
}

// findForeign remembers whose a name was first: a user who wraps our command later keeps the top-level deny.
func (w *Workspace) findForeign(first bool) {
	var foreign []string
	for _, server := range catalog() {
		if (first || slices.Contains(w.Lock.Choices.Foreign, server.Key())) && slices.ContainsFunc(w.Entries(server.Key()), Entry.isForeign) {
			foreign = append(foreign, server.Key())
		}
	}
	w.Lock.Choices.Foreign = foreign
}

func (w *Workspace) registerServers(options Options) error {
	program, err := w.Program(options.Invoked)
	if err != nil {
		return err
	}
	if w.Lock.Choices.Transport != HTTP {
		if moved, err := w.leaveService(program, options.Transport != nil); err != nil {
			return err
		} else if moved > 0 {
			w.Did("pointed", "%s back at stdio", phrase.Count(moved, "server"))
		}
	}
	r := &registrar{Workspace: w, program: program, force: options.Force}
	before := w.main.Root().JSON()
	for _, server := range catalog() {
		if err := r.register(server); err != nil {
			return err
		}
	}
	if !w.Scope.Global && program != launch.Program && before != w.main.Root().JSON() {
		w.Report(finding.AbsoluteCommand.At(w.main.Path, 0, "names this machine's "+w.Scope.Env.Short(program)).
			WithFix("Before you commit it, put pantheon on your PATH and install again."))
	}
	reportLeftovers(w.Plan, r.healed)
	if w.Lock.Choices.Transport == HTTP {
		return w.joinService(options.Transport != nil)
	}
	return nil
}

func (r *registrar) register(server tool.Server) error {
	entries := r.Entries(server.Key())
	defined, served := false, false
	for _, entry := range entries {
		if entry.isRead() && !entry.isStub() {
			defined = true
			if err := r.update(server, entry); err != nil {
				return err
			}
			served = served || entry.isPantheon()
		}
	}
	for _, entry := range entries {
		switch {
		case entry.isRead() || !entry.isPantheon():
		case !defined:
			defined, served = true, true
			if err := r.update(server, entry); err != nil {
				return err
			}
		case served:
			entry.holder().Remove(entry.Item)
			entry.dropEmptyShelf()
			r.Did("removed", "a second %s under %s, which OpenCode does not read", server.Key(), strings.Join(entry.Shelf.Path(), "."))
		}
	}
	if defined {
		return nil
	}
	for _, entry := range slices.Backward(entries) {
		if entry.isRead() {
			return r.complete(server, entry)
		}
	}
	return r.AddEntry(server.Key(), func(shelf opencode.Shelf) *jsonc.Node { return opencode.LocalEntry(shelf, r.command(server, nil)) })
}

// command keeps the user's options, but for the toolset, which only install chooses.
func (r *registrar) command(server tool.Server, options []string) []string {
	command := []string{r.program, "serve", server.Name}
	for ; len(options) > 0; options = options[1:] {
		if options[0] == "--toolset" && len(options) > 1 {
			options = options[1:]
		} else if !strings.HasPrefix(options[0], "--toolset=") {
			command = append(command, options[0])
		}
	}
	if toolset := r.Lock.Choices.Toolset; len(server.ToolNames(toolset)) > len(server.ToolNames("")) {
		command = append(command, "--toolset", toolset)
	}
	return command
}

func (r *registrar) update(server tool.Server, entry Entry) error {
	record, before, wasOurs := entry.Config.record.Entries[entry.Key()], entry.Value.JSON(), entry.servesPantheon()
	python, isPython := legacy.RecogniseEntry(entry.Entry)
	switch {
	case isPython:
		r.heal(server, entry, python)
	case wasOurs:
		command := r.command(server, entry.Command()[3:])
		entry.Value.Delete("args")
		legacy.SetCommand(entry.Entry, command)
	case entry.serviceURL() != "":
		if r.Lock.Choices.Transport != HTTP {
			return nil // the user's own way to our server
		}
	case r.force:
		record = entryRecord{Replaced: entryDigest(entry.Entry)}
		entry.holder().Replace(entry.Item, opencode.LocalEntry(entry.Shelf, r.command(server, nil)))
		r.Did("replaced", "your entry %s; the old one is in the backup", server.Key())
	default:
		r.Report(finding.EntryForeign.At(entry.Config.Path, entry.Line(), server.Key()+" runs something other than Pantheon's server, so it is kept"))
		return nil
	}
	entry.Config.record.Entries[entry.Key()] = record
	// An entry that we only borrowed stays where undoing expects it.
	movable := r.Lock.Choices.Form != 0 && record.Replaced == "" && record.Completed == nil
	shelf := r.shelfIn(entry.Config)
	taken := entry.Config.Root().Get(shelf.Path()...).Member(entry.Key()) != nil
	moves := entry.Shelf != shelf && (movable && !taken || !entry.isRead())
	if wasOurs && (moves || before != entry.Value.JSON()) {
		planning.Count(r.Plan, "updated", "server")
	}
	if moves {
		return entry.move(shelf)
	}
	return nil
}

func (r *registrar) heal(server tool.Server, entry Entry, python legacy.Python) {
	r.Report(python.Heal(entry.Entry, r.program, r.command(server, nil)[3:]...).In(entry.Config.Path)...)
	if entry.isRead() {
		entry.Reshape(entry.Shelf)
	}
	r.healed = append(r.healed, python)
	r.Did("healed", "%-20s %s -> pantheon serve %s", server.Key(), python.Path(), server.Name)
}

// complete gives a bare switch the command that it lacks, so that the user's choice holds on both hosts.
func (r *registrar) complete(server tool.Server, entry Entry) error {
	if _, err := entry.Config.Container(jsonc.Object, append(entry.Shelf.Path(), entry.Key())...); err != nil {
		return err
	}
	record := entryRecord{Completed: []string{"command"}}
	if entry.Value.Get("type") == nil {
		record.Completed = append(record.Completed, "type")
	}
	legacy.SetCommand(entry.Entry, r.command(server, nil))
	entry.Config.record.Entries[entry.Key()] = record
	planning.Count(r.Plan, "added", "server")
	return nil
}
