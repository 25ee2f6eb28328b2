package memory

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

type args = map[string]any

func fileOf(t testing.TB, env paths.Env) string {
	t.Helper()
	path, err := memories.Path(env)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// want checks one gjson path of a reply against its JSON text.
func want(t *testing.T, reply tooltest.Reply, path, raw string) {
	t.Helper()
	if got := reply.Get(path).Raw; got != raw {
		t.Errorf("%s = %s, want %s, in %s", path, got, raw, reply.Text)
	}
}

func wantText(t *testing.T, reply tooltest.Reply, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(reply.Text, part) {
			t.Errorf("no %q in %s", part, reply.Text)
		}
	}
}

func TestOlderToolsNeedTheFullToolset(t *testing.T) {
	standard, full := Server().ToolNames(""), Server().ToolNames(tool.Full)
	if want := "memory_store memory_search memory_recall memory_forget memory_list memory_stats code_index code_query code_neighbors"; strings.Join(standard, " ") != want {
		t.Errorf("default tools: %v", standard)
	}
	if len(full) != len(standard)+11 || slices.Contains(standard, "memory_delete") {
		t.Errorf("full tools: %v", full)
	}
	c := tooltest.New(t, Server())
	if !c.Call("memory_store", args{"content": "x"}).IsError {
		t.Error("an older argument was accepted")
	}
	if _, err := c.Read("pantheon://memory/status"); err == nil {
		t.Error("an older resource was served")
	}
}

func TestStoredEntryIsRecalledListedFoundAndForgotten(t *testing.T) {
	c := tooltest.New(t, Server())
	want(t, c.OK("memory_store", args{"value": " We chose Postgres for billing\n", "key": "db", "metadata": `{"n": 1}`}),
		"@this", `{"id":1,"namespace":"default","key":"db","status":"stored","expires_at":null}`)
	recalled := c.OK("memory_recall", args{"key": " db "})
	want(t, recalled, "@keys", `["id","namespace","key","value","metadata","created_at","updated_at","expires_at"]`)
	want(t, recalled, "[value,metadata.n]", `["We chose Postgres for billing",1]`)
	want(t, c.OK("memory_list", nil), "result.0.@keys", `["id","namespace","key","value","metadata","created_at","expires_at"]`)
	want(t, c.OK("memory_search", args{"query": "which database did we pick for billing"}),
		"result.0.@keys", `["id","namespace","key","value","metadata","created_at","expires_at","score"]`)
	want(t, c.OK("memory_stats", nil), "[total_entries,namespaces.0.count,total_bytes,largest_entries.0.key]", `[1,1,46,"db"]`)
	want(t, c.OK("memory_forget", args{"key": "db"}), "@this", `{"deleted":true,"key":"db","namespace":"default"}`)
	want(t, c.OK("memory_forget", args{"id": 1}), "deleted", "false")
	want(t, c.OK("memory_recall", args{"key": "db"}), "result", "null")
	want(t, c.OK("memory_search", args{"query": "billing"}), "result", "[]")
}

func TestReadsCreateNoFile(t *testing.T) {
	c := tooltest.New(t, Server())
	want(t, c.OK("memory_search", args{"query": "x"}), "result", "[]")
	want(t, c.OK("memory_list", nil), "result", "[]")
	want(t, c.OK("memory_stats", nil), "total_entries", "0")
	want(t, c.OK("memory_forget", args{"expired_only": true}), "purged", "0")
	if _, err := os.Stat(fileOf(t, c.Base.Env)); err == nil {
		t.Error("a file was created")
	}
}

func TestKeyIsUpdatedOnlyWithReplace(t *testing.T) {
	c := tooltest.New(t, Server())
	c.OK("memory_store", args{"value": "apples", "key": "k"})
	if reply := c.OK("memory_store", args{"value": "pears", "key": "k"}); !strings.HasPrefix(reply.Get("error").Str, "Duplicate key") {
		t.Error(reply.Text)
	}
	want(t, c.OK("memory_store", args{"value": "pears", "key": "k", "replace": true, "metadata": args{"a": true}}), "[id,replaced]", "[1,true]")
	want(t, c.OK("memory_search", args{"query": "apples"}), "result", "[]")
	want(t, c.OK("memory_search", args{"query": "pears"}), "result.#.metadata", `[{"a":true}]`)
}

