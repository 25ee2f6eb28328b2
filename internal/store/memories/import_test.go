package memories

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/sys/git"
)

const chromaStore = `
CREATE TABLE collections (id, name); INSERT INTO collections VALUES ('c1', 'pantheon_memory'), ('c2', 'someone_else');
CREATE TABLE segments (id, type, collection);
INSERT INTO segments VALUES ('s1', 'urn:chroma:segment/metadata/sqlite', 'c1'), ('s2', 'urn:chroma:segment/metadata/sqlite', 'c2');
CREATE TABLE embeddings (id INTEGER PRIMARY KEY, segment_id, embedding_id, created_at);
INSERT INTO embeddings VALUES (1, 's1', 'u-1', '2025-01-01 00:00:00'), (2, 's1', 'u-2', '2025-01-02 00:00:00'), (3, 's2', 'u-3', '2025-01-03 00:00:00');
CREATE TABLE embedding_metadata (id, key, string_value, int_value, float_value, bool_value);
INSERT INTO embedding_metadata (id, key, string_value) VALUES (1, 'chroma:document', 'Water at dawn'), (1, 'timestamp', '2024-05-06T09:08:07.123456+02:00'),
  (1, 'category', 'decision'), (1, 'session_id', 'spring'), (1, 'links', '[{"id": "u-2", "relation": "causes"}]'),
  (2, 'chroma:document', replace(hex(zeroblob(20000)), '00', 'long ') || 'finale'), (2, 'links', '["u-1"]'), (3, 'chroma:document', 'not ours');
INSERT INTO embedding_metadata VALUES (1, 'importance', NULL, NULL, 0.9, NULL), (1, 'verified', NULL, NULL, NULL, 1), (1, 'merged_count', NULL, 2, NULL, NULL);`

func importFrom(t *testing.T, store *Store, records []Record, added int) {
	t.Helper()
	if got := must(store.Import(t.Context(), records, false, func(int) {})); got.Added != added || got.Present != len(records)-added {
		t.Errorf("%+v of %d, want %d added", got, len(records), added)
	}
}

func exported(t *testing.T, store *Store) string {
	var text strings.Builder
	must(store.ExportJSONL(t.Context(), Filter{}, &text))
	return text.String()
}

func TestChromaIsImportedWholeOnceAndLeftAlone(t *testing.T) {
	store, env := newStore(t)
	dir := filepath.Join(must(env.Home()), ".pantheon", "memory")
	dbtest.Run(t, filepath.Join(dir, chromaFile), chromaStore)
	before := dbtest.Folder(t, dir)
	wantCodes(t, env, "data-import-waiting")
	importFrom(t, store, must(ReadSource(ChromaStores(env)[0])), 2)

	reached := must(store.Traverse(t.Context(), ByReference("u-1"), 1))
	const metadata = `{"category":"decision","importance":0.9,"links":[{"id":"u-2","relation":"causes"}],"merged_count":2,"session_id":"spring","verified":true}`
	if first := reached[0]; first.Metadata != metadata || first.CreatedAt != "2024-05-06T07:08:07Z" || first.Value != "Water at dawn" {
		t.Errorf("%+v", first)
	}
	if second := reached[1]; len(second.Value) != 100006 || second.CreatedAt != "2025-01-02T00:00:00Z" || len(second.Links) != 1 {
		t.Errorf("%d bytes, created %s, links %v", len(second.Value), second.CreatedAt, second.Links)
	}
	wantFound(t, store, "finale", 2)

	must(store.Forget(t.Context(), ByID(1)))
	importFrom(t, store, must(ReadSource(dir)), 0)
	wantCodes(t, env)
	if !maps.Equal(before, dbtest.Folder(t, dir)) {
		t.Error("the source changed")
	}
}

func TestADatabaseThatIsNotInUseIsReportedUntilImported(t *testing.T) {
	old, env := newStore(t)
	dbtest.Run(t, old.Path, oldTable+vectorTable)
	before := dbtest.Folder(t, filepath.Dir(old.Path))
	env = env.With("PANTHEON_HOME=" + t.TempDir())
	store := must(New(env))
	defer store.Close()
	must(store.Put(t.Context(), Draft{Value: "mine"}))
	wantCodes(t, env, "data-not-in-use")
	importFrom(t, store, must(ReadSource(old.Path)), 2)
	wantCodes(t, env)
	if !maps.Equal(before, dbtest.Folder(t, filepath.Dir(old.Path))) {
		t.Error("the source changed")
	}
}

