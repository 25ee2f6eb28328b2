// Package audit is the HTTP service's record of every interaction, in the SQLite table mcp_audit.
package audit

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// File is the database's name in the state folder.
const File = "audit.db"

// Status is how an interaction ended.
type Status string

// Refused means that nothing was done, for want of a credential, a scope, an approval or a root.
const (
	OK          Status = "ok"
	Failed      Status = "error"
	Refused     Status = "refused"
	RateLimited Status = "rate_limited"
)

// Entry is one row.
type Entry struct {
	ID         int64     `json:"id"`
	Time       time.Time `json:"time"`
	Client     string    `json:"client"` // "" when no credential was accepted
	Token      string    `json:"-"`      // a tool.Caller's; "" also in rows from format 1
	Address    string    `json:"address"`
	Endpoint   string    `json:"endpoint"`
	Method     string    `json:"method"` // JSON-RPC's, else HTTP's
	Target     string    `json:"target"` // tool or URI
	Input      string    `json:"input"`
	Output     string    `json:"output"`
	Cost       float64   `json:"cost"`
	DurationMS float64   `json:"duration_ms"`
	Status     Status    `json:"status"`
	HTTPStatus int       `json:"http_status"`
}

const (
	formatVersion = 2
	timeLayout    = "2006-01-02T15:04:05.000Z"
	columns       = "time, client, address, endpoint, method, target, input_summary, output_summary, cost, duration_ms, status, http_status"
	schema        = `CREATE TABLE mcp_audit (id INTEGER PRIMARY KEY, time TEXT NOT NULL, client TEXT NOT NULL, address TEXT NOT NULL,
		endpoint TEXT NOT NULL, method TEXT NOT NULL, target TEXT NOT NULL, input_summary TEXT NOT NULL, output_summary TEXT NOT NULL,
		cost REAL NOT NULL, duration_ms REAL NOT NULL, status TEXT NOT NULL, http_status INTEGER NOT NULL);
		CREATE INDEX mcp_audit_anonymous ON mcp_audit(id) WHERE client = '';`
	largestBatch = 512
	releaseEvery = 1000 // rows
)

// Retention bounds the log. Either limit may be passed by a little between two prunings.
type Retention struct {
	Age  time.Duration
	Rows int
}

// Log is an open audit database. Any number of goroutines may use it.
type Log struct {
	db      *database.DB
	keep    Retention
	queue   chan pending
	closing chan struct{}
	writer  sync.WaitGroup
	failing atomic.Bool
}

type pending struct {
	entry Entry
	done  chan error
}

// Open opens or creates the log, and prunes it.
func Open(ctx context.Context, path string, keep Retention) (*Log, error) {
	db, err := database.Open(ctx, path, database.Format{Version: formatVersion, Upgrade: upgrade})
	if err != nil {
		return nil, err
	}
	log := &Log{db: db, keep: keep, queue: make(chan pending), closing: make(chan struct{})}
	if err := db.Write(ctx, log.prune); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	log.writer.Go(log.write)
	return log, nil
}

func upgrade(conn *sqlite.Conn, from int) error {
	if from == 0 {
		if err := database.Script(conn, schema); err != nil {
			return err
		}
	}
	return database.AddColumn(conn, "mcp_audit", "token", "TEXT NOT NULL DEFAULT ''")
}

// Record returns once the entry is committed. Entries that come together share a transaction.
func (l *Log) Record(entry Entry) error {
	entry.Target, entry.Method, entry.Endpoint = Summary(entry.Target), Summary(entry.Method), Summary(entry.Endpoint)
	entry.Input, entry.Output = Summary(entry.Input), Summary(entry.Output)
	p := pending{entry, make(chan error, 1)}
	select {
	case l.queue <- p:
		return <-p.done
	case <-l.closing:
		return errors.New("the audit log is closed")
	}
}

// Failing reports whether the latest write failed.
func (l *Log) Failing() bool { return l.failing.Load() }

// Close finishes the writes that have begun.
func (l *Log) Close() error {
	close(l.closing)
	l.writer.Wait()
	return l.db.Close()
}

func (l *Log) write() {
	pruned, sincePruning := time.Now(), 0
	var batch []pending
	for {
		select {
		case first := <-l.queue:
			batch = l.withWaiting(append(batch[:0], first))
		case <-l.closing:
			return
		}
		sincePruning += len(batch)
		due := sincePruning > l.keep.Rows/20 || time.Since(pruned) > time.Hour
		if due {
			pruned, sincePruning = time.Now(), 0
		}
		err := l.db.Write(context.Background(), func(conn *sqlite.Conn) error {
			err := insert(conn, batch)
			if err == nil && due {
				err = l.prune(conn)
			}
			if err == nil && (due || sincePruning%releaseEvery < len(batch)) {
				// Full pages are not read again, yet would go on to fill every database's share of the page cache.
				err = database.Exec(conn, "PRAGMA shrink_memory")
			}
			return err
		})
		l.failing.Store(err != nil)
		for _, p := range batch {
			p.done <- err
		}
	}
}

func (l *Log) withWaiting(batch []pending) []pending {
	for len(batch) < largestBatch {
		select {
		case next := <-l.queue:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func insert(conn *sqlite.Conn, batch []pending) error {
	for _, p := range batch {
		e := p.entry
		if err := database.Exec(conn, "INSERT INTO mcp_audit ("+columns+", token) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)",
			e.Time.UTC().Format(timeLayout), e.Client, e.Address, e.Endpoint, e.Method, e.Target, e.Input, e.Output,
			e.Cost, e.DurationMS, string(e.Status), e.HTTPStatus, e.Token); err != nil {
			return err
		}
	}
	return nil
}

// prune gives strangers a tenth of the rows, so that a flood of refusals cannot push the rest out.
func (l *Log) prune(conn *sqlite.Conn) error {
	return errors.Join(
		database.Exec(conn, "DELETE FROM mcp_audit WHERE client = '' AND id <= (SELECT id FROM mcp_audit WHERE client = '' ORDER BY id DESC LIMIT 1 OFFSET ?)", l.keep.Rows/10),
		database.Exec(conn, "DELETE FROM mcp_audit WHERE id <= (SELECT id FROM mcp_audit ORDER BY id DESC LIMIT 1 OFFSET ?)", l.keep.Rows),
		database.Exec(conn, "DELETE FROM mcp_audit WHERE id < coalesce((SELECT id FROM mcp_audit WHERE time >= ? ORDER BY id LIMIT 1), 9223372036854775807)",
			time.Now().Add(-l.keep.Age).UTC().Format(timeLayout)),
	)
}
