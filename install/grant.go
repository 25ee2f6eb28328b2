package install

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/team"
	"github.com/pantheon/pantheon/internal/text/phrase"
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
		if err := team.Give(w.state, one.Agent, permissions.Grant{Server: permissions.Server(server), All: len(one.Tools) == 0, Tools: one.Tools}); err != nil {
			return err
		}
		w.Did("granted", "%s %s of %s", one.Agent, cmp.Or(phrase.List(one.Tools), "every tool"), server)
	}
	return nil
}

// agentsNaming are the agents whose files name a server. A roster that cannot be read names none.
func (w *Workspace) agentsNaming(server string) (names []string) {
	all, err := roster.Load(w.state, roster.Options{})
	if err != nil {
		return nil
	}
	for _, agent := range all.Agents {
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
			w.Did("revoked", "%s from %s", server, name)
			if err := team.Drop(w.state, name, server); err != nil {
				return err
			}
		}
		if _, installed := w.Lock.Agents[name]; installed && w.Lock.Agents[name].Origin != Plugin {
			if err := team.Record(w.state, name); err != nil {
				return err
			}
		}
	}
	return nil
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
