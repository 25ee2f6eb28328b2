package team

import (
	"context"
	"fmt"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/permissions"
)

// markInterrupted ends the runs that an earlier service left as running.
func (s *Store) markInterrupted(ctx context.Context) error {
	return s.db.Write(ctx, func(conn *sqlite.Conn) error {
		left, err := database.Rows(conn, `SELECT `+runColumns+` FROM runs WHERE state = 'running'`, scanRun)
		for _, run := range left {
			if err != nil {
				break
			}
			err = database.Exec(conn, `UPDATE runs SET state = 'interrupted', question = ?, error = ?, finished_ms = ?, cut_off = ? WHERE id = ?`,
				redact.Clean(run.Question), errStopped.Error(), now().UnixMilli(), run.resumable(), run.ID)
		}
		return err
	})
}

// resumable reports whether OpenCode would go on with the run by itself if its host died.
func (r Run) resumable() bool { return r.session != "" && r.hostVersion == int(permissions.V2) }

// preventResumes keeps OpenCode from resuming such runs. Each is tried once until the next start.
func (t *team) preventResumes(tried map[string]bool) error {
	runs, err := t.store.runs(t.lifetime, "cut_off")
	for _, run := range runs {
		if tried[run.ID] {
			continue
		}
		tried[run.ID] = true
		t.working.Go(func() {
			if err := t.preventResume(run); err != nil && t.lifetime.Err() == nil {
				t.service.Logf("OpenCode 2 may resume the interrupted %s by itself; delete its session %s there (%v)", run.ID, run.session, err)
			}
		})
	}
	return err
}

func (t *team) preventResume(run Run) error {
	// Not in the run's root, which may be gone or no longer approved.
	h, err := t.hosts.acquire(t.lifetime, t.service.State.Dir)
	if err != nil {
		return err
	}
	defer t.hosts.release(h, true)
	if int(h.Host) != run.hostVersion {
		return fmt.Errorf("the service now runs OpenCode %s", h.Version)
	}
	session, err := h.PreventResume(t.lifetime, run.session)
	if err != nil {
		return err
	}
	return t.store.exec(t.lifetime, `UPDATE runs SET session = ?, cut_off = 0 WHERE conversation = ?`, session, run.Conversation)
}
