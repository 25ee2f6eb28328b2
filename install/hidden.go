package install

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/permissions"
)

// reportHiddenGlobal says which of the user's global choices a project install hides.
// They play no part in what is written, so that the project's files are the same on every machine.
func (w *Workspace) reportHiddenGlobal() {
	scope, err := GlobalScope(w.Scope.Env)
	if err != nil {
		return
	}
	// A global config that cannot be read has been reported as what stops the host.
	global, err := Open(NewPlanOver(scope, w.Plan))
	if err != nil {
		return
	}
	w.reportHiddenEntries(global)
	w.reportHiddenAgents(global)
	if edit, err := global.undoRules(nil); err == nil {
		w.reportOverriddenRules(edit)
	}
}

func hidden(file string, line int, what string) finding.Finding {
	return finding.HidesGlobal.At(file, line, "in this project, "+what)
}

func (w *Workspace) reportHiddenEntries(global *Workspace) {
	for _, server := range catalog() {
		if !slices.ContainsFunc(w.Entries(server.Key()), Entry.servesPantheon) {
			continue
		}
		for _, entry := range global.Entries(server.Key()) {
			_, python := legacy.RecogniseEntry(entry.Entry)
			switch file, line := entry.Config.Path, entry.Line(); {
			case !entry.isRead():
			case entry.Off():
				w.Report(hidden(file, line, server.Key()+" has its own entry, so this switch does not turn it off"))
			case entry.Value.Get("environment").Len() > 0:
				w.Report(hidden(file, line, server.Key()+" has its own entry, to which OpenCode 2 does not give this environment"))
			case entry.isForeign() || entry.servesPantheon() && len(entry.Command()) > 3:
				w.Report(hidden(file, line, server.Key()+" has its own entry, so this command is not used"))
			case python:
				w.Report(finding.GlobalPython.At(file, 0, "still has the Python servers, and OpenCode 1 mixes their settings into the project's"))
			}
		}
	}
}

func (w *Workspace) reportHiddenAgents(global *Workspace) {
	theirs, _ := global.hostAgents()
	sources, _ := global.sourceAgents()
	for _, agent := range slices.Concat(sources, theirs) {
		if slices.ContainsFunc(w.Agents, func(a *Agent) bool { return a.Name == agent.Name && a.Managed }) {
			w.Report(hidden(agent.File, 0, "the project's own "+agent.Name+" is used instead"))
		}
	}
	for _, agent := range w.Agents {
		if agent.Managed && !agent.Disabled && global.disables(agent.Name) {
			w.Report(hidden(global.main.Path, 0, agent.Name+" has its own file, so switching it off here does not hold on OpenCode 2"))
		}
	}
}

func (w *Workspace) reportOverriddenRules(global *ruleEdit) {
	for _, name := range append([]string{""}, w.agentNames()...) {
		for _, b := range global.existing(name) {
			b.dropGenerated(ourServers())
		}
	}
	limits := global.ceiling()
	var overridden causes
	check := func(agent, shown string, rules permissions.Rules) {
		_, lowered := under(rules, withIntended(limits.rules(agent, permissions.V1), slices.Concat(ourServers(), w.added(permissions.Ask)))...)
		for _, lowering := range lowered {
			overridden.add(lowering.By, shown, callText(lowering.Wanted))
		}
	}
	check("", "every agent", wildcards(permissions.Ask, w.added(permissions.Ask)))
	for _, agent := range w.Agents {
		if agent.Managed {
			check(agent.Name, agent.Name, slices.Concat(agent.own, agent.granted))
		}
	}
	w.Report(overridden.findings(finding.OverridesGlobal, "this project overrides your global rule %s on %s for %s")...)
}

func (w *Workspace) agentNames() (names []string) {
	for _, agent := range w.Agents {
		names = append(names, agent.Name)
	}
	return names
}
