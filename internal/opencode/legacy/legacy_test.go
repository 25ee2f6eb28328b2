package legacy

import (
	"slices"
	"testing"

	"github.com/pantheon/pantheon/permissions"
)

func TestOldArgumentsKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		cwd           string
		command, want []string
	}{
		{"/p/.opencode", []string{"python3", "scripts/mcp_persistence.py", "--project-db", "a.db"}, []string{"--project-db", "/p/.opencode/a.db"}},
		{"", []string{"py", "-u", "/g/scripts/mcp_persistence_server.py", "--project-db=d/a.db", "--global-db", "~/g"}, []string{"--project-db", "/g/d/a.db", "--global-db", "~/g"}},
		{`C:\p`, []string{`C:\py.exe`, `scripts\mcp_persistence.py`, "--global-db", "g", "--verbose"}, []string{"--global-db", `C:\p\g`}},
	} {
		python, ok := Recognise("pantheon-persistence", c.command, c.cwd)
		if kept, _ := python.Options(); !ok || !slices.Equal(kept, c.want) {
			t.Errorf("%q: %q, want %q", c.command, kept, c.want)
		}
	}
}

func TestNameAndScriptMustBothMatch(t *testing.T) {
	for name, script := range map[string]string{"notes": "memory_mcp.py", "pantheon-memory": "my_memory_mcp.py", "pantheon-vision": "memory_mcp.py"} {
		if _, ok := Recognise(name, []string{"python3", script}, ""); ok {
			t.Errorf("%s running %s was taken for ours", name, script)
		}
	}
}

func TestAServersOwnKeyBeatsTheStarWhereverItStands(t *testing.T) {
	dead := permissions.Rules{
		{Action: "mcp", Resource: "a", Effect: permissions.Allow},
		{Action: "mcp", Resource: "*", Effect: permissions.Ask},
	}
	want := permissions.Rules{permissions.Allow.For("a_*"), permissions.Ask.For("b_*")}
	if got := Intended(dead, []permissions.Server{"a", "b"}); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
