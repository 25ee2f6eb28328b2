// Package reach answers what an agent can cause: by its own calls, by handing work on, and by
// running code that no rule gates. Its answers hold for every call, or are permissions.ErrUndecided.
package reach

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/permissions"
)

// Team is the agents of one setup. It remembers answers, so it is for one goroutine.
type Team struct {
	*opencode.Setup
	// Folder is where the host starts, from the scope's root and with slashes; "" for the root.
	Folder string
	// Scripts are those that code-mode would run.
	Scripts []scripts.Script

	// scriptsIn is their folder, and scriptsErr why it cannot be read.
	scriptsIn  string
	scriptsErr error
	// onlyConfined says that code-mode refuses an open script.
	onlyConfined bool
	// saved allows what someone has answered with "always" on this machine.
	saved permissions.Rules

	possible permissions.Rules
	names    []string
	hops     map[caller][]hop
	lines    map[string][]opencode.Call
	uses     map[string][]permissions.Case
}

// New is the team of a setup, with no scripts.
func New(setup *opencode.Setup) *Team {
	t := &Team{Setup: setup, hops: map[caller][]hop{}, lines: map[string][]opencode.Call{}, uses: map[string][]permissions.Case{}}
	for _, name := range slices.Sorted(maps.Keys(setup.Agents)) {
		if !setup.Agents[name].Internal || setup.TakesWork(name) {
			t.names = append(t.names, name)
		}
	}
	return t
}

// OnWindows is the team where the host matches rules without regard to case.
func (t *Team) OnWindows() *Team {
	windows := *t
	windows.Setup, windows.hops, windows.uses = t.Setup.OnWindows(), map[caller][]hop{}, map[string][]permissions.Case{}
	return &windows
}

// Teams are those of the setups that start.
func Teams(setups ...*opencode.Setup) (teams []*Team) {
	for _, setup := range setups {
		if setup.Starts() {
			teams = append(teams, New(setup))
		}
	}
	return teams
}

// Actors are the agents that can make a call, sorted. On OpenCode 1 the host's own helpers are among them, since it delegates to those too.
func (t *Team) Actors() []string { return t.names }

// Possible is the calls that the host can make. Any name may be a tool, of a plugin or of a
// server that another layer defines, but Pantheon's servers have only the tools that they have.
func (t *Team) Possible() permissions.Calls {
	if t.possible != nil {
		return permissions.Calls{t.possible}
	}
	one := func(name string) permissions.Rule {
		return permissions.Rule{Action: name, Resource: opencode.OneResource, Effect: permissions.Allow}
	}
	rules := permissions.Rules{one(permissions.Any)}
	for _, name := range slices.Sorted(maps.Keys(t.Servers)) {
		if _, ours := catalog.Find(name); !ours && t.Runs(name) {
			rules = append(rules, one(permissions.Server(name).Wildcard()), permissions.Deny.For(permissions.Server(name).Action("")))
		}
	}
	for _, server := range catalog.Servers() {
		key := permissions.Server(server.Key())
		rules = append(rules, permissions.Deny.For(key.Wildcard()))
		for _, name := range server.ToolNames(t.Toolset) {
			rules = append(rules, one(key.Action(name)))
		}
	}
	// No action has a space, and no host asks about mcp.
	t.possible = slices.Concat(rules, permissions.Rules{permissions.Deny.For("* ?*"), permissions.Deny.For("* "), permissions.Deny.For("mcp")}, t.OwnCalls())
	return permissions.Calls{t.possible}
}

// Target is the calls that match two patterns. The action is in the keys of a `permission` object.
type Target struct{ Action, Resource string }

// TargetOf also takes OpenCode 2's name of an action, and a tool of Pantheon's without its server. With no resource, it is any.
func TargetOf(name, resource string) Target {
	if name == string(catalog.Resources) {
		return Target{action.ReadResource, name + ":" + cmp.Or(resource, permissions.Any)}
	}
	for _, server := range catalog.Servers() {
		if slices.Contains(server.ToolNames(tool.Full), name) {
			name = permissions.Server(server.Key()).Action(name)
		}
	}
	return Target{action.Find(name).Key, cmp.Or(resource, permissions.Any)}
}

