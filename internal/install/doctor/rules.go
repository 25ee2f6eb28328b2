package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

// checkRules finds rules that can have no effect.
func (x *checkup) checkRules() {
	for _, layer := range x.layers {
		x.checkUnreadBlocks(layer)
	}
	var useless groups[flaw]
	judged, site := map[permissions.Rule]bool{}, opencode.SiteOf(x.env)
	for _, setup := range x.setups {
		for _, list := range x.ruleLists(setup) {
			var working permissions.Rules
			for _, rule := range list.written {
				f := ruleOn{rule, site, setup, list.all}.flaw()
				if f.code != finding.RuleDead.Code {
					working = append(working, rule)
				}
				// A copy of a top-level rule in an agent's block is no second cause, nor is the same rule on the other host.
				patterns := asWritten(rule)
				if patterns.Source.Line = 0; f.why == "" || judged[patterns] || x.said(rule.Source, rule.Action) {
					continue
				}
				at := x.originOfRule(rule)
				judged[patterns], f.file = true, at.File
				useless.add(f, "`"+rule.String()+"`", at)
			}
			x.checkShadows(working)
			x.checkNamedInRules(working)
		}
	}
	for _, f := range useless.causes {
		if names := phrase.List(useless.names[f]); f.code == finding.RuleDead.Code {
			x.report(finding.RuleDead.WithFix(f.fix), useless.first[f], "nothing comes of %s: %s", names, f.why)
		} else {
			x.report(finding.RuleMisses.WithFix(f.fix), useless.first[f], "%s: %s", f.why, names)
		}
	}
}

// flaw is why rules of one file do not do what they seem to.
type flaw struct{ code, file, why, fix string }

func (r ruleOn) flaw() (f flaw) {
	if f.why, f.fix = whyDead(r.setup, r.Rule); f.why == "" {
		f.why, f.fix = r.whyIdle()
	}
	if f.code = finding.RuleDead.Code; f.why == "" {
		f.code = finding.RuleMisses.Code
		f.why, f.fix = r.whyMisses()
	}
	return f
}

// ruleList is the rules that were written in one place, and all among which they are evaluated.
type ruleList struct{ written, all permissions.Rules }

// ruleLists are the top-level rules, and each agent's own unless those have drifted.
func (x *checkup) ruleLists(setup *opencode.Setup) []ruleList {
	lists := []ruleList{{setup.TopLevel, setup.RulesOf("")}}
	for _, name := range setup.AgentNames() {
		if x.drifts(name) {
			continue
		}
		written := slices.DeleteFunc(slices.Clone(setup.RulesOf(name)), func(r permissions.Rule) bool { return r.Source.File == "" })
		lists = append(lists, ruleList{written[len(setup.TopLevel):], setup.RulesOf(name)})
	}
	return lists
}

// whyDead says why no call can match a rule, and what to do; "" for a rule that may work.
func whyDead(setup *opencode.Setup, rule permissions.Rule) (why, fix string) {
	switch lower := strings.ToLower(rule.Action); {
	case rule.Action == "mcp":
		return `no host evaluates the key "mcp"`, "Run `pantheon migrate`, which writes rules that work."
	case action.Find(rule.Action).Key == rule.Action && setup.Host.Action(rule.Action) != rule.Action:
		return `in a "permissions" list, bash is called shell and task is called subagent`, "Use those names."
	case lower != rule.Action && slices.Contains(access.HostActions(), lower):
		return "actions are case-sensitive", "Write it in small letters."
	}
	for _, server := range servers.Catalog() {
		if why, fix = whyDeadOn(server, rule); why != "" {
			return why, fix
		}
	}
	for name := range setup.Servers {
		server, twin := permissions.Server(name), permissions.Server(legacy.Twin(name))
		_, taken := setup.Servers[string(twin)]
		switch {
		case rule.Action == name && !slices.Contains(access.HostActions(), name):
			return "a server's name alone matches none of its tools", fmt.Sprintf("Write %q.", server.Wildcard())
		case !taken && twin.Action("") != server.Action("") && strings.HasPrefix(rule.Action, twin.Action("")):
			return "the hosts keep the hyphens of a server's name", "Write the name as its entry has it, or remove the rule."
		case strings.HasPrefix(rule.Action, server.Action("")) && !permissions.Match(rule.Resource, permissions.Any):
			return `the resource of a server's tool is always "*"`, `Name the tool in the action, and give "*" as the resource.`
		}
	}
	return "", ""
}

