package memories

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// These exist only once a model was used, so that a store without one pays nothing.
// A serial number is never used twice, not even by a later table, so sketches can be kept up by it.
const vectorTables = `
CREATE TABLE pantheon_vectors (serial INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE,
  namespace TEXT NOT NULL, owner TEXT NOT NULL, vectors BLOB NOT NULL);
INSERT INTO sqlite_sequence VALUES ('pantheon_vectors', CAST(unixepoch('subsec') * 1e6 AS INTEGER));
CREATE TABLE pantheon_unembedded (id INTEGER PRIMARY KEY);
INSERT INTO pantheon_unembedded SELECT id FROM memories;
CREATE TRIGGER pantheon_vector_inserted AFTER INSERT ON memories BEGIN
  DELETE FROM pantheon_vectors WHERE id = new.id;
  DELETE FROM pantheon_unembedded WHERE id = new.id;
  INSERT INTO pantheon_unembedded VALUES (new.id);
END;
CREATE TRIGGER pantheon_vector_updated AFTER UPDATE ON memories
WHEN (old.id, old.value, old.namespace, old.scope) IS NOT (new.id, new.value, new.namespace, new.scope) BEGIN
  DELETE FROM pantheon_vectors WHERE id IN (old.id, new.id);
  DELETE FROM pantheon_unembedded WHERE id IN (old.id, new.id);
  INSERT INTO pantheon_unembedded VALUES (new.id);
END;
CREATE TRIGGER pantheon_vector_deleted AFTER DELETE ON memories BEGIN
  DELETE FROM pantheon_vectors WHERE id = old.id;
  DELETE FROM pantheon_unembedded WHERE id = old.id;
END;`

const noVectorTables = `
DROP TRIGGER IF EXISTS pantheon_vector_inserted;
DROP TRIGGER IF EXISTS pantheon_vector_updated;
DROP TRIGGER IF EXISTS pantheon_vector_deleted;
DROP TABLE IF EXISTS pantheon_vectors;
DROP TABLE IF EXISTS pantheon_unembedded;`

const (
	// embedBatch entries are saved at once, or as many as a second gives.
	embedBatch = 32
	// For so few entries a search waits, though no longer than embedPatience.
	fewEntries    = 100
	embedPatience = 2 * time.Second
)

func keepsVectors(conn *sqlite.Conn) (bool, error) {
	parts, err := database.Int(conn, "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'pantheon_vector*' OR name = 'pantheon_unembedded'")
	return parts == 5, err
}

// unembedded counts the entries that have no vectors.
func unembedded(conn *sqlite.Conn) (int64, error) {
	if kept, err := keepsVectors(conn); err != nil {
		return 0, err
	} else if kept {
		return database.Int(conn, "SELECT count(*) FROM pantheon_unembedded")
	}
	return database.Int(conn, "SELECT count(*) FROM memories")
}

// Coverage is how far the embedding of the whole store has come.
type Coverage struct {
	Entries int64 `json:"entries"`
	Waiting int64 `json:"waiting"`
}

// Coverage counts the entries, and those without vectors.
func (s *Store) Coverage(ctx context.Context) (c Coverage, err error) {
	err = s.read(ctx, func(conn *sqlite.Conn) (err error) {
		if c.Entries, err = database.Int(conn, "SELECT count(*) FROM memories"); err == nil {
			c.Waiting, err = unembedded(conn)
		}
		return err
	})
	return c, err
}

// DropVectors deletes them all. With a model they are made again.
func (s *Store) DropVectors(ctx context.Context) error {
	return s.change(ctx, func(conn *sqlite.Conn) error { return database.Script(conn, noVectorTables) })
}

// HasModel loads the model, and reports whether there is a sound one.
func (s *Store) HasModel() bool {
	_, err := s.model.Get()
	return err == nil
}

// Embed gives vectors to the entries that lack them, and saves as it goes, so that a later call resumes.
// It starts with the oldest, to stay out of the way of a server's job.
func (s *Store) Embed(ctx context.Context, progress func(done int)) error {
	return s.embedAll(ctx, "ORDER BY id", progress)
}

func (s *Store) embedAll(ctx context.Context, order string, progress func(done int)) error {
	for done := 0; paths.Exists(s.Path); progress(done) {
		count, err := s.embedSome(ctx, fmt.Sprint(order, " LIMIT ", embedBatch))
		if done += count; count == 0 || err != nil {
			return err
		}
	}
	return nil
}

// embedEntry makes an entry that was just written findable. If that fails it stays waiting, and a search says so.
func (s *Store) embedEntry(ctx context.Context, id int64) {
	_, _ = s.embedSome(context.WithoutCancel(ctx), "WHERE id = ?", id)
}

type embedded struct {
	id      int64
	text    string
	vectors embedding.Packed
}

// embedSome takes the waiting entries that the end of a query picks. It holds no lock while the model runs.
func (s *Store) embedSome(ctx context.Context, pick string, args ...any) (count int, err error) {
	model, err := s.model.Get()
	if err != nil {
		return 0, err
	}
	batch, err := s.waiting(ctx, pick, args)
	for start := time.Now(); count < len(batch) && time.Since(start) < time.Second && err == nil; {
		if batch[count].vectors, err = model.EmbedPassages(ctx, batch[count].text); err == nil {
			count++
		}
	}
	if count == 0 {
		return 0, err
	}
	if now, changed := s.model.Get(); now != model {
		return 0, changed // the files were written to meanwhile
	}
	return count, errors.Join(err, s.writeRows(ctx, func(conn *sqlite.Conn) error { return saveVectors(conn, batch[:count]) }))
}

