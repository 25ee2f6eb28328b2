package memories

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	chromaFile       = "chroma.sqlite3"
	chromaCollection = "pantheon_memory"
)

// ChromaStores returns the ChromaDB stores that older releases left, the later one first.
func ChromaStores(env paths.Env) (found []string) {
	if data, err := env.Data(); err == nil {
		found = append(found, filepath.Join(data, "memory", chromaFile))
	}
	if home, err := env.Home(); err == nil {
		found = append(found, filepath.Join(home, ".pantheon", "memory", chromaFile))
	}
	return slices.CompactFunc(slices.DeleteFunc(found, func(path string) bool { return !paths.Exists(path) }), paths.Same)
}

func hasChromaCollection(conn *sqlite.Conn) (bool, error) {
	if has, err := database.Has(conn, "embedding_metadata"); !has {
		return false, err
	}
	count, err := database.Int(conn, "SELECT count(*) FROM collections WHERE name = ?", chromaCollection)
	return count > 0, err
}

// A row is an entry's UUID, when ChromaDB stored it, and its fields as one JSON object.
const selectChroma = `
SELECT e.embedding_id, e.created_at, (
    SELECT json_group_object(key, CASE WHEN string_value IS NULL AND bool_value IS NOT NULL THEN json(iif(bool_value, 'true', 'false'))
      ELSE coalesce(string_value, int_value, float_value) END)
    FROM embedding_metadata m WHERE m.id = e.id)
  FROM embeddings e JOIN segments s ON s.id = e.segment_id JOIN collections c ON c.id = s.collection
  WHERE c.name = ? AND s.type = 'urn:chroma:segment/metadata/sqlite' ORDER BY e.id`

func readChroma(conn *sqlite.Conn) ([]Record, error) {
	return database.Rows(conn, selectChroma, func(row *sqlite.Stmt) Record {
		return chromaRecord(row.ColumnText(0), row.ColumnText(1), gjson.Parse(row.ColumnText(2)))
	}, chromaCollection)
}

// chromaRecord makes the UUID the key, which is what links point to. Fields without a column become metadata.
func chromaRecord(uuid, stored string, fields gjson.Result) Record {
	entry := Entry{Namespace: DefaultNamespace, Key: &uuid, CreatedAt: timestamp(ParseTime(stored))}
	metadata := map[string]json.RawMessage{}
	for name, field := range fields.Map() {
		at := ParseTime(field.Str)
		switch {
		case name == "chroma:document":
			entry.Value = field.Str
		case name == "timestamp" && !at.IsZero():
			entry.CreatedAt = timestamp(at)
		case name == "updated_at" && !at.IsZero():
			entry.UpdatedAt = timestamp(at)
		case name == linksField && Metadata(field.Str).valid():
			metadata[name] = json.RawMessage(field.Str)
		default:
			metadata[name] = json.RawMessage(field.Raw)
		}
	}
	text, _ := json.Marshal(metadata) // every member is JSON already
	entry.Metadata, entry.UpdatedAt = Metadata(text), cmp.Or(entry.UpdatedAt, entry.CreatedAt)
	return Record{Entry: entry, fromChroma: true}
}
