package codemap

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/store/database"
)

// formatVersion is part of the file's name, so releases with different formats
// share a cache folder in peace. Raise it whenever the same source gives another outline.
const formatVersion = 5

// A row per file, not per definition, is what makes indexing quick: terms and
// entity_ids only say which outlines are worth opening.
const schema = `
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, language TEXT NOT NULL,
  size INTEGER NOT NULL, modified INTEGER NOT NULL, hash BLOB NOT NULL, state INTEGER NOT NULL);
CREATE TABLE outlines (file INTEGER PRIMARY KEY, outline BLOB NOT NULL);
CREATE TABLE entity_ids (file INTEGER PRIMARY KEY, ids BLOB NOT NULL);
CREATE VIRTUAL TABLE terms USING fts5(text, content='', contentless_delete=1, detail=none, tokenize=ascii);
-- Merging less often keeps a large first index near linear.
INSERT INTO terms (terms, rank) VALUES ('automerge', 16), ('crisismerge', 32);`

func format() database.Format {
	return database.Format{
		Version: formatVersion, Disposable: true,
		Upgrade: func(conn *sqlite.Conn, _ int) error { return database.Script(conn, schema) },
	}
}

// The states of a file.
const (
	sound = iota
	blank
	faulty
	tooLarge
	notText
)

// record is a row of files.
type record struct {
	path           string
	language       outline.Language
	size, modified int64
	hash           [sha256.Size]byte
	state          int
}

// update is a file as it is to be stored.
type update struct {
	record
	sameText     bool   // only the record changes
	outline, ids []byte // nil for a file that was not parsed
	terms        string
}

func newUpdate(file record, parsed *outline.File, terms *termSet) update {
	var encoded bytes.Buffer
	_ = gob.NewEncoder(&encoded).Encode(parsed) // plain structs into memory cannot fail
	u := update{record: file, outline: encoded.Bytes()}
	if file.language == outline.Manifest {
		return u
	}
	u.terms = terms.of(file.path, file.language, parsed)
	for _, id := range definitionIDs(file.path, parsed.Defs) {
		u.ids = append(u.ids, id[:]...)
	}
	others := link.StandIns(file.language, parsed)
	if file.language == outline.Go {
		others = append(others, link.Node{File: &link.File{File: parsed, Path: file.path}, Def: link.GoPackage})
	}
	for _, n := range others {
		e := entityWithoutDefinition(n)
		id := newID(e.FilePath, e.Name, e.Type)
		u.ids = append(u.ids, id[:]...)
	}
	return u
}

func knownFiles(ctx context.Context, db *database.DB, scope string) (map[string]record, error) {
	known := map[string]record{}
	return known, db.Read(ctx, func(conn *sqlite.Conn) error {
		return database.Each(conn, "SELECT path, language, size, modified, state, hash FROM files", func(row *sqlite.Stmt) error {
			r := record{
				path: row.ColumnText(0), language: outline.Language(row.ColumnText(1)),
				size: row.ColumnInt64(2), modified: row.ColumnInt64(3), state: row.ColumnInt(4),
			}
			if row.ColumnBytes(5, r.hash[:]); isUnder(r.path, scope) {
				known[r.path] = r
			}
			return nil
		})
	})
}

func removeFiles(conn *sqlite.Conn, files map[string]record) error {
	for path := range files {
		if err := removeFile(conn, path); err != nil {
			return err
		}
	}
	return nil
}

func removeFile(conn *sqlite.Conn, path string) error {
	id, err := database.Int(conn, "SELECT id FROM files WHERE path = ?", path)
	if id == 0 {
		return err
	}
	return errors.Join(
		database.Exec(conn, "DELETE FROM files WHERE id = ?", id),
		database.Exec(conn, "DELETE FROM outlines WHERE file = ?", id),
		database.Exec(conn, "DELETE FROM entity_ids WHERE file = ?", id),
		database.Exec(conn, "DELETE FROM terms WHERE rowid = ?", id),
	)
}

func storeFiles(conn *sqlite.Conn, batch []update) error {
	for _, u := range batch {
		if err := storeFile(conn, u); err != nil {
			return err
		}
	}
	return nil
}

func storeFile(conn *sqlite.Conn, u update) error {
	if u.sameText {
		return database.Exec(conn, "UPDATE files SET modified = ? WHERE path = ? AND hash = ?", u.modified, u.path, u.hash[:])
	}
	if err := removeFile(conn, u.path); err != nil {
		return err
	}
	err := database.Exec(conn, "INSERT INTO files (path, language, size, modified, hash, state) VALUES (?, ?, ?, ?, ?, ?)",
		u.path, string(u.language), u.size, u.modified, u.hash[:], u.state)
	if err != nil || u.outline == nil {
		return err
	}
	id := conn.LastInsertRowID()
	if err := database.Exec(conn, "INSERT INTO outlines VALUES (?, ?)", id, u.outline); err != nil || u.ids == nil {
		return err
	}
	return errors.Join(
		database.Exec(conn, "INSERT INTO entity_ids VALUES (?, ?)", id, u.ids),
		database.Exec(conn, "INSERT INTO terms (rowid, text) VALUES (?, ?)", id, u.terms),
	)
}
