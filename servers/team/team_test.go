package team

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

const secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

// withoutHost is a site where no OpenCode can be found.
func withoutHost(t *testing.T, settings string) *site {
	t.Parallel()
	return newSite(t, hosttest.Scratch(t).With("PATH="+t.TempDir()), settings)
}

func (s *site) openStore() *Store {
	store := must(OpenStore(s.Context(), s.state))(s)
	s.Cleanup(func() { _ = store.Close() })
	return store
}

// seed stores a run as a service would have left it. With an answer it is done, else still running.
func (s *site) seed(r Request, answer string) Run {
	store, run := s.openStore(), must(r.run(kindTask, Running, 60))(s)
	run.Started = run.Created
	err := store.add(s.Context(), run, 100, nil)
	if err == nil && answer != "" {
		run.State, run.Answer, run.Finished = Done, answer, run.Started.Add(1500*time.Millisecond)
		run.Usage = hostrun.Usage{Input: 100, Output: 10, Cost: 0.25}
		err = store.finish(s.Context(), run)
	}
	return must(run, err)(s)
}

func (s *site) remember(text string) {
	store := must(memories.New(s.env))(s)
	defer func() { _ = store.Close() }()
	must(store.Put(s.Context(), memories.Draft{Value: text}))(s)
}

func TestEachScopeAndRoleGetsItsTools(t *testing.T) {
	for role, tools := range map[string][3]string{
		"": {"config history list_dynamic_tools memory_query metrics status task_status", "ask task_create", "register_tool unregister_tool"},
		"role: swe": {
			"config history list_dynamic_tools memory_query metrics status task_status codebase_query repo_info pr_status ci_status deploy_status",
			"ask task_create review_request", "register_tool unregister_tool",
		},
	} {
		s := newSite(t, hosttest.Scratch(t), role).serve()
		require := func(bearer, names string) {
			got, want := strings.Fields(strings.ReplaceAll(strings.Join(s.connect(bearer).toolNames(), " "), "pantheon_", "")), strings.Fields(names)
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("%q: got %v, want %v", role, got, want)
			}
		}
		for i, scope := range []tool.Scope{tool.Read, tool.Operator, tool.Admin} {
			require(s.token(string(scope), scope, ""), strings.Join(tools[:i+1], " "))
		}
		require(s.token("bound", tool.Admin, "hermes"), "ask task_create task_status status")
	}
}

func TestWhatCannotBeAskedSaysWhatToDo(t *testing.T) {
	s := withoutHost(t, "").serve()
	c := s.connect(s.token("ci", tool.Operator, "", "shop"))
	c.fails("pantheon_ask", args{"question": "hello"}, "install it, or name it as team.opencode")
	c.fails("pantheon_ask", args{"question": " \n"}, "blank")
	c.fails("pantheon_ask", args{"question": strings.Repeat("x", MaxQuestionBytes+1)}, "put it in a file")
	c.fails("pantheon_ask", args{"question": "hello", "conversation_id": "ask_x"}, "leave out conversation_id")
	c.fails("pantheon_task_create", args{"task": "hello", "agent": strings.Repeat("x", 300)}, "too long")
	s.write(".opencode/agents/hermes.md", "Build it.")
	c.fails("pantheon_task_create", args{"task": "hello", "agent": "hermse"}, `did you mean "hermes"`)
	c.fails("pantheon_task_status", args{"task_id": "task_x"}, "pantheon task list")
	for _, root := range []string{"shpo", "home", "shop:.."} {
		c.fails("pantheon_ask", args{"question": "hello", "root": root}, "pantheon service root add")
		if entry := s.audited("pantheon_ask", `"root":"`+root+`"`); entry.Status != audit.Refused {
			t.Errorf("%s: audited as %+v", root, entry)
		}
	}
	s.connect(must(s.state.Secret())(t)).fails("pantheon_ask", args{"question": "hello"}, "argument root")

	bound := s.connect(s.token("bound", tool.Operator, "hermes", "shop"))
	bound.fails("pantheon_ask", args{"question": "hello", "agent": "zeus"}, "bound to hermes")
	bound.fails("pantheon_task_create", args{"task": "hello", "agent": "build"}, "bound to hermes")
	expect(t, bound.ok("pantheon_task_create", args{"task": "hello"}), "[agent,root,state]", `["hermes","shop","queued"]`)
}

