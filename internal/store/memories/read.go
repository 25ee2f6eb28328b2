package memories

import (
	"context"
	"errors"
	"fmt"
	"os"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// Get returns one entry, expired or not.
func (s *Store) Get(ctx context.Context, find Selector) (entry *Entry, err error) {
	err = s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) (err error) {
		if entry, err = find(conn, v); err == nil {
			*entry = v.shown(*entry)
		}
		return err
	}))
	return entry, err
}

// Listing says what to list. What is empty picks all.
type Listing struct {
	Namespace string
	Prefix    string // of the key: plain text, compared without ASCII case
	FromHere  bool   // only what was stored from this project
	Limit     int
}

// List returns the newest entries, expired ones too.
func (s *Store) List(ctx context.Context, listing Listing) (entries []Entry, err error) {
	const newestFirst = " ORDER BY replace(created_at, ' ', 'T') DESC, id DESC"
	where := "?4 = ''"
	if listing.Namespace != "" {
		where = "namespace = ?4"
	}
	err = s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) (err error) {
		entries, err = database.Rows(conn, selectEntries+" WHERE id IN (SELECT id FROM memories WHERE "+where+
			" AND (?5 = '' OR substr(key, 1, length(?5)) = ?5 COLLATE NOCASE) AND (NOT ?6 OR project = nullif(?2, '')) AND "+visible+newestFirst+" LIMIT ?7)"+newestFirst,
			v.scanListed, v.with(listing.Namespace, listing.Prefix, listing.FromHere, listing.Limit)...)
		return err
	}))
	return entries, err
}

// scanListed is an entry as lists and searches have always shown it.
func (v view) scanListed(row *sqlite.Stmt) Entry {
	entry := v.shown(scanEntry(row))
	entry.UpdatedAt = ""
	return entry
}

// Stats describes a store.
type Stats struct {
	Status         string           `json:"status"`
	Entries        int64            `json:"total_entries"`
	Namespaces     []NamespaceCount `json:"namespaces"`
	MaxEntryBytes  int              `json:"max_entry_bytes"`
	ThresholdBytes int              `json:"warning_threshold_bytes"`
	Bytes          int64            `json:"total_bytes"`
	Oversized      int64            `json:"oversized_entries"` // above the threshold
	Largest        []EntrySize      `json:"largest_entries"`
	FileBytes      int64            `json:"db_size_bytes"`
	FileSize       string           `json:"db_size_human"`
}

// NamespaceCount is a number of entries in a namespace.
type NamespaceCount struct {
	Namespace string `json:"namespace"`
	Count     int64  `json:"count"`
}

// EntrySize names a large entry.
type EntrySize struct {
	Namespace string  `json:"namespace"`
	Key       *string `json:"key"`
	Bytes     int64   `json:"bytes"`
}

// Stats counts the entries and their sizes.
func (s *Store) Stats(ctx context.Context) (stats Stats, err error) {
	const size = "octet_length(value) + octet_length(metadata) + octet_length(namespace) + coalesce(octet_length(key), 0)"
	err = s.read(ctx, s.viewed(func(conn *sqlite.Conn, v view) (err error) {
		stats = Stats{Status: "ok", MaxEntryBytes: s.MaxEntryBytes, ThresholdBytes: max(1, s.MaxEntryBytes/2)}
		stats.Namespaces, err = database.Rows(conn, "SELECT namespace, count(*), sum("+size+"), sum("+size+" > ?4) FROM memories WHERE "+visible+" GROUP BY 1 ORDER BY 2 DESC, 1",
			func(row *sqlite.Stmt) NamespaceCount {
				stats.Entries += row.ColumnInt64(1)
				stats.Bytes += row.ColumnInt64(2)
				stats.Oversized += row.ColumnInt64(3)
				return NamespaceCount{row.ColumnText(0), row.ColumnInt64(1)}
			}, v.with(stats.ThresholdBytes)...)
		if err != nil {
			return err
		}
		stats.Largest, err = database.Rows(conn, "SELECT namespace, key, "+size+" FROM memories WHERE "+visible+" ORDER BY 3 DESC, id LIMIT 5", func(row *sqlite.Stmt) EntrySize {
			return EntrySize{row.ColumnText(0), database.NullableText(row, 1), row.ColumnInt64(2)}
		}, v.with()...)
		if err != nil {
			return err
		}
		if _, missing := os.Stat(s.Path); errors.Is(missing, os.ErrNotExist) {
			return nil
		}
		// The file on disk lags behind its log; this is its size once they are merged.
		stats.FileBytes, err = database.Int(conn, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
		return err
	}))
	stats.FileSize = twoDecimals(stats.FileBytes)
	return stats, err
}

// twoDecimals is the form of db_size_human, which callers may parse.
func twoDecimals(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.2f %s", size, units[0])
}
