package codemap

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// briefBytes bounds an answer for a model.
const briefBytes = 7800

// The lists of an Answer that are no relations.
const (
	possibleCallers = "possible_callers"
	possibleCallees = "possible_callees"
)

func sides() []string {
	return []string{"within", "inherits", "inherited_by", "contains", "calls", "called_by", "imports", "imported_by", possibleCallers, possibleCallees}
}

// Side names a relation as it is seen from its source, or else from its target.
func Side(relation string, fromSource bool) string {
	if fromSource {
		return relation
	}
	return map[string]string{"contains": "within", "imports": "imported_by", "inherits": "inherited_by", "calls": "called_by"}[relation]
}

func sideOf(e link.Edge, n link.Node) string { return Side(string(e.Relation), e.To != n) }

// Question asks for an entity's surroundings.
type Question struct {
	Entity   string // an id, a file, or a name that only one entity has
	Depth    int
	Relation string // "" for all
	Offset   int    // how many to pass over
	Brief    bool   // the answer must fit briefBytes
}

// Answer adds the calls that are not certain.
type Answer struct {
	Neighborhood
	PossibleCallers []Entity `json:"possible_callers,omitempty"`
	PossibleCallees []Entity `json:"possible_callees,omitempty"`
}

// Survey follows relations both ways, to a depth of 1 to 3.
func Survey(ctx context.Context, m Map, q Question) (answer Answer, err error) {
	if q.Entity = strings.TrimSpace(q.Entity); q.Entity == "" || len(q.Entity) > maxQueryBytes {
		return answer, fmt.Errorf("give an entity's id, as a query shows it, or its name (up to %d bytes)", maxQueryBytes)
	}
	if q.Relation = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(q.Relation)); q.Relation != "" && !slices.Contains(sides(), q.Relation) {
		return answer, fmt.Errorf("unknown relation %.40q (there are %s)%s", q.Relation, strings.Join(sides(), ", "), suggest.Hint(q.Relation, sides()))
	}
	if isSource(q.Entity) {
		if file, err := m.scopeOf(q.Entity); err == nil {
			q.Entity = file
		}
	}
	q.Depth, q.Offset = min(max(q.Depth, 1), deepest), min(max(q.Offset, 0), maxListed)
	note, err := m.ask(ctx, func(v *view) error {
		w := newWalk(v)
		start, err := w.find(q.Entity)
		if err == nil {
			answer = w.survey(start, q)
		} else if unread := v.gaps.note(""); unread != "" {
			err = fmt.Errorf("%w. %s", err, unread)
		}
		return err
	})
	if err != nil && note != "" {
		err = fmt.Errorf("%w. %s", err, note)
	}
	answer.Note = phrase.OneLine(note + " " + answer.Note)
	return answer, err
}

// surroundings is all that a question finds, before it is cut to size.
type surroundings struct {
	Question
	whole            Answer
	more             bool   // there are neighbors beyond whole's
	counts           string // of the entity's own relations
	callers, callees int
	caveats          string
}

func (w walk) survey(start link.Node, q Question) Answer {
	edges := w.around(start)
	s := surroundings{Question: q, counts: countSides(edges, start)}
	certain := func(side string) func(link.Node) bool {
		known := map[link.Node]bool{}
		for _, e := range edges {
			if sideOf(e, start) == side {
				known[e.From], known[e.To] = true, true
			}
		}
		return func(n link.Node) bool { return known[n] }
	}
	callers := slices.DeleteFunc(w.graph.PossibleCallers(start), certain("called_by"))
	callees, common := w.graph.PossibleCallees(start)
	callees = slices.DeleteFunc(callees, certain("calls"))
	s.callers, s.callees = len(callers), len(callees)
	s.caveats = w.caveats(start, len(callers) > 0 || slices.ContainsFunc(edges, func(e link.Edge) bool { return sideOf(e, start) == "called_by" }), common)

	edges = slices.DeleteFunc(edges, func(e link.Edge) bool { return q.Relation != "" && sideOf(e, start) != q.Relation })
	if q.Brief {
		inTurns(edges, start)
	}
	s.whole.Neighborhood, s.more = w.from(start, edges, q.Depth, q.Offset+mostNeighbors)
	s.whole.PossibleCallers = w.page(callers, q, possibleCallers, "called_by")
	s.whole.PossibleCallees = w.page(callees, q, possibleCallees, "calls")
	return s.fitted()
}

