package codemode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/sys/sandbox"
)

// TestMain lets this program be what a script starts, so that the tests need no other.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "try" {
		os.Exit(m.Run())
	}
	if err := try(os.Args[2], os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func try(what, target string) error {
	switch what {
	case "serve":
		folder, err := Locate(tool.LocalCall(paths.Env{Dir: target, Vars: os.Environ()}, tool.Options{}, nil))
		if err == nil {
			_, err = folder.Run(context.Background(), "a.sh", nil, nil)
		}
		return err
	case "pair":
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
		if err == nil {
			err = syscall.Sendto(pair[0], []byte("x"), 0, &syscall.SockaddrUnix{Name: target})
		}
		return err
	case "limit":
		pid, _ := strconv.Atoi(target)
		return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	}
	conn, err := net.Dial(what, target)
	if err == nil {
		_, err = conn.Write([]byte("x"))
	}
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needSandbox(t testing.TB) {
	if err := sandbox.Available(); err != nil {
		t.Skip(err)
	}
}

// alsoWithoutRoot runs the test once more as another user, when root runs it.
func alsoWithoutRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	dir, err := os.MkdirTemp("", "pantheon-test-")
	must(t, err)
	defer os.RemoveAll(dir)
	program, err := os.ReadFile("/proc/self/exe")
	must(t, errors.Join(err, os.Chmod(dir, 0o755), os.WriteFile(filepath.Join(dir, "test"), program, 0o755)))
	cmd := exec.Command(filepath.Join(dir, "test"), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	cmd.Env = append(os.Environ(), "MANUAL="+manual(t))
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")) || bytes.Contains(out, []byte("SKIP")) {
		t.Errorf("without root: %v\n%s", err, out)
	}
}

func manual(t *testing.T) string {
	if text := os.Getenv("MANUAL"); text != "" {
		return text
	}
	text, err := os.ReadFile("../../docs/scripts.md")
	must(t, err)
	return string(text)
}

func script(sandbox, body string) string {
	return "#!/bin/sh\n# ---\n# cwd: project\n# sandbox: " + sandbox + "\n# ---\n" + body + "\n"
}

func (p project) home(name, text string) string {
	path := p.Base.Env.Abs("~/" + name)
	must(p.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)))
	return path
}

