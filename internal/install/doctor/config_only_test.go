package doctor_test

import (
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/doctor"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
)

func examine(t *testing.T, text string) []finding.Finding {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, ".git/HEAD", "")
	hosttest.Write(t, env, config, strings.ReplaceAll(text, "PROJECT", strings.ReplaceAll(env.Dir, `\`, "/")))
	var found []finding.Finding
	for _, f := range doctor.ExamineConfig(t.Context(), env, doctor.Hosts{}, doctor.Options{}).Findings {
		if f.Severity != finding.Note {
			found = append(found, f)
		}
	}
	return found
}

func TestWhatSilentlyDoesNothingIsFoundOnce(t *testing.T) {
	const remote = `"type": "remote", "url": "https://example.invalid"`
	for _, c := range []struct{ config, code, says string }{
		{`"agent": {"a": {"permision": {"edit": "deny"}}, "b": {"permision": {"edit": "deny"}}}`, "key-unknown", `did you mean "permission"`},
		{`"colours": 1, "sounds": 2`, "key-unknown", "colours and sounds"},
		{`"provider": {"p": {"apiKey": "k"}}`, "key-unknown", "options.apiKey"},
		{`"provider": {"p": {"options": {"baseUrl": "u"}}}`, "key-unknown", "baseURL"},
		{`"provider": {"p": {"models": {"m": {"limit": {"context": 9}}}}}`, "bad-value", `needs "output"; OpenCode 1 does not start; OpenCode 2 skips provider.p`},
		{`"share": "never"`, "bad-value", "manual, auto or disabled"},
		{`"permission": {"webfetch": {"*": "deny"}}`, "bad-value", "OpenCode 1 does not start"},
		{`"permissions": {"edit": "deny"}`, "v2-key-on-v1", "no host reads a map"},
		{`"timezone": "UTC"`, "value-dropped", "OpenCode 1 silently drops timezone"},
		{`"default_agent": "biuld"`, "name-dangling", `did you mean "build"`},
		{`"default_agent": "explore"`, "name-dangling", "is a subagent"},
		{`"command": {"go": {"template": "t", "agent": "nobody"}}`, "name-dangling", "/go fails"},
		{`"permission": {"task": {"explorer": "deny"}}`, "name-dangling", `did you mean "explore"`},
		{`"instructions": ["gone.md", "docs/*.md"]`, "name-dangling", "in gone.md:"},
		{`"agent": {"a": {"model": "inherit"}}`, "value-dropped", "names no provider"},
		{`"model": "acme/big", "disabled_providers": ["acme"]`, "value-dropped", "switches off"},
		{`"mcp": {"s": {` + remote + `, "headers": {"A": "Bearer ${TOKEN}"}}}`, "placeholder-foreign", "${TOKEN}"},
		{`"provider": {"p": {"options": {"apiKey": "$ACME_KEY"}}}`, "placeholder-foreign", "$ACME_KEY"},
		{`"mcp": {"s": {` + remote + `, "timeout": 30}}`, "timeout-unit", "milliseconds"},
		{`"permission": {"write": "deny"}`, "rule-dead", "OpenCode 1 never asks about write"},
		{`"permission": {"shell": "deny"}`, "rule-dead", "but about bash"},
		{`"permission": {"web_fetch": "deny"}`, "rule-dead", "no host has the action web_fetch"},
		{`"permission": {"Bash(rm:*)": "deny"}`, "rule-dead", "Claude Code"},
		{`"permission": {"bash": {"npm": "deny", "git push": "ask"}}`, "rule-misses", "one more argument"},
		{`"permission": {"bash": {"*": "ask", "git": "allow"}}`, "rule-misses", "one more argument"},
		{`"permission": {"bash": {"git push:*": "deny"}}`, "rule-misses", "colon"},
		{`"permission": {"bash": {"curl * | sh": "deny"}}`, "rule-misses", "judged alone"},
		{`"permission": {"read": {"**/secret.txt": "deny"}}`, "rule-misses", "needs a folder"},
		{`"permission": {"edit": {"PROJECT/src/*": "deny"}}`, "rule-misses", "relative path"},
		{`"permission": {"read": {"~/.ssh/*": "deny"}}`, "rule-misses", "OpenCode 1 matches every file"},
		{`"permission": {"edit": {"./src/*": "deny"}}`, "rule-misses", "without ./"},
		{`"permission": {"edit": {"secrets/": "deny"}}`, "rule-misses", "folder's name"},
		{`"permission": {"edit": {"*.{pem,key}": "deny"}}`, "rule-misses", "braces"},
		{`"permission": {"external_directory": {"/srv/data": "deny"}}`, "rule-misses", "FOLDER/*"},
		{`"permission": {"edit": "allow"}`, "reader-edits", "explore and plan"},
		{`"permission": {"bash": {"rm *": "deny"}}, "agent": {"a": {"permission": {"bash": "allow"}}, "b": {"permission": {"bash": "allow"}}}`, "ceiling-cancelled", "a and b"},
		{`"agent": {"a": {"mode": "primary", "permission": {"edit": "deny"}}}`, "delegates-unruled", "general"},
	} {
		if found := examine(t, "{"+c.config+"}"); len(found) != 1 || found[0].Code != c.code || !strings.Contains(found[0].Message, c.says) || found[0].Fix == "" {
			t.Errorf("%s: want one %s that says %q, got %v", c.config, c.code, c.says, codesAndTexts(found))
		}
	}
}

func TestWhatIsMeantIsNoFault(t *testing.T) {
	for _, config := range []string{
		`"agent": {"a": {"reasoningEffort": "high", "top_k": 4, "visible": false, "textVerbosity": "low"}}, "//": "a remark"`,
		`"provider": {"p": {"options": {"region": "eu", "baseURL": "https://${ACCOUNT}.example.invalid"}}}`,
		`"mcp": {"s": {"type": "local", "command": ["sh", "-c", "run ${HOME}"], "enabled": false}}`,
		`"permission": {"edit": "deny", "write": "deny", "list": "deny"}, "tools": {"patch": false}`,
		`"permission": {"bash": {"*": "ask", "pwd": "allow", "npm run test:*": "allow", "sudo": "deny", "sudo *": "deny"}}`,
		`"permission": {"read": {"**/.env": "deny", ".env": "deny"}, "external_directory": {"~/notes/**": "allow"}}`,
		`"permission": {"s_*": "deny"}, "agent": {"a": {"permission": {"s_*": "allow"}}}`,
		`"agent": {"lead": {"permission": {"edit": "deny", "task": {"*": "deny", "coder": "allow"}}}, "coder": {"mode": "subagent"}}`,
		`"agent": {"a": {"mode": "subagent", "permission": {"edit": "deny"}}}`,
		`"default_agent": "sisyphus", "plugin": ["some-agents"]`,
	} {
		if found := examine(t, "{"+config+"}"); found != nil {
			t.Errorf("%s: %v", config, codesAndTexts(found))
		}
	}
}

func TestTheOkLineSpeaksOnlyOfTheFiveServers(t *testing.T) {
	c := healthy(t)
	c.set("mcp.tracker", anyEntry)
	if output := c.run("doctor"); !strings.Contains(output, "can use tracker without") || !strings.Contains(output, "--strict") || !strings.Contains(output, "Pantheon's servers") {
		t.Errorf("the doctor printed:\n%s", output)
	}
	bare := newClinic(t)
	bare.wantCodes(bare.problems(), "not-installed")
	bare.wantCodes(bare.problems("--config-only"))
}
