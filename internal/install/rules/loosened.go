package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// Loosened warns of each rule that wins on a host over a stricter one of an agent's file, or of the user's config.
func (w *Written) Loosened(setups []*opencode.Setup) []finding.Finding {
	var overFile, overConfig causes
	for _, setup := range setups {
		managed := map[string]bool{}
		for _, agent := range w.agents {
			for _, name := range agent.Names(opencode.FormOf(setup.Host)) {
				if managed[name] = true; setup.Agents[name] != nil {
					w.findOverFile(&overFile, setup, agent, name)
				}
			}
		}
		for _, name := range setup.AgentNames() {
			w.findOverConfig(&overConfig, setup, name, managed[name])
		}
	}
	return slices.Concat(
		overFile.findings(finding.OwnRuleLoosened, "your rule %s stands, so %s is looser for %s than its file says"),
		overConfig.findings(finding.CeilingCancelled, "your rule %[1]s does not hold for %[3]s, whose own file allows more"),
	)
}

func (w *Written) findOverFile(found *causes, setup *opencode.Setup, agent *roster.Agent, name string) {
	own := agent.Own
	if own == nil {
		own = agent.InFile
	}
	// Mostly the file's rules stand as they are, with only those about servers after them.
	ruled, rules := about(serversOf(grantsOf(w.state, agent))), setup.RulesOf(name)
	if own = slices.DeleteFunc(own.Renamed(setup.Host.Action), ruled); endsWith(rules, own, ruled) {
		return
	}
	// The grants have a comparison of their own, and an edited copy has been reported.
	for _, lowering := range slices.DeleteFunc(slices.Clone(rules), ruled).Loosening(own) {
		rule := lowering.Wanted
		if rule.Source.File == "" {
			rule.Source = lowering.By.Source
		}
		if !w.isAgentFile(lowering.Wanted.Source.File) || !agent.Edited {
			found.add(rule, agent.Name, catalog.CallText(lowering.By))
		}
	}
}

// endsWith reports whether the last of the rules are these, but for denies and those that are skipped.
func endsWith(rules, last permissions.Rules, skipped func(permissions.Rule) bool) bool {
	for _, rule := range slices.Backward(rules) {
		switch {
		case len(last) == 0:
			return true
		case rule.Same(last[len(last)-1]):
			last = last[:len(last)-1]
		case rule.Effect != permissions.Deny && !skipped(rule):
			return false
		}
	}
	return len(last) == 0
}

// findOverConfig passes over an ask that the file of an agent which is not ours lifts.
func (w *Written) findOverConfig(found *causes, setup *opencode.Setup, name string, managed bool) {
	rules := setup.RulesOf(name)
	first := slices.IndexFunc(rules, func(r permissions.Rule) bool { return w.isAgentFile(r.Source.File) })
	if first < 0 {
		return
	}
	isOurs := about(slices.Concat(catalog.Keys(), w.state.Added(permissions.Deny), w.state.Added(permissions.Ask)))
	limits := slices.DeleteFunc(slices.Clone(rules), func(r permissions.Rule) bool {
		return r.Source.File == "" || w.isAgentFile(r.Source.File) || isOurs(r)
	})
	for _, lowering := range rules[first:].Loosening(limits) {
		if w.isAgentFile(lowering.Wanted.Source.File) && (managed || lowering.By.Effect == permissions.Deny) {
			found.add(lowering.By, name, "")
		}
	}
}

func (w *Written) isAgentFile(file string) bool {
	return path.Ext(file) == ".md" && strings.HasPrefix(file, w.state.Scope.HostDir())
}
