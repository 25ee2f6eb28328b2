//go:build unix

package process

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"
)

// startShell runs a script that prints the id of a child, and returns that child.
func startShell(t *testing.T, script string) (*Tree, Info) {
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	defer write.Close()
	cmd := exec.Command("bash", "-c", script)
	cmd.Stdout, cmd.Dir = write, "/"
	tree, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tree.Kill)
	lines := bufio.NewScanner(read)
	lines.Scan()
	pid, _ := strconv.Atoi(lines.Text())
	child, ok := Find(pid)
	if !ok {
		t.Fatalf("no process %q", lines.Text())
	}
	return tree, child
}

func TestEndingATreeLeavesNoDescendant(t *testing.T) {
	for name, script := range map[string]string{
		"child":              "sleep 600 & echo $!; wait",
		"in its own group":   "set -m; sleep 600 & echo $!; wait",
		"orphan":             "set -m; (sleep 600 & echo $!); sleep 600",
		"in its own session": `perl -MPOSIX -e '$|=1; setsid; print "$$\n"; sleep 600' & wait`,
	} {
		for how, end := range map[string]func(*Tree){"kill": (*Tree).Kill, "interrupt": func(t *Tree) { t.Interrupt(50 * time.Millisecond) }} {
			tree, child := startShell(t, script)
			if end(tree); !child.Await(5 * time.Second) {
				t.Errorf("%s survived %s", name, how)
				kill(child.PID)
			}
		}
	}
}

func TestWhatACommandLeavesBehindEndsWithIt(t *testing.T) {
	tree, child := startShell(t, "sleep 600 & echo $!; sleep 0.3")
	if err := tree.Wait(); err != nil || !child.Await(5*time.Second) {
		t.Errorf("error %v, child running %v", err, child.Running())
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := Run(ctx, exec.Command("sleep", "600")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestListDescribesAProcess(t *testing.T) {
	const script = "echo $$; sleep 600; true"
	_, shell := startShell(t, script)
	all, err := List()
	if err != nil || !slices.ContainsFunc(all, func(p Info) bool { return p.Identity == shell.Identity }) {
		t.Errorf("not listed: %v", err)
	}
	if !slices.Equal(shell.Args, []string{"bash", "-c", script}) || shell.Parent != os.Getpid() || shell.Dir != "/" ||
		time.Since(shell.Started).Abs() > time.Minute {
		t.Errorf("got %+v", shell)
	}
	if self, _ := Find(os.Getpid()); self.Memory < 1<<20 {
		t.Errorf("this test uses %d bytes", self.Memory)
	}
}

func TestStopSparesALaterProcessWithTheSameID(t *testing.T) {
	_, shell := startShell(t, "trap '' TERM; echo $$; sleep 600; true")
	if err := (Identity{shell.PID, "earlier"}).Stop(0); err != nil || !shell.Running() {
		t.Fatalf("error %v, running %v", err, shell.Running())
	}
	if err := shell.Stop(20 * time.Millisecond); err != nil || shell.Running() {
		t.Errorf("error %v, running %v", err, shell.Running())
	}
}
