package database

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"zombiezen.com/go/sqlite"
)

var notes = Format{Version: 2, Upgrade: func(conn *sqlite.Conn, _ int) error {
	return Script(conn, "CREATE TABLE IF NOT EXISTS notes (n INTEGER); CREATE TABLE added (x);")
}}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// oldFile is a closed WAL file, in a folder whose name needs escaping in a URI.
func oldFile(t *testing.T, script string) string {
	path := filepath.Join(t.TempDir(), "a #%é", "x.db")
	check(os.Mkdir(filepath.Dir(path), 0o755))
	conn := must(connect(path, sqlite.OpenReadWrite|sqlite.OpenCreate, "PRAGMA journal_mode=WAL"))
	check(Script(conn, "CREATE TABLE notes (n INTEGER); INSERT INTO notes VALUES (1), (2);"+script))
	check(conn.Close())
	return path
}

func folder(path string) map[string]string {
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(filepath.Dir(path))) {
		files[entry.Name()] = string(must(os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))))
	}
	return files
}

func countNotes(conn *sqlite.Conn) (int64, error) { return Int(conn, "SELECT count(*) FROM notes") }
func addNote(conn *sqlite.Conn) error {
	return Exec(conn, "INSERT INTO notes VALUES (?)", must(countNotes(conn))+1)
}

func TestSQLiteHasTheWALResetFix(t *testing.T) {
	if sqlite.VersionNumber < 3_051_003 {
		t.Fatalf("SQLite %s can corrupt a file that several processes checkpoint", sqlite.Version)
	}
}

func TestManyOpenersOfANewFileLoseNoWrite(t *testing.T) {
	for range 5 {
		path := filepath.Join(t.TempDir(), "new", "x.db")
		var all sync.WaitGroup
		for range 16 {
			all.Go(func() {
				db := must(Open(t.Context(), path, notes))
				defer db.Close()
				for range 5 {
					check(db.Write(t.Context(), addNote))
				}
			})
		}
		all.Wait()
		distinct := must(Inspect(path, func(conn *sqlite.Conn) (int64, error) {
			return Int(conn, "SELECT count(DISTINCT n) FROM notes")
		}))
		if backups := must(filepath.Glob(path + "*.bak")); distinct != 80 || len(backups) != 0 {
			t.Fatalf("%d distinct rows, backups %v", distinct, backups)
		}
	}
}

func TestManyClientsShareAFewConnections(t *testing.T) {
	db := must(Open(t.Context(), oldFile(t, ""), notes))
	defer db.Close()
	var all sync.WaitGroup
	for range 64 {
		all.Go(func() {
			check(db.Write(t.Context(), addNote))
			if db.Read(t.Context(), addNote) == nil {
				t.Error("a reader wrote")
			}
		})
	}
	all.Wait()
	if n := must(Inspect(db.Path(), countNotes)); n != 66 {
		t.Fatalf("%d rows", n)
	}
}

func TestUpgradeLeavesOneBackupOfTheOldState(t *testing.T) {
	path := oldFile(t, "")
	for range 2 {
		check(must(Open(t.Context(), path, notes)).Close())
	}
	backups := must(filepath.Glob(path + ".v0-*"))
	if len(backups) != 1 || must(Inspect(backups[0], countNotes)) != 2 {
		t.Fatalf("backups: %v", backups)
	}
	if must(Inspect(backups[0], func(conn *sqlite.Conn) (bool, error) { return Has(conn, "added") })) {
		t.Fatal("the backup was taken after the upgrade")
	}
}

