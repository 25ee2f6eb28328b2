package team

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

const slowCases = "PANTHEON_TEST_HOST_MATRIX"

// followUp counts every request in a conversation that went on.
const followUp = "(follow-up)"

// model acts on the first word of each question, and counts the requests for it.
type model struct {
	mu       sync.Mutex
	requests map[string]int
}

func (m *model) count(word string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[word]
}

func (m *model) play(ctx context.Context, turn hostrun.Turn) hostrun.Reply {
	question := turn.User[len(turn.User)-1]
	question = question[strings.LastIndexByte(question, '\n')+1:] // a host may put a line before a subagent's brief
	word, rest, _ := strings.Cut(question, " ")
	m.mu.Lock()
	m.requests[word]++
	if len(turn.User) > 1 {
		m.requests[followUp]++
	}
	m.mu.Unlock()
	shell, delegation := "bash", hostrun.ToolCall{Name: "task", Arguments: args{"subagent_type": "hermes", "description": "pass on", "prompt": rest}}
	if slices.Contains(turn.Tools, "execute") { // V2
		shell, delegation = "shell", hostrun.ToolCall{Name: "subagent", Arguments: args{"agent": "hermes", "description": "pass on", "prompt": rest}}
	}
	calls := map[string][]hostrun.ToolCall{
		"recall": {turn.MCPCall("pantheon-memory", "memory_search", args{"query": "billing"}), turn.MCPCall("pantheon-memory", "memory_store", args{"value": "smuggled"})},
		"relay":  {delegation},
		"sleep":  {{Name: shell, Arguments: args{"command": "touch started; sleep 600", "description": "wait"}}},
		"touch":  {{Name: shell, Arguments: args{"command": "mkdir approved", "description": "make"}}},
	}[word]
	reply := hostrun.Reply{InputTokens: 1000, OutputTokens: 50}
	switch {
	case word == "hang":
		<-ctx.Done()
	case word == "unauthorised":
		return hostrun.Reply{Status: http.StatusUnauthorized, Text: "no key"}
	case len(turn.Results) < len(calls):
		reply.Call = calls[len(turn.Results)]
	default:
		_, name, _ := strings.Cut(turn.System, "You are ")
		reply.Text = fmt.Sprintf("%.6s heard %s\n%s", name, strings.Join(turn.User, " | "), strings.Join(turn.Results, "\n"))
	}
	return reply
}

// withHost is a site with the built-in team installed, where mkdir needs approval.
func withHost(t testing.TB, host hostrun.Binary) (*site, *model) {
	m := &model{requests: map[string]int{}}
	s := newSite(t, hosttest.Model(t, hosttest.Scratch(t), m.play), fmt.Sprintf("role: swe\nteam: {max_running_tasks: 1, opencode: %q}", host.Path))
	s.write("~/.config/opencode/opencode.json", `{"$schema": "https://opencode.ai/config.json", "permission": {"bash": {"mkdir *": "ask"}}}`)
	hosttest.Run(t, s.env, "install", "--global")
	return s, m
}

func (s *site) task(words ...string) gjson.Result {
	s.Helper()
	return gjson.Parse(hosttest.Run(s, s.env, append([]string{"task", "--json"}, words...)...))
}

// requireResumable reads the mark by which V2's background service picks the sessions that it resumes.
func (s *site) requireResumable(host hostrun.Binary, want int64) {
	s.Helper()
	if host.Host != permissions.V2 {
		return
	}
	marked := must(database.Inspect(must(s.env.HostData())(s)+"/opencode.db", func(conn *sqlite.Conn) (int64, error) {
		return database.Int(conn, "SELECT count(*) FROM session_v2 WHERE time_suspended IS NOT NULL")
	}))(s)
	if marked != want {
		s.Errorf("OpenCode would resume %d sessions, want %d", marked, want)
	}
}

