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
	ruled := about(serversOf(grantsOf(w.state, agent)))
	// The grants have a comparison of their own, and an edited copy has been reported.
	for _, lowering := range slices.DeleteFunc(slices.Clone(setup.RulesOf(name)), ruled).Loosening(slices.DeleteFunc(own.Renamed(setup.Host.Action), ruled)) {
		rule := lowering.Wanted
		if rule.Source.File == "" {
			rule.Source = lowering.By.Source
		}
		if !w.isAgentFile(lowering.Wanted.Source.File) || !agent.Edited {
			found.add(rule, agent.Name, catalog.CallText(lowering.By))
		}
	}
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
