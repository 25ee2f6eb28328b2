package hostagents

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/opencode/action"
)

// dialect is how one host spells a team. Those of the command lines are measured; the tests drive each.
type dialect struct {
	project string // its folder in a project
	// global is its folder for a user; without it, the one in which its servers' file lies.
	global func(install.Scope) string
	suffix string // of an agent's file

	// tools are the host's own, by the action that each needs.
	tools map[string][]string
	// mcpTool names a server's tool, or with * all of them; "" where the host cannot.
	mcpTool func(server, tool string) string
	// delegate gives an agent the means to call these others; nil where no agent can.
	delegate func(a *agentFile, callees []string)
	// unheldCallees says when the host lets %s call others as well.
	unheldCallees, start string

	provider string // OpenCode's name for the source of the host's models
	stepsKey string
	// prompt makes a text safe from the host's own placeholders.
	prompt    func(string) string
	maxPrompt int

	command func(e *edition, c command)
	// alsoRead says who else loads the agents' folder.
	alsoRead string
}

func dialectOf(host string) *dialect {
	switch host {
	case "claude-code":
		return claudeCode()
	case "copilot":
		return copilot()
	case "gemini":
		return gemini()
	}
	return nil
}

func (d *dialect) folderIn(scope install.Scope, host hosts.Host) (string, error) {
	if !scope.Global {
		return filepath.Join(scope.Root, d.project), nil
	}
	file, err := host.File(scope)
	if d.global != nil {
		return d.global(scope), err
	}
	return filepath.Dir(file), err
}

func claudeCode() *dialect {
	return &dialect{
		project: ".claude", suffix: ".md", provider: "anthropic", stepsKey: "maxTurns", command: claudeCommand,
		global: func(scope install.Scope) string {
			return scope.Env.Abs(cmp.Or(scope.Env.Get("CLAUDE_CONFIG_DIR"), "~/.claude"))
		},
		tools: map[string][]string{
			"read": {"Read"}, "glob": {"Glob"}, "grep": {"Grep"}, "edit": {"Edit", "Write", "NotebookEdit"}, action.Shell: {"Bash"},
			"webfetch": {"WebFetch"}, "websearch": {"WebSearch"}, "skill": {"Skill"}, "question": {"AskUserQuestion"},
			action.ReadResource: {"ReadMcpResourceTool", "ListMcpResourcesTool"},
		},
		mcpTool: func(server, tool string) string {
			if strings.Contains(server, "__") {
				return ""
			}
			return "mcp__" + server + "__" + tool
		},
		delegate: func(a *agentFile, callees []string) {
			a.tools = append(a.tools, "Agent("+strings.Join(callees, ", ")+")")
		},
		unheldCallees: "as a subagent or in a command, %s can call any agent, the host's own too",
		start:         "claude --agent ",
		alsoRead:      "Cursor also loads these agents, without their limits",
	}
}

func gemini() *dialect {
	const maxToolName = 63
	placeholder := regexp.MustCompile(`\$\{(\w+)\}`)
	return &dialect{
		project: ".gemini", suffix: ".md", provider: "google", stepsKey: "max_turns", command: geminiCommand,
		tools: map[string][]string{
			"read": {"read_file"}, "glob": {"glob", "list_directory"}, "grep": {"grep_search"}, "edit": {"replace", "write_file"}, action.Shell: {"run_shell_command"},
			"webfetch": {"web_fetch"}, "websearch": {"google_web_search"}, "skill": {"activate_skill"}, "question": {"ask_user"},
			action.ReadResource: {"read_mcp_resource", "list_mcp_resources"},
		},
		mcpTool: func(server, tool string) string {
			name := "mcp_" + server + "_" + tool
			if strings.Contains(server, "_") || strings.Trim(tool, "_") == "" || len(name) > maxToolName {
				return ""
			}
			return name
		},
		// An agent fails on a ${NAME} that the host has no value for.
		prompt: func(text string) string { return placeholder.ReplaceAllString(text, `$$\{$1}`) },
	}
}

// copilot uses the names that the command line and VS Code share. Fetching and searching the web are one there.
func copilot() *dialect {
	return &dialect{
		project: ".github", suffix: ".agent.md", provider: "github-copilot", maxPrompt: 30_000, command: copilotCommand,
		tools: map[string][]string{
			"read": {"read"}, "glob": {"search"}, "grep": {"search"}, "edit": {"edit"}, action.Shell: {"execute"},
			"webfetch": {"web"}, "websearch": {"web"}, "skill": {"skill"}, "question": {"ask_user"},
		},
		mcpTool: func(server, tool string) string { return server + "/" + tool },
		delegate: func(a *agentFile, callees []string) {
			a.tools = append(a.tools, "agent")
			a.set("agents", "["+strings.Join(words(callees), ", ")+"]")
		},
		unheldCallees: "%s can call any agent, the host's own too; only VS Code keeps to the team",
		start:         "copilot --agent ",
	}
}
