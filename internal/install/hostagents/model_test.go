package hostagents_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// turn is a request to the model: the user's words as JSON, and the results of its calls so far.
type turn struct {
	body, user     string
	tools, results []string
}

type call struct {
	name      string
	arguments object
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

// startModel speaks the protocols of all three hosts. A script that gives no call ends the turn.
func startModel(t *testing.T, script func(turn) *call) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		get := gjson.ParseBytes(data).Get
		ask := func(user, tools, results string) *call {
			return script(turn{string(data), get(user).Raw, texts(get(tools)), texts(get(results))})
		}
		var events []object
		switch {
		case strings.HasSuffix(r.URL.Path, "/messages"):
			events = anthropic(ask(`messages.#(role=="user")#`, "tools.#.name", `messages.#.content|@flatten|#(type=="tool_result")#`))
		case strings.HasSuffix(r.URL.Path, "/chat/completions"):
			events = openAI(ask(`messages.#(role=="user")#`, "tools.#.function.name", `messages.#(role=="tool")#.content`))
		case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
			events = google(ask(`contents.#(role=="user")#`, "tools.0.functionDeclarations.#.name", `contents.#.parts|@flatten|#.functionResponse`))
		default:
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			if kind, named := event["type"]; named {
				fmt.Fprintf(w, "event: %s\n", kind)
			}
			fmt.Fprintf(w, "data: %s\n\n", encoded(event))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func encoded(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func anthropic(c *call) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if c != nil {
		block, stop = object{"type": "tool_use", "id": rand.Text(), "name": c.name, "input": object{}}, "tool_use"
		delta = object{"type": "input_json_delta", "partial_json": encoded(c.arguments)}
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": rand.Text(), "type": "message", "role": "assistant", "model": "scripted", "content": []object{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func openAI(c *call) []object {
	delta, finish := object{"role": "assistant", "content": "done"}, "stop"
	if c != nil {
		function := object{"name": c.name, "arguments": encoded(c.arguments)}
		delta, finish = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": rand.Text(), "type": "function", "function": function}}}, "tool_calls"
	}
	return []object{
		{"id": "reply", "model": "scripted", "choices": []object{{"index": 0, "delta": delta}}},
		{"id": "reply", "model": "scripted", "choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}},
	}
}

func google(c *call) []object {
	part := object{"text": "done"}
	if c != nil {
		part = object{"functionCall": object{"name": c.name, "args": c.arguments}}
	}
	return []object{{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}}
}
