package memories

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
)

const (
	maxQueryBytes   = 65536
	mostSuggestions = 10
)

var errBehind = errors.New("the index is behind")

// Search says what to look for.
type Search struct {
	Query          string // any text
	Namespace      string // "" means all of them
	Limit          int
	DecayDays      float64 // above 0, a score halves in this many days
	IncludeExpired bool
	Category       string
	Weighted       bool // freshness and importance count
}

// Hit is an entry that matches. A higher score is better.
type Hit struct {
	Entry
	Score float64 `json:"score"`

	passage int // found by meaning alone, from this byte on
}

// Found is the answer to a Search.
type Found struct {
	Hits []Hit `json:"results"`
	// Elsewhere names the namespaces that do match, when the one asked for has nothing.
	Elsewhere []NamespaceCount `json:"other_namespaces,omitempty"`
	Note      string           `json:"note,omitempty"` // why meaning did not count in full
}

// Search returns the entries that best match any term of the query or, with a model, its meaning.
func (s *Store) Search(ctx context.Context, search Search) (found Found, err error) {
	if len(search.Query) > maxQueryBytes {
		return found, Invalid{fmt.Sprintf("the query has %d bytes and the limit is %d", len(search.Query), maxQueryBytes)}
	}
	query := fulltext.Parse(search.Query)
	var meant sense
	if !query.Empty() {
		meant = s.senseOf(ctx, search.Query)
	}
	find := s.viewed(func(conn *sqlite.Conn, v view) (err error) {
		if found, err = search.run(conn, v, query, meant); err == nil && !query.Empty() {
			found.Note, err = meaningNote(conn, meant.err)
		}
		return err
	})
	err = s.read(ctx, func(conn *sqlite.Conn) error {
		behind, err := database.Int(conn, "SELECT EXISTS (SELECT 1 FROM pantheon_pending)")
		if err == nil && behind == 0 {
			err = find(conn)
		}
		if behind != 0 || database.IsIndexDamage(err) {
			return errBehind
		}
		return err
	})
	if !errors.Is(err, errBehind) {
		return found, err
	}
	// Something was stored just now or by another program, or the index needs repair.
	err = s.write(ctx, func(conn *sqlite.Conn) error {
		if err := catchUp(conn); err != nil {
			return err
		}
		return find(conn)
	})
	return found, err
}

func (search Search) run(conn *sqlite.Conn, v view, query fulltext.Query, meant sense) (found Found, err error) {
	if found.Hits, err = search.best(conn, v, query, meant); err != nil || len(found.Hits) > 0 || search.Namespace == "" || v.confined != nil { // the counts would tell of other projects
		return found, err
	}
	spaces, err := query.Spaces(conn, search.within(v), mostSuggestions)
	for i := 0; i < len(spaces) && err == nil; i++ {
		// The index knows nothing of expiry, so make sure that asking there gives something.
		there := search
		there.Namespace, there.Limit = spaces[i].Space, 1
		var hits []Hit
		if hits, err = there.best(conn, v, query, sense{}); len(hits) > 0 {
			found.Elsewhere = append(found.Elsewhere, NamespaceCount{spaces[i].Space, int64(spaces[i].Documents)})
		}
	}
	return found, err
}

// best reads entries in order of their text score. Weights only lower a score,
// so it can stop once the next one could not enter the list.
func (search Search) best(conn *sqlite.Conn, v view, query fulltext.Query, meant sense) ([]Hit, error) {
	words, err := query.Rank(conn, search.within(v))
	if err != nil {
		return nil, err
	}
	ranking, passages, err := meant.blended(conn, words, search.within(v))
	if err != nil {
		return nil, err
	}
	hits, limit, now := []Hit{}, max(search.Limit, 1), time.Now()
	for ranking.Best() > 0 && (len(hits) < limit || ranking.Best() > hits[limit-1].Score) {
		score := ranking.Best()
		id, err := ranking.Next()
		if err != nil {
			return nil, err
		}
		entry, err := database.First(conn, selectVisible+" AND id = ?4", v.scanListed, v.with(id)...)
		if err != nil {
			return nil, err
		}
		// Another program's INSERT OR REPLACE deletes a row without running triggers.
		if entry == nil || !search.IncludeExpired && entry.Expired(now) || search.Category != "" && entry.Category() != search.Category {
			continue
		}
		hit := Hit{*entry, score * search.weight(*entry, now), passages[id]}
		// Identical texts take one place, that of the best.
		if twin := slices.IndexFunc(hits, func(other Hit) bool { return other.Value == hit.Value }); twin >= 0 {
			if !v.prefers(hit, hits[twin]) {
				continue
			}
			hit.Score = max(hit.Score, hits[twin].Score)
			hits = slices.Delete(hits, twin, twin+1)
		}
		at, _ := slices.BinarySearchFunc(hits, hit, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
		hits = slices.Insert(hits, at, hit)[:min(len(hits)+1, limit)]
	}
	for i := range hits {
		hits[i].Score = math.Round(hits[i].Score*1e4) / 1e4
	}
	return hits, nil
}

// prefers chooses between two entries of one text: this project's, else the one that scores higher.
func (v view) prefers(a, b Hit) bool {
	here := v.shown(Entry{Project: v.project}).Project
	if (a.Project == here) != (b.Project == here) {
		return a.Project == here
	}
	return a.Score > b.Score
}

func (search Search) within(v view) fulltext.Within {
	return fulltext.Within{Space: search.Namespace, Owner: v.project, AllOwners: v.seesAll()}
}

func (search Search) weight(entry Entry, now time.Time) float64 {
	weight := 1.0
	if search.DecayDays > 0 {
		weight = entry.decay(now, search.DecayDays)
	}
	if search.Weighted {
		weight *= (0.75 + 0.25*entry.Freshness(now)) * (0.6 + 0.4*entry.Importance())
	}
	return weight
}

// Excerpt is about size bytes of the text, from where it matches best.
func (h Hit) Excerpt(query fulltext.Query, size int) string {
	if len(h.Value) > size && 0 < h.passage && h.passage < len(h.Value) {
		return query.Excerpt("…"+h.Value[h.passage:], size)
	}
	return query.Excerpt(h.Value, size)
}