func TestAFullQueueRefusesAndOnlySoManyTasksRun(t *testing.T) {
	s := withoutHost(t, "team: {max_queued_tasks: 3}")
	store, settings := s.openStore(), must(s.state.Settings())(t).Team
	var ids []string
	for i := range 4 {
		task := must(Request{Client: "local", Root: s.env.Dir, Question: "work"}.Task(settings))(t)
		if err := store.Enqueue(t.Context(), task, settings); (err != nil) != (i == 3) || err != nil && !strings.Contains(err.Error(), "max_queued_tasks") {
			t.Fatalf("task %d: %v", i, err)
		}
		ids = append(ids, task.ID)
	}
	var claimed []string
	for range 3 {
		if task := must(store.claim(t.Context(), 2))(t); task != nil {
			claimed = append(claimed, task.ID)
		}
	}
	if !slices.Equal(claimed, ids[:2]) {
		t.Errorf("claimed %v of %v", claimed, ids)
	}
}

func TestARestartInterruptsWhatRanAndChecksWhatWaited(t *testing.T) {
	s := withoutHost(t, "")
	cutOff := s.seed(Request{Client: "local", Root: s.env.Dir, Question: "deploy"}, "")
	store, settings := s.openStore(), must(s.state.Settings())(t).Team
	s.token("reader", tool.Read, "", "shop")
	s.token("rootless", tool.Operator, "")
	s.token("bound", tool.Operator, "hermes", "shop")
	waiting := map[string]string{}
	for client, want := range map[string]string{"gone": "revoked", "reader": "operator scope", "rootless": "outside the approved roots", "bound": "bound to hermes", "local": "OpenCode was not found"} {
		task := must(Request{Client: client, Root: s.env.Dir, Question: "use " + secret}.Task(settings))(t)
		waiting[must(task.ID, store.Enqueue(t.Context(), task, settings))(t)] = want
	}
	c := s.serve().connect(must(s.state.Secret())(t))
	if task := c.await(cutOff.ID, Interrupted); !strings.Contains(task.Get("error").Str, "will not be run again") {
		t.Error(task)
	}
	for id, want := range waiting {
		if task := c.await(id, Failed); !strings.Contains(task.Get("error").Str, want) || strings.Contains(task.Raw, secret) {
			t.Errorf("want %q: %s", want, task)
		}
	}
}

func TestAnEndedTaskLeavesNoSecretInTheFile(t *testing.T) {
	s := withoutHost(t, "")
	store, settings := must(OpenStore(t.Context(), s.state))(t), must(s.state.Settings())(t).Team
	for _, end := range []func(Run) error{
		func(task Run) error { return store.Cancel(t.Context(), task.ID) },
		func(task Run) error { task.State = Done; return store.finish(t.Context(), task) },
	} {
		task := must(Request{Client: "local", Root: s.env.Dir, Question: strings.Repeat("use "+secret+" ", 1000)}.Task(settings))(t)
		must(0, errors.Join(store.Enqueue(t.Context(), task, settings), end(task)))(t)
	}
	must(0, store.Close())(t)
	if strings.Contains(string(must(os.ReadFile(s.state.Path(StoreFile)))(t)), secret) {
		t.Error("a freed page still holds the secret")
	}
}

