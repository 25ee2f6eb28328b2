package database

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
)

// backUp copies the file beside itself and verifies the copy. The caller holds
// the write lock on locked, so the copy is of the very state that is upgraded.
func backUp(locked *sqlite.Conn, path string, version int) (string, error) {
	name := fmt.Sprintf("%s.v%d-%s.bak", path, version, time.Now().UTC().Format("20060102T150405.000Z"))
	want, err := rowCounts(locked)
	if err != nil {
		return "", err
	}
	// SQLite does not copy from a connection that is writing.
	source, err := connect(path, sqlite.OpenReadWrite)
	if err != nil {
		return "", err
	}
	defer source.Close()
	err = withCopy(source, name, func(backup *sqlite.Conn) error {
		got, err := rowCounts(backup)
		if err == nil && !maps.Equal(got, want) {
			err = errors.New("the copy has other rows than the file")
		}
		return errors.Join(err, CheckTables(backup))
	})
	if err != nil {
		_ = os.Remove(name) // a bad backup must not pass for a good one
		return "", &Error{Kind: ErrUnavailable, Detail: "it needs an upgrade, and the backup failed: " + reason(err)}
	}
	return name, nil
}

// withCopy copies source page by page to a new, owner-only file and runs work on that.
func withCopy(source *sqlite.Conn, name string, work func(*sqlite.Conn) error) (err error) {
	if err := atomicfile.Create(name, nil, 0o600); err != nil {
		return err
	}
	target, err := connect(name, sqlite.OpenReadWrite)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	copier, err := sqlite.NewBackup(target, "main", source, "main")
	if err != nil {
		return err
	}
	_, err = copier.Step(-1)
	if err := errors.Join(err, copier.Close()); err != nil {
		return err
	}
	if err := set(target, "PRAGMA journal_mode=DELETE"); err != nil {
		return err
	}
	return work(target)
}

// CheckTables reads every page of every table and index, and reports damage as
// ErrCorrupt. What a full-text index says is not checked: that can be rebuilt.
func CheckTables(conn *sqlite.Conn) error {
	tables, err := storedTables(conn)
	if err != nil {
		return err
	}
	for _, table := range tables {
		err := sqlitex.ExecuteTransient(conn, "PRAGMA quick_check("+quote(table)+")", &sqlitex.ExecOptions{
			ResultFunc: func(row *sqlite.Stmt) error {
				if row.ColumnText(0) == "ok" {
					return nil
				}
				return &Error{Kind: ErrCorrupt, Detail: "table " + table + " fails SQLite's check"}
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storedTables leaves out virtual tables, whose module (vec0, say) we may lack.
func storedTables(conn *sqlite.Conn) ([]string, error) {
	return Rows(conn, "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0", FirstText)
}

func rowCounts(conn *sqlite.Conn) (map[string]int64, error) {
	tables, err := storedTables(conn)
	counts := map[string]int64{}
	for i := 0; i < len(tables) && err == nil; i++ {
		counts[tables[i]], err = Int(conn, "SELECT count(*) FROM "+quote(tables[i]))
	}
	return counts, err
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
