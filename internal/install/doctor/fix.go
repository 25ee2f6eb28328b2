package doctor

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// Fix plans an install with the scope's remembered choices. It adds no agent that
// nobody asked for, and refuses a plan that would give an agent more than it declares.
func Fix(scope install.Scope, invoked string) (*install.Plan, error) {
	plan := install.NewPlan(scope)
	before, err := install.Open(plan)
	if err != nil {
		return nil, err
	}
	options := install.Options{Invoked: invoked}
	if before.Lock.Choices == nil {
		options.Builtin = new(false)
	}
	w, err := install.Install(plan, options)
	if err != nil {
		return nil, err
	}
	var granted, undeclared []string
	for _, gain := range access.Gains(scope, opencode.Disk{}, plan) {
		switch {
		case gain.ByEntry:
		case declares(w, gain):
			granted = append(granted, gain.Finding().Message)
		default:
			undeclared = append(undeclared, gain.Finding().Message)
		}
	}
	if undeclared != nil {
		return nil, finding.FixWouldWiden.At(w.Main().Path, 0, "is left as it is, since mending it would give more than any agent's file declares: "+phrase.List(undeclared)).
			WithFix("If that is meant, run " + access.InstallCommand(scope) + ".")
	}
	if granted != nil {
		plan.Did("granted", "what the agents' files declare: %s", phrase.List(granted))
	}
	return plan, nil
}

// declares is true of a managed agent's host actions, whose rules come from its own file.
func declares(w *install.Workspace, gain access.Gain) bool {
	return slices.ContainsFunc(w.Agents, func(a *install.Agent) bool {
		if a.Name != gain.Agent || !a.Managed {
			return false
		}
		if gain.Server != "" {
			return a.Allowlist.Allows(gain.Server, gain.Tool)
		}
		// An action with an underscore may be a tool of a server that another layer defines.
		if !strings.Contains(gain.Tool, "_") || slices.Contains(access.HostActions(), gain.Tool) {
			return true
		}
		return slices.ContainsFunc(a.Allowlist, func(grant permissions.Grant) bool {
			winner := grant.Rules().Decide(gain.Tool, permissions.Any)
			return winner.Action != permissions.Any && winner.Effect == permissions.Allow
		})
	})
}
