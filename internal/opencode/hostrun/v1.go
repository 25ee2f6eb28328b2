package hostrun

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/permissions"
)

// v1 speaks to OpenCode 1.x.
type v1 struct{ api }

func (h v1) config(ctx context.Context) (gjson.Result, error) { return h.get(ctx, "/config") }

func (h v1) agents(ctx context.Context) ([]Agent, error) {
	reply, err := h.get(ctx, "/agent")
	return each(reply, func(a gjson.Result) Agent {
		return Agent{
			Name: a.Get("name").Str, Mode: a.Get("mode").Str, Hidden: a.Get("hidden").Bool(),
			Rules: each(a.Get("permission"), func(r gjson.Result) permissions.Rule {
				return newRule(r.Get("permission"), r.Get("pattern"), r.Get("action"))
			}),
		}
	}), err
}

func (h v1) mcpServers(ctx context.Context) (servers []MCPServer, _ error) {
	reply, err := h.get(ctx, "/mcp")
	for name, state := range reply.Map() {
		servers = append(servers, MCPServer{name, state.Get("status").Str, state.Get("error").Str})
	}
	return servers, err
}

func (h v1) create(ctx context.Context, agent, title string, _ modelRef) (string, error) {
	reply, err := h.post(ctx, "/session", object{"title": title, "agent": agent})
	return reply.Get("id").Str, err
}

func (h v1) session(ctx context.Context, id string) (session, error) {
	reply, err := h.get(ctx, "/session/"+id)
	return readSession(reply), err
}

func (h v1) children(ctx context.Context, id string) ([]session, error) {
	reply, err := h.get(ctx, "/session/"+id+"/children")
	return each(reply, readSession), err
}

func (h v1) run(ctx context.Context, id, agent, text string, model modelRef) (message, error) {
	// Without its agent, a message in any session goes to the default one.
	body := object{"agent": agent, "parts": []object{{"type": "text", "text": text}}}
	if model.id != "" {
		body["model"] = object{"providerID": model.provider, "modelID": model.id}
	}
	reply, err := h.post(ctx, "/session/"+id+"/message", body)
	return h.message(reply), err
}

func (h v1) latest(ctx context.Context, id string) (message, error) {
	reply, err := h.get(ctx, "/session/"+id+"/message?limit=1")
	return h.message(reply.Get(`#(info.role=="assistant")`)), err
}

func (v1) message(m gjson.Result) message {
	read := message{
		agent: m.Get("info.agent").Str,
		model: m.Get("info.providerID").Str + "/" + m.Get("info.modelID").Str,
		text:  strings.Join(texts(m.Get(`parts.#(type=="text")#.text`)), "\n"),
		tools: texts(m.Get(`parts.#(type=="tool")#.tool`)),
		usage: readSession(m.Get("info")).usage,
	}
	if failure := m.Get("info.error"); failure.IsObject() {
		read.failure = describeError(failure)
	}
	return read
}

func (h v1) callFailed(ctx context.Context, id, callID string) (bool, error) {
	reply, err := h.get(ctx, "/session/"+id+"/message?limit=3")
	if err != nil {
		return false, err
	}
	for _, part := range reply.Get("#.parts|@flatten").Array() {
		if part.Get("callID").Str == callID {
			// A call to a hidden tool is recorded as a successful one to "invalid".
			return part.Get("state.status").Str == "error" || part.Get("tool").Str == "invalid", nil
		}
	}
	return false, fmt.Errorf("OpenCode has no record of the call %s", callID)
}

func (h v1) interrupt(ctx context.Context, id string) error {
	_, err := h.post(ctx, "/session/"+id+"/abort", object{})
	return err
}

// preventResume has nothing to do: V1 never resumes.
func (v1) preventResume(_ context.Context, id string) (string, error) { return id, nil }

func (h v1) prompts(ctx context.Context) ([]Prompt, error) {
	asked, err := h.get(ctx, "/permission")
	if err != nil {
		return nil, err
	}
	questions, err := h.get(ctx, "/question")
	return append(each(asked, func(p gjson.Result) Prompt {
		return Prompt{Action: p.Get("permission").Str, Resources: texts(p.Get("patterns")), id: p.Get("id").Str, session: p.Get("sessionID").Str}
	}), each(questions, readQuestion)...), err
}

func (h v1) answer(ctx context.Context, prompt Prompt, allow bool, reason string) (err error) {
	switch {
	case prompt.isQuestion:
		// Rejecting a question would end the turn with no answer.
		_, err = h.post(ctx, "/question/"+prompt.id+"/reply", object{"answers": [][]string{{reason}}})
	case allow:
		_, err = h.post(ctx, "/permission/"+prompt.id+"/reply", object{"reply": "once"})
	default:
		_, err = h.post(ctx, "/permission/"+prompt.id+"/reply", object{"reply": "reject", "message": reason})
	}
	return err
}

func (v1) delegation(agent, text string, _ modelRef) ToolCall {
	return ToolCall{Name: "task", Arguments: object{"subagent_type": agent, "description": "probe", "prompt": text}}
}
