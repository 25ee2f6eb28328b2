package memories

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/text/redact"
)

const maxTTL = 365 * 24 * 60 * 60

// ErrNotFound is wrapped by the error for an entry that does not exist.
var ErrNotFound = errors.New("not found")

// Invalid lists all that is wrong with an entry.
type Invalid []string

func (problems Invalid) Error() string { return strings.Join(problems, "; ") }

// Duplicate is the entry that already has a key.
type Duplicate Entry

func (d Duplicate) Error() string {
	return fmt.Sprintf("Duplicate key %q in namespace %q (id %d)", *d.Key, d.Namespace, d.ID)
}

// Draft is an entry to store.
type Draft struct {
	Namespace, Key string // "" is the default namespace, and no key
	Value          string
	Metadata       Metadata
	TTLSeconds     *int64
	Replace        bool     // an entry with the same key is updated, and not an error
	Links          []string // ids or keys of entries to link with
	// Shorten, if set, edits the value once its secrets are gone: one cut in two would not be recognised.
	Shorten func(string) string
}

// Stored is the answer to Put.
type Stored struct {
	ID        int64    `json:"id"`
	Namespace string   `json:"namespace"`
	Key       *string  `json:"key"`
	Status    string   `json:"status"`
	ExpiresAt *string  `json:"expires_at"`
	Project   string   `json:"project,omitempty"`
	Scope     string   `json:"scope,omitempty"`
	Replaced  bool     `json:"replaced,omitempty"`
	Redacted  []string `json:"redacted,omitempty"` // the kinds of secret that were taken out
	Timestamp string   `json:"-"`
}

// Put stores an entry whole, without its secrets, or returns Invalid or Duplicate.
func (s *Store) Put(ctx context.Context, draft Draft) (stored Stored, err error) {
	now := time.Now()
	fresh := Entry{
		Namespace: cmp.Or(draft.Namespace, DefaultNamespace), Value: strings.TrimSpace(draft.Value), Metadata: draft.Metadata,
		CreatedAt: timestamp(now), UpdatedAt: timestamp(now),
	}
	if strings.TrimSpace(draft.Key) != "" {
		fresh.Key = &draft.Key
	}
	if strings.TrimSpace(string(draft.Metadata)) == "" {
		fresh.Metadata = "{}"
	}
	var redacted []string
	if draft.Shorten != nil {
		fresh.Value, redacted = redact.Text(fresh.Value)
		fresh.Value = draft.Shorten(fresh.Value)
	}
	problems := s.problems(fresh)
	if ttl := draft.TTLSeconds; ttl != nil && (*ttl < 1 || *ttl > maxTTL) {
		problems = append(problems, fmt.Sprintf("ttl_seconds must be from 1 to %d (a year), not %d", maxTTL, *ttl))
	} else if ttl != nil {
		fresh.ExpiresAt = new(timestamp(now.Add(time.Duration(*ttl) * time.Second)))
	}
	if draft.Replace && fresh.Key == nil {
		problems = append(problems, "replace needs a key")
	}
	if r := s.reach; r.confined != nil && (r.across || r.here == (git.Checkout{})) {
		problems = append(problems, "this token is limited to its roots' memories, so it stores for one project only: name the project, and leave out all_projects")
	}
	if len(problems) > 0 {
		return stored, problems
	}
	redacted = append(redacted, fresh.redact()...)
	err = s.writeRows(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		entry := fresh
		if err := v.claim(conn, &entry); err != nil {
			return err
		}
		replaced, err := entry.put(conn, draft.Replace)
		for i := 0; i < len(draft.Links) && err == nil; i++ {
			err = link(conn, v, &entry, draft.Links[i], DefaultRelation)
		}
		entry = v.shown(entry)
		stored = Stored{entry.ID, entry.Namespace, entry.Key, "stored", entry.ExpiresAt, entry.Project, entry.Scope, replaced, redacted, entry.UpdatedAt}
		return err
	}))
	if err == nil {
		s.indexSoon()
		s.embedEntry(ctx, stored.ID)
	}
	return stored, err
}

