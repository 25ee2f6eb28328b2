package hostagents_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/hostagents"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
)

func agent(fields string) string {
	return "---\ndescription: An agent\nmcp_tools: {pantheon-memory: [memory_search], my_db: [query], files: all}\n" + fields + "\n---\nWork.\n"
}

func project(t *testing.T, files map[string]string) paths.Env {
	env := hosttest.Scratch(t)
	for name, text := range files {
		hosttest.Write(t, env, name, text)
	}
	return env
}

// write installs the project's agents for a host, and gives all that it said.
func write(t *testing.T, env paths.Env, name string) (said string, _ error) {
	host, err := hosts.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := install.Run(t.Context(), env, "install", func() (*install.Plan, error) {
		plan := install.NewPlan(install.Scope{Env: env, Root: env.Dir})
		if err := hostagents.Add(plan, []hosts.Host{host}, install.Options{}); err != nil {
			return nil, err
		}
		return plan, hostagents.Refresh(plan, host)
	})
	if err != nil {
		return "", err
	}
	for _, f := range plan.Findings {
		said += f.Code + " " + f.Message + "\n"
	}
	return said, nil
}

func TestALimitIsKeptTightenedOrReported(t *testing.T) {
	const everyone = `{"permission": {"bash": {"git push*": "deny"}}}`
	for name, c := range map[string]struct{ host, fields, config, policy, has, lacks, said string }{
		"no limit":             {host: "claude-code", has: "Read Grep Write Bash Skill WebFetch mcp__pantheon-memory__memory_search mcp__my_db__query mcp__files__*", lacks: "ReadMcpResourceTool"},
		"a whole deny":         {host: "gemini", fields: "permission: {edit: deny}", has: "run_shell_command", lacks: "write_file replace"},
		"the older tools map":  {host: "copilot", fields: "tools: {write: false, bash: false}", has: "read", lacks: "edit execute"},
		"a list of rules":      {host: "claude-code", fields: "permissions: [{action: shell, resource: '*', effect: deny}]", has: "Edit", lacks: "Bash"},
		"a denied pattern":     {host: "claude-code", fields: "permission: {bash: {'rm *': deny}}", lacks: "Bash", said: "host-tightened Claude Code: a cannot run commands"},
		"an ask":               {host: "claude-code", fields: "permission: {edit: ask}", has: "Edit", said: "host-unheld Claude Code: a can edit files unasked"},
		"an ask for a fetch":   {host: "gemini", fields: "permission: {webfetch: ask}", has: "google_web_search", lacks: "web_fetch", said: "a cannot fetch pages"},
		"an ask for a tool":    {host: "copilot", fields: "permission: {pantheon-memory_memory_search: ask}", lacks: "pantheon-memory/memory_search", said: "cannot use memory_search"},
		"one tool for two":     {host: "copilot", fields: "permission: {webfetch: deny}", lacks: "web", said: "a cannot search the web"},
		"part of a server":     {host: "copilot", config: `{"permission": {"files_delete": "deny"}}`, lacks: "files/*", said: "cannot use the tools of files"},
		"an unspeakable name":  {host: "gemini", has: "mcp_files_*", lacks: "mcp_my_db_query", said: "cannot use query of my_db"},
		"the config's deny":    {host: "claude-code", config: `{"agent": {"a": {"permission": {"bash": "deny"}}}, "permission": {"edit": "deny"}}`, lacks: "Bash Edit"},
		"a pattern for all":    {host: "claude-code", config: everyone, has: "Bash", said: "host-unheld Claude Code: your OpenCode rules for all agents do not hold"},
		"the policy":           {host: "claude-code", policy: "never: {action: read, resource: '*.pem'}", lacks: "Read", said: "a and b cannot read files"},
		"the policy, restated": {host: "claude-code", config: everyone, policy: "never: {action: bash, resource: 'git push --force*'}", lacks: "Bash"},
		"other folders":        {host: "gemini", fields: "permission: {external_directory: deny}", said: "keep a inside the project"},
		"steps":                {host: "copilot", fields: "steps: 5", said: "nothing limits the steps of a"},
		"a subagent's calls":   {host: "claude-code", lacks: "Agent Agent(b)", said: "a and b cannot call other agents"},
		"a primary's calls":    {host: "claude-code", fields: "mode: primary", has: "Agent(b)"},
		"nothing at all":       {host: "claude-code", fields: "permission: deny", lacks: "Read Bash Skill"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{".pantheon/agents/a.md": agent(c.fields), ".pantheon/agents/b.md": agent(""), "opencode.json": c.config}
			if c.policy != "" {
				files[".pantheon/policy.yml"] = "rules:\n  - name: A rule\n    " + c.policy + "\n"
			}
			env := project(t, files)
			said, err := write(t, env, c.host)
			if err != nil || !strings.Contains(said, c.said) {
				t.Fatalf("%v: %s", err, said)
			}
			file := map[string]string{"claude-code": ".claude/agents/a.md", "gemini": ".gemini/agents/a.md", "copilot": ".github/agents/a.agent.md"}[c.host]
			doc, err := frontmatter.Parse([]byte(read(t, env, file)))
			if err != nil || doc.Fields.Get("tools") == nil {
				t.Fatalf("%v: %s", err, read(t, env, file))
			}
			tools, _ := doc.Fields.Get("tools").Strings()
			for _, tool := range strings.Fields(c.has + " " + c.lacks) {
				if slices.Contains(tools, tool) != slices.Contains(strings.Fields(c.has), tool) {
					t.Errorf("%s: it has %v", tool, tools)
				}
			}
		})
	}
}

