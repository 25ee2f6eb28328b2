package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/permissions"
)

// Proof is a comparison of decisions before and after a migration.
type Proof struct {
	// Compared counts the decisions: one for each agent, action and resource.
	Compared int
	// Differences concern an action for which the agent has a rule in the files.
	Differences []Difference
	// Defaults differ between the hosts whatever the files' form, where the agent has no such rule.
	Defaults []Difference
}

// Difference is a call on which two readings disagree, and the agents for which they do.
type Difference struct {
	Agents []string
	// Action has OpenCode 2's name.
	Action, Resource string
	Before, After    Decision
	// Cause and Remedy are for people; only the Differences of a Proof have them.
	Cause, Remedy string
}

// Decision is what a host makes of a call.
type Decision struct {
	Host permissions.Host
	// Effect is "" when the host does not load the agent.
	Effect permissions.Effect
	// Source is the rule's place; a host's own rule has none.
	Source permissions.Source
}

// Prove compares what each host that starts on the old files decides with what
// the target decides on the new ones: for every agent, and every call. Compared
// counts those that a rule names; the others are compared by automata.
func Prove(to permissions.Host, before, after []File) Proof {
	return prove(opencode.Hosts(), to, before, after)
}

// ProveFrom is Prove for one host's reading of the old files.
func ProveFrom(from, to permissions.Host, before, after []File) Proof {
	return prove([]permissions.Host{from}, to, before, after)
}

func prove(from []permissions.Host, to permissions.Host, before, after []File) Proof {
	old, target := layersOf(before), opencode.Resolve(to, layersOf(after))
	var sources []*opencode.Setup
	for _, host := range from {
		if source := opencode.Resolve(host, old); source.Starts() {
			sources = append(sources, source)
		}
	}
	calls := callsNamedIn(append(sources, target))
	var named, defaults differences
	agents := map[string]bool{}
	for _, source := range sources {
		for _, name := range compare(source, target, calls, &named, &defaults) {
			agents[name] = true
		}
		for i, d := range named.list {
			if d.Before.Host == source.Host {
				named.list[i].explain(source)
			}
		}
	}
	return Proof{Compared: len(agents) * len(calls), Differences: named.list, Defaults: defaults.list}
}

// Compare lists the decisions that an edit changes, on each host that starts on the old files.
func Compare(before, after []File) []Difference {
	old, edited := layersOf(before), layersOf(after)
	var changed differences
	for _, host := range opencode.Hosts() {
		source, target := opencode.Resolve(host, old), opencode.Resolve(host, edited)
		if !source.Starts() {
			continue
		}
		compare(source, target, callsNamedIn([]*opencode.Setup{source, target}), &changed, &changed)
	}
	return changed.list
}

// call is short for the type that both files use throughout.
type call = opencode.Call

// onOneHost is true for the hosts' own rules about something that the other host does not have.
func onOneHost(rule permissions.Rule) bool {
	return rule.Source.File == "" && (rule.Action == "edit" && rule.Resource != permissions.Any ||
		action.Find(rule.Action).Is(action.OneHost) || rule.Resource == "browser")
}

// callsNamedIn are the samples for the rules that every host could have, sorted by action.
func callsNamedIn(setups []*opencode.Setup) []call {
	var named []call
	for _, setup := range setups {
		for _, name := range setup.AgentNames() {
			for _, rule := range setup.Agents[name].Rules {
				if !onOneHost(rule) && rule.Action != deadAction {
					named = append(named, opencode.CallOf(rule))
				}
			}
		}
	}
	return slices.SortedFunc(slices.Values(opencode.Samples(named)), func(a, b call) int {
		return cmp.Or(strings.Compare(a.Action, b.Action), strings.Compare(a.Resource, b.Resource))
	})
}
