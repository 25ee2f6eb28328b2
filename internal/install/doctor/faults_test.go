package doctor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient/mcptest"
)

// fault is one way to break a healthy install.
type fault struct {
	name, code string
	// The finding lies in file, on a line that has the text at, and its message has says.
	file, at, says string
	flags          string
	cause          func(*clinic)
	// cure follows the advice; with nil, --fix must do it.
	cure func(*clinic)
}

func set(path, value string) func(*clinic)  { return func(c *clinic) { c.set(path, value) } }
func write(file, text string) func(*clinic) { return func(c *clinic) { c.write(file, text) } }
func remove(file string) func(*clinic)      { return func(c *clinic) { c.remove(file) } }
func run(args string) func(*clinic)         { return func(c *clinic) { c.run(strings.Fields(args)...) } }
func export(pair string) func(*clinic)      { return func(c *clinic) { c.env = c.env.With(pair) } }

func replace(file, old, with string) func(*clinic) {
	return func(c *clinic) { c.replace(file, old, with) }
}

func steps(all ...func(*clinic)) func(*clinic) {
	return func(c *clinic) {
		for _, step := range all {
			step(c)
		}
	}
}

const (
	jsonc2     = "opencode.jsonc"
	global     = "~/.config/opencode/opencode.json"
	helper     = ".opencode/agents/helper.md"
	memoryDB   = "~/.config/opencode/memory/memory.db"
	script     = ".pantheon/code-mode/hello.sh"
	memory     = "mcp.pantheon-memory"
	ourCommand = `["pantheon", "serve", "memory"]`
	ourEntry   = `{"type": "local", "command": ` + ourCommand + `}`
	anyEntry   = `{"type": "local", "command": ["true"]}`
)

var reinstall = run("install --project")

func hostFaults() []fault {
	return []fault{
		{"no host", "host-missing", "", "", "not found", "", remove("~/bin"), func(c *clinic) { c.script("~/bin/opencode", "echo 1.19.5") }},
		{"a host that crashes", "host-unusable", "", "", "bad install", "",
			func(c *clinic) { c.script("~/bin/opencode", "echo bad install >&2; exit 3") }, remove("~/bin/opencode")},
		{"a config cut short", "config-syntax", jsonc2, "model", "OpenCode 2 skips it", "", write(jsonc2, `{"model":`), write(jsonc2, `{}`)},
		{"a V2 key under V1", "v2-key-on-v1", jsonc2, "permissions", "does not start", "", write(jsonc2, "{\n\"permissions\": []}"), run("migrate --to v1")},
		{"an effect misspelt", "bad-value", config, "dney", `did you mean "deny"`, "", set("permission.webfetch", `"dney"`), replace(config, "dney", "deny")},
		{"a setting of the wrong type", "bad-value", config, "instructions", "must be a list", "", set("instructions", `"a.md"`), steps(set("instructions", `["a.md"]`), write("a.md", ""))},
		{"a setting that V2 drops", "value-dropped", config, "logLevel", "logLevel", "", set("logLevel", `"DEBUG"`), set("logLevel", "")},
		{"a file that another overrides", "config-overridden", config, "model", jsonc2, "", steps(set("model", `"a/b"`), write(jsonc2, `{"model": "a/c"}`)), set("model", "")},
		{"a file that V2 does not read", "config-unread", "~/.config/opencode/config.json", "", "OpenCode 2", "",
			write("~/.config/opencode/config.json", "{}"), steps(remove("~/.config/opencode/config.json"), write(global, "{}"))},
		{"an unset variable", "env-unset", config, "{env:KEY}", "KEY is not set", "", set(memory+".environment", `{"A": "{env:KEY}"}`), export("KEY=1")},
		{"a variable with a quote", "env-breaks-config", config, "{env:WHO}", "OpenCode 1", "",
			steps(set("username", `"{env:WHO}"`), export(`WHO=a"b`)), steps(set("username", `"{file:who}"`), write("who", `a"b`))},
		{"a missing file", "file-ref-missing", config, "{file:who}", "does not start", "", set("username", `"{file:who}"`), write("who", "me")},
		{"broken frontmatter", "agent-syntax", helper, "", "OpenCode 2 skips it", "", write(helper, "---\ntools: [a\n---\n"), remove(helper)},
		{"a tools list", "bad-value", helper, "tools", "OpenCode 1 does not start", "", write(helper, "---\ntools: [read]\n---\n"), write(helper, "---\ntools: {read: true}\n---\n")},
		{"a map under the plural key", "bad-value", helper, "permissions", "must be a list", "", write(helper, "---\npermissions: {edit: ask}\n---\n"), replace(helper, "permissions", "permission")},
		{"a damaged lock", "lock-damaged", ".opencode/pantheon.lock", "<<<", "cannot be read", "",
			replace(".opencode/pantheon.lock", `  "choices"`, "<<<<<<<\n  \"choices\""), replace(".opencode/pantheon.lock", "<<<<<<<\n", "")},
	}
}

