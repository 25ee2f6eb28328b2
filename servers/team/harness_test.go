package team

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers"
	"github.com/pantheon/pantheon/servers/service"
)

type args = map[string]any

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// site is a user's machine, whose project is the root "shop".
type site struct {
	testing.TB
	env   paths.Env
	state servicestate.Folder
	url   string
	stop  func()
}

func newSite(t testing.TB, env paths.Env, settings string) *site {
	s := &site{TB: t, env: env, state: must(servicestate.In(env))(t)}
	s.write(s.state.Path(servicestate.SettingsFile), "listen: 127.0.0.1:0\nrate_limit: {requests_per_minute: 0, burst: 1}\n"+settings)
	s.edit(func(access *servicestate.Access) error {
		return access.AddRoot(servicestate.Root{Name: "shop", Dir: env.Dir})
	})
	return s
}

func (s *site) write(path, text string) { hosttest.Write(s, s.env, path, text) }

func (s *site) edit(change func(*servicestate.Access) error) {
	s.Helper()
	if err := s.state.EditAccess(false, change); err != nil {
		s.Fatal(err)
	}
}

func (s *site) token(name string, scope tool.Scope, agent string, roots ...string) (bearer string) {
	s.edit(func(access *servicestate.Access) (err error) {
		bearer, err = access.AddToken(servicestate.Grant{Client: name, Scope: scope, Agent: agent, Roots: roots})
		return err
	})
	return bearer
}

// installed stands in for the installer.
type installed struct{ changes []Change }

func (installed) Agents(string) ([]Agent, error) {
	return []Agent{{Name: "hermes"}, {Name: "zeus"}}, nil
}
func (i installed) Changes() ([]Change, error) { return i.changes, nil }

// serve runs the service in this process.
func (s *site) serve(changes ...Change) *site {
	running := must(service.Listen(s.Context(), service.Config{
		Env: s.env, Settings: must(s.state.Settings())(s), Servers: servers.Catalog(), Log: io.Discard,
		Mounts:    []service.Mount{Mount(installed{changes})},
		Allowlist: func(string, servicestate.Roots) (tool.Allowlist, error) { return nil, nil },
	}))(s)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- running.Serve(ctx) }()
	s.url, s.stop = running.URL, sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(s.stop)
	return s
}

// serveApart runs the real program, and returns a way to crash it.
func (s *site) serveApart() (crash func()) {
	hosttest.StopServiceAtEnd(s, s.env)
	cmd := exec.Command(hosttest.Pantheon(s), "service", "run", "--json")
	cmd.Dir, cmd.Env = s.env.Abs("~/"), s.env.Vars
	stdout := must(cmd.StdoutPipe())(s)
	var started struct{ URL string }
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	crash = sync.OnceFunc(func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait()) })
	s.Cleanup(crash)
	if err := json.NewDecoder(stdout).Decode(&started); err != nil {
		s.Fatal(err)
	}
	s.url = started.URL
	return crash
}

// audited waits for the newest entry of a tool whose summaries hold the text: a row may follow its reply.
func (s *site) audited(target, text string) (entry audit.Entry) {
	s.Helper()
	eventually(s, "the audit log has "+text, func() bool {
		for _, entry = range must(audit.Read(s.state.Path(audit.File), audit.Filter{Target: target}))(s) {
			if strings.Contains(entry.Input+entry.Output, text) {
				return true
			}
		}
		return false
	})
	return entry
}

type client struct {
	testing.TB
	*mcpclient.Client
	heard chan mcp.JSONRPCNotification
}

// connect speaks the protocol that both hosts do.
func (s *site) connect(bearer string) *client {
	c := &client{TB: s, heard: make(chan mcp.JSONRPCNotification, 256), Client: must(mcpclient.NewStreamableHttpClient(s.url+"/mcp/team",
		transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + bearer}), transport.WithContinuousListening(), //nolint:staticcheck // the hosts still listen this way
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler))))(s)}
	s.Cleanup(func() { _ = c.Close() })
	c.OnNotification(func(n mcp.JSONRPCNotification) {
		select {
		case c.heard <- n:
		default:
		}
	})
	if err := c.Start(s.Context()); err != nil {
		s.Fatal(err)
	}
	must(c.Initialize(s.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: "2025-11-25", ClientInfo: mcp.Implementation{Name: "test"}}}))(s)
	return c
}

func (c *client) call(ctx context.Context, name string, arguments any) (*mcp.CallToolResult, error) {
	return c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: arguments, Meta: &mcp.Meta{ProgressToken: "p"}}})
}

func (c *client) ok(name string, arguments any) gjson.Result {
	c.Helper()
	result := must(c.call(c.Context(), name, arguments))(c)
	if result.IsError {
		c.Fatalf("%s %v failed: %s", name, arguments, mcp.GetTextFromContent(result.Content[0]))
	}
	return gjson.ParseBytes(must(json.Marshal(result.StructuredContent))(c))
}

func (c *client) fails(name string, arguments any, want string) {
	c.Helper()
	result := must(c.call(c.Context(), name, arguments))(c)
	if text := mcp.GetTextFromContent(result.Content[0]); !result.IsError || !strings.Contains(text, want) {
		c.Errorf("%s %.200v gave %q, want a failure with %q", name, arguments, text, want)
	} else {
		c.Logf("%s: %s", name, text)
	}
}

func (c *client) read(uri string) gjson.Result {
	c.Helper()
	result := must(c.ReadResource(c.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}}))(c)
	return gjson.Parse(result.Contents[0].(mcp.TextResourceContents).Text)
}

func (c *client) toolNames() (names []string) {
	for _, listed := range must(c.ListTools(c.Context(), mcp.ListToolsRequest{}))(c).Tools {
		names = append(names, listed.Name)
	}
	return names
}

// await returns a task once it is in a state.
func (c *client) await(id string, want State) (task gjson.Result) {
	c.Helper()
	eventually(c, id+" is "+string(want), func() bool {
		task = c.ok("pantheon_task_status", args{"task_id": id})
		state := State(task.Get("state").Str)
		if state != want && state.Final() {
			c.Fatalf("want %s: %s", want, task)
		}
		return state == want
	})
	return task
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// expect compares what a gjson path selects with JSON text.
func expect(t testing.TB, value gjson.Result, path, want string) {
	t.Helper()
	if got := value.Get(path + "|@ugly").Raw; got != want {
		t.Errorf("%s is %s, want %s, in %.1500s", path, got, want, value.Raw)
	}
}
