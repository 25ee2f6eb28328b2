package install

import (
	"slices"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// block is one `permission` object or `permissions` array. Each run takes our
// rules out of it, so that what is left is the user's, and then writes them anew.
type block struct {
	config *Config
	keys   []string

	before *jsonc.Node // as the run found it
	was    blockRecord
	// reclaimed are the user's items that we displaced before, or that they made by editing ours.
	reclaimed map[*jsonc.Item]bool
	leaving   map[*jsonc.Item]bool
	now       blockRecord
}

type blockRecord struct {
	// Own stand before the user's rules, and Servers after them.
	Own       storedRules `json:"own,omitempty"`
	Servers   storedRules `json:"servers,omitempty"`
	Displaced []displaced `json:"displaced,omitempty"`
}

// displaced is an item of the user's, as they wrote it, and its place among their others.
type displaced struct {
	Source string `json:"text"`
	Index  int    `json:"index"`
	After  string `json:"after,omitempty"`
}

// ruleKeys are the keys of a block in each form.
var ruleKeys = [...]string{permissions.V1: "permission", permissions.V2: "permissions"}

func (c *Config) block(keys ...string) *block {
	return &block{
		config: c, keys: keys, before: c.Root().Get(keys...).Clone(), was: c.record.Blocks[pointer(keys...)],
		reclaimed: map[*jsonc.Item]bool{}, leaving: map[*jsonc.Item]bool{},
	}
}

func (b *block) form() permissions.Host {
	if len(b.keys) > 0 && b.keys[len(b.keys)-1] == ruleKeys[permissions.V2] {
		return permissions.V2
	}
	return permissions.V1
}

func (b *block) kind() jsonc.Kind {
	if b.form() == permissions.V2 {
		return jsonc.Array
	}
	return jsonc.Object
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
	if node := b.config.Root().Get(b.keys...); node.Kind() == b.kind() {
		return node
	}
	return nil
}

func (b *block) rulesOf(items ...*jsonc.Item) (rules permissions.Rules) {
	for _, it := range items {
		rules = append(rules, opencode.FormOf(b.form()).Rules(b.config.Path, it)...)
	}
	return rules
}

// effective are a container's items as the hosts read them.
func (b *block) effective(node *jsonc.Node) []*jsonc.Item {
	if b.form() == permissions.V1 {
		return node.Members()
	}
	return node.Items()
}

func (b *block) rulesIn(node *jsonc.Node) permissions.Rules { return b.rulesOf(b.effective(node)...) }

// displace marks an item to leave, with every repeat of its key.
func (b *block) displace(it *jsonc.Item) {
	for _, other := range b.withAction(b.actionOf(it)) {
		if other == it || b.form() == permissions.V1 {
			b.leaving[other] = true
		}
	}
}

func (b *block) actionOf(it *jsonc.Item) string {
	if b.form() == permissions.V1 {
		return it.Key()
	}
	return it.Value.Get("action").Text()
}

func (b *block) withAction(action string) (items []*jsonc.Item) {
	for _, it := range b.node().Items() {
		if b.actionOf(it) == action {
			items = append(items, it)
		}
	}
	return items
}

// staying are the user's rules that are not being displaced.
func (b *block) staying() permissions.Rules {
	return b.rulesOf(slices.DeleteFunc(b.effective(b.node()), func(it *jsonc.Item) bool { return b.leaving[it] })...)
}

// units are the rules of each item that they take in this form.
func (b *block) units(rules permissions.Rules) []permissions.Rules {
	if b.form() == permissions.V1 {
		groups, _ := rules.Object()
		return groups
	}
	return slices.Collect(slices.Chunk(rules, 1))
}

func sameRule(a, b permissions.Rule) bool { return samePatterns(a, b) && a.Effect == b.Effect }

func samePatterns(a, b permissions.Rule) bool {
	return a.Action == b.Action && a.Resource == b.Resource
}

func sameRules(a, b permissions.Rules) bool { return slices.EqualFunc(a, b, sameRule) }
