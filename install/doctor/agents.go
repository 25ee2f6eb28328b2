package doctor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// mostServers is where a model's choice of tools starts to suffer.
const mostServers = 7

// checkAgents finds agents that can do less than their prompts expect, or more than their rules suggest.
func (x *checkup) checkAgents() {
	setups := access.Starting(x.setups)
	// Without every scope's agents, or the top-level denies, all would seem to have too much.
	if len(setups) == 0 || len(x.workspaces) < len(access.Scopes(x.env)) || x.drifts("") {
		return
	}
	setup, managed := setups[len(setups)-1], x.managed()
	columns := slices.DeleteFunc(access.Servers([]*opencode.Setup{setup}), func(s access.Server) bool { return !s.Runs })
	x.checkServerCount(setup, columns)
	x.checkScripts(setup, managed)
	for _, agent := range managed {
		x.checkPrompt(agent)
		if !x.reportedIn(agent.File) && !x.drifts(agent.Name) {
			x.checkDelegation(setup, columns, agent, managed)
		}
	}
}

func (x *checkup) reportedIn(file string) bool {
	return file != "" && slices.ContainsFunc(x.Findings, func(f finding.Finding) bool { return f.File == file && f.Severity == finding.Error })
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
		x.report(finding.ScriptWithoutEdit.WithSeverity(finding.Warning).WithFix("Take "+execute+" from it, or approve only scripts that write nothing."), grant.Source,
			"%s may not edit, but may run scripts, which can", name)
	}
	if builtin != nil {
		x.report(finding.ScriptWithoutEdit, place{}, "%s may not edit, but may run the scripts that you approve", phrase.List(builtin))
	}
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
}

// placeOfWord is the first line of a file that has the word.
func placeOfWord(file, word string) place {
	data, _ := opencode.Disk{}.Read(file) // without it, the place is the file
	for i, line := range strings.Split(string(textfile.Decode(data)), "\n") {
		if slices.Contains(words(line), word) {
			return place{File: file, Line: i + 1}
		}
	}
	return place{File: file}
}

func (x *checkup) checkPrompt(agent *install.Agent) {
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
	var named []string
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
	if named != nil && !x.reportedIn(agent.File) {
		x.report(finding.PromptTool, at, "the prompt of %s names %s, which its mcp_tools lacks", agent.Name, phrase.List(named))
	}
}

// checkDelegation matters because a subagent does not inherit its parent's denies.
func (x *checkup) checkDelegation(setup *opencode.Setup, columns []access.Server, agent *install.Agent, managed []*install.Agent) {
	rules := setup.RulesOf(agent.Name)
	var targets, more []string
	theirs := false
	for _, name := range setup.AgentNames() {
		target := setup.Agents[name]
		ruled := name == "explore" || slices.ContainsFunc(managed, func(a *install.Agent) bool { return a.Name == name }) ||
			slices.ContainsFunc(target.Rules, func(r permissions.Rule) bool { return r.Source.File != "" && !slices.Contains(setup.TopLevel, r) })
		if ruled || !x.takesWork(name) || rules.Decide(setup.Host.Action("task"), name).Effect == permissions.Deny {
			continue
		}
		if gained := beyond(setup, columns, target.Rules, rules); gained != nil || !target.Builtin {
			targets, more, theirs = append(targets, name), append(more, gained...), theirs || !target.Builtin
		}
	}
	const fix = `Limit its "task" rule to the agents that it needs, or give those rules of their own.`
	at := place{File: agent.File}
	if sources := setup.Agents[agent.Name]; at.File == "" && sources != nil {
		at = sources.Sources[0]
	}
	switch {
	case setup.Agents[agent.Name] == nil:
	case more != nil:
		x.report(finding.DelegatesUnruled.WithSeverity(finding.Warning).WithFix(fix), at, "%s is denied %s, but can hand work to %s, with no rules against that",
			agent.Name, phrase.List(more), phrase.List(targets))
	case theirs:
		x.report(finding.DelegatesUnruled.WithFix(fix), at, "%s can hand work to %s, with no rules", agent.Name, phrase.List(targets))
	}
}

func (x *checkup) takesWork(agent string) bool {
	return slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool { return s.Agents[agent] != nil && s.Agents[agent].Mode != "primary" })
}

// beyond names what the target may do and the delegator may not.
func beyond(setup *opencode.Setup, columns []access.Server, target, delegator permissions.Rules) (names []string) {
	compare := func(name, call string) {
		if delegator.Decide(call, permissions.Any).Effect == permissions.Deny && target.Decide(call, permissions.Any).Effect != permissions.Deny {
			names = append(names, name)
		}
	}
	for _, key := range action.Powerful.Keys() {
		compare(key, setup.Host.Action(key))
	}
	for _, server := range columns {
		for _, tool := range server.Tools {
			compare("tools of "+string(server.Name), server.Name.Action("")+tool)
		}
	}
	return names
}
