package database

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// Format is what a kind of file holds. Its version is kept in user_version.
type Format struct {
	Version int // from 1
	// Upgrade brings a file to Version, inside one transaction. A new file,
	// like one that the Python servers wrote, comes from version 0.
	Upgrade func(conn *sqlite.Conn, from int) error
	// Disposable marks a cache, which is upgraded without a backup.
	Disposable bool
	// Erases overwrites what is deleted or replaced, for a file that holds secrets for a while.
	Erases bool
}

// Open opens the file at path, creating it (owner-only) and its folder at need.
func Open(ctx context.Context, path string, format Format) (*DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, unavailable(path, err)
	}
	_, missing := os.Stat(path)
	conn, err := connect(path, sqlite.OpenReadWrite|sqlite.OpenCreate)
	if err != nil {
		return nil, explain(path, err)
	}
	if missing != nil {
		_ = os.Chmod(path, 0o600) // some file systems have no modes
	}
	if err := prepare(ctx, conn, path, format); err != nil {
		_ = conn.Close() // the first failure is the one to report
		return nil, explain(path, err)
	}
	db := &DB{
		path: path, version: format.Version, closed: make(chan struct{}),
		writer: make(chan *sqlite.Conn, 1), turns: make(chan struct{}, readers), idle: make(chan *sqlite.Conn, readers),
	}
	db.writer <- conn
	for range readers {
		db.turns <- struct{}{}
	}
	return db, nil
}

func connect(name string, flags sqlite.OpenFlags, pragmas ...string) (*sqlite.Conn, error) {
	conn, err := sqlite.OpenConn(name, flags)
	if err != nil {
		return nil, err
	}
	conn.SetBusyTimeout(patience)
	if err := set(conn, pragmas...); err != nil {
		_ = conn.Close() // the first failure is the one to report
		return nil, err
	}
	return conn, nil
}

func set(conn *sqlite.Conn, pragmas ...string) error {
	for _, pragma := range pragmas {
		if err := sqlitex.ExecuteTransient(conn, pragma, nil); err != nil {
			return err
		}
	}
	return nil
}

// prepare writes nothing until it knows that the file is ours to change.
func prepare(ctx context.Context, conn *sqlite.Conn, path string, format Format) error {
	var version int
	err := onceUnlocked(ctx, conn, func() (err error) {
		version, err = CheckVersion(conn, format.Version)
		return err
	})
	if err != nil {
		return err
	}
	if version < format.Version {
		if err := CheckTables(conn); err != nil {
			return err
		}
	}
	// The switch to WAL does not wait for a lock, whatever the busy timeout.
	if err := onceUnlocked(ctx, conn, func() error { return set(conn, "PRAGMA journal_mode=WAL") }); err != nil {
		return err
	}
	err = set(conn, "PRAGMA synchronous=NORMAL", "PRAGMA foreign_keys=ON", "PRAGMA journal_size_limit=8388608")
	if err == nil && format.Erases {
		err = set(conn, "PRAGMA secure_delete=ON")
	}
	if err != nil || version == format.Version {
		return err
	}
	return upgrade(ctx, conn, path, format)
}

func upgrade(ctx context.Context, conn *sqlite.Conn, path string, format Format) error {
	var backup string
	err := immediately(ctx, conn, func(conn *sqlite.Conn) error {
		from, err := CheckVersion(conn, format.Version)
		if err != nil || from == format.Version { // another process came first
			return err
		}
		tables, err := storedTables(conn)
		if err != nil {
			return err
		}
		if len(tables) > 0 && !format.Disposable {
			if backup, err = backUp(conn, path, from); err != nil {
				return err
			}
		}
		if err := format.Upgrade(conn, from); err != nil {
			return err
		}
		return set(conn, fmt.Sprintf("PRAGMA user_version=%d", format.Version))
	})
	if err != nil && backup != "" {
		_ = os.Remove(backup) // nothing changed, and each retry would leave another
	}
	return err
}

// CheckVersion returns the file's format version, and refuses one above newest.
func CheckVersion(conn *sqlite.Conn, newest int) (int, error) {
	version, err := Int(conn, "PRAGMA user_version")
	if err == nil && version > int64(newest) {
		err = &Error{Kind: ErrNewer, Detail: fmt.Sprintf("format %d; this one reads up to %d", version, newest)}
	}
	return int(version), err
}
