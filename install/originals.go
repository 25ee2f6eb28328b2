package install

import (
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// reportOriginals names what is left of the Python release: its plugin, and its agents in place of ours.
func (w *Workspace) reportOriginals() {
	for _, config := range w.layers {
		if plugins := legacy.Plugins(config.Root()); len(plugins) > 0 {
			w.Report(finding.LegacyPlugin.At(config.Path, plugins[0].Line(), "the earlier Pantheon's plugin stays; the servers do not need it"))
		}
	}
	var originals []*Agent
	for _, agent := range w.Agents {
		if agent.Origin == InPlace && agent.declares && agent.shadowed != nil {
			originals = append(originals, agent)
			w.reportDifference(agent)
		}
	}
	if len(originals) > 0 {
		w.Report(finding.OriginalAgents.New("files of yours stand in for " + phrase.Count(len(originals), "built-in agent")))
	}
}

func (w *Workspace) reportDifference(agent *Agent) {
	var parts []string
	if lacks := beyond(agent.shadowed, agent.Allowlist); len(lacks) > 0 {
		parts = append(parts, "lacks "+phrase.List(lacks))
	}
	if exceeds := beyond(agent.Allowlist, agent.shadowed); len(exceeds) > 0 {
		parts = append(parts, "exceeds it by "+phrase.List(exceeds))
	}
	if len(parts) > 0 {
		w.Report(finding.DiffersFromBuiltin.At(agent.File, 0, "beside the built-in "+agent.Name+", this one "+strings.Join(parts, "; it ")))
	}
}

// beyond names what a gives and b does not.
func beyond(a, b Allowlist) (names []string) {
	for _, grant := range a {
		for _, rule := range grant.Rules() {
			if rule.Effect == permissions.Allow && !b.covers(rule) {
				names = append(names, callText(rule))
			}
		}
	}
	return names
}
