package service

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestRealHostsGiveEachAgentTheSameToolsOverHTTP(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, binary hostrun.Binary) {
		env := hosttest.Scratch(t)
		hosttest.Write(t, env, "shop.go", "package shop\n\nfunc Checkout() {}\n")
		hosttest.Write(t, env, ".pantheon/code-mode/hello.sh", "echo hello from a script\n")
		hosttest.Run(t, env, "script", "approve", "hello.sh")
		hosttest.Run(t, env, "memory", "store", "Orders ship on Tuesday")
		hosttest.Run(t, env, "install", "--global")
		var agents []string
		for _, name := range gjson.Get(hosttest.Run(t, env, "agents", "list", "--global", "--json"), `agents.#(source=="builtin")#.name`).Array() {
			agents = append(agents, name.Str)
		}
		offers := func() (*hostrun.Probe, map[string]hostrun.Offer) {
			probe := hosttest.Probe(t, binary, env)
			offers, err := probe.Offers(t.Context(), "", agents...)
			must(t, err)
			return probe, offers
		}
		probe, onStdio := offers()
		must(t, probe.Close())

		b := startBackground(t, env)
		hosttest.Run(t, env, "service", "root", "add", "shop", ".")
		hosttest.Run(t, env, "install", "--global", "--transport", "http")
		probe, overHTTP := offers()
		if len(onStdio) != 14 || !slices.Contains(onStdio["hermes"].MCP["pantheon-memory"], "memory_search") {
			t.Fatalf("on stdio: %v", onStdio)
		}
		for _, agent := range slices.Sorted(maps.Keys(onStdio)) {
			if !reflect.DeepEqual(overHTTP[agent], onStdio[agent]) {
				t.Errorf("%s has %v over HTTP, and %v on stdio", agent, overHTTP[agent], onStdio[agent])
			}
		}

		hermes, err := probe.Converse(t.Context(), "hermes")
		must(t, err)
		for _, call := range []struct {
			server, tool string
			arguments    map[string]string
			outcome      hostrun.Outcome
			want         string
		}{
			{"pantheon-memory", "memory_search", map[string]string{"query": "orders"}, hostrun.Succeeded, "Tuesday"},
			{"pantheon-memory", "memory_store", map[string]string{"value": "x"}, hostrun.Denied, ""},
			{"pantheon-code-mode", "execute_code_script", map[string]string{"script_name": "hello.sh"}, hostrun.Succeeded, "hello from a script"},
		} {
			result, err := hermes.Call(t.Context(), call.server, call.tool, call.arguments)
			must(t, err)
			wantAll(t, string(result.Outcome)+" "+result.Output, string(call.outcome), call.want)
		}
		read, err := hermes.Read(t.Context(), "pantheon-resources", "pantheon://agents")
		must(t, err)
		wantAll(t, read.Output, "zeus")
		must(t, hermes.End(t.Context()))

		// The session id and the project both have to come from the host.
		zeus, err := probe.Converse(t.Context(), "zeus")
		must(t, err)
		saved, err := zeus.Call(t.Context(), "pantheon-persistence", "context_save", map[string]string{"slug": "cart", "key": "phase:1", "content": "x"})
		if must(t, err); saved.Outcome != hostrun.Succeeded || !paths.IsDir(env.Abs(".pantheon/persistence")) {
			t.Errorf("saving a checkpoint in the project: %+v", saved)
		}
		must(t, zeus.End(t.Context()))
		if entries, err := audit.Read(b.state.Path(audit.File), audit.Filter{Method: "tools/call", Status: audit.OK}); err != nil || len(entries) != 3 {
			t.Errorf("the service saw %+v (%v)", entries, err)
		}
	})
}
