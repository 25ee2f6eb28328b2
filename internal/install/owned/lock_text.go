package owned

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pantheon/pantheon/permissions"
)

// StoredRules take one line each in the lock: the effect, the action, and the resource unless it is *.
type StoredRules permissions.Rules

func (rules StoredRules) MarshalJSON() ([]byte, error) {
	lines := make([]string, len(rules))
	for i, rule := range rules {
		lines[i] = RuleText(rule)
	}
	return json.Marshal(lines)
}

func (rules *StoredRules) UnmarshalJSON(data []byte) error {
	var lines []string
	if err := json.Unmarshal(data, &lines); err != nil {
		return err
	}
	*rules = slices.Grow(*rules, len(lines))
	for _, line := range lines {
		rule, ok := parseRuleText(line)
		if !ok {
			return fmt.Errorf("%q is not a rule", line)
		}
		*rules = append(*rules, rule)
	}
	return nil
}

// RuleText is a rule's line.
func RuleText(rule permissions.Rule) string {
	action := rule.Action
	if action == "" || strings.ContainsAny(action, ` "`) {
		action = strconv.Quote(action)
	}
	if rule.Resource == permissions.Any {
		return string(rule.Effect) + " " + action
	}
	return string(rule.Effect) + " " + action + " " + rule.Resource
}

func parseRuleText(text string) (permissions.Rule, bool) {
	effect, rest, _ := strings.Cut(text, " ")
	action, resource, hasResource := strings.Cut(rest, " ")
	if quoted, err := strconv.QuotedPrefix(rest); err == nil && rest[0] == '"' {
		action, _ = strconv.Unquote(quoted)
		resource, hasResource = strings.CutPrefix(rest[len(quoted):], " ")
	}
	rule := permissions.Effect(effect).For(action)
	if hasResource {
		rule.Resource = resource
	}
	return rule, rule.Effect.Valid() && rest != ""
}

// Pointer spells a path of keys as a JSON Pointer, since agents' names may hold dots and slashes.
func Pointer(keys ...string) (text string) {
	for _, key := range keys {
		text += "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
	}
	return text
}

// KeysOf undoes Pointer.
func KeysOf(text string) []string {
	keys := strings.Split(text, "/")[1:]
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return keys
}
