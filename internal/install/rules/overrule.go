package rules

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// overrule makes the agent's file the truth for each of its blocks. It runs before the ceiling
// is taken, so that a stale rule of ours, as a merge leaves one, never counts as the user's.
func (e *edit) overrule(agent *roster.Agent, name string, form *opencode.Form) error {
	targets, err := e.targets(name, form)
	if err != nil {
		return err
	}
	for _, b := range targets {
		// A block that is one word becomes the object that it stands for.
		if b.before.Kind() == jsonc.String {
			if _, err := b.config.Container(b.form.Kind, b.keys...); err != nil {
				return err
			}
		}
	}
	for _, b := range e.existing(name) {
		e.judge(agent, b)
	}
	return nil
}

func (e *edit) judge(agent *roster.Agent, b *block) {
	earlier := e.Lock.Agents[agent.Name]
	b.now.Former = formerRules(permissions.Rules(b.was.Former), permissions.Rules(earlier.Own).Renamed(b.form.Spell), agent.Own.Renamed(b.form.Spell))
	if b.node().Len() == 0 {
		return // as it mostly is once our rules are out
	}
	grants := grantsOf(e.State, agent)
	isRuled, own := about(serversOf(grants)), agent.Own.Renamed(permissions.V2.Action)
	wanted := wantedRules(b.form, agent.Own, grants)
	known := len(b.was.Own)+len(b.was.Servers)+len(b.was.Theirs) > 0
	lost := !known && e.wasInstalled(b)
	// A block that lacks a rule of ours may be another branch's, with rules that its file no longer has.
	differs := len(permissions.Rules(slices.Concat(b.was.Own, b.was.Servers)).Without(b.rulesIn(b.before))) > 0
	// A migration takes our rules out and writes them anew, which makes no later grant the user's.
	cameLater := func(rule permissions.Rule) bool {
		theirs, lifted := e.Lifted[b.agent()]
		return lifted && isRuled(rule) && rule.Effect == permissions.Allow && !slices.ContainsFunc(theirs, rule.Same)
	}
	for _, it := range b.node().Items() {
		rules := b.rulesOf(it)
		if len(rules) == 0 && b.wroteAction(b.form.Action(it)) {
			b.node().Remove(it)
		}
		for _, rule := range rules {
			switch {
			case b.leaving[it]:
			case it.Line() == 0 && b.reclaimed[it] && isRuled(rule) && !slices.ContainsFunc(b.was.Theirs, rule.Same) && e.Settings.Revision > 0:
				// The lock has it among the displaced. It came after us, so it may limit and never lift.
				if rule.Effect != permissions.Deny && e.lifts(b, rule) {
					b.displace(it)
				}
			case !known && !lost && !cameLater(rule) || it.Line() == 0 && b.reclaimed[it] || e.wasTheirs(b, rule):
				if rule.Effect != permissions.Deny {
					b.keepTheirs(own, rule, isRuled(rule))
				}
			case isRuled(rule) && rule.Effect != permissions.Deny && !wanted[bare(rule)] && !e.isLowered(b, wanted, rule) && e.lifts(b, rule):
				b.removeRule(it, rule) // no file tells it from a grant that another branch made under another ceiling
				e.notes.overruled.add(rule, agent.Name, rule.Action)
			case wanted[bare(rule)] && (lost || e.opens(b, rule)), e.isLowered(b, wanted, rule):
				b.removeRule(it, rule) // ours, from an install that this lock does not know
			case isRuled(rule) && rule.Effect == permissions.Allow && allowlist.Covers(agent.Allowlist, rule):
				b.removeRule(it, rule) // the grant says the same, and obeys a limit that the user sets later
			case isRuled(rule) && rule.Effect == permissions.Allow && (lost || differs || allowlist.Covers(earlier.Allowlist, rule)):
				b.removeRule(it, rule) // kept among the displaced, another branch's grant would come back as the user's
				e.Report(undeclared(agent, rule))
			case isRuled(rule) || rule.Effect == permissions.Deny:
			case b.loosensOurs(rule), slices.ContainsFunc(b.was.Former, rule.Same) && e.opens(b, rule), differs && e.lifts(b, rule), !b.fitUnder(own, rule):
				b.removeRule(it, rule)
				// If the user meant it, it stays when they write it again.
				b.now.Former = slices.DeleteFunc(b.now.Former, rule.Same)
				e.notes.overruled.add(rule, agent.Name, rule.Action)
			}
		}
	}
}

// keepTheirs leaves the user the whole action when their rule is looser than own.
func (b *block) keepTheirs(own permissions.Rules, rule permissions.Rule, ruled bool) {
	b.now.Theirs = append(b.now.Theirs, bare(rule))
	if _, lowered := (permissions.Rules{rule}).Renamed(permissions.V2.Action).Under(own); len(lowered) > 0 && !ruled {
		b.ceded = append(b.ceded, rule.Action)
	}
}

func bare(rule permissions.Rule) permissions.Rule {
	rule.Source = permissions.Source{}
	return rule
}

