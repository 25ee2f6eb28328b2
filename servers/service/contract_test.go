package service

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers"
)

// step is a tool and its arguments, or a URI. $GOAL is the newest goal's id.
type step struct{ target, arguments, want string }

func contract() map[string][]step {
	return map[string][]step{
		"memory": {
			{"memory_store", `{"value":"Orders ship on Tuesday 📦","key":"ship","session_id":"one"}`, `"stored"`},
			{"memory_store", `{"value":"Refunds take a week","key":"refund","session_id":"one"}`, `"id":2`},
			{"memory_store", `{"value":"x","nonsense":1}`, `unknown argument "nonsense"`},
			{"memory_recall", `{"key":"ship"}`, "Tuesday 📦"},
			{"memory_recall", `{"key":"none"}`, "null"},
			{"memory_search", `{"query":"when do orders ship?"}`, "Tuesday"},
			{"memory_search", `{}`, "query is required"},
			{"memory_serach", `{}`, `did you mean "memory_search"`},
			{"memory_list", `{"prefix":"ref"}`, "Refunds"},
			{"memory_update", `{"entry_id":"2","content":"Refunds take a day"}`, "updated"},
			{"memory_link", `{"from_id":"1","to_id":"2"}`, "references"},
			{"memory_traverse", `{"entry_id":"1"}`, "Refunds take a day"},
			{"memory_verify", `{"entry_id":"1"}`, `"verified":true`},
			{"memory_sessions", `{}`, "one"},
			{"memory_export", `{}`, "Tuesday"},
			{"memory_consolidate", `{}`, "0"},
			{"memory_store", `{"value":"First note","session_id":"two"}`, `"id":3`},
			{"memory_store", `{"value":"Second note","session_id":"two"}`, `"id":4`},
			{"memory_compress", `{"session_id":"two","compression_ratio":1}`, "5"},
			{"memory_expand", `{"entry_id":"5"}`, "2"},
			{"memory_stats", `{}`, "default"},
			{"memory_delete", `{"entry_id":"refund"}`, "deleted"},
			{"memory_cleanup", `{}`, "0"},
			{"memory_forget", `{"key":"ship"}`, "deleted"},
			{"code_index", `{}`, "1"},
			{"code_query", `{"query":"Checkout"}`, "shop.go"},
			{"code_neighbors", `{"entity_id":"Checkout"}`, "total"},
			{"pantheon://memory/sessions", "", "session"},
		},
		"persistence": {
			{"context_save", `{"slug":"cart","key":"phase:1","content":"half done","session_id":"ses_1"}`, "stored"},
			{"context_get", `{"slug":"cart","session_id":"ses_1"}`, "half done"},
			{"context_get", `{"slug":"cart","session_id":"ses_2"}`, "null"},
			{"goal_create", `{"title":"Ship it","session_id":"ses_1"}`, "Ship it"},
			{"goal_update", `{"goal_id":"$GOAL","expected_version":1,"title":"Ship it soon","session_id":"ses_1"}`, "soon"},
			{"goal_done", `{"goal_id":"$GOAL","expected_version":1,"session_id":"ses_1"}`, "version"},
			{"goal_done", `{"goal_id":"$GOAL","expected_version":2,"session_id":"ses_1"}`, "done"},
			{"goal_get", `{"session_id":"ses_1"}`, "done"},
		},
		"code-mode": {
			{"execute_code_script", `{"script_name":"hello.sh"}`, "is not approved"},
			{"approve_code_script", `{"script_name":"hello.sh"}`, "approved hello.sh"},
			{"execute_code_script", `{"script_name":"hello.sh","args":["$(you)"]}`, "hello $(you)"},
			{"execute_code_script", `{"script_name":"../hello.sh"}`, "INVALID_INPUT"},
			{"pantheon://code-mode/scripts", "", "hello.sh"},
			{"pantheon://code-mode/scripts/hello.sh", "", "echo"},
		},
		"resources": {
			{"pantheon://agents", "", "hermes"},
			{"pantheon://routing", "", "zeus"},
			{"pantheon://deepwork/cart", "", "Count the items"},
			{"pantheon://memory-bank/notes/día uno.md", "", "Decided"},
			{"pantheon://memory-bank/../../shop.go", "", "traversal"},
			{"pantheon://nothing", "", "not found"},
		},
		"vision": {
			{"vision_describe", `{"path":"shot.png"}`, "30"},
			{"vision_ocr", `{"path":"shop.go"}`, "is not a PNG"},
			{"vision_analyze", `{"path":"shot.png"}`, `"width":30`},
		},
	}
}

func sampleImage(t testing.TB) string {
	var encoded bytes.Buffer
	must(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 30, 20))))
	return encoded.String()
}

