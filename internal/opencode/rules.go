package opencode

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// key is one member of a `permission` object.
type key struct {
	name   string
	nested bool // its value is an object of resources
	rules  permissions.Rules
}

// object is a `permission` object, or a `tools` map read as one.
type object []key

func (o object) rules() (rules permissions.Rules) {
	for _, k := range o {
		rules = append(rules, k.rules...)
	}
	return rules
}

// merged gives a repeated key its later value at its first place. When deep,
// two objects of resources are merged in the same way.
func (o object) merged(later object, deep bool) object {
	o = slices.Clone(o)
	places := make(map[string]int, len(o))
	for i, k := range o {
		places[k.name] = i
	}
	for _, k := range later {
		place, seen := places[k.name]
		if !seen {
			places[k.name], o = len(o), append(o, k)
			continue
		}
		if deep && k.nested && o[place].nested {
			rules := slices.Clone(o[place].rules)
			for _, rule := range k.rules {
				if i := slices.IndexFunc(rules, func(r permissions.Rule) bool { return r.Resource == rule.Resource }); i >= 0 {
					rules[i] = rule
				} else {
					rules = append(rules, rule)
				}
			}
			k.rules = rules
		}
		o[place] = k
	}
	return o
}

// reader turns one file's values into rules, and collects those that a host would not accept.
type reader struct {
	file string
	bad  []finding.Finding
}

func (r *reader) reject(line int, fix, format string, args ...any) {
	r.bad = append(r.bad, finding.BadValue.Atf(r.file, line, format, args...).WithFix(fix))
}

func (r *reader) rule(action, resource string, value *jsonc.Node, line int) permissions.Rules {
	effect := permissions.Effect(value.Text())
	if HasPlaceholder(value.Text()) {
		// Its value differs by machine, so neither allow nor deny can be assumed.
		effect = permissions.Ask
	}
	if !effect.Valid() {
		r.reject(line, "Use allow, ask or deny.", "the rule for %s has no valid effect%s", action, suggest.Hint(value.Text(), []string{"allow", "ask", "deny"}))
		return nil
	}
	return permissions.Rules{{Action: action, Resource: resource, Effect: effect, Source: permissions.Source{File: r.file, Line: line}}}
}

func (r *reader) key(member *jsonc.Item) key {
	k := key{name: member.Key(), nested: member.Value.Kind() == jsonc.Object}
	if !k.nested {
		k.rules = r.rule(k.name, permissions.Any, member.Value, member.Line())
	}
	for _, resource := range member.Value.Members() {
		k.rules = append(k.rules, r.rule(k.name, resource.Key(), resource.Value, resource.Line())...)
	}
	return k
}

func (r *reader) object(value *jsonc.Node) (o object) {
	switch value.Kind() {
	case jsonc.Absent:
	case jsonc.String:
		o = object{{name: permissions.Any, rules: r.rule(permissions.Any, permissions.Any, value, value.Line())}}
	case jsonc.Object:
		for _, member := range value.Members() {
			o = append(o, r.key(member))
		}
	default:
		r.reject(value.Line(), `Write it as {"edit": "deny"}.`, "permission must map actions to allow, ask or deny")
	}
	return o
}

func (r *reader) tools(value *jsonc.Node) (o object) {
	if value != nil && value.Kind() != jsonc.Object {
		r.reject(value.Line(), "Map each tool to true or false, or use permission instead.", "tools must be a map, not a list or text")
	}
	for _, member := range value.Members() {
		if member.Value.Kind() != jsonc.Bool {
			r.reject(member.Line(), "Use true or false.", "tools.%s must be true or false", member.Key())
			continue
		}
		effect := permissions.Deny
		if member.Value.Is(true) {
			effect = permissions.Allow
		}
		o = append(o, key{name: member.Key(), rules: r.rule(member.Key(), permissions.Any, jsonc.NewString(string(effect)), member.Line())})
	}
	return o
}

// editsAsOne gives a `tools` map's write and patch to edit.
func (o object) editsAsOne() object {
	o = slices.Clone(o)
	for i, k := range o {
		if k.name == "write" || k.name == "patch" {
			o[i] = key{name: "edit", rules: k.rules.Renamed(permissions.V2.Action)}
		}
	}
	return object(nil).merged(o, false)
}

// agentObject is an agent's `tools` and `permission` as the one object that both hosts make of them.
func (r *reader) agentObject(fields *jsonc.Node) object {
	return r.tools(fields.Get("tools")).editsAsOne().merged(r.object(fields.Get("permission")), false)
}

func (r *reader) element(element *jsonc.Item) permissions.Rules {
	action, resource := element.Value.Get("action"), element.Value.Get("resource")
	if action.Kind() != jsonc.String || resource.Kind() != jsonc.String {
		r.reject(element.Line(), `Give it all three; the resource of an MCP tool is "*".`, "a rule needs action, resource and effect")
		return nil
	}
	return r.rule(action.Text(), resource.Text(), element.Value.Get("effect"), element.Line())
}

func (r *reader) array(value *jsonc.Node) (rules permissions.Rules) {
	if value != nil && value.Kind() != jsonc.Array {
		r.reject(value.Line(), `For a map of rules, the key is "permission".`, "permissions must be a list of {action, resource, effect}")
		return nil
	}
	for _, element := range value.Items() {
		rules = append(rules, r.element(element)...)
	}
	return rules
}

// OwnRules are an agent's `tools`, `permission` and `permissions` as one list in
// the keys of a `permission` object, and whatever a host would refuse in its fields.
func OwnRules(file string, fields *jsonc.Node) (permissions.Rules, []finding.Finding) {
	r := &reader{file: file}
	if hasNativeKey(fields) || fields.Get("model").Kind() == jsonc.Object {
		r.checkAgent(permissions.V2, setting.NativeAgent(), fields)
	} else {
		r.checkAgent(permissions.V2, setting.Agent(), fields)
	}
	rules := append(r.agentObject(fields).rules(), r.array(fields.Get("permissions")).Renamed(permissions.Key)...)
	return rules, r.bad
}