func entryFaults() []fault {
	return []fault{
		{"nothing installed", "not-installed", "", "", "neither", "", run("uninstall --project"), reinstall},
		{"an entry deleted", "entry-missing", config, "", "pantheon-memory", "", set(memory, ""), nil},
		{"an entry switched off", "entry-disabled", config, "pantheon-memory", "switched off", "", set(memory+".enabled", "false"), set(memory+".enabled", "true")},
		{"a later file switches it off", "entry-disabled", jsonc2, "pantheon-memory", "OpenCode 2 still starts it", "",
			write(jsonc2, `{"mcp": {"pantheon-memory": {"enabled": false}}}`), remove(jsonc2)},
		{"a switch in the other form", "entry-switch-ignored", config, `"s"`, "OpenCode 2", "",
			steps(set("mcp.s", anyEntry), set("mcp.s.disabled", "true")), steps(set("mcp.s.disabled", ""), set("mcp.s.enabled", "false"))},
		{"an entry on both shelves", "entry-duplicate", config, "pantheon-memory", "mcp.servers", "", set("mcp.servers.pantheon-memory", ourEntry), set("mcp.servers", "")},
		{"an entry in two files", "entry-duplicate", config, "pantheon-memory", jsonc2, "", write(jsonc2, `{"mcp": {"pantheon-memory": `+ourEntry+`}}`), remove(jsonc2)},
		{"our server under another name", "entry-duplicate", config, `"notes"`, "do not limit", "", set("mcp.notes", ourEntry), set("mcp.notes", "")},
		{"an entry under mcpServers", "entry-ignored", config, "mcpServers", "pantheon-memory", "",
			steps(set(memory, ""), set("mcpServers.pantheon-memory", `{"command": "pantheon", "args": ["serve", "memory"]}`)), run("migrate")},
		{"a stray switch in mcp.servers", "entry-ignored", config, "servers", "itself", "", set("mcp.servers", `{"enabled": true, "s": `+anyEntry+`}`), run("migrate")},
		{"a command as text", "entry-invalid", config, "pantheon-memory", "list of strings", "", set(memory+".command", `"pantheon serve memory"`), set(memory+".command", ourCommand)},
		{"a timeout that V2 drops", "entry-invalid", config, "pantheon-memory", "OpenCode 2 skips it", "", set(memory+".timeout", `{"startup": 9000}`), set(memory+".timeout", "9000")},
		{"env for environment", "entry-key-ignored", config, `"env"`, "without it", "", set(memory+".env", `{"A": "b"}`), replace(config, `"env"`, `"environment"`)},
		{"a Python entry", "entry-stale", config, "pantheon-memory", "is not there", "", set(memory+".command", `["python3", "scripts/memory_mcp_server.py"]`), nil},
		{"the binary has moved", "command-missing", config, "pantheon-code-mode", "pantheon-vision", "", replace(config, `["pantheon",`, `["/old/1.0/pantheon",`), nil},
		{"a missing folder", "cwd-missing", config, "pantheon-memory", "gone", "", set(memory+".cwd", `"gone"`), write("gone/file", "")},
		{"a WebSocket", "entry-transport", config, `"s"`, "WebSocket", "", set("mcp.s", `{"type": "remote", "url": "ws://example.invalid"}`), set("mcp.s", "")},
		{"a secret inline", "secret-inline", config, "API_KEY", "environment.API_KEY", "",
			set(memory+".environment", `{"API_KEY": "`+secret+`"}`), steps(replace(config, secret, "{env:KEY}"), export("KEY="+secret))},
		{"eight servers", "too-many-servers", config, `"s7"`, "build", "", func(c *clinic) {
			for i := range 8 {
				c.set(fmt.Sprint("mcp.s", i), anyEntry)
			}
		}, set("permission.s?_*", `"deny"`)},
		{"a server that dies", "server-failed", config, "pantheon-memory", "no such library", "",
			set(memory+".command", `["sh", "-c", "echo no such library >&2; exit 1"]`), run("install --project --force")},
		{"a server that prints its secret", "server-failed", config, `"s"`, "bad key [redacted]", "--all",
			steps(set("mcp.s", `{"type": "local", "command": ["sh", "-c", "echo bad key $K >&2"], "environment": {"K": "{env:KEY}"}}`), export("KEY="+secret)), set("mcp.s", "")},
		{"a server that hangs", "server-failed", config, `"s"`, "handshake with s ", "--all --timeout 3s", set("mcp.s", `{"type": "local", "command": ["sleep", "600"]}`), set("mcp.s", "")},
		{"a server that speaks only SSE", "entry-transport", config, `"s"`, "SSE", "--all",
			func(c *clinic) {
				c.set("mcp.s", fmt.Sprintf(`{"type": "remote", "url": %q, "headers": {"Authorization": "Bearer %s"}}`, mcptest.SSE(c), mcptest.Token))
			},
			func(c *clinic) { c.set("mcp.s.url", fmt.Sprintf("%q", mcptest.HTTP(c))) }},
		{"a tool that another server lacks", "unknown-tool", scoutFile, "lok", `did you mean "look"`, "--all",
			steps(func(c *clinic) { c.set("mcp.s", c.otherServer()) }, replace(scoutFile, "]\n", "]\n  s: [lok]\n"), reinstall), steps(replace(scoutFile, "lok", "look"), reinstall)},
	}
}