func sampleProject(t *testing.T) paths.Env {
	env := tooltest.Env(t)
	for name, text := range map[string]string{
		"shop.go":                                "package shop\n\nfunc Checkout() int { return total() }\n\nfunc total() int { return 1 }\n",
		"shot.png":                               sampleImage(t),
		".pantheon/code-mode/hello.sh":           "echo hello \"$1\"\n",
		".pantheon/deepwork/cart/PLAN.md":        "Count the items.\n",
		".pantheon/memory-bank/notes/día uno.md": "Decided.\n",
	} {
		write(t, filepath.Join(env.Dir, name), text)
	}
	return env
}

type conversation interface {
	request(method, params string) gjson.Result
}

func TestEveryTransportKeepsTheToolContract(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the sample script needs a shell")
	}
	overHTTP := func(t *testing.T, env paths.Env, server tool.Server) *client {
		f := startIn(t, env)
		f.fullToolset()
		return f.local("/mcp/"+server.Name).with(RootHeader, "project")
	}
	for _, server := range servers.Catalog() {
		t.Run(server.Name, func(t *testing.T) {
			t.Parallel()
			steps := contract()[server.Name]
			for _, name := range server.ToolNames(tool.Full) {
				if !slices.ContainsFunc(steps, func(s step) bool { return s.target == name }) {
					t.Errorf("the contract does not call %s", name)
				}
			}
			project := func(t *testing.T) paths.Env {
				if server.Name == "vision" {
					return sampleProject(t).With("PATH=") // tesseract is slow, and would find no text
				}
				return sampleProject(t)
			}
			env := project(t)
			want := follow(t, env, steps, pipeTo(t, func(ctx context.Context, in io.Reader, out io.Writer) error {
				return servers.Stdio{In: in, Out: out, Env: env, Options: tool.Options{Toolset: tool.Full}}.Serve(ctx, server)
			}).greeted())
			for name, connect := range map[string]func(*testing.T, paths.Env) conversation{
				"session": func(t *testing.T, env paths.Env) conversation { return overHTTP(t, env, server).inSession() },
				"stateless": func(t *testing.T, env paths.Env) conversation {
					c := overHTTP(t, env, server)
					c.stateless = true
					return c
				},
				"peer": func(t *testing.T, env paths.Env) conversation {
					c := overHTTP(t, env, server)
					return bridge(t, env, servicestate.TrustedPeer{Peer: servicestate.Peer{URL: c.url, Root: "project"}, Token: c.bearer()}).greeted()
				},
			} {
				t.Run(name, func(t *testing.T) {
					env := project(t)
					for i, got := range follow(t, env, steps, connect(t, env)) {
						// A peer's images are read, and so refused, on this side.
						if got != want[i] && (name != "peer" || !strings.Contains(got, "is not a PNG")) {
							t.Errorf("over HTTP:\n%s\non stdio:\n%s", got, want[i])
						}
					}
				})
			}
		})
	}
}

// follow returns each answer without what differs from run to run, and with paths spelt from their roots.
func follow(t *testing.T, env paths.Env, steps []step, c conversation) (answers []string) {
	t.Helper()
	home, _ := env.Home()
	rooted := strings.NewReplacer(env.Dir+"/", "project:", env.Dir, "project:.", home+"/", "home:")
	id := regexp.MustCompile(`\b[0-9a-f]{32}\b`)
	varying := regexp.MustCompile(id.String() + `|\d{4}-\d\d-\d\d[T ][\d:.+Z]+|\b1\d{9,}(\.\d+)?|(_ms|size_bytes|size)\\?":\\?"?[\d.]+`)
	keep := func(parts ...gjson.Result) string {
		var text string
		for _, part := range parts {
			text += part.Raw
		}
		answers = append(answers, varying.ReplaceAllString(rooted.Replace(text), "…"))
		return text
	}
	keep(c.request("tools/list", "{}").Get("result.tools"), c.request("resources/list", "{}").Get("result.resources"),
		c.request("resources/templates/list", "{}").Get("result.resourceTemplates"))
	var goal string
	for _, s := range steps {
		if s.arguments == "" {
			reply := c.request("resources/read", `{"uri":"`+s.target+`"}`)
			if s.want == "traversal" { // the same sentence is the content, or in the stateless protocol an error
				wantAll(t, keep(reply.Get("result.contents.0.text"), reply.Get("error.message")), s.want)
			} else {
				wantAll(t, keep(reply.Get("result.contents"), reply.Get("error.message")), s.want)
			}
			continue
		}
		result := c.request("tools/call", callParams(s.target, strings.ReplaceAll(s.arguments, "$GOAL", goal))).Get("result")
		if text := keep(result.Get("content"), result.Get("structuredContent"), result.Get("isError")); s.target == "goal_create" {
			goal = id.FindString(text)
		}
		if text := result.Get("content.0.text").Str; !strings.Contains(text, s.want) {
			t.Errorf("%s %s: want %q in %s", s.target, s.arguments, s.want, text)
		}
	}
	return answers
}
