package team

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// Give adds to an agent's mcp_tools. A pack's agent is ejected for that, and one without a file has its list in the lock.
func Give(state *owned.State, name string, grant permissions.Grant) error {
	agent, err := known(state, name)
	if err != nil {
		return err
	}
	merged, _ := allowlist.With(listOf(state, name, agent), grant).Of(grant.Server)
	return put(state, name, agent, merged)
}

func listOf(state *owned.State, name string, agent *roster.Agent) allowlist.List {
	if agent == nil {
		return state.Lock.Grants[name]
	}
	return agent.Allowlist
}

// put makes grant the agent's line for its server.
func put(state *owned.State, name string, agent *roster.Agent, grant permissions.Grant) (err error) {
	list := allowlist.With(allowlist.Without(listOf(state, name, agent), string(grant.Server)), grant)
	switch record := state.Lock.Agents[name]; {
	case agent == nil:
		state.Lock.Grants[name] = list
		return nil
	case agent.Origin == owned.Plugin && agent.File == "":
		record.Allowlist = list
		state.Lock.Agents[name] = record
		return nil
	case agent.File == "":
		if agent.File, err = roster.Eject(state, name, false); err != nil {
			return err
		}
		state.Lock.Prepared[name] = owned.Ejected
	}
	if err := roster.MayEdit(state, agent.File); err != nil {
		return err
	}
	declared, err := allowlist.Set(state.Plan, agent.File, grant)
	if err != nil {
		return err
	}
	if !declared {
		state.Lock.Prepared[name] = owned.Declared
	}
	if err := uneject(state, name, agent.File); err != nil {
		return err
	}
	return Record(state, name)
}

// Drop takes a server's line out of an agent's mcp_tools, and undoes what a grant did to make room for it.
func Drop(state *owned.State, name, server string) error {
	agent, err := Find(state, name)
	if err != nil {
		return err
	}
	if state.Lock.Grants[name] = allowlist.Without(state.Lock.Grants[name], server); len(state.Lock.Grants[name]) == 0 {
		delete(state.Lock.Grants, name)
	}
	if state.Settings.Named[name] != nil {
		if state.Settings.Named[name] = slices.DeleteFunc(state.Settings.Named[name], func(s string) bool { return s == server }); len(state.Settings.Named[name]) == 0 {
			delete(state.Settings.Named, name)
		}
	}
	if record := state.Lock.Agents[name]; record.Origin == owned.Plugin {
		record.Allowlist = allowlist.Without(record.Allowlist, server)
		state.Lock.Agents[name] = record
	}
	if agent == nil || agent.File == "" {
		return nil
	}
	if err := roster.MayEdit(state, agent.File); err != nil {
		return err
	}
	declared := state.Lock.Prepared[name] == owned.Declared
	if declared && len(agent.Allowlist) == 1 {
		delete(state.Lock.Prepared, name)
	}
	if err := allowlist.Remove(state.Plan, agent.File, server, declared); err != nil {
		return err
	}
	return uneject(state, name, agent.File)
}

// uneject removes a file that a grant ejected, once it says no more than the pack does.
func uneject(state *owned.State, name, file string) error {
	if data, _ := state.Read(file); state.Lock.Prepared[name] != owned.Ejected || !owned.SameWords(file, data, roster.PackText(state, name)) {
		return nil
	}
	delete(state.Lock.Prepared, name)
	state.RemoveIfEmpty(filepath.Dir(file))
	state.RemoveIfEmpty(filepath.Join(state.Scope.Root, ".pantheon"))
	return state.Write(file, nil, "the built-in agent again")
}

// serverNamed takes a configured server's name, or one of the five without its prefix.
func serverNamed(state *owned.State, name string) (string, error) {
	var names []string
	for _, setup := range state.OnMachine() {
		names = slices.AppendSeq(names, maps.Keys(setup.Servers))
	}
	for _, server := range catalog.Servers() {
		if name == server.Key() || name == server.Name && !slices.Contains(names, name) {
			return server.Key(), nil
		}
	}
	if slices.Contains(names, name) {
		return name, nil
	}
	for _, server := range catalog.Servers() {
		if slices.Contains(server.ToolNames(state.Choices().Toolset), name) {
			return "", finding.UnknownServer.Newf("%s is a tool, not a server", name).WithFix("A grant of it is written " + server.Name + ":" + name + ".")
		}
		names = append(names, server.Name)
	}
	return "", finding.UnknownServer.Newf("no config has a server %q%s", name, suggest.Hint(name, slices.Sorted(slices.Values(names))))
}

// parseGrant reads SERVER or SERVER:TOOL,TOOL. A server that the agent names need not be configured any more.
func parseGrant(state *owned.State, text string, named allowlist.List) (grant permissions.Grant, err error) {
	name, list, limited := strings.Cut(text, ":")
	if _, listed := named.Of(permissions.Server(name)); !listed {
		if name, err = serverNamed(state, name); err != nil {
			return grant, err
		}
	}
	grant = permissions.Grant{Server: permissions.Server(name), All: !limited, Tools: strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })}
	if limited && len(grant.Tools) == 0 {
		return grant, fmt.Errorf("%q names no tool; write %s for all of them, or %[2]s:TOOL,TOOL", text, name)
	}
	server, ours := catalog.Find(name)
	for _, tool := range grant.Tools {
		if !allowlist.IsPlainName(tool) || strings.EqualFold(tool, allowlist.All) {
			return grant, fmt.Errorf("%q is not the name of a tool; write %s for all of them, or %[2]s:TOOL,TOOL", tool, name)
		}
		if tools := server.ToolNames(state.Choices().Toolset); ours && !slices.Contains(tools, tool) && !named.Allows(grant.Server, tool) {
			return grant, finding.UnknownTool.Newf("%s has no tool %q%s", name, tool, cmp.Or(suggest.Hint(tool, tools), "; it has "+cmp.Or(phrase.List(tools), "none")))
		}
	}
	return grant, nil
}

