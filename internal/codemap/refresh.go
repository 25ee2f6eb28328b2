package codemap

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	maxFileBytes      = 4 << 20
	maxMinifiedBytes  = 512 << 10
	minifiedLineBytes = 500 // on average
	batchFiles        = 256
	mostWorkers       = 8
	mostErrorFiles    = 10
	// A file this new may change again within one tick of a coarse clock, so its time is not trusted.
	coarsestClock = 2 * time.Second
)

// refresh is one comparison of the index with the files.
type refresh struct {
	Map
	scope     string
	force     bool
	knownOnly bool // look for no new files
}

func isSource(name string) bool {
	_, ok := outline.LanguageOf(name)
	return ok
}

func (r refresh) run(ctx context.Context, db *database.DB) (report Report, err error) {
	patience := ctx
	if r.Patience > 0 {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, r.Patience)
		defer cancel()
	}
	// The lock only saves doing the same work twice; writes are safe without it.
	lock := flock.New(r.file + ".lock")
	if locked, _ := lock.TryLock(); !locked {
		_, _ = lock.TryLockContext(patience, 10*time.Millisecond)
	}
	defer lock.Close()

	known, err := knownFiles(ctx, db, r.scope)
	if err != nil {
		return report, err
	}
	found := lister{ctx: ctx, env: r.call.Env, root: r.root, scope: r.scope}
	if r.knownOnly {
		found.files = slices.Collect(maps.Keys(known))
		report.Note = "This is a home or top folder: only files that were indexed on request are searched."
	} else {
		found.list(".", nil)
	}
	if ctx.Err() != nil { // a list that was cut short must not pass for deletions
		return report, ctx.Err()
	}
	slices.Sort(found.files)
	changed := r.compare(slices.Compact(found.files), known, &report)
	if report.Removed = len(known); report.Removed > 0 {
		if err := db.Write(ctx, func(conn *sqlite.Conn) error { return removeFiles(conn, known) }); err != nil {
			return report, err
		}
	}
	report.Pending = len(changed)
	if err := r.readAll(ctx, patience, db, changed, &report); err != nil {
		return report, err
	}
	slices.Sort(report.ErrorFiles)
	report.ErrorFiles = report.ErrorFiles[:min(len(report.ErrorFiles), mostErrorFiles)]
	if report.Pending > 0 {
		report.Note = pendingNote(report.Pending)
	} else if found.full() {
		report.Note = fmt.Sprintf("The code map is incomplete: only the first %d files were looked at. Add what is not source to .gitignore.", maxListed)
	}
	return report, nil
}

// compare returns the files to read, and leaves in known those that are gone.
func (r refresh) compare(files []string, known map[string]record, report *Report) (changed []record) {
	for _, name := range files {
		language, supported := outline.LanguageOf(name)
		if !supported {
			report.Unsupported++
			report.gaps.addUnsupported(name)
			continue
		}
		// Links are left out: what one names inside the project is indexed under its own path.
		info, err := os.Lstat(filepath.Join(r.root, name))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		old, isKnown := known[name]
		delete(known, name)
		now := record{path: name, language: language, size: info.Size(), modified: info.ModTime().UnixNano()}
		if isKnown && !r.force {
			now.hash, now.state = old.hash, old.state
		}
		if isKnown && now == old && !r.force {
			report.count(now, false)
			continue
		}
		if time.Since(info.ModTime()).Abs() < coarsestClock {
			now.modified = 0
		}
		changed = append(changed, now)
	}
	return changed
}

func (report *Report) count(file record, parsed bool) {
	report.gaps.addRead(file)
	switch {
	case file.state == faulty:
		report.Errors++
		report.ErrorFiles = append(report.ErrorFiles, file.path)
	case file.language == outline.Manifest, file.state == notText:
		report.Unsupported++
	case file.state == tooLarge:
		report.LargeSkipped++
	case parsed && file.state == sound:
		report.Indexed++
	default:
		report.Skipped++
	}
}

// readAll parses on every core and commits in batches, until patience ends.
// The first few files are always read, so that every call gets further.
func (r refresh) readAll(ctx, patience context.Context, db *database.DB, changed []record, report *Report) error {
	if len(changed) == 0 {
		return nil
	}
	root, err := os.OpenRoot(r.root)
	if err != nil {
		return err
	}
	defer root.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	updates := make(chan update, batchFiles)
	always := 0
	for size := int64(0); always < min(batchFiles, len(changed)) && size < maxFileBytes; always++ {
		size += changed[always].size
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostWorkers) {
		workers.Go(func() {
			terms := newTermSet()
			for i := int(next.Add(1) - 1); i < len(changed) && ctx.Err() == nil && (i < always || patience.Err() == nil); i = int(next.Add(1) - 1) {
				updates <- read(root, changed[i], terms)
			}
		})
	}
	go func() { workers.Wait(); close(updates) }()

	for first := range updates { // to the end even after a failure, so that no worker is left waiting
		if err != nil {
			continue
		}
		batch := []update{first}
		for u := range updates {
			if batch = append(batch, u); len(batch) == batchFiles {
				break
			}
		}
		if err = db.Write(ctx, func(conn *sqlite.Conn) error { return storeFiles(conn, batch) }); err != nil {
			stop()
		}
		for _, u := range batch {
			report.Pending--
			report.count(u.record, !u.sameText)
		}
		r.call.Progress(float64(len(changed)-report.Pending), float64(len(changed)), "indexing")
	}
	return err
}

func read(root *os.Root, file record, terms *termSet) update {
	old := file
	file.hash = [sha256.Size]byte{}
	if file.state = tooLarge; file.size > maxFileBytes {
		return update{record: file}
	}
	raw, err := readWithin(root, file.path)
	if err != nil {
		file.state, file.modified = faulty, 0 // to be tried again
		return update{record: file}
	}
	if file.hash = sha256.Sum256(raw); file.hash == old.hash {
		file.state = old.state
		return update{record: file, sameText: true}
	}
	text := textfile.Decode(raw)
	if file.state = notText; bytes.IndexByte(text[:min(len(text), 1024)], 0) >= 0 {
		return update{record: file}
	}
	if file.state = tooLarge; len(text) > max(maxMinifiedBytes, minifiedLineBytes*bytes.Count(text, []byte("\n"))) {
		return update{record: file}
	}
	parsed := outline.Parse(file.path, string(text))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		file.state = blank // and still a module, as an empty __init__.py must be
	case parsed.Broken:
		file.state = faulty
	default:
		file.state = sound
	}
	return newUpdate(file, parsed, terms)
}

// readWithin cannot be led out of the project, even by a link made since the listing.
func readWithin(root *os.Root, name string) ([]byte, error) {
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textfile.ReadAll(file, name, maxFileBytes)
}