// page is the part of a list of possible calls that a question asks for. Its start comes with the certain ones.
func (w walk) page(nodes []link.Node, q Question, list, beside string) (entities []Entity) {
	if q.Relation == list || q.Offset == 0 && (q.Relation == "" || q.Relation == beside) {
		for _, n := range nodes[min(q.Offset, len(nodes)):min(q.Offset+mostNeighbors, len(nodes))] {
			entities = append(entities, w.neighbor(n))
		}
	}
	return entities
}

// inTurns orders edges so that a short page has some of each kind.
func inTurns(edges []link.Edge, start link.Node) {
	turn, seen := map[link.Edge]int{}, map[string]int{}
	for _, e := range edges {
		turn[e] = seen[sideOf(e, start)]
		seen[sideOf(e, start)]++
	}
	slices.SortStableFunc(edges, func(a, b link.Edge) int { return cmp.Compare(turn[a]/5, turn[b]/5) })
}

func countSides(edges []link.Edge, start link.Node) string {
	counts := map[string]int{}
	for _, e := range edges {
		counts[sideOf(e, start)]++
	}
	var parts []string
	for _, side := range sides() {
		if counts[side] > 0 {
			parts = append(parts, fmt.Sprint(side, " ", counts[side]))
		}
	}
	return strings.Join(parts, ", ")
}

// caveats says what the map cannot see of an entity's uses.
func (w walk) caveats(n link.Node, isCalled bool, common []string) (note string) {
	if n.File == nil {
		return ""
	}
	if kind := n.File.Defs[max(n.Def, 0)].Kind; !isCalled && kind != outline.Module {
		note = "Uses other than calls (as a value, type or callback, or by reflection) are not mapped: search the text before you take this for unused."
	}
	if len(common) > 0 {
		note += fmt.Sprintf(" It also calls %.200s, which may each mean many definitions.", strings.Join(common, ", "))
	}
	return note + " " + w.gaps.note(n.File.Language)
}

// fitted drops doc comments, then signatures, then the ends of the lists.
func (s surroundings) fitted() Answer {
	for detail, most := 2, mostNeighbors; ; {
		answer := s.cut(most, detail)
		if encoded, _ := json.Marshal(answer); !s.Brief || len(encoded) <= briefBytes || most == 1 { // plain structs always encode
			return answer
		}
		if detail > 0 {
			detail--
		} else {
			most -= max(most/16, 1)
		}
	}
}

func (s surroundings) cut(most, detail int) Answer {
	trimmed := func(entities []Entity, most int) []Entity {
		entities = slices.Clone(entities[:min(most, len(entities))])
		for i := 0; i < len(entities) && detail < 2; i++ {
			if entities[i].Docstring = ""; detail == 0 {
				entities[i].Signature = ""
			}
		}
		return entities
	}
	a, notes := s.whole, []string{}
	rest := a.Neighbors[min(s.Offset, len(a.Neighbors)):]
	a.Neighbors, a.Relations = trimmed(rest, most), []Relation{}
	// A relation comes with the later of its ends.
	place := map[string]int{a.Entity.ID: 0}
	for i, e := range s.whole.Neighbors {
		place[e.ID] = i
	}
	for _, r := range s.whole.Relations {
		if at := max(place[r.SourceID], place[r.TargetID]); at >= s.Offset && at < s.Offset+most {
			r.ID = len(a.Relations) + 1
			a.Relations = append(a.Relations, r)
		}
	}
	if next := s.Offset + len(a.Neighbors); s.more || len(a.Neighbors) < len(rest) {
		notes = append(notes, fmt.Sprintf("Only the nearest %d neighbors are shown. Go on with offset %d, or choose one relation (%s).", next, next, s.counts))
	}
	for _, list := range []struct {
		name     string
		entities *[]Entity
		count    int
	}{{possibleCallers, &a.PossibleCallers, s.callers}, {possibleCallees, &a.PossibleCallees, s.callees}} {
		next := s.Offset
		if s.Relation == list.name || !s.Brief {
			*list.entities = trimmed(*list.entities, most)
		} else {
			*list.entities = trimmed(*list.entities, (most+1)/2)
		}
		if next += len(*list.entities); len(*list.entities) > 0 && next < list.count {
			notes = append(notes, fmt.Sprintf("There are %d %s; go on with that relation and offset %d.", list.count, list.name, next))
		}
	}
	if len(a.PossibleCallers)+len(a.PossibleCallees) > 0 {
		notes = append(notes, "Possible calls match by name or through an override; read the code to be sure.")
	}
	if detail < 2 {
		notes = append(notes, "To fit, details of the neighbors are left out; ask about one by its id.")
	}
	a.Note = phrase.OneLine(strings.Join(append(notes, s.caveats), " "))
	return a
}
