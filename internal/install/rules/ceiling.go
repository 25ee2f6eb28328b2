package rules

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/permissions"
)

// ceiling is what each host makes of a scope's files with none of Pantheon's rules in them.
type ceiling struct{ v1, v2 *opencode.Setup }

// ceiling must be taken after the blocks are undone and before any is written.
func (e *edit) ceiling() ceiling {
	resolve := func(host permissions.Host) *opencode.Setup {
		var layers []opencode.Layer
		for _, place := range e.Scope.Places(host) {
			if config := e.Opened(place.File); config == nil {
				layers = append(layers, e.Loader.Load([]opencode.Place{place})...)
			} else if config.Root() != nil {
				layers = append(layers, e.userLayer(config))
			}
		}
		return opencode.Resolve(host, layers)
	}
	return ceiling{resolve(permissions.V1), resolve(permissions.V2)}
}

// userLayer is a config without the rules that are leaving it.
func (e *edit) userLayer(config *owned.Config) opencode.Layer {
	root := config.Root()
	for _, b := range e.blocks {
		if b.config != config || len(b.leaving) == 0 {
			continue
		}
		if root == config.Root() {
			root = root.Clone()
		}
		copied := root.Get(b.keys...)
		items := copied.Items()
		for i, it := range b.node().Items() {
			if b.leaving[it] {
				copied.Detach(items[i])
			}
		}
	}
	return opencode.Layer{Path: config.Path, Config: root}
}

// rules are the user's rules for an agent, or with "" the top-level ones, as each
// host that reads a block of this form sees them, in that form's words.
func (c ceiling) rules(agent string, form *opencode.Form) []permissions.Rules {
	written := func(setup *opencode.Setup) permissions.Rules {
		if agent == "" || setup.Agents[agent] == nil {
			return setup.TopLevel
		}
		return slices.DeleteFunc(slices.Clone(setup.RulesOf(agent)), func(r permissions.Rule) bool { return r.Source.File == "" })
	}
	if !form.ReadBy(permissions.V1) {
		return []permissions.Rules{written(c.v2)}
	}
	views := []permissions.Rules{written(c.v2).Renamed(permissions.Key)}
	if c.isForV1() {
		views = append([]permissions.Rules{written(c.v1)}, views...)
	}
	return views
}

func (c ceiling) isForV1() bool {
	return !slices.ContainsFunc(c.v1.Problems, func(p opencode.Problem) bool { return p.Is(finding.V2KeyOnV1) })
}

// setups are those of the hosts that the files are meant for.
func (c ceiling) setups() []*opencode.Setup {
	if c.isForV1() {
		return []*opencode.Setup{c.v1, c.v2}
	}
	return []*opencode.Setup{c.v2}
}

// withIntended adds what `permission.mcp` was meant to say about the servers.
func withIntended(limits []permissions.Rules, servers []permissions.Server) []permissions.Rules {
	all := slices.Clone(limits)
	for _, rules := range limits {
		all = append(all, legacy.Intended(rules, servers))
	}
	return all
}

// under lowers rules by each of the limits in turn.
func under(rules permissions.Rules, limits ...permissions.Rules) (_ permissions.Rules, lowered []permissions.Lowering) {
	for i, limit := range append(slices.Clone(limits), nil) {
		// Both hosts mostly see the same.
		if i < len(limits) && slices.ContainsFunc(limits[:i], func(done permissions.Rules) bool { return sameRules(done, limit) }) {
			continue
		}
		var by []permissions.Lowering
		rules, by = rules.UnderBriefly(limit)
		lowered = append(lowered, by...)
	}
	return rules, lowered
}
