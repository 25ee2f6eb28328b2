package doctor

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/rules"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// mostServers is where a model's choice of tools starts to suffer.
const mostServers = 7

// checkAgents finds agents that can do less than their prompts expect, or more than their rules suggest.
func (x *checkup) checkAgents() {
	setups := access.Starting(x.setups)
	// Without every scope's agents, or the top-level denies, all would seem to have too much.
	if len(setups) == 0 || x.unreadScope || x.drifts("") {
		return
	}
	setup, managed := setups[len(setups)-1], x.managed()
	columns := slices.DeleteFunc(access.Servers([]*opencode.Setup{setup}), func(s access.Server) bool { return !s.Runs })
	x.checkServerCount(setup, columns)
	x.checkScripts(setup, managed)
	var lacking groups[string]
	for _, agent := range managed {
		if named, at := x.namedInPrompt(agent); named != nil && !x.reportedIn(agent.File) {
			lacking.add(phrase.List(named), agent.Name, at)
		}
	}
	for _, tools := range lacking.causes {
		x.report(finding.PromptTool, lacking.first[tools], "the prompt of %s names %s, which its mcp_tools lacks", phrase.List(lacking.names[tools]), tools)
	}
	x.checkDelegation(managed)
	x.add(rules.OthersOpen(managed, setups)...)
}

func (x *checkup) checkServerCount(setup *opencode.Setup, columns []access.Server) {
	var crowded []string
	most := 0
	for _, name := range setup.AgentNames() {
		count := 0
		for _, server := range columns {
			if slices.ContainsFunc(server.Tools, func(tool string) bool {
				return tool != access.ReadResource && server.Decide(setup, setup.RulesOf(name), tool).Effect != permissions.Deny
			}) || setup.RulesOf(name).Decide(server.Name.Wildcard(), permissions.Any).Effect != permissions.Deny {
				count++
			}
		}
		if count > mostServers {
			crowded, most = append(crowded, name), max(most, count)
		}
	}
	if crowded != nil {
		last := columns[len(columns)-1]
		x.report(finding.TooManyServers, x.definedAt(setup.Servers[string(last.Name)]),
			"up to %d servers are open to %s; more than %d crowd a model's context", most, phrase.List(crowded), mostServers)
	}
}

func (x *checkup) checkScripts(setup *opencode.Setup, managed []*install.Agent) {
	const codeMode, execute = permissions.Server("pantheon-code-mode"), "execute_code_script"
	var builtin []string
	var own groups[bool]
	for _, name := range setup.AgentNames() {
		rules := setup.RulesOf(name)
		grant := rules.Decide(codeMode.Action(execute), permissions.Any)
		if !access.Runs(setup, string(codeMode)) || grant.Effect == permissions.Deny || rules.Decide("edit", permissions.Any).Effect != permissions.Deny || x.reported(grant.Source) {
			continue
		}
		at := slices.IndexFunc(managed, func(a *install.Agent) bool { return a.Name == name })
		switch {
		case x.drifts(name) || grant.Source.File == "":
			continue
		case at >= 0 && managed[at].File == "":
			builtin = append(builtin, name)
			continue
		case at >= 0 && managed[at].Allowlist.Allows(codeMode, execute):
			grant.Source = placeOfWord(managed[at].File, string(codeMode))
		}
		own.add(true, name, grant.Source)
	}
	if names := own.names[true]; names != nil {
		x.report(finding.ScriptWithoutEdit.WithSeverity(finding.Warning).WithFix("Revoke "+execute+", or approve only scripts that write nothing."), own.first[true],
			"%s may not edit, but may run scripts, which can", phrase.List(names))
	}
	if builtin != nil {
		x.report(finding.ScriptWithoutEdit, place{}, "%s may not edit, but may run the scripts that you approve", phrase.List(builtin))
	}
}

// namedInPrompt are the tools that an agent is told of and does not have, and where the first is.
func (x *checkup) namedInPrompt(agent *install.Agent) (named []string, _ place) {
	at, prompt := place{File: agent.File, Line: agent.PromptLine}, agent.Prompt
	// The host reads the copy, which only a built-in agent has alone, and which may be edited.
	for _, layer := range x.layers {
		if file := layer.Agent; (agent.File == "" || agent.Edited) && file != nil && layer.Err == nil && file.Name == agent.Name {
			at, prompt = place{File: layer.Path, Line: file.BodyLine}, file.Body
		}
	}
	lacked := map[string]string{}
	for _, server := range servers.Catalog() {
		for _, name := range slices.Concat(server.ToolNames(""), server.Retired) {
			if key := permissions.Server(server.Key()); !agent.Allowlist.Allows(key, name) {
				lacked[name], lacked[key.Action(name)] = name, name
			}
		}
	}
	for i, line := range strings.Split(prompt, "\n") {
		for _, word := range words(line) {
			if lacked[word] != "" && named == nil {
				at.Line += i
			}
			if lacked[word] != "" {
				named = append(named, lacked[word])
			}
		}
	}
	return named, at
}
