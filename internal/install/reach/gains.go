package reach

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// How says what brings a gain.
type How int

// The ways to gain.
const (
	ByRule       How = iota
	ByEntry          // the rules are no looser, but the server, or that tool of it, did not run
	BySwitch         // the agent was switched off
	ByOverride       // a file now allows what the host's default did, and so beats a rule in a global config
	ByDelegation     // another agent does it
	ByNewAgent       // the top-level rules allow it, but no agent could do it
)

// Gain stands for calls that an agent may make, or have made, more freely than before.
type Gain struct {
	Agent string
	Use
	From  permissions.Rule
	How   How
	Route Route // of a gain by delegation
}

// Comparison holds one host's team against the same host's earlier one.
type Comparison struct {
	Was, Now *Team
	// Renamed gives the earlier name of each agent that took the place of one that had no less.
	Renamed map[string]string
	// Layered says that the teams' files come after a global config that is not known, so that ByOverride counts.
	Layered bool

	moved     map[permissions.Server]permissions.Server // from a server's new name to its earlier one
	absent    permissions.Rules                         // denies what did not run
	within    permissions.Calls
	dominated map[[2]string]bool
	undecided error
}

// Compare pairs the agents and servers of two teams.
func Compare(was, now *Team, layered bool) *Comparison {
	c := &Comparison{Was: was, Now: now, Layered: layered, Renamed: map[string]string{}, moved: map[permissions.Server]permissions.Server{}, dominated: map[[2]string]bool{}}
	ignored := slices.Concat(permissions.Rules{permissions.Allow.For(permissions.Any)}, c.pairServers())
	gone, added := without(was.names, now.names), without(now.names, was.names)
	// Calling an agent that comes or goes is judged by what that agent can do.
	for _, name := range slices.Concat(gone, added) {
		if !isPattern(name) {
			ignored = append(ignored, permissions.Rule{Action: now.Host.Action(action.Delegate), Resource: name, Effect: permissions.Deny})
		}
	}
	c.within = permissions.Calls{ignored}
	for _, name := range added {
		at := slices.IndexFunc(gone, func(old string) bool {
			gains, err := c.direct(name, old)
			return err == nil && len(gains) == 0 && !was.Agents[old].Internal
		})
		if at >= 0 && !slices.Contains(was.SwitchedOff, name) {
			c.Renamed[name] = gone[at]
			gone = slices.Delete(gone, at, at+1)
		}
	}
	return c
}

func isPattern(name string) bool {
	return slices.ContainsFunc([]rune(name), func(r rune) bool { return r == '*' || r == '?' })
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}

func (t *Team) running() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Servers)), func(name string) bool { return !t.Runs(name) })
}

// pairServers returns rules that leave out the tools of the servers that are gone, but not those of one with a longer name.
func (c *Comparison) pairServers() (ignored permissions.Rules) {
	ran, runs := c.Was.running(), c.Now.running()
	gone := without(ran, runs)
	for _, name := range gone {
		ignored = append(ignored, permissions.Deny.For(permissions.Server(name).Wildcard()))
	}
	for _, name := range runs {
		if len(gone) > 0 {
			ignored = append(ignored, permissions.Allow.For(permissions.Server(name).Wildcard()))
		}
	}
	for _, name := range without(runs, ran) {
		server, entry := permissions.Server(name), c.Now.Servers[name].Entry
		if at := slices.IndexFunc(gone, func(old string) bool { return opencode.Identity(c.Was.Servers[old].Entry) == opencode.Identity(entry) }); at >= 0 {
			c.moved[server] = permissions.Server(gone[at])
			gone = slices.Delete(gone, at, at+1)
		} else if c.absent = append(c.absent, permissions.Deny.For(server.Wildcard())); server == catalog.Resources {
			c.absent = append(c.absent, server.ResourceRules()...)
		}
	}
	for _, server := range catalog.Servers() {
		for _, name := range server.ToolNames(c.Now.Toolset) {
			if !slices.Contains(server.ToolNames(c.Was.Toolset), name) {
				c.absent = append(c.absent, permissions.Deny.For(permissions.Server(server.Key()).Action(name)))
			}
		}
	}
	return ignored
}

