package team

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

const (
	// DefaultAgent is asked when no other is named.
	DefaultAgent = "zeus"
	// MaxQuestionBytes limits a question or a task.
	MaxQuestionBytes = 512 << 10
	maxAgentBytes    = 255

	// How soon the service notices what the task commands wrote.
	queueInterval = 500 * time.Millisecond
	pruneInterval = time.Hour
)

// Request is work that someone wants done.
type Request struct {
	Client, Agent  string
	Root           string // an approved folder
	Question       string
	TimeoutSeconds int // 0 for the configured one

	token string
}

func (r Request) run(kind string, state State, defaultTimeout int) (Run, error) {
	switch {
	case strings.TrimSpace(r.Question) == "":
		return Run{}, errors.New("say what the agent is to do: the text is blank")
	case len(r.Question) > MaxQuestionBytes:
		return Run{}, fmt.Errorf("the text is over %s; put it in a file in the root, and name that", phrase.Size(MaxQuestionBytes))
	case len(r.Agent) > maxAgentBytes:
		return Run{}, fmt.Errorf("%.40q… is too long for an agent's name; `pantheon agents list` shows them", r.Agent)
	case r.TimeoutSeconds < 0 || r.TimeoutSeconds > servicestate.MaxTimeoutSeconds:
		return Run{}, errors.New("the time limit must be from a second to 24 hours")
	}
	id := kind + "_" + strings.ToLower(rand.Text()[:16])
	return Run{
		ID: id, Conversation: id, Kind: kind, State: state, Client: r.Client, Agent: cmp.Or(r.Agent, DefaultAgent), Root: r.Root,
		Question: r.Question, Created: now(), timeoutSeconds: cmp.Or(r.TimeoutSeconds, defaultTimeout), token: r.token,
	}, nil
}

// Task checks a request and returns the task that Enqueue would store.
func (r Request) Task(settings servicestate.Team) (Run, error) {
	return r.run(kindTask, Queued, settings.TaskTimeoutSeconds)
}

// CheckAgent refuses a task now that would fail for want of its agent when its turn came.
func (r Run) CheckAgent(env paths.Env) error {
	return hostrun.CheckAgent(hostEnv(env, r.Root), r.Agent)
}

// Enqueue stores a task for the service to run, or refuses it when the queue is full.
func (s *Store) Enqueue(ctx context.Context, task Run, settings servicestate.Team) error {
	return s.add(ctx, task, settings.MaxQueuedTasks, fmt.Errorf(
		"the queue is full (%s); wait, cancel some, or raise team.max_queued_tasks in service.yaml", phrase.Count(settings.MaxQueuedTasks, "task")))
}

// Cancel withdraws a queued task, or asks the service to stop a run. A finished one stays as it is.
func (s *Store) Cancel(ctx context.Context, id string) error {
	run, err := s.Run(ctx, id)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(conn *sqlite.Conn) error {
		return errors.Join(
			database.Exec(conn, `UPDATE runs SET state = 'cancelled', question = ?, error = 'it was cancelled before it started', finished_ms = ?
				WHERE id = ? AND state = 'queued'`, run.Question, now().UnixMilli(), id),
			database.Exec(conn, `UPDATE runs SET cancel_requested = 1 WHERE id = ? AND state = 'running'`, id))
	})
}

// claim marks the oldest queued task as running, if fewer than limit are.
func (s *Store) claim(ctx context.Context, limit int) (task *Run, err error) {
	const next = `SELECT id FROM runs WHERE state = 'queued'
		AND (SELECT count(*) FROM runs WHERE state = 'running' AND kind = 'task') < ? ORDER BY number LIMIT 1`
	// Looking takes no lock, and mostly there is nothing.
	ids, err := rows(ctx, s, next, database.FirstText, limit)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = s.db.Write(ctx, func(conn *sqlite.Conn) (err error) {
		task, err = database.First(conn, `UPDATE runs SET state = 'running', started_ms = ? WHERE id = ? AND state = 'queued' RETURNING `+runColumns,
			scanRun, now().UnixMilli(), ids[0])
		return err
	})
	if err != nil {
		return nil, err
	}
	return task, nil
}

// runQueue starts queued tasks, passes on cancellations and ends idle hosts, until the team closes.
func (t *team) runQueue() {
	var pruned time.Time
	var reported string
	tried := map[string]bool{}
	for {
		err := errors.Join(t.preventResumes(tried), t.startTasks(), t.passOnCancellations())
		if time.Since(pruned) > pruneInterval {
			pruned, err = time.Now(), errors.Join(err, t.store.prune(t.lifetime, t.settings.KeepDays))
		}
		if text := fmt.Sprint(err); text != reported && t.lifetime.Err() == nil {
			if reported = text; err != nil {
				t.service.Logf("the task queue is held up: %v", err)
			}
		}
		t.hosts.sweep(maxIdleHosts)
		select {
		case <-t.lifetime.Done():
			return
		case <-t.wake:
		case <-time.After(queueInterval):
		}
	}
}

func (t *team) startTasks() error {
	for t.lifetime.Err() == nil {
		task, err := t.store.claim(t.lifetime, t.settings.MaxRunningTasks)
		if task == nil {
			return err
		}
		t.working.Go(func() {
			t.work(context.Background(), task, nil)
			t.wakeQueue()
		})
	}
	return nil
}

func (t *team) passOnCancellations() error {
	ids, err := rows(t.lifetime, t.store, `SELECT id FROM runs WHERE state = 'running' AND cancel_requested`, database.FirstText)
	for _, id := range ids {
		if cancel, running := t.cancels.Load(id); running {
			cancel.(context.CancelCauseFunc)(context.Canceled)
		}
	}
	return err
}

// wakeQueue has the queue looked at now.
func (t *team) wakeQueue() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}
