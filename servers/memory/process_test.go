package memory

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/dispatch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// TestMain lets the test binary be a memory server on stdio.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	call := tool.LocalCall(paths.Env{Vars: os.Environ()}, tool.Options{}, &tool.Store{})
	conversation := dispatch.Stdio{In: os.Stdin, Out: os.Stdout, Limit: tool.DefaultMaxRequestBytes}
	if err := errors.Join(conversation.Serve(context.Background(), dispatch.New(dispatch.Local(Server(), call))), call.Store.Close()); err != nil {
		panic(err)
	}
}

// child is a process that answers each line of JSON with one.
type child struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func start(t testing.TB, env paths.Env, program string, arguments ...string) *child {
	c := &child{Cmd: exec.Command(program, arguments...)}
	c.Env, c.Stderr = env.Vars, os.Stderr
	c.in, _ = c.StdinPipe() // a failure shows at Start
	out, _ := c.StdoutPipe()
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	c.out = bufio.NewReader(out)
	t.Cleanup(c.stop)
	return c
}

func startServer(t testing.TB, env paths.Env) *child { return start(t, env, os.Args[0], "serve") }

func (c *child) stop() {
	_ = c.in.Close()
	_ = c.Wait()
}

func (c *child) ask(request any) (gjson.Result, error) {
	if err := json.NewEncoder(c.in).Encode(request); err != nil {
		return gjson.Result{}, err
	}
	line, err := c.out.ReadString('\n')
	return gjson.Parse(line), err
}

func (c *child) call(name string, arguments args) error {
	reply, err := c.ask(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": name, "arguments": arguments}})
	result := reply.Get("result.structuredContent")
	if err == nil && (!result.Exists() || result.Get("error").Exists()) {
		err = errors.New(reply.Raw)
	}
	return err
}

// rounds is few, or with PANTHEON_TEST_LONG set, many.
func rounds(few, many int) int {
	if os.Getenv("PANTHEON_TEST_LONG") != "" {
		return many
	}
	return few
}

// storeAtOnce has so many servers store so many entries each, and checks the file afterwards.
func storeAtOnce(t *testing.T, servers, entries int) {
	env := tooltest.Env(t)
	var running sync.WaitGroup
	ready := make(chan struct{})
	for n := range servers {
		server := startServer(t, env)
		running.Go(func() {
			defer server.stop()
			<-ready
			for i := range entries {
				if err := server.call("memory_store", args{"key": fmt.Sprint(n, "/", i), "value": fmt.Sprint("note ", i, " of server ", n)}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	close(ready)
	running.Wait()
	if got := len(soundKeys(t, env)); got != servers*entries {
		t.Errorf("%d rows, want %d", got, servers*entries)
	}
}

func soundKeys(t *testing.T, env paths.Env) []string {
	if findings := memories.Check(env); len(findings) > 0 {
		t.Error(findings)
	}
	return strings.Fields(dbtest.Column(t, fileOf(t, env), "SELECT key FROM memories ORDER BY id"))
}

func TestServersThatStartTogetherOnAnEmptyFolderAllSucceed(t *testing.T) {
	for range rounds(3, 50) {
		storeAtOnce(t, 16, 1)
	}
}

func TestProcessesThatWriteTogetherLoseNothing(t *testing.T) { storeAtOnce(t, 8, rounds(60, 500)) }

func TestEveryAcknowledgedEntrySurvivesAKill(t *testing.T) {
	env := tooltest.Env(t)
	acknowledged, next := map[string]bool{}, 0
	for round := range rounds(4, 50) {
		server := startServer(t, env)
		for first := true; ; first = false {
			next++
			if err := server.call("memory_store", args{"key": strconv.Itoa(next), "value": strings.Repeat("a long note ", 500)}); err != nil {
				if first {
					t.Fatal(err)
				}
				break
			}
			acknowledged[strconv.Itoa(next)] = true
			if first {
				time.AfterFunc(time.Duration(5+7*round%40)*time.Millisecond, func() { _ = server.Process.Kill() })
			}
		}
		server.stop()
	}
	for _, key := range soundKeys(t, env) {
		delete(acknowledged, key)
	}
	if len(acknowledged) > 0 {
		t.Errorf("lost: %v", acknowledged)
	}
}

func python(t testing.TB) string {
	program, err := exec.LookPath("python3")
	if err != nil || exec.Command(program, "-c", "import sqlite3; sqlite3.connect('').execute('CREATE VIRTUAL TABLE t USING fts5(a)')").Run() != nil {
		t.Skip("needs python3 with FTS5")
	}
	return program
}

func TestPythonReadsAndWritesTheFileWhileWeServeIt(t *testing.T) {
	c := tooltest.New(t, Server())
	c.OK("memory_store", args{"key": "ours", "value": "written in Go"})
	c.OK("memory_store", args{"key": "doomed", "value": "written to be deleted"})
	output, err := exec.Command(python(t), "-c", `
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
assert db.execute("INSERT INTO memories (key, value) VALUES ('theirs', 'written in Python')").lastrowid == 3
assert db.execute("DELETE FROM memories WHERE key = 'doomed'").rowcount == 1
db.commit()
assert db.execute("SELECT key FROM memories_fts('write OR written') ORDER BY rowid").fetchall() == [('ours',), ('theirs',)]
assert db.execute("PRAGMA integrity_check").fetchall() == [('ok',)]
`, fileOf(t, c.Base.Env)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	want(t, c.OK("memory_search", args{"query": "python written"}), "result.#.key", `["theirs","ours"]`)
}
