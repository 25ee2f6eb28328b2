package opencode

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func checksOf(t *testing.T, site Site, host permissions.Host, key, resource string) string {
	t.Helper()
	checks, err := site.Checks(host, key, resource)
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, c := range checks {
		texts = append(texts, map[bool]string{true: "outside "}[c.Action == "external_directory"]+c.Resource)
	}
	return strings.Join(texts, " · ")
}

// The right values are what the hosts' prompts named.
func TestALineOrPathIsCheckedAsEachHostChecksIt(t *testing.T) {
	if filepath.Separator != '/' {
		t.Skip("measured on Linux")
	}
	site := Site{paths.Env{Dir: "/r/repo/app", Vars: []string{"HOME=/h"}}, "/r/repo"}
	for _, row := range [][4]string{
		{"bash", `echo a > f && true; ls | wc &`, "echo a > f · true · ls · wc"},
		{"bash", `true && echo a > f`, "true · echo a", "true · echo a > f"},
		{"bash", `echo a >f | cat 2>&1`, "echo a >f · cat", "echo a >f · cat 2>&1"},
		{"bash", `! ls > f`, "ls", "ls > f"},
		{"bash", `> f echo a`, "> f echo a"},
		{"bash", `> f; A=1; unset A; export B=$(id)`, "id", "> f · id"},
		{"bash", `A=1 B=$(pwd) ls # c`, "A=1 B=$(pwd) ls · pwd"},
		{"bash", `[ -f x ] && [[ -f y ]] && time ls`, "time ls", "[ -f x ] · time ls"},
		{"bash", "echo `id` \"$(pwd)\" '$(no)' <(ls)", "echo `id` \"$(pwd)\" '$(no)' <(ls) · id · pwd · ls"},
		{"bash", "cat <<E > f\nhi $(id)\nE\nls", "cat <<E > f\nhi $(id)\nE · id · ls"},
		{"bash", `for i in a b; do echo $i > f; done; f() { ls; }; f`, "echo $i > f · ls · f"},
		{"bash", `sh -c 'ls; pwd'`, "sh -c 'ls; pwd'"},
		{"bash", `cd ../src && ls`, "ls"},
		{"bash", `cd $X; cd -; ls`, "ls", "cd $X · cd - · ls"},
		{"bash", `cd /usr && ls`, "outside /usr/* · ls"},
		{"bash", `cat -n /nowhere/host* "~/a/b"`, `outside /nowhere/* · outside /h/a/* · cat -n /nowhere/host* "~/a/b"`, `cat -n /nowhere/host* "~/a/b"`},
		{"edit", "/r/repo/app/./x/../a", "app/a", "a"},
		{"read", "../b", "b", "../b"},
		{"edit", "~/n/a", "outside /h/n/* · ../../h/n/a", "outside /h/n/* · /h/n/a"},
	} {
		if row[3] == "" {
			row[3] = row[2]
		}
		for i, host := range Hosts() {
			if got := checksOf(t, site, host, row[0], row[1]); got != row[2+i] {
				t.Errorf("%s checks %q as %q, want %q", host, row[1], got, row[2+i])
			}
		}
	}
	if got := checksOf(t, Site{Env: site.Env}, permissions.V1, "edit", "a"); got != "r/repo/app/a" {
		t.Errorf("outside a repository, OpenCode 1 checks %q", got)
	}
	if _, err := site.Checks(permissions.V1, "bash", "echo 'open"); err == nil {
		t.Error("a line that cannot be parsed was divided")
	}
}

func FuzzSplit(f *testing.F) {
	for _, line := range []string{"a && b > f | c", "cat <<E\nE", "time", "! time -p a | b", "a\r\nb `c \\`d\\``", "coproc a > f", "<<E"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, g := range generations {
			commands, _, _ := g.shell.split(line)
			for _, command := range commands {
				if !strings.Contains(line, command) {
					t.Errorf("%q is no part of %q", command, line)
				}
			}
		}
	})
}

func TestGatesHaveWhatIsNotInAnAgentsRules(t *testing.T) {
	layers := []Layer{
		ConfigLayer("/g/opencode.json", []byte(`{"policies": [{"action": "tool.use", "resource": "*:*secret*", "effect": "deny"},
			{"action": "tool.use", "resource": "read:secret.md", "effect": "allow"}, {"action": "mcp.use", "resource": "db", "effect": "deny"}]}`)),
		ConfigLayer("/p/opencode.json", []byte(`{"policies": [{"action": "tool.use", "resource": "*", "effect": "allow"}],
			"mcp": {"db": {"type": "local", "command": ["db"]}}, "references": {"notes": "../notes"},
			"experimental": {"primary_tools": ["webfetch"]}, "subagent_depth": 3,
			"agent": {"low": {"name": "build", "permission": {"bash": "deny"}}}}`)),
		AgentLayer("/p/.opencode/agent/twin.md", "twin.md", []byte("---\npermission: {bash: deny}\n---\n")),
		AgentLayer("/p/.opencode/agents/twin.md", "twin.md", []byte("---\nmode: all\n---\n")),
	}
	for host, want := range map[permissions.Host]string{
		permissions.V1: "allow allow true allow ask deny deny 3 allow allow true",
		permissions.V2: "deny allow false allow allow allow allow 1 deny deny false",
	} {
		s := Resolve(host, layers)
		build, shell := s.Gates("build"), host.Action("bash")
		got := fmt.Sprintln(build.Decide(shell, "cat a:secret").Effect, build.Decide("read", "secret.md").Effect, s.Runs("db"),
			build.Decide("external_directory", "/notes/*").Effect, build.Decide("external_directory", "/other/*").Effect,
			s.Delegated("twin").Decide("webfetch", "x").Effect, s.Delegated("twin").Decide(host.Action("task"), "general").Effect, s.Depth,
			s.Gates("low").Decide(shell, "ls").Effect, s.Gates("twin").Decide(shell, "ls").Effect, s.TakesWork("build"))
		if strings.TrimSpace(got) != want {
			t.Errorf("%s: %s", host, got)
		}
	}
}