func whyDeadOn(server tool.Server, rule permissions.Rule) (why, fix string) {
	tools, key := server.ToolNames(tool.Full), permissions.Server(server.Key())
	if slices.Contains(tools, rule.Action) && !strings.HasPrefix(rule.Action, server.Name+"_") {
		return "a tool's action starts with its server", fmt.Sprintf("Write %q.", key.Action(rule.Action))
	}
	name, below := strings.CutPrefix(rule.Action, key.Action(""))
	if below && !strings.ContainsAny(name, "*?") && !slices.Contains(tools, name) {
		return server.Key() + " has no such tool" + suggest.Hint(name, tools), "Correct or remove the rule."
	}
	return "", ""
}

// checkShadows stays within one file: to override another file's rule is what layers are for.
func (x *checkup) checkShadows(rules permissions.Rules) {
	var shadowed groups[permissions.Rule]
	for i, rule := range rules {
		shadowers, _ := rules.Shadowers(i) // what is undecided is not known to be shadowed
		if slices.ContainsFunc(shadowers, func(later permissions.Rule) bool { return later.Effect == rule.Effect }) {
			continue // what it says still holds in part
		}
		for _, later := range shadowers {
			// A `tools` map switches a tool on, for `permission` to limit it; and the policy's keys, which end in " *", are meant to overrule.
			refined := rule.Effect == permissions.Allow && later.Action == rule.Action && later.Resource == rule.Resource || strings.HasSuffix(later.Action, " *")
			if later.Source.File == rule.Source.File && !refined && !x.reported(rule.Source) {
				rule.Action = permissions.Key(rule.Action)
				shadowed.add(later, "`"+rule.String()+"`", rule.Source)
				break
			}
		}
	}
	for _, later := range shadowed.causes {
		if !x.reported(later.Source) {
			names := shadowed.names[later]
			later.Action = permissions.Key(later.Action)
			x.report(finding.RuleShadowed, later.Source, "`%s` comes later and cancels %s", later, phrase.List(names))
		}
	}
}

// checkUnreadBlocks finds whole lists of rules that a host passes over.
func (x *checkup) checkUnreadBlocks(layer opencode.Layer) {
	unread := func(host permissions.Host, member *jsonc.Item, why, fix string) {
		if member != nil && x.hosts.judges(host) && !x.reported(place{File: layer.Path, Line: member.Line()}) {
			x.report(finding.RuleUnread.WithFix(fix), place{File: layer.Path, Line: member.Line()}, "%s ignores %q %s", access.HostName(host), member.Key(), why)
		}
	}
	object, list := opencode.ObjectForm, opencode.ListForm
	if file := layer.Agent; file != nil && layer.Err == nil && file.Quirk == nil {
		if opencode.ReadsAsNative(file.Fields) {
			unread(permissions.V2, file.Fields.Member(object.RulesKey), "beside permissions, disabled, request or system", "Keep the file in one form; `pantheon migrate --to v1` gives one that both read.")
		}
		if file.Fields.Get(object.RulesKey) == nil && file.Fields.Get(list.RulesKey).Len() > 0 && !x.reportedAbout(layer.Path, finding.BadValue) {
			unread(permissions.V1, file.Fields.Member(list.RulesKey), "in an agent's file", `Write the rules as a "permission" map, which both hosts read.`)
		}
	}
	for _, agent := range layer.Config.Get(object.AgentsKey).Members() {
		unread(permissions.V2, agent.Value.Member(list.RulesKey), `under "agent"`, `Write the rules as a "permission" map.`)
		if layer.Config.Get(list.AgentsKey, agent.Key()) != nil && layer.Config.Get(list.AgentsKey, agent.Key(), list.RulesKey) == nil {
			unread(permissions.V2, agent.Value.Member(object.RulesKey), `here, since "agents" defines `+agent.Key()+" too", "Define the agent under one of the two keys.")
		}
	}
	for _, agent := range layer.Config.Get(list.AgentsKey).Members() {
		if member := agent.Value.Member(object.RulesKey); member != nil {
			x.report(finding.RuleUnread.WithFix(`Move the agent to "agent", or write the rules as a "permissions" list.`), place{File: layer.Path, Line: member.Line()},
				`no host reads "permission" under "agents"`)
		}
	}
}
