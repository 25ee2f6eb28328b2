package released

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/cli"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers/memory"
	"github.com/pantheon/pantheon/servers/persistence"
)

// testdata/released/home is the home folder of a made-up user, as release 6becc10 left it at recordedHome.
const (
	recordedHome   = "/home/ana"
	recordedBearer = "pantheon_0b16219f98a825f3ab223e258efbf3f357274381a1d492b63e3c578a9668cfec"
)

// home is a copy of that folder, with the paths in it moved to where the copy is.
type home struct {
	*testing.T
	dir string
	env paths.Env // in the project
}

func releasedHome(t *testing.T) home {
	if runtime.GOOS == "windows" {
		t.Skip("the recorded paths are those of Unix")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	recorded := os.DirFS(filepath.Join(records, "home"))
	must(t, fs.WalkDir(recorded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return os.MkdirAll(filepath.Join(dir, name), 0o700)
		}
		data, err := fs.ReadFile(recorded, name)
		must(t, err)
		if filepath.Ext(name) != ".db" {
			data = bytes.ReplaceAll(data, []byte(recordedHome), []byte(dir))
		}
		return os.WriteFile(filepath.Join(dir, name), data, 0o600)
	}))
	moved := func(column string) string {
		return column + " = replace(" + column + ", '" + recordedHome + "', '" + dir + "')"
	}
	dbtest.Run(t, filepath.Join(dir, ".local/state/pantheon/team.db"),
		"UPDATE runs SET "+moved("root")+"; UPDATE dynamic_tools SET "+moved("project")+", "+moved("folder"))
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "PANTHEON_HOME", "PANTHEON_PROJECT"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", dir)
	return home{t, dir, paths.Env{Dir: filepath.Join(dir, "shop"), Vars: os.Environ()}}
}

// run returns the JSON of a command that must succeed.
func (h home) run(line string) string {
	h.Helper()
	var out, complaints bytes.Buffer
	args := append([]string{"pantheon", "-C", h.env.Dir, "--json"}, strings.Fields(line)...)
	if code := cli.Run(h.Context(), args, cli.Streams{Out: &out, Err: &complaints}); code != 0 {
		h.Fatalf("%s exits with %d: %s%s", line, code, &out, &complaints)
	}
	return out.String()
}

// has compares a part of a document, named by a gjson path.
func (h home) has(document, path, want string) {
	h.Helper()
	if got := strings.ReplaceAll(gjson.Get(document, path+"|@ugly").Raw, h.dir, "~"); got != want {
		h.Errorf("%s is %s, want %s, in %s", path, got, want, document)
	}
}

func (h home) read(name string) string {
	h.Helper()
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	must(h.T, err)
	return string(data)
}

const configBeforeInstall = "{\n  // mine\n  \"model\": \"example/small\",\n  \"permission\": {\"bash\": \"ask\"}\n}\n"

func TestLock(t *testing.T) {
	h := releasedHome(t)
	h.has(h.run("agents list --project"), `agents.#(name=="kit-reader").source`, `"plugin"`)
	h.has(h.run("plugin list"), "plugins.#.[name,version,marketplace]", `[["kit","1.0.0","market"]]`)
	h.run("install --project")
	h.has(h.read("shop/.opencode/pantheon.lock"), "agents.scribe.mcp_tools", `{"docs":["search"],"pantheon-memory":["memory_search","memory_store"]}`)
	h.run("permissions check --project")

	// Only a lock that was read whole can take back all that was written.
	h = releasedHome(t)
	h.run("uninstall --project")
	if config := h.read("shop/opencode.jsonc"); config != configBeforeInstall {
		t.Errorf("uninstall leaves %s", config)
	}
}

func TestBackups(t *testing.T) {
	h := releasedHome(t)
	for _, number := range []string{"4", "2", "1"} {
		h.run("restore --from " + number)
	}
	if config := h.read("shop/opencode.jsonc"); config != configBeforeInstall || paths.Exists(filepath.Join(h.env.Dir, ".opencode/pantheon.lock")) {
		t.Errorf("restoring leaves a lock, or %s", config)
	}
}

func TestMarketplaceList(t *testing.T) {
	h := releasedHome(t)
	h.has(h.run("plugin marketplace list"), "marketplaces.#.[name,source]", `[["market","~/market"]]`)
}

func (h home) hasTheMemories() {
	h.Helper()
	exported := filepath.Join(h.dir, "again.jsonl")
	h.run("memory export " + exported)
	now := h.read("again.jsonl")
	for _, path := range []string{"id", "namespace", "key", "value", "metadata", "created_at", "updated_at", "expires_at"} {
		h.has(now, "..#."+path, gjson.Get(h.read("memories.jsonl"), "..#."+path+"|@ugly").Raw)
	}
	c := tooltest.In(h, memory.Server(), h.env, tool.Options{Toolset: tool.Full})
	h.has(c.OK("memory_search", `{"query":"deploy tuesday"}`).Structured, "result.0.key", `"deploy"`)
}

