package codemap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/words"
)

const (
	maxQueryBytes = 2000
	mostResults   = 50
)

// Query returns the best entities for a name or some words, up to a limit of 1
// to 50. An exact name comes first. kind is an entity type, or "" for any.
func (m Map) Query(ctx context.Context, query, kind string, limit int) (entities []Entity, note string, err error) {
	if len(query) > maxQueryBytes {
		return nil, "", fmt.Errorf("the query has %d bytes, and may have %d; give a name or a few words", len(query), maxQueryBytes)
	}
	if kind = strings.ToLower(strings.TrimSpace(kind)); kind != "" && !slices.Contains(searchableKinds(), kind) {
		return nil, "", fmt.Errorf("unknown type %.40q (there are %s)%s", kind, strings.Join(searchableKinds(), ", "), suggest.Hint(kind, searchableKinds()))
	}
	entities = []Entity{}
	if query = strings.TrimSpace(query); query == "" {
		return entities, "", nil
	}
	unread := ""
	note, err = m.ask(ctx, func(v *view) error {
		entities = search(v, query, outline.Kind(kind), min(max(limit, 1), mostResults))
		// A name that was not found may be defined where the map does not look.
		if len(entities) == 0 || !strings.Contains(query, " ") && !strings.HasSuffix(words.Squash(entities[0].Name), words.Squash(query)) {
			unread = v.gaps.note("")
		}
		return nil
	})
	return entities, strings.TrimSpace(note + " " + unread), err
}

// searchableKinds leaves out Go packages, which are reached from their files.
func searchableKinds() (kinds []string) {
	for _, kind := range outline.Kinds() {
		if kind != outline.Package {
			kinds = append(kinds, string(kind))
		}
	}
	return kinds
}

// topN keeps the best entities so far. Of equals, the first that was offered stays ahead.
type topN struct {
	kind   outline.Kind
	limit  int
	places []place
}

type place struct {
	score float64
	file  string
	defs  []outline.Def
	index int
}

func (p *topN) takes(score float64) bool {
	return score > 0 && (len(p.places) < p.limit || score > p.places[p.limit-1].score)
}

func (p *topN) offer(v *view, file string, score func(outline.Def) float64) {
	defs := v.Outline(file).Defs
	for i, def := range defs {
		if p.kind != "" && def.Kind != p.kind {
			continue
		}
		if s := score(def); p.takes(s) {
			at := len(p.places)
			for at > 0 && p.places[at-1].score < s {
				at--
			}
			p.places = slices.Insert(p.places, at, place{s, file, defs, i})
			p.places = p.places[:min(len(p.places), p.limit)]
		}
	}
}

// search opens files in the order of the best score that each could hold, and
// stops at the first that cannot change the result.
func search(v *view, query string, kind outline.Kind, limit int) []Entity {
	best := topN{kind: kind, limit: limit}
	rank := newRanking(v, query)
	for _, file := range slices.SortedFunc(maps.Keys(rank.ceilings), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank.ceilings[b], rank.ceilings[a]), strings.Compare(a, b))
	}) {
		if !best.takes(rank.ceilings[file]) {
			break
		}
		best.offer(v, file, rank.in(file))
	}
	if len(best.places) == 0 {
		part := strings.ToLower(query)
		for files := v.mayHold(part); len(files) > 0 && best.takes(nameWeight); files = files[1:] {
			best.offer(v, files[0], func(def outline.Def) float64 { return substringScore(def, part) })
		}
	}
	entities := make([]Entity, len(best.places))
	for i, p := range best.places {
		entities[i] = definitionEntity(p.file, p.defs[p.index], definitionIDs(p.file, p.defs[:p.index+1])[p.index])
	}
	return entities
}

func substringScore(def outline.Def, part string) float64 {
	switch {
	case strings.Contains(strings.ToLower(def.Name), part):
		return nameWeight
	case strings.Contains(strings.ToLower(def.Signature), part), strings.Contains(strings.ToLower(def.Doc), part):
		return textWeight
	}
	return 0
}
