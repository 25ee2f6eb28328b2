package migrate_test

import (
	"strings"
	"testing"

	"github.com/pantheon/pantheon/migrate"
	"github.com/pantheon/pantheon/permissions"
)

func TestKeepingMakesTheTargetDecideAsTheSourceDid(t *testing.T) {
	for _, c := range []struct {
		to                        permissions.Host
		config, agent, cause, has string
	}{
		{permissions.V2, `{"permission": {"write": {"*.lock": "deny"}}}`, "", "ignores a rule for write", `"action": "write"`},
		{permissions.V2, `{"permission": {"subagent": "deny"}}`, "", "ignores a rule for subagent", `"effect": "allow"`},
		{permissions.V2, `{"permission": {"external_directory": {"/srv/*": "allow"}}}`, "", "defaults differ", `"resource": "*", "effect": "ask"`},
		{permissions.V2, `{"permission": {"read": {"mcp:db:*": "deny"}}}`, "", "gates a server's resources", `"resource": "db:*", "effect": "deny"`},
		{permissions.V2, `{"agent": {"a": {"permission": {"s_x": "allow"}}}}`, "---\npermission:\n  \"s_*\": deny\n  s_x: allow\n---\n", "repeated key", ""},
		{permissions.V1, `{"permissions": [{"action": "opencode_read_mcp_resource", "resource": "db:*", "effect": "deny"}]}`, "", "gates a server's resources", `"mcp:db:*": "deny"`},
		{permissions.V1, `{"permissions": [{"action": "external_directory", "resource": "/srv/*", "effect": "deny"}]}`, "", "defaults differ", `"*": "allow"`},
	} {
		files := []migrate.File{{Name: "opencode.json", Data: []byte(c.config)}}
		if c.agent != "" {
			files = append(files, migrate.File{Agent: "agents/a.md", Data: []byte(c.agent)})
		}
		plain, err := migrate.Convert(c.to, files...)
		if err != nil {
			t.Fatal(err)
		}
		if d := migrate.Prove(c.to, files, plain.Files).Differences; len(d) == 0 || !strings.Contains(d[0].Cause, c.cause) || d[0].Remedy == "" {
			t.Errorf("%s: want a difference because of %q, got %+v", c.config, c.cause, d)
		}
		kept, err := migrate.ConvertKeeping(c.to, files...)
		if err != nil {
			t.Fatal(err)
		}
		proof := migrate.ProveFrom(migrate.SourceOf(c.to, files), c.to, files, kept.Files)
		if text := string(kept.Files[0].Data); len(proof.Differences) > 0 || !strings.Contains(strings.ReplaceAll(text, " ", ""), strings.ReplaceAll(c.has, " ", "")) {
			t.Errorf("%s became %s, with %+v", c.config, text, proof.Differences)
		}
		for _, d := range proof.Defaults {
			if d.After.Effect.Looser(d.Before.Effect) && d.Action != "question" {
				t.Errorf("%s: a looser default is left: %+v", c.config, d)
			}
		}
	}
}
