package rules

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// finish removes what is leaving and records the block. Where the rules come out as
// they were, the file keeps its bytes: the user's comments on ours, and their order.
func (b *block) finish() (drift Drift, changed bool) {
	if b.now.Displaced == nil {
		b.now.Displaced = b.displaced()
	}
	node := b.node()
	if theirs := permissions.Rules(b.now.Theirs); theirs != nil {
		b.now.Theirs = owned.StoredRules(theirs.Without(theirs.Without(b.rulesOf(node.Items()...))))
	}
	// From the end, so that no item's comments come to lie before another that is leaving.
	for _, it := range slices.Backward(node.Items()) {
		if b.leaving[it] {
			node.Remove(it)
		}
	}
	owned.BlocksOf(b.config)[owned.Pointer(b.keys...)] = b.now
	if len(b.now.Own)+len(b.now.Servers)+len(b.now.Policy)+len(b.now.Displaced) == 0 {
		delete(owned.BlocksOf(b.config), owned.Pointer(b.keys...))
	}
	if node == nil {
		return Drift{}, false
	}
	was, now := b.rulesIn(b.before), b.rulesIn(node)
	holder := b.config.Root().Get(b.keys[:len(b.keys)-1]...)
	if b.before.Kind() == node.Kind() && b.before.Len() == node.Len() && equivalent(was, now) {
		holder.Replace(holder.Member(b.keys[len(b.keys)-1]), b.before)
		return Drift{}, false
	}
	if patched := b.patched(node); patched != nil {
		holder.Replace(holder.Member(b.keys[len(b.keys)-1]), patched)
	}
	return Drift{Agent: b.agent(), File: b.config.Path, Line: b.before.Line(), Missing: now.Without(was), Extra: was.Without(now)}, true
}

// equivalent reports whether b is a with only such rules swapped as cannot disagree on a call, even on Windows.
func equivalent(a, b permissions.Rules) bool {
	a = slices.Clone(a)
	for _, rule := range b {
		at := slices.IndexFunc(a, rule.Same)
		if at < 0 || slices.ContainsFunc(a[:at], func(r permissions.Rule) bool { return r.Effect != rule.Effect && r.Folded().Overlaps(rule.Folded()) }) {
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

// Drift is a block of rules that a plan changes.
type Drift struct {
	Agent string // "" for the top-level rules
	File  string
	Line  int // 0 while the block does not exist
	// With nothing Missing or Extra, the order is wrong.
	Missing, Extra permissions.Rules
}

// patched is the block as the run found it with just the items changed that differ in node, so
// that what the user has written since keeps its place. It is nil when that would not decide alike.
func (b *block) patched(node *jsonc.Node) *jsonc.Node {
	if b.before.Kind() != node.Kind() || len(b.was.Servers) == 0 || len(b.now.Servers) == 0 || len(node.Comments()) != len(b.before.Comments()) {
		return nil
	}
	text := func(it *jsonc.Item) string { return it.Key() + it.Value.JSON() }
	patched, old := b.before.Clone(), map[string]*jsonc.Item{}
	for _, it := range patched.Items() {
		if old[text(it)] != nil {
			return nil
		}
		old[text(it)] = it
	}
	var previous *jsonc.Item
	for _, it := range node.Clone().Items() {
		if kept := old[text(it)]; kept != nil {
			delete(old, text(it))
			previous = kept
			continue
		}
		patched.Insert(patched.Index(previous)+1, it)
		previous = it
	}
	for _, it := range slices.Backward(patched.Items()) {
		if old[text(it)] == it {
			patched.Remove(it)
		}
	}
	if len(patched.Comments()) != len(node.Comments()) || !equivalent(b.rulesIn(patched), b.rulesIn(node)) {
		return nil
	}
	return patched
}
