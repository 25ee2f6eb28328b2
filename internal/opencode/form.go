package opencode

import (
	"slices"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Form is one way to write rules and agents in a file. Code asks it what to do, never which one it is.
type Form struct {
	// Host brought the form in; later hosts read it too.
	Host permissions.Host
	// The keys of a block of rules, of a config's agents, and of an agent's off switch.
	RulesKey, AgentsKey, SwitchKey string
	// Kind is that of a block.
	Kind jsonc.Kind
	// Keyed says that an action has one item in a block, and that OpenCode 1 merges files by it.
	Keyed bool
	// Shelf is where a config that is told to be in this form has its servers.
	Shelf Shelf
	layout
}

// layout is how a block holds rules.
type layout interface {
	// Items are those of a block that the hosts read.
	Items(block *jsonc.Node) []*jsonc.Item
	Action(item *jsonc.Item) string
	// Rules are an item's valid rules, as written.
	Rules(file string, item *jsonc.Item) permissions.Rules
	// Holds reports whether the item is the place for a rule with these patterns.
	Holds(item *jsonc.Item, rule permissions.Rule) bool
	// Units groups rules by the item that they take; exact is false when no order keeps every decision.
	Units(rules permissions.Rules) (units []permissions.Rules, exact bool)
	Item(unit permissions.Rules) *jsonc.Item
	// Spell is the form's word for an action, given either form's.
	Spell(action string) string
}

// The forms: `permission` objects, which both hosts read, and `permissions` lists.
var (
	ObjectForm = &Form{permissions.V1, "permission", "agent", "disable", jsonc.Object, true, Flat, objectLayout{}}
	ListForm   = &Form{permissions.V2, "permissions", "agents", "disabled", jsonc.Array, false, Native, listLayout{}}
	Forms      = []*Form{ObjectForm, ListForm}
)

// FormOf is the form that a host brought in; nil for no host.
func FormOf(host permissions.Host) *Form {
	return formWhere(func(f *Form) bool { return f.Host == host })
}

// FormUnder is the form of the block under that key; nil for another key.
func FormUnder(key string) *Form { return formWhere(func(f *Form) bool { return f.RulesKey == key }) }

func formWhere(fits func(*Form) bool) *Form {
	if at := slices.IndexFunc(Forms, fits); at >= 0 {
		return Forms[at]
	}
	return nil
}

// FormIn is the newest form that a config uses.
func FormIn(config *jsonc.Node) *Form {
	if config.Get(ListForm.AgentsKey) != nil || len(V2RuleKeys(config)) > 0 {
		return ListForm
	}
	return ObjectForm
}

// ReadBy reports whether a host takes rules in this form.
func (f *Form) ReadBy(host permissions.Host) bool { return host >= f.Host }

// AllRules are those of the items, as written.
func (f *Form) AllRules(file string, items ...*jsonc.Item) (rules permissions.Rules) {
	for _, item := range items {
		rules = append(rules, f.Rules(file, item)...)
	}
	return rules
}

// Holder is a key under which a config has agents, and the form that they take there.
type Holder struct {
	Key  string
	Form *Form
}

// Holders are in the order in which V2 lets them win.
var Holders = []Holder{{"agent", ObjectForm}, {"mode", ObjectForm}, {"agents", ListForm}}

type objectLayout struct{}

func (objectLayout) Items(block *jsonc.Node) []*jsonc.Item { return block.Members() }
func (objectLayout) Action(item *jsonc.Item) string        { return item.Key() }
func (objectLayout) Spell(action string) string            { return permissions.Key(action) }

func (objectLayout) Rules(file string, item *jsonc.Item) permissions.Rules {
	return (&reader{file: file}).key(item).rules
}

func (objectLayout) Holds(item *jsonc.Item, rule permissions.Rule) bool {
	return item.Key() == rule.Action
}

func (objectLayout) Units(rules permissions.Rules) ([]permissions.Rules, bool) { return rules.Object() }

func (objectLayout) Item(unit permissions.Rules) *jsonc.Item {
	if len(unit) == 1 && unit[0].Resource == permissions.Any {
		return jsonc.Member(unit[0].Action, jsonc.NewString(string(unit[0].Effect)))
	}
	resources := jsonc.NewObject()
	for _, rule := range unit {
		resources.Append(jsonc.Member(rule.Resource, jsonc.NewString(string(rule.Effect))))
	}
	return jsonc.Member(unit[0].Action, resources)
}

type listLayout struct{}

func (listLayout) Items(block *jsonc.Node) []*jsonc.Item { return block.Items() }
func (listLayout) Action(item *jsonc.Item) string        { return item.Value.Get("action").Text() }
func (listLayout) Spell(action string) string            { return permissions.V2.Action(action) }

func (listLayout) Rules(file string, item *jsonc.Item) permissions.Rules {
	return (&reader{file: file}).element(item)
}

func (l listLayout) Holds(item *jsonc.Item, rule permissions.Rule) bool {
	return l.Action(item) == rule.Action && item.Value.Get("resource").Text() == rule.Resource
}

func (listLayout) Units(rules permissions.Rules) ([]permissions.Rules, bool) {
	return slices.Collect(slices.Chunk(rules, 1)), true
}

func (listLayout) Item(unit permissions.Rules) *jsonc.Item {
	return jsonc.Element(jsonc.NewObject(
		jsonc.Member("action", jsonc.NewString(unit[0].Action)),
		jsonc.Member("resource", jsonc.NewString(unit[0].Resource)),
		jsonc.Member("effect", jsonc.NewString(string(unit[0].Effect))),
	).Inline())
}
