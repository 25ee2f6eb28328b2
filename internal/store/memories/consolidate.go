package memories

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/store/database"
)

const (
	// Entries are taken to say the same when their first so many characters agree, or their vectors to this cosine.
	openingLength = 50
	sameCosine    = 0.85
	// Sketches at that cosine differ in 68 signs, give or take 8.
	sameSigns = 104
)

// drawer is what the parts of a merge must share.
type drawer struct {
	shelf
	session, category string
}

type opening struct {
	drawer
	text string
}

func (e Entry) opening() opening {
	return opening{drawer{e.shelf(), e.Session(), e.Category()}, fmt.Sprintf("%.*s", openingLength, e.Value)}
}

// Consolidate merges the entries of one namespace, session and category that start alike or, with
// a model, mean the same. The merged entry holds every distinct text, whatever its size.
func (s *Store) Consolidate(ctx context.Context, session string) (merges []Folded, note string, err error) {
	_, modelErr := s.model.Get()
	if modelErr == nil {
		s.embedSoon(ctx)
	}
	var joins map[opening]opening
	// Comparing takes long, so it holds no lock.
	err = s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) (err error) {
		if note, err = meaningNote(conn, modelErr); err == nil && modelErr == nil {
			joins, err = sameMeanings(ctx, conn, v, session)
		}
		return err
	}))
	if err != nil {
		return nil, "", err
	}
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		entries, err := oldestFirst(conn, v, session)
		merges = nil
		alike := groups(entries, func(e Entry) opening { return cmp.Or(joins[e.opening()], e.opening()) })
		for i := 0; i < len(alike) && err == nil; i++ {
			merged := merge(alike[i])
			err = merged.save(conn)
			merges = append(merges, merged)
		}
		return err
	}))
	return merges, note, err
}

// sameMeanings gives for an opening the oldest other whose entry means the same. Each is held to that
// oldest one, and summaries are left out, so that a chain of likenesses never joins things that differ.
func sameMeanings(ctx context.Context, conn *sqlite.Conn, v view, session string) (map[opening]opening, error) {
	if kept, err := keepsVectors(conn); !kept {
		return nil, err
	}
	entries, err := oldestFirst(conn, v, session)
	if err != nil {
		return nil, err
	}
	type leader struct {
		sketch  embedding.Sketch
		vectors embedding.Packed
		text    string
	}
	joins, leaders := map[opening]opening{}, map[drawer][]leader{}
next:
	for _, entry := range entries {
		own := entry.opening()
		if _, seen := joins[own]; seen {
			continue
		}
		joins[own] = own
		folds, err := database.Int(conn, "SELECT count(*) FROM pantheon_folded WHERE id = ?", entry.ID)
		vectors, failure := vectorsOf(conn, entry.ID, nil)
		if err := cmp.Or(err, failure, ctx.Err()); err != nil {
			return nil, err
		} else if folds > 0 || vectors.Passages() == 0 || !embedding.Readable(entry.Value) {
			continue
		}
		sketch, others := vectors.Sketch(0), leaders[own.drawer]
		for i := range others {
			if other := &others[i]; sketch.Differences(&other.sketch) <= sameSigns && vectors.Resembles(other.vectors, sameCosine) {
				joins[own] = opening{own.drawer, other.text}
				continue next
			}
		}
		leaders[own.drawer] = append(others, leader{sketch, vectors, own.text})
	}
	return joins, nil
}

func merge(parts []Entry) Folded {
	summary := parts[0] // its key and links go on
	summary.ID, summary.UpdatedAt = 0, timestamp(time.Now())
	var texts []string
	for _, part := range parts {
		if !slices.Contains(texts, part.Value) {
			texts = append(texts, part.Value)
		}
		if part.Importance() > summary.Importance() {
			summary.Metadata = summary.Metadata.With(ImportanceField, part.Importance())
		}
	}
	summary.Value = strings.Join(texts, separator)
	return Folded{summary, parts}
}
