// Package hostagents writes a scope's team for Claude Code, Gemini CLI and Copilot.
//
// The files follow from the team as OpenCode has it, or would have it, and from nothing else. Each agent
// gets an explicit list of tools. A limit that a host cannot express takes the tool away, or is reported.
package hostagents

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
)

const owner = "team"

// Refusal says why a host gets no agents; nil for one that does.
func Refusal(host hosts.Host) error {
	if dialectOf(host.Name) != nil {
		return nil
	}
	why := "Pantheon knows no way to limit an agent's tools there"
	fix := "Leave out --with-agents. `--agent NAME` gives the whole session one agent's tools."
	switch host.Name {
	case "codex":
		why = "it ignores a role's list of MCP tools and its read-only sandbox, so each would have every tool"
	case "cursor":
		why = "its subagents have no list of tools, so each would have every tool"
	case "vscode":
		why, fix = "they belong to Copilot", "Use --host copilot, whose agents VS Code reads."
	}
	return finding.HostNoAgents.Newf("%s gets no agents: %s", host.Title, why).WithFix(fix)
}

// Add has the scope keep agents for these hosts from now on, which Refresh then writes.
// The options choose the team in a scope that has no install for OpenCode.
func Add(plan *install.Plan, named []hosts.Host, options install.Options) error {
	lock, err := owned.ReadLock(plan)
	if err != nil {
		return err
	}
	var team *owned.Choices
	if lock.Choices != nil {
		reportBehind(plan)
	} else if team, err = chooseTeam(plan, options); err != nil {
		return err
	}
	return owned.Remember(plan, func(settings *owned.Settings) {
		kept := map[string]owned.HostFiles{}
		for _, host := range named {
			kept[host.Name] = owned.HostFiles{}
		}
		maps.Copy(kept, settings.HostAgents)
		settings.HostAgents, settings.Team = kept, team
	})
}

// reportBehind says when the installed team, which the other hosts get, is older than its sources.
func reportBehind(plan *install.Plan) {
	if w, err := install.Check(planning.NewPlanOver(plan.Scope, plan)); err == nil && (len(w.Drift) > 0 || finding.AgentOutdated.In(w.Findings)) {
		plan.Report(finding.AgentOutdated.New("the agents are written as they were last installed for OpenCode, and their sources have changed since"))
	}
}

// Refresh brings the files of every host that has agents up to date with what the plan leaves.
// It tells what the hosts cannot hold of the files that change, and of the explained hosts, of all.
func Refresh(plan *install.Plan, explained ...hosts.Host) error {
	// A command that needs the lock has said what is wrong with it.
	if len(owned.HostAgentsOf(plan)) == 0 {
		return nil
	}
	state, err := owned.Open(plan)
	if err != nil {
		return err
	}
	team, err := readTeam(plan)
	if err != nil {
		return err
	}
	plan.Report(team.problems...)
	if state.Lock.Choices != nil {
		state.Settings.Team = nil
	}
	for _, name := range slices.Sorted(maps.Keys(state.Settings.HostAgents)) {
		target, err := open(state, name)
		if err != nil {
			return err
		}
		edition := target.render(team)
		changed, err := target.sync(edition.files)
		if err != nil {
			return err
		}
		if slices.Contains(explained, target.Host) {
			plan.Report(edition.findings(func(string) bool { return true })...)
		} else {
			plan.Report(edition.findings(func(file string) bool { return changed[file] })...)
		}
		plan.Report(target.exceeding(edition)...)
		state.Settings.HostAgents[name] = target.record
	}
	return state.Save()
}

// Remove takes back the files of the named hosts, or with none, of all.
func Remove(plan *install.Plan, named ...hosts.Host) error {
	if len(owned.HostAgentsOf(plan)) == 0 {
		return nil
	}
	state, err := owned.Open(plan)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(state.Settings.HostAgents)) {
		if named != nil && !slices.ContainsFunc(named, func(host hosts.Host) bool { return host.Name == name }) {
			continue
		}
		target, err := open(state, name)
		if err != nil {
			return err
		}
		if _, err := target.sync(nil); err != nil {
			return err
		}
		delete(state.Settings.HostAgents, name)
	}
	if len(state.Settings.HostAgents) > 0 {
		return state.Save()
	}
	if state.HasTeamElsewhere() && len(state.Settings.Chosen) > 0 {
		err = AsIfInstalled(state, func(state *owned.State) error {
			state.UnchooseAgents()
			return nil
		})
	}
	state.Settings.Team = nil
	return cmp.Or(err, state.Save())
}

// Titles are those of the hosts for which the scope keeps agents.
func Titles(plan *install.Plan) (titles []string) {
	all := owned.HostAgentsOf(plan)
	for _, host := range hosts.All() {
		if _, kept := all[host.Name]; kept {
			titles = append(titles, host.Title)
		}
	}
	return titles
}

// target is one host's folder, opened for changes.
type target struct {
	hosts.Host
	*dialect
	folder string
	record owned.HostFiles
	state  *owned.State
}

func open(state *owned.State, name string) (*target, error) {
	t := &target{dialect: dialectOf(name), record: state.Settings.HostAgents[name]}
	var err error
	if t.Host, err = hosts.Find(name); err != nil || t.dialect == nil {
		return nil, owned.DamagedLock(state.Scope.LockPath(), nil, fmt.Errorf("it has agents for %q, which Pantheon never writes", name))
	}
	if t.folder, err = t.folderIn(state.Scope, t.Host); err != nil {
		return nil, err
	}
	t.state = t.record.In(state.Plan, t.folder)
	return t, nil
}

// sync makes these the host's files, and tells which it has changed.
func (t *target) sync(files []owned.File) (changed map[string]bool, _ error) {
	plan, before := t.state.Plan, maps.Clone(t.record.Files)
	if err := t.state.SyncFiles(owner, files); err != nil {
		return nil, err
	}
	changed = map[string]bool{}
	for _, file := range files {
		rel := t.state.Rel(file.Path)
		changed[file.Path] = before[rel] != t.record.Files[rel]
	}
	for _, rel := range slices.Sorted(maps.Keys(before)) {
		_, stays := t.record.Files[rel]
		if data, _ := plan.Read(t.path(rel)); !stays && data != nil && files != nil && before[rel].Noun == "agent" {
			plan.Report(t.leftBehind(t.path(rel)))
		}
	}
	t.record.RecordFolders(plan, t.folder)
	steps := len(plan.Steps)
	planning.ReportCounts(plan)
	for i := steps; i < len(plan.Steps); i++ {
		plan.Steps[i].What += " in " + plan.Scope.Env.Short(t.folder)
	}
	return changed, nil
}
