package team

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/version"
	"github.com/pantheon/pantheon/internal/text/redact"
)

func (t *team) reportTools() []tool.Tool {
	spec := func(name, description string) tool.Spec {
		return tool.Spec{Name: name, Description: description, Scope: tool.Read, Hints: tool.Reads()}
	}
	return []tool.Tool{
		declare(spec("pantheon_status", "Show the service's version and uptime, the conversations that are running, and the length of the queue."), asTool(t.status)),
		declare(spec("pantheon_memory_query", "Search stored memories and the agents' past answers by their words, best match first."), asTool(t.queryMemory)),
		declare(spec("pantheon_config", "List the agents with their allowlists, and the service's settings. It holds no secret."), asTool(t.config)),
		declare(spec("pantheon_history", "List past conversations, config changes and recent audit entries, newest first."), asTool(t.history)),
		declare(spec("pantheon_metrics", "Total the cost, tokens, counts and durations of the team's work, by agent and by day."), asTool(t.metrics)),
	}
}

// report makes a value that a tool and a resource may share.
type report[A, R any] func(context.Context, *tool.Call, A) (R, error)

func asTool[A, R any](build report[A, R]) tool.Handler[A] {
	return func(ctx context.Context, call *tool.Call, args A) (tool.Result, error) {
		value, err := build(ctx, call, args)
		return tool.Object(value), err
	}
}

func asResource[A, R any](uri, name, description string, build report[A, R], args A) tool.Resource {
	return tool.Resource{URI: uri, Name: name, Description: description,
		Read: func(ctx context.Context, call *tool.Call, _ map[string]string) (string, error) {
			result, err := asTool(build)(ctx, call, args)
			return result.Text, err
		}}
}

func (t *team) resources() []tool.Resource {
	const listed = 50
	return []tool.Resource{
		asResource("pantheon://health", "health", "What pantheon_status gives, as JSON.", t.status, struct{}{}),
		asResource("pantheon://config/current", "config", "What pantheon_config gives, as JSON.", t.config, inRoot{}),
		asResource("pantheon://config/changelog", "changelog", "The commands that changed configs, as JSON.", t.changes, listed),
		asResource("pantheon://tasks/list", "tasks", "The newest tasks, as JSON.", t.listRuns, Filter{TasksOnly: true, Limit: listed}),
		asResource("pantheon://metrics/summary", "metrics", "What pantheon_metrics gives for 30 days, as JSON.", t.metrics, metricsArgs{Days: 30}),
		asResource("pantheon://memory/recent", "recent-memory", "The newest memories and answers, as JSON.", t.recentMemory, 20),
	}
}

type status struct {
	Version       string `json:"version"`
	UptimeSeconds int64  `json:"uptime_seconds"`
	QueueLength   int64  `json:"queue_length"`
	Running       int64  `json:"running"`
	Conversations []Run  `json:"running_conversations"` // those of them that the caller may see
}

func (t *team) status(ctx context.Context, call *tool.Call, _ struct{}) (status, error) {
	s := status{Version: version.Number(), UptimeSeconds: int64(time.Since(t.service.Started).Seconds())}
	active, err := rows(ctx, t.store, `SELECT state FROM runs WHERE state IN ('queued', 'running')`, database.FirstText)
	if err != nil {
		return s, err
	}
	for _, state := range active {
		if State(state) == Queued {
			s.QueueLength++
		} else {
			s.Running++
		}
	}
	s.Conversations, err = t.listRuns(ctx, call, Filter{State: Running, Limit: -1})
	return s, err
}

type config struct {
	Root    string                `json:"root,omitempty"` // "" when the agents are the global ones
	Agents  []Agent               `json:"agents"`
	Service servicestate.Settings `json:"service"`
}

func (t *team) config(_ context.Context, call *tool.Call, in inRoot) (config, error) {
	c := config{Service: t.service.Settings, Agents: []Agent{}}
	project, err := t.project(call, in)
	if err == nil {
		c.Root = showRoot(call, project)
	} else if !errors.Is(err, tool.ErrNoProject) {
		return c, err
	}
	agents, err := t.installation.Agents(project)
	for _, agent := range agents {
		if call.Caller.Agent == "" || call.Caller.Agent == agent.Name {
			c.Agents = append(c.Agents, agent)
		}
	}
	return c, err
}

// changes gives those to the global config, and those in the caller's roots.
func (t *team) changes(_ context.Context, call *tool.Call, limit int) ([]Change, error) {
	open, err := t.opens(call)
	if err != nil {
		return nil, err
	}
	all, err := t.installation.Changes()
	all = slices.DeleteFunc(all, func(c Change) bool { return c.Root != "" && !open(c.Root) })
	changes := []Change{}
	for _, change := range all[:min(limit, len(all))] {
		if change.Root != "" {
			change.Root = showRoot(call, change.Root)
		}
		for i, file := range change.Files {
			change.Files[i] = call.Display(file)
		}
		change.Command = redact.Clean(change.Command)
		changes = append(changes, change)
	}
	return changes, err
}

type historyArgs struct {
	Agent        string `json:"agent" desc:"Only this agent's conversations."`
	Conversation string `json:"conversation_id" desc:"Only this conversation."`
	Limit        int    `json:"limit" default:"10" min:"1" max:"100" desc:"How many of each kind. pantheon_task_status gives a conversation entry's whole text."`
}

type history struct {
	Conversations []Run         `json:"conversations"`
	Changes       []Change      `json:"config_changes"`
	Audit         []audit.Entry `json:"audit"`
}

func (t *team) history(ctx context.Context, call *tool.Call, args historyArgs) (h history, err error) {
	if h.Conversations, err = t.listRuns(ctx, call, Filter{Agent: args.Agent, Conversation: args.Conversation, Limit: args.Limit}); err != nil {
		return h, err
	}
	if h.Changes, err = t.changes(ctx, call, args.Limit); err != nil {
		return h, err
	}
	h.Audit, err = t.auditFor(ctx, call.Caller, args.Limit)
	return h, err
}

// auditFor gives a token its own entries. An admin token also learns who else called
// what, but not what was said, which may come from any root.
func (t *team) auditFor(ctx context.Context, caller tool.Caller, limit int) ([]audit.Entry, error) {
	filter := audit.Filter{Limit: limit}
	if !caller.Scope.Includes(tool.Admin) {
		filter.Client, filter.Token = caller.Client, caller.Token
	}
	entries, err := t.service.Audit.Recent(ctx, filter)
	for i := range entries {
		if entry := &entries[i]; caller.Token != "" && entry.Token != caller.Token {
			entry.Input, entry.Output = "", ""
			if entry.Method != string(mcp.MethodToolsCall) {
				entry.Target = "" // a URI names a file
			}
		}
	}
	return entries, err
}
