package pack

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

const everyCase = "PANTHEON_TEST_HOST_MATRIX"

func TestAFreshInstallGivesEachAgentExactlyItsTools(t *testing.T) {
	for _, c := range []struct {
		host        permissions.Host
		form, scope string
		always      bool // these three cover each host, form and scope
	}{
		{permissions.V1, "v1", "project", true},
		{permissions.V1, "v1", "global", false},
		{permissions.V2, "v1", "global", true},
		{permissions.V2, "v1", "project", false},
		{permissions.V2, "v2", "project", true},
		{permissions.V2, "v2", "global", false},
	} {
		t.Run(fmt.Sprintf("OpenCode %d/%s form/%s", c.host, c.form, c.scope), func(t *testing.T) {
			t.Parallel()
			if !c.always && os.Getenv(everyCase) == "" {
				t.Skipf("set %s=1 to run this combination too", everyCase)
			}
			host, env := hosttest.Host(t, c.host), furnished(t)
			hosttest.Run(t, env, "install", "--"+c.scope, "--opencode-version", c.form)
			probe := hosttest.Probe(t, host, env)
			useEveryServer(t, probe)

			team := agents(t)
			names := slices.Sorted(maps.Keys(team))
			requireOffers(t, probe, team, "", append(names, "build", "plan", "general"))
			requireOffers(t, probe, team, "zeus", slices.DeleteFunc(names, func(name string) bool { return name == "zeus" }))
			if _, err := converse(t, probe, "zeus").Delegate(t.Context(), "general"); err == nil {
				t.Error("zeus delegated to general, which the routing does not name")
			}
		})
	}
}

// furnished is a project with an approved script, a picture, and a gateway that describes it.
func furnished(t *testing.T) paths.Env {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, `{"description":"a black square","ocr":""}`)
	}))
	t.Cleanup(gateway.Close)
	env := hosttest.Scratch(t).With("PANTHEON_VISION_BASE_URL="+gateway.URL, "PANTHEON_VISION_API_KEY=unused")
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	hosttest.Write(t, env, "square.png", picture.String())
	hosttest.Write(t, env, ".pantheon/code-mode/sum.sh", "echo sum=$((20 + 22))\n")
	hosttest.Run(t, env, "script", "approve", "sum.sh")
	return env
}

func requireOffers(t *testing.T, probe *hostrun.Probe, team map[string]agent, parent string, names []string) {
	offers, err := probe.Offers(t.Context(), parent, names...)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		declared := map[string][]string{}
		for server, grant := range team[name].MCPTools {
			list, _ := grant.([]any) // `all` is given only on the server that has no tool
			for _, tool := range list {
				declared[server] = append(declared[server], tool.(string))
			}
			slices.Sort(declared[server])
		}
		if got := offers[name].MCP; !reflect.DeepEqual(got, declared) {
			t.Errorf("%s (parent %q) is offered %v, and declares %v", name, parent, got, declared)
		}
		edits := slices.Contains(offers[name].Host, "edit")
		if slices.Equal(team[name].rules("edit"), []string{"*=deny"}) && edits {
			t.Errorf("%s (parent %q) can edit", name, parent)
		}
	}
}

func converse(t *testing.T, probe *hostrun.Probe, agent string) *hostrun.Conversation {
	t.Helper()
	conversation, err := probe.Converse(t.Context(), agent)
	if err != nil {
		t.Fatal(err)
	}
	return conversation
}

// useEveryServer names no session, as a model would not: the plugin does on V1, and _meta on V2.
func useEveryServer(t *testing.T, probe *hostrun.Probe) {
	type args = map[string]any
	keeper, zeus, otherZeus, aphrodite := converse(t, probe, "mnemosyne"), converse(t, probe, "zeus"), converse(t, probe, "zeus"), converse(t, probe, "aphrodite")
	for _, step := range []struct {
		as           *hostrun.Conversation
		server, tool string
		args         args
		want         string
	}{
		{keeper, "memory", "memory_store", args{"key": "port", "value": "The api listens on 7001."}, "port"},
		{keeper, "memory", "memory_store", args{"key": "port", "value": "The api listens on 7002.", "replace": true}, "port"},
		{zeus, "memory", "memory_search", args{"query": "where does the api listen?"}, "listens on 7002"},
		{zeus, "persistence", "context_save", args{"slug": "api", "key": "phase:1", "content": "routes are done"}, zeus.Turn.Session},
		{zeus, "persistence", "context_get", args{"slug": "api"}, "routes are done"},
		{otherZeus, "persistence", "context_get", args{"slug": "api"}, "null"},
		{zeus, "persistence", "goal_create", args{"title": "Ship the api"}, "Ship the api"},
		{otherZeus, "persistence", "goal_create", args{"title": "Write the manual"}, "Write the manual"},
		{zeus, "persistence", "goal_get", args{}, "Ship the api"},
		{aphrodite, "code-mode", "execute_code_script", args{"script_name": "sum.sh"}, "sum=42"},
		{aphrodite, "vision", "vision_analyze", args{"path": "square.png"}, "a black square"},
	} {
		got, err := step.as.Call(t.Context(), "pantheon-"+step.server, step.tool, step.args)
		if err != nil || got.Outcome != hostrun.Succeeded || len(got.Prompts) > 0 || !strings.Contains(got.Output, step.want) {
			t.Errorf("%s %v gave %+v, %v; want %q", step.tool, step.args, got, err, step.want)
		}
	}
	got, err := zeus.Read(t.Context(), "pantheon-resources", "pantheon://agents")
	if err != nil || got.Outcome != hostrun.Succeeded || !strings.Contains(got.Output, "hephaestus") {
		t.Errorf("pantheon://agents gave %+v, %v", got, err)
	}
	got, err = aphrodite.Call(t.Context(), "pantheon-memory", "memory_store", args{"value": "not hers to store"})
	if err != nil || got.Outcome != hostrun.Denied {
		t.Errorf("a tool that is not declared gave %+v, %v", got, err)
	}
}
