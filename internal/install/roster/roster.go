// Package roster turns a scope's files into its agents, and installs their copies.
package roster

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Roster is a scope's agents, with what choosing between their files found.
type Roster struct {
	*owned.State
	// Agents are in order of name.
	Agents []*Agent
	// Released are installed agents whose source is gone and whose copy the user has edited.
	Released map[string]bool

	byName   map[string]*Agent
	replaced []string // the user's files that make way for built-in agents
}

// Options are for the run, and not remembered.
type Options struct {
	// ChooseBuiltin turns the pack on unless an agent declares mcp_tools.
	ChooseBuiltin bool
	// Replace lets a built-in agent replace the user's file of its name.
	Replace bool
	// Only, if set, are the agents that this run installs; others that the lock lacks join no team yet.
	Only []string
}

// Load reads the built-in pack and the scope's files, and changes none.
func Load(state *owned.State, options Options) (*Roster, error) {
	r := &Roster{State: state}
	sources, sourceErr := r.sourceAgents()
	inHost, err := r.hostAgents()
	remote, remoteErr := r.remoteAgents()
	if err := cmp.Or(sourceErr, remoteErr, err); err != nil {
		return nil, err
	}
	sources = append(remote, sources...)
	if options.ChooseBuiltin && r.Settings.Team == nil {
		r.Lock.Choices.Builtin = !slices.ContainsFunc(slices.Concat(sources, inHost), func(a *Agent) bool { return a.declares })
	}
	r.choose(slices.Concat(r.builtinAgents(), sources), inHost, options.Replace)
	r.findShadowed(r.packIsNewer())
	r.complete(options.Only)
	return r, nil
}

// packIsNewer reports whether a later Pantheon installed the built-in agents, which then stay as they are.
func (r *Roster) packIsNewer() bool {
	return r.Choices().Builtin && r.Settings.BuiltinRelease > pack.Release
}

func (r *Roster) builtinAgents() (agents []*Agent) {
	switch {
	case r.packIsNewer():
		return r.recordedAgents(owned.Builtin)
	case r.Choices().Builtin:
		for _, name := range BuiltinNames() {
			agents = append(agents, r.builtinAgent(name))
		}
	}
	return agents
}

// Recorded is Load from nothing but the scope: the lock stands for the built-in pack, and for one that lies outside.
func Recorded(state *owned.State) (_ *Roster, err error) {
	r := &Roster{State: state}
	sources := r.recordedAgents(owned.Source)
	if named := r.Choices().Pack; named == "" || r.Settings.PackCommit != "" || filepath.IsLocal(filepath.FromSlash(named)) {
		if sources, err = r.sourceAgents(); err != nil {
			return nil, err
		}
	}
	inHost, err := r.hostAgents()
	if err != nil {
		return nil, err
	}
	if r.HasTeamElsewhere() {
		sources = slices.DeleteFunc(sources, func(a *Agent) bool { return r.Lock.Agents[a.Name].Origin == "" })
	}
	r.choose(slices.Concat(r.recordedAgents(owned.Builtin), r.recordedAgents(owned.Remote), sources), inHost, false)
	r.findShadowed(true)
	r.complete(nil)
	return r, nil
}

// Installed is the agents as the lock has them, whatever has become of their files.
func Installed(state *owned.State) *Roster {
	r := &Roster{State: state}
	for _, name := range slices.Sorted(maps.Keys(r.Lock.Agents)) {
		r.Agents = append(r.Agents, r.recordedAgent(name))
	}
	return r
}

// Find is nil for a name that the roster lacks.
func (r *Roster) Find(name string) *Agent {
	if at, found := slices.BinarySearchFunc(r.Agents, name, func(a *Agent, name string) int { return cmp.Compare(a.Name, name) }); found {
		return r.Agents[at]
	}
	return nil
}

// Problems are those of the files that won their names.
func (r *Roster) Problems() (found []finding.Finding) {
	for _, agent := range r.Agents {
		found = append(found, agent.findings...)
	}
	return found
}

func (r *Roster) choose(toInstall, inHost []*Agent, replace bool) {
	r.byName, r.Released = map[string]*Agent{}, map[string]bool{}
	for _, agent := range slices.Concat(r.recordedAgents(owned.Plugin), toInstall) {
		r.byName[agent.Name] = agent
	}
	for _, theirs := range inHost {
		r.meet(theirs, replace)
	}
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		r.Agents = append(r.Agents, r.byName[name])
		r.byName[name].Disabled = r.Disables(name)
	}
}

