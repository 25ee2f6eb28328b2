// Package servicestate is what the HTTP service keeps in the user's state
// folder: settings, credentials, roots, peers and who is running. The command
// line edits these files and the service notices, so neither needs the other.
package servicestate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	formatVersion = 1
	maxFileBytes  = 4 << 20
)

// Folder is the state folder.
type Folder struct {
	Dir string
	env paths.Env
}

// In returns the state folder of an environment. It need not exist.
func In(env paths.Env) (Folder, error) {
	dir, err := env.State()
	return Folder{dir, env}, err
}

// Path is a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// lockFile returns a lock in the folder, not yet taken.
func (f Folder) lockFile(name string) (*flock.Flock, error) {
	return flock.New(f.Path(name + ".lock")), os.MkdirAll(f.Dir, 0o700)
}

// Lock waits until no other process holds the lock of that name, and takes it.
func (f Folder) Lock(name string) (unlock func(), err error) {
	lock, err := f.lockFile(name)
	if err == nil {
		err = lock.Lock()
	}
	return func() { _ = lock.Close() }, err
}

// versioned starts each JSON file.
type versioned struct {
	Version int `json:"version"`
}

// read leaves value alone when the file does not exist.
func (f Folder) read(name string, value any) error {
	text, err := textfile.Read(f.Path(name), maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return decode(f.Path(name), text, value)
}

func decode(path string, text []byte, value any) (err error) {
	var format versioned
	text = textfile.Decode(text)
	if err = json.Unmarshal(text, &format); err == nil && format.Version > formatVersion {
		return fmt.Errorf("%s was written by a newer Pantheon; upgrade this one", path)
	}
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); mend it, or delete it to start afresh", path, err)
	}
	return nil
}

func encode(value any) []byte {
	text, _ := json.MarshalIndent(value, "", "  ") // our own plain types always encode
	return append(text, '\n')
}

func (f Folder) write(name string, value any) error {
	return atomicfile.Write(f.Path(name), encode(value), 0o600)
}

// edit reads, changes and writes a file while no one else does. A dry run only tries the change.
func edit[T any](f Folder, name string, dryRun bool, read func() (T, error), change func(*T) error) error {
	if !dryRun {
		unlock, err := f.Lock(name)
		if err != nil {
			return err
		}
		defer unlock()
	}
	value, err := read()
	if err == nil {
		err = change(&value)
	}
	if err != nil || dryRun {
		return err
	}
	return f.write(name, value)
}

// watch returns a read that costs one stat while the file stays the same.
func watch[T any](path string, read func() (T, error)) func() (T, error) {
	// Two writes this close together may leave the same time and size.
	const coarsestClock = 2 * time.Second
	var (
		mu      sync.Mutex
		seen    fs.FileInfo
		trusted bool
		value   T
		err     error
	)
	return func() (T, error) {
		info, _ := os.Stat(path)
		mu.Lock()
		defer mu.Unlock()
		same := info != nil && seen != nil && info.ModTime().Equal(seen.ModTime()) && info.Size() == seen.Size()
		if !same || !trusted || err != nil {
			seen, trusted = info, info != nil && time.Since(info.ModTime()) > coarsestClock
			value, err = read()
		}
		return value, err
	}
}

var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`) })

func checkName(kind, name string) error {
	if !namePattern().MatchString(name) {
		return fmt.Errorf("%.80q cannot name a %s; use up to 64 letters, digits and . _ @ -, starting with a letter or digit", name, kind)
	}
	return nil
}
