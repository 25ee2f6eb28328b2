package roster

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// ReportOriginals names what is left of the Python release: its plugin, and its agents in place of ours.
func (r *Roster) ReportOriginals() {
	for _, config := range r.Layers {
		if plugins := legacy.Plugins(config.Root()); len(plugins) > 0 {
			r.Report(finding.LegacyPlugin.At(config.Path, plugins[0].Line(), "the earlier Pantheon's plugin stays; the servers do not need it"))
		}
	}
	var originals []*Agent
	for _, agent := range r.Agents {
		if agent.Origin == owned.InPlace && agent.declares && agent.Shadowed != nil {
			originals = append(originals, agent)
			r.reportDifference(agent)
		}
	}
	if len(originals) > 0 {
		r.Report(finding.OriginalAgents.New("files of yours stand in for " + phrase.Count(len(originals), "built-in agent")))
	}
}

func (r *Roster) reportDifference(agent *Agent) {
	var parts []string
	if lacks := beyond(agent.Shadowed, agent.Allowlist); len(lacks) > 0 {
		parts = append(parts, "lacks "+phrase.List(lacks))
	}
	if exceeds := beyond(agent.Allowlist, agent.Shadowed); len(exceeds) > 0 {
		parts = append(parts, "exceeds it by "+phrase.List(exceeds))
	}
	if len(parts) > 0 {
		r.Report(finding.DiffersFromBuiltin.At(agent.File, 0, "beside the built-in "+agent.Name+", this one "+strings.Join(parts, "; it ")))
	}
}

// beyond names what a gives and b does not.
func beyond(a, b allowlist.List) (names []string) {
	for _, grant := range a {
		for _, rule := range grant.Rules() {
			if rule.Effect == permissions.Allow && !allowlist.Covers(b, rule) {
				names = append(names, catalog.CallText(rule))
			}
		}
	}
	return names
}

// ReportHidden names the global agents, and switches, that a project's agents hide.
func (r *Roster) ReportHidden(state *owned.State) {
	global := &Roster{State: state}
	theirs, _ := global.hostAgents()
	sources, _ := global.sourceAgents()
	for _, agent := range slices.Concat(sources, theirs) {
		if slices.ContainsFunc(r.Agents, func(a *Agent) bool { return a.Name == agent.Name && a.Managed }) {
			r.Report(finding.HidesGlobal.At(agent.File, 0, "in this project, the project's own "+agent.Name+" is used instead").About(agent.Name))
		}
	}
	for _, agent := range r.Agents {
		if agent.Managed && !agent.Disabled && global.Disables(agent.Name) {
			r.Report(finding.HidesGlobal.At(global.Main.Path, 0, "in this project, "+agent.Name+" has its own file, so switching it off here does not hold on OpenCode 2").About(agent.Name))
		}
	}
}
