package codemap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
)

const (
	deepest       = 3
	mostNeighbors = 100
	mostNamesakes = 5
	// Hosts cut a long result, so only the entity that was asked about keeps its whole doc comment.
	neighborDocRunes = 160
)

// Neighborhood is an entity with all that lies within some steps of it.
type Neighborhood struct {
	Entity    Entity     `json:"entity"`
	Neighbors []Entity   `json:"neighbors"`
	Relations []Relation `json:"relations"`
	Depth     int        `json:"depth"`
	Note      string     `json:"note,omitempty"`
}

// Relation says that the source contains, imports, inherits from or calls the target.
type Relation struct {
	ID       int    `json:"id"` // its place in this answer
	SourceID string `json:"source_id"`
	TargetID string `json:"target_id"`
	Type     string `json:"type"`
}

// Neighbors follows relations both ways, to a depth of 1 to 3, from the entity
// with an id, or with a name that only one entity has.
func (m Map) Neighbors(ctx context.Context, idOrName string, depth int) (Neighborhood, error) {
	answer, err := Survey(ctx, m, Question{Entity: idOrName, Depth: depth})
	return answer.Neighborhood, err
}

type walk struct {
	*view
	graph *link.Graph
	ids   map[*link.File][]entityID
}

func newWalk(v *view) walk {
	return walk{view: v, graph: link.New(v), ids: map[*link.File][]entityID{}}
}

func (w walk) idsIn(f *link.File) []entityID {
	if w.ids[f] == nil {
		w.ids[f] = definitionIDs(f.Path, f.Defs)
	}
	return w.ids[f]
}

func (w walk) entity(n link.Node) Entity {
	if n.Def < 0 {
		return entityWithoutDefinition(n)
	}
	return definitionEntity(n.File.Path, n.File.Defs[n.Def], w.idsIn(n.File)[n.Def])
}

func (w walk) find(idOrName string) (link.Node, error) {
	if f := w.graph.File(idOrName); f != nil && f.Language != outline.Manifest {
		return link.Node{File: f}, nil
	}
	id, isID := parseID(idOrName)
	if !isID {
		return w.findByName(idOrName)
	}
	for _, file := range w.withID(id) {
		f := w.graph.File(file)
		if i := slices.Index(w.idsIn(f), id); i >= 0 {
			return link.Node{File: f, Def: i}, nil
		}
		others := link.StandIns(f.Language, f.File)
		if f.Language == outline.Go {
			others = append(others, w.graph.PackageOf(f))
		}
		if i := slices.IndexFunc(others, func(n link.Node) bool { return w.entity(n).ID == id.String() }); i >= 0 {
			return others[i], nil
		}
	}
	return link.Node{}, fmt.Errorf("entity %s not found; it may have been renamed or moved, so query for it again", id)
}

func (w walk) findByName(name string) (link.Node, error) {
	name = strings.ReplaceAll(name, "::", ".")
	var found []link.Node
	for _, file := range w.Defining(name) {
		f := w.graph.File(file)
		for i, def := range f.Defs {
			if i > 0 && (def.Name == name || def.Short() == name) {
				found = append(found, link.Node{File: f, Def: i})
			}
		}
	}
	// A Java class is meant before its constructors.
	if others := slices.DeleteFunc(slices.Clone(found), link.IsConstructor); len(others) > 0 {
		found = others
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) == 0 {
		return link.Node{}, fmt.Errorf("entity %.200q not found; query for it, and give the id that the result shows", name)
	}
	var choices []string
	for _, n := range found[:min(len(found), mostNamesakes)] {
		e := w.entity(n)
		choices = append(choices, fmt.Sprintf("%s (%s, %s:%d)", e.ID, e.Name, e.FilePath, e.StartLine))
	}
	return link.Node{}, fmt.Errorf("%d entities are named %q; give the id of one, such as %s", len(found), name, strings.Join(choices, ", "))
}

// around puts first what is rarest and tells most, since the list may be cut.
func (w walk) around(n link.Node) []link.Edge {
	var users []string
	if id, _ := parseID(w.entity(n).ID); n.File == nil {
		users = w.withID(id)
	}
	order := func(e link.Edge) int {
		if e.Relation == outline.Contains && e.To == n {
			return -1
		}
		place := 2 * slices.Index([]outline.Relation{outline.Inherits, outline.Contains, outline.Calls, outline.Imports}, e.Relation)
		if e.To == n {
			place = 2*place + 3
		}
		return place
	}
	edges := w.graph.Around(n, users)
	slices.SortStableFunc(edges, func(a, b link.Edge) int { return cmp.Compare(order(a), order(b)) })
	return edges
}

// neighbor is an entity with the start of its doc comment.
func (w walk) neighbor(n link.Node) Entity {
	e := w.entity(n)
	summary, _, _ := strings.Cut(e.Docstring, "\n\n")
	e.Docstring = fmt.Sprintf("%.*s", neighborDocRunes, summary)
	return e
}

// from goes breadth first from the given edges, and reports whether there are more neighbors than most.
// It does not pass through a stand-in: importing the same library relates nothing.
func (w walk) from(start link.Node, edges []link.Edge, depth, most int) (hood Neighborhood, more bool) {
	hood = Neighborhood{Entity: w.entity(start), Neighbors: []Entity{}, Relations: []Relation{}, Depth: depth}
	ids, related := map[link.Node]string{start: hood.Entity.ID}, map[link.Edge]bool{}
	level := []link.Node{start}
	for range depth {
		var next []link.Node
		for _, n := range level {
			if n != start {
				edges = w.around(n)
			}
			for _, edge := range edges {
				other := edge.From
				if other == n {
					other = edge.To
				}
				if ids[other] == "" {
					if len(hood.Neighbors) == most {
						return hood, true
					}
					e := w.neighbor(other)
					if ids[other], hood.Neighbors = e.ID, append(hood.Neighbors, e); other.File != nil {
						next = append(next, other)
					}
				}
				if !related[edge] {
					related[edge] = true
					hood.Relations = append(hood.Relations, Relation{len(hood.Relations) + 1, ids[edge.From], ids[edge.To], string(edge.Relation)})
				}
			}
		}
		level = next
	}
	return hood, false
}
