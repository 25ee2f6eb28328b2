package persistence

import (
	"fmt"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// The Python server checks these tables and indexes by name.
const schema = `
CREATE TABLE IF NOT EXISTS kv_store (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  namespace TEXT NOT NULL,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  expires_at TEXT,
  deleted_at TEXT,
  created_at TEXT NOT NULL DEFAULT (datetime('now')),
  updated_at TEXT NOT NULL DEFAULT (datetime('now')),
  revision INTEGER,
  UNIQUE(namespace, key));
CREATE INDEX IF NOT EXISTS idx_kv_namespace_expires ON kv_store(namespace, expires_at);

-- The old trigger of this name took a row out of the index twice, and so broke
-- it. An idle one in its place stops the Python server from adding it again.
DROP TRIGGER IF EXISTS kv_store_softdelete_ad;
CREATE TRIGGER kv_store_softdelete_ad AFTER UPDATE OF deleted_at ON kv_store WHEN 0 BEGIN SELECT 0; END;

CREATE TABLE IF NOT EXISTS pantheon_goal_schema_migrations (
  version INTEGER PRIMARY KEY CHECK (version > 0),
  applied_at TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS pantheon_goals (
  goal_id TEXT PRIMARY KEY NOT NULL,
  session_id TEXT NOT NULL CHECK (length(trim(session_id)) BETWEEN 1 AND 128 AND session_id = trim(session_id)),
  title TEXT NOT NULL CHECK (length(title) BETWEEN 1 AND 512 AND length(trim(title)) > 0),
  description TEXT CHECK (description IS NULL OR length(description) <= 16384),
  status TEXT NOT NULL CHECK (status IN ('active', 'done')),
  created_at TEXT NOT NULL,
  updated_at TEXT NOT NULL,
  version INTEGER NOT NULL CHECK (version > 0));
CREATE UNIQUE INDEX IF NOT EXISTS uq_pantheon_goals_active_session ON pantheon_goals(session_id) WHERE status = 'active';
CREATE INDEX IF NOT EXISTS idx_pantheon_goals_session_history ON pantheon_goals(session_id, created_at DESC, goal_id DESC);
`

const goalSchemaVersion = 1

func format() database.Format { return database.Format{Version: 1, Upgrade: upgrade} }

func mirror() database.Mirror {
	return database.Mirror{Table: "kv_store", Columns: "namespace, key, value"}
}

func upgrade(conn *sqlite.Conn, _ int) error {
	if err := database.Script(conn, schema+"REINDEX kv_store;"); err != nil {
		return err
	}
	goals, err := database.Int(conn, "SELECT max(version) FROM pantheon_goal_schema_migrations")
	if err != nil {
		return err
	}
	if goals > goalSchemaVersion {
		return &database.Error{Kind: database.ErrNewer, Detail: fmt.Sprintf("goal format %d", goals)}
	}
	err = database.Exec(conn, "INSERT OR IGNORE INTO pantheon_goal_schema_migrations VALUES (?, ?)", goalSchemaVersion, instant(time.Now()))
	if err != nil {
		return err
	}
	if err := database.AddColumn(conn, "kv_store", "revision", "INTEGER"); err != nil {
		return err
	}
	return mirror().Rebuild(conn)
}

// instant spells a time as Python's isoformat does.
func instant(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000+00:00") }
