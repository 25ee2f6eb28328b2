package legacy

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Twin is the second spelling in which the original wrote each rule that it generated.
func Twin(action string) string { return strings.NewReplacer("-", "_", ".", "_").Replace(action) }

// Intended are the rules that `permission.mcp` was meant to be; no host evaluates
// that key. In rules, its members appear as the resources of the action "mcp".
// Its * stands for each of the servers that has no key of its own.
func Intended(rules permissions.Rules, servers []permissions.Server) (intended permissions.Rules) {
	dead := slices.DeleteFunc(slices.Clone(rules), func(r permissions.Rule) bool { return r.Action != "mcp" })
	if len(dead) == 0 {
		return nil
	}
	for _, server := range servers {
		named := slices.DeleteFunc(slices.Clone(dead), func(r permissions.Rule) bool { return r.Resource != string(server) })
		if len(named) == 0 {
			named = dead
		}
		if rule := named.Decide("mcp", string(server)); rule.Action == "mcp" {
			rule.Action, rule.Resource = server.Wildcard(), permissions.Any
			intended = append(intended, rule)
		}
	}
	return intended
}

// Plugins are the elements of a config's plugin lists that load the original's plugin.
func Plugins(config *jsonc.Node) (found []*jsonc.Item) {
	for _, element := range slices.Concat(config.Get("plugin").Items(), config.Get("plugins").Items()) {
		name := element.Value.Text() + element.Value.Get("package").Text()
		if pair := element.Value.Items(); element.Value.Kind() == jsonc.Array && len(pair) > 0 {
			name = pair[0].Value.Text()
		}
		name = strings.ReplaceAll(name, `\`, "/")
		if strings.Contains(name, "pantheon-opencode") || strings.Contains(name, "pantheon-hooks") || strings.Contains(name, "pantheon-tui") {
			found = append(found, element)
		}
	}
	return found
}