func TestReportsShowACallerOnlyItsRootsAndItsAgent(t *testing.T) {
	s := withoutHost(t, "")
	home := s.env.Abs("~/")
	port := s.seed(Request{Client: "a", Agent: "hermes", Root: s.env.Dir, Question: "Which port does billing use?"}, "Billing listens on 7002, with "+secret)
	s.seed(Request{Client: "a", Agent: "hermes", Root: s.env.Dir, Question: "Tidy the imports"}, "It is done.")
	review := s.seed(Request{Client: "b", Agent: "themis", Root: s.env.Dir, Question: "Review billing"}, "approve")
	private := s.seed(Request{Client: "local", Root: home, Question: "billing diary"}, "private")
	s.remember("Billing retries three times.")
	s.serve(Change{ID: "3", Root: home}, Change{ID: "2", Root: s.env.Dir, Files: []string{s.env.Abs("opencode.json")}}, Change{ID: "1", Files: []string{s.env.Abs("~/x/opencode.json")}})

	c := s.connect(s.token("board", tool.Read, "", "shop"))
	found := c.ok("pantheon_memory_query", args{"query": `what is the "port" of billing? NEAR(`})
	expect(t, found, "[memories.#.value,answers.#.id,answers.0.answer]", `[["Billing retries three times."],["`+port.ID+`","`+review.ID+`"],"Billing listens on 7002, with [redacted]"]`)
	expect(t, c.ok("pantheon_memory_query", args{"query": "it is"}), "answers", "[]")
	c.fails("pantheon_task_status", args{"task_id": private.ID}, "there is no task")
	metrics := c.ok("pantheon_metrics", nil)
	expect(t, metrics, "[total.runs,total.cost_usd,by_agent.#.agent,by_agent.0.input_tokens,by_agent_and_day.0.duration_ms]", `[3,0.75,["hermes","themis"],200,3000]`)
	if !strings.Contains(metrics.Get("note").Str, "no price") || c.read("pantheon://metrics/summary").Get("total.runs").Int() != 3 {
		t.Error(metrics)
	}
	expect(t, c.read("pantheon://tasks/list"), "#.root", `["shop","shop","shop"]`)
	expect(t, c.read("pantheon://memory/recent"), "[memories.#,answers.#]", "[1,3]")
	expect(t, c.read("pantheon://config/changelog"), "#.[id,files]", `[["2",["shop:opencode.json"]],["1",["opencode.json"]]]`)
	expect(t, c.read("pantheon://health"), "[queue_length,running_conversations]", "[0,[]]")

	bound := s.connect(s.token("bound", tool.Read, "hermes", "shop"))
	bound.fails("pantheon_task_status", args{"task_id": review.ID}, "there is no task")
	expect(t, bound.read("pantheon://memory/recent"), "[memories,answers.#.agent]", `[[],["hermes","hermes"]]`)
	expect(t, bound.read("pantheon://config/current"), "agents.#.name", `["hermes"]`)

	s.audited("pantheon://config/current", "hermes")
	history := c.ok("pantheon_history", args{"limit": 100, "agent": "themis"})
	expect(t, history, `[conversations.#.id,audit.0.client,audit.#(client!="board")#]`, `[["`+review.ID+`"],"board",[]]`)
	expect(t, s.connect(s.token("boss", tool.Admin, "")).ok("pantheon_history", args{"limit": 100}), `[conversations,audit.#(client=="bound").client]`, `[[],"bound"]`)
	if stored := must(os.ReadFile(s.state.Path(StoreFile + "-wal")))(t); strings.Contains(string(stored), secret) {
		t.Error("an answer's secret was stored")
	}
}

func TestAWrongTeamSettingIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"team:\n  max_asks: 0":                 ":4: team.max_asks must be from 1 to 64",
		"team:\n  max_ask: 3":                  `did you mean "max_asks"`,
		"team:\n  forges:\n    - host: a.test": ":4: the forge \"a.test\" needs",
	} {
		if _, err := newSite(t, hosttest.Scratch(t), text).state.Settings(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	if got := must(newSite(t, hosttest.Scratch(t), "team:\n").state.Settings())(t).Team; got.MaxAsks != servicestate.DefaultSettings().Team.MaxAsks {
		t.Errorf("an empty section gave %+v", got)
	}
}