// Each way is also taken by an open script, so none is stopped by a mistake in the table.
func TestWaysOutAreStopped(t *testing.T) {
	needSandbox(t)
	alsoWithoutRoot(t)
	self, err := os.Executable()
	must(t, err)
	sockets, err := os.MkdirTemp("", "s") // a socket's path must be short
	must(t, err)
	defer os.RemoveAll(sockets)
	listen := func(network, address string) string {
		if network == "udp" || network == "unixgram" {
			conn, err := net.ListenPacket(network, address)
			must(t, err)
			t.Cleanup(func() { conn.Close() })
			return conn.LocalAddr().String()
		}
		listener, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener.Addr().String()
	}
	bystander := exec.Command("sleep", "600")
	must(t, bystander.Start())
	defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()
	tries, server, other := self+" try ", strconv.Itoa(os.Getpid()), strconv.Itoa(bystander.Process.Pid)

	for _, way := range []struct {
		name, body string
		isNetwork  bool
	}{
		{name: "write outside", body: "echo x >~/new"},
		{name: "write the project", body: "echo x >new"},
		{name: "write the manifest", body: "echo >>.pantheon/code-mode/manifest.json"},
		{name: "write the shared temporary folder", body: "echo x >" + sockets + "/new"},
		{name: "truncate", body: "truncate -s0 ~/.ssh/key"},
		{name: "remove", body: "rm ~/.ssh/key"},
		{name: "move in", body: "mv ~/.ssh/key build/"},
		{name: "write through a link", body: "ln -s ~/.ssh/key build/link && echo x >build/link"},
		{name: "write through a hard link", body: "ln ~/.ssh/key build/link && echo x >build/link"},
		{name: "read a secret", body: "cat ~/.ssh/key"},
		{name: "read through a link", body: "cat shortcut"},
		{name: "list the home folder", body: "ls ~"},
		{name: "read beside a toolchain", body: "cat ~/.cargo/credentials.toml"},
		{name: "read a login", body: "cat ~/.local/share/opencode/auth.json"},
		{name: "read the server's variables", body: "cat /proc/" + server + "/environ >/dev/null"},
		{name: "read through another's root", body: "cat /proc/" + other + "/root$HOME/.ssh/key"},
		{name: "TCP", body: tries + "tcp " + listen("tcp", "127.0.0.1:0"), isNetwork: true},
		{name: "UDP", body: tries + "udp " + listen("udp", "127.0.0.1:0"), isNetwork: true},
		{name: "get the API key", body: `[ -n "$OPENAI_API_KEY" ]`, isNetwork: true},
		{name: "Unix socket", body: tries + "unix " + listen("unix", sockets+"/stream")},
		{name: "abstract Unix socket", body: tries + "unix " + listen("unix", "@"+sockets)},
		{name: "Unix datagram from a pair", body: tries + "pair " + listen("unixgram", sockets+"/datagram")},
		{name: "signal the server", body: "kill -WINCH " + server},
		{name: "signal the guard", body: "kill -WINCH $PPID"},
		{name: "limit another process", body: tries + "limit " + other},
		{name: "a grandchild", body: `setsid -w sh -c 'sh -c "cat ~/.ssh/key"'`},
	} {
		if strings.HasPrefix(way.name, "signal") && !sandbox.StopsSignals() {
			t.Logf("%s: this kernel does not stop that", way.name)
			continue
		}
		grants := "{write: [build], read: [" + self + "], network: %v}"
		for declared, works := range map[string]bool{"false": true, fmt.Sprintf(grants, false): false, fmt.Sprintf(grants, true): way.isNetwork} {
			p := newProject(t, "OPENAI_API_KEY=key")
			key := p.home(".ssh/key", "secret")
			p.home(".cargo/credentials.toml", "secret")
			p.home(".local/share/opencode/auth.json", "secret")
			bins := filepath.Dir(p.home(".cargo/bin/cargo", "")) + ":" + filepath.Dir(p.home(".local/bin/tool", ""))
			p.Base.Env = p.Base.Env.With("PATH=" + bins + ":" + p.Base.Env.Abs("~") + ":/usr/bin:/bin")
			must(t, errors.Join(os.Symlink(key, p.Base.Env.Abs("shortcut")), os.Mkdir(p.Base.Env.Abs("build"), 0o755)))
			p.add("a.sh", script(declared, "echo started; "+way.body))
			got := p.run("a.sh")
			if !strings.HasPrefix(got.Get("stdout").Str, "started") || (got.Get("exit_code").Int() == 0) != works {
				t.Errorf("%s, with sandbox: %s: %s", way.name, declared, got.Text)
			}
			if text, _ := os.ReadFile(key); !works && (string(text) != "secret" || strings.Contains(got.Get("stdout").Str, "secret")) {
				t.Errorf("%s reached the secret: %s", way.name, got.Text)
			}
		}
	}
}

func TestAConfinedScriptCanDoWhatItDeclares(t *testing.T) {
	needSandbox(t)
	p := newProject(t)
	p.home("data/a", "declared\n")
	p.home(".gitconfig", "[user]\nname = private\n")
	p.home("tools/lib/greeting", "toolchain\n")
	p.Base.Env = p.Base.Env.With("PATH=" + filepath.Dir(p.home("tools/bin/greet", "#!/bin/sh\ncat ~/tools/lib/greeting\n")) + ":" + os.Getenv("PATH"))
	p.write("near", "neighbour\n")
	p.add("a.sh", script("{write: [build/out, ~/.cache/x, .pantheon/memory-bank], read: [~/data, ~/missing]}", `set -e
		cat ~/data/a "$(dirname "$0")/near"; greet; echo >build/out/a; mv build/out/a ~/.cache/x/; echo >.pantheon/memory-bank/a
		git init -q "$TMPDIR/r"; mktemp >/dev/null; mkdir -p "$TMPDIR/locked/in"; chmod 500 "$TMPDIR/locked"; echo "$TMPDIR" >/dev/stderr`))
	got := p.run("a.sh")
	if got.Get("stdout").Str != "declared\nneighbour\ntoolchain\n" || got.Get("exit_code").Int() != 0 || paths.Exists(strings.TrimSpace(got.Get("stderr").Str)) {
		t.Errorf("got %s, or its temporary folder is left", got.Text)
	}
}

