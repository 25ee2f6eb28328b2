package migrate

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// validRules reports whether the hosts accept all that holder has under the keys.
func (c *converter) validRules(holder *jsonc.Node, keys ...string) bool {
	return c.valid(holder, func(key string) bool { return slices.Contains(keys, key) })
}

// valid reports whether the hosts accept those fields of an agent or config that count.
func (c *converter) valid(holder *jsonc.Node, counts func(key string) bool) bool {
	_, problems := opencode.OwnRules(c.file, subset(holder, counts))
	for _, problem := range problems {
		c.malformed(place("", problem.Line), problem.Message)
	}
	return len(problems) == 0
}

func subset(object *jsonc.Node, counts func(key string) bool) *jsonc.Node {
	return jsonc.NewObject(slices.DeleteFunc(object.Members(), func(it *jsonc.Item) bool { return !counts(it.Key()) })...)
}

// topRulesToV2 keeps the host's order: tools, permission, permissions.
func (c *converter) topRulesToV2(root *jsonc.Node) (converted int) {
	if cmp.Or(root.Get("tools"), root.Get("permission")) == nil || !c.validRules(root, "tools", "permission", "permissions") {
		return 0
	}
	toolsAsEffects(root.Get("tools"))
	for _, key := range []string{"permission", "tools"} {
		converted += objectToList(root, key, c.literal && key != "tools")
	}
	return converted
}

// agentRulesToV2 first makes one object of tools and permission, as both hosts do for an agent.
func (c *converter) agentRulesToV2(fields *jsonc.Node) {
	if tools := only(fields, "tools"); tools != nil {
		toolsAsEffects(tools.Value)
		for _, it := range tools.Value.Items() {
			if it.Key() == "write" || it.Key() == "patch" {
				it.Rename("edit")
			}
		}
		if own := only(fields, "permission"); own != nil {
			deduplicated(asObject(fields, own))
		}
		joinLists(fields, "tools", "permission", true)
	}
	objectToList(fields, "permission", c.literal)
}

func toolsAsEffects(tools *jsonc.Node) {
	for _, it := range deduplicated(tools) {
		effect := permissions.Deny
		if it.Value.Is(true) {
			effect = permissions.Allow
		}
		setText(tools, it, string(effect))
	}
}

// asObject spells out a lone effect, which stands for every action.
func asObject(holder *jsonc.Node, it *jsonc.Item) *jsonc.Node {
	if it.Value.Kind() == jsonc.String {
		holder.Replace(it, jsonc.NewObject(jsonc.Member(permissions.Any, jsonc.NewString(it.Value.Text()))))
	}
	return it.Value
}

// objectToList puts an object's rules at the start of holder's permissions, and counts them.
func objectToList(holder *jsonc.Node, key string, literal bool) int {
	it := only(holder, key)
	if it == nil {
		return 0
	}
	object := asObject(holder, it)
	for _, member := range deduplicated(object) {
		name := member.Key()
		if !literal || !slices.Contains(action.Find(name).Aliases, name) {
			name = permissions.V2.Action(name)
		}
		if !isObject(member.Value) {
			object.Replace(member, ruleObject(name, permissions.Any, member.Value))
			continue
		}
		for _, resource := range deduplicated(member.Value) {
			member.Value.Replace(resource, ruleObject(name, resource.Key(), resource.Value))
		}
		unwrap(object, member)
	}
	count := object.Len()
	retype(holder, it, jsonc.NewArray())
	dropIfEmpty(holder, key)
	joinLists(holder, key, "permissions", true)
	return count
}

func ruleObject(action, resource string, effect *jsonc.Node) *jsonc.Node {
	return opencode.ListForm.Item(permissions.Rules{{Action: action, Resource: resource, Effect: permissions.Effect(effect.Text())}}).Value
}

// topRulesToV1 joins all three keys as OpenCode 2 does, the only host that reads such a file.
func (c *converter) topRulesToV1(root *jsonc.Node) int {
	if root.Get("permissions") == nil || !c.validRules(root, "tools", "permission", "permissions") {
		return 0
	}
	if root.Get("permissions").Len() > 0 {
		c.topRulesToV2(root)
	}
	return c.listToObject(root)
}

// listToObject turns holder's permissions into its permission, and counts the rules.
func (c *converter) listToObject(holder *jsonc.Node) int {
	dropIfEmpty(holder, "permissions")
	it := c.rename(holder, "permissions", "permission")
	if it == nil {
		return 0
	}
	elements := it.Value.Items()
	rules := make(permissions.Rules, len(elements))
	for i, element := range elements {
		// Source.Line is the way back from a regrouped rule to its element and comments.
		rules[i] = permissions.Rule{
			Action: permissions.Key(element.Value.Get("action").Text()), Resource: element.Value.Get("resource").Text(),
			Effect: permissions.Effect(element.Value.Get("effect").Text()), Source: permissions.Source{Line: i},
		}
	}
	groups, exact := rules.Object()
	if !exact {
		c.lose(it, "rules for overlapping actions alternate, and an object names each action once")
	}
	for i, group := range groups {
		groups[i] = c.withoutPatterns(group, elements)
	}
	retype(holder, it, jsonc.NewObject())
	regroup(it.Value, elements, groups)
	return len(rules)
}

// withoutPatterns gives an action that OpenCode 1 judges as a whole the strictest effect of its rules.
func (c *converter) withoutPatterns(group permissions.Rules, elements []*jsonc.Item) permissions.Rules {
	if !action.Find(group[0].Action).Is(action.NoPatterns) {
		return group
	}
	for i, rule := range slices.Backward(group) {
		if rule.Resource == permissions.Any {
			group = group[i:]
			break
		}
	}
	strictest := group[0]
	for _, rule := range group {
		if strictest.Effect.Looser(rule.Effect) {
			strictest = rule
		}
		if rule.Resource != permissions.Any {
			at := place(rule.Action, elements[rule.Source.Line].Line())
			c.lose(at, "OpenCode 1 takes no patterns for this action; it gets the strictest of their effects")
		}
	}
	if strictest.Effect == permissions.Allow && group[0].Resource != permissions.Any {
		return nil // an allow for some resources must not become one for all
	}
	strictest.Resource = permissions.Any
	return permissions.Rules{strictest}
}

// regroup turns the elements that object holds into the members that groups describe.
func regroup(object *jsonc.Node, elements []*jsonc.Item, groups []permissions.Rules) {
	unused := make(map[*jsonc.Item]bool, len(elements))
	for _, rule := range slices.Concat(groups...) {
		unused[elements[rule.Source.Line]] = true
	}
	for _, element := range elements {
		if !unused[element] {
			object.Remove(element)
		}
	}
	member := func(key string, rule permissions.Rule) *jsonc.Item {
		effect, element := jsonc.NewString(string(rule.Effect)), elements[rule.Source.Line]
		if !unused[element] {
			return jsonc.Member(key, effect)
		}
		delete(unused, element)
		replace(object, element, effect)
		object.Detach(element).Rename(key)
		return element
	}
	for _, group := range groups {
		if len(group) == 1 && group[0].Resource == permissions.Any {
			object.Append(member(group[0].Action, group[0]))
		} else if len(group) > 0 {
			resources := jsonc.NewObject()
			for _, rule := range group {
				resources.Append(member(rule.Resource, rule))
			}
			object.Append(jsonc.Member(group[0].Action, resources))
		}
	}
}
