package plugins_test

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient/mcptest"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestMain(m *testing.M) {
	mcptest.ServeIfAsked()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// commitAll makes a folder a repository, or adds a commit to it, and returns the commit.
func commitAll(t *testing.T, env paths.Env, dir string) (out string) {
	t.Helper()
	for _, args := range []string{"init -q", "add -A", "-c user.name=t -c user.email=t@example.com commit -qm change", "rev-parse HEAD"} {
		cmd := exec.Command("git", strings.Fields(args)...)
		cmd.Dir, cmd.Env = env.Abs(dir), env.Vars
		said, err := cmd.CombinedOutput()
		if out = strings.TrimSpace(string(said)); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
	return out
}

func writeKit(t *testing.T, env paths.Env) {
	self, err := os.Executable()
	check(t, err)
	for name, text := range map[string]string{
		".claude-plugin/marketplace.json": `{"name": "shop", "plugins": [{"name": "kit", "source": "./kit"}]}`,
		"kit/.claude-plugin/plugin.json": fmt.Sprintf(`{"name": "kit", "version": "1.0.0",
			"mcpServers": {"stdio": {"command": %q, "env": {%q: "${PLUGIN_NAME}"}}}}`, self, mcptest.Variable),
		"kit/.mcp.json": fmt.Sprintf(`{
			"http": {"type": "http", "url": %q, %[4]s},
			"sse": {"type": "sse", "url": %[2]q, %[4]s},
			"websocket": {"type": "websocket", "url": %[3]q, %[4]s}}`,
			mcptest.HTTP(t), mcptest.SSE(t), mcptest.WebSocket(t), `"headers": {"Authorization": "Bearer ${KIT_TOKEN}"}`),
		"kit/agents/reader.md":     "---\ntools: Read, Grep\nmodel: sonnet\n---\nYou read.\n",
		"kit/skills/tidy/SKILL.md": "---\ndescription: \"Use when: things are untidy\"\n---\nTidy up.\n",
		"kit/commands/go.md":       "---\nallowed-tools: [Read]\nmodel: haiku\n---\nGo to $ARGUMENTS.\n",
	} {
		hosttest.Write(t, env, "~/shop/"+name, text)
	}
	commitAll(t, env, "~/shop")
}

func TestOnlyTheGrantedAgentCallsAPluginsToolsOverEveryTransport(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host hostrun.Binary) {
		env, ctx := hosttest.Scratch(t).With("KIT_TOKEN="+mcptest.Token), t.Context()
		writeKit(t, env)
		hosttest.Write(t, env, "opencode.json", "{}")
		hosttest.Run(t, env, "install", "--no-mcp")
		hosttest.Run(t, env, "plugin", "marketplace", "add", "file://"+env.Abs("~/shop"))
		hosttest.Run(t, env, "plugin", "install", "kit@shop", "--agent", "hermes:look")
		granted := map[string][]string{"kit.stdio": {"look"}, "kit.http": {"look"}, "kit.sse": {"look"}, "kit.websocket": {"look"}}
		everything := os.Getenv("PANTHEON_TEST_EVERYTHING")
		if everything != "" {
			hosttest.Run(t, env, "mcp", "add", "everything", "--agent", "hermes:echo", "--", everything)
			granted["everything"] = []string{"echo"}
		}

		probe := hosttest.Probe(t, host, env)
		offers, err := probe.Offers(ctx, "", "talos", "build")
		check(t, err)
		delegated, err := probe.Offers(ctx, "build", "kit-reader", "explore")
		check(t, err)
		for _, offer := range []hostrun.Offer{offers["talos"], offers["build"], delegated["kit-reader"], delegated["explore"]} {
			if len(offer.MCP) != 0 {
				t.Errorf("without the grant: %+v, %+v", offers, delegated)
			}
		}
		// V2 lists skill even where it is denied, since its own last rule names one skill.
		reader := slices.DeleteFunc(delegated["kit-reader"].Host, func(tool string) bool { return tool == "skill" || strings.Contains(tool, "mcp_resource") })
		if !slices.Equal(reader, []string{"grep", "read"}) {
			t.Errorf("the plugin's agent has %v", reader)
		}

		hermes, err := probe.Converse(ctx, "hermes")
		check(t, err)
		if !reflect.DeepEqual(hermes.Offer.MCP, granted) || !strings.Contains(string(hermes.Turn.Body), "kit-tidy") {
			t.Errorf("hermes is offered %v, or not the skill", hermes.Offer.MCP)
		}
		call := func(server, tool, argument, want string) {
			result, err := hermes.Call(ctx, server, tool, map[string]string{argument: "ü\n\"x\""})
			if check(t, err); result.Outcome != hostrun.Succeeded || !strings.Contains(result.Output, want+" ü") {
				t.Errorf("%s: %+v", server, result)
			}
		}
		for server, label := range map[string]string{"kit.stdio": "kit", "kit.http": "http", "kit.sse": "sse", "kit.websocket": "websocket"} {
			call(server, "look", "at", "saw "+label)
		}
		if everything != "" {
			call("everything", "echo", "message", "Echo:")
		}
		check(t, hermes.End(ctx))
		check(t, probe.Close())
		hosttest.RequireNoProcess(t, env)
	})
}
