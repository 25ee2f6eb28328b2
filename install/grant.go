package install

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Grant gives agents tools of an added server, and closes it to all others.
func (w *Workspace) Grant(server string, access []Access) error {
	for _, one := range access {
		record := w.Lock.Servers[server]
		record.Default = permissions.Deny
		w.Lock.Servers[server] = record
		for _, tool := range one.Tools {
			if !allowlist.IsPlainName(tool) || strings.EqualFold(tool, allowlist.All) {
				return fmt.Errorf("%q is not the name of a tool; write --agent %s for all of them, or --agent %[2]s:TOOL,TOOL", tool, one.Agent)
			}
		}
		if err := w.grant(one.Agent, permissions.Grant{Server: permissions.Server(server), All: len(one.Tools) == 0, Tools: one.Tools}); err != nil {
			return err
		}
		w.Did("granted", "%s %s of %s", one.Agent, cmp.Or(phrase.List(one.Tools), "every tool"), server)
	}
	return nil
}

func (w *Workspace) grant(name string, grant permissions.Grant) error {
	agent, err := w.readAgent(name)
	if err != nil {
		return err
	}
	record, installed := w.Lock.Agents[name]
	switch {
	case agent == nil:
		w.Lock.Grants[name] = allowlist.With(w.Lock.Grants[name], grant)
		return w.checkFileless(name)
	case agent.Err() != nil:
		return agent.Err()
	case !installed && agent.Origin != InPlace:
		return notInstalled(name)
	case agent.Origin == Plugin && agent.File == "":
		record.Allowlist = allowlist.With(record.Allowlist, grant)
		w.Lock.Agents[name] = record
		return nil
	case agent.File == "":
		if agent.File, err = w.Eject(name, false); err != nil {
			return err
		}
		w.Lock.Prepared[name] = owned.Ejected
	}
	grant, _ = allowlist.With(agent.Allowlist, grant).Of(grant.Server)
	if err := roster.MayEdit(w.state, agent.File); err != nil {
		return err
	}
	declared, err := allowlist.Set(w.Plan, agent.File, grant)
	if err != nil {
		return err
	}
	if !declared {
		w.Lock.Prepared[name] = owned.Declared
	}
	return w.recordAgent(name)
}

func notInstalled(name string) error {
	return finding.AgentNotInstalled.New("the agent " + name + " is not installed here")
}

// checkFileless accepts the host's own agents, and those of a config or another scope.
func (w *Workspace) checkFileless(name string) error {
	known := w.state.OnMachine().Agents()
	switch {
	case slices.Contains(known, name):
		return nil
	case slices.Contains(roster.BuiltinNames(), name):
		return notInstalled(name)
	}
	return unknownAgent(name, known)
}

func unknownAgent(name string, known []string) error {
	return finding.UnknownAgent.Newf("there is no agent %q%s", name, suggest.Hint(name, known))
}

// readAgent reads an agent as the plan leaves its file; nil when the scope has none of that name.
func (w *Workspace) readAgent(name string) (*roster.Agent, error) {
	team, err := roster.Load(w.state, roster.Options{})
	if err != nil {
		return nil, err
	}
	return team.Find(name), nil
}

// recordAgent takes one agent's file into the lock, and leaves the others as installed.
func (w *Workspace) recordAgent(name string) error {
	agent, err := w.readAgent(name)
	if err != nil {
		return err
	}
	delete(w.Lock.Agents, name)
	// Before a first install, an agent has rules only for the sake of an added server.
	if agent != nil && agent.Managed && (w.Lock.Choices != nil || slices.ContainsFunc(agent.Allowlist, w.isAdded)) {
		w.Lock.Agents[name] = agent.Record()
	}
	return nil
}

func (w *Workspace) isAdded(grant permissions.Grant) bool {
	_, added := w.Lock.Servers[string(grant.Server)]
	return added
}

// agentsNaming are the agents whose files name a server. A roster that cannot be read names none.
func (w *Workspace) agentsNaming(server string) (names []string) {
	team, err := roster.Load(w.state, roster.Options{})
	if err != nil {
		return nil
	}
	for _, agent := range team.Agents {
		if _, named := agent.Allowlist.Of(permissions.Server(server)); named {
			names = append(names, agent.Name)
		}
	}
	return names
}

// revoke forgets a server and takes it out of every allowlist, but those that named it before it was added.
func (w *Workspace) revoke(server string) error {
	for name, list := range w.Lock.Grants {
		if w.Lock.Grants[name] = allowlist.Without(list, server); len(w.Lock.Grants[name]) == 0 {
			delete(w.Lock.Grants, name)
		}
	}
	naming, before := w.agentsNaming(server), w.Lock.Servers[server].Named
	delete(w.Lock.Servers, server)
	for _, name := range naming {
		if !slices.Contains(before, name) {
			if err := w.revokeFrom(name, server); err != nil {
				return err
			}
		}
		if _, installed := w.Lock.Agents[name]; installed && w.Lock.Agents[name].Origin != Plugin {
			if err := w.recordAgent(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workspace) revokeFrom(name, server string) error {
	agent, err := w.readAgent(name)
	if err != nil {
		return err
	}
	w.Did("revoked", "%s from %s", server, name)
	if record := w.Lock.Agents[name]; record.Origin == Plugin {
		record.Allowlist = allowlist.Without(record.Allowlist, server)
		w.Lock.Agents[name] = record
	}
	if agent.File == "" {
		return nil
	}
	if err := roster.MayEdit(w.state, agent.File); err != nil {
		return err
	}
	how := w.Lock.Prepared[name]
	if !slices.ContainsFunc(agent.Allowlist, w.isAdded) {
		delete(w.Lock.Prepared, name)
	}
	if err := allowlist.Remove(w.Plan, agent.File, server, how == owned.Declared); err != nil {
		return err
	}
	if data, _ := w.Read(agent.File); how != owned.Ejected || !owned.SameWords(agent.File, data, roster.BuiltinText(name)) {
		return nil
	}
	w.RemoveIfEmpty(filepath.Dir(agent.File))
	w.RemoveIfEmpty(filepath.Join(w.Scope.Root, ".pantheon"))
	return w.Write(agent.File, nil, "the built-in agent again")
}

// revokeAll takes the added servers out of the agents' files, which outlive an uninstall.
func (w *Workspace) revokeAll() error {
	for _, server := range slices.Sorted(maps.Keys(w.Lock.Servers)) {
		if err := w.revoke(server); err != nil {
			return err
		}
	}
	return nil
}