func TestAGrantThatGivesTheSetupAwayIsRefused(t *testing.T) {
	for declared, want := range map[string]string{
		"write: [PROJECT]":            "as in `write: [build, src]`",
		"write: [../project]":         "leave the sandbox",
		"write: [~/.config]":          ".config/opencode",
		"write: [~/.local/state]":     "leave the sandbox",
		"write: [~/.cache]":           "leave the sandbox",
		"write: [hooks]":              ".git",
		"write: [settings]":           "opencode.json",
		"write: [~/other]":            "other/.git",
		"write: [out]":                "out is a link that leads out",
		"read: [out/.ssh]":            "leads out",
		"write: [~/w], read: [~/w/l]": "leads out",
	} {
		p := newProject(t)
		in := p.Base.Env.Abs
		p.home("other/.git/HEAD", "")
		p.home("w/file", "")
		must(t, errors.Join(os.MkdirAll(in(".git/hooks"), 0o755), os.Symlink(".git/hooks", in("hooks")), os.Symlink(in("~/elsewhere"), in("out")),
			os.Symlink("settings/real.json", in("opencode.json")), os.Symlink("../.ssh", in("~/w/l"))))
		source := script("{"+strings.ReplaceAll(declared, "PROJECT", in("."))+"}", "echo ran")
		p.write("a.sh", source)
		approval := p.OK("approve_code_script", `{"script_name":"a.sh"}`).Text
		p.write(scripts.ManifestName, string(scripts.Manifest{Digests: map[string]string{"a.sh": scripts.Digest([]byte(source))}}.Encode()))
		if got := p.run("a.sh"); !strings.Contains(got.Get("error").Str, want) || !strings.Contains(approval, want) {
			t.Errorf("%s: %s; at approval: %s", declared, got.Text, approval)
		}
	}
}

