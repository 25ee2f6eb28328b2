package changes

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// tree is a project's files, by their names from root.
type tree struct {
	root  string
	files files
}

type files map[string]string

func (t tree) name(path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path), filepath.ToSlash(t.root)+"/")
}

func (t tree) Read(path string) ([]byte, error) {
	if text, found := t.files[t.name(path)]; found {
		return []byte(text), nil
	}
	return nil, nil
}

func (t tree) List(dir string) (names []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		if below, inside := strings.CutPrefix(name, t.name(dir)+"/"); inside {
			names = append(names, below)
		}
	}
	return names, nil
}

// team has no agent of the host's own, so that only what a case names can act.
func team(settings string, agents ...string) files {
	off := `"build": {"disable": true}, "plan": {"disable": true}, "general": {"disable": true}, "explore": {"disable": true}`
	return files{"opencode.json": "{" + settings + "\n\"agent\": {" + strings.Join(append([]string{off}, agents...), ",\n") + "}}"}
}

func agent(name, mode, rules string) string {
	return fmt.Sprintf(`%q: {"mode": %q, "permission": {"*": "deny", %s}}`, name, mode, rules)
}

func (f files) with(name, text string) files {
	more := maps.Clone(f)
	more[name] = text
	return more
}

func (f files) approving(script string) files {
	return f.with(".pantheon/code-mode/s.sh", script).with(".pantheon/code-mode/manifest.json", fmt.Sprintf(`{"version": 1, "scripts": {"s.sh": %q}}`, scripts.Digest([]byte(script))))
}

func TestWhatAnEditWidens(t *testing.T) {
	const (
		reads   = `"read": "allow"`
		edits   = `"edit": "allow"`
		depth   = `"experimental": {"subagent_depth": 2},`
		command = ".opencode/commands/c.md"
	)
	ann := func(rules string) files { return team("", agent("ann", "primary", rules)) }
	server := func(name, program string) files {
		return team(fmt.Sprintf(`"mcp": {%q: {"type": "local", "command": [%q]}},`, name, program), agent("ann", "primary", fmt.Sprintf(`"%s_get": "allow"`, name)))
	}
	calling := func(name string) string { return agent("ann", "primary", fmt.Sprintf(`"task": {%q: "allow"}`, name)) }
	chain := []string{calling("bob"), agent("bob", "subagent", `"task": {"cy": "allow"}`), agent("cy", "subagent", edits)}
	plain := ann(reads)
	for name, c := range map[string]struct {
		was, now files
		want     string // one of the findings; "" for none at all
	}{
		"crossing patterns change places": {ann(`"bash": {"go *": "allow", "* -exec*": "deny"}`), ann(`"bash": {"* -exec*": "deny", "go *": "allow"}`), `opencode.json:3: ann gains bash "go -exec"`},
		"a pattern is split":              {ann(`"edit": {"a/*": "allow"}`), ann(`"edit": {"a/?*": "allow", "a/": "allow"}`), ""},
		"a deny is added":                 {ann(edits), ann(`"edit": {"*": "allow", "*.lock": "deny"}`), ""},
		"an allow beats a global rule":    {team("", `"ann": {}`), team("", `"ann": {"permission": {"webfetch": "allow"}}`), "ann gains webfetch (over any global rule that asks or denies)"},
		"a hard deny goes":                {team(`"policies": [{"action": "tool.use", "resource": "edit:ci/*", "effect": "deny"}],`, agent("ann", "primary", edits)), ann(edits), `ann gains edit "ci/" (on OpenCode 2)`},
		"too many stars":                  {ann(`"bash": {"*a????????????????????????": "deny"}`), ann(`"bash": {"*a????????????????????????": "allow"}`), "undecided"},

		"an agent is renamed":       {plain, team("", agent("anna", "primary", reads)), ""},
		"a new agent, nothing new":  {team("", `"ann": {}`), team("", `"ann": {}`, `"bob": {"permission": {"edit": "deny"}}`), ""},
		"a new agent that edits":    {team(`"permission": {"*": "deny"},`), team(`"permission": {"*": "deny"},`, agent("bob", "primary", edits)), "bob gains edit"},
		"a new agent fits a glob":   {team("", calling("b*"), agent("cy", "primary", edits)), team("", calling("b*"), agent("cy", "primary", edits), agent("bob", "subagent", edits)), "ann gains edit through bob"},
		"a primary takes work":      {team("", calling("bob"), agent("bob", "primary", edits)), team("", calling("bob"), agent("bob", "all", edits)), "ann gains edit through bob (on OpenCode 2)"},
		"work goes one step deeper": {team("", chain...), team(depth, chain...), "opencode.json:1: ann gains edit through bob → cy"},

		"a server is renamed":       {server("gh", "a"), server("hub", "a"), ""},
		"a server's command":        {server("gh", "a"), server("gh", "b"), "the server gh has changed"},
		"the file that it runs":     {server("gh", "s.js").with("s.js", "a"), server("gh", "s.js").with("s.js", "b"), "the file s.js has changed"},
		"a plugin":                  {plain, plain.with(".opencode/plugins/p.js", "x"), "the plugin p.js is new"},
		"a plugin is renamed":       {plain.with(".opencode/plugins/p.js", "x"), plain.with(".opencode/plugin/q.js", "x"), ""},
		"a plugin goes":             {plain.with(".opencode/plugins/p.js", "x"), plain, ""},
		"a custom tool":             {plain.with(".opencode/tools/t.ts", "x"), plain.with(".opencode/tools/t.ts", "y"), "the custom tool t.ts has changed"},
		"a command of words":        {plain, plain.with(command, "Sum up."), ""},
		"a command's shell line":    {plain.with(command, "Sum up."), plain.with(command, "Sum up\n!`ls`"), "c.md:2: a shell line in the command c is new"},
		"a command's agent":         {plain.with(command, "Sum up."), plain.with(command, "---\nagent: ann\n---\nSum up."), "the agent of the command c has changed"},
		"a formatter":               {plain, team(`"formatter": {"f": {"command": ["x"]}},`, agent("ann", "primary", reads)), "the setting formatter.f is new"},
		"a script, not approved":    {plain, plain.with(".pantheon/code-mode/s.sh", "ls"), ""},
		"a script loses its bounds": {plain.approving("# ---\n# sandbox: true\n# ---\nls"), plain.approving("ls"), "the approved script s.sh has changed"},
	} {
		root := t.TempDir()
		if err := os.Mkdir(filepath.Join(root, ".git"), 0o755); err != nil {
			t.Fatal(err)
		}
		scope := planning.Scope{Env: paths.Env{Dir: root}, Root: root}
		found := Findings(Groups(Between(scope, tree{root, c.was}, tree{root, c.now})))
		says := func(f finding.Finding) bool { return strings.Contains(f.Error(), c.want) }
		if c.want == "" && len(found) > 0 || c.want != "" && !slices.ContainsFunc(found, says) {
			t.Errorf("%s: got %v, want %q", name, found, c.want)
		}
	}
}
