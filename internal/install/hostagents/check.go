package hostagents

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Check holds the other hosts' files against the team, and adds to what the check of OpenCode's rules has found.
// It changes nothing. With limits it also notes those that the hosts do not keep.
func Check(scope install.Scope, found []finding.Finding, limits bool) []finding.Finding {
	plan := install.NewPlan(scope)
	if len(owned.HostAgentsOf(plan)) == 0 {
		return found
	}
	state, err := owned.Open(plan)
	if err != nil {
		return found // which has that error
	}
	if state.HasTeamElsewhere() {
		// OpenCode knows none of the policy's agents here; reading the team judges it.
		found = slices.DeleteFunc(found, func(f finding.Finding) bool { return f.Is(finding.PolicyInvalid) })
	}
	plan.Report(found...)
	if err := check(state, limits); err != nil {
		cause := finding.Failed.New(err.Error())
		errors.As(err, &cause)
		plan.Report(cause.WithSeverity(finding.Error))
	}
	return plan.Findings
}

func check(state *owned.State, limits bool) error {
	team, err := readTeam(state.Plan)
	if err != nil {
		return err
	}
	for _, problem := range team.problems {
		state.Report(problem.WithSeverity(finding.Error))
	}
	for _, name := range slices.Sorted(maps.Keys(state.Settings.HostAgents)) {
		target, err := open(state, name)
		if err != nil {
			return err
		}
		edition := target.render(team)
		for _, f := range target.exceeding(edition) {
			state.Report(f.WithSeverity(finding.Error))
		}
		state.Report(target.behind(edition)...)
		for _, f := range edition.findings(func(string) bool { return limits }) {
			if f.Is(finding.HostUnheld) {
				state.Report(f.WithSeverity(finding.Note))
			}
		}
		if len(team.policy.Rules) > 0 {
			state.Report(finding.HostUnheld.At(team.policy.File, 0, "on "+target.Title+", it binds only the tools of the generated agents; asking, and whom they call, are the host's affair"))
		}
	}
	return nil
}

func (t *target) reinstall() string {
	return "`pantheon install --" + t.state.Scope.Name() + " --host " + t.Name + " --with-agents`"
}

// exceeding finds the files that give an agent of the team other limits than its own, and that no install will mend.
func (t *target) exceeding(e *edition) (found []finding.Finding) {
	wanted := map[string]bool{}
	for _, file := range e.files {
		wanted[file.Path] = true
		data, err := t.state.Read(file.Path)
		if file.Noun == "" || path.Ext(file.Path) != ".md" || err == nil && (data == nil || t.state.IsAsWritten(file.Path)) {
			continue
		}
		_, ours := t.record.Files[t.state.Rel(file.Path)]
		// A skill or a command of the user's own is not the team's.
		if how := difference(file.Data, data); how != "" && (ours || file.Noun == "agent") {
			f := finding.HostAgentDrift.At(file.Path, 0, "is yours, and "+how).WithFix("Rename or remove it, and run " + t.reinstall() + ".")
			if ours {
				f = f.WithSeverity(finding.Error).WithFix("Move your edits to its source, remove this file, and run " + t.reinstall() + ".")
				f.Message = "has your edits, and " + how
			}
			found = append(found, f)
		}
	}
	// A host knows an agent by the name within its file.
	names, _ := t.state.List(t.path("agents")) // nor can the host read what cannot be listed
	for _, name := range names {
		file := t.path("agents/" + name)
		if _, ours := t.record.Files[t.state.Rel(file)]; wanted[file] || ours || path.Ext(name) != ".md" {
			continue
		}
		data, _ := t.state.Read(file)
		called := strings.TrimSuffix(strings.TrimSuffix(path.Base(name), ".md"), ".agent")
		if doc, err := frontmatter.Parse(data); err == nil && doc.Fields.Get("name") != nil {
			called = doc.Fields.Get("name").Text()
		}
		if slices.ContainsFunc(e.agents, func(m member) bool { return m.name == called }) {
			found = append(found, finding.HostAgentDrift.At(file, 0, "is a second "+called+", which "+t.Title+" may take for the team's").WithFix("Give it another name."))
		} else if slices.Contains(e.team.SwitchedOff, called) && strings.Contains(string(data), strings.TrimSpace(notice)) {
			found = append(found, t.leftBehind(file))
		}
	}
	return found
}

func (t *target) leftBehind(file string) finding.Finding {
	return finding.HostAgentDrift.At(file, 0, "has your edits, so "+t.Title+" still has this agent").WithFix("Remove the file.")
}

// behind finds the files that an install would write or remove.
func (t *target) behind(e *edition) (found []finding.Finding) {
	var gone, otherLimits, otherWords []string
	surplus := maps.Clone(t.record.Files)
	for _, file := range e.files {
		delete(surplus, t.state.Rel(file.Path))
		switch data, err := t.state.Read(file.Path); {
		case data == nil && err == nil:
			gone = append(gone, file.Path)
		case !t.state.IsUntouched(file.Path):
		case t.state.IsAsWritten(file.Path) && file.Noun != "" && path.Ext(file.Path) == ".md" && difference(file.Data, data)+difference(data, file.Data) != "":
			otherLimits = append(otherLimits, file.Path)
		case t.state.IsBehind(file.Path, file.Data):
			otherWords = append(otherWords, file.Path)
		}
	}
	var left []string
	for _, rel := range slices.Sorted(maps.Keys(surplus)) {
		if data, _ := t.state.Read(t.path(rel)); data != nil {
			left = append(left, t.path(rel))
		}
	}
	say := func(kind finding.Kind, files []string, message string) {
		if files != nil {
			found = append(found, kind.At(files[0], 0, message+phrase.Alike(len(files)-1)).WithFix("Run "+t.reinstall()+"."))
		}
	}
	say(finding.HostAgentBehind, otherLimits, "has other limits than its source now gives")
	say(finding.HostAgentBehind, left, "is no longer part of the team")
	say(finding.HostAgentBehind, gone, "is not where install puts it")
	say(finding.AgentOutdated, otherWords, "is older than its source")
	return found
}

// difference says how a file's frontmatter may give more than the wanted one; "" if it cannot. A key that is not known to be harmless may.
func difference(wanted, actual []byte) string {
	want, wantErr := frontmatter.Parse(wanted)
	have, err := frontmatter.Parse(actual)
	if err != nil || wantErr != nil || have.Quirk != nil {
		return "its frontmatter cannot be read"
	}
	if list := want.Fields.Get("tools"); list != nil {
		allowed, _ := list.Strings()
		tools, isList := have.Fields.Get("tools").Strings()
		if !isList || have.Fields.Get("tools") == nil {
			return "has no list of tools"
		}
		if extra := slices.DeleteFunc(tools, func(tool string) bool { return slices.Contains(allowed, tool) }); len(extra) > 0 {
			return "gives " + phrase.List(extra) + ", which its source does not"
		}
	}
	harmless := []string{"tools", "description", "model", "color", "effort", "temperature", "argument-hint", "license", "metadata"}
	if want.Fields.Get("tools") == nil {
		harmless = harmless[1:]
	}
	for _, member := range slices.Concat(have.Fields.Members(), want.Fields.Members()) {
		if key := member.Key(); !slices.Contains(harmless, key) && !sameValue(want.Fields.Get(key), have.Fields.Get(key)) {
			return "differs in " + key
		}
	}
	return ""
}

func sameValue(a, b *jsonc.Node) bool {
	return (a == nil) == (b == nil) && (a == nil || a.JSON() == b.JSON())
}
