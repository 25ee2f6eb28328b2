package rules

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

// Drift is a block of rules that a plan changes.
type Drift struct {
	Agent string // "" for the top-level rules
	File  string
	Line  int // 0 while the block does not exist
	// With nothing Missing or Extra, the order is wrong.
	Missing, Extra permissions.Rules
}

// dropGenerated displaces the rules that the original generated for these
// servers: each has a twin spelt with underscores. One that differs from its twin was edited, and stays.
func (b *block) dropGenerated(servers []permissions.Server) {
	items := b.form.Items(b.node())
	for _, server := range servers {
		prefix := server.Action("")
		twinPrefix := legacy.Twin(prefix)
		for _, twin := range items {
			if twinPrefix == prefix || !strings.HasPrefix(b.form.Action(twin), twinPrefix) {
				continue
			}
			named := func(it *jsonc.Item) bool {
				return !b.leaving[it] && strings.HasPrefix(b.form.Action(it), prefix) && legacy.Twin(b.form.Action(it)) == b.form.Action(twin)
			}
			if slices.ContainsFunc(items, named) {
				b.displace(twin)
			}
			if at := slices.IndexFunc(items, func(it *jsonc.Item) bool {
				return named(it) && sameRules(b.rulesOf(it).Renamed(legacy.Twin), b.rulesOf(twin))
			}); at >= 0 {
				b.displace(items[at])
			}
		}
	}
}

// write puts own before the user's rules and servers after them, taking over the keys that those need.
func (b *block) write(own, servers permissions.Rules) error {
	if len(own)+len(servers) == 0 {
		return nil
	}
	node, err := b.config.Container(b.form.Kind, b.keys...)
	if err != nil {
		return err
	}
	servers = b.takeOver(servers)
	b.now = owned.BlockRecord{Displaced: b.displaced()}
	for i, unit := range b.units(own) {
		node.Insert(i, b.form.Item(unit))
		b.now.Own = append(b.now.Own, unit...)
	}
	for _, unit := range b.units(servers) {
		node.Append(b.form.Item(unit))
		b.now.Servers = append(b.now.Servers, unit...)
	}
	return nil
}

// takeOver returns the rules still to write. A deny that the user has already stays theirs, where they can see it.
func (b *block) takeOver(rules permissions.Rules) (needed permissions.Rules) {
	if b.node().Len() == 0 {
		return rules
	}
	for _, rule := range rules {
		if rule.Effect != permissions.Deny {
			b.vacate(rule)
		}
	}
	for _, rule := range rules {
		if rule.Effect == permissions.Deny {
			all := append(b.staying(), needed...)
			if slices.ContainsFunc(all, rule.Same) && closes(all, rule) {
				continue
			}
			b.vacate(rule)
		}
		needed = append(needed, rule)
	}
	return needed
}

// vacate frees a rule's key. An array has no keys, so there only our own edited rule makes way.
func (b *block) vacate(rule permissions.Rule) {
	for _, it := range b.withAction(rule.Action) {
		if b.form.Holds(it, rule) && (b.form.Keyed || b.reclaimed[it]) {
			b.leaving[it] = true
		}
	}
}

// closes reports whether rules deny every call that rule matches.
func closes(rules permissions.Rules, rule permissions.Rule) bool {
	for _, r := range slices.Backward(rules) {
		if r.Effect != permissions.Deny && r.Overlaps(rule) {
			return false
		}
		if r.Effect == permissions.Deny && r.Covers(rule) {
			return true
		}
	}
	return false
}

func (b *block) displaced() (gone []owned.Displaced) {
	if len(b.leaving) == 0 {
		return nil
	}
	after := ""
	for i, it := range b.node().Items() {
		if b.leaving[it] {
			gone = append(gone, owned.Displaced{Source: string(textfile.WithLF([]byte(it.Source()))), Index: i, After: after})
		}
		after = b.nameOf(it)
	}
	return gone
}

// finish removes what is leaving and records the block. Where the rules come out as
// they were, the file keeps its bytes: the user's comments on ours, and their order.
func (b *block) finish() (drift Drift, changed bool) {
	if b.now.Displaced == nil {
		b.now.Displaced = b.displaced()
	}
	node := b.node()
	// From the end, so that no item's comments come to lie before another that is leaving.
	for _, it := range slices.Backward(node.Items()) {
		if b.leaving[it] {
			node.Remove(it)
		}
	}
	owned.BlocksOf(b.config)[owned.Pointer(b.keys...)] = b.now
	if len(b.now.Own)+len(b.now.Servers)+len(b.now.Displaced) == 0 {
		delete(owned.BlocksOf(b.config), owned.Pointer(b.keys...))
	}
	if node == nil {
		return Drift{}, false
	}
	was, now := b.rulesIn(b.before), b.rulesIn(node)
	if b.before.Kind() == node.Kind() && b.before.Len() == node.Len() && equivalent(was, now) {
		holder := b.config.Root().Get(b.keys[:len(b.keys)-1]...)
		holder.Replace(holder.Member(b.keys[len(b.keys)-1]), b.before)
		return Drift{}, false
	}
	return Drift{Agent: b.agent(), File: b.config.Path, Line: b.before.Line(), Missing: now.Without(was), Extra: was.Without(now)}, true
}

// equivalent reports whether b is a with only such rules swapped as cannot disagree on a call.
func equivalent(a, b permissions.Rules) bool {
	a = slices.Clone(a)
	for _, rule := range b {
		at := slices.IndexFunc(a, rule.Same)
		if at < 0 || slices.ContainsFunc(a[:at], func(r permissions.Rule) bool { return r.Effect != rule.Effect && r.Overlaps(rule) }) {
			return false
		}
		if at == 0 {
			a = a[1:]
		} else {
			a = slices.Delete(a, at, at+1)
		}
	}
	return len(a) == 0
}
