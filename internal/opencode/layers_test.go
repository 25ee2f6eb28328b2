package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func loaderOver(t *testing.T, files map[string]string, vars ...string) *Loader {
	home := t.TempDir()
	files["p/.git/HEAD"] = ""
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return &Loader{Files: Disk{}, Env: &paths.Env{Dir: filepath.Join(home, "p"), Vars: append(vars, "HOME="+home, "USERPROFILE="+home)}}
}

func TestEachHostLoadsLayersInItsOwnOrder(t *testing.T) {
	config := func(action string) string { return `{"agent":{"y":{"permission":{"` + action + `":"deny"}}}}` }
	agent := func(action string) string { return "---\npermission:\n  " + action + ": deny\n---\n" }
	loader := loaderOver(t, map[string]string{
		".config/opencode/config.json": config("old"), ".config/opencode/opencode.json": config("global"),
		".config/opencode/agents/y.md": agent("globalfile"), "opencode.json": config("outer"),
		"p/opencode.jsonc": config("{env:NAME}"), "p/.opencode/opencode.json": config("dot"), "p/.opencode/agent/y.md": agent("file"),
	}, "NAME=project")
	for host, want := range map[permissions.Host]string{
		permissions.V1: "old global project globalfile dot file", permissions.V2: "global globalfile outer project dot file",
	} {
		var got []string
		for _, rule := range loader.Resolve(host).Agents["y"].Rules {
			if rule.Source.File != "" {
				got = append(got, rule.Action)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %v, want %s", host, got, want)
		}
	}
}

func TestOnV1AGlobalAllowOutlivesAProjectsWildcardDeny(t *testing.T) {
	loader := loaderOver(t, map[string]string{
		".config/opencode/opencode.json": `{"agent":{"a":{"permission":{"s_*":"deny","s_a":"allow"}}}}`,
		"p/opencode.json":                "{\"agent\":{\"a\":\n{\"permission\":{\"s_*\":\"deny\"}}}}",
	})
	if got := loader.Resolve(permissions.V1).Agents["a"].Rules.Decide("s_a", "*"); got.Effect != permissions.Allow {
		t.Errorf("V1: %v", got)
	}
	if got := loader.Resolve(permissions.V2).Agents["a"].Rules.Decide("s_a", "*"); got.Effect != permissions.Deny || got.Source.Line != 2 {
		t.Errorf("V2: %v", got)
	}
}

func TestALaterSwitchTurnsAServerOffOnV1Only(t *testing.T) {
	loader := loaderOver(t, map[string]string{
		"p/opencode.json":  `{"mcp":{"timeout":{},"servers":{"s":{"type":"local","command":["x"]}}}}`,
		"p/opencode.jsonc": `{"mcp":{"s":{"enabled":false}}}`,
	})
	for host, want := range map[permissions.Host]bool{permissions.V1: false, permissions.V2: true} {
		if servers := loader.Resolve(host).Servers; len(servers) != 1 || servers["s"].Enabled != want || servers["s"].Command()[0] != "x" {
			t.Errorf("%s: %+v", host, servers)
		}
	}
}

func TestABadAgentValueStopsV1AndDropsTheAgentOnV2(t *testing.T) {
	loader := loaderOver(t, map[string]string{"p/.opencode/agents/a.md": "---\nmode: all\ntools: [read]\n---\n"})
	v1, v2 := loader.Resolve(permissions.V1), loader.Resolve(permissions.V2)
	if v1.Starts() || v1.Problems[0].Line != 3 || !v2.Starts() || v2.Agents["a"] != nil {
		t.Errorf("V1 %+v, V2 %+v", v1.Problems, v2.Agents["a"])
	}
}