func describe(grant permissions.Grant) string {
	return cmp.Or(phrase.List(grant.Tools), "every tool") + " of " + string(grant.Server)
}

func prepare(state *owned.State, name, text string) (agent *roster.Agent, grant permissions.Grant, err error) {
	if err := requireInstall(state); err != nil {
		return nil, grant, err
	}
	if agent, err = known(state, name); err != nil {
		return nil, grant, err
	}
	grant, err = parseGrant(state, text, listOf(state, name, agent))
	return agent, grant, err
}

// Grant gives an agent SERVER or SERVER:TOOL,TOOL, and changes nothing for any other agent.
func Grant(state *owned.State, name, text string) error {
	agent, grant, err := prepare(state, name, text)
	if err != nil {
		return err
	}
	list := listOf(state, name, agent)
	had, named := list.Of(grant.Server)
	if merged, _ := allowlist.With(list, grant).Of(grant.Server); named && merged.All == had.All && len(merged.Tools) == len(had.Tools) {
		return nil
	}
	if !named {
		if state.Settings.Named == nil {
			state.Settings.Named = map[string][]string{}
		}
		state.Settings.Named[name] = append(state.Settings.Named[name], string(grant.Server))
	}
	state.Did("granted", "%s %s", name, describe(grant))
	return Give(state, name, grant)
}

// Revoke takes SERVER or SERVER:TOOL,TOOL from an agent. A line that Grant added goes with its last tool; any other stays, empty.
func Revoke(state *owned.State, name, text string) error {
	agent, taken, err := prepare(state, name, text)
	if err != nil {
		return err
	}
	had, named := listOf(state, name, agent).Of(taken.Server)
	server, ours := catalog.Find(string(taken.Server))
	if !named && !isOpen(state, name, taken.Server) {
		return nil
	}
	tools := had.Tools
	if all := had.All || !named; all && !taken.All && !ours {
		return fmt.Errorf("%s has every tool of %s, and Pantheon does not know them all; revoke %[2]s, and grant those that it keeps", name, taken.Server)
	} else if all && ours {
		tools = server.ToolNames(state.Choices().Toolset)
	}
	left := permissions.Grant{Server: taken.Server, Tools: slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return taken.All || slices.Contains(taken.Tools, tool) })}
	if named && !had.All && len(left.Tools) == len(had.Tools) {
		return nil
	}
	state.Did("revoked", "%s from %s", describe(taken), name)
	if len(left.Tools) > 0 || !slices.Contains(state.Settings.Named[name], string(taken.Server)) {
		return put(state, name, agent, left)
	}
	if err := Drop(state, name, string(taken.Server)); err != nil || agent == nil || agent.Origin == owned.Plugin {
		return err
	}
	return Record(state, name)
}

// isOpen reports whether the agent can use a server on some host.
func isOpen(state *owned.State, name string, server permissions.Server) bool {
	tool := permissions.Any
	if server == catalog.Resources {
		tool = opencode.ReadResource
	}
	return slices.ContainsFunc(state.OnMachine().Having(name), func(s *opencode.Setup) bool {
		return s.Starts() && s.Decide(name, server, tool).Effect != permissions.Deny
	})
}

// ReportReopened warns when taking a grant back has left the agent a server that no rule limits. Call it once the rules are written.
func ReportReopened(state *owned.State, name, text string) {
	agent, taken, err := prepare(state, name, text)
	if _, named := listOf(state, name, agent).Of(taken.Server); err == nil && !named && isOpen(state, name, taken.Server) {
		state.Report(finding.ServerOpened.Newf("the grant is undone, and as before it, no rule of Pantheon's keeps %s from %s", name, taken.Server).
			WithFix("To close it, run `pantheon agents revoke " + name + " " + string(taken.Server) + "` once more."))
	}
}

// ReportWithheld says when a grant leaves the agent without what it names. Call it once the rules are written.
func ReportWithheld(state *owned.State, name, text string) {
	_, grant, err := prepare(state, name, text)
	if err != nil {
		return
	}
	setups := state.OnMachine().Having(name)
	server, ours := catalog.Find(string(grant.Server))
	if ours && len(setups) > 0 && !slices.ContainsFunc(setups, func(s *opencode.Setup) bool { _, has := s.Servers[server.Key()]; return has }) {
		state.Report(finding.GrantIdle.Newf("no config has an entry for %s, so %s cannot use it yet", grant.Server, name).
			WithFix("`pantheon install --servers all` adds it."))
	}
	if grant.All && ours {
		grant.Tools = server.ToolNames(state.Choices().Toolset)
	}
	denied := slices.DeleteFunc(grant.Tools, func(tool string) bool {
		return !slices.ContainsFunc(setups, func(s *opencode.Setup) bool { return s.Decide(name, grant.Server, tool).Effect == permissions.Deny })
	})
	if len(denied) > 0 && !slices.ContainsFunc(state.Findings, func(f finding.Finding) bool { return f.Is(finding.Ceiling) }) {
		state.Report(finding.GrantIdle.Newf("%s is still denied %s, by the policy or a rule of yours", name, phrase.List(denied)).
			WithFix("`pantheon permissions explain " + name + " " + grant.Server.Action(denied[0]) + "` names it."))
	}
}
