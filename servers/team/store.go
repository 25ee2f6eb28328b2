package team

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/text/redact"
)

const schema = `
CREATE TABLE runs (
	number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, state TEXT NOT NULL,
	client TEXT NOT NULL, agent TEXT NOT NULL, root TEXT NOT NULL, conversation TEXT NOT NULL,
	question TEXT NOT NULL, answer TEXT NOT NULL DEFAULT '', error TEXT NOT NULL DEFAULT '', model TEXT NOT NULL DEFAULT '',
	created_ms INTEGER NOT NULL, started_ms INTEGER, finished_ms INTEGER, timeout_seconds INTEGER NOT NULL,
	input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0, reasoning_tokens INTEGER NOT NULL DEFAULT 0,
	cache_read_tokens INTEGER NOT NULL DEFAULT 0, cache_write_tokens INTEGER NOT NULL DEFAULT 0, cost REAL NOT NULL DEFAULT 0,
	rejected TEXT NOT NULL DEFAULT 'null', session TEXT NOT NULL DEFAULT '', host INTEGER NOT NULL DEFAULT 0,
	cancel_requested INTEGER NOT NULL DEFAULT 0, cut_off INTEGER NOT NULL DEFAULT 0);
CREATE INDEX runs_by_state ON runs(state);
CREATE INDEX runs_by_root ON runs(root);
CREATE INDEX runs_cut_off ON runs(cut_off) WHERE cut_off;
CREATE INDEX runs_by_conversation ON runs(conversation);
CREATE INDEX runs_by_time ON runs(created_ms);

CREATE VIRTUAL TABLE answers USING fts5(question, answer, content='', contentless_delete=1, tokenize='porter unicode61');
CREATE TRIGGER answers_add AFTER UPDATE OF state ON runs WHEN new.state = 'done' AND old.state <> 'done'
	BEGIN INSERT INTO answers(rowid, question, answer) VALUES (new.number, new.question, new.answer); END;
CREATE TRIGGER answers_remove AFTER DELETE ON runs WHEN old.state = 'done'
	BEGIN DELETE FROM answers WHERE rowid = old.number; END;

CREATE TABLE dynamic_tools (
	name TEXT PRIMARY KEY COLLATE NOCASE, description TEXT NOT NULL, input_schema TEXT NOT NULL,
	project TEXT NOT NULL, folder TEXT NOT NULL, script TEXT NOT NULL, client TEXT NOT NULL, created_ms INTEGER NOT NULL);
`

// Store is team.db, which the service and the task commands share.
type Store struct{ db *database.DB }

// StoreFile is its name in the state folder.
const StoreFile = "team.db"

// OpenStore opens team.db, and creates it at need.
func OpenStore(ctx context.Context, state servicestate.Folder) (*Store, error) {
	db, err := database.Open(ctx, state.Path(StoreFile), database.Format{Version: 2, Erases: true, Upgrade: upgrade})
	return &Store{db}, err
}

func upgrade(conn *sqlite.Conn, from int) error {
	if from == 0 {
		if err := database.Script(conn, schema); err != nil {
			return err
		}
	}
	return database.AddColumn(conn, "runs", "token", "TEXT NOT NULL DEFAULT ''")
}

// Close closes the file.
func (s *Store) Close() error { return s.db.Close() }

func rows[T any](ctx context.Context, s *Store, query string, scan func(*sqlite.Stmt) T, args ...any) (found []T, err error) {
	err = s.db.Read(ctx, func(conn *sqlite.Conn) (err error) {
		found, err = database.Rows(conn, query, scan, args...)
		return err
	})
	return found, err
}

func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	return s.db.Write(ctx, func(conn *sqlite.Conn) error { return database.Exec(conn, query, args...) })
}

// runs selects by the rest of a query, from its condition on.
func (s *Store) runs(ctx context.Context, where string, args ...any) ([]Run, error) {
	found, err := rows(ctx, s, "SELECT "+runColumns+" FROM runs WHERE "+where, scanRun, args...)
	for i := range found {
		found[i] = found[i].Masked()
	}
	return found, err
}

// Run returns the run with that id.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	return s.runIn(ctx, view{}, id)
}

func (s *Store) runIn(ctx context.Context, v view, id string) (Run, error) {
	found, err := s.runs(ctx, inView+" AND id = ?3", v.with(id)...)
	if err != nil {
		return Run{}, err
	}
	if len(found) == 0 {
		return Run{}, fmt.Errorf("there is no task %.80q; `pantheon task list` and pantheon://tasks/list show the ids", id)
	}
	return found[0], nil
}

