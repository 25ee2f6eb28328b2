package memories

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func newStore(t testing.TB) (*Store, paths.Env) {
	env := tooltest.Env(t)
	store, err := New(env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store, env
}

// must takes a call's results, and panics on its error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func found(t testing.TB, store *Store, query string) (ids []int64) {
	for _, hit := range must(store.Search(t.Context(), Search{Query: query, Limit: 50})).Hits {
		ids = append(ids, hit.ID)
	}
	return ids
}

func wantFound(t *testing.T, store *Store, query string, ids ...int64) {
	t.Helper()
	if got := found(t, store, query); !slices.Equal(got, ids) {
		t.Errorf("%q finds %v, want %v", query, got, ids)
	}
}

func wantCodes(t *testing.T, env paths.Env, codes ...string) {
	t.Helper()
	var got []string
	for _, f := range Check(env) {
		got = append(got, f.Code)
	}
	if !slices.Equal(got, codes) {
		t.Errorf("findings: %v, want %v", Check(env), codes)
	}
}

const (
	oldTable = `
CREATE TABLE memories (id INTEGER PRIMARY KEY AUTOINCREMENT, namespace TEXT NOT NULL DEFAULT 'default', key TEXT, value TEXT NOT NULL,
  metadata TEXT NOT NULL DEFAULT '{}', created_at TEXT NOT NULL DEFAULT (datetime('now')), updated_at TEXT NOT NULL DEFAULT (datetime('now')));
CREATE TABLE strategy_notes (note); INSERT INTO strategy_notes VALUES ('mine');
INSERT INTO memories VALUES (3, 'default', ' padded ', 'tulips need cold', 'not json', '2025-01-02 03:04:05', '2025-01-02 03:04:05'),
  (7, 'garden', NULL, 'roses need sun', '{"a": 1}', '2025-02-03T04:05:06Z', '2025-02-04T04:05:06Z');`
	emptyMirror = `
CREATE VIRTUAL TABLE memories_fts USING fts5(namespace, key, value, metadata, content='memories', content_rowid='id', tokenize='porter unicode61');`
	vectorTable = `
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema VALUES ('table', 'vec_memories', 'vec_memories', 0, 'CREATE VIRTUAL TABLE vec_memories USING vec0(embedding float[4])');`
	everyRow = "SELECT id || namespace || coalesce(key, '') || value || metadata || created_at || updated_at FROM memories"
)

func TestEveryGenerationOpensWithAllItsRows(t *testing.T) {
	for name, script := range map[string]string{
		"no index": oldTable, "index misses rows": oldTable + emptyMirror, "vectors": oldTable + vectorTable,
		"index damaged": oldTable + emptyMirror + "UPDATE memories_fts_data SET block = x'ffffffffffff';",
		"with expiry":   oldTable + "ALTER TABLE memories ADD COLUMN expires_at TEXT;",
	} {
		t.Run(name, func(t *testing.T) {
			store, env := newStore(t)
			dbtest.Run(t, store.Path, script)
			before := dbtest.Column(t, store.Path, everyRow)
			wantFound(t, store, "rose", 7)
			if entry := must(store.Get(t.Context(), ByKey("", " padded "))); entry.ID != 3 {
				t.Errorf("recalled %v", entry)
			}
			backups := must(filepath.Glob(store.Path + ".v0-*.bak"))
			if len(backups) != 1 || dbtest.Column(t, backups[0], everyRow) != before || dbtest.Column(t, store.Path, everyRow) != before {
				t.Errorf("rows changed, or no one backup: %v", backups)
			}
			if got := dbtest.Column(t, store.Path, "SELECT note FROM strategy_notes UNION ALL SELECT rowid FROM memories_fts('tulip')"); got != "mine 3" {
				t.Errorf("other programs read %q", got)
			}
			must(store.Forget(t.Context(), ByID(3)))
			wantCodes(t, env)
		})
	}
}

func TestWhatAnotherProgramWritesIsFound(t *testing.T) {
	store, env := newStore(t)
	for _, key := range []string{"edited", "deleted", "replaced"} {
		must(store.Put(t.Context(), Draft{Key: key, Value: "apples"}))
	}
	dbtest.Run(t, store.Path, `
		UPDATE memories SET value = 'pears', namespace = 'moved' WHERE key = 'edited';
		DELETE FROM memories WHERE key = 'deleted';
		INSERT INTO memories (value) VALUES ('pears.');`)
	wantCodes(t, env)
	dbtest.Run(t, store.Path, "INSERT OR REPLACE INTO memories (key, value) VALUES ('replaced', 'plums')")
	wantFound(t, store, "apples")
	wantFound(t, store, "pears", 1, 4)
	wantFound(t, store, "plums", 5)
}

func TestDamageToTheIndexIsReportedAndRepaired(t *testing.T) {
	for _, damage := range []string{
		"UPDATE pantheon_terms_data SET block = x'ffffffffffffffff' WHERE id > 10", "DELETE FROM pantheon_documents",
		"DROP TABLE pantheon_terms", "DROP TRIGGER pantheon_inserted", "INSERT INTO memories_fts (memories_fts) VALUES ('delete-all')",
	} {
		t.Run(damage, func(t *testing.T) {
			store, env := newStore(t)
			must(store.Repair(t.Context()))
			dbtest.Run(t, store.Path, oldTable)
			wantFound(t, store, "tulips", 3)
			_ = store.Close()
			dbtest.Run(t, store.Path, damage)
			wantCodes(t, env, "data-index-damaged")
			must(store.Repair(t.Context()))
			wantCodes(t, env)
			wantFound(t, store, "tulips", 3)
		})
	}
}

func TestANewerOrCorruptFileIsNamedAndUntouched(t *testing.T) {
	for kind, code := range map[error]string{database.ErrNewer: "data-newer", database.ErrCorrupt: "data-corrupt"} {
		store, env := newStore(t)
		dbtest.Run(t, store.Path, oldTable+"PRAGMA user_version = 99;")
		if code == "data-corrupt" {
			must(0, os.WriteFile(store.Path, []byte(strings.Repeat("not a database ", 400)), 0o600))
		}
		before := dbtest.Folder(t, filepath.Dir(store.Path))
		if _, err := store.Put(t.Context(), Draft{Value: "x"}); !errors.Is(err, kind) || !strings.Contains(err.Error(), store.Path) {
			t.Errorf("got %v, want %v", err, kind)
		}
		wantCodes(t, env, code)
		if !maps.Equal(before, dbtest.Folder(t, filepath.Dir(store.Path))) {
			t.Error("the folder changed")
		}
	}
}
