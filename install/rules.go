package install

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// agentKeys hold a config's agents, each with the form of rules that it takes.
var agentKeys = [...]struct {
	key  string
	form permissions.Host
}{{"agent", permissions.V1}, {"mode", permissions.V1}, {"agents", permissions.V2}}

// ruleEdit is one pass over a scope's rules.
type ruleEdit struct {
	*Workspace
	blocks []*block
	byPath map[[2]string]*block
	notes  ruleNotes
}

// Form is the one in which the main config takes new rules.
func (w *Workspace) Form() permissions.Host {
	if root := w.main.Root(); w.Lock.choices().Form == 0 && (root.Get("agents") != nil || len(opencode.V2RuleKeys(root)) > 0) {
		return permissions.V2
	}
	return cmp.Or(w.Lock.choices().Form, permissions.V1)
}

// RefreshRules writes the rules again for the agents as the lock has them, after a change to Lock.Servers.
func (w *Workspace) RefreshRules() error {
	w.Agents = nil
	for _, name := range slices.Sorted(maps.Keys(w.Lock.Agents)) {
		w.Agents = append(w.Agents, w.recordedAgent(name))
	}
	return w.writeRules(w.released)
}

// undoRules takes every rule of ours out, but the own rules of the released agents.
func (w *Workspace) undoRules(released map[string]bool) (*ruleEdit, error) {
	e := &ruleEdit{Workspace: w, byPath: map[[2]string]*block{}}
	for _, config := range w.layers {
		for _, at := range slices.Sorted(maps.Keys(config.record.Blocks)) {
			keys := keysOf(at)
			if len(keys) == 0 {
				continue
			}
			b := e.block(config, keys...)
			if err := b.undo(released[b.agent()]); err != nil {
				return nil, err
			}
		}
		clear(config.record.Blocks)
	}
	return e, nil
}

func (e *ruleEdit) block(config *Config, keys ...string) *block {
	id := [2]string{config.Path, pointer(keys...)}
	if e.byPath[id] == nil {
		e.byPath[id] = config.block(keys...)
		e.blocks = append(e.blocks, e.byPath[id])
	}
	return e.byPath[id]
}

// existing are the blocks that any config of the scope has for an agent, or with "" at its top level.
func (e *ruleEdit) existing(agent string) (blocks []*block) {
	for _, config := range e.layers {
		paths := [][]string{{ruleKeys[permissions.V1]}, {ruleKeys[permissions.V2]}}
		if agent != "" {
			paths = nil
			for _, holder := range agentKeys {
				paths = append(paths, []string{holder.key, agent, ruleKeys[holder.form]})
			}
		}
		for _, keys := range paths {
			if config.Root().Get(keys...) != nil {
				blocks = append(blocks, e.block(config, keys...))
			}
		}
	}
	return blocks
}

// targets are the blocks that take an agent's rules: wherever the last config to define it does so.
func (e *ruleEdit) targets(agent string, form permissions.Host) (blocks []*block, err error) {
	for _, config := range slices.Backward(e.layers) {
		for _, holder := range agentKeys {
			member := config.Root().Get(holder.key).Member(agent)
			if member == nil || config.isOurs(holder.key, agent) {
				continue
			}
			if holder.form == permissions.V2 && e.Lock.choices().Form == permissions.V1 {
				return nil, finding.FormConflict.At(config.Path, member.Line(), agent+` is defined under "agents", where OpenCode 1 takes no rules`)
			}
			blocks = append(blocks, e.block(config, holder.key, agent, ruleKeys[holder.form]))
		}
		if len(blocks) > 0 {
			return blocks, nil
		}
	}
	holder := "agent"
	if form == permissions.V2 {
		holder = "agents"
	}
	return []*block{e.block(e.main, holder, agent, ruleKeys[form])}, nil
}

func (w *Workspace) writeRules(released map[string]bool) error {
	form := w.Form()
	e, err := w.undoRules(released)
	if err != nil {
		return err
	}
	e.dropGenerated(form)
	limits := e.ceiling()
	if err := e.writeTopLevel(form, limits); err != nil {
		return err
	}
	clear(w.Lock.Agents)
	for _, agent := range w.Agents {
		if !agent.Managed {
			continue
		}
		w.Lock.Agents[agent.Name] = agentRecord{agent.Origin, agent.alias, agent.Allowlist, storedRules(agent.own), agent.shadowed}
		for _, name := range agent.names(form) {
			if err := e.writeAgent(agent, name, form, limits); err != nil {
				return err
			}
		}
	}
	if err := e.writeUnmanaged(form, limits); err != nil {
		return err
	}
	e.notes.report(e)
	e.settle()
	return nil
}

func (e *ruleEdit) dropGenerated(form permissions.Host) {
	for _, b := range e.existing("") {
		b.dropGenerated(e.closedServers())
	}
	for _, agent := range e.Agents {
		for _, name := range agent.names(form) {
			for _, b := range e.existing(name) {
				b.dropGenerated(serversOf(e.grants(agent)))
			}
		}
	}
}

func (e *ruleEdit) settle() {
	written, removed := map[string]bool{}, map[string]bool{}
	for _, b := range e.blocks {
		drift, differs := b.settle()
		if !differs {
			continue
		}
		e.Drift = append(e.Drift, drift)
		if len(b.now.Own)+len(b.now.Servers) == 0 && len(drift.Missing) == 0 {
			removed[drift.Agent] = true
		} else {
			written[drift.Agent] = true
		}
	}
	maps.DeleteFunc(removed, func(agent string, _ bool) bool { return written[agent] })
	e.didToRules("wrote", written)
	e.didToRules("removed", removed)
}

func (e *ruleEdit) didToRules(verb string, changed map[string]bool) {
	var parts []string
	if changed[""] {
		parts = append(parts, "the top level")
	}
	if delete(changed, ""); len(changed) > 3 {
		parts = append(parts, phrase.Count(len(changed), "agent"))
	} else {
		parts = append(parts, slices.Sorted(maps.Keys(changed))...)
	}
	if len(parts) > 0 {
		planning.ReportCounts(e.Plan)
		e.Did(verb, "rules for %s", phrase.List(parts))
	}
}
