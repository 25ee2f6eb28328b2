package rules

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// maxPairs bounds the work that grows with an agent's own rules times the user's.
const maxPairs = 1_000_000

// grantsOf are what an agent gets of each server that it is ruled for. In order of
// name, a server's rules follow those of one whose wildcard also catches its tools.
func grantsOf(state *owned.State, agent *roster.Agent) []permissions.Grant {
	grants := slices.Clone(agent.Allowlist)
	ruled := state.Added(permissions.Deny)
	if state.Lock.Choices != nil {
		ruled = append(ruled, catalog.Keys()...)
	}
	for _, server := range ruled {
		if _, named := agent.Allowlist.Of(server); !named {
			grants = append(grants, permissions.Grant{Server: server})
		}
	}
	slices.SortFunc(grants, func(a, b permissions.Grant) int { return cmp.Compare(a.Server.Action(""), b.Server.Action("")) })
	return grants
}

func serversOf(grants []permissions.Grant) (servers []permissions.Server) {
	for _, grant := range grants {
		servers = append(servers, grant.Server)
	}
	return servers
}

// about tells whether a rule names nothing but tools of one of the servers.
func about(servers []permissions.Server) func(permissions.Rule) bool {
	prefixes := map[string]bool{}
	for _, server := range servers {
		prefixes[server.Action("")] = true
	}
	return func(rule permissions.Rule) bool {
		for i := range len(rule.Action) {
			if rule.Action[i] == '_' && prefixes[rule.Action[:i+1]] {
				return true
			}
		}
		return false
	}
}

func (e *edit) writeAgent(agent *roster.Agent, name string, form *opencode.Form, limits ceiling) error {
	targets, err := e.targets(name, form)
	if err != nil {
		return err
	}
	for _, b := range e.existing(name) {
		e.dropUndeclared(agent, b)
	}
	grants := grantsOf(e.State, agent)
	for _, b := range targets {
		user := limits.rules(name, b.form)
		if pairs := len(agent.Own) * len(user[0]); pairs > maxPairs {
			return finding.TooLarge.Atf(agent.File, 0, "each of %s's %d rules must be held against each of your %d, and the limit is %d pairs", name, len(agent.Own), len(user[0]), maxPairs).
				WithFix("Join patterns with *, or keep them in one of the two places.")
		}
		own, aboutServers := e.ownRules(agent, b, user, about(serversOf(grants)))
		granted := e.grantRules(agent.Name, grants, append(withIntended(user, serversOf(grants)), aboutServers))
		if b.form.Keyed && !e.Scope.Global {
			granted = withNamedDenies(granted, agent.Shadowed)
		}
		e.granted[agent.Name] = granted
		if granted.Decide(catalog.Resources.Wildcard(), permissions.Any).Effect == permissions.Deny {
			granted = slices.Concat(granted, resourceRules(b, own, user))
		}
		if e.Settings.Strict {
			granted = e.strictly(b, agent, slices.Clone(granted), own, user)
		}
		if err := b.write(own, granted); err != nil {
			return err
		}
	}
	return nil
}

// dropUndeclared displaces the user's allows on the five that the agent does not declare.
func (e *edit) dropUndeclared(agent *roster.Agent, b *block) {
	isOurs := about(catalog.Keys())
	for _, it := range b.form.Items(b.node()) {
		for _, rule := range b.rulesOf(it) {
			if b.leaving[it] || rule.Effect != permissions.Allow || !isOurs(rule) || allowlist.Covers(agent.Allowlist, rule) {
				continue
			}
			b.displace(it)
			// One that the lock gave back has no line, and was reported when it was first taken.
			if it.Line() > 0 {
				e.Report(undeclared(agent, rule))
			}
		}
	}
}

func undeclared(agent *roster.Agent, rule permissions.Rule) finding.Finding {
	return finding.UndeclaredAllow.At(rule.Source.File, rule.Source.Line, quoted(rule)+" is left out: "+agent.Name+" does not declare it").
		WithFix(agent.HowToGrant()).About(agent.Name, rule.Action)
}

// ownRules are the agent's rules for the host's tools, as far as the user's allow them.
// Those about the ruled servers are returned apart: they limit the grants.
func (e *edit) ownRules(agent *roster.Agent, b *block, user []permissions.Rules, isRuled func(permissions.Rule) bool) (own, aboutServers permissions.Rules) {
	for _, rule := range agent.Own {
		rule.Action = b.form.Spell(rule.Action)
		if !isRuled(rule) {
			own = append(own, rule)
			continue
		}
		aboutServers = append(aboutServers, rule)
		if rule.Effect == permissions.Allow && !allowlist.Covers(agent.Allowlist, rule) {
			e.Report(undeclared(agent, rule))
		}
	}
	own, lowered := under(own, append(user, wildcards(permissions.Ask, e.Added(permissions.Ask)))...)
	e.notes.lowered(agent.Name, lowered)
	// Lowering restates the user's exceptions, and those about the servers have their place after the grants.
	own = slices.DeleteFunc(own, isRuled)
	if _, exact := b.form.Units(own); !exact {
		e.Report(finding.RulesInexact.At(agent.File, 0, agent.Name+"'s rules cannot be kept in order in a `permission` object").About(agent.Name))
	}
	return own, aboutServers
}

func (e *edit) grantRules(agent string, grants []permissions.Grant, limits []permissions.Rules) permissions.Rules {
	var rules permissions.Rules
	for _, grant := range grants {
		// The deny stands when the ceiling leaves `all` out.
		rules = append(append(rules, permissions.Deny.For(grant.Server.Wildcard())), grant.Rules()...)
	}
	rules, lowered := under(rules, limits...)
	e.notes.lowered(agent, lowered)
	// An MCP call's resource is always *, so an exception for another one says nothing.
	return slices.DeleteFunc(rules, func(r permissions.Rule) bool { return r.Resource != permissions.Any })
}

// withNamedDenies closes what a global install grants the built-in agent of this
// name: V1 merges the two blocks key by key, so that allow would outlive our wildcard.
func withNamedDenies(rules permissions.Rules, builtin allowlist.List) permissions.Rules {
	for _, grant := range builtin {
		wildcard := slices.IndexFunc(rules, func(r permissions.Rule) bool { return r.Action == grant.Server.Wildcard() })
		for _, tool := range slices.Backward(grant.Tools) {
			deny := permissions.Deny.For(grant.Server.Action(tool))
			if winner := rules.Decide(deny.Action, permissions.Any); winner.Effect == permissions.Deny && winner.Action != deny.Action {
				rules = slices.Insert(rules, wildcard+1, deny)
			}
		}
	}
	return rules
}

// resourceRules close pantheon-resources on both hosts, where nothing does yet.
func resourceRules(b *block, own permissions.Rules, user []permissions.Rules) (rules permissions.Rules) {
	for _, rule := range catalog.Resources.ResourceRules() {
		open := slices.ContainsFunc(user, func(theirs permissions.Rules) bool {
			return !slices.Concat(theirs, own, b.staying()).Give(rule)
		})
		if !open {
			continue
		}
		taken := len(b.withAction(rule.Action)) > 0 || slices.ContainsFunc(own, func(r permissions.Rule) bool { return r.Action == rule.Action })
		if taken && b.form.Keyed {
			rule.Action = secondKey(rule.Action)
		}
		rules = append(rules, rule)
	}
	return rules
}