func TestARefusedFileIsNamedAndUntouched(t *testing.T) {
	damaged := func(change func([]byte) []byte) string {
		path := oldFile(t, "")
		check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
		return path
	}
	for name, c := range map[string]struct {
		path string
		want error
	}{
		"newer":     {oldFile(t, "PRAGMA user_version=3;"), ErrNewer},
		"text":      {damaged(func([]byte) []byte { return []byte(strings.Repeat("words ", 200)) }), ErrCorrupt},
		"cut short": {damaged(func(b []byte) []byte { return b[:4096] }), ErrCorrupt},
		"bad page":  {damaged(func(b []byte) []byte { return append(b[:4096], bytes.Repeat([]byte{7}, 4096)...) }), ErrCorrupt},
	} {
		before := folder(c.path)
		_, err := Open(t.Context(), c.path, notes)
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.path) || !maps.Equal(before, folder(c.path)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFailedUpgradeChangesNothing(t *testing.T) {
	path := oldFile(t, "CREATE TABLE added (y);")
	before := folder(path)
	if _, err := Open(t.Context(), path, notes); err == nil || !maps.Equal(before, folder(path)) {
		t.Fatalf("error %v, %d files", err, len(folder(path)))
	}
}

func TestAFailedWriteIsRolledBack(t *testing.T) {
	db := must(Open(t.Context(), oldFile(t, ""), notes))
	defer db.Close()
	refused := errors.New("refused")
	err := db.Write(t.Context(), func(conn *sqlite.Conn) error { return errors.Join(addNote(conn), refused) })
	if !errors.Is(err, refused) || must(Inspect(db.Path(), countNotes)) != 2 {
		t.Fatal(err)
	}
}

func TestWritesStopOnceANewerReleaseUpgradesTheFile(t *testing.T) {
	db := must(Open(t.Context(), oldFile(t, ""), notes))
	defer db.Close()
	check(must(Open(t.Context(), db.Path(), Format{Version: 3, Upgrade: func(*sqlite.Conn, int) error { return nil }})).Close())
	if err := db.Write(t.Context(), addNote); !errors.Is(err, ErrNewer) {
		t.Fatal(err)
	}
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	db := must(Open(t.Context(), oldFile(t, ""), notes))
	defer db.Close()
	ended, end := context.WithCancel(t.Context())
	end()
	check(db.Write(ended, addNote))
	defer must(connect(db.Path(), sqlite.OpenReadWrite, "BEGIN IMMEDIATE")).Close()
	if err := db.Write(ended, addNote); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestOpeningALockedFileEndsWithTheContext(t *testing.T) {
	path := oldFile(t, "")
	defer must(connect(path, sqlite.OpenReadWrite, "PRAGMA locking_mode=EXCLUSIVE", "BEGIN EXCLUSIVE")).Close()
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := Open(ended, path, notes); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestInspectingLeavesNoTrace(t *testing.T) {
	live := must(Open(t.Context(), oldFile(t, ""), notes))
	defer live.Close()
	check(live.Write(t.Context(), addNote))
	copied := filepath.Join(t.TempDir(), "x.db")
	check(errors.Join(copyFile(live.Path(), copied), copyFile(live.Path()+"-wal", copied+"-wal")))

	for path, want := range map[string]int64{oldFile(t, ""): 2, copied: 3} {
		before := folder(path)
		added := must(InspectCopy(path, func(conn *sqlite.Conn) (int64, error) {
			check(addNote(conn))
			return countNotes(conn)
		}))
		if got := must(Inspect(path, countNotes)); got != want || added != want+1 || !maps.Equal(before, folder(path)) {
			t.Errorf("%s: %d rows, %d in the copy, %d files", path, got, added, len(folder(path)))
		}
	}
	if _, err := Inspect(copied+".absent", countNotes); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestASetReopensAFileThatWasDeleted(t *testing.T) {
	var set Set
	defer set.Close()
	path := oldFile(t, "")
	first := must(set.Open(t.Context(), path, notes))
	if must(set.Open(t.Context(), path, notes)) != first {
		t.Fatal("opened twice")
	}
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		t.Skip("this system does not delete open files")
	}
	check(must(set.Open(t.Context(), path, notes)).Write(t.Context(), addNote))
	if n := must(Inspect(path, countNotes)); n != 1 {
		t.Fatalf("%d rows", n)
	}
}
