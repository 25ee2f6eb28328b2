package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// CheckFolders holds the teams in each of a scope's folders, as reach.Folders gives them, to the
// policy of that folder and of each above it. rewrites and mendable are as in Check, for the scope's own policy.
func CheckFolders(scope planning.Scope, files opencode.Files, folders []string, rewrites func(agent string) bool) (found []finding.Finding, mendable bool) {
	// An effect from a variable may be allow.
	loader, teamsIn := &opencode.Loader{Files: files, Assume: permissions.Allow}, map[string][]*reach.Team{}
	for _, top := range folders {
		p, err := Load(files, planning.Abs(scope, top))
		if fault, refused := errors.AsType[finding.Finding](err); refused {
			found = append(found, fault)
		}
		if err != nil || len(p.Rules) == 0 {
			continue
		}
		var teams []*reach.Team
		for _, folder := range folders {
			if top != "" && folder != top && !strings.HasPrefix(folder, top+"/") {
				continue
			}
			if teamsIn[folder] == nil {
				for _, host := range opencode.Hosts() {
					if team := reach.In(scope, loader, host, folder); team.Starts() {
						teamsIn[folder] = append(teamsIn[folder], team)
					}
				}
			}
			teams = append(teams, teamsIn[folder]...)
		}
		if top != "" {
			rewrites = func(string) bool { return true } // an install in that folder
		}
		verdict := p.Check(teams, rewrites)
		if !finding.Has(verdict.Findings, finding.Error) {
			verdict.Findings = append(p.breachesOnWindows(teams), verdict.Findings...)
		}
		if found = slices.Concat(found, p.Unknown(teams), verdict.Findings); top == "" {
			mendable = verdict.Mendable
		}
	}
	return found, mendable
}

// breachesOnWindows are for teams that keep the policy elsewhere.
func (p *Policy) breachesOnWindows(teams []*reach.Team) (found []finding.Finding) {
	capitals := slices.ContainsFunc(p.Rules, func(r Rule) bool {
		return slices.ContainsFunc(r.Targets, func(t reach.Target) bool { return permissions.Fold(t.Action+t.Resource) != t.Action+t.Resource })
	})
	if !capitals && !slices.ContainsFunc(teams, (*reach.Team).HasCapitals) {
		return nil
	}
	windows := make([]*reach.Team, len(teams))
	for i, team := range teams {
		windows[i] = team.OnWindows()
	}
	for _, f := range p.Check(windows, nil).Findings {
		if f.Is(finding.PolicyBreach) {
			f.Fix = "Spell the rules, the policy and the agents' names in the same case, and run `pantheon install`."
		}
		if f.Message += ", " + opencode.IgnoringCase; f.Severity == finding.Error {
			found = append(found, f)
		}
	}
	return found
}