func TestMemory(t *testing.T) { releasedHome(t).hasTheMemories() }

func TestMemoryExport(t *testing.T) {
	h := releasedHome(t)
	must(t, os.RemoveAll(filepath.Join(h.dir, ".config/opencode/memory")))
	h.run("memory import " + filepath.Join(h.dir, "memories.jsonl"))
	h.hasTheMemories()
}

func TestCheckpointsAndGoals(t *testing.T) {
	h := releasedHome(t)
	for _, file := range []string{"shop/.pantheon/persistence/project.db", ".config/opencode/persistence/global.db"} {
		// No checkpoint can be saved for more than a year.
		dbtest.Run(t, filepath.Join(h.dir, file), "UPDATE kv_store SET expires_at = '9' || substr(expires_at, 2)")
	}
	c := tooltest.In(t, persistence.Server(), h.env, tool.Options{})
	c.Session = "ses_one"
	h.has(c.OK("context_get", `{"slug":"login"}`).Structured, "result", `"halfway"`)
	h.has(c.OK("context_get", `{"slug":"login","key":"phase:2"}`).Structured, "result", `"halfway"`)
	h.has(c.OK("context_get", `{"slug":"trip","key":"plan","scope":"global"}`).Structured, "result", `"everywhere"`)
	h.has(c.OK("goal_get", nil).Structured, "goal.[title,description,status,version]", `["Ship the form","With tests","active",1]`)
}

func TestScriptManifest(t *testing.T) {
	h := releasedHome(t)
	h.has(h.run("script list"), "scripts.#.[name,state]", `[["greet.sh","approved"]]`)
	h.has(h.run("script run greet.sh --loud"), "stdout", `"hello --loud\n"`)
}

func TestServiceState(t *testing.T) {
	h := releasedHome(t)
	h.has(h.run("service token list"), "tokens.#.[client,scope,roots,agent,expires_at]",
		`[["ana","admin",["shop"]],["bob","read",["shop"],"scribe","2026-12-27T19:23:40.874Z"]]`)
	h.has(h.run("service root list"), "[roots.#.[name,dir],output]", `[[["home","~"],["shop","~/shop"]],"~/exports"]`)
	h.has(h.run("service peer list"), "peers.#.[name,url,description,root]", `[["office","https://office.example/mcp","Shared memory","lab"]]`)

	state, err := servicestate.In(h.env)
	must(t, err)
	access, err := state.Access()
	must(t, err)
	if grant, _ := access.Token(recordedBearer); grant.Client != "ana" {
		t.Errorf("the bearer belongs to %q", grant.Client)
	}
	peer, err := state.Peer("office")
	must(t, err)
	secret, err := state.ReadSecret()
	must(t, err)
	if peer.Token != "token-of-the-office" || secret+"\n" != h.read(".local/state/pantheon/mcp.secret") {
		t.Error("a credential has changed")
	}
	s, err := state.Settings()
	must(t, err)
	if s.Role != "swe" || s.RateLimit.RequestsPerMinute != 120 || s.RateLimit.Burst != 20 || s.Audit.KeepDays != 36500 || s.Team.MaxAsks != 3 {
		t.Errorf("the settings are %+v", s)
	}
	setups, err := state.WatchServers()()
	must(t, err)
	if env, _ := setups.ByName["vision"].In(h.env); env.Get("PANTHEON_VISION_MODEL") != "example-eye" {
		t.Errorf("the servers' setups are %+v", setups)
	}
}

func TestAuditAndTasks(t *testing.T) {
	h := releasedHome(t)
	h.has(h.run("service audit"), "entries.#.[client,target,status,http_status]",
		`[["","","refused",401],["ana","pantheon_register_tool","ok",200],["ana","memory_search","ok",200]]`)
	h.has(h.run("task list"), "tasks.#.[state,agent,root,question]",
		`[["cancelled","scribe","~/shop","Tidy up"],["queued","scribe","~/shop","Write the release notes"]]`)

	// The service upgrades both files, and must find no work to give to a host.
	h.run("task cancel task_6qzkrftrmhukrpz2")
	s := startService(t, h.env)
	ask := func(name string) string {
		_, body := send(t, "POST", s.URL+"/mcp", recordedBearer, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`"}}`)
		return gjson.Get(body, "result.structuredContent").Raw
	}
	h.has(ask("greet"), "result", `"hello"`)
	h.has(h.run("service audit --client ana"), "entries.#.target", `["greet","pantheon_register_tool","memory_search"]`)
}
