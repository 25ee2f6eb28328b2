package doctor

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

func installed(w *install.Workspace) bool { return paths.Exists(w.Scope.LockPath()) }

// offerFix marks the scope of a config as one that Fix mends, and says so. Outside every scope it gives otherwise.
func (x *checkup) offerFix(file, otherwise string) string {
	for _, w := range x.workspaces {
		if !slices.Contains(w.Scope.Places(permissions.V2), opencode.Place{File: file}) {
			continue
		}
		if !slices.ContainsFunc(x.Fixable, func(s install.Scope) bool { return s.Root == w.Scope.Root }) {
			x.Fixable = append(x.Fixable, w.Scope)
		}
		return "Run `pantheon doctor --fix`."
	}
	return otherwise
}

// addFromScope takes what the scope's own check found, but for what other checks judge over all layers.
func (x *checkup) addFromScope(w *install.Workspace, f finding.Finding) {
	switch {
	case f.Is(finding.AccessExceeds) || f.Is(finding.AccessShort) || f.Is(finding.AccessOpen):
	case (f.Is(finding.AgentSyntax) || f.Is(finding.BadValue)) && x.reported(place{File: f.File, Line: f.Line}):
	case f.Is(finding.RulesMisplaced) && finding.V2KeyOnV1.In(x.Findings):
	case f.Is(finding.AgentOutdated) && f.Fix == finding.AgentOutdated.Fix:
		x.add(f.WithFix(x.offerFix(w.Main().Path, f.Fix)))
	case f.Is(finding.HostAgentBehind) && w.Lock.Choices != nil:
		x.add(f.WithFix(x.offerFix(w.Main().Path, f.Fix)))
	case f.Is(finding.RulesDrift) || f.Is(finding.RulesMisplaced):
		f.Fix = x.offerFix(f.File, f.Fix)
		x.add(f)
	default:
		x.add(f)
	}
}

// checkInstalledFiles finds installed files that are gone.
func (x *checkup) checkInstalledFiles(w *install.Workspace) {
	var gone []string
	for _, rel := range slices.Sorted(maps.Keys(w.Lock.Files)) {
		if plugins.OwnerOf(w, rel) != "" {
			continue
		}
		file := filepath.Join(w.Scope.Root, filepath.FromSlash(rel))
		if !paths.Exists(file) && installed(w) {
			gone = append(gone, file)
		}
	}
	if gone != nil {
		x.report(finding.FileMissing.WithFix(x.offerFix(w.Main().Path, "")), place{File: gone[0]}, "is not where install puts it%s", phrase.Alike(len(gone)-1))
	}
}

// managed are the agents whose rules Pantheon writes; the project's wins a name.
func (x *checkup) managed() (agents []*install.Agent) {
	for _, w := range x.workspaces {
		for _, agent := range w.Agents {
			if agent.Managed && !slices.ContainsFunc(agents, func(a *install.Agent) bool { return a.Name == agent.Name }) {
				agents = append(agents, agent)
			}
		}
	}
	return agents
}

// drifts reports whether an agent's rules, or with "" the top-level ones, are about to be written anew.
func (x *checkup) drifts(agent string) bool {
	return slices.ContainsFunc(x.workspaces, func(w *install.Workspace) bool {
		return slices.ContainsFunc(w.Drift, func(d install.Drift) bool { return d.Agent == agent })
	})
}

// checkAccess holds the effect of all layers against mcp_tools.
func (x *checkup) checkAccess() {
	managed := x.managed()
	x.Agents = len(managed)
	broken := slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool {
		return slices.ContainsFunc(s.Problems, func(p opencode.Problem) bool { return p.Is(finding.BadValue) || p.Is(finding.AgentSyntax) })
	})
	for _, w := range x.workspaces {
		judged := *w
		judged.Agents = slices.DeleteFunc(slices.Clone(w.Agents), func(a *install.Agent) bool {
			return !slices.Contains(managed, a) || x.drifts(a.Name)
		})
		for _, f := range judged.Compare(access.Starting(x.setups)) {
			// An agent that a host skips has lost its grants for that reason.
			if (!broken || !f.Is(finding.AccessShort)) && (f.File == "" || !x.reported(place{File: f.File, Line: f.Line})) {
				x.add(f.Checked())
			}
		}
	}
	x.checkNamedServers(managed)
	if len(managed) == 0 && slices.ContainsFunc(x.workspaces, func(w *install.Workspace) bool { return w.Lock.Choices != nil }) {
		x.report(finding.NoAgents, place{}, "no agent declares mcp_tools")
	}
}

func (x *checkup) checkNamedServers(managed []*install.Agent) {
	for _, agent := range managed {
		for _, grant := range agent.Allowlist {
			name := string(grant.Server)
			_, ours := access.Ours(name)
			known := slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool { return s.Servers[name].Item != nil })
			if !ours && !known && !x.explained[name] && (grant.All || len(grant.Tools) > 0) {
				x.report(finding.ServerNotConfigured.WithSeverity(finding.Warning).WithFix("Add it with `pantheon mcp add`, or remove it from the list."), placeOfWord(agent.File, name),
					"mcp_tools names the server %s, which no config has", name)
			}
		}
	}
}

// leftOut reports whether the user has chosen to do without one of the five.
func (x *checkup) leftOut(server string) (out bool) {
	for _, w := range x.workspaces {
		settings := owned.SettingsIn(w.Lock)
		if settings.Switched(server) {
			return true
		}
		if w.Lock.Choices != nil {
			if out = !settings.Wants(server); !out {
				return false
			}
		}
	}
	return out
}
