// Package dbtest lets a test stand in for another program that uses a SQLite file.
package dbtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
)

// Run runs statements on the file at path, which it creates at need.
func Run(t testing.TB, path, statements string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	conn, err := sqlite.OpenConn(path, sqlite.OpenReadWrite|sqlite.OpenCreate|sqlite.OpenWAL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := database.Script(conn, statements); err != nil {
		t.Fatal(err)
	}
}

// Column returns the first column of a query's rows, joined by spaces.
func Column(t testing.TB, path, query string) string {
	t.Helper()
	rows, err := database.Inspect(path, func(conn *sqlite.Conn) ([]string, error) {
		return database.Rows(conn, query, database.FirstText)
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(rows, " ")
}

// Folder returns the name and bytes of each file in dir, to show that nothing changed.
func Folder(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(data)
	}
	return files
}
