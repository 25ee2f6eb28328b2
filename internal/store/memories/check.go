package memories

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/fulltext"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Check reports on the memory.db that env uses, and on memories in a ChromaDB store
// or another memory.db that it lacks. It changes no file.
func Check(env paths.Env) []finding.Finding {
	used, err := Path(env)
	if err != nil {
		return nil // without a home there is no data
	}
	findings := database.Diagnose(used, format(), indexesSound, "Run `pantheon memory repair`.")
	if finding.Has(findings, finding.Error) {
		return findings
	}
	for _, path := range ChromaStores(env) {
		findings = append(findings, checkSource(path, used, finding.DataImportWaiting, "pantheon memory import")...)
	}
	for _, path := range otherDatabases(env, used) {
		findings = append(findings, checkSource(path, used, finding.DataNotInUse, fmt.Sprintf("pantheon memory import %q", filepath.ToSlash(path)))...)
	}
	return findings
}

func indexesSound(conn *sqlite.Conn) (bool, error) {
	if sound, err := mirror().Sound(conn); !sound {
		return false, err
	}
	if version, err := database.CheckVersion(conn, formatVersion); version < formatVersion || err != nil {
		return true, err
	}
	if complete, err := isComplete(conn); !complete {
		return false, err
	}
	return fulltext.Sound(conn, "SELECT id FROM memories EXCEPT SELECT id FROM pantheon_pending")
}

// isComplete reports whether no other program has dropped a part of our index.
func isComplete(conn *sqlite.Conn) (bool, error) {
	for _, name := range []string{
		"pantheon_pending", "pantheon_inserted", "pantheon_updated", "pantheon_deleted", "pantheon_terms", "pantheon_documents", "pantheon_spaces",
		"pantheon_checkouts",
	} {
		if has, err := database.Has(conn, name); !has {
			return false, err
		}
	}
	return true, nil
}

// otherDatabases are those that a server would use if PANTHEON_HOME or XDG_CONFIG_HOME were not set.
func otherDatabases(env paths.Env, used string) (others []string) {
	previous := used
	for _, unset := range []string{"PANTHEON_HOME=", "XDG_CONFIG_HOME="} {
		env = env.With(unset)
		if path, err := Path(env); err == nil && paths.Exists(path) && !paths.Same(path, used) && !paths.Same(path, previous) {
			others, previous = append(others, path), path
		}
	}
	return others
}

func checkSource(source, used string, kind finding.Kind, command string) []finding.Finding {
	records, err := ReadSource(source)
	if errors.As(err, new(finding.Finding)) {
		return nil // it holds no memories of ours
	}
	missing := len(records)
	if err == nil && missing > 0 && paths.Exists(used) {
		missing, err = database.Inspect(used, func(conn *sqlite.Conn) (int, error) { return countMissing(conn, records) })
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		unreadable := database.Finding(source, err)
		unreadable.Severity, unreadable.Fix = finding.Warning, "Its memories cannot be imported until it is readable. Remove it if you no longer need them."
		return []finding.Finding{unreadable}
	}
	if missing == 0 {
		return nil
	}
	return []finding.Finding{kind.At(source, 0, "holds "+Count(missing)+" that no agent can find").WithFix("Run `" + command + "`.")}
}

// countMissing is how many of the records an import would add, in a file of any generation.
func countMissing(conn *sqlite.Conn, records []Record) (missing int, err error) {
	keys, stored := map[Name]bool{}, map[likeness]int{}
	if has, err := database.Has(conn, "memories"); !has {
		return len(records), err
	}
	err = database.Each(conn, "SELECT namespace, key, value, created_at FROM memories", func(row *sqlite.Stmt) error {
		keys[Name{row.ColumnText(0), row.ColumnText(1)}] = true
		stored[likenessOf(Entry{Namespace: row.ColumnText(0), Value: row.ColumnText(2), CreatedAt: row.ColumnText(3)}, true)]++
		return nil
	})
	if has, _ := database.Has(conn, "pantheon_imported"); has && err == nil {
		err = database.Each(conn, "SELECT uuid FROM pantheon_imported", func(row *sqlite.Stmt) error {
			keys[Name{DefaultNamespace, row.ColumnText(0)}] = true
			return nil
		})
	}
	for i, twins := range twinsBefore(records) {
		r := records[i]
		if r.Scope = ""; r.Key != nil && !keys[Name{r.Namespace, *r.Key}] || r.Key == nil && twins >= stored[likenessOf(r.Entry, true)] {
			missing++
		}
	}
	return missing, err
}

// Count is "1 memory" or "2 memories".
func Count(n int) string {
	if n == 1 {
		return "1 memory"
	}
	return fmt.Sprintf("%d memories", n)
}
