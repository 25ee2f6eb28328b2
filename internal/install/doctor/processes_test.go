package doctor_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/process"
)

type listed struct {
	PID, Parent     int
	Server, Project string
	Orphan          bool
	Memory          int64 `json:"memory_bytes"`
}

func (c *clinic) find(pid int, args ...string) (listed, bool) {
	var report struct{ Processes []listed }
	c.must(json.Unmarshal([]byte(c.run(append(args, "--json")...)), &report))
	if at := slices.IndexFunc(report.Processes, func(p listed) bool { return p.PID == pid }); at >= 0 {
		return report.Processes[at], true
	}
	return listed{}, false
}

// start runs a command whose input stays open until the test ends.
func (c *clinic) start(name string, args ...string) *exec.Cmd {
	input, held, err := os.Pipe()
	c.must(err)
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.env.Dir, c.env.Vars, input
	c.must(cmd.Start())
	c.Cleanup(func() {
		input.Close()
		held.Close()
		_ = cmd.Wait() // it may have been ended
	})
	return cmd
}

func TestStopEndsOurServerAndNoNamesake(t *testing.T) {
	c := newClinic(t)
	server := c.start(hosttest.Pantheon(t), "serve", "memory").Process.Pid
	c.must(os.Symlink("/bin/sh", c.env.Abs("pantheon")))
	c.write("serve", "read line\n")
	namesake := c.start(c.env.Abs("pantheon"), "serve", "memory").Process.Pid

	if p, _ := c.find(server, "mcp", "ps"); p.Server != "memory" || p.Project != c.env.Dir || p.Parent != os.Getpid() || p.Orphan || p.Memory == 0 {
		t.Errorf("the server is listed as %+v", p)
	}
	if _, found := c.find(namesake, "mcp", "ps"); found {
		t.Error("a shell called pantheon is listed")
	}
	if exec.Command(hosttest.Pantheon(t), "mcp", "stop", strconv.Itoa(server), strconv.Itoa(namesake)).Run() == nil {
		t.Error("stop accepted a process that is not ours")
	}
	for _, pid := range []int{server, namesake} {
		if _, running := process.Find(pid); !running {
			t.Fatalf("a refused stop ended process %d", pid)
		}
	}
	if _, found := c.find(server, "mcp", "stop", "--orphans", "--dry-run"); found {
		t.Error("a server with a parent counts as an orphan")
	}
	c.run("mcp", "stop", strconv.Itoa(server))
	if _, running := process.Find(server); running {
		t.Error("the server still runs")
	}
}

func TestAServerWithoutAHostIsAnOrphan(t *testing.T) {
	c := healthy(t)
	// The server starts only once its parent is gone, so it has nobody to watch.
	c.start("sh", "-c", `exec 3<&0; (sleep 0.3; exec pantheon serve vision <&3) & echo $! > pid`)
	var orphan listed
	for deadline := time.Now().Add(20 * time.Second); orphan.PID == 0 && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		text, _ := os.ReadFile(c.env.Abs("pid"))
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		orphan, _ = c.find(pid, "mcp", "ps")
	}
	if orphan.PID != 0 && orphan.Parent != 1 {
		t.Skipf("process %d adopts orphans here", orphan.Parent)
	}
	if _, chosen := c.find(orphan.PID, "mcp", "stop", "--orphans", "--dry-run"); !chosen {
		t.Fatalf("--orphans leaves out %+v", orphan)
	}
	named := func(f finding.Finding) bool {
		return f.Code == "process-orphan" && strings.Contains(f.Message, strconv.Itoa(orphan.PID))
	}
	if !slices.ContainsFunc(c.doctor(), named) {
		t.Error("the doctor does not name it")
	}
	if c.run("mcp", "stop", strconv.Itoa(orphan.PID)); slices.ContainsFunc(c.doctor(), named) {
		t.Error("the doctor names it after it has ended")
	}
}
