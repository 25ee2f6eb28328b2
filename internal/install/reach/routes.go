package reach

import (
	"slices"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// Route is a way to have another agent do something.
type Route struct {
	// Chain starts with the agent that hands work on, and ends with the one that does it.
	Chain []string
	// Hops are the rules that let each in the chain call the next.
	Hops permissions.Rules
	// Effect is Ask when a person must approve one of the hops.
	Effect permissions.Effect
}

// Doer is the agent at the end of the route.
func (r Route) Doer() string { return r.Chain[len(r.Chain)-1] }

type caller struct {
	name      string
	delegated bool
}

type hop struct {
	to   string
	rule permissions.Rule
}

func (t *Team) hopsOf(from caller) []hop {
	if hops, known := t.hops[from]; known {
		return hops
	}
	all, name := t.Gates(from.name), t.Host.Action(action.Delegate)
	if from.delegated {
		all = t.Delegated(from.name)
	}
	gates := make(permissions.Gates, len(all))
	for i, rules := range all {
		for _, rule := range rules {
			if t.Caseless || permissions.Match(rule.Action, name) {
				gates[i] = append(gates[i], rule)
			}
		}
	}
	var hops []hop
	for _, to := range t.names {
		if rule := t.Winner(gates, opencode.Call{Action: name, Resource: to}); rule.Effect != permissions.Deny && t.TakesWork(to) {
			hops = append(hops, hop{to, rule})
		}
	}
	t.hops[from] = hops
	return hops
}

// Routes has the freest route, and of those the shortest, to each agent that this one can reach within the host's depth.
// A subagent counts as a start too, since a session can be opened with it.
func (t *Team) Routes(agent string) (routes []Route) {
	places := map[string]int{}
	level := []Route{{Chain: []string{agent}, Effect: permissions.Allow}}
	for depth := 0; depth < t.Depth && len(level) > 0; depth++ {
		var next []Route
		for _, from := range level {
			for _, h := range t.hopsOf(caller{from.Doer(), depth > 0}) {
				effect := from.Effect
				if effect.Looser(h.rule.Effect) {
					effect = h.rule.Effect
				}
				place, known := places[h.to]
				if h.to == agent || known && !effect.Looser(routes[place].Effect) {
					continue
				}
				route := Route{append(slices.Clip(from.Chain), h.to), append(slices.Clip(from.Hops), h.rule), effect}
				if next = append(next, route); known {
					routes[place] = route
				} else {
					places[h.to], routes = len(routes), append(routes, route)
				}
			}
		}
		level = next
	}
	return routes
}

// Through are the gates of what is done at the end of a route.
func (t *Team) Through(route Route) permissions.Gates {
	return append(t.Delegated(route.Doer()), permissions.Rules{route.Effect.For(permissions.Any)})
}

// Beyond has a call of each action that is freer at the end of a route than for the agent itself. Handing work on is none.
func (t *Team) Beyond(agent string, route Route) (uses []Use, _ error) {
	own, theirs := t.Gates(agent), t.Through(route)
	cases, err := t.Cases(permissions.Changed(own, theirs).And(t.deeds()), own, theirs)
	for _, c := range cases {
		if c.Winners[1].Effect.Looser(c.Winners[0].Effect) && !slices.ContainsFunc(uses, func(u Use) bool { return u.Action == c.Action }) {
			uses = append(uses, Use{opencode.Call{Action: c.Action, Resource: c.Resource}, c.Winners[1]})
		}
	}
	return uses, err
}

// deeds are the calls that do something themselves.
func (t *Team) deeds() permissions.Calls {
	return permissions.Calls{{permissions.Allow.For(permissions.Any), permissions.Deny.For(t.Host.Action(action.Delegate))}}
}