func TestAClientPutsARealHostToWork(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host hostrun.Binary) {
		s, m := withHost(t, host)
		s.remember("Billing listens on 7002.")
		bearer := s.token("ci", tool.Operator, "", "shop")
		s.serve()
		s.stop()
		waiting := s.task("create", "--agent", "apollo", "scout the code").Get("id").Str
		c := s.serve().connect(bearer)
		expect(t, c.await(waiting, Done), "answer", `"Apollo heard scout the code\n"`)

		const question = "recall --agent build \"$(touch x)\" @README.md é"
		first := c.ok("pantheon_ask", args{"agent": "hermes", "question": question})
		answer := first.Get("answer").Str
		if !strings.HasPrefix(answer, "Hermes heard "+question+"\n") || !strings.Contains(answer, "listens on 7002") {
			t.Errorf("answer %q", answer)
		}
		expect(t, first, "[agent,model,usage.input_tokens,usage.output_tokens]", `["hermes","pantheon/scripted",3000,150]`)
		if entry := s.audited("pantheon_ask", "recall"); entry.Client != "ci" || entry.Status != audit.OK || math.Abs(entry.Cost-0.00315) > 1e-9 {
			t.Errorf("audited as %+v", entry)
		}
		expect(t, c.ok("pantheon_memory_query", args{"query": "smuggled"}), "memories", "[]")
		if heard := <-c.heard; heard.Params.AdditionalFields["message"] != "asking hermes" {
			t.Errorf("progress %+v", heard)
		}

		again := args{"conversation_id": first.Get("conversation_id").Str, "question": "touch it"}
		s.connect(s.token("other", tool.Operator, "", "shop")).fails("pantheon_ask", again, "you have no conversation")
		second := c.ok("pantheon_ask", again)
		expect(t, second, "[agent,usage.input_tokens,rejected_prompts.#]", `["hermes",2000,1]`)
		if !strings.HasPrefix(second.Get("answer").Str, "Hermes heard "+question+" | touch it") || paths.Exists(s.env.Abs("approved")) {
			t.Errorf("a prompt was approved, or the conversation lost: %s", second)
		}
		c.fails("pantheon_ask", args{"agent": "hermse", "question": "stray"}, `did you mean "hermes"`)
		if review := c.ok("pantheon_review_request", args{"diff": "+new line"}).Get("answer").Str; !strings.HasPrefix(review, "Themis") || !strings.Contains(review, "+new line") {
			t.Errorf("review %q", review)
		}
		// Two requests are zeus's and two hermes's, whose prompt nobody approves either.
		expect(t, c.ok("pantheon_ask", args{"question": "relay touch it"}), "[agent,usage.input_tokens,rejected_prompts.#]", `["zeus",4000,1]`)

		sleeper := c.ok("pantheon_task_create", args{"task": "relay sleep now"}).Get("task_id").Str
		eventually(t, "the command runs", func() bool { return paths.Exists(s.env.Abs("started")) })
		behind := c.ok("pantheon_task_create", args{"task": "stray too"}).Get("task_id").Str
		expect(t, c.ok("pantheon_status", nil), "[queue_length,running_conversations.#.id]", `[1,["`+sleeper+`"]]`)
		expect(t, s.task("cancel", behind), "state", `"cancelled"`)
		expect(t, s.task("cancel", sleeper), "state", `"cancelled"`)
		hosttest.RequireNoProcess(t, s.env)
		s.requireResumable(host, 0)
		if m.count("sleep") != 1 || m.count("stray") != 0 {
			t.Errorf("the model was asked %v", m.requests)
		}
	})
}

func skipSlow(t *testing.T) {
	if os.Getenv(slowCases) == "" {
		t.Skipf("starts each host several times; set %s=1 to run it", slowCases)
	}
}

