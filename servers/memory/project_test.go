package memory

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// machine has one store, and folders beside its home.
type machine struct {
	*testing.T
	env paths.Env
}

func newMachine(t *testing.T) machine { return machine{t, tooltest.Env(t)} }

func (m machine) folder(name string) string {
	dir := filepath.Join(filepath.Dir(m.env.Dir), name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		m.Fatal(err)
	}
	return dir
}

func (m machine) git(folder string, commands ...string) {
	for _, command := range commands {
		cmd := exec.Command("git", strings.Fields("-c user.name=t -c user.email=t@example.com "+command)...)
		cmd.Dir, cmd.Env = m.folder(folder), m.env.Vars
		if out, err := cmd.CombinedOutput(); err != nil {
			m.Fatalf("git %s: %v: %s", command, err, out)
		}
	}
}

func (m machine) in(folder, memory string) *tooltest.Client {
	return tooltest.In(m, Server(), paths.Env{Dir: m.folder(folder), Vars: m.env.Vars}, tool.Options{Memory: memory, Toolset: tool.Full})
}

func TestClonesAndWorktreesAreOneProject(t *testing.T) {
	m, notes := newMachine(t), 0
	storesAs := func(folder, project string) {
		t.Helper()
		notes++
		want(t, m.in(folder, tool.ProjectMemory).OK("memory_store", args{"value": fmt.Sprint("note ", notes)}), "project", `"`+project+`"`)
	}
	const commit = "commit -q --allow-empty -m "
	m.git("shop", "init -q")
	storesAs("shop", "shop")
	m.git("shop", commit+"one", commit+"two", "worktree add -q ../tree", "clone -q . ../copy", "clone -q . ../sibling")
	storesAs("shop/web", "shop")
	storesAs("tree", "shop")
	storesAs("copy", "shop")
	m.git("shop", "clone -q --depth 1 file://"+filepath.ToSlash(m.folder("shop"))+" ../shallow", "remote add origin https://ana:hunter2@example.com/Acme/Shop.git")
	storesAs("shop", "shop")
	storesAs("shallow", "shop")
	m.git("ssh", "init -q", "remote add origin git@example.com:acme/shop")
	storesAs("ssh", "shop")
	m.git("shop", "remote set-url origin ssh://git@example.com:22/acme/store")
	storesAs("shop", "shop")

	m.git("other/shop", "init -q", commit+"unrelated")
	storesAs("other/shop", "shop-2")
	m.git("template", "init -q", commit+"start", "remote add origin https://example.com/a/first", "clone -q . ../second")
	m.git("second", "remote set-url origin https://example.com/a/second")
	storesAs("template", "first")
	storesAs("second", "second")
	want(t, m.in("home", tool.ProjectMemory).OK("memory_store", args{"value": "for all"}), "[project,scope]", "[]")
	for _, suffix := range []string{"", "-wal"} {
		if data, _ := os.ReadFile(fileOf(t, m.env) + suffix); strings.Contains(string(data), "hunter2") {
			t.Error("a remote's password is stored")
		}
	}
}

func TestAProjectSeesItsOwnAndWhatIsShared(t *testing.T) {
	m := newMachine(t)
	a, b, bare := m.in("a", tool.ProjectMemory), m.in("b", tool.ProjectMemory), m.in("a", "")
	bare.OK("memory_store", args{"value": "auth of old", "key": "auth"})
	a.OK("memory_store", args{"value": "auth by cookie", "key": "auth", "session_id": "test-a"})
	b.OK("memory_store", args{"value": "auth by token", "key": "b", "namespace": "secret", "session_id": "test-b"})
	b.OK("memory_store", args{"value": "auth for everyone", "key": "all", "all_projects": true})

	const found = "result.#.[id,project,scope]"
	want(t, a.OK("memory_list", nil), found, `[[4,"b"],[2,"a","project"]]`)
	want(t, a.OK("memory_list", args{"from_this_project": true}), "result.#.id", `[2]`)
	want(t, b.OK("memory_list", nil), "result.#.id", `[4,3,1]`)
	want(t, bare.OK("memory_list", nil), found, `[[4,"b"],[3,"b","project"],[2],[1]]`)
	want(t, a.OK("memory_search", args{"query": "auth"}), "result.#", "2")
	want(t, a.OK("memory_search", args{"query": "auth", "all_projects": true}), "result.#", "4")
	want(t, a.OK("memory_search", args{"query": "token", "namespace": "none"}), "@this", `{"result":[]}`)
	want(t, a.OK("memory_recall", args{"key": "auth"}), "id", "2")
	want(t, b.OK("memory_recall", args{"key": "auth"}), "id", "1")
	want(t, a.OK("memory_recall", args{"key": "auth", "all_projects": true}), "id", "1")
	want(t, bare.OK("memory_recall", args{"key": "b", "namespace": "secret"}), "id", "3")

	// No tool shows or changes another project's entry.
	for name, arguments := range map[string]args{
		"recall": {"id": 3}, "forget": {"id": 3}, "delete": {"entry_id": "b"}, "update": {"entry_id": 3, "content": "x"}, "link": {"from_id": 2, "to_id": 3},
		"traverse": {"entry_id": 3}, "expand": {"entry_id": 3}, "stats": nil, "sessions": nil, "export": nil, "consolidate": nil, "cleanup": nil,
	} {
		if text := a.OK("memory_"+name, arguments).Text; strings.Contains(text, "token") || strings.Contains(text, "secret") || strings.Contains(text, "test-b") {
			t.Errorf("%s: %s", name, text)
		}
	}
	want(t, b.OK("memory_recall", args{"id": 3}), "[value,metadata]", `["auth by token",{"session_id":"test-b"}]`)
	want(t, a.OK("memory_forget", args{"id": 3, "all_projects": true}), "deleted", "true")
}

func TestAConfinedCallerHasOnlyItsRootsMemories(t *testing.T) {
	m := newMachine(t)
	for _, folder := range []string{"home", "a", "b", "c"} {
		m.in(folder, "").OK("memory_store", args{"value": "note of " + folder, "key": folder})
	}
	c := m.in("a", tool.SharedMemory)
	c.Base.Caller.MemoryRoots = []string{m.folder("a"), m.folder("b")}
	want(t, c.OK("memory_list", args{"all_projects": true}), "result.#.key", `["b","a"]`)
	want(t, c.OK("memory_search", args{"query": "note", "all_projects": true}), "result.#", "2")
	want(t, c.OK("memory_store", args{"value": "mine", "key": "c", "replace": true}), "[id,scope]", `[5,"project"]`)
	wantText(t, c.OK("memory_store", args{"value": "mine", "all_projects": true}), "limited to its roots")
}

func TestIdenticalTextsTakeOnePlace(t *testing.T) {
	m := newMachine(t)
	for _, folder := range []string{"a", "a", "b", "a"} {
		m.in(folder, "").OK("memory_store", args{"value": "Deploy with make"})
	}
	c := m.in("b", tool.SharedMemory)
	c.OK("memory_store", args{"value": "A deploy needs the flag switched off first"})
	want(t, c.OK("memory_search", args{"query": "deploy", "top_k": 2}), "result.#.id", "[3,5]")
}
