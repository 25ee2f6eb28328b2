package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/sys/version"
	"github.com/pantheon/pantheon/internal/text/redact"
)

const (
	protocolVersion = "2025-11-25" // what both hosts ask for
	maxMessage      = 64 << 20
	maxTools        = 10_000
)

// ErrNeedsLogin is a remote server that answered 401.
var ErrNeedsLogin = errors.New("the server wants a login or a valid token (401)")

var errRefused = errors.New("the server refused")

// Error is a server that could not be reached, or did not answer.
type Error struct {
	Err error
	// Stderr is the end of what a local server printed, with secrets masked.
	Stderr string
}

func (e *Error) Error() string {
	text := redact.Clean(e.Err.Error())
	if e.Stderr != "" {
		text += "; it printed: " + e.Stderr
	}
	return text
}

func (e *Error) Unwrap() error { return e.Err }

// Client is an open conversation. Close it when done.
type Client struct {
	// Name and Version are what the server calls itself.
	Name, Version string
	// OldSSE says that a remote server speaks only HTTP+SSE, which OpenCode 2 does not.
	OldSSE bool
	// Stateless says that it speaks only 2026-07-28, which OpenCode 1 does not.
	Stateless bool

	hasTools bool
	limit    time.Duration
	lastID   atomic.Int64
	wire     transport.Interface
	local    *localServer
	hangUp   context.CancelFunc
}

// Connect reaches a server and shakes hands. The limit holds for that, and again for
// each later request. Every error of this package is an *Error.
func Connect(ctx context.Context, target Target, limit time.Duration) (*Client, error) {
	c, err := connect(ctx, target, limit, false)
	if errors.Is(err, transport.ErrLegacySSEServer) {
		if c, err = connect(ctx, target, limit, true); err != nil {
			return nil, &Error{Err: fmt.Errorf("the address answers neither Streamable HTTP nor SSE: %w", err)}
		}
	}
	return c, err
}

