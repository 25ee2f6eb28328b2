package rules

import (
	"fmt"
	"slices"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// undo leaves the block with the user's rules alone. A rule of ours that they
// edited stays, for overrule to judge, and so do the agent's own with keepOwn.
func (b *block) undo(keepOwn bool) error {
	if b.node() == nil {
		return nil
	}
	b.removePolicy()
	byAction := map[string][]*jsonc.Item{}
	for _, it := range b.node().Items() {
		byAction[b.form.Action(it)] = append(byAction[b.form.Action(it)], it)
	}
	for _, unit := range slices.Backward(b.units(permissions.Rules(b.was.Servers))) {
		byAction[unit[0].Action] = b.removeUnit(unit, byAction[unit[0].Action])
	}
	if !keepOwn {
		b.removeOwn()
	}
	return b.reinsert()
}

// removeUnit returns those of the unit's action's items that are left.
func (b *block) removeUnit(unit permissions.Rules, items []*jsonc.Item) []*jsonc.Item {
	for i, it := range slices.Backward(items) {
		if sameRules(b.rulesOf(it), unit) {
			b.node().Remove(it)
			return slices.Delete(items, i, i+1)
		}
	}
	for _, it := range slices.Backward(items) {
		if b.form.Holds(it, unit[0]) {
			b.reclaimed[it] = true
			break
		}
	}
	return items
}

// removeOwn leaves whatever else the user has put under the same keys.
func (b *block) removeOwn() {
	written := map[string]permissions.Rules{}
	for _, rule := range b.was.Own {
		written[rule.Action] = append(written[rule.Action], rule)
	}
	for _, it := range slices.Backward(b.node().Items()) {
		action, rules := b.form.Action(it), b.rulesOf(it)
		if len(rules) > 0 && sameRules(rules, written[action]) {
			b.node().Remove(it)
			delete(written, action)
			continue
		}
		for _, rule := range slices.Backward(rules) {
			if at := slices.IndexFunc(written[action], rule.Same); at >= 0 {
				written[action] = slices.Delete(written[action], at, at+1)
				b.removeRule(it, rule)
			}
		}
	}
}

// removeRule takes one rule out of an item, and the item with its last one.
func (b *block) removeRule(it *jsonc.Item, rule permissions.Rule) {
	if b.form.Keyed && it.Value.Kind() == jsonc.Object {
		if it.Value.Delete(rule.Resource); it.Value.Len() > 0 {
			return
		}
	}
	b.node().Remove(it)
}

func (b *block) reinsert() error {
	// What the user has said since under the same key outranks what we kept for them.
	superseded := map[string]bool{}
	for _, it := range b.node().Items() {
		if len(b.was.Displaced) > 0 && (b.form.Keyed || b.reclaimed[it]) {
			superseded[b.form.Action(it)], superseded[legacy.Twin(b.form.Action(it))] = b.reclaimed[it], b.reclaimed[it]
		}
	}
	present := b.node().Members()
	for _, gone := range b.was.Displaced {
		it, err := b.node().Reinsert(b.placeOf(gone), gone.Source)
		if err != nil {
			return owned.DamagedLock("pantheon.lock", nil, fmt.Errorf("a rule kept for %s is not valid: %w", b.config.Path, err))
		}
		b.reclaimed[it] = true
		if superseded[b.form.Action(it)] || slices.ContainsFunc(present, func(other *jsonc.Item) bool { return other.Key() == it.Key() }) {
			b.node().Remove(it)
		}
	}
	return nil
}

// placeOf follows the item that stood before, since the user may have added rules.
func (b *block) placeOf(gone owned.Displaced) int {
	items := b.node().Items()
	index := min(max(gone.Index, 0), len(items))
	if index == 0 && gone.After == "" || index > 0 && b.nameOf(items[index-1]) == gone.After {
		return index
	}
	if before := slices.IndexFunc(items, func(it *jsonc.Item) bool { return b.nameOf(it) == gone.After }); before >= 0 {
		return before + 1
	}
	return index
}

func (b *block) nameOf(it *jsonc.Item) string {
	if rules := b.rulesOf(it); !b.form.Keyed && len(rules) > 0 {
		return owned.RuleText(rules[0])
	}
	return it.Key()
}