func TestExportThenImportGivesTheSameEntries(t *testing.T) {
	from, _ := newStore(t)
	dbtest.Run(t, from.Path, oldTable+fmt.Sprintf(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO memories (value, metadata) SELECT 'the same text', 'null' FROM n;`, importBatch+5))
	for _, draft := range []Draft{
		{Value: "one\x00\r\n<é>\u009b", Metadata: `{"session_id":"s","n":12345678901234567890}`}, {Value: "two", Metadata: `{"session_id":"s"}`},
		{Value: "soon gone", TTLSeconds: new(int64(60)), Links: []string{"7"}},
	} {
		must(from.Put(t.Context(), draft))
	}
	summary := must(from.Compress(t.Context(), "s", 50, 1)).Summary
	text := exported(t, from)
	for _, records := range [][]Record{must(ReadExport(strings.NewReader(text), "x")), must(ReadSource(from.Path))} {
		to, _ := newStore(t)
		importFrom(t, to, records[:100], 100)
		importFrom(t, to, records, len(records)-100)
		importFrom(t, to, records, 0)
		if got := exported(t, to); got != text {
			t.Errorf("got\n%.900s\nwant\n%.900s", got, text)
		}
		if parts := must(to.Expand(t.Context(), ByID(summary.ID))).Parts; len(parts) != 2 || parts[0].Value != "one\x00\r\n<é>\u009b" {
			t.Errorf("expanded to %+v", parts)
		}
	}
}

func TestAnExportIsReadAsPeopleSaveIt(t *testing.T) {
	const first, second = `{"value": "café"}`, `{"Value": "two", "key": "k"}`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(first + "\r\n" + second)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	store, _ := newStore(t)
	importFrom(t, store, must(ReadExport(bytes.NewReader(wide), "x")), 2)
	for _, text := range []string{"\ufeff" + first + "\n\n" + second + "\n", " [\n" + first + ",\n\t" + second + "\n]\n"} {
		importFrom(t, store, must(ReadExport(strings.NewReader(text), "x")), 0)
	}
}

func TestABadExportIsRefusedByLine(t *testing.T) {
	for line, problem := range map[string]string{
		`{"value": "cut`: "unexpected EOF", `{"value": 3}`: `"value" cannot be a JSON number`, `{"text": "x"}`: `unknown field "text"`,
		`{"key": "k"}`: `no "value"`, `{"format": 3, "new": 1}`: "format 3", `{"value": "x", "expires_at": "Monday"}`: "not a time",
		"# Memories": "not a JSON object", "{\"value\": \"caf\xe9\"}": "not UTF-8", "}": "not a JSON object", "null": "not a JSON object",
	} {
		_, err := ReadExport(strings.NewReader("{\"value\": \"fine\"}\n\n"+line), "in.jsonl")
		if err == nil || !strings.HasPrefix(err.Error(), "in.jsonl:3: ") || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAHugeSourceIsRefusedWithoutBeingRead(t *testing.T) {
	log := strings.NewReader("\n" + strings.Repeat("a line of some log\n", 10_000))
	if _, err := ReadExport(log, "log"); err == nil || !strings.Contains(err.Error(), "log:2") || log.Len() == 0 {
		t.Errorf("not JSON: got %v, with %d bytes left unread", err, log.Len())
	}
	path := filepath.Join(t.TempDir(), "huge.jsonl")
	if err := errors.Join(os.WriteFile(path, []byte("{"), 0o644), os.Truncate(path, maxExportBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadSource(path); err == nil || !strings.Contains(err.Error(), "the file is larger than the limit") {
		t.Errorf("too large: got %v", err)
	}
}

func FuzzReadExport(f *testing.F) {
	f.Add(`{"format":1,"id":2,"value":"x","created_at":"t","metadata":[1],"folded":{"text":"x","parts":[{"value":"y"}]}}`)
	f.Add(`[{"value":"x","expires_at":"2020-01-01 00:00:00"}]`)
	f.Fuzz(func(t *testing.T, text string) {
		records, _ := ReadExport(strings.NewReader(text), "x")
		again, err := ReadExport(bytes.NewReader(must(json.Marshal(append([]Record{}, records...)))), "x")
		if err != nil || len(again) != len(records) {
			t.Errorf("%d entries read back as %d: %v", len(records), len(again), err)
		}
	})
}

func TestAProjectIsKnownAgainAfterAnExport(t *testing.T) {
	in := func(store *Store, remote, folder string) *Store {
		return &Store{store.shared, reach{mode: "project", here: git.Checkout{Remote: remote, Folder: folder}}}
	}
	laptop, _ := newStore(t)
	must(in(laptop, "example.com/acme/shop", "/home/ana/shop").Put(t.Context(), Draft{Key: "db", Value: "Postgres"}))
	var exported bytes.Buffer
	must(laptop.ExportJSONL(t.Context(), Filter{}, &exported))
	if strings.Contains(exported.String(), "/home/ana") {
		t.Errorf("the export names a folder: %s", &exported)
	}
	desktop, _ := newStore(t)
	namesake := in(desktop, "example.com/other/shop", "/a")
	must(namesake.Put(t.Context(), Draft{Key: "db", Value: "MySQL"}))
	for _, added := range []int{1, 0} {
		if report := must(desktop.Import(t.Context(), must(ReadExport(bytes.NewReader(exported.Bytes()), "x")), false, func(int) {})); report.Added != added || len(report.Conflicts) > 0 {
			t.Errorf("%+v", report)
		}
	}
	wantFound(t, in(desktop, "example.com/acme/shop", "/b"), "postgres mysql", 2)
	wantFound(t, namesake, "postgres mysql", 1)
}

func TestALineWithoutANamespaceGoesToTheDefaultOne(t *testing.T) {
	records := must(ReadExport(strings.NewReader(`{"format":1,"key":"k","value":"hello","created_at":"2026-01-01T00:00:00Z"}`), "x"))
	if e := records[0].Entry; e.Namespace != DefaultNamespace || e.Metadata != "{}" || e.UpdatedAt != e.CreatedAt {
		t.Errorf("%+v", e)
	}
}