func TestSkillsAndCommandsGainNothing(t *testing.T) {
	env := project(t, map[string]string{
		".pantheon/agents/a.md":        agent(""),
		".pantheon/agents/Odd Name.md": agent(""),
		".pantheon/skills/s/SKILL.md":  "---\nname: s\nallowed-tools: Bash\n---\nHelp.\n",
		".pantheon/commands/s.md":      "---\nagent: a\n---\nCompare $1 with $2.\n",
		".pantheon/commands/look.md":   "---\nagent: plan\n---\nLook.\n",
	})
	said, err := write(t, env, "claude-code")
	for _, want := range []string{"Odd Name is left out", "the skill s is written without allowed-tools", "no /look, since the host lacks its agent", "type /s-run"} {
		if err != nil || !strings.Contains(said, want) {
			t.Errorf("%q is not in %s (%v)", want, said, err)
		}
	}
	if got := read(t, env, ".claude/skills/s/SKILL.md") + read(t, env, ".claude/commands/s-run.md"); strings.Contains(got, "Bash") || !strings.Contains(got, "Compare $ARGUMENTS[0] with $ARGUMENTS[1].") {
		t.Error(got)
	}
	if said, err = write(t, env, "gemini"); err != nil || !strings.Contains(said, "there is no /s,") || paths.Exists(env.Abs(".gemini/commands")) {
		t.Errorf("%s (%v)", said, err)
	}
}

func TestAnEditFailsTheCheckOnlyIfItMayGiveMore(t *testing.T) {
	const file = ".claude/agents/a.md"
	env := project(t, map[string]string{".pantheon/agents/a.md": agent("steps: 5\npermission: {bash: deny}")})
	if _, err := write(t, env, "claude-code"); err != nil {
		t.Fatal(err)
	}
	written := read(t, env, file)
	for edit, fails := range map[[2]string]bool{
		{"\n", "\r\n"}: false, {"---\n#", "\ufeff---\n#"}: false, {"Work.", "Work hard."}: false, {"  - Read\n", ""}: false, {"tools:", "model: opus\ntools:"}: false,
		{"  - Read", "  - Bash"}: true, {"tools:", "unused:"}: true, {"maxTurns: 5\n", ""}: true, {"name: a", "name: [a"}: true,
		{"tools:", "mcpServers: [github]\ntools:"}: true, {"tools:", "permissionMode: acceptEdits\ntools:"}: true,
		// A formatter may change these characters in a text, but here they change what the host reads.
		{"tools:", "tools_:"}: true, {"mcp__my_db__query", "mcp__my__db__query"}: true, {"---\n#", "#"}: true,
	} {
		hosttest.Write(t, env, file, strings.ReplaceAll(written, edit[0], edit[1]))
		if found := hostagents.Check(install.Scope{Env: env, Root: env.Dir}, nil, false); finding.Has(found, finding.Error) != fails {
			t.Errorf("%q: %v", edit, found)
		}
	}
}

func TestNothingIsWrittenThroughARepositorysLink(t *testing.T) {
	env := project(t, map[string]string{".pantheon/agents/a.md": agent(""), "~/elsewhere/kept": ""})
	if err := os.Symlink(env.Abs("~/elsewhere"), env.Abs(".claude")); err != nil {
		t.Skip(err)
	}
	for _, args := range [][]string{{"init"}, {"add", "."}} {
		git(t, env, args...)
	}
	if _, err := write(t, env, "claude-code"); err == nil || paths.Exists(env.Abs("~/elsewhere/agents")) {
		t.Errorf("it was followed: %v", err)
	}
}