// claim gives a new entry its project and scope.
func (v *view) claim(conn *sqlite.Conn, e *Entry) (err error) {
	if v.project, err = enrol(conn, v.here, v.here.Name()); err != nil || v.project == "" {
		return err
	}
	if e.Project = v.project; v.keepsToProject() {
		e.Scope = OwnScope
	} else if e.Key != nil && !v.across {
		// Where memories are shared, a key that the project took for itself earlier is still that key.
		if old, _ := ByKey(e.Namespace, *e.Key)(conn, *v); old != nil && old.owner() == v.project {
			e.Scope = OwnScope
		}
	}
	return nil
}

func (e *Entry) put(conn *sqlite.Conn, replace bool) (replaced bool, err error) {
	old, err := e.namesake(conn)
	if err != nil {
		return false, err
	}
	if old == nil {
		return false, e.insert(conn)
	}
	if !replace {
		return false, Duplicate(*old)
	}
	e.ID = old.ID
	if links := old.Links(); len(links) > 0 && !e.Metadata.get(linksField).Exists() {
		e.Metadata = e.Metadata.With(linksField, links) // the other ends still point here
	}
	return true, e.update(conn)
}

func (s *Store) problems(e Entry) (problems Invalid) {
	if e.Value == "" {
		problems = append(problems, "value is required and must not be blank")
	}
	if !utf8.ValidString(e.Value) {
		problems = append(problems, "value is not UTF-8 text")
	}
	if !e.Metadata.valid() {
		problems = append(problems, fmt.Sprintf(`metadata must be valid JSON, such as {"type":"decision"}, at most %d levels deep`, maxMetadataDepth))
	}
	if e.Size() > s.MaxEntryBytes {
		problems = append(problems, fmt.Sprintf("the entry has %d bytes and the limit is %d; split it, or raise %s", e.Size(), s.MaxEntryBytes, limitVariable))
	}
	return problems
}

func (e *Entry) redact() (kinds []string) {
	e.Value, kinds = redact.Text(e.Value)
	metadata, more := redact.Text(string(e.Metadata))
	if e.Metadata = Metadata(metadata); len(more) > 0 && !e.Metadata.valid() {
		quoted, _ := json.Marshal(metadata) // a string always encodes
		e.Metadata = Metadata(quoted)
	}
	kinds = append(kinds, more...)
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Forget deletes one entry, and returns it.
func (s *Store) Forget(ctx context.Context, find Selector) (entry *Entry, err error) {
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) (err error) {
		if entry, err = find(conn, v); err != nil {
			return err
		}
		return entry.remove(conn)
	}))
	return entry, err
}

// ForgetExpired deletes the expired entries of every namespace, and counts them.
func (s *Store) ForgetExpired(ctx context.Context) (purged int, err error) {
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		err := database.Exec(conn, "DELETE FROM memories WHERE expires_at IS NOT NULL AND julianday(expires_at) <= julianday('now') AND "+visible, v.with()...)
		purged = conn.Changes()
		return err
	}))
	return purged, err
}

// Edit is a change to an entry. What is nil stays.
type Edit struct {
	Value, Category *string
	Importance      *float64
}

// Update edits an entry, and returns the kinds of secret that it took out.
func (s *Store) Update(ctx context.Context, find Selector, edit Edit) (redacted []string, err error) {
	var id int64
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		entry, err := find(conn, v)
		if err != nil {
			return err
		}
		if edit.Category != nil {
			entry.Metadata = entry.Metadata.With(CategoryField, *edit.Category)
		}
		if edit.Importance != nil {
			entry.Metadata = entry.Metadata.With(ImportanceField, *edit.Importance)
		}
		if edit.Value != nil {
			entry.Value = strings.TrimSpace(*edit.Value)
			if problems := s.problems(*entry); len(problems) > 0 {
				return problems
			}
			redacted = entry.redact()
		}
		id = entry.ID
		return entry.update(conn)
	}))
	if err == nil {
		s.embedEntry(ctx, id)
	}
	return redacted, err
}
