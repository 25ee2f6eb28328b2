package resources_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers/resources"
)

const global = "~/.config/opencode/"

type fixture struct {
	*tooltest.Client
	t *testing.T
}

func start(t *testing.T, vars ...string) fixture {
	return fixture{tooltest.New(t, resources.Server(), vars...), t}
}

func (f fixture) place(name string) string {
	f.t.Helper()
	file := f.Base.Env.Abs(name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		f.t.Fatal(err)
	}
	return file
}

func (f fixture) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(f.place(name), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) link(name, target string) {
	f.t.Helper()
	if err := os.Symlink(f.Base.Env.Abs(target), f.place(name)); err != nil {
		f.t.Skipf("cannot make a link: %v", err)
	}
}

func (f fixture) read(uri string) string {
	f.t.Helper()
	text, err := f.Read("pantheon://" + uri)
	if err != nil {
		f.t.Fatal(err)
	}
	return text
}

func (f fixture) is(uri, want string) {
	f.t.Helper()
	if got := f.read(uri); got != want {
		f.t.Errorf("%s: got %q, want %q", uri, got, want)
	}
}

func (f fixture) has(uri string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if got := f.read(uri); !strings.Contains(got, part) {
			f.t.Errorf("%s: want %q in:\n%s", uri, part, got)
		}
	}
}

func TestAFreshMachineGetsTheBuiltInPack(t *testing.T) {
	f := start(t)
	if list := f.read("agents"); strings.Count(list, "- **") != 14 || strings.Contains(list, "not installed") || strings.Contains(list, "Pantheon agent") {
		t.Errorf("got:\n%s", list)
	}
	f.has("agents/ZEUS", "mcp_tools:")
	f.has("skills", "- **pantheon-review** — ")
	f.has("skills/pantheon-review", "name: pantheon-review")
	f.has("routing", "zeus")
	f.has("agents/zues", "not found", `did you mean "zeus"`)
	f.has("eval", "No plugin")
	if paths.Exists(f.Base.Env.Abs(global)) {
		t.Error("reading made a folder")
	}
}

func TestEachPlaceHidesThoseAfterIt(t *testing.T) {
	for uri, places := range map[string][]string{
		"routing": {global + ".pantheon/routing.yml", global + "routing.yml", "~/p/routing.yml", "src/routing.yml", "routing.yml", ".pantheon/routing.yml", ".opencode/routing.yml"},
		"agents/zeus": {global + ".pantheon/agents/zeus.md", global + "agent/zeus.md", global + "agents/zeus.md",
			".pantheon/agents/zeus.md", ".opencode/agent/Zeus.md", ".opencode/agents/zeus.md"},
		"skills/s":                   {global + "skills/s/SKILL.md", ".pantheon/skills/s/SKILL.md", ".opencode/skills/s/SKILL.md"},
		"deepwork/d":                 {global + "deepwork/d/PLAN.md", ".pantheon/deepwork/d/PLAN.md"},
		"deepwork/d/status":          {global + "deepwork/d/STATUS.md", ".pantheon/deepwork/d/STATUS.md"},
		"memory-bank/adr/é 1.md":     {global + "memory-bank/adr/é 1.md", ".pantheon/memory-bank/adr/é 1.md"},
		"memory-bank/adr%2Fsigns.md": {".pantheon/memory-bank/adr/signs.md"},
	} {
		f := start(t, "PANTHEON_HOME=~/p")
		for _, place := range places {
			f.write(place, place)
			f.is(uri, place)
		}
	}
}

func TestListsShowNamesAndRolesOfFilesAsPeopleSaveThem(t *testing.T) {
	f := start(t)
	f.write(".opencode/agents/b.md", "\ufeff---\r\nname: Scout\r\ndescription: Use when: lost — never edits\r\n---\r\nText")
	f.write(".opencode/agents/README.md", "About these")
	f.write(global+"agents/a.md", "No frontmatter")
	f.write(global+"agents/b.md", "---\ndescription: Hidden\n---\n")
	f.has("agents", "- **Scout** — Use when: lost\n- **a** — Pantheon agent\n- **aphrodite** — ", "(built in, not installed)")
	f.has("agents/scout", "Text")

	f.write(".opencode/skills/one/SKILL.md", "---\ndescription: |\n  Two\n  lines\n---\n")
	f.write(".opencode/skills/notes.txt", "")
	f.write(global+"skills/two/SKILL.md", "Global")
	f.has("skills", "- **one** — Two lines\n- **two** — No description\n")
	f.is("skills/two", "Global")
}

