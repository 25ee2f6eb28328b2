package memories

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// Selector finds one entry among those in sight, or returns an error that wraps ErrNotFound.
type Selector func(*sqlite.Conn, view) (*Entry, error)

// ByID selects by id, in whichever namespace.
func ByID(id int64) Selector {
	return func(conn *sqlite.Conn, v view) (*Entry, error) {
		entry, err := database.First(conn, selectVisible+" AND id = ?4", scanEntry, v.with(id)...)
		if entry == nil && err == nil {
			err = fmt.Errorf("entry %d was %w%s", id, ErrNotFound, v.limits())
		}
		return entry, err
	}
}

// limits ends the report of a miss.
func (v view) limits() string {
	if v.seesAll() {
		return ""
	}
	return " among this project's memories"
}

// ByKey selects by the key as it is, else without the spaces around it.
func ByKey(namespace, key string) Selector {
	return func(conn *sqlite.Conn, v view) (*Entry, error) {
		namespace := cmp.Or(namespace, DefaultNamespace)
		for _, spelling := range slices.Compact([]string{key, strings.TrimSpace(key)}) {
			entries, err := database.Rows(conn, selectVisible+" AND namespace = ?4 AND key = ?5", scanEntry, v.with(namespace, spelling)...)
			if err != nil {
				return nil, err
			}
			if len(entries) > 0 {
				return v.nearest(entries)
			}
		}
		return nil, fmt.Errorf("key %.200q was %w in namespace %.200q%s", key, ErrNotFound, namespace, v.limits())
	}
}

// nearest chooses among entries of one key the one that a store would replace, and never guesses among other projects'.
func (v view) nearest(entries []Entry) (*Entry, error) {
	owners := []string{"", v.project}
	if v.keepsToProject() {
		slices.Reverse(owners)
	}
	for _, owner := range owners {
		if at := slices.IndexFunc(entries, func(e Entry) bool { return e.owner() == owner }); at >= 0 {
			return &entries[at], nil
		}
	}
	if len(entries) > 1 {
		return nil, Invalid{fmt.Sprintf("several projects have the key %.200q; give the entry's id", *entries[0].Key)}
	}
	return &entries[0], nil
}

// ByReference selects by an id, or by a key, such as an imported entry's UUID.
// A key may be in any namespace; the default one comes first.
func ByReference(reference string) Selector {
	return func(conn *sqlite.Conn, v view) (*Entry, error) {
		reference := strings.TrimSpace(reference)
		if id, err := strconv.ParseInt(reference, 10, 64); err == nil {
			return ByID(id)(conn, v)
		}
		if entry, err := ByKey(DefaultNamespace, reference)(conn, v); !errors.Is(err, ErrNotFound) {
			return entry, err
		}
		entries, err := database.Rows(conn, selectVisible+" AND key = ?4", scanEntry, v.with(reference)...)
		switch {
		case err != nil:
			return nil, err
		case len(entries) == 0:
			return nil, fmt.Errorf("entry %.200q was %w%s", reference, ErrNotFound, v.limits())
		case slices.ContainsFunc(entries, func(e Entry) bool { return e.Namespace != entries[0].Namespace }):
			return nil, Invalid{fmt.Sprintf("the key %q is in several namespaces; give the entry's id", reference)}
		}
		return v.nearest(entries)
	}
}
