package memory

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
)

// withNotes connects to the full toolset, and stores the texts for session s1 with ids from 1.
func withNotes(t *testing.T, texts ...string) *tooltest.Client {
	c := tooltest.In(t, Server(), tooltest.Env(t), tool.Options{Toolset: tool.Full})
	for _, text := range texts {
		c.OK("memory_store", args{"content": text, "session_id": "s1", "category": "decision", "agent": "zeus"})
	}
	return c
}

func TestOlderArgumentsGetTheOlderAnswers(t *testing.T) {
	c := withNotes(t, "cache in Redis")
	c.OK("memory_store", args{"content": "cache nothing", "category": "idea"})
	want(t, c.OK("memory_search", args{"query": "cache", "category_filter": "decision"}),
		"results.#.[content,agent,session_id,importance,freshness]", `[["cache in Redis","zeus","s1",0.5,1]]`)
	wantText(t, c.OK("memory_recall", args{"context": "where is redis"}), "1. [decision, id 1", "cache in Redis")
	want(t, c.OK("memory_sessions", nil), `sessions.#(session_id=="s1").entry_count`, "1")
	for uri, part := range map[string]string{"sessions": `"s1": 1`, "status": "Entries: 2"} {
		if page, err := c.Read("pantheon://memory/" + uri); !strings.Contains(page, part) {
			t.Errorf("%s: %s %v", uri, page, err)
		}
	}
}

func TestFreshAndImportantEntriesRankHigher(t *testing.T) {
	c := withNotes(t, "deploy notes", "deploy notes.", "deploy notes!")
	dbtest.Run(t, fileOf(t, c.Base.Env), "UPDATE memories SET created_at = '2020-01-01 00:00:00' WHERE id = 1")
	c.OK("memory_update", args{"entry_id": "3", "importance": 0.9})
	want(t, c.OK("memory_search", args{"query": "deploy"}), "result.#.id", "[3,2,1]")
	want(t, c.OK("memory_verify", args{"entry_id": 1}), "verified", "false")
	want(t, c.OK("memory_verify", args{"entry_id": 2}), "[verified,warning]", "[true,null]")
}

func TestLinksLeadBothWaysAndOutliveAnEnd(t *testing.T) {
	c := withNotes(t, "a", "b", "c")
	c.OK("memory_link", args{"from_id": 1, "to_id": 2})
	c.OK("memory_link", args{"from_id": 3, "to_id": 2, "relation": "replaces"})
	wantText(t, c.OK("memory_link", args{"from_id": 1, "to_id": 1}), "itself")
	want(t, c.OK("memory_traverse", args{"entry_id": 1}), "nodes_visited", "2")
	want(t, c.OK("memory_traverse", args{"entry_id": 1, "max_depth": 2}), "graph.3.[depth,links]", `[2,[{"id":2,"relation":"replaces"}]]`)
	c.OK("memory_delete", args{"entry_id": 2})
	want(t, c.OK("memory_traverse", args{"entry_id": 1, "max_depth": 3}), "nodes_visited", "1")
}

func TestExpandRestoresWhatCompressFolded(t *testing.T) {
	c := withNotes(t, "first", "second", "third", "fourth")
	before := c.OK("memory_list", nil).Text
	want(t, c.OK("memory_compress", args{"session_id": "s1"}), "[summary_id,old_ids_deleted]", "[5,[1,2]]")
	want(t, c.OK("memory_search", args{"query": "second"}), "result.#.id", "[5]")
	want(t, c.OK("memory_expand", args{"entry_id": 5}), "compressed_ids", "[1,2]")
	if after := c.OK("memory_list", nil).Text; after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}

func TestConsolidateKeepsEveryDistinctText(t *testing.T) {
	opening := strings.Repeat("same words ", 5)
	c := withNotes(t, opening+"left", opening+"right", opening+"left", "other")
	want(t, c.OK("memory_consolidate", nil), "[merges,merged_ids]", "[1,[1,2,3]]")
	want(t, c.OK("memory_search", args{"query": "right"}), "result.#.value", `["`+opening+`left\n\n`+opening+`right"]`)
}

func TestCleanupDeletesOnlyNamedSessions(t *testing.T) {
	c := withNotes(t, "kept")
	c.OK("memory_store", args{"content": "no session"})
	c.OK("memory_store", args{"content": "scratch", "session_id": "test-1"})
	wantText(t, c.OK("memory_cleanup", args{"session_prefix": "s"}), "at least 3")
	want(t, c.OK("memory_cleanup", args{"session_prefix": "def"}), "deleted", "0")
	want(t, c.OK("memory_cleanup", nil), "[deleted,sessions]", `[1,["test-1"]]`)
}

func TestExportWritesOnlyInTheExportsFolder(t *testing.T) {
	c := withNotes(t, "a ``` fence")
	path := c.OK("memory_export", args{"filename": "notes"}).Get("path").Str
	if page, err := os.ReadFile(path); filepath.Base(filepath.Dir(path)) != "exports" || !strings.Contains(string(page), "````text\na ``` fence\n````") {
		t.Fatalf("%s holds %s (%v)", path, page, err)
	}
	outside := filepath.Join(t.TempDir(), "outside.md")
	names := []string{"../up.md", `..\up.md`, outside}
	if os.Symlink(outside, filepath.Join(filepath.Dir(path), "link.md")) == nil {
		names = append(names, "link.md")
	}
	for _, name := range names {
		if reply := c.OK("memory_export", args{"filename": name}); !reply.Get("error").Exists() {
			t.Errorf("%s: %s", name, reply.Text)
		}
	}
	if _, err := os.Stat(outside); err == nil {
		t.Error("a file was written outside")
	}
}

func TestTruncateFoldsRepeatsAndKeepsBothEnds(t *testing.T) {
	c := withNotes(t)
	c.OK("memory_store", args{"key": "log", "truncate": true, "content": "retry\nretry\nretry\n" + strings.Repeat("é", 90000) + "\nfailed"})
	value := c.OK("memory_recall", args{"key": "log"}).Get("value").Str
	if !strings.HasPrefix(value, "retry [3 times]\n") || !strings.HasSuffix(value, "failed") || len([]rune(value)) > truncatedLength+10 {
		t.Errorf("%.40s… has %d bytes", value, len(value))
	}
}

func TestARefusalDoesNotRepeatAHugeArgument(t *testing.T) {
	c := withNotes(t, "billing")
	huge := strings.Repeat("a/", 50_000)
	for name, arguments := range map[string]args{
		"memory_forget":   {"key": huge, "namespace": huge},
		"memory_search":   {"query": "billing", "namespace": huge},
		"memory_delete":   {"entry_id": huge},
		"memory_compress": {"session_id": huge},
		"memory_export":   {"filename": huge},
		"code_neighbors":  {"entity_id": huge},
	} {
		if got := c.Call(name, arguments).Text; len(got) > 1000 {
			t.Errorf("%s answered with %d bytes", name, len(got))
		}
	}
}
