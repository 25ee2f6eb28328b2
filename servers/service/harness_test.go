package service

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers"
)

const (
	handshake = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
	ping      = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	// waitLimit ends every wait in these tests. It outlasts the grace of a service that stops.
	waitLimit = 45 * time.Second
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantAll(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in: %.1500s", part, got)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(waitLimit):
		t.Fatalf("nothing came within %v", waitLimit)
	}
	return value
}

// fixture is a service in this process, whose roots are home and project.
type fixture struct {
	*Service
	t       *testing.T
	project string
	stop    func()
}

func start(t *testing.T, changes ...func(*Config)) *fixture {
	return startIn(t, tooltest.Env(t), changes...)
}

func startIn(t *testing.T, env paths.Env, changes ...func(*Config)) *fixture {
	t.Helper()
	config := Config{Env: env, Settings: servicestate.DefaultSettings(), Servers: servers.Catalog(), Log: io.Discard}
	config.Settings.Listen, config.Settings.RateLimit.RequestsPerMinute = "127.0.0.1:0", 0
	config.Allowlist = func(agent string, _ servicestate.Roots) (tool.Allowlist, error) {
		if agent != "scout" {
			return nil, fmt.Errorf("no agent %s", agent)
		}
		return tool.Allowlist{"pantheon-memory": {"memory_search", "memory_store"}, "pantheon-vision": {tool.All}}, nil
	}
	for _, change := range changes {
		change(&config)
	}
	s, err := Listen(t.Context(), config)
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx) }()
	f := &fixture{s, t, env.Dir, sync.OnceFunc(func() {
		cancel()
		select {
		case err := <-served:
			if err != nil {
				t.Error(err)
			}
		case <-time.After(waitLimit):
			t.Error("the service did not stop")
		}
	})}
	t.Cleanup(f.stop)
	f.edit(func(a *servicestate.Access) error { return a.AddRoot(servicestate.Root{Name: "project", Dir: env.Dir}) })
	return f
}

func (f *fixture) edit(change func(*servicestate.Access) error) {
	f.t.Helper()
	must(f.t, f.State.EditAccess(false, change))
}

func (f *fixture) fullToolset() {
	write(f.t, f.State.Path(servicestate.ServersFile), `{"version":1,"servers":{"memory":{"options":{"toolset":"full"}}}}`)
}

func (f *fixture) token(grant servicestate.Grant) (bearer string) {
	f.edit(func(a *servicestate.Access) (err error) {
		bearer, err = a.AddToken(grant)
		return err
	})
	return bearer
}

func (f *fixture) local(path string) *client {
	secret, err := f.State.Secret()
	must(f.t, err)
	return newClient(f.t, f.URL+path, secret)
}

func (f *fixture) as(grant servicestate.Grant) *client {
	return newClient(f.t, f.URL+"/mcp", f.token(grant))
}

func (f *fixture) lastEntry() audit.Entry {
	f.t.Helper()
	entries, err := f.Audit.Recent(f.t.Context(), audit.Filter{Limit: 1})
	if err != nil || len(entries) == 0 {
		f.t.Fatalf("no audit entry: %v", err)
	}
	return entries[0]
}

// client speaks Streamable HTTP by hand, so that it can also get it wrong.
type client struct {
	t         testing.TB
	url       string
	header    http.Header
	stateless bool
	transport *http.Transport
}

func newClient(t testing.TB, url, bearer string) *client {
	c := &client{t: t, url: url, transport: &http.Transport{ExpectContinueTimeout: time.Minute}, header: http.Header{
		"Authorization": {"Bearer " + bearer}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}}
	t.Cleanup(c.transport.CloseIdleConnections)
	return c
}

func (c *client) with(name string, values ...string) *client {
	other := *c
	other.header = c.header.Clone()
	other.header[http.CanonicalHeaderKey(name)] = values
	return &other
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (c *client) open(ctx context.Context, method, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = c.header, c.header.Get("Host")
	return (&http.Client{Transport: c.transport, Timeout: waitLimit}).Do(request)
}

func (c *client) try(ctx context.Context, method, body string) (answer, error) {
	response, err := c.open(ctx, method, body)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}, err
}

func (c *client) send(method, body string) answer {
	c.t.Helper()
	got, err := c.try(c.t.Context(), method, body)
	must(c.t, err)
	return got
}

func (c *client) post(body string) answer { return c.send(http.MethodPost, body) }

func (c *client) inSession() *client {
	c = c.with("Mcp-Session-Id", c.post(rpc("initialize", handshake)).header.Get("Mcp-Session-Id"))
	c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func callParams(name, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments)
}

func statelessParams(params string) string {
	params, _ = sjson.SetRaw(params, "_meta", `{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`)
	return params
}

func (c *client) statelessly(method, params string) (*client, string) {
	c = c.with(mcp.HeaderProtocolVersion, mcp.ProtocolVersion20260728)
	for name, value := range mcp.StandardHeaders(mcp.ProtocolVersion20260728, mcp.MCPMethod(method), json.RawMessage(params)) {
		c.header.Set(name, value)
	}
	return c, rpc(method, statelessParams(params))
}

// request returns the last message of the reply.
func (c *client) request(method, params string) gjson.Result {
	c.t.Helper()
	body := rpc(method, params)
	if c.stateless {
		c, body = c.statelessly(method, params)
	}
	text := strings.TrimSpace(c.post(body).body)
	return gjson.Parse(strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "data: "))
}

func (c *client) call(name, arguments string) string {
	c.t.Helper()
	return c.request("tools/call", callParams(name, arguments)).Get("result.content.0.text").Str
}

// piped is a conversation with a stdio server in this process.
type piped struct {
	t      *testing.T
	in     io.Writer
	out    *bufio.Reader
	giveUp func()
}

func pipeTo(t *testing.T, serve func(ctx context.Context, in io.Reader, out io.Writer) error) *piped {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- serve(context.Background(), serverIn, serverOut) }()
	t.Cleanup(func() {
		in.Close()
		out.Close()
		must(t, receive(t, served))
	})
	return &piped{t, in, bufio.NewReader(out), func() {
		late := fmt.Errorf("the server did nothing for %v", waitLimit)
		serverIn.CloseWithError(late)
		serverOut.CloseWithError(late)
	}}
}

func (p *piped) say(message string) {
	p.t.Helper()
	defer time.AfterFunc(waitLimit, p.giveUp).Stop()
	_, err := fmt.Fprintln(p.in, message)
	must(p.t, err)
}

func (p *piped) next() gjson.Result {
	p.t.Helper()
	defer time.AfterFunc(waitLimit, p.giveUp).Stop()
	line, err := p.out.ReadString('\n')
	must(p.t, err)
	return gjson.Parse(line)
}

func (p *piped) request(method, params string) gjson.Result {
	p.t.Helper()
	p.say(rpc(method, params))
	return p.next()
}

func (p *piped) greeted() *piped {
	p.request("initialize", handshake)
	p.say(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return p
}