// view is the runs that one caller may see. The zero value has them all.
type view struct {
	roots string // a JSON array of folders, or "" for all
	agent string // "" for all
}

// inView is the condition of a view, whose values are the first two arguments.
const inView = `(?1 = '' OR root IN (SELECT value FROM json_each(nullif(?1, '')))) AND ?2 IN ('', agent)`

func (v view) with(args ...any) []any { return append([]any{v.roots, v.agent}, args...) }

// Filter selects runs. An empty field selects all.
type Filter struct {
	Agent        string
	Conversation string
	State        State
	TasksOnly    bool
	Limit        int
}

// Runs lists runs, newest first, with their texts cut short.
func (s *Store) Runs(ctx context.Context, f Filter) ([]Run, error) {
	return s.runsIn(ctx, view{}, f)
}

func (s *Store) runsIn(ctx context.Context, v view, f Filter) ([]Run, error) {
	found, err := s.runs(ctx, inView+` AND ?3 IN ('', agent) AND ?4 IN ('', conversation) AND ?5 IN ('', state) AND (NOT ?6 OR kind = 'task')
		ORDER BY number DESC LIMIT ?7`, v.with(f.Agent, f.Conversation, string(f.State), f.TasksOnly, f.Limit)...)
	for i := range found {
		found[i] = found[i].abridged()
	}
	return found, err
}

// add stores a new run, unless limit runs of its sort are in its state already.
func (s *Store) add(ctx context.Context, run Run, limit int, full error) error {
	return s.db.Write(ctx, func(conn *sqlite.Conn) error {
		alike, err := database.Int(conn, `SELECT count(*) FROM runs WHERE state = ? AND (kind = 'task') = ?`, string(run.State), run.Kind == kindTask)
		if err != nil {
			return err
		}
		if alike >= int64(limit) {
			return full
		}
		busy, err := database.Int(conn, `SELECT count(*) FROM runs WHERE conversation = ? AND (state IN ('queued', 'running') OR cut_off)`, run.Conversation)
		if err != nil {
			return err
		}
		if busy > 0 {
			return fmt.Errorf("%s is still working in that conversation; wait for the answer, or leave out conversation_id", run.Agent)
		}
		var started any
		if run.State == Running {
			started, run.Question = run.Started.UnixMilli(), redact.Clean(run.Question)
		}
		return database.Exec(conn, `INSERT INTO runs(id, kind, state, client, agent, root, conversation, question, created_ms, started_ms, timeout_seconds, session, host, token)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, run.ID, run.Kind, string(run.State), run.Client, run.Agent, run.Root,
			run.Conversation, run.Question, run.Created.UnixMilli(), started, run.timeoutSeconds, run.session, run.hostVersion, run.token)
	})
}

func (s *Store) noteSession(ctx context.Context, run Run) error {
	return s.exec(ctx, `UPDATE runs SET session = ?, host = ? WHERE id = ?`, run.session, run.hostVersion, run.ID)
}

// finish records how a run ended. Its texts are kept without their secrets.
func (s *Store) finish(ctx context.Context, run Run) error {
	rejected, _ := json.Marshal(run.Rejected)
	u := run.Usage
	return s.exec(ctx, `UPDATE runs SET state = ?, question = ?, answer = ?, error = ?, model = ?, finished_ms = ?, rejected = ?, session = ?, host = ?, cut_off = ?,
		input_tokens = ?, output_tokens = ?, reasoning_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?, cost = ? WHERE id = ?`,
		string(run.State), redact.Clean(run.Question), redact.Clean(run.Answer), redact.Clean(run.Error), run.Model, run.Finished.UnixMilli(), redact.Clean(string(rejected)), run.session, run.hostVersion, run.cutOff,
		u.Input, u.Output, u.Reasoning, u.CacheRead, u.CacheWrite, u.Cost, run.ID)
}

// maxRuns bounds the file however busy the team is.
const maxRuns = 50_000

func (s *Store) prune(ctx context.Context, keepDays int) error {
	return s.exec(ctx, `DELETE FROM runs WHERE finished_ms IS NOT NULL AND NOT cut_off AND (finished_ms < ? OR number <= (SELECT max(number) FROM runs) - ?)`,
		time.Now().AddDate(0, 0, -keepDays).UnixMilli(), maxRuns)
}
