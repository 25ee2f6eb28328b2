package install

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/entries"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/rules"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Review reports each place where the saved plan still leaves an agent's access
// other than declared: a rule in a file that we may not rewrite, or in another layer.
func (w *Workspace) Review() {
	setups := w.state.OnMachine()
	review(w.team, w.written, setups)
	reviewMachine(w.team, w.written, setups)
}

// Compare is Review's verdict on the access of w.Agents for other setups, such as those of the working directory.
func (w *Workspace) Compare(setups []*opencode.Setup) []finding.Finding {
	agents := slices.DeleteFunc(slices.Clone(w.team.Agents), func(a *roster.Agent) bool { return !slices.Contains(w.Agents, &a.Summary) })
	return w.written.Compare(agents, setups)
}

// review holds the setups that start against what was written.
func review(team *roster.Roster, written *rules.Written, setups opencode.Table) {
	team.Report(written.Compare(team.Agents, starting(setups))...)
	team.Report(written.Loosened(starting(setups))...)
	team.ReportSent()
	caughtBy := map[string][]permissions.Server{}
	for _, server := range serversIn(setups) {
		prefix := server.Action("")
		for i, letter := range prefix {
			if letter == '_' {
				caughtBy[prefix[:i+1]] = append(caughtBy[prefix[:i+1]], server)
			}
		}
	}
	for _, agent := range team.Agents {
		for _, grant := range agent.Allowlist {
			for _, other := range caughtBy[grant.Server.Action("")] {
				if _, named := agent.Allowlist.Of(other); !named {
					team.Report(finding.PrefixCollision.Atf(agent.File, 0, "the rule for %s also catches the tools of %s", grant.Server.Wildcard(), other).WithSeverity(finding.Warning).
						WithFix("Name "+string(other)+" in "+allowlist.Key+" too, or rename one of the servers.").About(string(grant.Server), string(other)))
				}
			}
		}
	}
}

// reviewMachine reports what holds on this machine only, and so is no part of a check.
func reviewMachine(team *roster.Roster, written *rules.Written, setups opencode.Table) {
	for _, setup := range setups {
		if setup.Starts() {
			entries.ReportPythonElsewhere(team.State, setup)
		} else if team.Form().ReadBy(permissions.V1) {
			team.Report(noStart(setup))
		}
	}
	configured := serversIn(setups)
	for _, agent := range team.Agents {
		for _, grant := range agent.Allowlist {
			if _, ours := catalog.Find(string(grant.Server)); !ours && !slices.Contains(configured, grant.Server) {
				team.Report(finding.ServerNotConfigured.Newf("%s names the server %s, which no config has; its rules wait for it", allowlist.Key, grant.Server).About(string(grant.Server)))
			}
		}
	}
	if scope := team.Scope; !scope.Global {
		reportHiddenGlobal(team, written, setups)
	} else if dir := scope.Env.Get("OPENCODE_CONFIG_DIR"); dir != "" && !paths.Same(scope.Env.Abs(dir), scope.Root) {
		team.Report(finding.ConfigDir.New("OPENCODE_CONFIG_DIR is set, so OpenCode 2 will not read " + scope.Env.Short(scope.Root)))
	}
}

func starting(setups opencode.Table) opencode.Table {
	return slices.DeleteFunc(slices.Clone(setups), func(s *opencode.Setup) bool { return !s.Starts() })
}

func serversIn(setups opencode.Table) (names []permissions.Server) {
	for _, setup := range starting(setups) {
		for name := range setup.Servers {
			names = append(names, permissions.Server(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// noStart is the warning for a result that is meant for a V1 that will refuse it.
func noStart(setup *opencode.Setup) finding.Finding {
	first := setup.Problems[slices.IndexFunc(setup.Problems, func(p opencode.Problem) bool { return p.Fatal })].Finding
	if first.Severity = finding.Warning; !first.Is(finding.V2KeyOnV1) {
		first.Message = "OpenCode 1 will not start: " + first.Message
	}
	return first
}

// reportOpened warns when an agent stops naming another server, which gives it more and not less.
func reportOpened(team *roster.Roster, earlier map[string]owned.AgentRecord, setups opencode.Table) {
	configured, closed := serversIn(setups), team.ClosedServers()
	for _, agent := range team.Agents {
		for _, was := range earlier[agent.Name].Allowlist {
			_, ours := catalog.Find(string(was.Server))
			if _, named := agent.Allowlist.Of(was.Server); named || ours || was.All || !slices.Contains(configured, was.Server) || slices.Contains(closed, was.Server) {
				continue
			}
			team.Report(finding.ServerOpened.Atf(agent.File, 0, "%s no longer names %s in %s, so no rule of Pantheon's limits its use of that server", agent.Name, was.Server, allowlist.Key).
				WithFix("To give it none of those tools, write `" + string(was.Server) + ": []` there."))
		}
	}
}

// reportHiddenGlobal says which of the user's global choices a project install hides.
// They play no part in what is written, so that the project's files are the same on every machine.
func reportHiddenGlobal(team *roster.Roster, written *rules.Written, setups opencode.Table) {
	scope, err := GlobalScope(team.Scope.Env)
	if err != nil {
		return
	}
	reportGlobalPolicy(team.State, scope, setups)
	// A global config that cannot be read has been reported as what stops the host.
	if global, err := owned.Open(NewPlanOver(scope, team.Plan)); err == nil {
		entries.ReportHidden(team.State, global)
		team.ReportHidden(global)
		team.Report(written.Overridden(global)...)
	}
}
