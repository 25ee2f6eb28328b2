// Package codemap is the index of a project's definitions behind the code_*
// tools. It lives in the user's cache, and every question refreshes it first.
//
// The index holds one outline per file and nothing that depends on two files,
// so one that was kept up to date equals one that was built afresh.
package codemap

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Map is the code map of one project. It holds nothing open between calls.
type Map struct {
	// Patience is how long a call may spend reading files before it answers from
	// what is ready; the next call goes on from there. Zero waits for all.
	Patience time.Duration

	call *tool.Call
	root string
	file string
}

// For returns the map of a call's project.
func For(call *tool.Call) (Map, error) {
	project, err := call.Project()
	if err != nil {
		return Map{}, err
	}
	root, err := links.Follow(project)
	if err != nil || !paths.IsDir(root) {
		return Map{}, fmt.Errorf("the project %s is not a folder; check PANTHEON_PROJECT", call.Display(project))
	}
	cache, err := call.Env.Cache()
	name := fmt.Sprintf("%.8x.v%d.db", sha256.Sum256([]byte(root)), formatVersion)
	return Map{Patience: 5 * time.Second, call: call, root: root, file: filepath.Join(cache, "code", name)}, err
}

// isVast reports whether the project is the home folder or holds it, as / does.
func (m Map) isVast() bool {
	home, _ := m.call.Env.Home()
	if resolved, err := links.Follow(home); err == nil {
		home = resolved
	}
	_, holdsHome := paths.Within(m.root, home)
	return holdsHome || filepath.Dir(m.root) == m.root
}

func (m Map) errVast() error {
	return fmt.Errorf("%s is a home or top folder, which is not indexed unasked; work in a project's folder, or name what to index: `pantheon code index FOLDER`", m.call.Display(m.root))
}

// Index brings the map of a file or folder up to date; "" is the whole project.
// With force it also reads the files that look unchanged.
func (m Map) Index(ctx context.Context, path string, force bool) (report Report, err error) {
	job := refresh{Map: m, scope: ".", force: force}
	if path == "" && m.isVast() {
		return report, m.errVast()
	}
	if path != "" {
		if job.scope, err = m.scopeOf(path); err != nil {
			return report, err
		}
	}
	err = m.withIndex(ctx, func(db *database.DB) (err error) {
		report, err = job.run(ctx, db)
		return err
	})
	return report, err
}

func (m Map) scopeOf(path string) (string, error) {
	resolved, err := m.call.Resolve(path)
	// Results spell paths from the project, so those are taken too.
	if (err != nil || !paths.Exists(resolved)) && filepath.IsLocal(path) {
		resolved, err = m.call.Resolve(filepath.Join(m.root, path))
	}
	if err != nil {
		return "", err
	}
	if resolved, err = links.Follow(resolved); err != nil {
		return "", fmt.Errorf("there is no file or folder %.200q; leave the path out to index the whole project", path)
	}
	scope, inside := paths.Within(m.root, resolved)
	if !inside {
		return "", fmt.Errorf("%.200q lies outside the project %s; give a path inside it, or none", path, m.call.Display(m.root))
	}
	return filepath.ToSlash(scope), nil
}

// Languages counts the project's source files by language. The note, as in
// every answer, is "" unless it says why the answer may be incomplete.
func (m Map) Languages(ctx context.Context) (files map[string]int, note string, err error) {
	note, err = m.ask(ctx, func(v *view) error {
		files = map[string]int{}
		return database.Each(v.conn, "SELECT language, count(*) FROM files WHERE language != 'manifest' AND state != ? GROUP BY 1", func(row *sqlite.Stmt) error {
			files[row.ColumnText(0)] = row.ColumnInt(1)
			return nil
		}, notText)
	})
	return files, note, err
}

// ask refreshes the index, then reads it.
func (m Map) ask(ctx context.Context, read func(*view) error) (note string, err error) {
	job := refresh{Map: m, scope: ".", knownOnly: m.isVast()}
	if job.knownOnly && !paths.Exists(m.file) {
		return "", m.errVast()
	}
	err = m.withIndex(ctx, func(db *database.DB) error {
		report, err := job.run(ctx, db)
		if err != nil {
			return err
		}
		note = report.Note
		return db.Read(ctx, func(conn *sqlite.Conn) error {
			v, err := newView(conn)
			if err != nil {
				return err
			}
			v.gaps = report.gaps
			return errors.Join(read(v), v.err)
		})
	})
	return note, err
}

// withIndex opens the index for some work, and starts it anew if it is damaged.
func (m Map) withIndex(ctx context.Context, work func(*database.DB) error) error {
	if !paths.Exists(m.file) {
		removeIdleIndexes(filepath.Dir(m.file))
	}
	attempt := func() error {
		db, err := database.Open(ctx, m.file, format())
		if err != nil {
			return err
		}
		return errors.Join(work(db), db.Close())
	}
	err := attempt()
	if errors.Is(err, database.ErrCorrupt) || errors.Is(err, database.ErrNewer) {
		removeIndex(m.file) // what stays fails the second attempt, by name
		return attempt()
	}
	if errors.Is(err, database.ErrUnavailable) {
		return fmt.Errorf("%w Or set XDG_CACHE_HOME to another folder", err)
	}
	return err
}

func removeIndex(file string) {
	for _, suffix := range []string{"-wal", "-shm", ".lock", ""} {
		_ = os.Remove(file + suffix)
	}
}

// removeIdleIndexes keeps those of deleted projects and worktrees from piling up.
func removeIdleIndexes(folder string) {
	const idle = 60 * 24 * time.Hour
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".db" && time.Since(info.ModTime()) > idle {
			removeIndex(filepath.Join(folder, entry.Name()))
		}
	}
}

// Report counts the files of one refresh.
type Report struct {
	Indexed      int      `json:"indexed"`
	Skipped      int      `json:"skipped"` // unchanged or blank
	Errors       int      `json:"errors"`  // unreadable, or with a syntax error; what could be read is kept
	LargeSkipped int      `json:"large_skipped"`
	Unsupported  int      `json:"unsupported"`
	Removed      int      `json:"removed"`
	Pending      int      `json:"pending"`
	ErrorFiles   []string `json:"error_files,omitempty"` // the first few
	Note         string   `json:"note,omitempty"`

	gaps gaps
}

func pendingNote(pending int) string {
	return fmt.Sprintf("The code map is incomplete: %s still to be read. Each call reads more; `pantheon code index` reads them all.", phrase.Count(pending, "file"))
}
