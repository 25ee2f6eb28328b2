// Package team has the everyday changes to a scope's agents and servers. Each edits the file that
// the user would have edited, and brings that agent's copy and record up to date; the caller then writes the rules.
package team

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Find reads an agent as the plan leaves its file; nil when the scope has none of that name.
func Find(state *owned.State, name string) (*roster.Agent, error) {
	team, err := roster.Load(state, roster.Options{})
	if err != nil {
		return nil, err
	}
	return team.Find(name), nil
}

// Record takes one agent's file into the lock and its copy, and leaves the others as installed.
func Record(state *owned.State, name string) error {
	team, err := roster.Load(state, roster.Options{Only: []string{name}})
	if err != nil {
		return err
	}
	return record(team, name)
}

func record(team *roster.Roster, name string) error {
	agent := team.Find(name)
	delete(team.Lock.Agents, name)
	isAdded := func(grant permissions.Grant) bool { return IsAdded(team.State, grant) }
	// Before a first install, an agent has rules only for the sake of an added server.
	if agent == nil || !agent.Managed || team.Lock.Choices == nil && !slices.ContainsFunc(agent.Allowlist, isAdded) {
		return nil
	}
	team.Lock.Agents[name] = agent.Record()
	return team.WriteCopy(agent)
}

// regroup is Record for an agent that comes or goes, and so also for each lead, the routing and the commands.
func regroup(state *owned.State, name string) error {
	if state.Lock.Choices == nil {
		return nil
	}
	team, err := roster.Load(state, roster.Options{Only: []string{name}})
	if err != nil {
		return err
	}
	for _, agent := range team.Agents {
		if _, installed := state.Lock.Agents[agent.Name]; agent.Name == name || agent.Leads && installed {
			if err := record(team, agent.Name); err != nil {
				return err
			}
		}
	}
	return cmp.Or(team.WritePackFiles(), followTiers(state))
}

// IsAdded reports whether a grant is of a server that `mcp add` brought.
func IsAdded(state *owned.State, grant permissions.Grant) bool {
	_, added := state.Lock.Servers[string(grant.Server)]
	return added
}

func requireInstall(state *owned.State) error {
	if state.Lock.Choices != nil {
		return nil
	}
	return finding.NotInstalled.New("Pantheon is not installed in the " + state.Scope.Name() + " scope").WithSeverity(finding.Error).
		WithFix("Run `pantheon install` first; --project and --global choose where.")
}

func notInstalled(name string) error {
	return finding.AgentNotInstalled.New("the agent " + name + " is not installed here")
}

// known is Find for a name that must be an agent: nil for the host's own, and those of a config or another scope.
func known(state *owned.State, name string) (*roster.Agent, error) {
	team, err := roster.Load(state, roster.Options{})
	if err != nil {
		return nil, err
	}
	if agent := team.Find(name); agent != nil {
		if _, installed := state.Lock.Agents[name]; !installed && agent.Origin != owned.InPlace && agent.Err() == nil {
			return nil, notInstalled(name)
		}
		return agent, agent.Err()
	}
	setups := state.OnMachine()
	names := setups.Agents()
	for _, setup := range setups {
		names = append(names, setup.SwitchedOff...)
	}
	switch {
	case slices.Contains(names, name):
		return nil, nil
	case slices.Contains(roster.BuiltinNames(), name):
		return nil, notInstalled(name)
	}
	return nil, finding.UnknownAgent.Newf("there is no agent %q%s", name, suggest.Hint(name, names))
}

// setKey gives a key of an agent's file a value in YAML, or with "" removes it.
func setKey(state *owned.State, file, key, value string) error {
	if err := roster.MayEdit(state, file); err != nil {
		return err
	}
	return allowlist.Edit(state.Plan, file, key, func(doc *frontmatter.Document) error {
		if value == "" {
			return doc.Set(key, "")
		}
		_, comment, _ := strings.Cut(strings.TrimSuffix(doc.Source(key), "\n"), " #")
		return doc.Set(key, strings.TrimSuffix(key+": "+value+" #"+comment, " #"))
	})
}

// holderOf is where the scope's configs have, or would have, an agent's settings.
func holderOf(state *owned.State, name string) (*owned.Config, opencode.Holder) {
	for _, config := range slices.Backward(state.Layers) {
		for _, holder := range slices.Backward(opencode.Holders) {
			if config.Root().Get(holder.Key, name) != nil {
				return config, holder
			}
		}
	}
	return state.Main, opencode.Holder{Key: state.Form().AgentsKey, Form: state.Form()}
}