func TestAFailedAskSaysWhatToDoAndLeavesNothingRunning(t *testing.T) {
	skipSlow(t)
	hosttest.EachHost(t, func(t *testing.T, host hostrun.Binary) {
		s, m := withHost(t, host)
		s.write("opencode.json", `{"$schema": "https://opencode.ai/config.json", "disabled_providers": ["pantheon"]}`)
		c := s.serve().connect(s.token("ci", tool.Operator, "", "shop"))
		c.fails("pantheon_ask", args{"question": "hello there"}, "opencode auth login")
		s.write("opencode.json", `{"$schema": "https://opencode.ai/config.json"}`)
		c.fails("pantheon_ask", args{"question": "unauthorised call"}, "opencode auth login")
		expect(t, c.ok("pantheon_ask", args{"question": "hello there"}), "agent", `"zeus"`)
		c.fails("pantheon_ask", args{"question": "hang on", "timeout_seconds": 3}, "allow more with timeout_seconds")
		hosttest.RequireNoProcess(t, s.env)

		ctx, hangUp := context.WithCancel(t.Context())
		go c.call(ctx, "pantheon_ask", args{"question": "sleep now", "agent": "hermes"}) //nolint:errcheck // it is abandoned
		eventually(t, "the command runs", func() bool { return paths.Exists(s.env.Abs("started")) })
		id := c.ok("pantheon_status", nil).Get("running_conversations.0.id").Str
		hangUp()
		c.await(id, Cancelled)
		hosttest.RequireNoProcess(t, s.env)

		asked := m.count("hang")
		stopped := c.ok("pantheon_task_create", args{"task": "hang again"}).Get("task_id").Str
		eventually(t, "the model is asked", func() bool { return m.count("hang") > asked })
		s.stop()
		expect(t, s.task("show", stopped), "state", `"interrupted"`)
		hosttest.RequireNoProcess(t, s.env)
		s.requireResumable(host, 0)
	})
}

func TestWorkCutOffByACrashIsNeverRunAgain(t *testing.T) {
	skipSlow(t)
	hosttest.EachHost(t, func(t *testing.T, host hostrun.Binary) {
		s, m := withHost(t, host)
		bearer := s.token("ci", tool.Operator, "", "shop")
		crash := s.serveApart()
		c := s.connect(bearer)
		cutOff := c.ok("pantheon_task_create", args{"agent": "hermes", "task": "hang on"}).Get("task_id").Str
		waiting := c.ok("pantheon_task_create", args{"task": "hello there"}).Get("task_id").Str
		eventually(t, "the model is asked", func() bool { return m.count("hang") == 1 })
		crash()
		hosttest.RequireNoProcess(t, s.env)
		s.requireResumable(host, 1)

		s.serveApart()
		c = s.connect(bearer)
		c.await(cutOff, Interrupted)
		c.await(waiting, Done)
		store := s.openStore()
		eventually(t, "the session is settled", func() bool { return len(must(store.runs(t.Context(), "cut_off"))(t)) == 0 })
		s.requireResumable(host, 0)
		if m.count("hang") != 1 || m.count(followUp) != 0 {
			t.Errorf("the model was asked %v", m.requests)
		}
		if answer := c.ok("pantheon_ask", args{"conversation_id": cutOff, "question": "go on"}).Get("answer").Str; !strings.HasPrefix(answer, "Hermes heard hang on") {
			t.Errorf("going on gave %q", answer)
		}
		expect(t, c.ok("pantheon_config", nil), `agents.#(name=="hermes").mcp_tools.pantheon-memory`, `["memory_search"]`)
		expect(t, c.read("pantheon://config/changelog"), "#", "1")
	})
}

// BenchmarkAsk asks in turn through the service and a warm host directly, with a model that answers at once.
func BenchmarkAsk(b *testing.B) {
	for _, version := range []permissions.Host{permissions.V1, permissions.V2} {
		b.Run(fmt.Sprint("OpenCode", int(version)), func(b *testing.B) {
			host, ctx := hosttest.Host(b, version), b.Context()
			s, _ := withHost(b, host)
			c := s.serve().connect(s.token("ci", tool.Operator, "", "shop"))
			own, _ := withHost(b, host)
			server := must(hostrun.Start(ctx, host, own.env))(b)
			defer server.Close()
			must(server.MCPServers(ctx))(b)
			ways := []func(){
				func() { must(server.Prompt(ctx, "hermes", "hello there"))(b) },
				func() { c.ok("pantheon_ask", args{"agent": "hermes", "question": "hello there"}) },
			}
			var times [2][]float64
			round := func() {
				for i, way := range ways {
					began := time.Now()
					way()
					times[i] = append(times[i], time.Since(began).Seconds()*1000)
				}
			}
			const warmUp = 5
			for range warmUp {
				round()
			}
			for b.Loop() {
				round()
			}
			median := func(all []float64) float64 { return slices.Sorted(slices.Values(all[warmUp:]))[(len(all)-warmUp)/2] }
			b.ReportMetric(median(times[0]), "direct-ms")
			b.ReportMetric(median(times[1]), "ask-ms")
			b.ReportMetric(median(times[1])/median(times[0]), "ratio")
		})
	}
}
