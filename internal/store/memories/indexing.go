package memories

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
)

// indexDelay lets a store answer first, and a burst of them share one update of the index.
const indexDelay = 200 * time.Millisecond

// backlog is the indexing that a Store has put off. Nothing depends on it: a search catches up first.
type backlog struct {
	sync.Mutex
	timer *time.Timer
}

func (s *Store) indexSoon() {
	s.backlog.Lock()
	defer s.backlog.Unlock()
	if s.backlog.timer == nil {
		s.backlog.timer = time.AfterFunc(indexDelay, s.indexBacklog)
	}
}

func (s *Store) indexBacklog() {
	s.backlog.Lock()
	defer s.backlog.Unlock()
	if s.backlog.timer == nil {
		return
	}
	s.backlog.timer.Stop()
	s.backlog.timer = nil
	ctx, cancel := context.WithTimeout(context.Background(), indexDelay)
	defer cancel()
	_ = s.change(ctx, catchUp) // what fails stays pending
}

// indexBatchBytes bounds the text that is held while indexing.
const indexBatchBytes = 1 << 20

// catchUp indexes the entries that are pending.
func catchUp(conn *sqlite.Conn) error {
	err := database.Each(conn, "SELECT id FROM pantheon_pending", func(row *sqlite.Stmt) error {
		return fulltext.Remove(conn, row.ColumnInt64(0))
	})
	if err != nil {
		return err
	}
	var batch []fulltext.Document
	size := 0
	err = database.Each(conn, selectEntries+" WHERE id IN (SELECT id FROM pantheon_pending) ORDER BY +namespace, scope, id", func(row *sqlite.Stmt) error {
		entry := scanEntry(row)
		if len(batch) > 0 && (batch[0].Space != entry.Namespace || batch[0].Owner != entry.owner() || size > indexBatchBytes) {
			if err := fulltext.Add(conn, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
		batch, size = append(batch, entry.document()), size+len(entry.Value)+len(entry.Metadata)
		return nil
	})
	if err != nil {
		return err
	}
	if err := fulltext.Add(conn, batch); err != nil {
		return err
	}
	return database.Exec(conn, "DELETE FROM pantheon_pending")
}

func (e Entry) document() fulltext.Document {
	var labels strings.Builder
	if e.Namespace != DefaultNamespace {
		labels.WriteString(e.Namespace + "\n")
	}
	if e.Key != nil {
		labels.WriteString(*e.Key + "\n")
	}
	if e.Metadata.valid() {
		writeWords(&labels, gjson.Parse(string(e.Metadata)))
	} else {
		labels.WriteString(string(e.Metadata))
	}
	return fulltext.Document{ID: e.ID, Space: e.Namespace, Owner: e.owner(), Labels: labels.String(), Text: e.Value, Stored: ParseTime(e.UpdatedAt)}
}

// writeWords writes what metadata says, with its escapes undone: the values, and
// the name of each flag that is set. Other names recur in every entry and would only be noise.
func writeWords(out *strings.Builder, value gjson.Result) {
	value.ForEach(func(name, member gjson.Result) bool {
		switch {
		case name.Str == linksField:
		case member.Type == gjson.JSON:
			writeWords(out, member)
		case member.Type == gjson.True:
			out.WriteString(name.Str + "\n")
		case member.Type != gjson.False:
			out.WriteString(member.String() + "\n")
		}
		return true
	})
}