func (r *Roster) findShadowed(fromLock bool) {
	for _, agent := range r.Agents {
		if record, recorded := r.Lock.Agents[agent.Name]; recorded && fromLock {
			agent.Shadowed = record.Shadowed
		} else if !agent.Managed || agent.Origin == owned.Builtin && agent.File == "" {
			continue
		} else if builtin := r.builtinAgent(agent.Name); builtin != nil {
			agent.Shadowed = builtin.Allowlist
		}
	}
}

// meet settles a name between a file in the host's folder and the agent that we would install.
func (r *Roster) meet(theirs *Agent, replace bool) {
	ours := r.byName[theirs.Name]
	if ours != nil && ours.Origin == owned.InPlace {
		ours = nil
	}
	isCopy := theirs.File == r.CopyPath(theirs.Name)
	_, wasOurs := r.Lock.Files[r.Rel(theirs.File)]
	data, _ := r.Read(theirs.File)
	switch {
	case ours != nil && isCopy && ours.copyText != nil && owned.SameWords(theirs.File, ownPart(data), ours.copyText):
	case ours != nil && ours.Origin == owned.Builtin && replace:
		r.replaced = append(r.replaced, theirs.File)
	case ours != nil && isCopy && wasOurs:
		r.keepEdits(ours, theirs, data)
	case ours != nil && isCopy && ours.Origin == owned.Source && ours.Managed && !theirs.declares:
		// After a merge this may be our copy, which has no rules of its own. In doubt it gets the limits and no grants.
		r.keepEdits(ours, theirs, data)
		ours.Allowlist = allowlist.Revoked(ours.Allowlist)
		ours.findings = append(ours.findings, finding.AgentKept.At(theirs.File, 0,
			"is not a copy that the lock knows, so it stays; it gets the limits of "+r.Scope.Env.Short(ours.File)+", and none of its tools").WithSeverity(finding.Warning))
	default:
		if ours != nil && !theirs.declares {
			if ours.Err() != nil {
				theirs.findings = append(theirs.findings, ours.findings...) // this may be its copy
			}
			theirs.findings = append(theirs.findings, finding.AgentKept.At(theirs.File, 0,
				"is yours and declares no "+allowlist.Key+", so Pantheon's "+ours.Name+" is not installed"))
		}
		_, installed := r.Lock.Agents[theirs.Name]
		r.byName[theirs.Name], r.Released[theirs.Name] = theirs, installed && wasOurs
	}
}

// keepEdits lets an edited copy keep its text, and whatever it declares itself.
func (r *Roster) keepEdits(ours, edited *Agent, data []byte) {
	ours.Edited, ours.Alias = true, ""
	ours.findings = append(ours.findings, edited.findings...)
	if edited.declares {
		ours.sendsList = true
		ours.File, ours.Allowlist = edited.File, edited.Allowlist
		ours.Prompt, ours.PromptLine = edited.Prompt, edited.PromptLine
	}
	if file := opencode.AgentLayer(edited.File, edited.Name+".md", data).Agent; file.Document != nil && file.Quirk == nil {
		theirs, _ := opencode.OwnRules(edited.File, file.Fields)
		ours.yieldTo(theirs, edited.File)
		if name := file.NameOn(permissions.V1); name != ours.Name {
			ours.Alias = name
		}
	}
}

// yieldTo leaves to an edited copy each action that it has rules for, and keeps the source's for the others.
func (a *Agent) yieldTo(theirs permissions.Rules, file string) {
	var kept permissions.Rules
	var loosened []string
	for _, rule := range a.Own {
		if !slices.ContainsFunc(theirs, func(r permissions.Rule) bool { return r.Action == rule.Action }) {
			kept = append(kept, rule)
		}
	}
	for _, probe := range slices.Concat(a.Own, theirs) {
		if slices.Concat(kept, theirs).Decide(probe.Action, probe.Resource).Effect.Looser(a.Own.Decide(probe.Action, probe.Resource).Effect) {
			loosened = append(loosened, probe.Action)
		}
	}
	if a.Own = kept; len(loosened) > 0 {
		a.findings = append(a.findings, finding.OwnRuleLoosened.At(file, 0, "its rules stand, and are looser than those of "+a.Name+"'s source for "+phrase.List(loosened)))
	}
}
