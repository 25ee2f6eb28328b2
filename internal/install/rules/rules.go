// Package rules writes the agents' blocks of rules under the user's ceiling.
//
// Each run takes out the rules that the lock records and puts back those that they displaced. What is
// left is the user's, and is the ceiling. A block that comes out equivalent keeps its bytes.
package rules

import (
	"maps"
	"slices"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Written is the outcome of Write.
type Written struct {
	Drift []Drift

	state   *owned.State
	agents  []*roster.Agent
	granted map[string]permissions.Rules // each agent's server rules, under the user's ceiling
	// forPolicy are the rules that the policy needed, in any block.
	forPolicy permissions.Rules
}

// None is the outcome before any rule is written.
func None(state *owned.State) *Written { return &Written{state: state} }

// edit is one pass over a scope's rules.
type edit struct {
	*owned.State
	agents    []*roster.Agent
	granted   map[string]permissions.Rules
	forPolicy permissions.Rules
	blocks    []*block
	byPath    map[[2]string]*block
	notes     notes
	// unjudged is the ceiling before stale rules are taken out. Few runs need it.
	unjudged func() ceiling
}

// Remove takes every rule of ours out, but the own rules of the released agents. It reports whether there was one.
func Remove(state *owned.State, released map[string]bool) (bool, error) {
	e, err := undo(state, released)
	if err != nil {
		return false, err
	}
	state.Lifted = map[string]permissions.Rules{}
	for _, b := range e.blocks {
		if state.Settings.Revision > 0 {
			state.Lifted[b.agent()] = append(state.Lifted[b.agent()], b.was.Theirs...)
		}
	}
	return len(e.blocks) > 0, nil
}

func undo(state *owned.State, released map[string]bool) (*edit, error) {
	e := &edit{State: state, granted: map[string]permissions.Rules{}, byPath: map[[2]string]*block{}}
	for _, config := range state.Layers {
		for _, at := range slices.Sorted(maps.Keys(owned.BlocksOf(config))) {
			keys := owned.KeysOf(at)
			if len(keys) == 0 {
				continue
			}
			b := e.block(config, keys...)
			if err := b.undo(released[b.agent()]); err != nil {
				return nil, err
			}
		}
		clear(owned.BlocksOf(config))
	}
	return e, nil
}

func (e *edit) block(config *owned.Config, keys ...string) *block {
	id := [2]string{config.Path, owned.Pointer(keys...)}
	if e.byPath[id] == nil {
		e.byPath[id] = newBlock(config, keys...)
		e.blocks = append(e.blocks, e.byPath[id])
	}
	return e.byPath[id]
}

// existing are the blocks that any config of the scope has for an agent, or with "" at its top level.
func (e *edit) existing(agent string) (blocks []*block) {
	for _, config := range e.Layers {
		for _, holder := range opencode.Holders {
			keys := []string{holder.Key, agent, holder.Form.RulesKey}
			if agent == "" {
				keys = keys[2:]
			}
			if config.Root().Get(keys...) != nil && !slices.Contains(blocks, e.block(config, keys...)) {
				blocks = append(blocks, e.block(config, keys...))
			}
		}
	}
	return blocks
}

// targets are the blocks that take an agent's rules: wherever the last config to define it does so.
func (e *edit) targets(agent string, form *opencode.Form) (blocks []*block, err error) {
	for _, config := range slices.Backward(e.Layers) {
		for _, holder := range opencode.Holders {
			member := config.Root().Get(holder.Key).Member(agent)
			if member == nil || owned.MadeByUs(config, holder.Key, agent) {
				continue
			}
			if chosen := e.Choices().Form; chosen != 0 && !holder.Form.ReadBy(chosen) {
				return nil, finding.FormConflict.At(config.Path, member.Line(), agent+` is defined under "agents", where OpenCode 1 takes no rules`)
			}
			blocks = append(blocks, e.block(config, holder.Key, agent, holder.Form.RulesKey))
		}
		if len(blocks) > 0 {
			return blocks, nil
		}
	}
	return []*block{e.block(e.Main, form.AgentsKey, agent, form.RulesKey)}, nil
}

// Write brings the scope's rules, and the lock's agents, up to date with a roster.
func Write(team *roster.Roster) (*Written, error) {
	form := team.Form()
	e, err := undo(team.State, team.Released)
	if err != nil {
		return nil, err
	}
	e.agents, e.unjudged = team.Agents, sync.OnceValue(e.ceiling)
	e.dropGenerated(form)
	e.reclaimTop(form)
	for _, agent := range team.Agents {
		for _, name := range agent.Names(form) {
			if err := e.overrule(agent, name, form); err != nil {
				return nil, err
			}
		}
	}
	e.Settings.Revision = 1
	limits := e.ceiling()
	if err := e.writeTopLevel(form, limits); err != nil {
		return nil, err
	}
	clear(e.Lock.Agents)
	for _, agent := range team.Agents {
		for _, name := range agent.Names(form) {
			e.Lock.Agents[agent.Name] = agent.Record()
			if err := e.writeAgent(agent, name, form, limits); err != nil {
				return nil, err
			}
		}
	}
	if err := e.writeUnmanaged(form, limits); err != nil {
		return nil, err
	}
	if err := e.writePolicy(form); err != nil {
		return nil, err
	}
	e.notes.report(e)
	return &Written{Drift: e.finish(), state: e.State, agents: e.agents, granted: e.granted, forPolicy: e.forPolicy}, nil
}

func (e *edit) dropGenerated(form *opencode.Form) {
	for _, b := range e.existing("") {
		b.dropGenerated(e.ClosedServers())
	}
	for _, agent := range e.agents {
		for _, name := range agent.Names(form) {
			for _, b := range e.existing(name) {
				b.dropGenerated(serversOf(grantsOf(e.State, agent)))
			}
		}
	}
}

func (e *edit) finish() (drifts []Drift) {
	written, removed := map[string]bool{}, map[string]bool{}
	for _, b := range e.blocks {
		drift, differs := b.finish()
		if !differs {
			continue
		}
		drifts = append(drifts, drift)
		if len(b.now.Own)+len(b.now.Servers)+len(b.now.Policy) == 0 && len(drift.Missing) == 0 {
			removed[drift.Agent] = true
		} else {
			written[drift.Agent] = true
		}
	}
	maps.DeleteFunc(removed, func(agent string, _ bool) bool { return written[agent] })
	e.didToRules("wrote", written)
	e.didToRules("removed", removed)
	return drifts
}

func (e *edit) didToRules(verb string, changed map[string]bool) {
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
