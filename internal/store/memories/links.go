package memories

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"zombiezen.com/go/sqlite"
)

// DefaultRelation is that of a link which names none.
const DefaultRelation = "references"

// Link points to an entry by its key, which unlike its id survives an export and import.
type Link struct {
	Key       string `json:"id"`
	Namespace string `json:"namespace,omitempty"` // "" is the default one
	Relation  string `json:"relation"`
}

// Links are the entry's links. The ChromaDB generation also wrote bare ids.
func (e Entry) Links() []Link {
	links := []Link{}
	if list := e.Metadata.get(linksField); list.IsArray() {
		for _, item := range list.Array() {
			key := cmp.Or(item.Get("id").String(), item.Str)
			links = append(links, Link{key, item.Get("namespace").Str, cmp.Or(item.Get("relation").Str, DefaultRelation)})
		}
	}
	return links
}

// Link records a relation on both entries.
func (s *Store) Link(ctx context.Context, from, to, relation string) error {
	return s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		entry, err := ByReference(from)(conn, v)
		if err != nil {
			return err
		}
		return link(conn, v, entry, to, relation)
	}))
}

func link(conn *sqlite.Conn, v view, from *Entry, reference, relation string) error {
	to, err := ByReference(reference)(conn, v)
	if err != nil {
		return err
	}
	if to.ID == from.ID {
		return Invalid{"an entry cannot be linked to itself"}
	}
	ends := []*Entry{from, to}
	for _, end := range ends {
		if end.Key == nil {
			end.Key = new(uuid.NewString())
		}
	}
	for i, end := range ends {
		other := ends[1-i]
		added := Link{Key: *other.Key, Relation: relation}
		if other.Namespace != DefaultNamespace {
			added.Namespace = other.Namespace
		}
		links := end.Links()
		if list := end.Metadata.get(linksField); list.Exists() && !list.IsArray() {
			return Invalid{fmt.Sprintf("entry %d has a %q of its own in its metadata", end.ID, linksField)}
		}
		if !slices.Contains(links, added) {
			end.Metadata = end.Metadata.With(linksField, append(links, added))
		}
		if err := end.update(conn); err != nil {
			return err
		}
	}
	return nil
}

// Reached is an entry, and the number of links that lead to it.
type Reached struct {
	Entry
	Depth int
	Links []Edge
}

// Edge is a link whose other end exists.
type Edge struct {
	ID       int64  `json:"id"`
	Relation string `json:"relation"`
}

// Traverse returns an entry and those within depth links of it, nearest first.
func (s *Store) Traverse(ctx context.Context, find Selector, depth int) (reached []Reached, err error) {
	err = s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		root, err := find(conn, v)
		if err != nil {
			return err
		}
		reached = []Reached{{Entry: *root}}
		seen := map[int64]bool{root.ID: true}
		for i := 0; i < len(reached); i++ {
			reached[i].Links = []Edge{}
			from := v
			if v.seesAll() { // a key means what it does in the entry's own project
				from.project = reached[i].Project
			}
			for _, link := range reached[i].Entry.Links() {
				other, err := ByKey(link.Namespace, link.Key)(conn, from)
				if errors.Is(err, ErrNotFound) || errors.As(err, new(Invalid)) {
					continue
				} else if err != nil {
					return err
				}
				reached[i].Links = append(reached[i].Links, Edge{other.ID, link.Relation})
				if !seen[other.ID] && reached[i].Depth < depth {
					seen[other.ID] = true
					reached = append(reached, Reached{Entry: *other, Depth: reached[i].Depth + 1})
				}
			}
		}
		return nil
	}))
	return reached, err
}