func TestAllProblemsOfAnEntryComeBackTogether(t *testing.T) {
	c := tooltest.New(t, Server(), "PANTHEON_MEMORY_MAX_ENTRY_BYTES=20")
	wantText(t, c.OK("memory_store", args{"value": strings.Repeat("x", 30), "metadata": "{", "ttl_seconds": -1}),
		"memory_store: metadata", "memory_store: ttl_seconds", "38 bytes", "limit is 20", "PANTHEON_MEMORY_MAX_ENTRY_BYTES", "example: ")
	wantText(t, c.OK("memory_store", args{"value": " "}), "must not be blank")
	want(t, c.OK("memory_stats", nil), "total_entries", "0")
}

func TestSecretsNeverReachTheFile(t *testing.T) {
	c := tooltest.New(t, Server())
	token := "ghp_" + strings.Repeat("a1B2", 9)
	want(t, c.OK("memory_store", args{"value": "use " + token, "metadata": args{"token": token}}), "redacted.#", "1")
	c.Close()
	if data, err := os.ReadFile(fileOf(t, c.Base.Env)); err != nil || strings.Contains(strings.ToLower(string(data)), "a1b2a1b2") {
		t.Errorf("the file holds the token (%v)", err)
	}
}

func TestOnlySearchHidesExpiredEntries(t *testing.T) {
	c := tooltest.New(t, Server())
	c.OK("memory_store", args{"value": "old plan", "key": "old", "ttl_seconds": 60})
	c.OK("memory_store", args{"value": "new plan", "key": "new", "ttl_seconds": 60})
	dbtest.Run(t, fileOf(t, c.Base.Env), "UPDATE memories SET expires_at = '2020-01-01T00:00:00Z' WHERE key = 'old'")
	want(t, c.OK("memory_search", args{"query": "plan", "top_k": 1}), "result.#.key", `["new"]`)
	want(t, c.OK("memory_search", args{"query": "plan", "include_expired": true}), "result.#", "2")
	want(t, c.OK("memory_recall", args{"key": "old"}), "id", "1")
	want(t, c.OK("memory_list", nil), "result.#.key", `["new","old"]`)
	wantText(t, c.OK("memory_forget", args{"expired_only": true, "id": 1}), "error")
	want(t, c.OK("memory_forget", args{"expired_only": true}), "@this", `{"deleted":true,"purged":1,"expired_only":true}`)
}

func TestListPrefixIsPlainText(t *testing.T) {
	c := tooltest.New(t, Server())
	for _, key := range []string{"a_1", "ab1", "A%2"} {
		c.OK("memory_store", args{"value": "x", "key": key})
	}
	for prefix, keys := range map[string]string{"a_": `["a_1"]`, "a%": `["A%2"]`, "a": `["A%2","ab1","a_1"]`} {
		want(t, c.OK("memory_list", args{"prefix": prefix}), "result.#.key", keys)
	}
}

func TestMissInANamespaceSaysWhereMatchesAre(t *testing.T) {
	c := tooltest.New(t, Server())
	c.OK("memory_store", args{"value": "invoices are monthly", "namespace": "Shop"})
	reply := c.OK("memory_search", args{"query": "invoice", "namespace": "shop"})
	want(t, reply, "result", "[]")
	wantText(t, reply, `"Shop" (1)`)
}

func TestAnOverlongQueryIsRefusedAndTheServerGoesOn(t *testing.T) {
	c := tooltest.New(t, Server())
	c.OK("memory_store", args{"value": "word"})
	reply := c.OK("memory_search", args{"query": strings.Repeat("word ", 20000)})
	wantText(t, reply, "MemorySearchError", "limit is 65536")
	want(t, c.OK("memory_search", args{"query": strings.Repeat("word ", 13000)}), "result.#", "1")
}

func TestDecayPrefersRecentEntries(t *testing.T) {
	c := tooltest.New(t, Server())
	c.OK("memory_store", args{"value": "release checklist"})
	c.OK("memory_store", args{"value": "release"})
	dbtest.Run(t, fileOf(t, c.Base.Env), "UPDATE memories SET created_at = datetime('now', '-90 days') WHERE id = 1")
	want(t, c.OK("memory_search", args{"query": "release checklist", "top_k": 1}), "result.#.id", "[1]")
	want(t, c.OK("memory_search", args{"query": "release checklist", "top_k": 1, "decay_days": 7}), "result.#.id", "[2]")
}
