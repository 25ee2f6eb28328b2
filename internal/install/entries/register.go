package entries

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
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
	*owned.State
	program string
	force   bool
	sandbox *bool
	healed  []legacy.Python
}

// isForeign reports whether the entry is someone else's under one of our names.
func (e located) isForeign() bool { return e.Shelf.IsRead() && !e.isStub() && !e.isPantheon() }

// isStub reports whether the entry only switches or tunes a local server defined elsewhere.
func (e located) isStub() bool {
	return e.OnlySwitch() && (e.Value.Get("type") == nil || e.Value.Get("type").Text() == "local")
}

// NoteForeign remembers whose a name was first: a user who wraps our command later keeps the top-level deny.
func NoteForeign(state *owned.State, first bool) {
	var foreign []string
	for _, server := range catalog.Servers() {
		if (first || slices.Contains(state.Lock.Choices.Foreign, server.Key())) && slices.ContainsFunc(named(state, server.Key()), located.isForeign) {
			foreign = append(foreign, server.Key())
		}
	}
	state.Lock.Choices.Foreign = foreign
}

// Options are for the run.
type Options struct {
	// Invoked is the running command's first argument.
	Invoked string
	// Force replaces someone else's entry under one of our names.
	Force bool
	// TransportGiven says that this very command chose the transport.
	TransportGiven bool
}

// Register adds, heals and updates the five entries.
func Register(state *owned.State, options Options) error {
	sandbox := state.Settings.SandboxChoice()
	switch {
	case state.Lock.Choices.NoMCP && sandbox != nil && *sandbox:
		return errors.New("--require-sandbox changes a server entry, which --no-mcp leaves alone; add --no-mcp=false, or --require-sandbox=false")
	case state.Lock.Choices.NoMCP && options.TransportGiven:
		return errors.New("--transport changes the server entries, which --no-mcp leaves alone; add --no-mcp=false")
	case state.Lock.Choices.NoMCP:
		return nil
	}
	program, err := state.Program(options.Invoked)
	if err != nil {
		return err
	}
	if state.Lock.Choices.Transport != owned.HTTP {
		if moved, err := LeaveService(state, program, options.TransportGiven); err != nil {
			return err
		} else if moved > 0 {
			state.Did("pointed", "%s back at stdio", phrase.Count(moved, "server"))
		}
	}
	r := &registrar{State: state, program: program, force: options.Force, sandbox: sandbox}
	before := state.Main.Root().Get("mcp").JSON()
	for _, server := range catalog.Servers() {
		if !state.Settings.Wants(server.Key()) {
			Remove(state, server.Key())
		} else if err := r.register(server); err != nil {
			return err
		}
	}
	if !state.Scope.Global && program != launch.Program && before != state.Main.Root().Get("mcp").JSON() {
		state.Report(finding.AbsoluteCommand.At(state.Main.Path, 0, "names this machine's "+state.Scope.Env.Short(program)).
			WithFix("Before you commit it, put " + state.Scope.Env.Short(filepath.Dir(program)) + " first on your PATH and install again."))
	}
	ReportLeftovers(state.Plan, r.healed)
	if state.Lock.Choices.Transport == owned.HTTP {
		return joinService(state, options.TransportGiven, sandbox)
	}
	return nil
}

func (r *registrar) register(server tool.Server) error {
	entries := named(r.State, server.Key())
	defined, served := false, false
	for _, entry := range entries {
		if entry.Shelf.IsRead() && !entry.isStub() {
			defined = true
			if err := r.update(server, entry); err != nil {
				return err
			}
			served = served || entry.isPantheon()
		}
	}
	for _, entry := range entries {
		switch {
		case entry.Shelf.IsRead() || !entry.isPantheon():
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
		if entry.Shelf.IsRead() {
			return r.complete(server, entry)
		}
	}
	return Add(r.State, server.Key(), func(shelf opencode.Shelf) *jsonc.Node {
		return opencode.LocalEntry(shelf, r.command(server, nil).Words())
	})
}

// command keeps the user's options, but for those that only install chooses.
func (r *registrar) command(server tool.Server, options []string) launch.Command {
	if memory := launch.MemoryFor(server, r.Settings.Memory); memory != "" {
		options = launch.Command{Arguments: options}.With(launch.Memory, memory).Arguments
	}
	return launch.New(r.program, server.Name, options...).With(launch.Toolset, launch.ToolsetFor(server, r.Lock.Choices.Toolset)).WithSandboxChoice(r.sandbox)
}

func (r *registrar) update(server tool.Server, entry located) error {
	record, before, wasOurs := owned.EntriesOf(entry.Config)[entry.Key()], entry.Value.JSON(), entry.servesPantheon()
	python, isPython := legacy.RecogniseEntry(entry.Entry)
	switch {
	case isPython:
		r.heal(server, entry, python)
		record.Healed = true
	case wasOurs:
		command := r.command(server, entry.arguments()).Words()
		entry.Value.Delete("args")
		legacy.SetCommand(entry.Entry, command)
	case entry.serviceURL() != "":
		if r.Lock.Choices.Transport != owned.HTTP {
			return nil // the user's own way to our server
		}
	case r.force:
		record = owned.EntryRecord{Replaced: entryDigest(entry.Entry)}
		entry.holder().Replace(entry.Item, opencode.LocalEntry(entry.Shelf, r.command(server, nil).Words()))
		r.Did("replaced", "your entry %s; the old one is in the backup", server.Key())
	default:
		r.Report(finding.EntryForeign.At(entry.Config.Path, entry.Line(), server.Key()+" runs something other than Pantheon's server, so it is kept"))
		return nil
	}
	owned.EntriesOf(entry.Config)[entry.Key()] = record
	// An entry that we only borrowed stays where undoing expects it.
	movable := r.Lock.Choices.Form != 0 && record.Replaced == "" && record.Completed == nil
	shelf := shelfIn(r.State, entry.Config)
	taken := entry.Config.Root().Get(shelf.Path()...).Member(entry.Key()) != nil
	moves := entry.Shelf != shelf && (movable && !taken || !entry.Shelf.IsRead())
	if wasOurs && (moves || before != entry.Value.JSON()) {
		planning.Count(r.Plan, "updated", "server")
	}
	if moves {
		return entry.move(shelf)
	}
	return nil
}

func (r *registrar) heal(server tool.Server, entry located, python legacy.Python) {
	r.Report(python.Heal(entry.Entry, r.program, r.command(server, nil).Arguments...).In(entry.Config.Path)...)
	if entry.Shelf.IsRead() {
		entry.Reshape(entry.Shelf)
	}
	r.healed = append(r.healed, python)
	r.Did("healed", "%-20s %s -> pantheon serve %s", server.Key(), python.Path(), server.Name)
}

// complete gives a bare switch the command that it lacks, so that the user's choice holds on both hosts.
func (r *registrar) complete(server tool.Server, entry located) error {
	if _, err := entry.Config.Container(jsonc.Object, append(entry.Shelf.Path(), entry.Key())...); err != nil {
		return err
	}
	record := owned.EntryRecord{Completed: []string{"command"}}
	if entry.Value.Get("type") == nil {
		record.Completed = append(record.Completed, "type")
	}
	legacy.SetCommand(entry.Entry, r.command(server, nil).Words())
	owned.EntriesOf(entry.Config)[entry.Key()] = record
	planning.Count(r.Plan, "added", "server")
	return nil
}
