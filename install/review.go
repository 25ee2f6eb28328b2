package install

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// review compares what the hosts will do with what the agents declare.
type review struct {
	*Workspace
	exceeds, short, open causes
}

// Review reports each place where the saved plan still leaves an agent's access
// other than declared: a rule in a file that we may not rewrite, or in another layer.
func (w *Workspace) Review() {
	r := &review{Workspace: w}
	var configured []string
	for _, host := range opencode.Hosts() {
		setup := w.resolve(host)
		if !setup.Starts() {
			r.reportNoStart(setup)
			continue
		}
		r.compare(setup)
		r.reportPythonElsewhere(setup)
		for name := range setup.Servers {
			configured = append(configured, name)
		}
	}
	w.Report(r.findings()...)
	slices.Sort(configured)
	w.reportServers(slices.Compact(configured))
	if !w.pinned {
		w.reportOtherScope()
	}
}

// Compare is Review's verdict on access for other setups, such as those of the working directory.
func (w *Workspace) Compare(setups []*opencode.Setup) []finding.Finding {
	r := &review{Workspace: w}
	for _, setup := range setups {
		r.compare(setup)
	}
	return r.findings()
}

func (r *review) findings() []finding.Finding {
	return slices.Concat(
		r.exceeds.findings(finding.AccessExceeds, "the rule %s gives %s to %s, beyond "+allowlistKey),
		r.short.findings(finding.AccessShort, "the rule %s keeps %s from %s, against "+allowlistKey),
		r.open.findings(finding.AccessOpen, "the rule %s opens %s to %s, with no "+allowlistKey),
	)
}

// resolve takes in the machine's other layers, unless the verdict must be the same everywhere.
func (w *Workspace) resolve(host permissions.Host) *opencode.Setup {
	if w.pinned {
		return w.loader.ResolvePlaces(host, w.Scope.Places(host))
	}
	env := w.Scope.Env
	if env.Dir = w.Scope.Root; w.Scope.Global {
		env = env.With("OPENCODE_DISABLE_PROJECT_CONFIG=1")
		// V2 would not read the global folder at all; reportOtherScope says that once.
		env = env.With("OPENCODE_CONFIG_DIR=")
	}
	return w.loader.ResolvePlaces(host, opencode.Places(host, env))
}

// reportNoStart speaks up when the result is meant for a V1 that will refuse it.
func (r *review) reportNoStart(setup *opencode.Setup) {
	if r.pinned || r.Form() == permissions.V2 {
		return
	}
	first := setup.Problems[slices.IndexFunc(setup.Problems, func(p opencode.Problem) bool { return p.Fatal })].Finding
	if first.Severity = finding.Warning; !first.Is(finding.V2KeyOnV1) {
		first.Message = "OpenCode 1 will not start: " + first.Message
	}
	r.Report(first)
}

func (r *review) compare(setup *opencode.Setup) {
	managed := map[string]bool{}
	for _, agent := range r.Agents {
		for _, name := range agent.names(setup.Host) {
			managed[name] = true
			switch known := setup.Agents[name]; {
			case known == nil:
			case agent.Disabled && setup.Host == permissions.V2 && len(known.Sources) > 0:
				r.reportRevived(agent, known)
			default:
				r.compareAgent(setup, agent, known.Rules)
			}
		}
	}
	for _, name := range setup.AgentNames() {
		for _, server := range r.closedServers() {
			if managed[name] {
				break
			}
			// A rule that names the server is the user's grant, or another scope's.
			winner := setup.RulesOf(name).Decide(server.Wildcard(), permissions.Any)
			if winner.Effect != permissions.Deny && winner.Source.File != "" && !isAbout(winner, server) {
				r.open.add(winner, name, string(server))
			}
		}
		for _, server := range r.added(permissions.Ask) {
			winner := setup.RulesOf(name).Decide(server.Wildcard(), permissions.Any)
			if !managed[name] && winner.Effect == permissions.Allow && winner.Source.File != "" && !isAbout(winner, server) {
				r.open.add(winner, name, string(server))
			}
		}
	}
}

func (r *review) compareAgent(setup *opencode.Setup, agent *Agent, rules permissions.Rules) {
	note := func(wanted permissions.Effect, got permissions.Rule, call string) {
		if got.Effect.Looser(wanted) {
			r.exceeds.add(got, agent.Name, call)
		} else if wanted.Looser(got.Effect) {
			r.short.add(got, agent.Name, call)
		}
	}
	for _, grant := range r.grants(agent) {
		for _, tool := range r.toolsOf(grant) {
			action := grant.Server.Action("") + tool
			if wanted, got := agent.granted.Decide(action, permissions.Any).Effect, rules.Decide(action, permissions.Any); wanted != got.Effect {
				note(wanted, got, callText(permissions.Allow.For(action)))
			}
		}
		if grant.Server != resourceServer {
			continue
		}
		// Whether reading resources asks first is the user's own affair.
		closed := agent.granted.Decide(grant.Server.Wildcard(), permissions.Any).Effect == permissions.Deny
		if got := setup.ReadsResources(rules, grant.Server); closed && got.Effect != permissions.Deny {
			note(permissions.Deny, got, string(grant.Server))
		} else if !closed && got.Effect == permissions.Deny {
			note(permissions.Allow, got, string(grant.Server))
		}
	}
}

