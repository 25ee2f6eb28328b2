package memories

import (
	"encoding/json"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// Entry is one memory. Its times are text, as whoever wrote the row spelt them.
type Entry struct {
	ID        int64    `json:"id"`
	Namespace string   `json:"namespace"`
	Key       *string  `json:"key"`
	Value     string   `json:"value,omitempty"`
	Metadata  Metadata `json:"metadata"`
	CreatedAt string   `json:"created_at"`
	UpdatedAt string   `json:"updated_at,omitempty"`
	ExpiresAt *string  `json:"expires_at"`
	Project   string   `json:"project,omitempty"` // where it was stored from
	Scope     string   `json:"scope,omitempty"`   // OwnScope, or "" for all projects
}

// OwnScope marks an entry that belongs to its project alone.
const OwnScope = "project"

// owner is the column scope: the one project that sees the entry, or "" for all.
func (e Entry) owner() string {
	if e.Scope == OwnScope {
		return e.Project
	}
	return ""
}

const (
	entryColumns  = "id, namespace, key, value, metadata, created_at, updated_at, expires_at, project, scope"
	selectEntries = "SELECT " + entryColumns + " FROM memories"
)

func scanEntry(row *sqlite.Stmt) Entry {
	entry := Entry{
		row.ColumnInt64(0), row.ColumnText(1), database.NullableText(row, 2), row.ColumnText(3),
		Metadata(row.ColumnText(4)), row.ColumnText(5), row.ColumnText(6), database.NullableText(row, 7), row.ColumnText(8), "",
	}
	if row.ColumnLen(9) > 0 {
		entry.Scope = OwnScope
	}
	return entry
}

func entryByID(conn *sqlite.Conn, id int64) (*Entry, error) {
	return database.First(conn, selectEntries+" WHERE id = ?", scanEntry, id)
}

// namesake returns the stored entry whose key e would clash with.
func (e Entry) namesake(conn *sqlite.Conn) (*Entry, error) {
	if e.Key == nil {
		return nil, nil
	}
	return database.First(conn, selectEntries+" WHERE namespace = ? AND key = ? AND scope = ?", scanEntry, e.Namespace, *e.Key, e.owner())
}

// insert adds the entry under its ID, or with 0 sets a new one.
func (e *Entry) insert(conn *sqlite.Conn) error {
	err := database.Exec(conn, "INSERT INTO memories ("+entryColumns+") VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		e.ID, e.Namespace, database.Nullable(e.Key), e.Value, e.Metadata, e.CreatedAt, e.UpdatedAt, database.Nullable(e.ExpiresAt), e.Project, e.owner())
	e.ID = conn.LastInsertRowID()
	return err
}

func (e *Entry) update(conn *sqlite.Conn) error {
	e.UpdatedAt = timestamp(time.Now())
	return database.Exec(conn, "UPDATE memories SET key = ?, value = ?, metadata = ?, updated_at = ?, expires_at = ?, project = ? WHERE id = ?",
		database.Nullable(e.Key), e.Value, e.Metadata, e.UpdatedAt, database.Nullable(e.ExpiresAt), e.Project, e.ID)
}

func (e Entry) remove(conn *sqlite.Conn) error {
	return database.Exec(conn, "DELETE FROM memories WHERE id = ?", e.ID)
}

// Size is what counts against the limit.
func (e Entry) Size() int {
	size := len(e.Value) + len(e.Metadata) + len(e.Namespace)
	if e.Key != nil {
		size += len(*e.Key)
	}
	return size
}

// Expired reports whether the entry's time has run out.
func (e Entry) Expired(now time.Time) bool {
	if e.ExpiresAt == nil {
		return false
	}
	end := ParseTime(*e.ExpiresAt)
	return !end.IsZero() && !end.After(now)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// ParseTime reads a time as any release spelt it, or returns the zero time.
func ParseTime(text string) time.Time {
	text = strings.Replace(text, " ", "T", 1)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, _ = time.Parse(time.RFC3339, text+"Z")
	}
	return t
}

// Metadata is JSON text, kept as it was given.
type Metadata string

const maxMetadataDepth = 100

// MarshalJSON gives the value itself, or {} for text that is not JSON.
func (m Metadata) MarshalJSON() ([]byte, error) {
	if !m.valid() {
		return []byte("{}"), nil
	}
	return []byte(strings.ToValidUTF8(string(m), "\uFFFD")), nil
}

// UnmarshalJSON keeps the value's text.
func (m *Metadata) UnmarshalJSON(raw []byte) error {
	*m = Metadata(raw)
	return nil
}

// valid also bounds the nesting, since a result that no client can parse would hide its other entries.
func (m Metadata) valid() bool {
	depth, quoted := 0, false
	for i := 0; i < len(m) && depth <= maxMetadataDepth; i++ {
		switch c := m[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth == 0 && json.Valid([]byte(m))
}
