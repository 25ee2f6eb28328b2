package hostrun

import (
	"context"

	"github.com/tidwall/gjson"
)

// dialect is what differs between the HTTP APIs of OpenCode 1 and 2.
type dialect interface {
	config(ctx context.Context) (gjson.Result, error)
	agents(ctx context.Context) ([]Agent, error)
	// mcpServers returns once the tools of every server that starts can be called.
	mcpServers(ctx context.Context) ([]MCPServer, error)

	// create opens a session. An empty model leaves the choice to the config.
	create(ctx context.Context, agent, title string, model modelRef) (string, error)
	session(ctx context.Context, id string) (session, error)
	children(ctx context.Context, id string) ([]session, error)
	// run sends text to agent and returns its last message once the session is idle.
	run(ctx context.Context, id, agent, text string, model modelRef) (message, error)
	// latest is the assistant message that is being written, or was last.
	latest(ctx context.Context, id string) (message, error)
	// callFailed reports whether the host recorded a recent tool call as an error.
	callFailed(ctx context.Context, id, callID string) (bool, error)
	interrupt(ctx context.Context, id string) error
	// preventResume is Server.PreventResume.
	preventResume(ctx context.Context, id string) (string, error)

	// prompts lists what the host is waiting for a person to answer.
	prompts(ctx context.Context) ([]Prompt, error)
	// answer allows a prompt once, or rejects it with the reason.
	answer(ctx context.Context, prompt Prompt, allow bool, reason string) error

	delegation(agent, text string, model modelRef) ToolCall
}

type modelRef struct{ provider, id string }

func (m modelRef) String() string { return m.provider + "/" + m.id }

type session struct {
	id, parent string
	usage      Usage
}

func readSession(info gjson.Result) session {
	return session{id: info.Get("id").Str, parent: info.Get("parentID").Str, usage: Usage{
		Input:      info.Get("tokens.input").Int(),
		Output:     info.Get("tokens.output").Int(),
		Reasoning:  info.Get("tokens.reasoning").Int(),
		CacheRead:  info.Get("tokens.cache.read").Int(),
		CacheWrite: info.Get("tokens.cache.write").Int(),
		Cost:       info.Get("cost").Float(),
	}}
}

// message is one step of an agent.
type message struct {
	agent, model string
	text         string
	tools        []string
	failure      string
	usage        Usage // V1 only
}
