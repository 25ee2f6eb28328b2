package audit

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

func TestTheLogIsBoundedAndStrangersCannotEmptyIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	log, err := Open(t.Context(), path, Retention{Age: time.Hour, Rows: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	record := func(n int, client string, age time.Duration) {
		for range n {
			if err := log.Record(Entry{Time: time.Now().Add(-age), Client: client}); err != nil {
				t.Fatal(err)
			}
		}
	}
	count := func(client string) int {
		entries, err := Read(path, Filter{Client: client})
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	record(1, "old", 2*time.Hour)
	record(50, "ana", 0)
	record(200, "", 0)
	if count("old") != 0 || count("ana") != 50 {
		t.Errorf("%d old entries and %d of ana's 50", count("old"), count("ana"))
	}
	if record(200, "bob", 0); count("") < 100 || count("") > 106 {
		t.Errorf("%d entries", count(""))
	}
}

func TestASummaryHidesWhatSoundsPrivate(t *testing.T) {
	key := "ghp_" + strings.Repeat("a1B2", 9)
	for text, want := range map[string]string{
		`{"password":"open sesame","n":1}`:         `{"password":"[redacted]","n":1}`,
		`{"metadata":"{\"api_key\":\"short\"}"}`:   `{"metadata":"{\"api_key\":\"[redacted]\"}"}`,
		`{"args":["--db-password", "sesame","x"]}`: `{"args":["--db-password", "[redacted]","x"]}`,
		"run login --token abc now":                "run login --token [redacted] now",
		"https://example.com/?token=abc&page=2":    "https://example.com/?token=[redacted]&page=2",
		strings.Repeat("x", 185) + " " + key:       strings.Repeat("x", 185) + " [redacted]",
		strings.Repeat("x", 199) + "é and so on":   strings.Repeat("x", 199) + "…",
	} {
		if got := Summary(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRowsOfTheFirstFormatAreKeptAndAreNoTokens(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	old, err := database.Open(t.Context(), path, database.Format{Version: 1, Upgrade: func(conn *sqlite.Conn, _ int) error {
		return database.Script(conn, schema+"INSERT INTO mcp_audit ("+columns+") VALUES ('2999-01-01T00:00:00.000Z','ana','','','','','said','',0,0,'ok',200);")
	}})
	if err != nil || old.Close() != nil {
		t.Fatal(err)
	}
	if entries, err := Read(path, Filter{Client: "ana"}); len(entries) != 1 {
		t.Fatalf("before the upgrade: %v, %v", entries, err)
	}
	log, err := Open(t.Context(), path, Retention{Age: time.Hour, Rows: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if err := log.Record(Entry{Time: time.Now(), Client: "ana", Token: "t"}); err != nil {
		t.Fatal(err)
	}
	all, _ := log.Recent(t.Context(), Filter{Client: "ana"})
	own, _ := log.Recent(t.Context(), Filter{Token: "t"})
	if len(all) != 2 || all[1].Input != "said" || len(own) != 1 {
		t.Errorf("got %v, and for the token %v", all, own)
	}
}
