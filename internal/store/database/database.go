// Package database opens SQLite files that several processes share. A file is
// in WAL mode, every write is an immediate transaction, an older format is
// upgraded after a verified backup, and a newer or damaged file is left alone.
package database

import (
	"context"
	"errors"
	"sync"
	"time"

	"zombiezen.com/go/sqlite"
)

const (
	// readers bounds memory: each connection has a page cache of its own.
	readers = 4
	// patience is how long we wait for another process to release a lock.
	patience = 30 * time.Second
	// lockAttempt is one try for a lock. SQLite backs off as it waits,
	// so many short tries share the lock more fairly than one long one.
	lockAttempt = 50 * time.Millisecond
)

var errClosed = errors.New("the database is closed")

// DB is one open file. Any number of goroutines may use it.
type DB struct {
	path    string
	version int
	writer  chan *sqlite.Conn
	turns   chan struct{}     // a reader takes one
	idle    chan *sqlite.Conn // readers, opened as they are needed
	closed  chan struct{}
	close   sync.Once
}

// Path is the file's name.
func (db *DB) Path() string { return db.path }

// Read runs work on one unchanging view of the file. The context ends only
// the wait for a connection.
func (db *DB) Read(ctx context.Context, work func(*sqlite.Conn) error) error {
	turn, err := take(ctx, db.turns, db.closed)
	if err != nil {
		return err
	}
	defer func() { db.turns <- turn }()
	var conn *sqlite.Conn
	select {
	case conn = <-db.idle:
	default:
		if conn, err = connect(db.path, sqlite.OpenReadWrite, "PRAGMA query_only=ON"); err != nil {
			return explain(db.path, err)
		}
	}
	defer func() { db.idle <- conn }()
	if err := Exec(conn, "BEGIN"); err != nil {
		return explain(db.path, err)
	}
	return explain(db.path, finish(conn, work))
}

// Write runs work in an immediate transaction, and commits unless it fails.
// The context ends only the wait for the lock: work that began is finished.
func (db *DB) Write(ctx context.Context, work func(*sqlite.Conn) error) error {
	conn, err := take(ctx, db.writer, db.closed)
	if err != nil {
		return err
	}
	defer func() { db.writer <- conn }()
	return explain(db.path, immediately(ctx, conn, func(conn *sqlite.Conn) error {
		// A newer Pantheon may have upgraded the file since we opened it.
		if _, err := CheckVersion(conn, db.version); err != nil {
			return err
		}
		return work(conn)
	}))
}

// Close waits for the calls in flight and closes every connection.
func (db *DB) Close() (err error) {
	db.close.Do(func() {
		close(db.closed)
		for range readers {
			<-db.turns
		}
		for len(db.idle) > 0 {
			err = errors.Join(err, (<-db.idle).Close())
		}
		err = errors.Join(err, (<-db.writer).Close())
	})
	return err
}

// take prefers what is free to a context that has ended, so that a client who
// sends one request and hangs up still has it carried out.
func take[T any](ctx context.Context, pool chan T, closed chan struct{}) (item T, err error) {
	select {
	case item = <-pool:
		return item, nil
	default:
	}
	select {
	case item = <-pool:
		return item, nil
	case <-closed:
		return item, errClosed
	case <-ctx.Done():
		return item, ctx.Err()
	}
}

// immediately takes the write lock before work reads anything. A deferred
// transaction that turns into a write fails at once when another process wrote first.
func immediately(ctx context.Context, conn *sqlite.Conn, work func(*sqlite.Conn) error) error {
	if err := onceUnlocked(ctx, conn, func() error { return Exec(conn, "BEGIN IMMEDIATE") }); err != nil {
		return err
	}
	return finish(conn, work)
}

// finish runs work in the open transaction and ends it, even on a panic.
func finish(conn *sqlite.Conn, work func(*sqlite.Conn) error) error {
	defer func() {
		conn.SetInterrupt(nil) // also resets statements left half read
		if !conn.AutocommitEnabled() {
			_ = Exec(conn, "ROLLBACK") // the cause is already on its way to the caller
		}
	}()
	if err := work(conn); err != nil {
		return err
	}
	return Exec(conn, "COMMIT")
}

// onceUnlocked tries until the lock is free. Unlike SQLite's own wait, it ends with the context.
func onceUnlocked(ctx context.Context, conn *sqlite.Conn, try func() error) error {
	conn.SetBusyTimeout(lockAttempt)
	defer conn.SetBusyTimeout(patience)
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		err := try()
		if sqlite.ErrCode(err).ToPrimary() != sqlite.ResultBusy || time.Since(start) > patience {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
