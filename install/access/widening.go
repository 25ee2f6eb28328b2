package access

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// Gain is a call that an agent may make more freely than before.
type Gain struct {
	Agent string
	// Server is "" where Tool is a whole action: the host's, or that of a server in another layer.
	Server     permissions.Server
	Tool, Call string
	From       permissions.Effect
	By         permissions.Rule
	// ByEntry says that the rules are no looser, but the server did not run before.
	ByEntry bool
}

// Finding reads "hermes gains memory_forget".
func (g Gain) Finding() finding.Finding {
	message := g.Agent + " gains " + g.Call
	if g.By.Effect == permissions.Ask {
		message += " (after asking)"
	} else if g.From == permissions.Ask {
		message += " (without asking)"
	}
	return finding.AccessWidened.At(g.By.Source.File, g.By.Source.Line, message)
}

// Gains compares a scope's own layers in earlier files with those in each of the later ones.
func Gains(scope install.Scope, earlier opencode.Files, later ...opencode.Files) (gains []Gain) {
	seen := map[[2]string]bool{}
	resolve := func(loader *opencode.Loader, host permissions.Host) *opencode.Setup {
		return withToolset(loader.ResolvePlaces(host, scope.Places(host)), loader.Files, scope.Env, scope)
	}
	// An effect that comes from {env:…} or {file:…} may be either.
	for _, assume := range []permissions.Effect{permissions.Allow, permissions.Deny} {
		before, assumed := opencode.Loader{Files: earlier, Assume: assume}, false
		for _, files := range later {
			after := opencode.Loader{Files: files, Assume: assume}
			for _, host := range opencode.Hosts() {
				for _, gain := range gainsOn(resolve(&before, host), resolve(&after, host)) {
					if key := [2]string{gain.Agent, gain.Call}; !seen[key] {
						seen[key], gains = true, append(gains, gain)
					}
				}
			}
			assumed = assumed || before.Assumed || after.Assumed
		}
		if !assumed {
			break
		}
	}
	slices.SortStableFunc(gains, func(a, b Gain) int { return strings.Compare(a.Agent, b.Agent) })
	return gains
}

func gainsOn(was, now *opencode.Setup) (gains []Gain) {
	if !was.Starts() || !now.Starts() {
		return nil
	}
	servers := Servers([]*opencode.Setup{was, now})
	for _, agent := range now.AgentNames() {
		if was.Agents[agent] == nil && slices.Contains(was.SwitchedOff, agent) {
			gains = append(gains, Gain{Agent: agent, Call: "all its tools, as it is no longer switched off", From: permissions.Deny})
			continue
		}
		before, after := was.RulesOf(agent), now.RulesOf(agent)
		for _, server := range servers {
			ran, runs := Runs(was, string(server.Name)), Runs(now, string(server.Name))
			if ran && !runs {
				continue
			}
			for _, tool := range server.Tools {
				gain := Gain{Agent: agent, Server: server.Name, Tool: tool, Call: server.callName(tool)}
				gain.From, gain.By = server.Decide(was, before, tool).Effect, server.Decide(now, after, tool)
				if runs && !ran && !gain.By.Effect.Looser(gain.From) {
					entries := now.Servers[string(server.Name)].Sources
					gain.From, gain.ByEntry, gain.By.Source = permissions.Deny, true, entries[len(entries)-1]
				}
				if gain.By.Effect.Looser(gain.From) {
					gains = append(gains, gain)
				}
			}
		}
		gains = append(gains, otherGains(agent, before, after, servers)...)
	}
	return gains
}

// otherGains are on the host's actions, and on servers that another layer defines.
func otherGains(agent string, before, after permissions.Rules, servers []Server) (gains []Gain) {
	alike := func(a, b permissions.Rule) bool {
		return a.Action == b.Action && a.Resource == b.Resource && a.Effect == b.Effect
	}
	if slices.EqualFunc(before, after, alike) {
		return nil
	}
	var named []opencode.Call
	for _, rule := range slices.Concat(before, after) {
		// A final " *" only gives an action a second key.
		named = append(named, opencode.Call{Action: strings.TrimSuffix(rule.Action, " *"), Resource: rule.Resource})
	}
	seen := map[[2]permissions.Rule]bool{}
	for _, probe := range opencode.Samples(named, true) {
		if slices.ContainsFunc(servers, func(s Server) bool { return s.owns(probe) }) {
			continue
		}
		from, by := before.Decide(probe.Action, probe.Resource), after.Decide(probe.Action, probe.Resource)
		if pair := [2]permissions.Rule{from, by}; by.Effect.Looser(from.Effect) && !seen[pair] {
			seen[pair] = true
			call := permissions.Key(probe.Action)
			if probe.Resource != permissions.Any {
				call += ` "` + probe.Resource + `"`
			} else if call == permissions.Any {
				call = "every tool that no rule names"
			}
			gains = append(gains, Gain{Agent: agent, Tool: permissions.Key(probe.Action), Call: call, From: from.Effect, By: by})
		}
	}
	return gains
}

// owns reports whether the server's column already judges the call.
func (s Server) owns(probe opencode.Call) bool {
	return strings.HasPrefix(probe.Action, s.Name.Action("")) || slices.Contains(s.Tools, ReadResource) &&
		slices.ContainsFunc(s.Name.ResourceRules(), func(gate permissions.Rule) bool { return gate.Resource == probe.Resource })
}
