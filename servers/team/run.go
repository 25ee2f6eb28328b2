package team

import (
	"encoding/json"
	"fmt"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// State is how far a run has come.
type State string

// The states of a run. All after Running are final.
const (
	Queued      State = "queued"
	Running     State = "running"
	Done        State = "done"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted" // the service stopped or crashed
)

// States names them all.
func States() []string {
	return []string{string(Queued), string(Running), string(Done), string(Failed), string(Cancelled), string(Interrupted)}
}

// Final reports whether nothing more will happen to a run in this state.
func (s State) Final() bool { return s != Queued && s != Running }

// The kinds of run.
const (
	kindAsk    = "ask"
	kindReview = "review"
	kindTask   = "task"
)

// Run is one question or task for one agent, and what came of it.
type Run struct {
	ID           string    `json:"id"`
	Kind         string    `json:"kind"`
	State        State     `json:"state"`
	Client       string    `json:"client"`
	Agent        string    `json:"agent"`
	Root         string    `json:"root"`
	Conversation string    `json:"conversation_id"` // the id of the run that began it
	Question     string    `json:"question"`
	Answer       string    `json:"answer"`
	Error        string    `json:"error,omitempty"`
	Model        string    `json:"model,omitempty"`
	Created      time.Time `json:"created_at"`
	Started      time.Time `json:"started_at,omitzero"`
	Finished     time.Time `json:"finished_at,omitzero"`

	Usage    hostrun.Usage    `json:"usage"`
	Rejected []hostrun.Prompt `json:"rejected_prompts,omitempty"`

	token          string // the caller's; "" for the owner, and in runs from format 1
	timeoutSeconds int
	session        string // the host's
	hostVersion    int    // the major version that holds the session
	cutOff         bool   // the host died at work, and may take it up again
}

const runColumns = `id, kind, state, client, agent, root, conversation, question, answer, error, model,
	created_ms, started_ms, finished_ms, input_tokens, output_tokens, reasoning_tokens, cache_read_tokens,
	cache_write_tokens, cost, rejected, timeout_seconds, session, host, token`

func scanRun(row *sqlite.Stmt) Run {
	run := Run{
		ID: row.GetText("id"), Kind: row.GetText("kind"), State: State(row.GetText("state")),
		Client: row.GetText("client"), Agent: row.GetText("agent"), Root: row.GetText("root"),
		Conversation: row.GetText("conversation"), Question: row.GetText("question"), Answer: row.GetText("answer"),
		Error: row.GetText("error"), Model: row.GetText("model"), Usage: scanUsage(row),
		Created: scanTime(row, "created_ms"), Started: scanTime(row, "started_ms"), Finished: scanTime(row, "finished_ms"),
		timeoutSeconds: int(row.GetInt64("timeout_seconds")), session: row.GetText("session"), hostVersion: int(row.GetInt64("host")),
		token: row.GetText("token"),
	}
	_ = json.Unmarshal([]byte(row.GetText("rejected")), &run.Rejected) // we wrote it
	return run
}

func scanUsage(row *sqlite.Stmt) hostrun.Usage {
	return hostrun.Usage{
		Input: row.GetInt64("input_tokens"), Output: row.GetInt64("output_tokens"), Reasoning: row.GetInt64("reasoning_tokens"),
		CacheRead: row.GetInt64("cache_read_tokens"), CacheWrite: row.GetInt64("cache_write_tokens"), Cost: row.GetFloat("cost"),
	}
}

func scanTime(row *sqlite.Stmt, column string) time.Time {
	if row.IsNull(column) {
		return time.Time{}
	}
	return time.UnixMilli(row.GetInt64(column)).UTC()
}

// now is as exact as what is stored.
func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Masked is the run without the secrets in its question, which a waiting task keeps whole.
func (r Run) Masked() Run {
	r.Question = redact.Clean(r.Question)
	return r
}

// duration is how long the agent worked.
func (r Run) duration() time.Duration { return r.Finished.Sub(r.Started) }

// abridged is a run as lists show it.
func (r Run) abridged() Run {
	r.Question, r.Answer = abridge(r.Question), abridge(r.Answer)
	return r
}

func abridge(text string) string {
	if start := fmt.Sprintf("%.400s", text); len(start) < len(text) {
		return start + "…"
	}
	return text
}
