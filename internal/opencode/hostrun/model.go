package hostrun

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

var scriptedModel = modelRef{provider: "pantheon", id: "scripted"}

// Turn is one request that a host makes of the model.
type Turn struct {
	Session string
	Tools   []string // the functions on offer, sorted
	System  string
	User    []string // the user's messages, oldest first
	Results []string // of the tool calls since the user's last message
	Body    json.RawMessage
}

// ToolCall is a function call that the model makes.
type ToolCall struct {
	Name      string
	Arguments any // sent as JSON
	id        string
}

// Reply is the model's side of a Turn: a call if there is one, else text.
type Reply struct {
	Text                      string
	Call                      ToolCall
	InputTokens, OutputTokens int
	Status                    int // when set, the request fails with it and with Text
}

// Script decides each reply. It may block; ctx ends when the host hangs up.
type Script func(ctx context.Context, turn Turn) Reply

// Model is an OpenAI-compatible endpoint on loopback that follows a Script.
type Model struct {
	url    string
	ref    modelRef
	script Script
	server *http.Server
}

// StartModel starts a Model. Close it when done.
func StartModel(script Script) (*Model, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot start the scripted model: %w", err)
	}
	m := &Model{url: "http://" + listener.Addr().String(), ref: scriptedModel, script: script}
	m.server = &http.Server{Handler: http.HandlerFunc(m.serve), ReadHeaderTimeout: 10 * time.Second}
	go m.server.Serve(listener) //nolint:errcheck // it ends with Close
	return m, nil
}

// Close stops the model and ends the context of every running script.
func (m *Model) Close() { _ = m.server.Close() }

// Attach returns env set up so that a host has this model as its only one,
// at one dollar for a million tokens, and does not use the network.
func (m *Model) Attach(env paths.Env) paths.Env {
	env = withSetting(env, object{
		"npm":     "@ai-sdk/openai-compatible",
		"options": object{"baseURL": m.url + "/v1", "apiKey": "unused"},
		"models": object{scriptedModel.id: object{
			"tool_call": true,
			"limit":     object{"context": 1_000_000, "output": 4096},
			"cost":      object{"input": 1, "output": 1},
		}},
	}, "provider", m.ref.provider)
	env = withSetting(env, []string{m.ref.provider}, "enabled_providers")
	env = withSetting(env, m.ref.String(), "model")
	env = withSetting(env, false, "snapshot")
	env = withSetting(env, "disabled", "share")
	env = env.With("npm_config_offline=true", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")
	// Whatever those switches miss is sent to the model as a proxy, and refused.
	for _, pair := range [][2]string{{"HTTP_PROXY", m.url}, {"HTTPS_PROXY", m.url}, {"NO_PROXY", "127.0.0.1,localhost,::1"}} {
		env = env.With(pair[0]+"="+pair[1], strings.ToLower(pair[0])+"="+pair[1])
	}
	return env
}

// withSetting adds to the config layer that comes from the environment, and keeps what is in it.
func withSetting(env paths.Env, value any, keys ...string) paths.Env {
	const variable = "OPENCODE_CONFIG_CONTENT"
	path := make([]string, len(keys))
	for i, key := range keys {
		path[i] = ":" + gjson.Escape(key) // the colon keeps a key of digits from making an array
	}
	content := jsonc.ToJSON([]byte(cmp.Or(env.Get(variable), "{}")))
	if !gjson.ValidBytes(content) {
		return env // for the host to refuse
	}
	content, _ = sjson.SetBytes(content, strings.Join(path, "."), value)
	return env.With(variable + "=" + string(content))
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	if r.RequestURI != "/v1/chat/completions" {
		http.Error(w, "this run of OpenCode has no network", http.StatusForbidden)
		return
	}
	body, err := textfile.ReadAll(r.Body, "the model request", maxReplyBytes)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	turn := readTurn(body)
	// Not X-Session-Id, in which a V2 subagent sends its parent's.
	turn.Session = r.Header.Get("X-Opencode-Session-Id")
	m.script(r.Context(), turn).write(w)
}

func readTurn(body []byte) Turn {
	turn := Turn{Body: body, Tools: texts(gjson.GetBytes(body, "tools.#.function.name"))}
	slices.Sort(turn.Tools)
	for _, m := range gjson.GetBytes(body, "messages").Array() {
		text := textOf(m)
		switch m.Get("role").Str {
		case "system":
			turn.System += text + "\n"
		case "user":
			turn.User, turn.Results = append(turn.User, text), nil
		case "tool":
			turn.Results = append(turn.Results, text)
		}
	}
	return turn
}

func textOf(message gjson.Result) string {
	if content := message.Get("content"); content.IsArray() {
		return strings.Join(texts(content.Get("#.text")), "\n")
	}
	return message.Get("content").Str
}

func (t Turn) resultOf(callID string) string {
	return textOf(gjson.GetBytes(t.Body, `messages.#(tool_call_id=="`+callID+`")`))
}

func (r Reply) write(w http.ResponseWriter) {
	if r.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(r.Status)
		_ = json.NewEncoder(w).Encode(object{"error": object{"message": r.Text}}) // the host may have hung up
		return
	}
	delta, finish := object{"role": "assistant", "content": r.Text}, "stop"
	if r.Call.Name != "" {
		arguments, _ := json.Marshal(r.Call.Arguments)
		function := object{"name": r.Call.Name, "arguments": string(arguments)}
		delta["tool_calls"] = []object{{"index": 0, "id": r.Call.identified().id, "type": "function", "function": function}}
		finish = "tool_calls"
	}
	usage := object{"prompt_tokens": r.InputTokens, "completion_tokens": r.OutputTokens, "total_tokens": r.InputTokens + r.OutputTokens}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []object{
		{"choices": []object{{"index": 0, "delta": delta}}},
		{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}, "usage": usage},
	} {
		chunk["id"], chunk["model"] = "reply", scriptedModel.id
		data, _ := json.Marshal(chunk)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// identified gives a call the id by which the host will record it, unless it has one.
func (c ToolCall) identified() ToolCall {
	if c.id == "" {
		c.id = "call_" + rand.Text()
	}
	return c
}
