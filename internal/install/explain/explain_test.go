package explain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func project(t *testing.T, rules string) (paths.Env, opencode.Table) {
	env := hosttest.Scratch(t)
	hosttest.Write(t, env, ".git/HEAD", "")
	hosttest.Write(t, env, "opencode.json", `{"permission": {`+strings.ReplaceAll(rules, "DIR", filepath.ToSlash(env.Dir))+`}}`)
	loader := &opencode.Loader{Files: opencode.Disk{}, Env: &env}
	return env, opencode.Table{loader.Resolve(permissions.V1), loader.Resolve(permissions.V2)}
}

func TestANearMissIsNamed(t *testing.T) {
	env, setups := project(t, `"bash": {"ls": "deny", "touch *": "deny"}, "edit": {"**/go.mod": "deny", "DIR/ci/*": "deny", "vendor": "deny", "readme*": "deny"}`)
	for _, c := range [][3]string{
		{"bash", "ls -a", `arguments need "ls *"`}, {"bash", "true && A=1 touch f", "as it is typed"}, {"bash", "pwd", ""},
		{"edit", "go.mod", `add "go.mod" too`}, {"edit", "ci/run", `spells this path "ci/run"`}, {"edit", "vendor/a", `needs "vendor/*"`}, {"edit", "README.md", "letters differ"},
	} {
		answers, err := Ask(t.Context(), env, setups, Question{Agent: "build", Tool: c[0], Resource: c[1]})
		if err != nil || len(answers) != 2 {
			t.Fatal(answers, err)
		}
		for _, a := range answers {
			if a.Rule.Effect != permissions.Allow || !strings.Contains(a.NearMiss, c[2]) || c[2] == "" && a.NearMiss != "" {
				t.Errorf("%s, %s: %s, with the near miss %q", a.Host, c[1], a.Rule, a.NearMiss)
			}
		}
	}
}

func TestASavedAlwaysLiftsOnlyAnAskOfItsProjectOnV2(t *testing.T) {
	env, setups := project(t, `"bash": {"*": "ask", "go clean*": "deny"}`)
	if err := os.MkdirAll(filepath.Dir(env.HostDatabase()), 0o755); err != nil {
		t.Fatal(err)
	}
	conn, err := sqlite.OpenConn(env.HostDatabase())
	if err != nil {
		t.Fatal(err)
	}
	err = sqlitex.ExecuteScript(conn, `CREATE TABLE project (id, worktree); CREATE TABLE permission (project_id, action, resource);
		INSERT INTO project VALUES ('ours', $dir), ('other', '/elsewhere');
		INSERT INTO permission VALUES ('ours', 'shell', 'go *'), ('other', 'shell', 'make *');`, &sqlitex.ExecOptions{Named: map[string]any{"$dir": env.Dir}})
	if conn.Close(); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string][2]permissions.Effect{"go vet": {"ask", "allow"}, "go clean": {"deny", "deny"}, "make": {"ask", "ask"}, "go vet && make": {"ask", "ask"}} {
		answers, err := Ask(t.Context(), env, setups, Question{Agent: "build", Tool: "bash", Resource: line})
		if err != nil {
			t.Fatal(err)
		}
		for i, a := range answers {
			if a.Rule.Effect != want[i] || strings.Contains(a.Remark, "always") != (want[i] == permissions.Allow) {
				t.Errorf("%s, %s: %s (%s), want %s", a.Host, line, a.Rule, a.Remark, want[i])
			}
		}
	}
}

func TestAnOpenScriptIsAShellAndAConfinedOneIsWhatItDeclares(t *testing.T) {
	const open, confined = "ls\n", "# ---\n# sandbox: {write: [build]}\n# ---\nls\n"
	env, setups := project(t, `"*": "deny", "*_execute_code_script": "allow"`)
	for name, text := range map[string]string{
		"open.sh": open, "confined.sh": confined, "unapproved.sh": open,
		"manifest.json": `{"version": 1, "scripts": {"open.sh": "` + scripts.Digest([]byte(open)) + `", "confined.sh": "` + scripts.Digest([]byte(confined)) + `"}}`,
	} {
		hosttest.Write(t, env, ".pantheon/code-mode/"+name, text)
	}
	d, err := DetailOf(reach.OnMachine(env, setups...), "build")
	if err != nil || len(d.Shells) != 1 || d.Shells[0] != "run the open script open.sh" || len(d.Confined) != 1 || !strings.Contains(d.Confined["confined.sh"], "build") {
		t.Errorf("%+v, %v", d, err)
	}
}
