package planning

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const lockWait = time.Minute

// Run builds a plan and applies it. command names the change in the list of backups.
// build may be called twice, when another command got in between.
func Run(ctx context.Context, env paths.Env, command string, build func() (*Plan, error)) (*Plan, error) {
	state, noState := env.State()
	return applier{state: state, noState: noState, write: atomicfile.Write}.run(ctx, command, build)
}

// applier is the only code that writes a user's files.
type applier struct {
	state   string
	noState error
	write   func(path string, data []byte, mode fs.FileMode) error
}

func (a applier) run(ctx context.Context, command string, build func() (*Plan, error)) (*Plan, error) {
	busy, last := a.hasPending(), a.lastNumber()
	plan, err := Preview(build)
	// A job that came and went meanwhile may have shown some of its files and not others.
	busy = busy || a.hasPending() || a.lastNumber() != last
	// With nothing to do, neither a lock nor a writable state folder is needed.
	if !busy && (err != nil || len(plan.Changes()) == 0 && plan.binary == nil) {
		return plan, err
	}
	if a.noState != nil {
		return nil, fmt.Errorf("there is nowhere to keep a backup: %w, or XDG_STATE_HOME", a.noState)
	}
	unlock, err := a.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	recovered, err := a.recoverPending()
	if err != nil {
		return nil, err
	}
	if busy || a.lastNumber() != last || plan.outdated() {
		if plan, err = Preview(build); err != nil {
			return nil, err
		}
	}
	plan.Findings = append(recovered, plan.Findings...)
	return plan, a.apply(plan, command)
}

func (a applier) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(a.state, 0o700); err != nil {
		return nil, fmt.Errorf("there is nowhere to keep a backup: %w; set XDG_STATE_HOME to a writable folder", err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(a.state, "apply.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("another pantheon command is still changing files; try again when it has ended")
	} else if err != nil {
		return nil, fmt.Errorf("cannot take the lock: %w; set XDG_STATE_HOME to a writable folder", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (a applier) apply(plan *Plan, command string) error {
	if plan.binary != nil {
		if err := plan.binary.apply(); err != nil {
			return err
		}
	}
	changes := InSafeOrder(plan)
	if len(changes) == 0 {
		return nil
	}
	backup, err := a.begin(plan.Scope, command, changes)
	if err != nil {
		return fmt.Errorf("nothing was changed, because the backup failed: %w", errors.Join(err, a.discardPending()))
	}
	for _, change := range changes {
		if err = a.put(change); err != nil {
			break
		}
	}
	if err == nil {
		err = a.commit(backup)
	}
	if err != nil {
		if undoErr := a.rollBack(backup); undoErr != nil {
			return fmt.Errorf("%w; undoing the other changes failed too (%w), and the next command will try again", err, undoErr)
		}
		return fmt.Errorf("%w; nothing was changed", err)
	}
	removeEmpty(plan.emptied)
	plan.Backup = backup.ID
	return nil
}

func (a applier) put(change Change) error {
	if !change.stillOld() {
		return fmt.Errorf("%s changed while Pantheon was working; run the command again", change.Path)
	}
	if change.New == nil {
		return atomicfile.Remove(change.Path)
	}
	if err := os.MkdirAll(filepath.Dir(change.Path), 0o755); err != nil {
		return err
	}
	return a.write(change.Path, change.New, change.Mode)
}

// removeEmpty takes the deepest first, so that a parent can follow.
func removeEmpty(dirs []string) {
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(dirs))) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // fails when something is left in it
		}
	}
}

// MissingFolders are those that writing the changes would create.
func MissingFolders(changes []Change) (missing []string) {
	seen := map[string]bool{}
	for _, change := range changes {
		for dir := filepath.Dir(change.Path); change.New != nil && !seen[dir]; dir = filepath.Dir(dir) {
			if seen[dir] = true; paths.Exists(dir) {
				break
			}
			missing = append(missing, dir)
		}
	}
	slices.Sort(missing)
	return missing
}

// recoverPending finishes or rolls back the job of a command that was killed.
func (a applier) recoverPending() ([]finding.Finding, error) {
	if !a.hasPending() {
		return nil, nil
	}
	backup, err := readBackup(a.pending())
	if errors.Is(err, fs.ErrNotExist) {
		// It died while backing up, before it had changed anything.
		return nil, a.discardPending()
	}
	if err != nil {
		return nil, err
	}
	outcome := "rolled back"
	if slices.ContainsFunc(backup.Files, func(f BackedUp) bool { return !f.isAsLeft() }) {
		err = a.rollBack(backup)
	} else {
		outcome, err = "finished", a.commit(backup)
	}
	if err != nil {
		return nil, fmt.Errorf("an interrupted `pantheon %s` cannot be %s: %w", backup.Command, outcome, err)
	}
	return []finding.Finding{finding.Interrupted.Newf("an interrupted `pantheon %s` was %s first", backup.Command, outcome)}, nil
}

// rollBack puts back each file that is as the job left it; one edited since is the user's.
// Last first: on a full disk, each step then has the room that it had on the way in.
func (a applier) rollBack(backup Backup) error {
	var failures []error
	for _, file := range slices.Backward(backup.Files) {
		removeTemporaries(file.Path)
		if !file.isAsLeft() {
			continue
		}
		old, err := backup.old(file)
		switch {
		case err != nil:
		case old == nil:
			err = atomicfile.Remove(file.Path)
		default:
			err = a.write(file.Path, old, file.Mode)
		}
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	removeEmpty(backup.Folders)
	return a.discardPending()
}

func removeTemporaries(path string) {
	target, err := atomicfile.Resolve(path)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(filepath.Dir(target))
	for _, entry := range entries {
		if atomicfile.IsTemp(target, entry.Name()) {
			_ = os.Remove(filepath.Join(filepath.Dir(target), entry.Name()))
		}
	}
}
