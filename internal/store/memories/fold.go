package memories

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

const (
	compressedCategory = "compressed"
	separator          = "\n\n"
)

// Fold is what a summary stands for. It goes when the summary goes.
type Fold struct {
	Text  string   `json:"text"` // the summary as it was made, to tell whether it was edited since
	Parts []Record `json:"parts"`
}

// Folded is a summary and the entries that it replaced.
type Folded struct {
	Summary Entry
	Parts   []Entry
}

// foldable leaves out entries that are looked up by a key of the user's, or that expire.
func (e Entry) foldable() bool {
	return e.ExpiresAt == nil && (e.Key == nil || uuid.Validate(*e.Key) == nil)
}

// oldestFirst returns the foldable entries of a session, or with "" of all.
func oldestFirst(conn *sqlite.Conn, v view, session string) (entries []Entry, err error) {
	err = eachEntry(conn, v, func(entry Entry) error {
		if entry.foldable() && (session == "" || entry.Session() == session) {
			entries = append(entries, entry)
		}
		return nil
	})
	slices.SortStableFunc(entries, func(a, b Entry) int { return ParseTime(a.CreatedAt).Compare(ParseTime(b.CreatedAt)) })
	return entries, err
}

func eachEntry(conn *sqlite.Conn, v view, visit func(Entry) error) error {
	return database.Each(conn, selectVisible+" ORDER BY id", func(row *sqlite.Stmt) error { return visit(scanEntry(row)) }, v.with()...)
}

// shelf is what the parts of a fold must share, so that it moves nothing out of anyone's sight, or into it.
type shelf struct{ namespace, project, scope string }

func (e Entry) shelf() shelf { return shelf{e.Namespace, e.Project, e.Scope} }

// Compress replaces a share of a session's oldest entries, looking at no more than
// most, with one summary. It folds one namespace and project at a time: that of the oldest entry.
func (s *Store) Compress(ctx context.Context, session string, most int, share float64) (folded Folded, err error) {
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		entries, err := oldestFirst(conn, v, session)
		if err != nil {
			return err
		}
		parts := firstShelf(entries)
		if len(parts) < 2 {
			return Invalid{fmt.Sprintf("session %.200q has no two entries to compress; those with a key or an expiry are left alone", session)}
		}
		parts = parts[:max(2, int(float64(min(len(parts), most))*share))]
		texts, importance := make([]string, len(parts)), 0.0
		for i, part := range parts {
			texts[i] = clip(part.Value, s.MaxEntryBytes/len(parts)-len(separator))
			importance = max(importance, part.Importance())
		}
		now := timestamp(time.Now())
		folded = Folded{Entry{
			Namespace: parts[0].Namespace, Project: parts[0].Project, Scope: parts[0].Scope,
			Value: strings.Join(texts, separator), CreatedAt: now, UpdatedAt: now,
			Metadata: Metadata("").With(CategoryField, compressedCategory).With(SessionField, session).With(ImportanceField, importance),
		}, parts}
		return folded.save(conn)
	}))
	return folded, err
}

// firstShelf returns the entries of the first shelf that has two, earlier summaries aside.
func firstShelf(entries []Entry) []Entry {
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Category() == compressedCategory })
	if all := groups(entries, Entry.shelf); len(all) > 0 {
		return all[0]
	}
	return nil
}

// groups returns the sets of two or more entries that share a key, in order of their first.
func groups[K comparable](entries []Entry, key func(Entry) K) [][]Entry {
	var all [][]Entry
	index := map[K]int{}
	for _, entry := range entries {
		k := key(entry)
		if _, seen := index[k]; !seen {
			index[k], all = len(all), append(all, nil)
		}
		all[index[k]] = append(all[index[k]], entry)
	}
	return slices.DeleteFunc(all, func(group []Entry) bool { return len(group) < 2 })
}

func clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:max(bytes-len("…"), 0)], "") + "…"
}

func (f *Folded) save(conn *sqlite.Conn) error {
	fold := &Fold{Text: f.Summary.Value}
	for _, part := range f.Parts {
		record, err := recordOf(conn, part)
		if err != nil {
			return err
		}
		if err := part.remove(conn); err != nil {
			return err
		}
		fold.Parts = append(fold.Parts, record)
	}
	record := Record{Entry: f.Summary, Fold: fold}
	err := record.insert(conn)
	f.Summary = record.Entry
	return err
}

// Expand puts back the entries that a summary replaced. The summary goes, unless
// it was edited since. For any other entry, Parts is empty and nothing changes.
func (s *Store) Expand(ctx context.Context, find Selector) (folded Folded, err error) {
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		summary, err := find(conn, v)
		if err != nil {
			return err
		}
		folded = Folded{Summary: *summary}
		record, err := recordOf(conn, *summary)
		if err != nil || record.Fold == nil {
			return err
		}
		if record.Fold.Text == summary.Value {
			err = summary.remove(conn)
		} else {
			err = database.Exec(conn, "DELETE FROM pantheon_folded WHERE id = ?", summary.ID)
		}
		for i := 0; i < len(record.Fold.Parts) && err == nil; i++ {
			part := record.Fold.Parts[i]
			part.Project, part.Scope = summary.Project, summary.Scope // an import may have renamed the project
			err = part.restore(conn)
			folded.Parts = append(folded.Parts, part.Entry)
		}
		return err
	}))
	return folded, err
}

// restore inserts a part under its old id and key, as far as they are free.
func (r *Record) restore(conn *sqlite.Conn) error {
	if taken, err := entryByID(conn, r.ID); err != nil {
		return err
	} else if taken != nil {
		r.ID = 0
	}
	if taken, err := r.namesake(conn); err != nil {
		return err
	} else if taken != nil {
		r.Key = nil
	}
	return r.insert(conn)
}
