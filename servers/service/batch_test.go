package service

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

func TestEachMessageOfABatchPassesTheGate(t *testing.T) {
	f := start(t, func(c *Config) { c.Settings.RateLimit = servicestate.RateLimit{RequestsPerMinute: 1, Burst: 2} })
	c := f.as(servicestate.Grant{Client: "a", Scope: tool.Read})
	const notice = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	stats := rpc("tools/call", callParams("memory_stats", "{}"))
	batch := "[" + strings.Join([]string{stats, notice, rpc("tools/call", callParams("memory_store", `{"value":"x"}`)), stats}, ",") + "]"
	got := c.post(batch)
	wantAll(t, got.body, "structuredContent", "unknown or forbidden tool", "past the limit")
	if strings.Count(got.body, "data: {") != 3 || f.lastEntry().Status != audit.RateLimited {
		t.Errorf("got %s, and the entry %+v", got.body, f.lastEntry())
	}
	if got := c.post("[" + notice + "]"); got.status != http.StatusAccepted || got.body != "" {
		t.Errorf("notifications alone: %+v", got)
	}
	wantAll(t, c.with(mcp.HeaderProtocolVersion, "2025-06-18").post(batch).body, "has no batches")
}

func TestAnErrorHasANullIDOnlyInTheOlderRevisions(t *testing.T) {
	c := start(t).local("/mcp")
	wantAll(t, c.with(mcp.HeaderProtocolVersion, "2025-06-18").post("not json").body, `{"jsonrpc":"2.0","id":null,"error"`)
	wantAll(t, c.with(mcp.HeaderProtocolVersion, "2025-11-25").post("not json").body, `{"jsonrpc":"2.0","error"`)
}
