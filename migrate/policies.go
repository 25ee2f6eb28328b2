package migrate

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// policiesToV1 writes policies that only choose providers by name as the list that
// OpenCode 1 has for that. Others go to the top level: under experimental, it refuses to start on them.
func (c *converter) policiesToV1(root *jsonc.Node) {
	if experimental := root.Get("experimental"); experimental.Get("policies").Kind() == jsonc.Array && absentOr(root.Get("policies"), jsonc.Array) {
		const lifted = "experimental.policies"
		c.lift(root, "experimental", "policies", lifted)
		joinLists(root, lifted, "policies", true)
	}
	list := root.Get("policies")
	if list.Kind() != jsonc.Array || root.Get("enabled_providers") != nil || root.Get("disabled_providers") != nil {
		return
	}
	var rules permissions.Rules
	for _, element := range list.Items() {
		rule := permissions.Rule{
			Action: element.Value.Get("action").Text(), Resource: element.Value.Get("resource").Text(),
			Effect: permissions.Effect(element.Value.Get("effect").Text()),
		}
		if rule.Action != "provider.use" || !rule.Effect.Valid() || rule.Resource != permissions.Any && strings.ContainsAny(rule.Resource, "*?") {
			return
		}
		rules = append(rules, rule)
	}
	decide := func(provider string) permissions.Effect { return rules.Decide("provider.use", provider).Effect }
	var exceptions []string
	for _, rule := range rules {
		if decide(rule.Resource) != decide(permissions.Any) && !slices.Contains(exceptions, rule.Resource) {
			exceptions = append(exceptions, rule.Resource)
		}
	}
	key := "disabled_providers"
	if decide(permissions.Any) == permissions.Deny {
		key = "enabled_providers"
	}
	replace(root, c.rename(root, "policies", key), jsonc.NewStrings(exceptions...))
}
