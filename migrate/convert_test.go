package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/permissions"
)

func requireGolden(t *testing.T, name string, got []byte) {
	t.Helper()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(filepath.Join("testdata", name), got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(got) != sample(t, name) {
		t.Errorf("%s differs; got:\n%s", name, got)
	}
}

func TestEverySettingConvertsBothWays(t *testing.T) {
	files := []File{config(sample(t, "v1.jsonc")), agent("scout", sample(t, "v1.md"))}
	there := convert(t, v2, files...)
	back := convert(t, v1, there.Files...)
	for name, result := range map[string]Result{"v2": there, "back": back} {
		requireGolden(t, name+".jsonc", result.Files[0].Data)
		requireGolden(t, name+".md", result.Files[1].Data)
		if losses := result.Losses(); len(losses) > 0 {
			t.Errorf("%s loses %v", name, losses)
		}
	}
	if differences := slices.Concat(Prove(v2, files, there.Files).Differences, Compare(files, back.Files)); len(differences) > 0 {
		t.Errorf("decisions differ: %v", differences)
	}
}

func TestConversions(t *testing.T) {
	const local = `"type":"local","command":["x"]`
	rule := func(action, resource, effect string) string {
		return fmt.Sprintf(`{"action":%q,"resource":%q,"effect":%q}`, action, resource, effect)
	}
	for _, c := range []struct {
		name     string
		to       permissions.Host
		in, want string
		notes    string
	}{
		{"a lone effect", v2, `{"permission":"ask"}`, `{"permissions":[` + rule("*", "*", "ask") + `]}`, ""},
		{"a repeated key counts once", v2, `{"permission":{"a":"deny"},"permission":{"b":"ask","c":"ask","b":"deny"}}`,
			`{"permissions":[` + rule("b", "*", "deny") + `,` + rule("c", "*", "ask") + `]}`, ""},
		{"both plugin lists", v2, `{"plugins":["b"],"plugin":["a",["c",{"k":1}]]}`, `{"plugins":["a",{"package":"c","options":{"k":1}},"b"]}`, ""},
		{"plugins back", v1, `{"plugin":["a"],"plugins":[{"options":{"k":1},"package":"c"},{"package":"d"},"-e"]}`,
			`{"plugin":["a",["c",{"k":1}],"d"]}`, "cannot-express plugins"},
		{"the native server wins", v2, `{"mcp":{"s":{` + local + `},"servers":{"s":{"type":"remote","url":"u"}}}}`,
			`{"mcp":{"servers":{"s":{"type":"remote","url":"u"}}}}`, "shadowed s"},
		{"the flat server wins where OpenCode 1 reads the file", v1, `{"mcp":{"s":{` + local + `},"servers":{"s":{"type":"remote","url":"u"}}}}`,
			`{"mcp":{"s":{` + local + `}}}`, "shadowed s"},
		{"the native agent wins where only OpenCode 2 does", v1, `{"agent":{"a":{"prompt":"old"}},"agents":{"a":{"permissions":[` + rule("shell", "*", "deny") + `]}}}`,
			`{"agent":{"a":{"permission":{"bash":"deny"}}}}`, "shadowed a"},
		{"a server called servers", v2, `{"mcp":{"servers":{` + local + `},"t":{` + local + `}}}`,
			`{"mcp":{"servers":{"servers":{` + local + `},"t":{` + local + `}}}}`, ""},
		{"a switch alone stays", v2, `{"mcp":{"s":{"enabled":false}}}`, `{"mcp":{"s":{"enabled":false}}}`, "cannot-express s"},
		{"a placeholder as a switch stays", v2, `{"mcp":{"s":{` + local + `,"enabled":{env:ON}}}}`, `{"mcp":{"s":{` + local + `,"enabled":"{env:ON}"}}}`, "left-as-it-is s"},
		{"timeouts that differ", v1, `{"mcp":{"servers":{"s":{` + local + `,"timeout":{"startup":1,"execution":2}}}}}`,
			`{"mcp":{"s":{` + local + `,"timeout":2}}}`, "cannot-express timeout"},
		{"an empty model would drop the agent", v2, `{"agent":{"plan":{"model":"{env:M}"}}}`, `{"agent":{"plan":{"model":"{env:M}"}}}`, "left-in-v1-form plan"},
		{"a model without a provider would too", v2, `{"agent":{"plan":{"model":"large"}}}`, `{"agents":{"plan":{}}}`, "cannot-express model"},
		{"a broken agent stays", v2, `{"agent":{"a":{"temperature":"hot"}}}`, `{"agent":{"a":{"temperature":"hot"}}}`, "bad-value "},
		{"a broken rule keeps its list", v2, `{"permission":{"a":"alow"}}`, `{"permission":{"a":"alow"}}`, "bad-value "},
		{"ignored settings stay", v2, `{"logLevel":"INFO","compaction":{"prune":true}}`, `{"logLevel":"INFO","compaction":{"prune":true}}`,
			"cannot-express logLevel, cannot-express prune"},
		{"a dead key does not wake", v1, `{"agents":{"a":{"permission":{"edit":"allow"}}}}`, `{"agent":{"a":{}}}`, "shadowed permission"},
		{"a dead key that stops OpenCode 1", v1, `{"agent":{"a":{"permissions":{"x":"allow"}}}}`, `{"agent":{"a":{}}}`, "cannot-express permissions"},
		{"patterns that OpenCode 1 refuses", v1, `{"permissions":[` + rule("webfetch", "*", "ask") + `,` + rule("webfetch", "https://a/*", "allow") + `]}`,
			`{"permission":{"webfetch":"ask"}}`, "cannot-express webfetch"},
		{"an allow for some addresses opens no other", v1, `{"permissions":[` + rule("*", "*", "deny") + `,` + rule("webfetch", "https://a/*", "allow") + `]}`,
			`{"permission":{"*":"deny"}}`, "cannot-express webfetch"},
		{"the last rule wins, not the strictest", v1, `{"permissions":[` + rule("edit", "*", "deny") + `,` + rule("edit", "*", "allow") + `]}`,
			`{"permission":{"edit":"allow"}}`, ""},
		{"a provider that would be merged away stays", v2, `{"provider":{"azure":{},"azure-cognitive-services":{}}}`,
			`{"provider":{"azure-cognitive-services":{}},"providers":{"azure":{}}}`, "cannot-express azure-cognitive-services"},
		{"a genuine provider keeps its name", v1, `{"providers":{"azure":{}}}`, `{"provider":{"azure":{}}}`, ""},
		{"half a limit would stop OpenCode 1", v1, `{"providers":{"p":{"models":{"m":{"limit":{"context":9}}}}}}`,
			`{"provider":{"p":{"models":{"m":{}}}}}`, "cannot-express limit"},
		{"provider policies", v1, `{"experimental":{"policies":[` + rule("provider.use", "*", "deny") + `,` + rule("provider.use", "a", "allow") + `]}}`,
			`{"enabled_providers":["a"]}`, ""},
		{"other policies", v1, `{"experimental":{"policies":[` + rule("tool.use", "x", "deny") + `]}}`,
			`{"policies":[` + rule("tool.use", "x", "deny") + `]}`, "cannot-express policies"},
		{"skills by kind", v1, `{"skills":["https://a/","./b"]}`, `{"skills":{"paths":["./b"],"urls":["https://a/"]}}`, ""},
		{"the depth moves", v2, `{"subagent_depth":2,"autoshare":true}`, `{"experimental":{"subagent_depth":2},"share":"auto"}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := convert(t, c.to, config(c.in))
			if got := parse(t, result.Files[0].Data).Root.JSON(); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if got := strings.Join(codes(result.Notes, Loss, Remark), ", "); got != c.notes {
				t.Errorf("notes %q, want %q", got, c.notes)
			}
		})
	}
}

func TestAResultThatOpenCode1RefusesIsAnError(t *testing.T) {
	_, err := Convert(v1, config("{\n\"agents\": {\"a\": {\"permissions\": [\n{\"action\": \"edit\", \"resource\": \"*\", \"effect\": \"dney\"}]}}}"))
	if err == nil || !strings.HasPrefix(err.Error(), "opencode.jsonc:3: the rule for edit has no valid effect") {
		t.Errorf("got %v", err)
	}
}

func TestOpenCode1CannotRunAgentFilesWithoutTheirRules(t *testing.T) {
	result := convert(t, v2, config(`{}`), agent("a", "---\nmode: all\npermission:\n  edit: deny\n---\n"))
	if got := parse(t, result.Files[0].Data).Root.JSON(); got != `{"permissions":[]}` {
		t.Errorf("got %s", got)
	}
}

func TestAgentFiles(t *testing.T) {
	for name, c := range map[string]struct{ in, want, notes string }{
		"CRLF and a mark survive": {"\ufeff---\r\ndisable: true\r\n---\r\nText\r\n", "\ufeff---\r\ndisabled: true\r\n---\r\nText\r\n", ""},
		"a last comment survives": {"---\ntools:\n  bash: false\n  # edit: false\n---\n",
			"---\npermissions:\n  - { action: shell, resource: \"*\", effect: deny }\n# edit: false\n---\n", ""},
		"another name is lost":       {"---\nname: Other\nmode: all\n---\n", "---\nmode: all\n---\n", "cannot-express name"},
		"an allowlist stays in view": {"---\nmcp_tools:\n  s: all\ndisable: false\n---\n", "", "left-in-v1-form mcp_tools"},
		"broken YAML is left":        {"---\npermission: [\n---\n", "", "agent-syntax "},
		"no frontmatter":             {"Just text.\n", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := convert(t, v2, agent("a", c.in))
			if c.want == "" {
				c.want = c.in
			}
			if got := string(result.Files[0].Data); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			notes := slices.DeleteFunc(result.Notes, func(n Note) bool { return n.File == "" })
			if got := strings.Join(codes(notes, Loss, Remark, Warning), ", "); got != c.notes {
				t.Errorf("notes %q, want %q", got, c.notes)
			}
		})
	}
}

func TestProofFindsWhereTheHostsDisagree(t *testing.T) {
	for name, c := range map[string]struct {
		files []File
		want  string
	}{
		"a default beside a rule": {[]File{config(`{"agent":{"build":{"permission":{"external_directory":{"/a/*":"allow"}}}}}`)},
			"external_directory * ask allow [build]"},
		"a pattern that names bash": {[]File{config(`{"agent":{"build":{"permission":{"ba*":"deny"}}}}`)}, "shell * deny allow [build]"},
		"a server's resources": {[]File{config(`{"agent":{"build":{"permission":{"read":{"mcp:s:*":"deny"}}}}}`)},
			"opencode_read_mcp_resource s:* deny allow [build]"},
		"keys merged across files": {[]File{
			config(`{"agent":{"a":{"permission":{"s_x":"allow"}}}}`), agent("a", "---\npermission:\n  s_*: deny\n  s_x: allow\n---\n"),
		}, "s_x * deny allow [a]"},
		"a call that only two patterns together match": {[]File{
			config(`{"agent":{"a":{"permission":{"bash":{"* --force":"deny"}}}}}`), agent("a", "---\npermission:\n  bash:\n    git *: allow\n    '* --force': deny\n---\n"),
		}, "shell git --force allow deny [a]"},
		"an agent that OpenCode 2 drops": {[]File{config(`{}`), agent("a", "---\npermission: [\n---\n")}, "* * allow  [a]"},
		"defaults alone":                 {[]File{config(`{"permission":{"bash":"ask"}}`)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			proof := Prove(v2, c.files, convert(t, v2, c.files...).Files)
			var got []string
			for _, d := range proof.Differences {
				got = append(got, fmt.Sprint(d.Action, " ", d.Resource, " ", d.Before.Effect, " ", d.After.Effect, " ", d.Agents))
			}
			if strings.Join(got, "; ") != c.want || proof.Compared == 0 || len(proof.Defaults) == 0 {
				t.Errorf("got %q of %d decisions with %d defaults, want %q", got, proof.Compared, len(proof.Defaults), c.want)
			}
		})
	}
}

func BenchmarkConvertAndProve(b *testing.B) {
	var rules, agents []string
	for i := range 500 {
		rules = append(rules, fmt.Sprintf(`"tool%d *": "ask"`, i))
	}
	for i := range 50 {
		agents = append(agents, fmt.Sprintf(`"a%d": {"permission": {"s%d_*": "deny"}}`, i, i))
	}
	files := []File{config(`{"permission": {"bash": {` + strings.Join(rules, ",\n") + `}}, "agent": {` + strings.Join(agents, ",\n") + `}}`)}
	for b.Loop() {
		b.ReportMetric(float64(Prove(v2, files, convert(b, v2, files...).Files).Compared), "decisions")
	}
}
