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
// policy of that folder and of each above it. breaching is Verdict.Breaching for the scope's own policy.
func CheckFolders(scope planning.Scope, files opencode.Files, folders []string) (found []finding.Finding, breaching []string) {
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
		verdict := p.Check(teams)
		if found = slices.Concat(found, p.Unknown(teams), verdict.Findings); top == "" {
			breaching = verdict.Breaching
		}
	}
	return found, breaching
}
