package hostrun

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/permissions"
)

// v2 speaks to OpenCode 2.x.
type v2 struct{ api }

// registryDelay covers the 100 ms by which a server's tools trail its "connected" status.
const registryDelay = 500 * time.Millisecond

func (h v2) config(ctx context.Context) (gjson.Result, error) { return h.get(ctx, "/api/config") }

func (h v2) agents(ctx context.Context) ([]Agent, error) {
	reply, err := h.get(ctx, "/api/agent")
	return each(reply.Get("data"), func(a gjson.Result) Agent {
		return Agent{
			Name: a.Get("id").Str, Mode: a.Get("mode").Str, Hidden: a.Get("hidden").Bool(),
			Rules: each(a.Get("permissions"), func(r gjson.Result) permissions.Rule {
				return newRule(r.Get("action"), r.Get("resource"), r.Get("effect"))
			}),
		}
	}), err
}

func (h v2) mcpServers(ctx context.Context) ([]MCPServer, error) {
	// The list stays empty until something else has loaded the project.
	if _, err := h.agents(ctx); err != nil {
		return nil, err
	}
	for {
		reply, err := h.get(ctx, "/api/mcp")
		servers := each(reply.Get("data"), func(s gjson.Result) MCPServer {
			return MCPServer{s.Get("name").Str, s.Get("status.status").Str, s.Get("status.error").Str}
		})
		if err != nil || len(servers) == 0 {
			return nil, err
		}
		if !slices.ContainsFunc(servers, func(s MCPServer) bool { return s.Status == "pending" }) {
			return servers, process.Sleep(ctx, registryDelay)
		}
		if err := process.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

func (h v2) create(ctx context.Context, agent, title string, model modelRef) (string, error) {
	body := object{"title": title, "agent": agent}
	if model.id != "" {
		body["model"] = object{"providerID": model.provider, "id": model.id}
	}
	reply, err := h.post(ctx, "/api/session", body)
	return reply.Get("data.id").Str, err
}

func (h v2) session(ctx context.Context, id string) (session, error) {
	reply, err := h.get(ctx, "/api/session/"+id)
	return readSession(reply.Get("data")), err
}

func (h v2) children(ctx context.Context, id string) (all []session, _ error) {
	const page = 200
	for query := "parentID=" + id; ; {
		reply, err := h.get(ctx, fmt.Sprintf("/api/session?limit=%d&%s", page, query))
		found := each(reply.Get("data"), readSession)
		all = append(all, found...)
		if len(found) < page {
			return all, err
		}
		query = "cursor=" + url.QueryEscape(reply.Get("cursor.next").Str)
	}
}

// run ignores agent and model: a session keeps those that it was created with.
func (h v2) run(ctx context.Context, id, _, text string, _ modelRef) (message, error) {
	if _, err := h.post(ctx, "/api/session/"+id+"/prompt", object{"text": text}); err != nil {
		return message{}, err
	}
	if _, err := h.post(ctx, "/api/experimental/session/"+id+"/wait", object{}); err != nil {
		return message{}, err
	}
	return h.latest(ctx, id)
}

// recent lists a session's last few entries, newest first.
func (h v2) recent(ctx context.Context, id string) ([]gjson.Result, error) {
	reply, err := h.get(ctx, "/api/session/"+id+"/message?order=desc&limit=5")
	return reply.Get("data").Array(), err
}

func (h v2) latest(ctx context.Context, id string) (read message, _ error) {
	entries, err := h.recent(ctx, id)
	for _, entry := range entries {
		if failure := entry.Get("error"); failure.IsObject() {
			read.failure = describeError(failure)
		}
		switch entry.Get("type").Str {
		case "idle":
			if outcome := entry.Get("outcome").Str; outcome != "succeeded" && read.failure == "" {
				read.failure = "the run " + outcome
			}
		case "assistant":
			read.agent = entry.Get("agent").Str
			read.model = entry.Get("model.providerID").Str + "/" + entry.Get("model.id").Str
			read.text = strings.Join(texts(entry.Get(`content.#(type=="text")#.text`)), "\n")
			read.tools = texts(entry.Get(`content.#(type=="tool")#.name`))
			return read, nil
		case "user": // anything older answers another question
			return read, nil
		}
	}
	return read, err
}

func (h v2) callFailed(ctx context.Context, id, callID string) (bool, error) {
	entries, err := h.recent(ctx, id)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		for _, part := range entry.Get("content").Array() {
			if part.Get("id").Str == callID {
				return part.Get("state.status").Str == "error" || part.Get("state.metadata.error").Bool(), nil
			}
		}
	}
	return false, fmt.Errorf("OpenCode has no record of the call %s", callID)
}

func (h v2) interrupt(ctx context.Context, id string) error {
	if _, err := h.post(ctx, "/api/session/"+id+"/interrupt", object{}); err != nil {
		return err
	}
	_, err := h.post(ctx, "/api/experimental/session/"+id+"/wait", object{})
	return err
}

// preventResume replaces the session by a copy. V2 marks a session while it works, and
// an interrupt clears that mark only in the process that set it.
func (h v2) preventResume(ctx context.Context, id string) (string, error) {
	// Without a copy, the work must still not resume.
	fork, _ := h.post(ctx, "/api/session/"+id+"/fork", object{})
	_, err := h.send(ctx, http.MethodDelete, "/api/session/"+id, nil)
	if refused, ok := errors.AsType[*RefusedError](err); ok && refused.Status == http.StatusNotFound {
		err = nil
	}
	return fork.Get("data.id").Str, err
}

func (h v2) prompts(ctx context.Context) ([]Prompt, error) {
	asked, err := h.get(ctx, "/api/permission/request")
	if err != nil {
		return nil, err
	}
	forms, err := h.get(ctx, "/api/form")
	return append(each(asked.Get("data"), func(p gjson.Result) Prompt {
		return Prompt{Action: p.Get("action").Str, Resources: texts(p.Get("resources")), id: p.Get("id").Str, session: p.Get("sessionID").Str}
	}), each(forms.Get("data"), readQuestion)...), err
}

func (h v2) answer(ctx context.Context, prompt Prompt, allow bool, reason string) (err error) {
	base := "/api/session/" + prompt.session
	switch {
	case prompt.isQuestion:
		_, err = h.send(ctx, http.MethodDelete, base+"/form/"+prompt.id+"?message="+url.QueryEscape(reason), nil)
	case allow:
		_, err = h.post(ctx, base+"/permission/"+prompt.id+"/reply", object{"decision": "once"})
	default:
		_, err = h.post(ctx, base+"/permission/"+prompt.id+"/reply", object{"decision": "reject", "message": reason})
	}
	return err
}

func (v2) delegation(agent, text string, model modelRef) ToolCall {
	return ToolCall{Name: "subagent", Arguments: object{
		"agent": agent, "description": "probe", "prompt": text, "model": model.String(),
	}}
}
