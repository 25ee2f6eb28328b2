// Package install has the verbs that change a user's files, each a straight list of steps over
// the packages in internal/install. It serves the pantheon command; the packages meant as a
// library are permissions and migrate.
package install

import (
	"errors"
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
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
	w, err := Open(plan)
	if err != nil {
		return nil, err
	}
	first := w.Lock.Choices == nil
	w.reportLostLock()
	w.earlier = maps.Clone(w.Lock.Agents)
	w.choose(options)
	if options.Transport != nil && w.Lock.Choices.NoMCP {
		return nil, errors.New("--transport changes the server entries, which --no-mcp leaves alone; add --no-mcp=false")
	}
	roster := rosterOptions{chooseBuiltin: first && options.Builtin == nil, replace: options.Force && options.Builtin != nil}
	err = w.refreshAgents(roster, func() error {
		if !w.Lock.Choices.NoMCP {
			if err := w.registerServers(options); err != nil {
				return err
			}
		}
		w.findForeign(first)
		return w.writePackFiles()
	})
	if err != nil {
		return nil, err
	}
	w.reportChoices(first, options)
	w.reportOriginals()
	if err := w.Save(); err != nil {
		return nil, err
	}
	if changes := w.Changes(); len(w.Steps) == 0 && len(changes) > 0 {
		w.Did("updated", "%s", w.Scope.Env.Short(changes[0].Path))
	}
	w.Review()
	return w, nil
}

// Check plans the rules alone, from nothing but the scope's files: built-in
// allowlists come from the lock, so every machine and version finds the same Drift.
func Check(plan *Plan) (*Workspace, error) {
	w, err := Open(plan)
	if err != nil {
		return nil, err
	}
	w.pinned = true
	first := w.Lock.isEmpty()
	if first {
		w.Lock.Choices = &Choices{}
	}
	err = w.refreshAgents(rosterOptions{}, func() error {
		if first && !slices.ContainsFunc(w.Agents, func(a *Agent) bool { return a.Managed }) {
			w.Lock.Choices = nil
		} else if w.Lock.Choices != nil {
			w.findForeign(first)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := w.Save(); err != nil {
		return nil, err
	}
	w.Review()
	return w, nil
}

// reportLostLock knows an earlier install by an entry and its top-level denies.
func (w *Workspace) reportLostLock() {
	b := w.main.block(ruleKeys[w.Form()])
	installed := slices.ContainsFunc(w.Entries(string(resourceServer)), func(e Entry) bool { return slices.Contains(e.Command(), "serve") })
	if w.Lock.isEmpty() && installed && len(without(wildcards(permissions.Deny, ourServers()), b.staying())) == 0 {
		w.Report(finding.LockMissing.At(w.Scope.LockPath(), 0, "was missing, so the rules of the earlier install count as yours: they limit new grants, and uninstall leaves them"))
	}
}

func (w *Workspace) choose(options Options) {
	choices := w.Lock.choices()
	override(&choices.Builtin, options.Builtin)
	override(&choices.Form, options.Form)
	override(&choices.NoMCP, options.NoMCP)
	override(&choices.Toolset, options.Toolset)
	override(&choices.Transport, options.Transport)
	if override(&choices.Pack, options.Pack); options.Pack != nil && choices.Pack != "" {
		choices.Pack = planning.Rel(w.Scope, w.Scope.Env.Abs(choices.Pack))
	}
	w.Lock.Choices = &choices
}

func override[T any](choice, given *T) {
	if given != nil {
		*choice = *given
	}
}

func (w *Workspace) reportChoices(first bool, options Options) {
	if first {
		grant := `"agent": {"build": {"permission": {"pantheon-memory_memory_search": "allow"}}}`
		if w.Form() == permissions.V2 {
			grant = `"agents": {"build": {"permissions": [{"action": "pantheon-memory_memory_search", "resource": "*", "effect": "allow"}]}}`
		}
		w.Report(finding.ClosedByDefault.New("the five servers' tools are closed to build, plan, general and every agent without " + allowlistKey).
			WithFix("To open a tool to one: " + grant))
	}
	if first && options.Builtin == nil && !w.Lock.Choices.Builtin {
		w.Report(finding.BuiltinOff.Newf("your own agents declare %s, so the %d built-in ones are left out; --builtin adds them", allowlistKey, len(builtinNames())))
	}
	if w.Lock.Choices.NoMCP && options.NoMCP == nil {
		w.Report(finding.NoMCP.New("server entries are left alone, as chosen before; --no-mcp=false registers them"))
	}
}
