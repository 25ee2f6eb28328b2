package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// Headlines are the keys of the host actions that `show` has for every agent.
func Headlines() []string {
	return []string{action.Shell, "edit", "webfetch", "websearch", action.Outside, action.Delegate}
}

// Span is the loosest and the strictest effect that an action's calls get.
type Span struct{ Loosest, Strictest permissions.Effect }

// String is the effect, or "mixed".
func (s Span) String() string {
	if s.Loosest != s.Strictest {
		return "mixed"
	}
	return string(s.Loosest)
}

// Held has an agent's Span for each of the Headlines, on each host that has the agent.
type Held map[string][]Span

// Loosest is an action's Span when each end is the looser of the hosts'.
func (h Held) Loosest(key string) Span {
	loosest := Span{permissions.Deny, permissions.Deny}
	for _, span := range h[key] {
		if span.Loosest.Looser(loosest.Loosest) {
			loosest.Loosest = span.Loosest
		}
		if span.Strictest.Looser(loosest.Strictest) {
			loosest.Strictest = span.Strictest
		}
	}
	return loosest
}

// Holdings are the agents' Headlines.
func Holdings(teams []*reach.Team, agents []string) (map[string]Held, error) {
	all := map[string]Held{}
	for _, agent := range agents {
		all[agent] = Held{}
		for _, team := range having(teams, agent) {
			for _, key := range Headlines() {
				uses, err := usesOf(team, agent, key)
				if err != nil {
					return nil, err
				}
				span := Span{permissions.Deny, permissions.Deny}
				for i, use := range uses {
					if use.Rule.Effect.Looser(span.Loosest) {
						span.Loosest = use.Rule.Effect
					}
					if i == 0 || span.Strictest.Looser(use.Rule.Effect) {
						span.Strictest = use.Rule.Effect
					}
				}
				all[agent][key] = append(all[agent][key], span)
			}
		}
	}
	return all, nil
}

func having(teams []*reach.Team, agent string) []*reach.Team {
	return slices.DeleteFunc(slices.Clone(teams), func(t *reach.Team) bool { return t.Agents[agent] == nil })
}

// usesOf takes for delegation the agents that there are, and not every name.
func usesOf(team *reach.Team, agent, key string) (uses []reach.Use, err error) {
	gates := team.Gates(agent)
	if key != action.Delegate {
		if uses, err = team.Uses(gates, reach.TargetOf(key, "")); err != nil {
			err = fmt.Errorf("%s, %s: %w", agent, key, err)
		}
		return uses, err
	}
	for _, name := range team.AgentNames() {
		if call := (opencode.Call{Action: team.Host.Action(key), Resource: name}); team.Depth > 0 && team.TakesWork(name) {
			uses = append(uses, reach.Use{Call: call, Rule: gates.Decide(call.Action, name)})
		}
	}
	return uses, nil
}

// Detail is what one agent holds beside the servers' tools. Each part has Only set where it holds on one host of two.
type Detail struct {
	Patterns []Pattern
	Through  []Through
	// Shells are what amounts to a shell for an agent that has no free one.
	Shells []reach.Way
	// Confined has, by name, what each confined script that it may run declares.
	Confined map[string]string
}

// Pattern is a rule that decides some of an action's calls. For delegation, its resource is an agent.
type Pattern struct {
	Key string
	permissions.Rule
	Only permissions.Host
}

// Through is what an agent can have done at the end of a chain, and cannot do as freely itself.
type Through struct {
	Chain, Calls []string
	Only         permissions.Host
}

// DetailOf merges the hosts' answers.
func DetailOf(teams []*reach.Team, agent string) (*Detail, error) {
	d, teams := &Detail{Confined: map[string]string{}}, having(teams, agent)
	for _, team := range teams {
		only := team.Host
		if len(teams) == 1 {
			only = 0
		}
		if err := cmp.Or(d.addPatterns(team, agent, only), d.addThrough(team, agent, only)); err != nil {
			return nil, err
		}
		for _, script := range team.Runnable(team.Gates(agent)) {
			if script.Sandbox != nil {
				d.Confined[script.Name] = script.Describe()
			}
		}
		ways, err := team.Shells(team.Gates(agent))
		if err != nil {
			return nil, err
		}
		d.Shells = append(d.Shells, slices.DeleteFunc(ways, func(w reach.Way) bool { return slices.Contains(d.Shells, w) })...)
	}
	return d, nil
}

// Detailed are the keys of the actions whose Patterns a Detail has.
func Detailed() []string { return slices.Insert(Headlines(), 2, "read") }

func (d *Detail) addPatterns(team *reach.Team, agent string, only permissions.Host) error {
	order := slices.Concat(team.Gates(agent)...)
	for _, key := range Detailed() {
		uses, err := usesOf(team, agent, key)
		if err != nil {
			return err
		}
		slices.SortStableFunc(uses, func(a, b reach.Use) int { return slices.Index(order, a.Rule) - slices.Index(order, b.Rule) })
		for _, use := range uses {
			p := Pattern{key, use.Rule, only}
			if p.Action = key; key == action.Delegate {
				p.Resource = use.Resource
			}
			switch at := slices.IndexFunc(d.Patterns, func(other Pattern) bool { return other.Same(p.Rule) }); {
			case strings.HasPrefix(p.Resource, "mcp:"): // the servers' part has that
			case at < 0:
				d.Patterns = append(d.Patterns, p)
			case d.Patterns[at].Only != only:
				d.Patterns[at].Only = 0
			}
		}
	}
	return nil
}

func (d *Detail) addThrough(team *reach.Team, agent string, only permissions.Host) error {
	for _, route := range team.Routes(agent) {
		uses, err := team.Beyond(agent, route)
		if err != nil {
			return fmt.Errorf("%s through %s: %w", agent, route.Doer(), err)
		}
		at := slices.IndexFunc(d.Through, func(t Through) bool { return slices.Equal(t.Chain, route.Chain) })
		if at >= 0 {
			d.Through[at].Only = 0
		} else if len(uses) > 0 {
			at, d.Through = len(d.Through), append(d.Through, Through{Chain: route.Chain, Only: only})
		}
		for _, use := range uses {
			if calls := &d.Through[at].Calls; !slices.Contains(*calls, reach.Describe(use.Call)) {
				*calls = append(*calls, reach.Describe(use.Call))
				reach.SortByWeight(*calls)
			}
		}
	}
	return nil
}
