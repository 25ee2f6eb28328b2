package memories

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"
)

// Session sums up the entries that were stored for one.
type Session struct {
	ID      string `json:"session_id"`
	Entries int    `json:"entry_count"`
	Latest  string `json:"latest_timestamp"`
}

// Sessions lists every session, the most recent first.
func (s *Store) Sessions(ctx context.Context) ([]Session, error) {
	byID := map[string]Session{}
	err := s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		clear(byID)
		return eachEntry(conn, v, func(entry Entry) error {
			session := byID[entry.Session()]
			session.ID, session.Entries = entry.Session(), session.Entries+1
			if !ParseTime(entry.CreatedAt).Before(ParseTime(session.Latest)) {
				session.Latest = entry.CreatedAt
			}
			byID[session.ID] = session
			return nil
		})
	}))
	sessions := slices.AppendSeq([]Session{}, maps.Values(byID))
	slices.SortFunc(sessions, func(a, b Session) int {
		return cmp.Or(ParseTime(b.Latest).Compare(ParseTime(a.Latest)), cmp.Compare(a.ID, b.ID))
	})
	return sessions, err
}

// ForgetSessions deletes the entries whose session starts with prefix. An entry
// that names no session is in none here, so that "def" cannot empty the store.
func (s *Store) ForgetSessions(ctx context.Context, prefix string) (deleted int, sessions []string, err error) {
	err = s.change(ctx, s.viewed(func(conn *sqlite.Conn, v view) error {
		var doomed []Entry
		sessions = []string{}
		err := eachEntry(conn, v, func(entry Entry) error {
			if session := entry.Metadata.get(SessionField).Str; session != "" && strings.HasPrefix(session, prefix) {
				doomed, sessions = append(doomed, Entry{ID: entry.ID}), append(sessions, session)
			}
			return nil
		})
		for deleted = 0; deleted < len(doomed) && err == nil; deleted++ {
			err = doomed[deleted].remove(conn)
		}
		return err
	}))
	slices.Sort(sessions)
	return deleted, slices.Compact(sessions), err
}