// earlier puts gates of the earlier team in terms of the servers that run now.
func (c *Comparison) earlier(gates permissions.Gates) permissions.Gates {
	gates = slices.Clone(gates)
	for _, now := range slices.Sorted(maps.Keys(c.moved)) {
		for i := range gates {
			gates[i] = gates[i].Moved(c.moved[now].Action(""), now.Action(""))
		}
	}
	return append(gates, c.absent)
}

// changed are the cases in which two gates may differ.
func (c *Comparison) changed(within permissions.Calls, before, after permissions.Gates) ([]permissions.Case, error) {
	changed := permissions.Changed(before, after)
	if len(changed[0]) == 0 {
		return nil, nil
	}
	return c.Now.Cases(changed.And(within), before, after)
}

func gainOf(agent string, c permissions.Case, from, by permissions.Rule, how How) Gain {
	return Gain{Agent: agent, Use: Use{opencode.Call{Action: c.Action, Resource: c.Resource}, by}, From: from, How: how}
}

// direct holds an agent's own calls against those of an earlier one. An unknown name has the top-level rules.
func (c *Comparison) direct(agent, old string) (gains []Gain, _ error) {
	before := c.earlier(c.Was.Gates(old))
	cases, err := c.changed(c.within, before, c.Now.Gates(agent))
	for _, found := range cases {
		switch from, by := found.Winners[0], found.Winners[1]; {
		case !by.Effect.Looser(from.Effect):
			if c.Layered && by.Effect == permissions.Allow && by.Source.File != "" && from.Source.File == "" {
				gains = append(gains, gainOf(agent, found, from, by, ByOverride))
			}
		case by.Effect.Looser(c.Now.Winner(before[:len(before)-1], opencode.Call{Action: found.Action, Resource: found.Resource}).Effect):
			gains = append(gains, gainOf(agent, found, from, by, ByRule))
		default:
			gains = append(gains, gainOf(agent, found, from, by, ByEntry))
		}
	}
	return gains, err
}

// Gains are all that the later team has over the earlier. The error, an ErrUndecided, names each agent that may have more.
func (c *Comparison) Gains() (gains []Gain, _ error) {
	c.undecided = nil
	var helpers []Gain
	for _, agent := range c.Now.names {
		if c.switchedOn(agent) {
			gains = append(gains, Gain{Agent: agent, From: permissions.Deny.For(permissions.Any), Use: Use{Rule: permissions.Allow.For(permissions.Any)}, How: BySwitch})
			continue
		}
		old := cmp.Or(c.Renamed[agent], agent)
		found, err := c.direct(agent, old)
		if c.note(agent, err); c.Now.Agents[agent].Internal {
			helpers = append(helpers, found...)
			continue
		}
		if gains = append(gains, found...); c.Was.Agents[old] == nil {
			gains = append(gains, c.novel(agent, found)...)
		}
	}
	// The host's helpers follow the top-level rules, and are worth a line only where nobody else shows that change.
	for _, gain := range helpers {
		if !slices.ContainsFunc(gains, func(g Gain) bool { return g.Rule.Source == gain.Rule.Source }) {
			gains = append(gains, gain)
		}
	}
	if c.routesMayDiffer(gains) {
		for _, agent := range c.Now.AgentNames() {
			gains = append(gains, c.delegated(agent)...)
		}
	}
	return gains, c.undecided
}

func (c *Comparison) note(agent string, err error) {
	if err != nil {
		c.undecided = errors.Join(c.undecided, fmt.Errorf("%s: %w", agent, err))
	}
}

func (c *Comparison) switchedOn(agent string) bool {
	return c.Was.Agents[agent] == nil && slices.Contains(c.Was.SwitchedOff, agent)
}