// wantedRules are what we would write with no ceiling.
func wantedRules(form *opencode.Form, own permissions.Rules, grants []permissions.Grant) map[permissions.Rule]bool {
	rules := own.Renamed(form.Spell)
	for _, grant := range grants {
		if rules = append(rules, grant.Rules()...); grant.Server == catalog.Resources && !grant.All {
			rules = append(rules, grant.Server.ResourceRules()...)
		}
	}
	wanted := map[permissions.Rule]bool{}
	for _, rule := range rules {
		wanted[bare(rule)] = true
	}
	return wanted
}

// wasInstalled knows a block that an install wrote by a rule for each of the five, there and at the top level.
func (e *edit) wasInstalled(b *block) bool {
	rulesAll := func(rules permissions.Rules) bool {
		return !slices.ContainsFunc(catalog.Keys(), func(server permissions.Server) bool {
			return !slices.Contains(e.Choices().Foreign, string(server)) && !slices.ContainsFunc(rules, func(r permissions.Rule) bool { return r.Action == server.Wildcard() })
		})
	}
	return rulesAll(b.staying()) && slices.ContainsFunc(e.existing(""), func(top *block) bool { return rulesAll(top.rulesIn(top.before)) })
}

// reclaimTop takes back each top-level deny of ours that the lock has forgotten. It knows one by
// an installed block that opens the server, which no install writes under a deny of the user's.
func (e *edit) reclaimTop(form *opencode.Form) {
	for _, top := range e.existing("") {
		if len(top.was.Servers) > 0 {
			return
		}
	}
	var opened permissions.Rules
	for _, agent := range e.agents {
		for _, name := range agent.Names(form) {
			for _, b := range e.existing(name) {
				if rules := b.rulesIn(b.before); len(b.was.Servers) > 0 || e.wasInstalled(b) {
					opened = append(opened, rules.Without(permissions.Rules(b.was.Theirs))...)
				}
			}
		}
	}
	for _, server := range e.ClosedServers() {
		deny, isAbout := permissions.Deny.For(server.Wildcard()), about([]permissions.Server{server})
		if !slices.ContainsFunc(opened, func(r permissions.Rule) bool { return r.Effect != permissions.Deny && isAbout(r) }) {
			continue
		}
		for _, top := range e.existing("") {
			for _, it := range top.withAction(deny.Action) {
				if sameRules(top.rulesOf(it), permissions.Rules{deny}) {
					top.node().Remove(it)
				}
			}
		}
	}
}

// wasTheirs reads an older lock as it was meant: each key that is not ours was left to the user.
func (e *edit) wasTheirs(b *block, rule permissions.Rule) bool {
	return slices.ContainsFunc(b.was.Theirs, rule.Same) || e.Settings.Revision == 0 && len(b.was.Servers) > 0 && !b.wroteAction(rule.Action)
}

// opens reports whether the rule could lift one of the user's. Any other is safer left as theirs.
func (e *edit) opens(b *block, rule permissions.Rule) bool {
	return rule.Effect == permissions.Allow || e.lifts(b, rule)
}

// isLowered reports whether the rule is an ask that the user's other rules make of a wanted allow.
func (e *edit) isLowered(b *block, wanted map[permissions.Rule]bool, rule permissions.Rule) bool {
	allow := permissions.Rule{Action: rule.Action, Resource: rule.Resource, Effect: permissions.Allow}
	if rule.Effect != permissions.Ask || !wanted[allow] {
		return false
	}
	return !slices.ContainsFunc(e.unjudged().rules(b.agent(), b.form), func(view permissions.Rules) bool {
		capped, _ := permissions.Rules{allow}.Under(view.Without(permissions.Rules{rule}))
		return slices.ContainsFunc(capped, func(r permissions.Rule) bool { return r.Effect == permissions.Allow })
	})
}

// lifts reports whether the rule is looser than the user's other ones for the block's agent.
func (e *edit) lifts(b *block, rule permissions.Rule) bool {
	var limits []permissions.Rules
	for _, view := range e.unjudged().rules(b.agent(), b.form) {
		limits = append(limits, view.Without(permissions.Rules{rule}))
	}
	_, lowered := under(permissions.Rules{rule}, withIntended(limits, catalog.Keys())...)
	return len(lowered) > 0
}

// formerRules adds the allows and asks that the file has just dropped, and keeps the latest few.
func formerRules(former, before, now permissions.Rules) owned.StoredRules {
	const most = 20
	former = slices.DeleteFunc(slices.Concat(former, before.Without(former)).Without(now), func(r permissions.Rule) bool { return r.Effect == permissions.Deny })
	return owned.StoredRules(former[max(0, len(former)-most):])
}

func (b *block) wroteAction(action string) bool {
	return slices.ContainsFunc(b.was.Own, func(r permissions.Rule) bool { return r.Action == action })
}

func (b *block) loosensOurs(rule permissions.Rule) bool {
	return slices.ContainsFunc(b.was.Own, func(r permissions.Rule) bool {
		return r.Action == rule.Action && r.Resource == rule.Resource && rule.Effect.Looser(r.Effect)
	})
}

// fitUnder is false for a rule that only loosens own. One that does so in part stays, and own will follow it.
func (b *block) fitUnder(own permissions.Rules, rule permissions.Rule) bool {
	rule.Action = permissions.V2.Action(rule.Action)
	capped, lowered := permissions.Rules{rule}.Under(own)
	fits := len(capped) > 0 && capped[0].Same(rule)
	b.ownLast = b.ownLast || fits && len(lowered) > 0
	return fits
}