func (s *Store) waiting(ctx context.Context, pick string, args []any) (batch []embedded, err error) {
	kept := false
	list := func(conn *sqlite.Conn) (err error) {
		if kept, err = keepsVectors(conn); kept {
			batch, err = database.Rows(conn, "SELECT id, (SELECT value FROM memories WHERE id = waiting.id) FROM pantheon_unembedded AS waiting "+pick,
				func(row *sqlite.Stmt) embedded { return embedded{id: row.ColumnInt64(0), text: row.ColumnText(1)} }, args...)
		}
		return err
	}
	if err := s.read(ctx, list); kept || err != nil {
		return batch, err
	}
	err = s.change(ctx, func(conn *sqlite.Conn) error {
		if err := list(conn); kept || err != nil {
			return err
		}
		if err := database.Script(conn, noVectorTables+vectorTables); err != nil {
			return err
		}
		return list(conn)
	})
	return batch, err
}

func saveVectors(conn *sqlite.Conn, batch []embedded) error {
	for _, e := range batch {
		entry, err := entryByID(conn, e.id)
		if err != nil {
			return err
		} else if entry != nil && entry.Value != e.text {
			continue // edited meanwhile
		}
		if err := database.Exec(conn, "DELETE FROM pantheon_unembedded WHERE id = ?", e.id); err != nil {
			return err
		} else if conn.Changes() == 0 {
			continue // another process was quicker
		}
		err = database.Exec(conn, "REPLACE INTO pantheon_vectors SELECT NULL, id, namespace, scope, ? FROM memories WHERE id = ?", []byte(e.vectors), e.id)
		if err != nil {
			return err
		}
	}
	return nil
}

// embedJob is the embedding that goes on beside a process's calls.
type embedJob struct {
	sync.Mutex
	cancel context.CancelFunc
	done   chan struct{}
}

// embedSoon sees to it that the waiting entries get their vectors, the newest first.
func (s *Store) embedSoon(ctx context.Context) {
	var count int64
	err := s.read(ctx, func(conn *sqlite.Conn) (err error) {
		count, err = unembedded(conn)
		return err
	})
	if count == 0 || err != nil { // the caller is about to meet that error itself
		return
	}
	if done := s.startJob(count > fewEntries); count <= fewEntries {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(embedPatience):
		}
	}
}

func (s *Store) startJob(long bool) <-chan struct{} {
	s.job.Lock()
	defer s.job.Unlock()
	if s.job.done != nil {
		return s.job.done
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	s.job.cancel, s.job.done = cancel, done
	go func() {
		defer func() {
			s.job.Lock()
			defer s.job.Unlock()
			cancel()
			close(done)
			s.job.done = nil
		}()
		if long { // of a user's many servers, one is enough
			lock := flock.New(filepath.Join(s.model.Folder, "job.lock"))
			defer lock.Close()
			if free, err := lock.TryLock(); !free && err == nil {
				return
			}
		}
		_ = s.embedAll(ctx, "ORDER BY id DESC", func(int) {}) // the next search starts it again
	}()
	return done
}

func (j *embedJob) stop() {
	j.Lock()
	cancel, done := j.cancel, j.done
	j.Unlock()
	if done != nil {
		cancel()
		<-done
	}
}

// meaningNote says what keeps meaning from counting in full. Who never had a model is told nothing.
func meaningNote(conn *sqlite.Conn, modelErr error) (string, error) {
	if errors.Is(modelErr, embedding.ErrMissing) {
		if kept, err := keepsVectors(conn); !kept {
			return "", err
		}
		return "Only words were compared: the model is missing. `pantheon memory model install` gets it again, and `pantheon memory model remove` ends this note.", nil
	} else if errors.Is(modelErr, embedding.ErrDamaged) {
		return "Only words were compared: the model is damaged. `pantheon memory model install` gets it again.", nil
	}
	if count, err := unembedded(conn); count == 0 {
		return "", err
	}
	return "Some memories are not embedded yet, and were compared by their words only. A running server goes on with them; `pantheon memory model install` finishes them now.", nil
}

func scanVectors(row *sqlite.Stmt, column int, buffer embedding.Packed) embedding.Packed {
	size := row.ColumnLen(column)
	buffer = slices.Grow(buffer[:0], size)[:size]
	row.ColumnBytes(column, buffer)
	return buffer
}

// vectorsOf reads an entry's vectors into a buffer. It gives none for one that is waiting.
func vectorsOf(conn *sqlite.Conn, id int64, buffer embedding.Packed) (embedding.Packed, error) {
	buffer = buffer[:0]
	err := database.Each(conn, "SELECT vectors FROM pantheon_vectors WHERE id = ?", func(row *sqlite.Stmt) error {
		buffer = scanVectors(row, 0, buffer)
		return nil
	}, id)
	return buffer, err
}