const secret = "k3Jd9fLq0Zx7Vb2Nm5Tr8"

func ruleFaults() []fault {
	return []fault{
		{"a list edited", "rules-drift", config, "permission", "lack `pantheon-memory_memory_stats: allow`", "", replace(scoutFile, "[memory_search]", "[memory_search, memory_stats]"), nil},
		{"an allow added by hand", "rules-drift", config, "permission", "have `pantheon-memory_memory_forget: allow`", "", set("agent.hermes.permission.pantheon-memory_memory_forget", `"allow"`), nil},
		{"the top-level denies deleted", "rules-drift", config, "", "the top level", "", set("permission", ""), nil},
		{"rules sorted the wrong way", "rules-drift", config, "permission", "wrong order", "",
			steps(set("agent.scout.permission.pantheon-memory_*", ""), set("agent.scout.permission.pantheon-memory_*", `"deny"`)), nil},
		{"a tool misspelt", "unknown-tool", scoutFile, "memory_serach", "did you mean", "", replace(scoutFile, "[memory_search]", "[memory_serach]"), replace(scoutFile, "serach", "search")},
		{"a global allow outlives the project's deny", "access-exceeds", global, "memory_forget", "scout", "",
			write(global, "{\"agent\": {\"scout\": {\"permission\": {\"pantheon-memory_*\": \"deny\",\n\"pantheon-memory_memory_forget\": \"allow\"}}}}"), remove(global)},
		{"an agent's file deleted", "file-missing", ".opencode/agents/hermes.md", "", "install", "", remove(".opencode/agents/hermes.md"), nil},
		{"a prompt edited", "agent-outdated", ".opencode/agents/scout.md", "", "source", "", replace(scoutFile, "Use ", "Try "), nil},
		{"a server that no config has", "server-not-configured", scoutFile, "tracker", "tracker", "", steps(replace(scoutFile, "]\n", "]\n  tracker: all\n"), reinstall), set("mcp.tracker", anyEntry)},
		{"permission.mcp", "rule-dead", config, `"s"`, `"mcp"`, "", steps(set("mcp.s", anyEntry), set("permission.mcp", `{"s": "deny"}`)), run("migrate")},
		{"underscores for hyphens", "rule-dead", config, "my_db_*", "hyphens", "", steps(set("mcp.my-db", anyEntry), set("permission.my_db_*", `"deny"`)), replace(config, "my_db", "my-db")},
		{"a rule for a misspelt tool", "rule-dead", config, "memory_stor", "did you mean", "",
			set("agent.build.permission.pantheon-memory_memory_stor", `"allow"`), replace(config, `memory_stor"`, `memory_store"`)},
		{"a tool as the resource", "rule-dead", config, "drop", "resource", "", steps(set("mcp.s", anyEntry), set("permission.s_*", `{"drop": "deny"}`)), steps(set("permission.s_*", ""), set("permission.s_drop", `"deny"`))},
		{"the wide rule last", "rule-shadowed", config, `"*"`, `bash "rm *": deny`, "",
			steps(set("agent.build.permission.task", `"deny"`), set("agent.build.permission.bash", `{"rm *": "deny", "*": "allow"}`)), set("agent.build.permission.bash", `{"*": "allow", "rm *": "deny"}`)},
		{"permission under agents", "rule-unread", jsonc2, "permission", "no host", "", write(jsonc2, `{"agents": {"plan": {"permission": {"bash": "ask"}}}}`), replace(jsonc2, "agents", "agent")},
		{"a prompt that names another tool", "prompt-tool", scoutFile, "memory_store", "memory_store", "",
			steps(replace(scoutFile, "search.\n", "search.\nThen memory_store.\n"), reinstall), steps(replace(scoutFile, "search]", "search, memory_store]"), reinstall)},
		{"scripts for a reader", "script-without-edit", scoutFile, "pantheon-code-mode", "scout", "",
			steps(replace(scoutFile, "]\n", "]\n  pantheon-code-mode: [execute_code_script]\n"), reinstall), steps(write(scoutFile, scout), reinstall)},
		{"a reader that can delegate", "delegates-unruled", scoutFile, "", "general", "", steps(replace(scoutFile, "  task: deny\n", ""), reinstall), steps(write(scoutFile, scout), reinstall)},
	}
}

