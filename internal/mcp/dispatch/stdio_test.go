package dispatch_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// converse pipes input to a server, and returns its messages by id or method.
func converse(t *testing.T, limit int, input string) map[string]gjson.Result {
	var out bytes.Buffer
	stdio := dispatch.Stdio{In: strings.NewReader(input), Out: &out, Limit: limit}
	call := tool.LocalCall(tooltest.Env(t), tool.Options{}, &tool.Store{})
	if err := stdio.Serve(t.Context(), dispatch.New(dispatch.Local(demo(), call))); err != nil {
		t.Fatal(err)
	}
	messages := map[string]gjson.Result{}
	for line := range strings.Lines(out.String()) {
		message := gjson.Parse(line)
		if !gjson.Valid(line) || message.Get("jsonrpc").Str != "2.0" {
			t.Fatalf("not JSON-RPC: %q", line)
		}
		messages[message.Get("id").Raw+message.Get("method").Str] = message
	}
	return messages
}

func TestAnOversizedLineIsRefusedByIDAndServingGoesOn(t *testing.T) {
	params := `"method":"tools/call","params":{"name":"echo","arguments":{"id":9,"text":"` + strings.Repeat("x", 200_000) + `"}}`
	got := converse(t, 100_000, `{"jsonrpc":"2.0","id":1,`+params+"}\n{"+params+`,"jsonrpc":"2.0","id":"two"}`+"\r\n\nnot json\n"+
		`{"jsonrpc":"2.0","id":3,"method":"ping"}`)
	for _, id := range []string{"1", `"two"`} {
		if message := got[id].Get("error.message").Str; !strings.Contains(message, "limit of 97.7 KB") {
			t.Errorf("request %s: got %q", id, message)
		}
	}
	if got["null"].Get("error.code").Int() != -32700 || !got["3"].Get("result").Exists() {
		t.Errorf("got %v", got)
	}
}

func TestTheEndOfInputLetsShortCallsFinishAndCancelsLongOnes(t *testing.T) {
	got := converse(t, 1000, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait","_meta":{"progressToken":7}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"null"}}`)
	if got["1"].Get("result.content.0.text").Str != "cancelled" || got["2"].Get("result.content.0.text").Str != "null" ||
		got["notifications/progress"].Get("params.progressToken").Int() != 7 {
		t.Errorf("got %v", got)
	}
}

func TestTheStatelessProtocolKeepsBigIntegers(t *testing.T) {
	got := converse(t, 1000, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"","big":9007199254740993},`+
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`)
	if got["1"].Get("result.structuredContent.big").Raw != "9007199254740993" || got["1"].Get("result.resultType").Str != "complete" {
		t.Errorf("got %v", got)
	}
}

func FuzzEveryLineOfOutputIsJSONRPC(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a","count":"3","tags":["x"]}}}`)
	f.Add(`{"jsonrpc":"2.0","id":"a","method":"resources/read","params":{"uri":"demo://path/%zz/é"}}`)
	f.Add(`{"id":12,"x":"` + strings.Repeat("y", 300) + `","id":"z"}`)
	f.Fuzz(func(t *testing.T, input string) { converse(t, 200, input) })
}

func TestOnlyValuesOutsideStringsCountTowardsTheLimit(t *testing.T) {
	const request = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"text":"%s","tags":[%s""]}}}` + "\n"
	got := converse(t, 1<<20, fmt.Sprintf(request, 1, "", strings.Repeat(`"",`, 100_001))+
		fmt.Sprintf(request, 2, `\"`+strings.Repeat(",", 100_001), ""))
	if message := got["1"].Get("error.message").Str; !strings.Contains(message, "more than 100000 JSON values") {
		t.Errorf("many values: got %.200s", got["1"].Raw)
	}
	if !got["2"].Get("result.structuredContent.text").Exists() {
		t.Errorf("commas in a string: got %.200s", got["2"].Raw)
	}
}

func TestABusyServerStillReadsPingsAndCancellations(t *testing.T) {
	const running, waiting = 64, 10
	var input strings.Builder
	for id := range running + waiting {
		fmt.Fprintf(&input, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"wait"}}`+"\n", id)
	}
	input.WriteString(`{"jsonrpc":"2.0","id":"next","method":"tools/call","params":{"name":"null"}}` + "\n" + `{"jsonrpc":"2.0","id":"ping","method":"ping"}` + "\n")
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	defer time.AfterFunc(30*time.Second, func() { serverIn.Close(); serverOut.Close() }).Stop()
	go func() {
		stdio := dispatch.Stdio{In: serverIn, Out: serverOut, Limit: 1000}
		serverOut.CloseWithError(stdio.Serve(t.Context(), dispatch.New(dispatch.Local(demo(), tool.LocalCall(paths.Env{}, tool.Options{}, nil)))))
	}()
	answers := bufio.NewScanner(out)
	exchange := func(input string, want ...string) {
		t.Helper()
		_, _ = io.WriteString(in, input)
		for _, id := range want {
			if answers.Scan(); gjson.Get(answers.Text(), "id").String() != id {
				t.Fatalf("got %q, want the answer to %s", answers.Text(), id)
			}
		}
	}
	exchange(input.String(), "ping")
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}` + "\n"
	for id := range waiting {
		exchange(fmt.Sprintf(cancel, running+id))
	}
	exchange(fmt.Sprintf(cancel, 0), "0", "next")
	for id := 1; id < running; id++ {
		exchange(fmt.Sprintf(cancel, id), strconv.Itoa(id))
	}
	if in.Close(); answers.Scan() {
		t.Errorf("a call that was cancelled while it waited ran: %s", answers.Text())
	}
}

func TestEveryPipedRequestIsAnswered(t *testing.T) {
	var input strings.Builder
	for id := range 2000 {
		fmt.Fprintf(&input, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"null"}}`+"\n", id)
	}
	if got := converse(t, 1000, input.String()); len(got) != 2000 {
		t.Errorf("got %d answers", len(got))
	}
}

func TestALargeCallIsReadLikeASmallOne(t *testing.T) {
	for _, request := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a\n\u00e9","count":"2"PAD}}}`,
		`{ "params" : { "arguments" : {PAD"session_id":"ses_a"} , "name":"session"},"method":"tools/call","jsonrpc":"2.0","id":1}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","argument\u0073":{"text":"a"PAD}}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a"PAD},"arguments":{"text":"b"}}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a",PAD}}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":[PAD]}}`,
	} {
		answer := func(padding int) string {
			return fmt.Sprint(converse(t, 1<<20, strings.Replace(request, "PAD", strings.Repeat(" ", padding), 1)))
		}
		if small, large := answer(0), answer(dispatch.LargeMessage); small != large {
			t.Errorf("%s: got %s, want %s", request, large, small)
		}
	}
}
