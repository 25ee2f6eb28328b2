package rules

import (
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// causes gathers the agents and calls that rules decide, so that one cause gives one finding.
// A file's rules for one action, such as a long list of commands, are one cause.
type causes struct {
	list  []*cause
	byKey map[causeKey]*cause
}

type causeKey struct {
	file, action string
	line         int
}

type cause struct {
	first         permissions.Rule
	rules         map[permissions.Rule]bool
	agents, calls []string
}

func (all *causes) add(rule permissions.Rule, agent, call string) {
	// Both hosts see the same rule, each in its own words.
	rule.Action = permissions.Key(rule.Action)
	key := causeKey{file: rule.Source.File, action: rule.Action}
	if rule.Resource == permissions.Any {
		key.line = rule.Source.Line
	}
	c := all.byKey[key]
	if c == nil {
		if all.byKey == nil {
			all.byKey = map[causeKey]*cause{}
		}
		c = &cause{first: rule, rules: map[permissions.Rule]bool{}}
		all.byKey[key], all.list = c, append(all.list, c)
	}
	c.rules[rule] = true
	if last := len(c.agents) - 1; last < 0 || c.agents[last] != agent || c.calls[last] != call {
		c.agents, c.calls = append(c.agents, agent), append(c.calls, call)
	}
}

// findings fill format with the rule, the calls and the agents.
func (all *causes) findings(kind finding.Kind, format string) (found []finding.Finding) {
	for _, c := range all.list {
		rule := quoted(c.first)
		if len(c.rules) > 1 {
			rule += fmt.Sprintf(" (with %d more like it)", len(c.rules)-1)
		}
		found = append(found, kind.Atf(c.first.Source.File, c.first.Source.Line, format, rule, phrase.List(c.calls), phrase.List(c.agents)).
			About(slices.Concat(c.agents, c.calls, []string{c.first.Action})...))
	}
	return found
}

// quoted is a rule for a message.
func quoted(rule permissions.Rule) string { return "`" + rule.String() + "`" }

// notes say where the user's rules changed what an agent's file asks for.
type notes struct{ limits, overruled causes }

func (n *notes) lowered(agent string, lowerings []permissions.Lowering) {
	seen := map[[2]string]bool{}
	for _, lowering := range lowerings {
		if key := [2]string{lowering.Wanted.Action, lowering.By.Action + lowering.By.Resource}; lowering.By.Source.File != "" && !seen[key] {
			seen[key] = true
			n.limits.add(lowering.By, agent, catalog.CallText(lowering.Wanted))
		}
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
			note.Fix = "pantheon.lock remembers it. To lift it for one tool, allow that tool last in the top-level rules and install again."
		}
		e.Report(note)
	}
	e.Report(n.overruled.findings(finding.RuleOverruled, "%[1]s was looser than Pantheon's rule for %[3]s, and is taken out")...)
}
