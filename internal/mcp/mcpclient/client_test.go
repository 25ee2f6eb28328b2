package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient/mcptest"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func TestMain(m *testing.M) {
	mcptest.ServeIfAsked()
	m.Run()
}

func target(t *testing.T, format string, args ...any) Target {
	env := paths.Env{Dir: t.TempDir(), Vars: os.Environ()}.With("LABEL=stdio", "TOKEN="+mcptest.Token)
	return FromEntry(opencode.Entry{Item: jsonc.Member("s", jsonc.FromJSON(fmt.Sprintf(format, args...)))}, env, env.Dir)
}

func TestListsAndCallsOverEachTransportWithPlaceholdersFilledIn(t *testing.T) {
	const remote = `{"type":"remote","url":%q,"headers":{"Authorization":"Bearer {env:TOKEN}"}}`
	self, _ := os.Executable()
	for label, target := range map[string]Target{
		"stdio": target(t, `{"type":"local","command":[%q],"environment":{%q:"{env:LABEL}"}}`, self, mcptest.Variable),
		"http":  target(t, remote, mcptest.HTTP(t)),
		"sse":   target(t, remote, mcptest.SSE(t)),
	} {
		client, err := Connect(t.Context(), target, DefaultLimit)
		if err != nil {
			t.Fatal(label, err)
		}
		if tools, err := client.Tools(t.Context()); err != nil || len(tools) != 2 || client.OldSSE != (label == "sse") {
			t.Errorf("%s: tools %v, %v, old SSE %v", label, tools, err, client.OldSSE)
		}
		if result, err := client.Call(t.Context(), "look", json.RawMessage(`{"at":"x"}`)); err != nil || result.Text() != "saw "+label+" x" {
			t.Errorf("%s: %q, %v", label, result.Text(), err)
		}
		if result, err := client.Call(t.Context(), "erase", nil); err != nil || !result.IsError {
			t.Errorf("%s: a failed tool gave %v, %v", label, result, err)
		}
		client.Close()
	}
}

func TestAMissingTokenIsNamed(t *testing.T) {
	if _, err := Connect(t.Context(), target(t, `{"type":"remote","url":%q}`, mcptest.HTTP(t)), DefaultLimit); !errors.Is(err, ErrNeedsLogin) {
		t.Fatal(err)
	}
}

func TestFailuresGiveTheCauseAndLeaveNoProcess(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	for entry, want := range map[string]string{
		`"command":["no-such-program"]`:                `"no-such-program" was not found`,
		`"command":["sh"],"cwd":"gone"`:                "gone does not exist",
		`"command":["sh","-c","echo boom >&2;exit 3"]`: "(exit status 3); it printed: boom",
	} {
		if _, err := Connect(t.Context(), target(t, `{"type":"local",%s}`, entry), DefaultLimit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", entry, err, want)
		}
	}
	_, err := Connect(t.Context(), target(t, `{"type":"local","command":["sh","-c","sleep 60 & echo $! >&2; wait"]}`), time.Second)
	var failure *Error
	if !errors.As(err, &failure) || failure.Err.Error() != "no answer within 1s" {
		t.Fatal(err)
	}
	pid, _ := strconv.Atoi(failure.Stderr)
	if child, running := process.Find(pid); pid == 0 || running && !child.Await(5*time.Second) {
		t.Errorf("the server's child %q still runs", failure.Stderr)
	}
}
