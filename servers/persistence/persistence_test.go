package persistence

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// beforeRevisions has no revision column and no goals, and an index that a soft delete broke.
const beforeRevisions = `
CREATE TABLE kv_store (id INTEGER PRIMARY KEY AUTOINCREMENT, namespace TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
  expires_at TEXT, deleted_at TEXT, created_at TEXT NOT NULL DEFAULT (datetime('now')),
  updated_at TEXT NOT NULL DEFAULT (datetime('now')), UNIQUE(namespace, key));
CREATE VIRTUAL TABLE kv_store_fts USING fts5(namespace, key, value, content='kv_store', content_rowid='id');
INSERT INTO kv_store (namespace, key, value, expires_at, deleted_at, updated_at) VALUES
  ('checkpoint:old', 'latest', 'no session', NULL, NULL, '2025-01-01 00:00:00'),
  ('checkpoint:old:ses_a', 'latest', 'kept', '2099-01-01T00:00:00+00:00', NULL, '500'),
  ('checkpoint:old:ses_a', 'hidden', 'gone', NULL, '2025-01-02 00:00:00', '2025-01-01 00:00:00'),
  ('checkpoint:old:ses_a', 'past', 'expired', '2025-01-01T00:00:00.5+00:00', NULL, '900'),
  ('cache', 'past', 'not a checkpoint', '2025-01-01T00:00:00.5+00:00', NULL, '2025-01-01 00:00:00');`

func connect(t *testing.T) (*tooltest.Client, string) {
	c := tooltest.New(t, Server())
	c.Session = "ses_a"
	return c, filepath.Join(c.Base.Env.Dir, projectFile)
}

func want(t *testing.T, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Errorf("got %s, want %s", got, wanted)
	}
}

func refused(t *testing.T, reply tooltest.Reply, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !reply.IsError || !strings.Contains(reply.Text, part) {
			t.Errorf("want a failure with %q, got %s", part, reply.Text)
		}
	}
}

func TestACheckpointBecomesLatestUnlessItIsAHeartbeatOrTail(t *testing.T) {
	c, _ := connect(t)
	saved := c.OK("context_save", `{"slug":"w","key":"phase:1","content":"one"}`)
	want(t, saved.Get("[status,namespace,session_id,ttl]").Raw, `["stored","checkpoint:w:ses_a","ses_a",14400]`)
	want(t, c.OK("context_save", `{"slug":"w","key":"heartbeat","content":"beat"}`).Get("ttl").Raw, "300")
	c.OK("context_save", `{"slug":"w","key":"tail","content":"[\"a\"]"}`)
	want(t, c.OK("context_get", `{"slug":"w"}`).Text, "one")
	want(t, c.OK("context_get", `{"slug":"w","scope":"global"}`).Structured, `{"result":null}`)
	c.Session = "ses_b"
	want(t, c.OK("context_get", `{"slug":"w"}`).Structured, `{"result":null}`)
	want(t, c.OK("context_get", `{"slug":"w","key":"heartbeat","session_id":" ses_a "}`).Text, "beat")
}

func TestRevisionsAreExactAndOrderSaves(t *testing.T) {
	c, _ := connect(t)
	save := func(key, content, revision string) string {
		return c.OK("context_save", fmt.Sprintf(`{"slug":"w","key":%q,"content":%q,"revision":%s}`, key, content, revision)).Get("[status,revision]").Raw
	}
	want(t, save("a", "new", "9000000000000000001"), `["stored",9000000000000000001]`)
	want(t, save("a", "old", "9000000000000000000"), `["stale",9000000000000000001]`)
	want(t, save("b", "late", "7"), `["stored",7]`)
	want(t, c.OK("context_get", `{"slug":"w"}`).Text, "new")
	want(t, save("c", "next", "null"), `["stored",9000000000000000002]`)
	save("d", "last", "9223372036854775807")
	refused(t, c.Call("context_save", `{"slug":"w","key":"e","content":"x"}`), "highest revision")
}

func TestEveryViolationIsReportedAtOnce(t *testing.T) {
	c, path := connect(t)
	content := `{"version":0,"goal":null,"phase":"two","delegations":{"in_flight":[{"agent":7},3]},"heartbeat":{"turn_count":1.5},"tail":[null],"free":1}`
	refused(t, c.Call("context_save", map[string]any{"slug": " ", "key": "a\n", "ttl": -1, "content": content}),
		"context_save: 9 problems\n", "content.phase must be an object, not a string", "content.delegations.in_flight[0].agent", "\nexample: ")
	refused(t, c.Call("context_save", `{"slug":"w","key":"k","content":"[]"}`), "not an array")
	refused(t, c.Call("context_save", map[string]any{"slug": "w", "key": "k", "content": strings.Repeat("é", 32769)}), "65538 bytes")
	c.Session = ""
	refused(t, c.Call("context_save", `{"slug":"w","key":"k","content":"x"}`), "no session is known")
	refused(t, c.Call("goal_get", `{"session_id":"ses_a b"}`), "must be ses_")
	c.OK("goal_get", `{"session_id":"ses_a"}`)
	c.OK("context_get", `{"slug":"w","session_id":"a"}`)
	if paths.Exists(filepath.Dir(path)) {
		t.Error("a read or a refused write made the folder")
	}
}

