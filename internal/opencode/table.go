package opencode

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/permissions"
)

// Table is the one table of access: what each agent may do with each server's tools,
// on one or more hosts. A cell is Setup.Decide; whoever shows or compares access asks here.
//
// To hold a setup against what agents declare, ask Holding.Mismatches for each grant.
// For an agent that declares nothing, ask Setup.Decide with the tool *.
type Table []*Setup

// Decide is the rule that wins when an agent uses a server's tool, as ToolCall takes it.
func (s *Setup) Decide(agent string, server permissions.Server, tool string) permissions.Rule {
	return s.Winner(s.Gates(agent), ToolCall(server, tool).On(s.Host))
}

// Runs reports whether the host starts, or connects to, a server of that name.
func (s *Setup) Runs(name string) bool {
	server, known := s.Servers[name]
	return known && server.Enabled && server.Defined()
}

// Mismatch is a tool for which an agent has another effect than it was granted.
type Mismatch struct {
	// Tool is ReadResource for the server's resources.
	Tool   string
	Wanted permissions.Effect
	Got    permissions.Rule
}

// Holding is an agent's cells, to be held against the rules that it was granted.
type Holding struct {
	host    permissions.Host
	gates   []permissions.Index
	granted permissions.Index
	// unfolded are the gates as written, on Windows; the indexes are then of folded rules.
	unfolded permissions.Gates
}

// Hold prepares for many calls of Mismatches.
func (s *Setup) Hold(agent string, granted permissions.Rules) Holding {
	h, gates := Holding{host: s.Host}, s.Gates(agent)
	if s.Caseless {
		h.unfolded, gates, granted = gates, folded(gates), granted.Folded()
	}
	h.granted = granted.Index()
	for _, rules := range gates {
		h.gates = append(h.gates, rules.Index())
	}
	return h
}

func (h Holding) decide(c Call) permissions.Rule {
	c = c.On(h.host)
	winner := h.gates[0].Decide(c.Action, c.Resource)
	for _, index := range h.gates[1:] {
		if rule := index.Decide(c.Action, c.Resource); winner.Effect.Looser(rule.Effect) {
			winner = rule
		}
	}
	return asWritten(winner, h.unfolded)
}

// Mismatches are among a server's tools. A server with no tools is judged by its resources.
func (h Holding) Mismatches(server permissions.Server, tools []string) (found []Mismatch) {
	spelt := func(name string) string { return name }
	if h.unfolded != nil {
		spelt = permissions.Fold
	}
	server = permissions.Server(spelt(string(server)))
	for _, tool := range tools {
		c := ToolCall(server, spelt(tool))
		own := c.On(h.host)
		if wanted, got := h.granted.Decide(own.Action, own.Resource).Effect, h.decide(c); wanted != got.Effect {
			found = append(found, Mismatch{tool, wanted, got})
		}
	}
	if len(tools) > 0 {
		return found
	}
	// Whether reading resources asks first is the user's own affair.
	wanted, got := h.granted.Decide(server.Wildcard(), permissions.Any).Effect, h.decide(ToolCall(server, ReadResource))
	if (wanted == permissions.Deny) == (got.Effect == permissions.Deny) {
		return nil
	}
	return []Mismatch{{ReadResource, wanted, got}}
}

