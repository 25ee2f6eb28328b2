package explain

import (
	"cmp"
	"context"
	"strings"

	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// Holder is an agent that may make a call, or have it made.
type Holder struct {
	Agent string
	// Use is the loosest over the hosts, and for a pattern an example.
	reach.Use
	// Only is the one host of two on which it is so, or 0.
	Only permissions.Host
	// Chain starts with the agent and ends with the one that makes the call, where that is another.
	Chain []string
	// Way is how an agent that the rules stop gets round them.
	Way reach.Way
	// Saved says that only an "always" on this machine spares the prompt.
	Saved bool
}

// Holders has each agent in one list at most.
type Holders struct{ May, Via, Around []Holder }

// Who answers for one call, or with a star or no resource for any call that matches.
func Who(ctx context.Context, env paths.Env, setups opencode.Table, name, resource string) (found Holders, _ error) {
	call, err := FindCall(setups, name, resource)
	if err != nil {
		return found, err
	}
	var inquiries []*inquiry
	for _, team := range reach.OnMachine(env, setups...) {
		// A host that lacks the action, or the server, lets nobody use it.
		if known := action.Find(call.Action); call.Server == "" && known.Traits != 0 && !team.Has(known) || !team.Runs(string(call.Server)) && setups.Runs(string(call.Server)) {
			continue
		}
		q := &inquiry{team, opencode.SiteOf(env), call.Target, map[reach.Attempt]reach.Use{}, nil}
		_ = team.LoadSaved(ctx, q.site) // explain says when they cannot be read
		inquiries = append(inquiries, q)
	}
	for _, agent := range setups.Agents() {
		for _, step := range []struct {
			list *[]Holder
			ask  func(*inquiry, string) Holder
		}{{&found.May, (*inquiry).itself}, {&found.Via, (*inquiry).throughOthers}, {&found.Around, (*inquiry).around}} {
			if h := loosest(inquiries, agent, step.ask, len(setups)); h.Rule.Effect != permissions.Deny {
				*step.list = append(*step.list, h)
				break
			}
		}
	}
	for _, q := range inquiries {
		err = cmp.Or(err, q.err)
	}
	return found, err
}

func nobody() Holder { return Holder{Use: reach.Use{Rule: permissions.Deny.For(permissions.Any)}} }

func loosest(inquiries []*inquiry, agent string, ask func(*inquiry, string) Holder, hosts int) Holder {
	best, agreeing := nobody(), 0
	for _, q := range inquiries {
		if q.Agents[agent] == nil {
			continue
		}
		if h := ask(q, agent); h.Rule.Effect.Looser(best.Rule.Effect) {
			best, best.Only, agreeing = h, q.Host, 1
		} else if h.Rule.Effect == best.Rule.Effect {
			agreeing++
		}
	}
	if best.Agent = agent; agreeing == hosts {
		best.Only = 0
	}
	return best
}

// inquiry puts one target to one host, and keeps the first error.
type inquiry struct {
	*reach.Team
	site   opencode.Site
	target reach.Target
	known  map[reach.Attempt]reach.Use
	err    error
}

func (q *inquiry) use(agent string, delegated bool) reach.Use {
	attempt := reach.Attempt{Agent: agent, Delegated: delegated, Target: q.target}
	if use, known := q.known[attempt]; known {
		return use
	}
	use, err := nobody().Use, error(nil)
	if strings.Contains(q.target.Action+q.target.Resource, permissions.Any) && action.Find(q.target.Action).Traits != 0 || strings.ContainsAny(q.target.Action, "*?") {
		use, err = q.Loosest(q.GatesOf(attempt), q.target)
	} else if checks, failure := q.Judge(q.site, attempt); failure == nil {
		use = reach.Strictest(checks).Use
	} else {
		err = failure
	}
	q.known[attempt], q.err = use, cmp.Or(q.err, err)
	return use
}

func (q *inquiry) itself(agent string) Holder {
	use := q.use(agent, false)
	return Holder{Use: use, Saved: q.Saved(use.Rule)}
}

// throughOthers prefers the freest route, then one to an agent that people know, then the shortest.
func (q *inquiry) throughOthers(agent string) Holder {
	best, helper := nobody(), false
	for _, route := range q.Routes(agent) {
		use := q.use(route.Doer(), true)
		if use.Rule.Effect.Looser(route.Effect) {
			use.Rule.Effect = route.Effect
		}
		if internal := q.Agents[route.Doer()].Internal; use.Rule.Effect.Looser(best.Rule.Effect) || use.Rule.Effect == best.Rule.Effect && helper && !internal {
			best, helper = Holder{Use: use, Chain: route.Chain}, internal
		}
	}
	return best
}

func (q *inquiry) around(agent string) Holder {
	way, err := q.Around(q.Gates(agent), q.use(agent, false).Call)
	if q.err = cmp.Or(q.err, err); way == "" {
		return nobody()
	}
	return Holder{Use: reach.Use{Rule: permissions.Allow.For(permissions.Any)}, Way: way}
}