func TestAPlanNeverGetsAnotherTasksStatus(t *testing.T) {
	f := start(t)
	f.write(".pantheon/deepwork/d/PLAN.md", "Ours")
	f.write(global+"deepwork/d/STATUS.md", "DONE")
	if got := f.read("deepwork/d/status"); !strings.HasSuffix(got, "IN PROGRESS") {
		t.Errorf("got %q", got)
	}
	f.has("deepwork/e", "not found", "d/")
}

func TestTheMemoryBankSaysWhatItHolds(t *testing.T) {
	f := start(t)
	f.write(".pantheon/memory-bank/adr/1.md", "One")
	f.write(".pantheon/memory-bank/big.md", strings.Repeat("x", 4<<20+1))
	f.is("memory-bank/adr", "- adr/1.md")
	f.has("memory-bank/2.md", "not found", "adr/, big.md")
	f.has("memory-bank/big.md", "limit of 4.0 MB")
}

func TestNothingLeadsOutOfARootThoughARootMayBeALink(t *testing.T) {
	f := start(t)
	f.write("~/private/PLAN.md", "private")
	f.write("~/dotfiles/bank/note.md", "Note")
	f.link(".pantheon/memory-bank", "~/dotfiles/bank")
	f.link("~/dotfiles/bank/alias.md", "~/dotfiles/bank/note.md")
	f.is("memory-bank/note.md", "Note")
	f.is("memory-bank/alias.md", "Note")

	f.link("~/dotfiles/bank/out", "~/private")
	f.link(".pantheon/deepwork/out", "~/private")
	f.link(".opencode/agents/out.md", "~/private/PLAN.md")
	f.link(".opencode/routing.yml", "~/private/PLAN.md")
	for _, uri := range []string{
		"memory-bank/out/PLAN.md", "memory-bank/out", "memory-bank/../../private/PLAN.md", "memory-bank/%2e%2e%2Fx", "memory-bank/..%5Cx",
		"memory-bank/" + filepath.ToSlash(f.Base.Env.Abs("~/private/PLAN.md")), "deepwork/out", "deepwork/..%2F..", "agents/out", "routing",
	} {
		f.has(uri, "traversal blocked")
	}
}

// rootless is a client of the service for which no folder is approved.
type rootless struct{ tool.Files }

func (rootless) Project() (string, error)       { return "", errors.New("approve a root") }
func (rootless) Resolve(string) (string, error) { return "", errors.New("approve a root") }

func TestACallerWithoutAProjectReadsTheTeamButNoNotes(t *testing.T) {
	f := start(t)
	f.write(".opencode/agents/zeus.md", "Project")
	f.write(global+"agents/zeus.md", "Global")
	f.write(global+"deepwork/d/PLAN.md", "Plan")
	f.Base.Files = rootless{f.Base.Files}
	f.is("agents/zeus", "Global")
	f.is("deepwork/d", "approve a root")
}

func TestEvaluationsAreReadFromTheMemoryDatabase(t *testing.T) {
	f := start(t)
	conn, err := sqlite.OpenConn(f.place(global + "memory/memory.db"))
	if err != nil {
		t.Fatal(err)
	}
	err = database.Script(conn, `CREATE TABLE memories (id INTEGER PRIMARY KEY, namespace, key, value, metadata, created_at);
		INSERT INTO memories VALUES
		(1, 'plugin_eval', 'eval:lint:2026-01-02', '{"n":1}', '{"score":70}', '2026-01-02T08:00:00Z'),
		(2, 'plugin_eval', 'eval:lint:2026-01-03', '{"n":2}', '{"score":90}', '2026-01-03 08:00:00'),
		(3, 'plugin_eval', 'eval:lint:css:2026-02-01', '{}', '{}', '2026-02-01T08:00:00Z'),
		(4, 'default', 'eval:other:2026-03-01', '{}', '{}', '2026-03-01T08:00:00Z')`)
	if err = errors.Join(err, conn.Close()); err != nil {
		t.Fatal(err)
	}
	f.is("eval", "# Plugin Eval Certification\n\n- **lint:css** — score ? (evaluated 2026-02-01T08:00:00Z)\n- **lint** — score 90 (evaluated 2026-01-03 08:00:00)")
	f.is("eval/lint", "# Eval Report: lint\n\n**Score:** 90\n**Evaluated:** 2026-01-03 08:00:00\n\n```json\n{\"n\":2}\n```")
	f.has("eval/lint:css", "**Score:** ?")
	f.has("eval/other", "No evaluation")
	f.has("eval/a..b", "not a plugin's name")

	f.write(global+"memory/memory.db", strings.Repeat("not a database", 100))
	f.has("eval", "is damaged")
}
