package servers_test

import (
	"encoding/json"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/servers"
)

func TestAMissingResourceIsAnErrorOnlyWhereTheProtocolRequiresIt(t *testing.T) {
	for name, uris := range map[string][]string{
		"resources": {"agents/none", "skills/none", "deepwork/none", "deepwork/none/status", "memory-bank/none", "eval/none"},
		"code-mode": {"code-mode/scripts/none.sh"},
	} {
		server, _ := servers.Find(name)
		c := tooltest.New(t, server)
		for _, uri := range uris {
			text, err := c.Read("pantheon://" + uri)
			stateless := c.Request("resources/read", json.RawMessage(`{"uri":"pantheon://`+uri+`",`+
				`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}`))
			if err != nil || text == "" || stateless.Get("error.code").Int() != -32602 || stateless.Get("error.message").Str != text {
				t.Errorf("%s: got %q, %v, and %s", uri, text, err, stateless)
			}
		}
	}
}