func TestAGoalIsVersionedAndBelongsToItsSession(t *testing.T) {
	c, path := connect(t)
	id := c.OK("goal_create", `{"title":"Ship","description":"a\nb"}`).Get("goal.goal_id").Str
	at := func(version int, more string) string {
		return fmt.Sprintf(`{"goal_id":%q,"expected_version":%d%s}`, id, version, more)
	}
	const state = "goal.[title,description,status,version]"
	refused(t, c.Call("goal_create", `{"title":"Again"}`), "active goal", id)
	refused(t, c.Call("goal_update", at(1, "")), "nothing to change")
	refused(t, c.Call("goal_update", at(1, `,"title":"a\u007f","description":"d","clear_description":true`)), "not both", "control")
	want(t, c.OK("goal_update", at(1, `,"clear_description":true`)).Get(state).Raw, `["Ship",null,"active",2]`)
	refused(t, c.Call("goal_done", at(1, "")), "at version 2, not 1")
	want(t, c.OK("goal_done", at(2, "")).Get(state).Raw, `["Ship",null,"done",3]`)
	want(t, c.OK("goal_done", at(99, "")).Get(state).Raw, `["Ship",null,"done",3]`)
	want(t, c.OK("goal_update", at(3, `,"title":"Shipped"`)).Get(state).Raw, `["Shipped",null,"done",4]`)
	want(t, c.OK("goal_get", nil).Get("goal.goal_id").Str, id)
	c.OK("goal_create", `{"title":"Next"}`)
	want(t, c.OK("goal_get", nil).Get("goal.title").Str, "Next")

	c.Session = "ses_b"
	want(t, c.OK("goal_get", map[string]string{"goal_id": id, "session_id": "ses_a"}).Text, `{"goal":null}`)
	refused(t, c.Call("goal_done", at(4, "")), "not found in this session")
	ignore, _ := os.ReadFile(filepath.Join(filepath.Dir(path), ".gitignore"))
	want(t, string(ignore), "*\n")
}

func TestAnOldFileIsUpgradedAndItsExpiredCheckpointsPurged(t *testing.T) {
	c, path := connect(t)
	dbtest.Run(t, path, beforeRevisions)
	want(t, Check(c.Base.Env, tool.Options{})[0].Code, "data-index-damaged")
	for args, text := range map[string]string{`"legacy":true`: "no session", `"key":"latest"`: "kept", `"key":"hidden"`: "null", `"key":"past"`: "null"} {
		want(t, c.OK("context_get", `{"slug":"old",`+args+`}`).Text, text)
	}
	want(t, dbtest.Column(t, path, "SELECT id FROM kv_store ORDER BY id"), "1 2 3 4 5")
	want(t, c.OK("context_save", `{"slug":"old","key":"past","content":"x","revision":800}`).Get("[status,revision]").Raw, `["stale",900]`)
	want(t, dbtest.Column(t, path, "SELECT id FROM kv_store ORDER BY id"), "1 2 3 5")
	c.OK("context_save", `{"slug":"old","key":"hidden","content":"back"}`)
	want(t, c.OK("context_get", `{"slug":"old","key":"hidden"}`).Text, "back")
	c.OK("goal_create", `{"title":"No manual step"}`)
	dbtest.Run(t, path, "UPDATE kv_store SET deleted_at = datetime('now')")
	want(t, fmt.Sprint(Check(c.Base.Env, tool.Options{})), "[]")
}

func TestChangingAGoalThatIsNotThereCreatesNoFile(t *testing.T) {
	c, path := connect(t)
	refused(t, c.Call("goal_done", `{"goal_id":"x","expected_version":1}`), "was not found")
	if paths.Exists(filepath.Dir(path)) {
		t.Errorf("%s was created", filepath.Dir(path))
	}
}

func TestAFileThatCannotBeWrittenIsStillRead(t *testing.T) {
	c, _ := connect(t)
	// No mode stops root, but a name that leaves no room for its backup's does.
	c.Base.Options.ProjectDB = filepath.Join(c.Base.Env.Dir, strings.Repeat("p", 240)+".db")
	dbtest.Run(t, c.Base.Options.ProjectDB, beforeRevisions)
	refused(t, c.Call("context_save", `{"slug":"w","key":"k","content":"x"}`), ".db cannot be used")
	want(t, c.OK("context_get", `{"slug":"old"}`).Text, "kept")
	want(t, c.OK("goal_get", nil).Text, `{"goal":null}`)
}

