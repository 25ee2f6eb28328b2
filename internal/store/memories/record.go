package memories

import (
	"encoding/json"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/git"
)

// Record is an entry with all that belongs to it, as folds and exports hold it.
type Record struct {
	Format int `json:"format,omitempty"` // of an export's line
	Entry
	// MetadataText is the stored text, where that is not JSON.
	MetadataText *string `json:"metadata_text,omitempty"`
	Fold         *Fold   `json:"folded,omitempty"`
	// Checkout tells the project from others of its name.
	Checkout *git.Checkout `json:"checkout,omitempty"`

	fromChroma bool // its key is the UUID that it had there
	undated    bool // written by hand, without a time
}

func recordOf(conn *sqlite.Conn, entry Entry) (Record, error) {
	record := Record{Entry: entry}
	if !entry.Metadata.valid() {
		record.MetadataText = new(string(entry.Metadata))
	}
	fold, err := database.First(conn, "SELECT fold FROM pantheon_folded WHERE id = ?", database.FirstText, entry.ID)
	if fold == nil {
		return record, err
	}
	return record, json.Unmarshal([]byte(*fold), &record.Fold)
}

func (r *Record) insert(conn *sqlite.Conn) error {
	if r.MetadataText != nil {
		r.Metadata = Metadata(*r.MetadataText)
	}
	if err := r.Entry.insert(conn); err != nil || r.Fold == nil {
		return err
	}
	fold, err := json.Marshal(r.Fold)
	if err != nil {
		return err
	}
	return database.Exec(conn, "INSERT OR REPLACE INTO pantheon_folded VALUES (?, ?)", r.ID, string(fold))
}

// portable is recordOf, for another store.
func portable(conn *sqlite.Conn, entry Entry) (Record, error) {
	record, err := recordOf(conn, entry)
	if err == nil && entry.Project != "" {
		record.Checkout, err = portableCheckout(conn, entry.Project)
	}
	return record, err
}
