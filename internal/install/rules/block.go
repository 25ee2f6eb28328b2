package rules

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// block is one `permission` object or `permissions` array. Each run takes our
// rules out of it, so that what is left is the user's, and then writes them anew.
type block struct {
	config *owned.Config
	keys   []string
	form   *opencode.Form

	before *jsonc.Node // as the run found it
	was    owned.BlockRecord
	// reclaimed are the user's items that we displaced before, or that they made by editing ours.
	reclaimed map[*jsonc.Item]bool
	leaving   map[*jsonc.Item]bool
	// ceded are the actions that the user had looser rules for before Pantheon came.
	ceded []string
	// ownLast says that a rule which the user added would loosen the agent's own, if those stood first.
	ownLast bool
	now     owned.BlockRecord
}

func newBlock(c *owned.Config, keys ...string) *block {
	return &block{
		config: c, keys: keys, form: owned.FormAt(keys), before: c.Root().Get(keys...).Clone(), was: owned.BlocksOf(c)[owned.Pointer(keys...)],
		reclaimed: map[*jsonc.Item]bool{}, leaving: map[*jsonc.Item]bool{},
	}
}

// agent is "" for the top-level rules.
func (b *block) agent() string {
	if len(b.keys) < 3 {
		return ""
	}
	return b.keys[1]
}

// node is nil while the block is missing or is no container.
func (b *block) node() *jsonc.Node {
	if node := b.config.Root().Get(b.keys...); node.Kind() == b.form.Kind {
		return node
	}
	return nil
}

func (b *block) rulesOf(items ...*jsonc.Item) permissions.Rules {
	return b.form.AllRules(b.config.Path, items...)
}

func (b *block) units(rules permissions.Rules) []permissions.Rules {
	units, _ := b.form.Units(rules)
	return units
}

func (b *block) rulesIn(node *jsonc.Node) permissions.Rules { return b.rulesOf(b.form.Items(node)...) }

// displace marks an item to leave, with every repeat of its key.
func (b *block) displace(it *jsonc.Item) {
	for _, other := range b.withAction(b.form.Action(it)) {
		if other == it || b.form.Keyed {
			b.leaving[other] = true
		}
	}
}

func (b *block) withAction(action string) (items []*jsonc.Item) {
	for _, it := range b.node().Items() {
		if b.form.Action(it) == action {
			items = append(items, it)
		}
	}
	return items
}

// staying are the user's rules that are not being displaced.
func (b *block) staying() permissions.Rules {
	return b.rulesOf(slices.DeleteFunc(b.form.Items(b.node()), func(it *jsonc.Item) bool { return b.leaving[it] })...)
}

func sameRules(a, b permissions.Rules) bool { return slices.EqualFunc(a, b, permissions.Rule.Same) }
