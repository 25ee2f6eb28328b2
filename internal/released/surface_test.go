// Package released holds the tests of two promises: what was written against a
// release keeps working, and what a release stored opens whole. The records
// are in testdata/released. Nothing is ever taken out of them; at a release,
// RECORD_RELEASE=1 go test ./internal/released adds what is new to the lists.
package released

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	urfave "github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/cli"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers"
	"github.com/pantheon/pantheon/servers/service"
	"github.com/pantheon/pantheon/servers/team"
)

const records = "../../testdata/released"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keeps fails for each line of a record that is gone, and returns the record.
func keeps(t *testing.T, record string, now []string) (released []string) {
	t.Helper()
	path := filepath.Join(records, record)
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		if released = append(released, strings.TrimSpace(line)); !slices.Contains(now, strings.TrimSpace(line)) {
			t.Errorf("released, but gone or changed: %s", line)
		}
	}
	if os.Getenv("RECORD_RELEASE") != "" {
		released = slices.Compact(slices.Sorted(slices.Values(append(released, now...))))
		must(t, os.WriteFile(path, []byte(strings.Join(released, "\n")+"\n"), 0o644))
	}
	return released
}

func TestCommandsAndFlags(t *testing.T) {
	var now []string
	var walk func(path string, command *urfave.Command)
	walk = func(path string, command *urfave.Command) {
		now = append(now, path)
		for _, flag := range command.Flags {
			value := ""
			if flag.(urfave.DocGenerationFlag).TakesValue() {
				value = " VALUE"
			}
			for _, name := range flag.Names() {
				if name != "help" && name != "h" {
					now = append(now, path+" -"+name+value)
				}
			}
		}
		for _, sub := range command.Commands {
			for _, name := range sub.Names() {
				if sub.Name != "help" {
					walk(path+" "+name, sub)
				}
			}
		}
	}
	// Help is handed the whole tree, with what is hidden.
	usual := urfave.HelpPrinter
	defer func() { urfave.HelpPrinter = usual }()
	urfave.HelpPrinter = func(_ io.Writer, _ string, root any) { walk("pantheon", root.(*urfave.Command)) }
	cli.Run(t.Context(), []string{"pantheon", "--help"}, cli.Streams{Out: io.Discard, Err: os.Stderr})
	keeps(t, "commands.txt", now)
}

// startService has every server, the team's repository tools included.
func startService(t *testing.T, env paths.Env) *service.Service {
	config := service.Config{Env: env, Settings: servicestate.DefaultSettings(), Log: io.Discard}
	config.Settings.Audit.KeepDays = 36500 // the recorded rows grow old
	config.Servers, config.Mounts = servers.Catalog(), []service.Mount{team.Mount(nil)}
	config.Settings.Listen, config.Settings.Role = "127.0.0.1:0", servicestate.RoleSWE
	s, err := service.Listen(context.Background(), config)
	must(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context()) }()
	t.Cleanup(func() { must(t, <-served) })
	return s
}

func TestToolsAndArguments(t *testing.T) {
	var now []string
	mustGive := map[string]string{}
	for _, server := range startService(t, tooltest.Env(t)).Servers {
		for _, resource := range server.Resources {
			now = append(now, server.Name+" "+resource.URI)
		}
		for toolset, label := range map[string]string{"": "", tool.Full: " (full)"} {
			for _, one := range server.Tools {
				if !slices.Contains(server.ToolNames(toolset), one.Name) {
					continue
				}
				name, schema := server.Name+" "+one.Name+label, gjson.ParseBytes(one.Schema(toolset))
				now = append(now, name)
				for argument, property := range schema.Get("properties").ForEach {
					place := name + " " + argument.Str
					now = append(now, place)
					for _, accepted := range property.Get("[type,anyOf.#.type,enum]|@flatten").Array() {
						now = append(now, place+": "+accepted.String())
					}
					if schema.Get(fmt.Sprintf("required.#(==%q)", argument.Str)).Exists() {
						mustGive[place] = name
					} else {
						now = append(now, place+" is optional")
					}
				}
			}
		}
	}
	released := keeps(t, "tools.txt", now)
	for place, name := range mustGive {
		if slices.Contains(released, name) && !slices.Contains(released, place) {
			t.Errorf("a released tool needs a new argument: %s", place)
		}
	}
}

func TestRoutes(t *testing.T) {
	s := startService(t, tooltest.Env(t))
	secret, err := s.State.WatchSecret()()
	must(t, err)
	ask := func(method, path, body string) string {
		status, _ := send(t, method, s.URL+path, secret, body)
		return fmt.Sprint(method, " ", path, " ", status)
	}
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`
	now := []string{ask("GET", "/health", ""), ask("HEAD", "/health", ""), ask("POST", "/mcp", hello), ask("POST", "/mcp/", hello)}
	for _, server := range s.Servers {
		now = append(now, ask("POST", "/mcp/"+server.Name, hello), ask("POST", "/mcp/"+server.Key(), hello))
	}
	keeps(t, "routes.txt", now)
}

func send(t *testing.T, method, url, bearer, body string) (status int, answer string) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+bearer)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}
