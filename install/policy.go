package install

import (
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
)

// reviewPolicy refuses a policy that names an unknown agent, and warns of what the written rules could not mend.
// The ways round a rule are told only when rules have been rewritten.
func reviewPolicy(state *owned.State, rewritten bool) error {
	found, _ := policy.CheckFolders(state.Scope, state.Plan, []string{""}, nil)
	for _, f := range found {
		if f.Is(finding.PolicyInvalid) {
			return f
		}
		if f.Severity == finding.Error || f.Severity == finding.Warning && rewritten {
			state.Report(f.WithSeverity(finding.Warning))
		}
	}
	return nil
}

// reportGlobalPolicy warns where a project's rules, which come later, breach this machine's global policy.
func reportGlobalPolicy(state *owned.State, global Scope, setups opencode.Table) {
	p, err := policy.Load(state.Plan, global.Root)
	if err != nil {
		return // a global install or check says why
	}
	for _, f := range p.Check(reach.Teams(setups...), nil).Findings {
		if f.Is(finding.PolicyBreach) {
			f.Message = "in this project, " + f.Message
			state.Report(f.WithSeverity(finding.Warning).WithFix("That is your global policy. Put the rule in this project's .pantheon/policy.yml too, and install again."))
		}
	}
}
