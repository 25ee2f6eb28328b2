// Package hosts registers Pantheon's servers with MCP hosts other than OpenCode,
// each in its own file and words. It changes no byte outside those entries.
package hosts

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// OpenCode has a fragment like the others, but package install writes its file.
const OpenCode = "opencode"

const claudeCode, codex, gemini = "claude-code", "codex", "gemini"

// Host is a program that starts MCP servers.
type Host struct {
	Name, Title string

	project string // the file, from the project's root; "" when it reads none
	global  string // the file, from the home folder
	// moved names a variable that stands for the folder movedFrom of the global file.
	moved, movedFrom string

	shelf    string // the key that holds the servers
	typed    bool   // an entry has a "type"
	urlKey   string
	variable string // the format of a reference to one; "" when the host has none
	// editor hosts do not promise to start a server in the project.
	editor bool
	trust  string // what the user must do before a project's file counts
}

// All lists the hosts by name.
func All() []Host {
	const common = "mcpServers"
	return []Host{
		{Name: "antigravity", Title: "Antigravity", project: ".agents/mcp_config.json", global: ".gemini/config/mcp_config.json",
			shelf: common, urlKey: "serverUrl", editor: true},
		{Name: claudeCode, Title: "Claude Code", project: ".mcp.json", global: ".claude.json", moved: "CLAUDE_CONFIG_DIR",
			shelf: common, typed: true, urlKey: "url", variable: "${%s}", trust: "asks you to approve a project's servers once"},
		{Name: codex, Title: "Codex", project: ".codex/config.toml", global: ".codex/config.toml", moved: "CODEX_HOME", movedFrom: ".codex",
			shelf: "mcp_servers", urlKey: "url", trust: "reads a project's file only once you trust the project"},
		{Name: "copilot", Title: "Copilot", project: ".mcp.json", global: ".copilot/mcp-config.json", moved: "COPILOT_HOME", movedFrom: ".copilot",
			shelf: common, typed: true, urlKey: "url", trust: "starts a project's servers only in a folder that you trust"},
		{Name: "cursor", Title: "Cursor", project: ".cursor/mcp.json", global: ".cursor/mcp.json",
			shelf: common, urlKey: "url", variable: "${env:%s}", editor: true},
		devin(runtime.GOOS),
		{Name: gemini, Title: "Gemini CLI", project: ".gemini/settings.json", global: ".gemini/settings.json", moved: "GEMINI_CLI_HOME",
			shelf: common, urlKey: "httpUrl", variable: "${%s}", trust: "starts servers only in a folder that you trust"},
		{Name: OpenCode, Title: "OpenCode", project: "opencode.json", global: ".config/opencode/opencode.json", moved: "XDG_CONFIG_HOME", movedFrom: ".config",
			shelf: "mcp"},
		vscode(runtime.GOOS),
		{Name: "windsurf", Title: "Windsurf", global: ".codeium/windsurf/mcp_config.json",
			shelf: common, urlKey: "serverUrl", variable: "${env:%s}", editor: true},
	}
}

// devin is Windsurf's successor.
func devin(system string) Host {
	h := Host{Name: "devin", Title: "Devin Desktop", movedFrom: ".config", shelf: "mcpServers", urlKey: "url", variable: "${env:%s}", editor: true}
	if system == "windows" {
		h.moved, h.movedFrom = "APPDATA", "AppData/Roaming"
	}
	h.global = h.movedFrom + "/devin/mcp_config.json"
	return h
}

func vscode(system string) Host {
	h := Host{
		Name: "vscode", Title: "VS Code", project: ".vscode/mcp.json", moved: "XDG_CONFIG_HOME", movedFrom: ".config",
		shelf: "servers", typed: true, urlKey: "url", variable: "${env:%s}", editor: true,
	}
	switch system {
	case "darwin":
		h.moved, h.movedFrom = "", "Library/Application Support"
	case "windows":
		h.moved, h.movedFrom = "APPDATA", "AppData/Roaming"
	}
	h.global = h.movedFrom + "/Code/User/mcp.json"
	return h
}

// Find returns the host with that name.
func Find(name string) (Host, error) {
	var names []string
	for _, host := range All() {
		if names = append(names, host.Name); strings.EqualFold(host.Name, name) {
			return host, nil
		}
	}
	hint := suggest.Hint(name, names)
	if strings.EqualFold(name, "claude") {
		hint = `; did you mean "claude-code"?`
	}
	return Host{}, fmt.Errorf("unknown host %q (there are %s)%s", name, strings.Join(names, ", "), hint)
}

// GlobalOnly reports whether the host reads no file of a project.
func (h Host) GlobalOnly() bool { return h.project == "" }

// File is where the host looks for a scope's servers.
func (h Host) File(scope install.Scope) (string, error) {
	switch {
	case scope.Global:
		return h.globalFile(scope.Env)
	case h.GlobalOnly():
		return "", fmt.Errorf("%s reads no file of a project; use --global", h.Title)
	}
	return filepath.Join(scope.Root, filepath.FromSlash(h.project)), nil
}

func (h Host) globalFile(env paths.Env) (string, error) {
	// Where the file of its first versions is still there, Claude Code reads no other.
	if old := filepath.Join(env.Abs(cmp.Or(env.Get(h.moved), "~/.claude")), ".config.json"); h.Name == claudeCode && paths.Exists(old) {
		return old, nil
	}
	if dir := env.Get(h.moved); h.moved != "" && dir != "" {
		return filepath.Join(env.Abs(dir), filepath.FromSlash(strings.TrimPrefix(h.global, h.movedFrom))), nil
	}
	home, err := env.Home()
	return filepath.Join(home, filepath.FromSlash(h.global)), err
}
