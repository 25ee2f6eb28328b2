package team

import (
	"context"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
)

type metricsArgs struct {
	Days int `json:"days" default:"30" min:"1" max:"3650" desc:"How many days, today included. Days are in UTC."`
}

// tally sums finished runs.
type tally struct {
	Agent      string `json:"agent,omitempty"`
	Day        string `json:"day,omitempty"`
	Runs       int64  `json:"runs"`
	Done       int64  `json:"done"`
	DurationMS int64  `json:"duration_ms"`
	hostrun.Usage
}

func (sum *tally) add(part tally) {
	sum.Runs, sum.Done, sum.DurationMS = sum.Runs+part.Runs, sum.Done+part.Done, sum.DurationMS+part.DurationMS
	sum.Usage = sum.Plus(part.Usage)
}

type metrics struct {
	Since   string  `json:"since"`
	Total   tally   `json:"total"`
	ByAgent []tally `json:"by_agent"`
	ByDay   []tally `json:"by_agent_and_day"`
	Note    string  `json:"note"`
}

func (t *team) metrics(ctx context.Context, call *tool.Call, args metricsArgs) (metrics, error) {
	since := now().Truncate(24*time.Hour).AddDate(0, 0, 1-args.Days)
	m := metrics{Since: since.Format(time.DateOnly), ByAgent: []tally{}, ByDay: []tally{},
		Note: "Tokens and cost are as OpenCode reported them; it gives a cost of 0 for a model that has no price. A subagent's use counts for the agent that was asked."}
	v, err := t.viewOf(ctx, call)
	if err != nil {
		return m, err
	}
	days, err := rows(ctx, t.store, `SELECT agent, date(created_ms / 1000, 'unixepoch') AS day, count(*) AS runs, sum(state = 'done') AS done,
		sum(iif(state = 'interrupted', 0, finished_ms - started_ms)) AS duration_ms, sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
		sum(reasoning_tokens) AS reasoning_tokens, sum(cache_read_tokens) AS cache_read_tokens, sum(cache_write_tokens) AS cache_write_tokens, sum(cost) AS cost
		FROM runs WHERE `+inView+` AND created_ms >= ?3 AND started_ms IS NOT NULL AND finished_ms IS NOT NULL GROUP BY agent, day ORDER BY agent, day`,
		func(row *sqlite.Stmt) tally {
			return tally{row.GetText("agent"), row.GetText("day"), row.GetInt64("runs"), row.GetInt64("done"), row.GetInt64("duration_ms"), scanUsage(row)}
		}, v.with(since.UnixMilli())...)
	for _, day := range days {
		if len(m.ByAgent) == 0 || m.ByAgent[len(m.ByAgent)-1].Agent != day.Agent {
			m.ByAgent = append(m.ByAgent, tally{Agent: day.Agent})
		}
		m.ByAgent[len(m.ByAgent)-1].add(day)
		m.Total.add(day)
		m.ByDay = append(m.ByDay, day)
	}
	return m, err
}