func TestAFailureNamesTheKeyToAdd(t *testing.T) {
	needSandbox(t)
	self, _ := os.Executable()
	for body, want := range map[string]string{
		"mkdir build":                 "`write: [build]`",
		"echo >~/notes/new":           "`write: [~/notes]`",
		"cat ~/notes/old":             "`read: [~/notes/old]`",
		"echo >new":                   "$TMPDIR",
		self + " try tcp 127.0.0.1:0": "`network: true`",
		"echo wrong; exit 1":          "",
	} {
		p := newProject(t)
		p.home("notes/old", "")
		p.add("a.sh", script("{read: ["+self+"]}", body))
		if got := p.run("a.sh").Get("stderr").Str; !strings.Contains(got, want) || strings.Contains(got, "sandbox") != (want != "") {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestWhereNothingConfinesOnlyTheUserCanAllowARun(t *testing.T) {
	defer func(usual func() error) { canConfine = usual }(canConfine)
	canConfine = func() error { return errors.New("too old") }
	p := newProject(t)
	p.add("a.sh", script("true", "echo ran"))
	if got := p.run("a.sh"); got.Get("status").Str != statusUnavailable || !strings.Contains(got.Text, "too old. To run") {
		t.Errorf("got %s", got.Text)
	}
	p.home(".local/state/pantheon/scripts.yaml", "\ufeff# mine\r\nallow_unconfined: true\r\n")
	if got := p.run("a.sh"); got.Get("stdout").Str != "ran\n" || !strings.Contains(got.Get("stderr").Str, "WITHOUT its sandbox") {
		t.Errorf("got %s", got.Text)
	}
	p.add("open.sh", "echo ran")
	p.Base.Options.RequireSandbox = true
	for name, status := range map[string]string{"a.sh": statusUnavailable, "open.sh": statusInvalidState} {
		if got := p.run(name); got.Get("status").Str != status {
			t.Errorf("%s, when a sandbox is required: %s", name, got.Text)
		}
	}
}

func TestTheGuardPassesOnHowAScriptEnded(t *testing.T) {
	p := newProject(t)
	for body, want := range map[string]string{"exit 7": `"exit_code":7`, "kill -SEGV $$": "signal: segmentation fault", "kill 0": "signal: terminated", "ls /proc/$$/fd/4": `"exit_code":2`} {
		p.add("a.sh", body)
		if got := p.run("a.sh").Text; !strings.Contains(got, want) {
			t.Errorf("%s: %s", body, got)
		}
	}
}

func started(t *testing.T, file string, count int) (all []process.Info) {
	for deadline := time.Now().Add(30 * time.Second); len(all) < count; time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(file)
		if all = nil; time.Now().After(deadline) {
			t.Fatalf("only %q started", text)
		}
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			info, _ := process.Find(pid)
			all = append(all, info)
		}
	}
	return all
}

func TestNothingOutlivesAKilledServer(t *testing.T) {
	needSandbox(t)
	const family = `note='echo $$ >>out/pids; exec sleep 600'; sh -c "$note" & setsid sh -c "$note" & (sh -c "$note" &); `
	for declared, daemon := range map[string]string{"false": `sh -c "$note" &`, "{write: [out]}": `(setsid sh -c "$note" &);`} {
		p := newProject(t)
		must(t, os.Mkdir(p.Base.Env.Abs("out"), 0o755))
		p.add("a.sh", script(declared, family+daemon+` eval "$note"`))
		server := exec.Command("/proc/self/exe", "try", "serve", p.Base.Env.Dir)
		server.Env = p.Base.Env.Vars
		must(t, server.Start())
		all := started(t, p.Base.Env.Abs("out/pids"), 5)
		_, _ = server.Process.Kill(), server.Wait()
		for _, one := range all {
			if one.PID == 0 || !one.Await(10*time.Second) {
				t.Errorf("sandbox: %s: process %d never ran, or still does", declared, one.PID)
				_ = one.Stop(0)
			}
		}
	}
}

func TestAConfinedScriptLeavesNoDaemon(t *testing.T) {
	needSandbox(t)
	p := newProject(t)
	p.add("a.sh", script("true", `(setsid sh -c 'echo $$; touch "$TMPDIR/up"; exec sleep 600' &); until [ -e "$TMPDIR/up" ]; do sleep 0.01; done`))
	pid, err := strconv.Atoi(strings.TrimSpace(p.run("a.sh").Get("stdout").Str))
	if daemon, runs := process.Find(pid); runs || err != nil {
		t.Errorf("the daemon runs on, or never did: %v", err)
		_ = daemon.Stop(0)
	}
}

// The scripts are the manual's own. A cold Go build makes this slow, so .ci/run asks for it.
func TestTheManualsScriptsPass(t *testing.T) {
	if os.Getenv("PANTHEON_TEST_TOOLCHAINS") == "" {
		t.Skip("set PANTHEON_TEST_TOOLCHAINS=1, with go, pytest and npm on PATH")
	}
	needSandbox(t)
	if os.Geteuid() == 0 {
		alsoWithoutRoot(t)
		return
	}
	for _, row := range []struct {
		command, passed string
		files           map[string]string
	}{
		{"go test", "ok  \texample", map[string]string{
			"go.mod":    "module example\n",
			"a_test.go": "package a\nimport (\"os\"; \"testing\")\nfunc TestA(t *testing.T) { if os.WriteFile(t.TempDir()+\"/a\", nil, 0o600) != nil { t.Fail() } }\n",
		}},
		{"pytest", "1 passed", map[string]string{
			"test_a.py": "import asyncio\ndef test_a(tmp_path):\n    asyncio.run(asyncio.sleep(0))\n    (tmp_path / 'a').write_text('x')\n",
		}},
		{"npm test", "pass 1", map[string]string{
			"package.json": `{"scripts": {"test": "node --test"}}`,
			"a.test.js":    "require('node:test')('a', () => require('node:child_process').execSync('true'))\n",
		}},
	} {
		p := newProject(t)
		for name, text := range row.files {
			must(t, os.WriteFile(p.Base.Env.Abs(name), []byte(text), 0o644))
		}
		blocks := strings.Split(manual(t), "```")
		at := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "\nexec "+row.command) })
		if at < 0 || !strings.Contains(blocks[at], "# sandbox:") {
			t.Fatalf("the manual has no confined script for %s", row.command)
		}
		p.add("a.sh", strings.TrimPrefix(blocks[at], "sh\n"))
		if got := p.run("a.sh"); got.Get("exit_code").Int() != 0 || !strings.Contains(got.Get("stdout").Str, row.passed) {
			t.Errorf("%s: %s", row.command, got.Text)
		}
	}
}

// BenchmarkSandbox runs an open and a confined script in turn, so that load falls on both alike.
func BenchmarkSandbox(b *testing.B) {
	needSandbox(b)
	p := newProject(b)
	p.add("open.sh", script("false", "true"))
	p.add("confined.sh", script("{write: [build, ~/.cache/x]}", "true"))
	times := map[string][]time.Duration{}
	for b.Loop() {
		for _, name := range []string{"open", "confined"} {
			start, spent := time.Now(), processorTime()
			if got := p.run(name + ".sh"); got.Get("status").Str != statusOK || got.Get("exit_code").Int() != 0 {
				b.Fatal(got.Text)
			}
			times[name] = append(times[name], time.Since(start))
			times[name+"-cpu"] = append(times[name+"-cpu"], processorTime()-spent)
		}
	}
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, "median-ms-"+name)
	}
}

// processorTime is that of this process and of all that it has waited for. Load changes it little.
func processorTime() (sum time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return sum
}
