package migrate

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// reading is one agent on one host; agent is nil when the host does not load it.
type reading struct {
	host  permissions.Host
	agent *opencode.Agent
}

type agentPair struct {
	name          string
	before, after reading
}

// agentPairs matches agents by name, or by file where a name in frontmatter counts on one side only.
func agentPairs(before, after *opencode.Setup) (pairs []agentPair) {
	renamed := map[string]string{}
	for i, layer := range before.Layers {
		if layer.Agent != nil && i < len(after.Layers) && after.Layers[i].Path == layer.Path {
			if old, now := layer.Agent.NameOn(before.Host), after.Layers[i].Agent.NameOn(after.Host); after.Agents[old] == nil {
				renamed[old] = now
			}
		}
	}
	paired := map[string]bool{}
	for _, old := range before.AgentNames() {
		name := cmp.Or(renamed[old], old)
		paired[name] = true
		pairs = append(pairs, agentPair{name, reading{before.Host, before.Agents[old]}, reading{after.Host, after.Agents[name]}})
	}
	for _, name := range after.AgentNames() {
		if !paired[name] {
			pairs = append(pairs, agentPair{name, reading{host: before.Host}, reading{after.Host, after.Agents[name]}})
		}
	}
	return pairs
}

// comparison goes through the calls of one action at a time, and remembers its
// last verdict on each: most agents have the same rules for most actions.
type comparison struct {
	calls           []call
	named, defaults *differences
	last            map[string]verdict
}

// verdict is what two lists of rules for one action disagree on.
type verdict struct {
	before, after   judge
	named, defaults []differenceKey
}

func compare(before, after *opencode.Setup, calls []call, named, defaults *differences) (agents []string) {
	c := comparison{calls, named, defaults, map[string]verdict{}}
	for _, pair := range agentPairs(before, after) {
		c.agent(pair)
		agents = append(agents, pair.name)
	}
	return agents
}

func (c comparison) agent(p agentPair) {
	if p.before.agent == nil || p.after.agent == nil {
		all := call{Action: permissions.Any, Resource: permissions.Any}
		c.named.add(p.name, differenceKey{all, p.before.judge(all.Action).decide(all), p.after.judge(all.Action).decide(all)})
		return
	}
	shown := map[[2]Decision]bool{}
	for rest := c.calls; len(rest) > 0; {
		name, count := rest[0].Action, 1
		for count < len(rest) && rest[count].Action == name {
			count++
		}
		before, after := p.before.judge(name), p.after.judge(name)
		v, known := c.last[name]
		if !known || !slices.Equal(v.before.rules, before.rules) || !slices.Equal(v.after.rules, after.rules) {
			v = newVerdict(before, after, rest[:count])
			c.last[name] = v
		}
		for _, key := range v.named {
			shown[[2]Decision{key.before, key.after}] = true
			c.named.add(p.name, key)
		}
		for _, key := range v.defaults {
			c.defaults.add(p.name, key)
		}
		rest = rest[count:]
	}
	c.unnamed(p, shown)
}

// unnamed makes the proof exact: it adds the shortest call for each two rules that disagree on none of the named calls.
func (c comparison) unnamed(p agentPair, shown map[[2]Decision]bool) {
	cases, err := permissions.Differences(p.before.rules(), p.after.rules())
	if err != nil {
		c.named.add(p.name, differenceKey{call{Action: permissions.Any, Resource: permissions.Any}, Decision{Host: p.before.host, Effect: undecided}, Decision{Host: p.after.host, Effect: undecided}})
	}
	for _, found := range cases {
		was, now, example := found.Winners[0], found.Winners[1], call{Action: found.Action, Resource: found.Resource}
		pair := [2]Decision{{p.before.host, was.Effect, was.Source}, {p.after.host, now.Effect, now.Source}}
		if !shown[pair] && was.Source.File+now.Source.File != "" && example.OnEveryHost() {
			shown[pair] = true
			c.named.add(p.name, differenceKey{example, pair[0], pair[1]})
		}
	}
}

// undecided is the effect on both sides of a Difference for rules that are past the solver's budget.
const undecided permissions.Effect = "undecided"

// rules are the agent's in OpenCode 2's words.
func (r reading) rules() permissions.Rules {
	return opencode.InCommonWords(r.host, slices.DeleteFunc(slices.Clone(r.agent.Rules), onOneHost))
}

func newVerdict(before, after judge, calls []call) verdict {
	v := verdict{before: before, after: after}
	for _, c := range calls {
		key := differenceKey{c, before.decide(c), after.decide(c)}
		switch {
		case key.before.Effect == key.after.Effect:
		case before.concerns(c) || after.concerns(c):
			v.named = append(v.named, key)
		case c.Action != action.ReadResource || c.Resource != permissions.Any:
			v.defaults = append(v.defaults, key)
		}
	}
	return v
}

// judge holds those of an agent's rules that match one action.
type judge struct {
	reading
	rules permissions.Rules
}

func (r reading) judge(name string) judge {
	j := judge{reading: r}
	if r.agent == nil {
		return j
	}
	name = call{Action: name}.On(r.host).Action
	for _, rule := range r.agent.Rules {
		if !onOneHost(rule) && permissions.Match(rule.Action, name) {
			j.rules = append(j.rules, rule)
		}
	}
	return j
}

func (j judge) decide(c call) Decision {
	if j.agent == nil {
		return Decision{Host: j.host}
	}
	rule := c.Decide(j.host, j.rules)
	return Decision{j.host, rule.Effect, rule.Source}
}

// concerns reports whether a rule of the files decides the call, or leaves it to the host by naming other resources.
func (j judge) concerns(c call) bool {
	return slices.ContainsFunc(j.rules, func(rule permissions.Rule) bool {
		if rule.Source.File == "" {
			return false
		}
		if c.Action == action.ReadResource {
			return opencode.CallOf(rule) == c
		}
		return c.Resource == permissions.Any || permissions.Match(rule.Resource, c.Resource)
	})
}

// differences groups agents by what differs for them.
type differences struct {
	list   []Difference
	places map[differenceKey]int
	seen   map[agentDifference]bool
}

type agentDifference struct {
	agent string
	call
	before, after permissions.Effect
}

type differenceKey struct {
	call
	before, after Decision
}

func (d *differences) add(agent string, key differenceKey) {
	c, before, after := key.call, key.before, key.after
	if d.places == nil {
		d.places, d.seen = map[differenceKey]int{}, map[agentDifference]bool{}
	}
	// One line says it when both hosts read the old files alike, or when the whole action differs alike.
	cell, whole := agentDifference{agent, c, before.Effect, after.Effect}, agentDifference{agent, call{Action: c.Action, Resource: permissions.Any}, before.Effect, after.Effect}
	if d.seen[cell] || d.seen[whole] {
		return
	}
	d.seen[cell] = true
	if _, known := d.places[key]; !known {
		d.places[key] = len(d.list)
		d.list = append(d.list, Difference{Action: c.Action, Resource: c.Resource, Before: before, After: after})
	}
	d.list[d.places[key]].Agents = append(d.list[d.places[key]].Agents, agent)
}
