// Package mcptest is a small third-party MCP server for tests, on every transport.
// Its tool "look" answers "saw" and the server's label, and "erase" always fails.
package mcptest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// Variable holds the label under which a test binary serves on stdio instead of testing.
const Variable = "MCPTEST_STDIO"

// Token is the bearer that the remote servers want.
const Token = "open-sesame"

func newServer(label string) *server.MCPServer {
	s := server.NewMCPServer("mcptest", "1.0", server.WithPaginationLimit(1))
	s.AddTool(mcp.NewTool("look", mcp.WithDescription("Looks around."), mcp.WithString("at")),
		func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(strings.TrimSpace("saw " + label + " " + call.GetString("at", ""))), nil
		})
	s.AddTool(mcp.NewTool("erase", mcp.WithDescription("Erases it all.")),
		func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultError("nothing to erase"), nil
		})
	return s
}

// ServeIfAsked is for TestMain: with Variable set, it serves on stdio and exits.
func ServeIfAsked() {
	if label := os.Getenv(Variable); label != "" {
		if server.ServeStdio(newServer(label)) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// HTTP starts a Streamable HTTP server that ends with the test, and returns its URL.
func HTTP(t testing.TB) string {
	return listen(t, server.NewStreamableHTTPServer(newServer("http"))) + "/mcp"
}

// SSE starts an HTTP+SSE server.
func SSE(t testing.TB) string { return listen(t, server.NewSSEServer(newServer("sse"))) + "/sse" }

// WebSocket starts a WebSocket server.
func WebSocket(t testing.TB) string {
	s := newServer("websocket")
	return "ws" + strings.TrimPrefix(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(-1)
		for {
			_, message, err := conn.Read(t.Context())
			if err != nil {
				return
			}
			if response := s.HandleMessage(t.Context(), message); response != nil {
				if data, err := json.Marshal(response); err != nil || conn.Write(t.Context(), websocket.MessageText, data) != nil {
					return
				}
			}
		}
	})), "http")
}

func listen(t testing.TB, handler http.Handler) string {
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			http.Error(w, "no token", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL
}
