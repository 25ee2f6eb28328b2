// Package install has the verbs that change a user's files, each a straight list of steps over
// the packages in internal/install. It serves the pantheon command; the packages meant as a
// library are permissions and migrate.
package install

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/entries"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/rules"
	everyday "github.com/pantheon/pantheon/internal/install/team"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/permissions"
)

// Options are the flags of one install. A nil choice stays as the lock has it.
type Options struct {
	Builtin *bool
	Pack    *string // a folder, or "" for the default one
	Form    *permissions.Host
	NoMCP   *bool
	Toolset *string
	// Transport is HTTP, or "" for stdio.
	Transport *string
	Force     bool
	// Invoked is the running command's first argument.
	Invoked string
}

// Install plans the five servers, the agents and their rules. The workspace that it returns is saved.
func Install(plan *Plan, options Options) (*Workspace, error) {
	roster.ReadAhead()
	w, err := Open(plan)
	if err != nil {
		return nil, err
	}
	first := w.Lock.Choices == nil
	reportLostLock(w.state)
	choose(w.state, options)
	entries.ChooseMemory(w.state, first)
	team, err := roster.Load(w.state, roster.Options{ChooseBuiltin: first && options.Builtin == nil, Replace: options.Force && options.Builtin != nil})
	if err != nil {
		return nil, err
	}
	if err := team.WriteCopies(); err != nil {
		return nil, err
	}
	if err := entries.Register(w.state, entries.Options{Invoked: options.Invoked, Force: options.Force, TransportGiven: options.Transport != nil}); err != nil {
		return nil, err
	}
	entries.NoteForeign(w.state, first)
	if err := team.WritePackFiles(); err != nil {
		return nil, err
	}
	if err := everyday.FollowTiers(team); err != nil {
		return nil, err
	}
	if err := w.writeRules(team); err != nil {
		return nil, err
	}
	reportChoices(w.state, first, options)
	team.ReportOriginals()
	roster.ReportDangling(w.state, w.earlier)
	if err := w.Save(); err != nil {
		return nil, err
	}
	if changes := w.Changes(); len(w.Steps) == 0 && len(changes) > 0 {
		w.Did("updated", "%s", w.Scope.Env.Short(changes[0].Path))
	}
	if err := reviewPolicy(w.state, len(w.Drift) > 0); err != nil {
		return nil, err
	}
	setups := w.state.OnMachine()
	review(team, w.written, setups)
	reportOpened(team, w.earlier, setups)
	reviewMachine(team, w.written, setups)
	if first {
		w.Report(rules.OthersOpen(w.Agents, setups)...)
	}
	return w, nil
}

// Check plans the rules alone, from nothing but the scope's files: built-in
// allowlists come from the lock, so every machine and version finds the same Drift.
func Check(plan *Plan) (*Workspace, error) {
	w, err := Open(plan)
	if err != nil {
		return nil, err
	}
	team, err := roster.Recorded(w.state)
	if err != nil {
		return nil, err
	}
	first := w.state.IsNew()
	if first && slices.ContainsFunc(team.Agents, func(a *roster.Agent) bool { return a.Managed }) {
		w.Lock.Choices = &Choices{}
	}
	team.ReportBehind()
	if err := team.WriteCopies(); err != nil {
		return nil, err
	}
	if w.Lock.Choices != nil {
		entries.NoteForeign(w.state, first)
	}
	if err := w.writeRules(team); err != nil {
		return nil, err
	}
	if _, err := w.state.WriteConfigs(); err != nil {
		return nil, err
	}
	review(team, w.written, w.state.Alone())
	for i, f := range w.Findings {
		// Only a lock can say that a looser rule was the user's before Pantheon came.
		if first && f.Is(finding.OwnRuleLoosened) {
			w.Findings[i].Severity = finding.Error
		}
	}
	return w, nil
}

// reportLostLock knows an earlier install by an entry and its top-level denies.
func reportLostLock(state *owned.State) {
	installed := slices.ContainsFunc(state.Entries(string(catalog.Resources)), func(e Entry) bool { return slices.Contains(e.Command(), "serve") })
	if state.IsNew() && installed && rules.ClosesServers(state) {
		state.Report(finding.LockMissing.At(state.Scope.LockPath(), 0, "was missing, so what the earlier install wrote may count as yours: it limits new grants, and uninstall leaves it"))
	}
}

func choose(state *owned.State, options Options) {
	choices := state.Choices()
	override(&choices.Builtin, options.Builtin)
	override(&choices.Form, options.Form)
	override(&choices.NoMCP, options.NoMCP)
	override(&choices.Toolset, options.Toolset)
	override(&choices.Transport, options.Transport)
	if override(&choices.Pack, options.Pack); options.Pack != nil && choices.Pack != "" && state.Settings.PackCommit == "" {
		choices.Pack = planning.Rel(state.Scope, state.Scope.Env.Abs(choices.Pack))
	}
	state.Lock.Choices = &choices
	if options.Force {
		state.Settings.BuiltinRelease = min(state.Settings.BuiltinRelease, pack.Release)
	}
}

func override[T any](choice, given *T) {
	if given != nil {
		*choice = *given
	}
}

func reportChoices(state *owned.State, first bool, options Options) {
	if first {
		state.Report(finding.ClosedByDefault.New("the five servers' tools are closed to build, plan, general and every agent without " + allowlist.Key).
			WithFix("To open a tool to one: `pantheon agents grant build memory:memory_search`."))
	}
	if first && options.Builtin == nil && !state.Lock.Choices.Builtin {
		state.Report(finding.BuiltinOff.Newf("your own agents declare %s, so the %d built-in ones are left out; --builtin adds them", allowlist.Key, len(roster.BuiltinNames())))
	}
	if state.Lock.Choices.NoMCP && options.NoMCP == nil {
		state.Report(finding.NoMCP.New("server entries are left alone, as chosen before; --no-mcp=false registers them"))
	}
}
