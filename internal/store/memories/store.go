// Package memories keeps memory.db. The table memories is the truth, and still
// serves the Python server; our search index follows it through a queue that
// triggers fill, so rows that another program writes are found too.
package memories

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	// DefaultNamespace holds the entries that name no other.
	DefaultNamespace = "default"

	databaseFile  = "memory.db"
	limitVariable = "PANTHEON_MEMORY_MAX_ENTRY_BYTES"
	defaultLimit  = 65536
)

// Store is one memory.db as one caller sees it. Any number of goroutines may use it.
type Store struct {
	*shared
	reach reach
}

// shared is the file, opened at its first use.
type shared struct {
	Path          string
	MaxEntryBytes int

	file      database.Set
	backlog   backlog
	checkouts checkouts
	model     embedding.Installed
	job       embedJob
	sketches  sketches
	scratch   string // a folder to remove on Close
}

// Path is where the memories of env's user are kept.
func Path(env paths.Env) (string, error) {
	data, err := env.Data()
	return filepath.Join(data, "memory", databaseFile), err
}

// New returns the user's store, with every project in sight. It touches no file.
func New(env paths.Env) (*Store, error) {
	limit, err := strconv.Atoi(strings.TrimSpace(env.Get(limitVariable)))
	if err != nil || limit < 1 {
		limit = defaultLimit
	}
	path, err := Path(env)
	s := &Store{shared: &shared{Path: path, MaxEntryBytes: limit}}
	if folder, homeless := embedding.Folder(env); homeless == nil {
		s.model.Folder = folder
	}
	return s, err
}

// Rehearsal returns a temporary copy of the store, on which a change can be tried.
func (s *Store) Rehearsal() (*Store, error) {
	dir, err := os.MkdirTemp("", "pantheon-memory-")
	if err != nil {
		return nil, err
	}
	copied := &Store{&shared{Path: filepath.Join(dir, databaseFile), MaxEntryBytes: s.MaxEntryBytes, scratch: dir}, s.reach}
	if paths.Exists(s.Path) {
		if err := database.Copy(s.Path, copied.Path, format()); err != nil {
			return nil, errors.Join(err, copied.Close())
		}
	}
	return copied, nil
}

// Close indexes what was just stored, and closes the file.
func (s *Store) Close() error {
	s.job.stop()
	s.indexBacklog()
	return errors.Join(s.file.Close(), s.model.Close(), os.RemoveAll(s.scratch))
}

// read creates no file, and works on one that may not be written too.
func (s *Store) read(ctx context.Context, work func(*sqlite.Conn) error) error {
	if _, err := os.Stat(s.Path); errors.Is(err, os.ErrNotExist) {
		conn, err := sqlite.OpenConn(":memory:", sqlite.OpenReadWrite)
		if err != nil {
			return err
		}
		defer conn.Close()
		return upgradeThen(conn, work)
	}
	db, err := s.file.Open(ctx, s.Path, format())
	if errors.Is(err, database.ErrUnavailable) {
		_, failed := database.InspectCopy(s.Path, func(conn *sqlite.Conn) (any, error) { return nil, upgradeThen(conn, work) })
		return failed
	}
	if err != nil {
		return err
	}
	return db.Read(ctx, work)
}

// upgradeThen runs work on a database that is thrown away afterwards.
func upgradeThen(conn *sqlite.Conn, work func(*sqlite.Conn) error) error {
	version, err := database.CheckVersion(conn, formatVersion)
	if err != nil {
		return err
	}
	prepare := rebuild
	if version == formatVersion {
		prepare = catchUp
	}
	if err := errors.Join(database.Exec(conn, "BEGIN"), prepare(conn)); err != nil {
		return err
	}
	return work(conn)
}

// writeRows runs work, which must be safe to run twice.
func (s *Store) writeRows(ctx context.Context, work func(*sqlite.Conn) error) error {
	db, err := s.file.Open(ctx, s.Path, format())
	if err != nil {
		return err
	}
	return db.WriteRepairing(ctx, rebuild, work)
}

// write is writeRows, and also indexes what changed.
func (s *Store) write(ctx context.Context, work func(*sqlite.Conn) error) error {
	return s.writeRows(ctx, func(conn *sqlite.Conn) error {
		if err := work(conn); err != nil {
			return err
		}
		return catchUp(conn)
	})
}

// change is write, for work that has nothing to do where there is no file yet.
func (s *Store) change(ctx context.Context, work func(*sqlite.Conn) error) error {
	if !paths.Exists(s.Path) {
		return s.read(ctx, work)
	}
	return s.write(ctx, work)
}

// Repair rebuilds every index from the entries, and returns their number. The vectors go, to be made again.
func (s *Store) Repair(ctx context.Context) (entries int64, err error) {
	err = s.change(ctx, func(conn *sqlite.Conn) (err error) {
		if err := errors.Join(database.Script(conn, noVectorTables), rebuild(conn)); err != nil {
			return err
		}
		entries, err = database.Int(conn, "SELECT count(*) FROM memories")
		return err
	})
	return entries, err
}
