package plugins

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// toolList reads a YAML list, or a string in which commas or blanks part the tools, but not within brackets.
func toolList(value *jsonc.Node) (tools []string) {
	for _, element := range oneOrMany(value) {
		depth := 0
		tools = append(tools, strings.FieldsFunc(cmp.Or(element.Text(), strings.Trim(element.JSON(), `"`)), func(r rune) bool {
			switch r {
			case '(':
				depth++
			case ')':
				depth--
			}
			return depth <= 0 && strings.ContainsRune(", \t\r\n", r)
		})...)
	}
	return tools
}

// hostActions are OpenCode's permissions for one of Claude Code's own tools.
func hostActions(tool string) []string {
	return action.Keys(func(a action.Action) bool { return slices.Contains(a.Claude, strings.ToLower(tool)) })
}

// limitsOf turns an agent's tools and disallowedTools into rules. What has no exact equal is denied.
func (p *plugin) limitsOf(file string, fields *jsonc.Node) permissions.Rules {
	// Work handed to another agent would escape the limits.
	rules := permissions.Rules{permissions.Deny.For("task")}
	// Claude Code ignores a skill's key in an agent, but its author meant a limit.
	listed := cmp.Or(fields.Get("tools"), fields.Get("allowed-tools"))
	if tools := toolList(listed); listed != nil && !slices.Contains(tools, "*") {
		// The two asks are OpenCode's defaults, which the deny would override.
		rules = permissions.Rules{permissions.Deny.For(permissions.Any), permissions.Ask.For("external_directory"), permissions.Ask.For("doom_loop")}
		var lost []string
		for _, tool := range tools {
			allows := p.allows(tool)
			if rules = append(rules, allows...); len(allows) == 0 {
				lost = append(lost, tool)
			}
		}
		if len(lost) > 0 {
			p.w.Report(finding.ToolsLost.Atf(p.place(file), listed.Line(), "the agent does not get %s, for want of an exact equal", strings.Join(lost, ", ")))
		}
	}
	for _, tool := range toolList(cmp.Or(fields.Get("disallowedTools"), fields.Get("disallowed-tools"))) {
		name, pattern := splitTool(tool)
		for _, key := range append(hostActions(name), p.mcpActions(name)...) {
			rules = append(rules, permissions.Rule{Action: key, Resource: cmp.Or(commandPattern(name, pattern), permissions.Any), Effect: permissions.Deny})
		}
	}
	return rules
}

func (p *plugin) allows(tool string) (rules permissions.Rules) {
	name, pattern := splitTool(tool)
	for _, key := range p.mcpActions(name) {
		// Listing a tool does not approve it in Claude Code either.
		rules = append(rules, permissions.Ask.For(key))
	}
	resource := cmp.Or(commandPattern(name, pattern), permissions.Any)
	if pattern != "" && resource == permissions.Any {
		return nil
	}
	for _, key := range hostActions(name) {
		if rules = append(rules, permissions.Rule{Action: key, Resource: resource, Effect: permissions.Allow}); key == "read" {
			rules = append(rules, permissions.Rule{Action: key, Resource: "*.env", Effect: permissions.Ask},
				permissions.Rule{Action: key, Resource: "*.env.*", Effect: permissions.Ask})
		}
	}
	return rules
}

// splitTool parts Bash(git status:*) into the tool and its pattern.
func splitTool(tool string) (name, pattern string) {
	name, pattern, _ = strings.Cut(tool, "(")
	if pattern = strings.TrimSuffix(pattern, ")"); pattern == "*" {
		return name, ""
	}
	return name, pattern
}

// commandPattern is a Bash pattern as OpenCode spells it; "" for any that it would read otherwise.
func commandPattern(tool, pattern string) string {
	if !strings.EqualFold(tool, "bash") || strings.ContainsAny(pattern, "{?") {
		return ""
	}
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		return prefix + " *"
	}
	return pattern
}

// mcpActions is the action of mcp__SERVER[__TOOL], where the plugin's own servers are plugin_PLUGIN_SERVER.
func (p *plugin) mcpActions(tool string) []string {
	rest, isMCP := strings.CutPrefix(tool, "mcp__")
	name, tool, _ := strings.Cut(rest, "__")
	if !isMCP || name == "" {
		return nil
	}
	if name == permissions.Any {
		return []string{"*_*"}
	}
	name = strings.TrimPrefix(name, "plugin_")
	server := permissions.Server(name)
	if _, own := p.record.Servers[p.name+"."+name]; own {
		server = permissions.Server(p.name + "." + name)
	}
	prefix, isPattern := strings.CutSuffix(tool, permissions.Any)
	if isPattern || tool == "" {
		return []string{server.Action(prefix) + permissions.Any}
	}
	return []string{server.Action(tool)}
}
