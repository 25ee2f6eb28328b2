// Package tooltest lets a test use a server in process, through the same
// dispatch as a host:
//
//	c := tooltest.New(t, memory.Server())
//	id := c.OK("memory_store", `{"value":"x"}`).Get("id").Int()
package tooltest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Client is connected to one server. It is safe for concurrent use.
type Client struct {
	// Base is copied for every request. Change its Options, Caller or Files freely.
	Base *tool.Call
	// Session, if set, is sent in _meta, as OpenCode 2 does.
	Session string

	t        testing.TB
	protocol *server.MCPServer
}

// Env is a scratch home and an empty project (its Dir), with PATH and the given KEY=VALUE pairs.
func Env(t testing.TB, vars ...string) paths.Env {
	t.Helper()
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	home, project := filepath.Join(scratch, "home"), filepath.Join(scratch, "project")
	if err := errors.Join(err, os.Mkdir(home, 0o755), os.MkdirAll(filepath.Join(project, ".pantheon"), 0o755)); err != nil {
		t.Fatal(err)
	}
	return paths.Env{Dir: project, Vars: []string{"HOME=" + home, "USERPROFILE=" + home, "PATH=" + os.Getenv("PATH")}}.With(vars...)
}

// New connects to a server that runs in a fresh Env.
func New(t testing.TB, s tool.Server, vars ...string) *Client {
	t.Helper()
	return In(t, s, Env(t, vars...), tool.Options{})
}

// In connects to a server that runs in env.
func In(t testing.TB, s tool.Server, env paths.Env, options tool.Options) *Client {
	c := &Client{Base: tool.LocalCall(env, options, &tool.Store{}), t: t}
	c.protocol = dispatch.New(dispatch.Local(s, c.Base))
	t.Cleanup(c.Close)
	return c
}

// Close ends the server, as the end of the test does.
func (c *Client) Close() {
	if err := c.Base.Store.Close(); err != nil {
		c.t.Errorf("closing the server: %v", err)
	}
}

// Reply is a tool's answer as it went over the wire.
type Reply struct {
	Text       string // all text blocks, a line each
	Structured string // JSON
	IsError    bool
}

// Get reads the structured value by gjson path. Lists, strings and null are under "result".
func (r Reply) Get(path string) gjson.Result { return gjson.Get(r.Structured, path) }

// Call calls a tool. args is JSON text, or a value to encode, or nil.
func (c *Client) Call(name string, args any) Reply {
	c.t.Helper()
	if text, ok := args.(string); ok {
		args = json.RawMessage(text)
	}
	params := map[string]any{"name": name, "arguments": args}
	if c.Session != "" {
		params["_meta"] = map[string]string{dispatch.SessionMetaKey: c.Session}
	}
	response := c.Request("tools/call", params)
	if failure := response.Get("error"); failure.Exists() {
		c.t.Fatalf("%s: protocol error %s", name, failure.Raw)
	}
	var blocks []string
	for _, block := range response.Get("result.content.#.text").Array() {
		blocks = append(blocks, block.Str)
	}
	return Reply{strings.Join(blocks, "\n"), response.Get("result.structuredContent").Raw, response.Get("result.isError").Bool()}
}

// OK is Call, and fails the test when the call fails.
func (c *Client) OK(name string, args any) Reply {
	c.t.Helper()
	reply := c.Call(name, args)
	if reply.IsError {
		c.t.Fatalf("%s failed: %s", name, reply.Text)
	}
	return reply
}

// Read returns a resource's text, or the JSON-RPC error object as an error.
func (c *Client) Read(uri string) (string, error) {
	c.t.Helper()
	response := c.Request("resources/read", map[string]string{"uri": uri})
	if failure := response.Get("error"); failure.Exists() {
		return "", errors.New(failure.Raw)
	}
	return response.Get("result.contents.0.text").Str, nil
}

// Request sends any method and returns the whole response.
func (c *Client) Request(method string, params any) gjson.Result {
	c.t.Helper()
	request := map[string]any{"jsonrpc": "2.0", "id": 1, "method": method}
	if params != nil {
		request["params"] = params
	}
	message, err := json.Marshal(request)
	if err != nil {
		c.t.Fatal(err)
	}
	response, err := json.Marshal(c.protocol.HandleMessage(c.t.Context(), message))
	if err != nil {
		c.t.Fatal(err)
	}
	return gjson.ParseBytes(response)
}
