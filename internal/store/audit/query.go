package audit

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// Filter selects entries. An empty field selects everything.
type Filter struct {
	Client, Token  string
	Method, Target string
	Status         Status
	Since          time.Time
	Limit          int
}

// Recent returns the matching entries, newest first.
func (l *Log) Recent(ctx context.Context, filter Filter) (entries []Entry, err error) {
	err = l.db.Read(ctx, func(conn *sqlite.Conn) (err error) {
		entries, err = filter.run(conn, formatVersion)
		return err
	})
	return entries, err
}

// Read is Recent for a process other than the service. It changes no file.
func Read(path string, filter Filter) ([]Entry, error) {
	entries, err := database.Inspect(path, func(conn *sqlite.Conn) ([]Entry, error) {
		version, err := database.CheckVersion(conn, formatVersion)
		if err != nil {
			return nil, err
		}
		return filter.run(conn, version)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return []Entry{}, nil
	}
	return entries, err
}

func (f Filter) run(conn *sqlite.Conn, version int) ([]Entry, error) {
	token := "token"
	if version < 2 {
		token = "''"
	}
	if f.Limit <= 0 {
		f.Limit = -1
	}
	return database.Rows(conn, "SELECT id, "+columns+", "+token+` AS holder FROM mcp_audit
		WHERE ?1 IN ('', client) AND ?2 IN ('', method) AND ?3 IN ('', target) AND ?4 IN ('', status) AND time >= ?5 AND ?7 IN ('', holder)
		ORDER BY id DESC LIMIT ?6`, scan, f.Client, f.Method, f.Target, string(f.Status), f.Since.UTC().Format(timeLayout), f.Limit, f.Token)
}

func scan(row *sqlite.Stmt) Entry {
	at, _ := time.Parse(timeLayout, row.ColumnText(1))
	return Entry{
		ID: row.ColumnInt64(0), Time: at, Client: row.ColumnText(2), Address: row.ColumnText(3), Endpoint: row.ColumnText(4),
		Method: row.ColumnText(5), Target: row.ColumnText(6), Input: row.ColumnText(7), Output: row.ColumnText(8),
		Cost: row.ColumnFloat(9), DurationMS: row.ColumnFloat(10), Status: Status(row.ColumnText(11)), HTTPStatus: row.ColumnInt(12),
		Token: row.ColumnText(13),
	}
}