func (c *Comparison) routesMayDiffer(gains []Gain) bool {
	return c.Now.Depth > c.Was.Depth || slices.ContainsFunc(gains, func(g Gain) bool { return permissions.Key(g.Action) == action.Delegate }) ||
		slices.ContainsFunc(c.Now.names, func(name string) bool { return c.Was.TakesWork(name) != c.Now.TakesWork(name) || !c.sameLosses(name) })
}

func (c *Comparison) sameLosses(agent string) bool {
	before, after := c.Was.Delegated(agent), c.Now.Delegated(agent)
	return slices.EqualFunc(before[len(before)-1], after[len(after)-1], permissions.Rule.Same)
}

// means are the gates of one way in which something could be done before. name says whose they are.
type means struct {
	name  string
	gates permissions.Gates
}

// novel is what a new agent can do that no agent could, but for the gains that are known already.
func (c *Comparison) novel(agent string, known []Gain) []Gain {
	var all []means
	for _, name := range c.Was.AgentNames() {
		all = append(all, means{name, c.earlier(c.Was.Gates(name))})
	}
	gains := c.beyond(agent, means{agent, c.Now.Gates(agent)}, all, ByNewAgent)
	return slices.DeleteFunc(gains, func(g Gain) bool {
		return slices.ContainsFunc(known, func(other Gain) bool { return other.Rule == g.Rule })
	})
}

// delegated is what an agent gains by routes that it did not have. What a doer gains by itself is that agent's gain.
func (c *Comparison) delegated(agent string) (gains []Gain) {
	if c.switchedOn(agent) {
		return nil
	}
	old := cmp.Or(c.Renamed[agent], agent)
	had, routes := map[string]permissions.Effect{}, c.Was.Routes(old)
	for _, route := range routes {
		had[route.Doer()] = route.Effect
	}
	var all []means
	for _, route := range c.Now.Routes(agent) {
		doer := route.Doer()
		if effect, known := had[doer]; known && !route.Effect.Looser(effect) && c.sameLosses(doer) || c.switchedOn(doer) {
			continue
		}
		if all == nil {
			all = []means{{old, c.earlier(c.Was.Gates(old))}}
			for _, route := range routes {
				all = append(all, means{string(route.Effect) + " " + route.Doer(), c.earlier(c.Was.Through(route))})
			}
		}
		for _, gain := range c.beyond(agent, means{string(route.Effect) + " " + doer, c.Now.Through(route)}, all, ByDelegation) {
			gain.Route = route
			gains = append(gains, gain)
		}
	}
	return gains
}

// beyond is what now allows more freely than each of the earlier means. Handing work on is not itself a gain.
func (c *Comparison) beyond(agent string, now means, earlier []means, how How) (gains []Gain) {
	within := c.within.And(c.Now.deeds())
	gates := []permissions.Gates{now.gates}
	for _, m := range earlier {
		// One that can do it all spares the walk over all of them together.
		pair := [2]string{now.name, m.name}
		if _, known := c.dominated[pair]; !known {
			cases, err := c.changed(within, m.gates, now.gates)
			c.dominated[pair] = err == nil && !slices.ContainsFunc(cases, func(c permissions.Case) bool { return c.Winners[1].Effect.Looser(c.Winners[0].Effect) })
		}
		if gates = append(gates, m.gates); c.dominated[pair] {
			return nil
		}
	}
	cases, err := c.Now.Cases(within, gates...)
	c.note(agent, err)
	seen := map[[2]string]bool{}
	for _, found := range cases {
		from, by := permissions.Deny.For(permissions.Any), found.Winners[0]
		for _, rule := range found.Winners[1:] {
			if rule.Effect.Looser(from.Effect) {
				from = rule
			}
		}
		if key := [2]string{found.Action, by.String()}; by.Effect.Looser(from.Effect) && !seen[key] {
			seen[key], gains = true, append(gains, gainOf(agent, found, from, by, how))
		}
	}
	return gains
}
