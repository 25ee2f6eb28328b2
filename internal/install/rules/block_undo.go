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
// edited is theirs from then on, and so are the agent's own with keepOwn.
func (b *block) undo(keepOwn bool) error {
	if b.node() == nil {
		return nil
	}
	for _, unit := range slices.Backward(b.units(permissions.Rules(b.was.Servers))) {
		b.removeUnit(unit)
	}
	if !keepOwn {
		b.removeOwn()
	}
	return b.reinsert()
}

func (b *block) removeUnit(unit permissions.Rules) {
	items := b.withAction(unit[0].Action)
	for _, it := range slices.Backward(items) {
		if sameRules(b.rulesOf(it), unit) {
			b.node().Remove(it)
			return
		}
	}
	for _, it := range slices.Backward(items) {
		if b.form.Holds(it, unit[0]) {
			b.reclaimed[it] = true
			return
		}
	}
}

// removeOwn goes by action: the user had no rule for one when we wrote ours, so any difference is their edit.
func (b *block) removeOwn() {
	written := map[string]permissions.Rules{}
	var actions []string
	for _, rule := range b.was.Own {
		if written[rule.Action] == nil {
			actions = append(actions, rule.Action)
		}
		written[rule.Action] = append(written[rule.Action], rule)
	}
	for _, action := range actions {
		if items := b.withAction(action); sameRules(b.rulesOf(items...), written[action]) {
			for _, it := range items {
				b.node().Remove(it)
			}
		}
	}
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
