package rules

import (
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// causes gathers the agents and calls that rules decide, so that one cause gives one finding.
// A file's rules for one action, such as a long list of commands, are one cause.
type causes []*cause

type cause struct {
	rules         permissions.Rules
	agents, calls []string
}

func (all *causes) add(rule permissions.Rule, agent, call string) {
	// Both hosts see the same rule, each in its own words.
	rule.Action = permissions.Key(rule.Action)
	at := slices.IndexFunc(*all, func(c *cause) bool {
		first := c.rules[0]
		return first.Action == rule.Action && first.Source.File == rule.Source.File &&
			(first == rule || first.Resource != permissions.Any && rule.Resource != permissions.Any && c.agents[0] == agent)
	})
	if at < 0 {
		at, *all = len(*all), append(*all, &cause{})
	}
	c := (*all)[at]
	if !slices.Contains(c.rules, rule) {
		c.rules = append(c.rules, rule)
	}
	c.agents, c.calls = append(c.agents, agent), append(c.calls, call)
}

// findings fill format with the rule, the calls and the agents.
func (all causes) findings(kind finding.Kind, format string) (found []finding.Finding) {
	for _, c := range all {
		rule := quoted(c.rules[0])
		if len(c.rules) > 1 {
			rule += fmt.Sprintf(" (with %d more like it)", len(c.rules)-1)
		}
		found = append(found, kind.Atf(c.rules[0].Source.File, c.rules[0].Source.Line, format, rule, phrase.List(c.calls), phrase.List(c.agents)).
			About(slices.Concat(c.agents, c.calls, []string{c.rules[0].Action})...))
	}
	return found
}

// quoted is a rule for a message.
func quoted(rule permissions.Rule) string { return "`" + rule.String() + "`" }

// notes say where the user's rules changed what an agent's file asks for.
type notes struct{ limits, openings causes }

func (n *notes) lowered(agent string, lowerings []permissions.Lowering) {
	for _, lowering := range lowerings {
		if lowering.By.Source.File != "" {
			n.limits.add(lowering.By, agent, catalog.CallText(lowering.Wanted))
		}
	}
}

// loosened notes each rule in the user's block that undoes one of the agent's own.
func (n *notes) loosened(agent *roster.Agent, own permissions.Rules, b *block) {
	theirs := b.staying()
	if len(theirs) == 0 {
		return
	}
	result := slices.Concat(b.withoutTheirKeys(own), theirs)
	for _, probe := range slices.Concat(own, theirs) {
		wanted, got := own.Decide(probe.Action, probe.Resource), result.Decide(probe.Action, probe.Resource)
		if !got.Effect.Looser(wanted.Effect) {
			continue
		}
		if !slices.Contains(theirs, got) {
			// Their key displaced the agent's rule without speaking of this call.
			at := slices.IndexFunc(theirs, func(r permissions.Rule) bool { return r.Action == wanted.Action })
			got = theirs[max(at, 0)]
		}
		n.openings.add(got, agent.Name, catalog.CallText(wanted))
	}
}

func (n *notes) report(e *edit) {
	displaced := map[permissions.Source]bool{}
	for _, b := range e.blocks {
		for _, it := range b.node().Items() {
			if !b.leaving[it] {
				continue
			}
			displaced[permissions.Source{File: b.config.Path, Line: it.Line()}] = true
			if it.Line() > 0 && len(b.rulesOf(it)) == 0 {
				e.Report(finding.BadValue.At(b.config.Path, it.Line(),
					"your rule for "+b.form.Action(it)+" was "+it.Value.JSON()+", not allow, ask or deny, so it limits nothing and has made way").WithSeverity(finding.Warning).
					WithFix("To make it a limit, run `pantheon restore`, correct it, and install again.").About(b.form.Action(it)))
			}
		}
	}
	for _, note := range n.limits.findings(finding.Ceiling, "your rule %s limits %s for %s") {
		if displaced[permissions.Source{File: note.File, Line: note.Line}] {
			note.Fix = `pantheon.lock remembers it. To lift it, set the tool to "allow" in the agent's rules and install again.`
		}
		e.Report(note)
	}
	e.Report(n.openings.findings(finding.OwnRuleLoosened, "your rule %s stands, so %s is looser for %s than its file says")...)
}
