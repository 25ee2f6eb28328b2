package dispatch_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

func transcript(t *testing.T, input string) string {
	var out bytes.Buffer
	stdio := dispatch.Stdio{In: strings.NewReader(input), Out: &out, Limit: 10_000}
	if err := stdio.Serve(t.Context(), dispatch.New(dispatch.Local(demo(), tool.LocalCall(tooltest.Env(t), tool.Options{}, &tool.Store{})))); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachRevisionGetsItsOwnBatchesAndErrors(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"},{"jsonrpc":"2.0","id":2,"method":"ping"}]`
	for _, row := range [][3]string{
		{"2025-03-26", batch, `[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":2,"result":{}}]`},
		{"2025-03-26", "[]", "1 to 100 messages"},
		{"2025-03-26", "[[]]", "only objects"},
		{"2025-06-18", batch, "has no batches"},
		{"2025-06-18", "not json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700`},
		{"2025-11-25", "not json", `{"jsonrpc":"2.0","error":{"code":-32700`},
	} {
		hello := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + row[0] + `","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
		if got := transcript(t, hello+"\n"+row[1]); !strings.Contains(got, row[2]) {
			t.Errorf("%s, %s: got %s", row[0], row[1], got)
		}
	}
}

func TestASubscriptionIsAcknowledgedBeforeItsResult(t *testing.T) {
	for id := range 50 {
		got := transcript(t, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"subscriptions/listen","params":{"notifications":{},`+
			`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, id))
		if first, second, _ := strings.Cut(got, "\n"); !strings.Contains(first, "acknowledged") || !strings.Contains(second, `"result"`) {
			t.Fatalf("got %s", got)
		}
	}
}