// On is the rules with this effect that match the target, and no more, in a host's words.
func (target Target) On(host permissions.Host, effect permissions.Effect) permissions.Rules {
	call := opencode.Call{Action: host.Action(target.Action), Resource: target.Resource}.On(host)
	rules := permissions.Rules{{Action: call.Action, Resource: call.Resource, Effect: effect}}
	for _, a := range action.All() {
		if own := host.Action(a.Key); own != a.Key && permissions.Match(target.Action, a.Key) && !permissions.Match(call.Action, own) {
			rules = append(rules, permissions.Rule{Action: own, Resource: target.Resource, Effect: effect})
		}
	}
	return rules
}

func (target Target) String() string { return Describe(opencode.Call(target)) }

// Cases divides the possible calls of a set by the rules that decide them, shortest first.
func (t *Team) Cases(within permissions.Calls, gates ...permissions.Gates) ([]permissions.Case, error) {
	cases, err := t.Setup.Cases(within.And(t.Possible()), gates...)
	cases = slices.DeleteFunc(cases, func(c permissions.Case) bool {
		known := action.Find(c.Action)
		return c.Resource != permissions.Any && (known.Traits == 0 || known.Is(action.Whole))
	})
	for i, c := range cases {
		if action.Find(c.Action).Traits == 0 {
			cases[i].Action = opencode.ToolOf(c, within.And(t.Possible()), gates...)
		}
	}
	return cases, err
}

// Uses has a call for each rule that decides some of the target, shortest first.
func (t *Team) Uses(gates permissions.Gates, target Target) (uses []Use, _ error) {
	within := target.On(t.Host, permissions.Allow)
	// Most agents have the same rules about a target, only on other lines.
	near, key := make(permissions.Gates, len(gates)), []byte(target.Action+"\x00"+target.Resource)
	for i, rules := range gates {
		if near[i], key = rules, append(key, 1); !t.Caseless {
			near[i] = rules.Near(within)
		}
		for _, rule := range near[i] {
			key = append(append(append(append(key, rule.Action...), 0), rule.Resource...), 0, rule.Effect[1])
		}
	}
	// The solver is given each rule's place in all for its line, so that its answer serves every agent with these rules.
	all := slices.Concat(near...)
	cases, known := t.uses[string(key)]
	if !known {
		place := 0
		for i, rules := range near {
			near[i] = slices.Clone(rules)
			for j := range rules {
				place++
				near[i][j].Source = permissions.Source{Line: place}
			}
		}
		var err error
		if cases, err = t.Cases(permissions.Calls{within}, near); err != nil {
			return nil, err
		}
		t.uses[string(key)] = cases
	}
	uses = make([]Use, len(cases))
	for i, c := range cases {
		if uses[i] = (Use{opencode.Call{Action: c.Action, Resource: c.Resource}, c.Winners[0]}); c.Winners[0].Source.Line > 0 {
			uses[i].Rule = all[c.Winners[0].Source.Line-1]
		}
	}
	return uses, nil
}

// Use is a call, in its host's words, and the rule that wins for it.
type Use struct {
	opencode.Call
	Rule permissions.Rule
}

// Loosest is the shortest of the target's calls that are most freely made. With no possible call, it denies.
func (t *Team) Loosest(gates permissions.Gates, target Target) (Use, error) {
	uses, err := t.Uses(gates, target)
	loosest := Use{opencode.Call(target), permissions.Deny.For(permissions.Any)}
	for i, use := range uses {
		if i == 0 || use.Rule.Effect.Looser(loosest.Rule.Effect) {
			loosest = use
		}
	}
	return loosest, err
}

// Describe names a call of any host as people know it: memory_store, edit, or bash "git push".
func Describe(call opencode.Call) string {
	call = opencode.CallOf(permissions.Rule{Action: call.Action, Resource: call.Resource})
	server, _, _ := strings.Cut(call.Resource, ":")
	switch name := catalog.CallText(permissions.Allow.For(call.Action)); {
	case server == string(catalog.Resources) && (call.Action == action.ReadResource || call.Action == action.ListResources):
		return server
	case call.Resource != permissions.Any:
		return name + " " + strconv.Quote(call.Resource)
	case name == permissions.Any:
		return "every tool that no rule names"
	default:
		return name
	}
}

// SortByWeight puts first those of Describe's texts that can do most: the host's powerful actions, then servers' tools.
func SortByWeight(calls []string) {
	weight := func(call string) int {
		name, _, _ := strings.Cut(call, " ")
		switch known := action.Find(name); {
		case known.Is(action.Powerful):
			return 0
		case known.Traits == 0:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(calls, func(a, b string) int { return weight(a) - weight(b) })
}
