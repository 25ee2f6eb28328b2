package install

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// The origins of agents that the scope does not install or hold.
const (
	// Host agents are OpenCode's own.
	Host Origin = "opencode"
	// Elsewhere is a config, or a folder of another scope.
	Elsewhere Origin = "elsewhere"
)

// Listed is an agent, and whether OpenCode has it yet.
type Listed struct {
	*Agent
	Installed bool
}

// ListAgents gives every agent that OpenCode has in a scope, or would have after an install, by name.
func ListAgents(plan *Plan) ([]Listed, error) {
	all, _, err := listAgents(plan)
	return all, err
}

func listAgents(plan *Plan) (all []Listed, _ *roster.Roster, _ error) {
	state, err := owned.Open(plan)
	if err != nil {
		return nil, nil, err
	}
	first := state.Lock.Choices == nil
	choose(state, Options{})
	team, err := roster.Load(state, roster.Options{ChooseBuiltin: first})
	if err != nil {
		return nil, nil, err
	}
	plan.Report(team.Problems()...)
	loaded := map[string]*opencode.Agent{}
	for _, setup := range state.OnMachine() {
		for _, name := range setup.AgentNames() {
			loaded[name] = setup.Agents[name]
		}
	}
	for _, agent := range team.Agents {
		if known := loaded[agent.Name]; known != nil {
			agent.Mode = known.Mode
		}
		all = append(all, Listed{&agent.Summary, loaded[agent.Name] != nil})
		delete(loaded, agent.Name)
		delete(loaded, agent.Alias)
	}
	for name, known := range loaded {
		agent := &Agent{Name: name, Mode: known.Mode, Origin: Host}
		if !known.Builtin {
			agent.Origin, agent.File = Elsewhere, known.Sources[len(known.Sources)-1].File
		}
		all = append(all, Listed{agent, true})
	}
	slices.SortFunc(all, func(a, b Listed) int { return cmp.Compare(a.Name, b.Name) })
	return all, team, nil
}

// AgentAllowlist is what a server must enforce itself for an agent: its mcp_tools
// in the first of the folders' projects that has it, else in the global scope.
func AgentAllowlist(env paths.Env, name string, dirs ...string) (tool.Allowlist, error) {
	scopes, err := env.Scopes(inUse, dirs...)
	if err != nil {
		return nil, err
	}
	var known []string
	// An agent that is installed anywhere comes before one that a first install would add.
	for _, installed := range []bool{true, false} {
		for _, scope := range scopes {
			agents, team, err := listAgents(NewPlan(Scope(scope)))
			if err != nil {
				return nil, err
			}
			for _, agent := range agents {
				if !agent.Managed {
					continue
				}
				if known = append(known, agent.Name); agent.Name == name && agent.Installed == installed {
					return servedTools(team.Find(name))
				}
			}
		}
	}
	return nil, fmt.Errorf("no agent named %q declares %s%s", name, allowlist.Key, suggest.Hint(name, known))
}

func servedTools(a *roster.Agent) (tool.Allowlist, error) {
	if err := a.Err(); err != nil {
		return nil, err
	}
	served := tool.Allowlist{}
	for _, grant := range a.Allowlist {
		if served[string(grant.Server)] = grant.Tools; grant.All {
			served[string(grant.Server)] = []string{tool.All}
		}
	}
	return served, nil
}

// HasAgent reports whether a host would have an agent of that name without this run.
func (w *Workspace) HasAgent(name string) bool {
	_, installed := w.Lock.Agents[name]
	return installed || len(w.state.OnMachine().Having(name)) > 0
}
