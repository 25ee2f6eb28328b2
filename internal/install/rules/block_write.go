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
	b.now.Displaced = b.displaced()
	if err := b.writeOwn(own); err != nil {
		return err
	}
	for _, unit := range b.units(servers) {
		node.Append(b.form.Item(unit))
		b.now.Servers = append(b.now.Servers, unit...)
	}
	return nil
}

// writeOwn shares a key that the user has too, so that their patterns stay and do not freeze ours.
func (b *block) writeOwn(own permissions.Rules) error {
	theirs, node, front := b.staying(), b.node(), 0
	own = slices.DeleteFunc(slices.Clone(own), func(rule permissions.Rule) bool {
		return slices.Contains(b.ceded, rule.Action) || !b.ownLast && slices.ContainsFunc(theirs, func(r permissions.Rule) bool { return r.Action == rule.Action && r.Covers(rule) })
	})
	keys := map[string]*jsonc.Item{}
	for _, it := range node.Members() {
		if !b.leaving[it] {
			keys[it.Key()] = it
		}
	}
	for _, unit := range b.units(own) {
		switch it := keys[unit[0].Action]; {
		case it != nil:
			if err := b.share(it, unit); err != nil {
				return err
			}
			continue
		case b.ownLast:
			node.Append(b.form.Item(unit))
		default:
			node.Insert(front, b.form.Item(unit))
			front++
		}
		b.now.Own = append(b.now.Own, unit...)
	}
	return nil
}

// share puts our patterns before the user's under their key, or with ownLast after them.
func (b *block) share(it *jsonc.Item, unit permissions.Rules) error {
	theirs := b.rulesOf(it)
	if b.ownLast && it != b.node().Items()[b.node().Len()-1] {
		b.node().Append(b.node().Detach(it))
	}
	if len(theirs) == 0 || len(unit.Without(theirs)) == 0 && it.Value.Kind() != jsonc.Object {
		return nil // one word says it all, or the value is none that we can read
	}
	patterns, err := b.config.Container(jsonc.Object, append(slices.Clone(b.keys), it.Key())...)
	if err != nil {
		return err
	}
	for i, rule := range unit {
		member, at := patterns.Member(rule.Resource), i
		if member == nil {
			member = jsonc.Member(rule.Resource, jsonc.NewString(string(rule.Effect)))
			b.now.Own = append(b.now.Own, rule)
		} else {
			patterns.Detach(member)
		}
		if b.ownLast {
			at = patterns.Len()
		}
		patterns.Insert(at, member)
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
			if slices.ContainsFunc(all, rule.Same) && all.Give(rule) {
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
