package memories

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
	"github.com/pantheon/pantheon/internal/sys/git"
)

const (
	// importBatch is how many entries one transaction takes, so that running servers get their turn.
	importBatch = 500
	// maxKeptID leaves room for later ids, all of which JavaScript must read exactly.
	maxKeptID = 1 << 48
)

// Imported says what became of a source's entries.
type Imported struct {
	Added    int `json:"added"`
	Present  int `json:"already_present"`
	Replaced int `json:"replaced"`
	// Conflicts were left out: their key holds another text here.
	Conflicts []Name `json:"conflicts"`
}

// Name is what an entry with a key is known by.
type Name struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
}

// Import adds the records that the store lacks, whole and unedited. If it is
// cut short, what it added stays, and running it again adds the rest.
func (s *Store) Import(ctx context.Context, records []Record, replace bool, progress func(done int)) (Imported, error) {
	run := importer{Imported: Imported{Conflicts: []Name{}}, replace: replace, stored: map[likeness]int{}}
	if err := s.adoptProjects(ctx, records); err != nil {
		return run.Imported, err
	}
	twins, done := twinsBefore(records), 0
	for batch := range slices.Chunk(records, importBatch) {
		if err := ctx.Err(); err != nil {
			return run.Imported, err
		}
		var next importer
		err := s.write(ctx, func(conn *sqlite.Conn) (err error) {
			err = run.countStored(conn)
			next = run
			for i := 0; i < len(batch) && err == nil; i++ {
				err = next.take(conn, batch[i], twins[done+i])
			}
			return err
		})
		if err != nil {
			return run.Imported, err
		}
		run, done = next, done+len(batch)
		progress(done)
	}
	if run.Added > importBatch {
		return run.Imported, s.write(ctx, fulltext.Compact)
	}
	return run.Imported, nil
}

// adoptProjects gives the records the names that their projects have in this store.
func (s *Store) adoptProjects(ctx context.Context, records []Record) error {
	type origin struct {
		git.Checkout
		name string
	}
	names := map[origin]string{}
	for i, record := range records {
		if record.Checkout == nil || *record.Checkout == (git.Checkout{}) || record.Project == "" {
			continue
		}
		from := origin{*record.Checkout, record.Project}
		if names[from] == "" {
			err := s.writeRows(ctx, func(conn *sqlite.Conn) (err error) {
				names[from], err = enrol(conn, from.Checkout, from.name)
				return err
			})
			if err != nil {
				return err
			}
		}
		records[i].Project = names[from]
	}
	return nil
}

// likeness is what an entry without a key is known by.
type likeness [sha256.Size]byte

func likenessOf(e Entry, dated bool) likeness {
	if !dated {
		e.CreatedAt = ""
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s", e.Namespace, e.owner(), ParseTime(e.CreatedAt).Unix(), e.Value))
}

// twinsBefore counts, for each record, the earlier ones just like it. A store may hold one text twice.
func twinsBefore(records []Record) []int {
	twins, seen := make([]int, len(records)), map[likeness]int{}
	for i, record := range records {
		like := likenessOf(record.Entry, !record.undated)
		twins[i] = seen[like]
		seen[like]++
	}
	return twins
}

type importer struct {
	Imported
	replace bool
	stored  map[likeness]int // the store's entries up to the id counted
	counted int64
}

func (run *importer) countStored(conn *sqlite.Conn) error {
	return database.Each(conn, selectEntries+" WHERE id > ? ORDER BY id", func(row *sqlite.Stmt) error {
		entry := scanEntry(row)
		run.stored[likenessOf(entry, true)]++
		run.stored[likenessOf(entry, false)]++
		run.counted = entry.ID
		return nil
	}, run.counted)
}

func (run *importer) take(conn *sqlite.Conn, record Record, twinsBefore int) error {
	if record.Key == nil {
		if twinsBefore < run.stored[likenessOf(record.Entry, !record.undated)] {
			run.Present++
			return nil
		}
		return run.add(conn, record)
	}
	if record.fromChroma {
		if err := database.Exec(conn, "INSERT OR IGNORE INTO pantheon_imported VALUES (?)", *record.Key); err != nil {
			return err
		} else if conn.Changes() == 0 {
			run.Present++
			return nil
		}
	}
	old, err := record.namesake(conn)
	switch {
	case err != nil:
		return err
	case old == nil:
		return run.add(conn, record)
	case old.Value == record.Value || record.fromChroma:
		run.Present++
	case run.replace:
		run.Replaced++
		if err := old.remove(conn); err != nil {
			return err
		}
		record.ID = old.ID
		return record.insert(conn)
	default:
		run.Conflicts = append(run.Conflicts, Name{record.Namespace, *record.Key})
	}
	return nil
}

// add keeps the record's id, unless this store has handed out that one or a later one.
func (run *importer) add(conn *sqlite.Conn, record Record) error {
	last, err := database.Int(conn, "SELECT seq FROM sqlite_sequence WHERE name = 'memories'")
	if err != nil {
		return err
	}
	if record.ID <= last || record.ID > maxKeptID {
		record.ID = 0
	}
	run.Added++
	return record.insert(conn)
}
