package planning

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// Refusal is the error of a plan that needs --force. The plan shows what forcing would do.
type Refusal struct {
	Plan   *Plan
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Restoring builds, for Run, the inverse of the backup with that id, or with "" of the last change.
// When that was a job that got killed, Run's rolling it back is all there is to do.
func Restoring(env paths.Env, id string, force bool) func() (*Plan, error) {
	killed, interrupted := interruptedJob(env)
	return func() (*Plan, error) {
		backup, err := chooseBackup(env, id)
		if id == "" && interrupted && (killed.ID == "" || backup.ID != killed.ID) {
			plan := NewPlan(killed.scope(env))
			plan.Report(finding.RestoreInterrupted.New("the last change is the interrupted `" + strings.TrimSpace("pantheon "+killed.Command) + "`, so only that is undone"))
			return plan, nil
		}
		if err != nil {
			return nil, err
		}
		return inverse(env, backup, force)
	}
}

// interruptedJob is the journal of an unfinished command that a restore from here would mean.
func interruptedJob(env paths.Env) (Backup, bool) {
	state, err := env.State()
	if err != nil {
		return Backup{}, false
	}
	job, err := readBackup(applier{state: state}.pending())
	if errors.Is(err, fs.ErrNotExist) {
		// Killed while it backed up, a job has not yet said whose it is.
		return Backup{Root: env.Dir}, Interrupted(env)
	}
	project, inProject := env.FindProject()
	return job, err == nil && (!inProject || job.concerns(project))
}

func (b Backup) scope(env paths.Env) Scope { return Scope{Env: env, Root: b.Root, Global: b.Global} }

func inverse(env paths.Env, backup Backup, force bool) (*Plan, error) {
	plan := NewPlan(backup.scope(env))
	for _, file := range backup.Files {
		old, err := backup.old(file)
		if err != nil {
			return nil, fmt.Errorf("backup %s is incomplete: %w", backup.ID, err)
		}
		now, err := plan.Read(file.Path)
		if err != nil {
			return nil, err
		}
		if Digest(now) != file.Left && !SameFile(now, old) {
			plan.Report(changedSince(file.Path, force))
		}
		if err := plan.WriteMode(file.Path, old, file.Mode|0o600, "as before `pantheon "+backup.Command+"`"); err != nil {
			return nil, err
		}
	}
	for _, dir := range backup.Folders {
		plan.RemoveIfEmpty(dir)
	}
	if finding.Has(plan.Findings, finding.Error) {
		return nil, &Refusal{plan, "nothing was restored; to lose those edits, run it again with --force"}
	}
	if changed := len(plan.Changes()); changed > 0 {
		plan.Did("restored", "%s, as before `pantheon %s` (backup %s)", phrase.Count(changed, "file"), backup.Command, backup.ID)
	}
	return plan, nil
}

func changedSince(file string, force bool) finding.Finding {
	if force {
		return finding.ChangedSince.At(file, 0, "had changed since; those edits are in this restore's own backup").WithSeverity(finding.Note)
	}
	return finding.ChangedSince.At(file, 0, "has changed since that command")
}

// chooseBackup passes over other projects' changes when it is asked in a project.
func chooseBackup(env paths.Env, id string) (Backup, error) {
	backups, err := Backups(env)
	if err != nil {
		return Backup{}, err
	}
	project, inProject := env.FindProject()
	var ids []string
	for _, backup := range backups {
		number, _, _ := strings.Cut(backup.ID, "-")
		named := id == backup.ID || id != "" && strings.TrimLeft(id, "0") == strings.TrimLeft(number, "0")
		if named || id == "" && (!inProject || backup.concerns(project)) {
			return backup, nil
		}
		ids = append(ids, backup.ID)
	}
	switch {
	case id != "":
		return Backup{}, fmt.Errorf("there is no backup %q; `pantheon restore --list` shows them%s", id, suggest.Hint(id, ids))
	case len(backups) > 0:
		return Backup{}, errors.New("there is no backup of this project; `pantheon restore --list` shows those of others")
	}
	return Backup{}, errors.New("there is no backup: Pantheon has changed nothing here yet")
}

func (b Backup) concerns(project string) bool {
	return b.Global || paths.Same(b.Root, project) || slices.ContainsFunc(b.Files, func(f BackedUp) bool {
		_, inside := paths.Within(project, f.Path)
		return inside
	})
}