func TestAFolderThatCannotBeMadeIsExplained(t *testing.T) {
	c, path := connect(t)
	if err := os.WriteFile(filepath.Dir(path), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	refused(t, c.Call("goal_create", `{"title":"x"}`), "project.db cannot be used", "Check that")
}

func TestAWriteRepairsAnIndexThatAnotherProgramBroke(t *testing.T) {
	c, path := connect(t)
	c.OK("context_save", `{"slug":"w","key":"k","content":"one"}`)
	dbtest.Run(t, path, "INSERT INTO kv_store_fts(kv_store_fts) VALUES ('delete-all')")
	c.OK("context_save", `{"slug":"w","key":"k","content":"two"}`)
	want(t, dbtest.Column(t, path, "SELECT key FROM kv_store_fts('two')"), "k latest")
}

func TestTheFirstDatabaseThatExistsIsUsedAndTheOthersReported(t *testing.T) {
	c, own := connect(t)
	data, _ := c.Base.Env.Data()
	places := []string{filepath.Join(data, projectFile), own, filepath.Join(c.Base.Env.Dir, ".opencode", projectFile)}
	for i, path := range places {
		dbtest.Run(t, path, beforeRevisions+fmt.Sprintf("UPDATE kv_store SET value = 'file %d';", i))
		want(t, c.OK("context_get", `{"slug":"old"}`).Text, fmt.Sprint("file ", i))
	}
	c.Close()
	before := dbtest.Folder(t, filepath.Dir(own))
	findings := Check(c.Base.Env, tool.Options{})
	if len(findings) != 2 || findings[0].Code != "data-not-in-use" || findings[0].File != own || !maps.Equal(before, dbtest.Folder(t, filepath.Dir(own))) {
		t.Errorf("%v", findings)
	}

	named := tooltest.In(t, Server(), c.Base.Env, tool.Options{ProjectDB: own, GlobalDB: "shared"})
	want(t, named.OK("context_get", `{"slug":"old","session_id":"ses_a"}`).Text, "file 1")
	named.OK("context_save", `{"slug":"w","key":"latest","content":"x","session_id":"s","scope":"global"}`)
	want(t, dbtest.Column(t, filepath.Join(c.Base.Env.Dir, "shared", "global.db"), "SELECT value FROM kv_store"), "x")
}

func TestGoalsOfALaterFormatAreRefused(t *testing.T) {
	c, path := connect(t)
	dbtest.Run(t, path, "CREATE TABLE pantheon_goal_schema_migrations (version, applied_at); INSERT INTO pantheon_goal_schema_migrations VALUES (2, '')")
	before := dbtest.Folder(t, filepath.Dir(path))
	refused(t, c.Call("goal_get", nil), "project.db was written by a newer Pantheon")
	if !maps.Equal(before, dbtest.Folder(t, filepath.Dir(path))) {
		t.Error("the file changed")
	}
}

func FuzzAnyContentIsAcceptedOrExplained(f *testing.F) {
	f.Add(`{"tail":["a"],"delegations":{"in_flight":[{"alias":1}]}}`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, problem := range (saveArgs{Slug: "s", Key: tailKey, SessionID: "s", Content: content}).problems() {
			if !strings.HasPrefix(problem, "content") {
				t.Fatal(problem)
			}
		}
	})
}

func TestTheDatabaseIsNotWrittenThroughATrackedLink(t *testing.T) {
	c, path := connect(t)
	env, outside := c.Base.Env, t.TempDir()
	if os.MkdirAll(env.Abs(".pantheon"), 0o755) != nil || os.Symlink(outside, filepath.Dir(path)) != nil {
		t.Skip("links cannot be made here")
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}} {
		if _, err := git.Output(t.Context(), env, 1<<20, args...); err != nil {
			t.Fatal(err)
		}
	}
	refused(t, c.Call("context_save", `{"slug":"s","key":"k","content":"x"}`), "is a link")
	refused(t, c.Call("goal_create", `{"title":"x"}`), "is a link")
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("written outside: %v", written)
	}
	if _, err := git.Output(t.Context(), env, 1<<20, "rm", "-rq", "--cached", "."); err != nil {
		t.Fatal(err)
	}
	if c.OK("goal_create", `{"title":"x"}`); !paths.Exists(filepath.Join(outside, "project.db")) {
		t.Error("the user's own link was not followed")
	}
}

func TestCodexAndClaudeCodeNeedNoSessionArgument(t *testing.T) {
	c := tooltest.New(t, Server(), "CLAUDE_CODE_SESSION_ID=0199-aa")
	inThread := func(thread, name, arguments string) string {
		return c.Request("tools/call", json.RawMessage(`{"name":"`+name+`","arguments":`+arguments+`,"_meta":{"threadId":"`+thread+`"}}`)).Raw
	}
	c.OK("goal_create", `{"title":"of-claude"}`)
	inThread("0199-bb", "goal_create", `{"title":"of-codex"}`)
	for i, row := range [][2]string{
		{c.OK("goal_get", nil).Text, "of-claude"},
		{inThread("0199-bb", "goal_get", "{}"), "of-codex"},
		{inThread("0199-cc", "goal_get", `{"session_id":"ses_0199-aa"}`), "of-claude"},
	} {
		if !strings.Contains(row[0], row[1]) {
			t.Errorf("row %d: got %s", i, row[0])
		}
	}
}
