package memories

import (
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
)

const formatVersion = 2

const tables = `
CREATE TABLE IF NOT EXISTS memories (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  namespace TEXT NOT NULL DEFAULT 'default',
  key TEXT,
  value TEXT NOT NULL,
  metadata TEXT NOT NULL DEFAULT '{}',
  created_at TEXT NOT NULL DEFAULT (datetime('now')),
  updated_at TEXT NOT NULL DEFAULT (datetime('now')),
  expires_at TEXT);
-- Entries that changed since they were indexed.
CREATE TABLE IF NOT EXISTS pantheon_pending (id INTEGER NOT NULL);
-- What a summary stands for, as JSON.
CREATE TABLE IF NOT EXISTS pantheon_folded (id INTEGER PRIMARY KEY, fold TEXT NOT NULL);
-- The repositories and folders that each project has stored from.
CREATE TABLE IF NOT EXISTS pantheon_checkouts (remote TEXT NOT NULL, root TEXT NOT NULL, folder TEXT NOT NULL, project TEXT NOT NULL,
  UNIQUE (remote, root, folder));
-- ChromaDB entries that were imported, and stay away once forgotten.
CREATE TABLE IF NOT EXISTS pantheon_imported (uuid TEXT PRIMARY KEY) WITHOUT ROWID;`

// Other programs run these triggers with older SQLite, so they touch plain tables only.
// The index of keys keeps its old name, or they would add their stricter one again.
const indexes = `
DROP INDEX IF EXISTS idx_memories_ns_key;
CREATE UNIQUE INDEX idx_memories_ns_key ON memories(namespace, key, scope);
CREATE INDEX IF NOT EXISTS idx_memories_expires_at ON memories(expires_at);
REINDEX memories;
CREATE TRIGGER IF NOT EXISTS pantheon_inserted AFTER INSERT ON memories BEGIN
  INSERT INTO pantheon_pending VALUES (new.id);
END;
CREATE TRIGGER IF NOT EXISTS pantheon_updated AFTER UPDATE ON memories BEGIN
  INSERT INTO pantheon_pending VALUES (old.id), (new.id);
END;
CREATE TRIGGER IF NOT EXISTS pantheon_deleted AFTER DELETE ON memories BEGIN
  INSERT INTO pantheon_pending VALUES (old.id);
  DELETE FROM pantheon_folded WHERE id = old.id;
END;
INSERT INTO pantheon_pending SELECT id FROM memories;`

func format() database.Format {
	return database.Format{Version: formatVersion, Upgrade: func(conn *sqlite.Conn, _ int) error { return rebuild(conn) }}
}

func mirror() database.Mirror {
	return database.Mirror{Table: "memories", Columns: "namespace, key, value, metadata"}
}

// rebuild adds whatever a file of any generation lacks, and fills both search indexes anew.
func rebuild(conn *sqlite.Conn) error {
	for _, step := range []func(*sqlite.Conn) error{
		func(conn *sqlite.Conn) error { return database.Script(conn, tables) },
		func(conn *sqlite.Conn) error { return database.AddColumn(conn, "memories", "expires_at", "TEXT") },
		func(conn *sqlite.Conn) error {
			return database.AddColumn(conn, "memories", "project", "TEXT NOT NULL DEFAULT ''")
		},
		func(conn *sqlite.Conn) error {
			return database.AddColumn(conn, "memories", "scope", "TEXT NOT NULL DEFAULT ''")
		},
		func(conn *sqlite.Conn) error { return database.Script(conn, indexes) },
		mirror().Rebuild, fulltext.Reset, catchUp, fulltext.Compact,
	} {
		if err := step(conn); err != nil {
			return err
		}
	}
	return nil
}