// Agents are those that any of the hosts has, sorted.
func (t Table) Agents() (names []string) {
	for _, setup := range t {
		names = append(names, setup.AgentNames()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Having are the hosts that have the agent.
func (t Table) Having(agent string) Table {
	return slices.DeleteFunc(slices.Clone(t), func(s *Setup) bool { return s.Agents[agent] == nil })
}

// Runs reports whether any of the hosts runs the server.
func (t Table) Runs(name string) bool {
	return slices.ContainsFunc(t, func(s *Setup) bool { return s.Runs(name) })
}

// Cell is the effect on each host that has the agent, and the loosest of them.
// It is deny on a host that does not run a server which another does.
func (t Table) Cell(agent string, server permissions.Server, tool string) (loosest permissions.Effect, each []permissions.Effect) {
	loosest = permissions.Deny
	for _, setup := range t.Having(agent) {
		effect := permissions.Deny
		if setup.Runs(string(server)) || !t.Runs(string(server)) {
			effect = setup.Decide(agent, server, tool).Effect
		}
		if each = append(each, effect); effect.Looser(loosest) {
			loosest = effect
		}
	}
	return loosest, each
}

// NamedTools are *, and those of a server's tools that a rule of one of the agents names or singles out, sorted.
func (t Table) NamedTools(server permissions.Server, agents ...string) []string {
	prefix, tools := server.Action(""), []string{permissions.Any}
	var longer []string // prefixes of running servers that begin with this one's
	for _, setup := range t {
		for name := range setup.Servers {
			if other := permissions.Server(name).Action(""); other != prefix && strings.HasPrefix(other, prefix) && setup.Runs(name) {
				longer = append(longer, other)
			}
		}
	}
	for _, setup := range t {
		for _, agent := range agents {
			for _, rule := range setup.RulesOf(agent) {
				tool, below := strings.CutPrefix(rule.Action, prefix)
				if below && tool != "" && !slices.ContainsFunc(longer, func(other string) bool { return strings.HasPrefix(rule.Action, other) }) {
					tools = append(tools, strings.TrimSuffix(tool, " *"))
				}
			}
		}
	}
	slices.Sort(tools)
	tools = slices.Compact(tools)
	for _, setup := range t {
		for _, agent := range agents {
			crossed, _ := setup.CrossedTools(server, setup.Gates(agent)) // check says what is undecided
			for _, tool := range crossed {
				if !slices.ContainsFunc(tools, func(named string) bool {
					return setup.Decide(agent, server, named) == setup.Decide(agent, server, tool)
				}) {
					tools = append(tools, tool)
				}
			}
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

// ToolOf names a case's tool with a final star where the tools with longer names fare alike, as in github_create_*.
func ToolOf(c permissions.Case, within permissions.Calls, gates ...permissions.Gates) string {
	longer := c.Action + permissions.Any
	alike := !strings.HasSuffix(c.Action, permissions.Any) && !slices.ContainsFunc(within, func(rules permissions.Rules) bool {
		return append(permissions.Rules{permissions.Deny.For(permissions.Any)}, rules...).Decide(longer, c.Resource).Effect != permissions.Allow
	})
	for i, g := range gates {
		alike = alike && g.Decide(longer, c.Resource) == c.Winners[i]
	}
	if alike {
		return longer
	}
	return c.Action
}

// CrossedTools has one of a server's tools for each way in which the gates decide them, where a
// rule such as *_create_* or two that cross single out tools that no one rule names.
func (s *Setup) CrossedTools(server permissions.Server, gates ...permissions.Gates) (tools []string, _ error) {
	prefix := server.Action("")
	crosses := func(rule permissions.Rule) bool {
		return strings.ContainsAny(rule.Action, "*?") && rule.Overlaps(permissions.Allow.For(server.Wildcard())) && !permissions.Allow.For(rule.Action).Covers(permissions.Allow.For(server.Wildcard()))
	}
	if !slices.ContainsFunc(slices.Concat(gates...), func(rules permissions.Rules) bool { return slices.ContainsFunc(rules, crosses) }) {
		return nil, nil
	}
	own := permissions.Rules{{Action: prefix + "?*", Resource: OneResource, Effect: permissions.Allow}, permissions.Deny.For("* ?*"), permissions.Deny.For("* ")}
	for name := range s.Servers {
		if other := permissions.Server(name); other != server && strings.HasPrefix(other.Action(""), prefix) && s.Runs(name) {
			own = append(own, permissions.Deny.For(other.Wildcard()))
		}
	}
	cases, err := permissions.Cases(permissions.Calls{own}, gates...)
	for _, c := range cases {
		if c.Resource == permissions.Any {
			tools = append(tools, strings.TrimPrefix(ToolOf(c, permissions.Calls{own}, gates...), prefix))
		}
	}
	return tools, err
}
