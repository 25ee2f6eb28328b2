package rules

import (
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// withWindows adds to found what is looser only there, for each rule that has no finding yet.
func (w *Written) withWindows(found []finding.Finding, agents []*roster.Agent, setups []*opencode.Setup) []finding.Finding {
	c := &comparison{Written: w}
	var lifting causes
	for _, setup := range setups {
		if !setup.HasCapitals() {
			continue
		}
		if caseBearsOnServers(agents, setup) {
			c.compare(agents, setup.OnWindows())
		}
		for _, name := range setup.AgentNames() {
			for _, lifted := range liftedByCase(setup.RulesOf(name)) {
				lifted.By.Action = permissions.Key(lifted.By.Action)
				lifting.add(lifted.Wanted, name, quoted(lifted.By))
			}
		}
	}
	const where = ", " + opencode.IgnoringCase
	for _, f := range slices.Concat(c.beyond(where), c.opened(where), lifting.findings(finding.RuleCase, "the rule %s overrides %s for %s"+where)) {
		if !slices.ContainsFunc(found, func(other finding.Finding) bool {
			return other.File == f.File && other.Line == f.Line && !other.Is(finding.AccessShort)
		}) {
			found = append(found, f)
		}
	}
	return found
}

// caseBearsOnServers is false where the only capitals are in patterns for files and commands, as they mostly are.
func caseBearsOnServers(agents []*roster.Agent, setup *opencode.Setup) bool {
	capital := func(text string) bool { return permissions.Fold(text) != text }
	resources := opencode.ToolCall(catalog.Resources, opencode.ReadResource).On(setup.Host)
	bears := func(rule permissions.Rule) bool {
		return capital(rule.Action) || capital(rule.Resource) && rule.Folded().Matches(resources.Action, resources.Resource)
	}
	for _, agent := range setup.Agents {
		if slices.ContainsFunc(agent.Rules, bears) {
			return true
		}
	}
	return slices.ContainsFunc(setup.Policies, bears) || slices.ContainsFunc(slices.Collect(maps.Keys(setup.Servers)), capital) ||
		slices.ContainsFunc(agents, func(a *roster.Agent) bool {
			return slices.ContainsFunc(a.Allowlist, func(g permissions.Grant) bool {
				return capital(string(g.Server)) || slices.ContainsFunc(g.Tools, capital)
			})
		})
}

// liftedByCase pairs each rule with an earlier, stricter one in a file that it overrides only where case is ignored.
func liftedByCase(rules permissions.Rules) (found []permissions.Lowering) {
	if !opencode.HasCapitals(rules) {
		return nil
	}
	folded := rules.Folded()
	check := func(earlier, later int) {
		limit, rule := rules[earlier], rules[later]
		if limit.Source.File == "" || !rule.Effect.Looser(limit.Effect) || !folded[later].Overlaps(folded[earlier]) || rule.Overlaps(limit) {
			return
		}
		if !slices.ContainsFunc(rules[earlier+1:later], func(r permissions.Rule) bool { return r.Effect.Looser(limit.Effect) && r.Covers(limit) }) && len(folded[later:].Loosening(folded[earlier:earlier+1])) > 0 {
			found = append(found, permissions.Lowering{Wanted: rule, By: limit})
		}
	}
	for i := range rules {
		if folded[i] == rules[i] {
			continue
		}
		for j := range rules {
			if folded[j] == rules[j] || i < j {
				check(min(i, j), max(i, j))
			}
		}
	}
	return found
}

// respelt has one of the server's tools for each rule that may be about more of them where case is ignored.
func respelt(rules permissions.Rules, server permissions.Server) (tools []string) {
	for _, rule := range rules {
		if action := permissions.Fold(rule.Action); action != rule.Action || !permissions.Allow.For(action).Overlaps(permissions.Allow.For(server.Wildcard())) {
			tools = append(tools, permissions.Remainders(action, permissions.Fold(server.Action("")))...)
		}
	}
	return slices.DeleteFunc(tools, func(tool string) bool { return tool == "" })
}
