package mcpclient

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

func TestAServerThatHasNoHandshakeIsListedAndCalled(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.ParseBytes(body)
		method, params := mcp.MCPMethod(request.Get("method").Str), request.Get("params")
		if !params.Get("_meta").Exists() || r.Header.Get(mcp.HeaderProtocolVersion) != statelessVersion ||
			mcp.ValidateStandardHeaders(r.Header.Get, statelessVersion, method, json.RawMessage(params.Raw)) != nil {
			http.Error(w, "unsupported version", http.StatusBadRequest)
			return
		}
		result := `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"new","version":"1"}}}`
		switch {
		case method == mcp.MethodToolsCall:
			result = `{"content":[{"type":"text","text":"` + r.Header.Get("Mcp-Param-Region") + `"}]}`
		case method == mcp.MethodToolsList && params.Get("cursor").Exists():
			result = `{"tools":[{"name":"b","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]}`
		case method == mcp.MethodToolsList:
			result = `{"tools":[{"name":"a"}],"nextCursor":""}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.Get("id").Raw, result)
	}))
	defer site.Close()
	if _, err := Connect(t.Context(), Target{URL: site.URL}, DefaultLimit); !strings.Contains(fmt.Sprint(err), `needs "protocol": "auto"`) {
		t.Errorf("as a host that only shakes hands: %v", err)
	}
	client, err := Connect(t.Context(), Target{URL: site.URL, Stateless: true}, DefaultLimit)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if tools, err := client.Tools(t.Context()); len(tools) != 2 || !client.Stateless || client.Name != "new" {
		t.Errorf("got %v, %v from %q", tools, err, client.Name)
	}
	if result, err := client.Call(t.Context(), "b", json.RawMessage(`{"region":"north"}`)); result.Text() != "north" {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestALocalServerThatRefusesTheHandshakeIsDiscovered(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	const server = `read -r l; echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no such method"}}'
		read -r l; echo '{"jsonrpc":"2.0","id":2,"result":{"supportedVersions":["%s"],"capabilities":{}}}'; read -r l`
	for revision, want := range map[string]string{"2026-07-28": "<nil>", "2099-01-01": "the server refused initialize: no such method"} {
		client, err := Connect(t.Context(), target(t, `{"type":"local","protocol":"auto","command":["sh","-c",%q]}`, fmt.Sprintf(server, revision)), DefaultLimit)
		if fmt.Sprint(err) != want {
			t.Errorf("%s: got %v", revision, err)
		}
		if err == nil {
			client.Close()
		}
	}
}
