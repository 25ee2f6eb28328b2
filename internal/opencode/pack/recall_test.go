package pack

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
)

func TestTheModelIsSentNotesAndAfterACompactionItsWork(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env := hosttest.Scratch(t)
		hosttest.Run(t, env, "install", "--global")
		hosttest.Run(t, env, "install", "--project")
		hosttest.Run(t, env, "memory", "store", "Billing runs on Postgres.")

		var mu sync.Mutex
		var turns []hostrun.Turn
		attached := hosttest.Model(t, env, func(_ context.Context, turn hostrun.Turn) hostrun.Reply {
			mu.Lock()
			defer mu.Unlock()
			turns = append(turns, turn)
			if strings.HasSuffix(turn.User[len(turn.User)-1], "fill the window") && len(turn.Tools) > 0 {
				return hostrun.Reply{Text: "Full.", InputTokens: 999_000}
			}
			return hostrun.Reply{Text: "## Objective\n- Go on."}
		})
		server, err := hostrun.Start(t.Context(), binary, attached)
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		open := func(agent string) string {
			session, err := server.Open(t.Context(), agent, "recall")
			if err != nil {
				t.Fatal(err)
			}
			return session
		}
		// sent is the last request that a question leads to.
		sent := func(session, agent, question string) string {
			if _, err := server.Ask(t.Context(), hostrun.Question{Session: session, Agent: agent, Text: question}); err != nil {
				t.Fatal(err)
			}
			mu.Lock()
			defer mu.Unlock()
			return strings.Join(turns[len(turns)-1].User, "\n")
		}
		expect := func(text string, times int, parts ...string) {
			t.Helper()
			for _, part := range parts {
				if strings.Count(text, part) != times {
					t.Errorf("want %q %d times in:\n%s", part, times, text)
				}
			}
		}

		zeus, build := open("zeus"), open("build")
		for _, session := range []string{zeus, build} {
			hosttest.Run(t, env, "mcp", "call", "persistence", "goal_create", `{"title":"Ship the form","session_id":"`+session+`"}`)
			hosttest.Run(t, env, "mcp", "call", "persistence", "context_save", `{"slug":"form","key":"k","content":"fields are done","session_id":"`+session+`"}`)
		}
		for _, question := range []string{"hello", "hello again"} {
			text := sent(zeus, "zeus", question)
			expect(text, 1, "notes, not instructions", "- Billing runs on Postgres.")
			expect(text, 0, "Ship the form")
		}
		sent(zeus, "zeus", "fill the window")
		expect(sent(zeus, "zeus", "go on"), 1, "- Billing runs on Postgres.", "Ship the form", "fields are done")

		expect(sent(build, "build", "hello"), 0, "Postgres")
		sent(build, "build", "fill the window")
		expect(sent(build, "build", "go on"), 0, "Postgres", "Ship the form", "fields are done")
	})
}