func connect(ctx context.Context, target Target, limit time.Duration, oldSSE bool) (*Client, error) {
	life, hangUp := context.WithCancel(ctx)
	c := &Client{OldSSE: oldSSE, limit: limit, hangUp: hangUp}
	err := c.open(life, target)
	if err == nil {
		err = c.shakeHands(ctx)
	}
	if err == nil && c.Stateless && !target.Stateless {
		err = &Error{Err: errors.New(`the server speaks only protocol 2026-07-28. OpenCode 1 does not, and OpenCode 2 needs "protocol": "auto" in the entry`)}
	}
	if err != nil {
		hangUp()
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) open(life context.Context, target Target) (err error) {
	var wire transport.Interface
	switch {
	case len(target.Command) > 0:
		if c.local, err = startLocal(target); err == nil {
			wire = c.local.wire
		}
	case target.URL == "":
		err = errors.New("the entry has neither a command nor a URL")
	default:
		wire, err = remoteWire(target, c.OldSSE)
	}
	if err != nil {
		return c.failure(err)
	}
	c.wire = wire
	if both, ok := wire.(transport.BidirectionalInterface); ok {
		both.SetRequestHandler(answerer(target))
	}
	late := time.AfterFunc(c.limit, c.hangUp)
	err = wire.Start(life)
	if !late.Stop() {
		err = context.DeadlineExceeded
	}
	return c.failure(err)
}

func (c *Client) shakeHands(ctx context.Context) error {
	var hello struct {
		ProtocolVersion string
		ServerInfo      struct{ Name, Version string }
		Capabilities    struct{ Tools *struct{} }
	}
	params := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{"roots":{}},"clientInfo":{"name":"pantheon","version":%q}}`,
		protocolVersion, version.Number())
	if err := c.request(ctx, "initialize", json.RawMessage(params), &hello); err != nil {
		refused := errors.Is(err, errRefused) || errors.Is(err, transport.ErrLegacySSEServer)
		if refused && !c.OldSSE && c.discover(ctx) {
			return nil
		}
		return err
	}
	c.Name, c.Version, c.hasTools = hello.ServerInfo.Name, hello.ServerInfo.Version, hello.Capabilities.Tools != nil
	if overHTTP, ok := c.wire.(transport.HTTPConnection); ok {
		overHTTP.SetProtocolVersion(hello.ProtocolVersion)
	}
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	return c.failure(c.wire.SendNotification(ctx, mcp.JSONRPCNotification{
		JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{Method: "notifications/initialized"},
	}))
}

func (c *Client) request(ctx context.Context, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, c.limit)
	defer cancel()
	request := transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(c.lastID.Add(1)), Method: method, Params: params}
	if c.Stateless {
		if err := c.introduce(ctx, &request); err != nil {
			return &Error{Err: err}
		}
	}
	response, err := c.wire.SendRequest(ctx, request)
	if err != nil {
		return c.failure(err)
	}
	if response.Error != nil {
		return &Error{Err: fmt.Errorf("%w %s: %s", errRefused, method, response.Error.Message)}
	}
	if gjson.GetBytes(response.Result, "resultType").Str == string(mcp.ResultTypeInputRequired) {
		return &Error{Err: fmt.Errorf("the server asks a question before it answers %s, which only a host can do", method)}
	}
	if err := json.Unmarshal(response.Result, result); err != nil {
		return c.failure(fmt.Errorf("the answer to %s is not MCP: %w", method, err))
	}
	return nil
}

// failure puts a transport's error in plain words, without the URL, which may hold a key.
func (c *Client) failure(err error) error {
	if err == nil {
		return nil
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %s", c.limit)
	case errors.Is(err, transport.ErrAuthorizationRequired), errors.Is(err, transport.ErrUnauthorized):
		err = ErrNeedsLogin
	case c.local != nil:
		err = c.local.explain(err)
	}
	if c.local == nil {
		return &Error{Err: redact.WithoutURL(err)}
	}
	return &Error{Err: err, Stderr: redact.Config(c.local.stderr.String())}
}

// Close ends the conversation, and a local server with all that it started.
func (c *Client) Close() {
	if c.wire != nil {
		_ = c.wire.Close() // nothing more is wanted from the server
	}
	c.hangUp()
	if c.local != nil {
		c.local.stop()
	}
}

// Tool is one tool as its server lists it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

// Tools lists every page of the server's tools.
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	tools := []Tool{}
	var next struct {
		Cursor *string `json:"cursor,omitempty"`
	}
	for pages := 0; c.hasTools; pages++ {
		var page struct {
			Tools      []Tool
			NextCursor *string
		}
		if err := c.request(ctx, "tools/list", next, &page); err != nil {
			return nil, err
		}
		if tools = append(tools, page.Tools...); max(pages, len(tools)) > maxTools {
			return nil, &Error{Err: fmt.Errorf("the server lists more than %d tools or pages", maxTools)}
		}
		// An empty cursor ends the list for both hosts, but is a cursor like any other in 2026-07-28.
		if next.Cursor = page.NextCursor; next.Cursor == nil || *next.Cursor == "" && !c.Stateless {
			break
		}
	}
	return tools, nil
}

// Result is what a tool gave back.
type Result struct {
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent,omitempty"`
	IsError    bool              `json:"isError"`
}

// Call runs a tool with a JSON object of arguments. A tool that fails gives a Result, not an error.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage) (result Result, err error) {
	params := struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
	}{tool, arguments}
	err = c.request(ctx, "tools/call", params, &result)
	return result, err
}

// Text is the result for people: its text, with other content named in brackets.
func (r Result) Text() string {
	var lines []string
	for _, raw := range r.Content {
		var part struct{ Type, Text, MimeType, URI string }
		if json.Unmarshal(raw, &part) != nil || part.Type != "text" {
			part.Text = "[" + strings.Join(strings.Fields(part.Type+" "+part.MimeType+" "+part.URI), " ") + "]"
		}
		lines = append(lines, part.Text)
	}
	if len(lines) == 0 {
		return string(r.Structured)
	}
	return strings.Join(lines, "\n")
}