// toolsOf are the tools to judge, in the hosts' spelling. A * stands for those of another server that nobody names.
func (w *Workspace) toolsOf(grant permissions.Grant) []string {
	if server, ours := ourServer(string(grant.Server)); ours {
		return server.ToolNames(w.Lock.choices().Toolset)
	}
	tools := []string{permissions.Any}
	for _, tool := range grant.Tools {
		tools = append(tools, strings.TrimPrefix(grant.Server.Action(tool), grant.Server.Action("")))
	}
	return tools
}

// reportServers finds a named server that is nowhere, and one whose wildcard catches another's tools.
func (w *Workspace) reportServers(configured []string) {
	for _, agent := range w.Agents {
		w.reportOpened(agent, configured)
		for _, grant := range agent.Allowlist {
			if _, ours := ourServer(string(grant.Server)); !ours && !w.pinned && !slices.Contains(configured, string(grant.Server)) {
				w.Report(finding.ServerNotConfigured.New(allowlistKey + " names the server " + string(grant.Server) + ", which no config has; its rules wait for it"))
			}
			for _, other := range configured {
				_, named := agent.Allowlist.Of(permissions.Server(other))
				if !named && strings.HasPrefix(permissions.Server(other).Action(""), grant.Server.Action("")) {
					w.Report(finding.PrefixCollision.At(agent.File, 0, "the rule for "+grant.Server.Wildcard()+" also catches the tools of "+other).WithSeverity(finding.Warning).
						WithFix("Name " + other + " in " + allowlistKey + " too, or rename one of the servers."))
				}
			}
		}
	}
}

// reportPythonElsewhere finds the Python servers in a config that the host loads and no install edits,
// such as ~/.opencode/opencode.json. Their entries replace ours, or lend them their settings.
func (r *review) reportPythonElsewhere(setup *opencode.Setup) {
	edited := planning.ConfigFiles(r.Scope)
	if global, err := GlobalScope(r.Scope.Env); err == nil {
		edited = append(edited, planning.ConfigFiles(global)...)
	}
	for _, layer := range setup.Layers {
		stale := slices.ContainsFunc(opencode.Entries(layer.Config), func(e opencode.Entry) bool {
			_, python := legacy.RecogniseEntry(e)
			return python && Entry{Entry: e}.isRead()
		})
		if stale && !r.pinned && !slices.Contains(edited, layer.Path) {
			r.Report(finding.OtherPython.At(layer.Path, 0, "still has the Python servers, and OpenCode loads it too"))
		}
	}
}

// reportOpened warns when an agent stops naming another server, which gives it more and not less.
func (w *Workspace) reportOpened(agent *Agent, configured []string) {
	for _, was := range w.earlier[agent.Name].Allowlist {
		server := string(was.Server)
		_, ours := ourServer(server)
		if _, named := agent.Allowlist.Of(was.Server); named || ours || was.All || !slices.Contains(configured, server) || slices.Contains(w.closedServers(), was.Server) {
			continue
		}
		w.Report(finding.ServerOpened.At(agent.File, 0,
			agent.Name+" no longer names "+server+" in "+allowlistKey+", so no rule of Pantheon's limits its use of that server").
			WithFix("To give it none of those tools, write `" + server + ": []` there."))
	}
}

// reportRevived finds a file from which V2 takes an agent again after the config has switched it off.
func (r *review) reportRevived(agent *Agent, revived *opencode.Agent) {
	r.Report(finding.AgentRevived.At(revived.Sources[len(revived.Sources)-1].File, 0,
		"the config switches "+agent.Name+" off, but OpenCode 2 brings it back from this file, without the config's rules for it"))
}

func (w *Workspace) reportOtherScope() {
	if !w.Scope.Global {
		w.reportHiddenGlobal()
		return
	}
	if dir := w.Scope.Env.Get("OPENCODE_CONFIG_DIR"); dir != "" && !paths.Same(w.Scope.Env.Abs(dir), w.Scope.Root) {
		w.Report(finding.ConfigDir.New("OPENCODE_CONFIG_DIR is set, so OpenCode 2 will not read " + w.Scope.Env.Short(w.Scope.Root)))
	}
}
