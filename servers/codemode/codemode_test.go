//go:build unix

package codemode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/process"
)

type project struct {
	*tooltest.Client
	t   testing.TB
	dir string
}

func newProject(t testing.TB, vars ...string) project {
	c := tooltest.New(t, Server(), vars...)
	return project{c, t, filepath.Join(c.Base.Env.Dir, ".pantheon", "code-mode")}
}

func (p project) write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

func (p project) add(name, text string) {
	p.t.Helper()
	p.write(name, text)
	if got := p.OK("approve_code_script", map[string]any{"script_name": name}).Text; !strings.HasPrefix(got, "[OK] ") {
		p.t.Fatal(got)
	}
}

func (p project) run(name string, args ...string) tooltest.Reply {
	p.t.Helper()
	return p.OK("execute_code_script", map[string]any{"script_name": name, "args": args, "json_output": true})
}

func TestTheTextResultJoinsOutputAndExitCode(t *testing.T) {
	p := newProject(t)
	p.add("a.sh", "#!/bin/sh\nprintf '%s' \"$1\"; printf oops >&2; exit 3\n")
	got := p.OK("execute_code_script", `{"script_name":" a.sh ","args":["$(id); x"]}`).Text
	if want := "$(id); x\n[stderr]\noops\n--- exit code: 3"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatAShellMisreadsIsNamed(t *testing.T) {
	p := newProject(t)
	for source, cause := range map[string]string{"\ufeff#!/bin/sh\ntrue\n": "byte-order mark", "#!/bin/sh\r\ntrue\r\n": "CRLF"} {
		p.add("a.sh", source)
		if got := p.run("a.sh").Get("stderr").Str; !strings.Contains(got, cause) {
			t.Errorf("%q: got %q, want %q named", source, got, cause)
		}
	}
}

func TestRefusalsComeInTheOrderOfChecking(t *testing.T) {
	p := newProject(t)
	expect := func(status, name string, args ...string) {
		t.Helper()
		if got := p.run(name, args...); got.Get("status").Str != status {
			t.Errorf("%q: got %s, want %s", name, got.Text, status)
		}
	}
	const script = "#!/bin/sh\n# ---\n# allowed_args:\n#   - --fix\n# ---\n"
	p.write("a.sh", script)
	p.write("../outside.sh", script)
	p.write("wide.sh", "\xff\xfe#\x00")
	if err := os.Symlink("../outside.sh", filepath.Join(p.dir, "link.sh")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"", ".a.sh", "../outside.sh", `x\a.sh`, "a.txt", "gone.sh", "link.sh", "wide.sh"} {
		expect("INVALID_INPUT", name)
	}
	expect("INVALID_INPUT", "a.sh", "--all")
	expect("INVALID_STATE", "a.sh", "--fix")
	for _, manifest := range []string{"{", "[]", `{"version":2,"scripts":{}}`, `{"version":1}`, `{"version":1,"scripts":{"b.sh":"abc"}}`} {
		p.write(scripts.ManifestName, manifest)
		expect("CORRUPT_DATA", "a.sh")
		if got := p.OK("approve_code_script", `{"script_name":"a.sh"}`).Text; !strings.HasPrefix(got, "[CORRUPT_DATA]") {
			t.Errorf("approving over %s: %s", manifest, got)
		}
	}
	p.write(scripts.ManifestName, `{"version":1,"scripts":{}}`)
	expect("CONFLICT", "a.sh")
	p.write(scripts.ManifestName, "\xef\xbb\xbf"+`{"version":1,"scripts":{"a.sh":"`+strings.ToUpper(scripts.Digest([]byte(script)))+"\"}}\r\n")
	expect("OK", "a.sh", "--fix")
	p.write("a.sh", script+"\n")
	expect("CORRUPT_DATA", "a.sh")
	p.add("b.sh", "#!/no/such/shell\n")
	expect("UNAVAILABLE", "b.sh")
}

func TestAnEditDuringTheRunHasNoEffect(t *testing.T) {
	p := newProject(t)
	p.add("a.sh", "#!/bin/sh\necho 'echo injected' >> a.sh\n"+strings.Repeat("# padding, so that the shell reads again\n", 2000)+"echo end\n")
	if got := p.run("a.sh").Get("stdout").Str; got != "end\n" {
		t.Errorf("got %q", got)
	}
}

func TestAScriptFindsItsNeighboursAndLeavesNoTrace(t *testing.T) {
	p := newProject(t, "SECRET_TOKEN=x", "LANG=C")
	p.write("data.txt", "near\n")
	p.add("a.sh", "#!/usr/bin/env bash\n# ---\n# cwd: project\n# ---\n"+
		`cat "$(dirname "${BASH_SOURCE[0]}")/data.txt" -; pwd; echo "${SECRET_TOKEN-unset} $LANG"; git init -q; git status -suall | wc -l | tr -d ' '`)
	p.add("b.sh", "pwd")
	if got, want := p.run("a.sh").Get("stdout").Str, "near\n"+p.Base.Env.Dir+"\nunset C\n4\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := p.run("b.sh").Get("stdout").Str; got != p.dir+"\n" {
		t.Errorf("ran in %q", got)
	}
	if entries, _ := os.ReadDir(p.dir); len(entries) != 4 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestOnlyAnAbandonedCopyIsRemoved(t *testing.T) {
	p := newProject(t)
	p.add("a.sh", "true\n")
	p.write(".running-1-a.sh", "true\n")
	p.write(".running-2-a.sh", "true\n")
	old := time.Now().Add(-48 * time.Hour)
	if err := os.Chtimes(filepath.Join(p.dir, ".running-1-a.sh"), old, old); err != nil {
		t.Fatal(err)
	}
	p.run("a.sh")
	if left, _ := filepath.Glob(filepath.Join(p.dir, copyPrefix+"*")); len(left) != 1 || filepath.Base(left[0]) != ".running-2-a.sh" {
		t.Errorf("left %v", left)
	}
}

func TestATimeoutKeepsOutputAndEndsEveryProcess(t *testing.T) {
	p := newProject(t)
	p.add("a.sh", "#!/bin/sh\n# ---\n# timeout: 1\n# ---\nsleep 600 &\nprintf $!\nwait\n")
	got := p.run("a.sh")
	pid, err := strconv.Atoi(got.Get("stdout").Str)
	if got.Get("status").Str != "TIMEOUT" || got.Get("exit_code").Int() != -1 || got.Get("metadata.timeout").Int() != 1 || err != nil {
		t.Fatalf("got %s", got.Text)
	}
	if child, ok := process.Find(pid); ok && !child.Await(5*time.Second) {
		t.Error("the child still runs")
	}
}

func TestOutputIsCappedInTheMiddle(t *testing.T) {
	p := newProject(t)
	p.add("a.sh", "echo first; yes | head -c 5000000; printf 'last\\377'")
	got := p.run("a.sh")
	out := got.Get("stdout").Str
	if !got.Get("truncated").Bool() || len(out) > 2*keptBytes+100 || !strings.HasPrefix(out, "first") || !strings.HasSuffix(out, "last\uFFFD") {
		t.Errorf("got %d bytes, ending %q", len(out), out[max(0, len(out)-20):])
	}
}

func TestRunPassesStdinAndHonoursCancellation(t *testing.T) {
	p := newProject(t)
	p.add("a.sh", "cat")
	folder, _ := Locate(p.Base)
	if got, err := folder.Run(t.Context(), "a.sh", nil, []byte(`{"a":1}`)); err != nil || got.Stdout != `{"a":1}` {
		t.Errorf("got %+v, %v", got, err)
	}
	p.add("b.sh", "sleep 600")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := folder.Run(ctx, "b.sh", nil, nil); err == nil {
		t.Error("a cancelled run gave no error")
	}
}

func TestApprovalsAtOnceAreAllKeptWithUnknownMembers(t *testing.T) {
	p := newProject(t)
	p.write(scripts.ManifestName, `{"version":1,"scripts":{},"note":"ours"}`)
	var all sync.WaitGroup
	want := "{\n  \"version\": 1,\n  \"scripts\": {"
	for i := range 8 {
		all.Go(func() { p.add(fmt.Sprintf("%d.sh", i), "") })
		want += fmt.Sprintf("\n    \"%d.sh\": %q,", i, scripts.Digest(nil))
	}
	all.Wait()
	want = strings.TrimSuffix(want, ",") + "\n  },\n  \"note\": \"ours\"\n}\n"
	if got, _ := os.ReadFile(filepath.Join(p.dir, scripts.ManifestName)); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestTheFirstFolderWithAScriptHidesTheOthers(t *testing.T) {
	p := newProject(t)
	data, _ := p.Base.Env.Data()
	for i, base := range []string{data, p.Base.Env.Dir, filepath.Join(p.Base.Env.Dir, ".opencode")} {
		p.dir = filepath.Join(base, ".pantheon", "code-mode")
		p.write(fmt.Sprintf("%d.sh", i), "# ---\n# timeout: 5\n# description: Lint\n# ---\n")
		if got, _ := p.Read("pantheon://code-mode/scripts"); got != fmt.Sprintf("- %d.sh", i) {
			t.Errorf("got %q", got)
		}
	}
	if got, _ := p.Read("pantheon://code-mode/scripts/2.sh"); !strings.HasPrefix(got, "# metadata\ndescription: Lint\ntimeout: 5\n\n# ---\n") {
		t.Errorf("got %q", got)
	}
}

func FuzzAScriptsHeadIsAlwaysUsable(f *testing.F) {
	f.Add([]byte("#!/usr/bin/env -S python3 -u\n# ---\n# timeout: 5\n# allowed_args:\n#   - a\n# x: {y: [1, .nan]}\n# ---\n"))
	f.Fuzz(func(t *testing.T, source []byte) {
		if len(onWindows(interpreter("a.sh", source))) == 0 {
			t.Error("no interpreter")
		}
	})
}