// silentFaults are accepted by the hosts, and do nothing or the opposite.
func silentFaults() []fault {
	const skill, command = ".opencode/skills/tidy/SKILL.md", ".opencode/commands/go.md"
	return []fault{
		{"a key misspelt in a source", "key-unknown", scoutFile, "temprature", `"temperature"`, "",
			steps(replace(scoutFile, "permission:", "temprature: 1\npermission:"), reinstall), steps(write(scoutFile, scout), reinstall)},
		{"a pattern that misses in a source", "rule-misses", scoutFile, "npm", "one more argument", "",
			steps(replace(scoutFile, "  task:", "  bash: {npm: deny}\n  task:"), reinstall), steps(replace(scoutFile, "npm", `"npm *"`), reinstall)},
		{"a skill without frontmatter", "prompt-unread", skill, "Tidy", "description", "", write(skill, "# Tidy\n"), write(skill, "---\nname: tidy\ndescription: d\n---\n")},
		{"a command's agent", "name-dangling", command, "scuot", `"scout"`, "", write(command, "---\nagent: scuot\n---\nGo.\n"), replace(command, "scuot", "scout")},
		{"a hidden project", "config-hidden", config, "", "OPENCODE_DISABLE_PROJECT_CONFIG", "", export("OPENCODE_DISABLE_PROJECT_CONFIG=1"), export("OPENCODE_DISABLE_PROJECT_CONFIG=")},
		{"a project hidden from V2", "config-hidden", config, "", "OpenCode 2 reads none", "", export("OPENCODE_CONFIG_PROJECT_DISABLE=true"), export("OPENCODE_CONFIG_PROJECT_DISABLE=")},
		{"a global rule overridden", "overrides-global", config, `"webfetch"`, "webfetch: deny", "",
			steps(write(global, `{"agent": {"build": {"permission": {"webfetch": "deny"}}}}`), set("agent.build.permission.webfetch", `"allow"`)), remove(global)},
		{"a long tool name", "tool-name-long", config, strings.Repeat("s", 59), "erase", "--all",
			func(c *clinic) { c.set("mcp."+strings.Repeat("s", 59), c.otherServer()) }, steps(set("permission.*_erase", `"deny"`), reinstall)},
		{"a server slower than its own timeout", "server-failed", config, `"s"`, "1s", "--all",
			set("mcp.s", `{"type": "local", "command": ["sleep", "600"], "timeout": 1000}`), set("mcp.s", "")},
	}
}

