package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/sys/version"
)

const statelessVersion = mcp.ProtocolVersion20260728

// discover reports whether a server that refused the handshake speaks the protocol that has none.
func (c *Client) discover(ctx context.Context) bool {
	if overHTTP, ok := c.wire.(transport.HTTPConnection); ok {
		overHTTP.SetProtocolVersion(statelessVersion)
	}
	var found struct {
		SupportedVersions []string
		Capabilities      struct{ Tools *struct{} }
		Meta              struct {
			Server struct{ Name, Version string } `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta"`
	}
	c.Stateless = true
	err := c.request(ctx, string(mcp.MethodServerDiscover), struct{}{}, &found)
	c.Name, c.Version, c.hasTools = found.Meta.Server.Name, found.Meta.Server.Version, found.Capabilities.Tools != nil
	return err == nil && slices.Contains(found.SupportedVersions, statelessVersion)
}

// introduce adds what every stateless request must carry.
func (c *Client) introduce(ctx context.Context, request *transport.JSONRPCRequest) error {
	params, err := json.Marshal(request.Params)
	if err == nil {
		params, err = sjson.SetRawBytes(params, "_meta", fmt.Appendf(nil, `{%q:%q,%q:{},%q:{"name":"pantheon","version":%q}}`,
			mcp.MetaKeyProtocolVersion, statelessVersion, mcp.MetaKeyClientCapabilities, mcp.MetaKeyClientInfo, version.Number()))
	}
	if request.Params = json.RawMessage(params); err != nil || c.local != nil {
		return err
	}
	headers := map[string]string{}
	maps.Copy(headers, mcp.StandardHeaders(statelessVersion, mcp.MCPMethod(request.Method), params))
	if request.Method == string(mcp.MethodToolsCall) {
		// A tool's schema may want arguments repeated as headers.
		tools, err := c.Tools(ctx)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == gjson.GetBytes(params, "name").Str }); at >= 0 {
			maps.Copy(headers, mcp.GenerateParamHeaders(&mcp.Tool{RawInputSchema: tools[at].InputSchema}, params))
		}
	}
	request.Header = http.Header{}
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	return nil
}
