package planning

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	backupVersion = 1
	manifestName  = "manifest.json"
	// backupsKept is for each scope. Its first backup is kept as well: it alone holds what was there before Pantheon.
	backupsKept = 20
)

// Backup is a folder with the files as they were before one command.
// It is the job's journal too: it is named "pending" until the job is done.
type Backup struct {
	Version int        `json:"version"`
	ID      string     `json:"id"`
	Time    time.Time  `json:"time"`
	Command string     `json:"command"`
	Root    string     `json:"root"`
	Global  bool       `json:"global"`
	Files   []BackedUp `json:"files"`
	Folders []string   `json:"folders,omitempty"` // that the command created

	dir string
}

// BackedUp is one file that a command changed.
type BackedUp struct {
	Path  string      `json:"path"`
	Saved string      `json:"saved,omitempty"` // the old bytes' name in the backup; "" for a new file
	Mode  fs.FileMode `json:"mode,omitempty"`
	Left  string      `json:"left,omitempty"` // the digest of what the command left; "" for no file
}

// Digest is "" for no file.
func Digest(data []byte) string {
	if data == nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (f BackedUp) isAsLeft() bool {
	now, err := opencode.Disk{}.Read(f.Path)
	return err == nil && Digest(now) == f.Left
}

// old is the file's content before the command, or nil if there was none.
func (b Backup) old(file BackedUp) ([]byte, error) {
	if file.Saved == "" {
		return nil, nil
	}
	return os.ReadFile(filepath.Join(b.dir, filepath.Base(file.Saved)))
}

func (a applier) pending() string  { return filepath.Join(a.state, "pending") }
func (a applier) hasPending() bool { return a.noState == nil && paths.Exists(a.pending()) }

// Interrupted reports whether a command is changing files now, or was killed while it did.
func Interrupted(env paths.Env) bool {
	state, err := env.State()
	return applier{state: state, noState: err}.hasPending()
}

// discardPending removes the manifest first, so that a kill cannot leave it without its files.
func (a applier) discardPending() error {
	_ = os.Remove(filepath.Join(a.pending(), manifestName))
	return os.RemoveAll(a.pending())
}

// begin saves the old files, and last the manifest that makes them a journal.
func (a applier) begin(scope Scope, command string, changes []Change) (Backup, error) {
	now := time.Now().UTC()
	backup := Backup{
		Version: backupVersion, ID: a.nextID(now), Time: now.Truncate(time.Second), Command: command,
		Root: scope.Root, Global: scope.Global, Folders: MissingFolders(changes), dir: a.pending(),
	}
	if err := errors.Join(os.MkdirAll(backupsIn(a.state), 0o700), os.Mkdir(backup.dir, 0o700)); err != nil {
		return backup, err
	}
	for i, change := range changes {
		file := BackedUp{Path: change.Path, Left: Digest(change.New)}
		if change.Old != nil {
			info, err := os.Stat(change.Path)
			if err != nil {
				return backup, err
			}
			file.Saved, file.Mode = fmt.Sprintf("%d-%s", i+1, filepath.Base(change.Path)), info.Mode().Perm()
			if err := a.write(filepath.Join(backup.dir, file.Saved), change.Old, 0o600); err != nil {
				return backup, err
			}
		}
		backup.Files = append(backup.Files, file)
	}
	manifest, err := json.MarshalIndent(backup, "", "  ")
	if err != nil {
		return backup, err
	}
	return backup, a.write(filepath.Join(backup.dir, manifestName), manifest, 0o600)
}

// nextID counts up, so that the order of backups does not hang on the clock.
func (a applier) nextID(now time.Time) string {
	return fmt.Sprintf("%06d-%s", a.lastNumber()+1, now.Format("20060102T150405Z"))
}

func (a applier) lastNumber() (last int) {
	entries, _ := os.ReadDir(backupsIn(a.state))
	for _, entry := range entries {
		text, _, _ := strings.Cut(entry.Name(), "-")
		number, _ := strconv.Atoi(text)
		last = max(last, number)
	}
	return last
}

func backupsIn(state string) string { return filepath.Join(state, "backups") }

func (a applier) commit(backup Backup) error {
	if err := atomicfile.Rename(a.pending(), filepath.Join(backupsIn(a.state), filepath.Base(backup.ID))); err != nil {
		return err
	}
	all, _ := listBackups(a.state)
	own := slices.DeleteFunc(all, func(b Backup) bool { return b.Root != backup.Root })
	for i := backupsKept; i < len(own)-1; i++ {
		_ = os.RemoveAll(own[i].dir) // the next command tries again
	}
	return nil
}

func readBackup(dir string) (Backup, error) {
	backup, file := Backup{dir: dir}, filepath.Join(dir, manifestName)
	data, err := os.ReadFile(file)
	if err != nil {
		return backup, err
	}
	if err := json.Unmarshal(data, &backup); err != nil {
		return backup, fmt.Errorf("%s is damaged (%w); copy what you need from its folder, then remove the folder", file, err)
	}
	if backup.Version > backupVersion {
		return backup, fmt.Errorf("%s was written by a newer Pantheon; use that one", file)
	}
	return backup, nil
}

// Backups are the user's readable backups, newest first.
func Backups(env paths.Env) ([]Backup, error) {
	state, err := env.State()
	if err != nil {
		return nil, err
	}
	return listBackups(state)
}

func listBackups(state string) (backups []Backup, err error) {
	entries, err := os.ReadDir(backupsIn(state))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range slices.Backward(entries) {
		if backup, err := readBackup(filepath.Join(backupsIn(state), entry.Name())); err == nil {
			slices.SortStableFunc(backup.Files, func(a, b BackedUp) int { return shallowFirst(a.Path, b.Path) })
			backups = append(backups, backup)
		}
	}
	return backups, err
}

// Saved is the newest version of a file that a backup has and that is wanted, or nil.
func Saved(env paths.Env, path string, wanted func([]byte) bool) []byte {
	backups, _ := Backups(env)
	for _, backup := range backups {
		for _, file := range backup.Files {
			if file.Path != path {
				continue
			}
			if old, err := backup.old(file); err == nil && old != nil && wanted(old) {
				return old
			}
		}
	}
	return nil
}
