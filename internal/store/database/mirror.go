package database

import (
	"context"
	"fmt"
	"strings"

	"zombiezen.com/go/sqlite"
)

// Mirror is the FTS5 index that the Python servers keep of a table. We do not
// search it, but its triggers run in our writes and older programs rely on it.
type Mirror struct {
	Table   string // its key is the column id
	Columns string // separated by ", "
}

// Rebuild creates what is missing of the index and its triggers, and fills it anew.
func (m Mirror) Rebuild(conn *sqlite.Conn) error {
	values := func(row string) string {
		return row + ".id, " + row + "." + strings.ReplaceAll(m.Columns, ", ", ", "+row+".")
	}
	add := fmt.Sprintf("INSERT INTO %s_fts(rowid, %s) VALUES (%s);", m.Table, m.Columns, values("new"))
	remove := fmt.Sprintf("INSERT INTO %[1]s_fts(%[1]s_fts, rowid, %s) VALUES ('delete', %s);", m.Table, m.Columns, values("old"))
	return Script(conn, fmt.Sprintf(`
		CREATE VIRTUAL TABLE IF NOT EXISTS %[1]s_fts USING fts5(%[2]s, content='%[1]s', content_rowid='id', tokenize='porter unicode61');
		CREATE TRIGGER IF NOT EXISTS %[1]s_ai AFTER INSERT ON %[1]s BEGIN %[3]s END;
		CREATE TRIGGER IF NOT EXISTS %[1]s_ad AFTER DELETE ON %[1]s BEGIN %[4]s END;
		CREATE TRIGGER IF NOT EXISTS %[1]s_au AFTER UPDATE ON %[1]s BEGIN %[4]s %[3]s END;
		INSERT INTO %[1]s_fts(%[1]s_fts) VALUES ('rebuild');`, m.Table, m.Columns, add, remove))
}

// Sound reports whether the index, if there is one, agrees with its table. It needs a connection that may write.
func (m Mirror) Sound(conn *sqlite.Conn) (bool, error) {
	if exists, err := Has(conn, m.Table+"_fts"); err != nil || !exists {
		return true, err
	}
	err := Exec(conn, fmt.Sprintf("INSERT INTO %[1]s_fts(%[1]s_fts, rank) VALUES ('integrity-check', 1)", m.Table))
	if IsIndexDamage(err) {
		return false, nil
	}
	return err == nil, err
}

// IsIndexDamage tells a broken full-text index, which can be rebuilt, from a broken file.
func IsIndexDamage(err error) bool { return sqlite.ErrCode(err) == sqlite.ResultCorruptVTab }

// WriteRepairing is Write, but when work meets a broken full-text index it
// starts again after repair. So work must be safe to run twice.
func (db *DB) WriteRepairing(ctx context.Context, repair, work func(*sqlite.Conn) error) error {
	damaged := false
	err := db.Write(ctx, func(conn *sqlite.Conn) error {
		// FTS5 writes at the end of a transaction or savepoint, and finds damage only then.
		err := work(conn)
		if err == nil {
			err = Exec(conn, "SAVEPOINT flush")
		}
		damaged = IsIndexDamage(err)
		return err
	})
	if !damaged {
		return err
	}
	return db.Write(ctx, func(conn *sqlite.Conn) error {
		if err := repair(conn); err != nil {
			return err
		}
		return work(conn)
	})
}