func dataFaults() []fault {
	return []fault{
		{"a corrupt database", "data-corrupt", memoryDB, "", "", "", write(memoryDB, strings.Repeat("not a database ", 400)), remove(memoryDB)},
		{"memories in a database not in use", "data-not-in-use", memoryDB, "", "1 memory", "",
			steps(run("memory store hello"), export("PANTHEON_HOME=~/moved")), func(c *clinic) { c.run("memory", "import", c.env.Abs(memoryDB)) }},
		{"a script edited", "script-changed", script, "", "does not run", "", steps(write(script, "echo 1\n"), run("script approve hello.sh"), write(script, "echo 2\n")), run("script approve hello.sh")},
		{"a vision setting", "vision-setting", "", "", "PANTHEON_VISION_TIMEOUT", "", export("PANTHEON_VISION_TIMEOUT=soon"), export("PANTHEON_VISION_TIMEOUT=5")},
	}
}

func TestEachFaultGivesOneFindingAndHasACure(t *testing.T) {
	for _, group := range [][]fault{hostFaults(), entryFaults(), ruleFaults(), dataFaults(), silentFaults()} {
		for _, f := range group {
			t.Run(f.name, func(t *testing.T) {
				t.Parallel()
				f.try(healthy(t))
			})
		}
	}
}

func (f fault) try(c *clinic) {
	f.cause(c)
	before, flags := c.digest(), strings.Fields(f.flags)
	found := c.problems(flags...)
	if len(found) == 2 && found[1].Code == "not-checked" {
		found = found[:1] // what the fault kept from being checked
	}
	if len(found) != 1 || found[0].Code != f.code || found[0].File != f.file || !strings.Contains(found[0].Message, f.says) {
		c.Fatalf("want one %s in %q that says %q, got %+v", f.code, f.file, f.says, codesAndTexts(found))
	}
	if got := found[0]; f.at != "" && (got.Line == 0 || !strings.Contains(strings.Split(c.read(f.file), "\n")[got.Line-1], f.at)) {
		c.Errorf("line %d of %s does not have %q", got.Line, f.file, f.at)
	}
	if strings.Contains(found[0].Message+found[0].Fix, secret) || c.digest() != before {
		c.Error("the doctor showed a secret or changed a file")
	}
	if offered := strings.Contains(found[0].Fix, "doctor --fix"); offered != (f.cure == nil) || found[0].Fix == "" && !strings.Contains(found[0].Message, "did you mean") {
		c.Errorf("the advice is %q", found[0].Fix)
	}
	if f.cure == nil {
		flags = append(flags, "--fix")
	} else {
		f.cure(c)
	}
	if left := c.problems(flags...); len(left) > 0 {
		c.Errorf("after the cure: %v", codesAndTexts(left))
	}
}
