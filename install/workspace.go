package install

import (
	"maps"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/rules"
)

// Workspace is a scope opened for changes that can be undone: each is noted in
// its Lock. Nothing reaches the plan's configs and lock until Save.
type Workspace struct {
	*Plan
	Lock *Lock
	// Agents and Drift are set by RefreshAgents and RefreshRules.
	Agents []*Agent
	Drift  []Drift

	state   *owned.State
	team    *roster.Roster
	written *rules.Written
	// earlier are the agents as the command found them.
	earlier map[string]owned.AgentRecord
	// released are plugins' agents that are no longer ours, and keep their own rules.
	released map[string]bool
}

// Open reads a scope's lock and OpenCode configs. It refuses one that cannot be parsed.
func Open(plan *Plan) (*Workspace, error) {
	state, err := owned.Open(plan)
	if err != nil {
		return nil, err
	}
	return &Workspace{Plan: plan, Lock: state.Lock, state: state, team: &roster.Roster{State: state}, written: rules.None(state),
		earlier: maps.Clone(state.Lock.Agents), released: map[string]bool{}}, nil
}

// RefreshAgents reads the agents' files again, and brings their copies and rules up to date.
func (w *Workspace) RefreshAgents() error {
	team, err := roster.Load(w.state, roster.Options{})
	if err != nil {
		return err
	}
	if err := team.WriteCopies(); err != nil {
		return err
	}
	return w.writeRules(team)
}

// RefreshRules writes the rules again for the agents as the lock has them, after a change to Lock.Servers.
func (w *Workspace) RefreshRules() error {
	team := roster.Installed(w.state)
	team.Released = w.released
	return w.writeRules(team)
}

// writeRules keeps the outcome for the released fields, and for Review and Compare.
func (w *Workspace) writeRules(team *roster.Roster) error {
	written, err := rules.Write(team)
	if err != nil {
		return err
	}
	w.team, w.written, w.Agents, w.Drift = team, written, nil, append(w.Drift, written.Drift...)
	for _, agent := range team.Agents {
		w.Agents = append(w.Agents, &agent.Summary)
	}
	return nil
}
