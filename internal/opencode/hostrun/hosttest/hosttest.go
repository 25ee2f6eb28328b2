// Package hosttest runs tests against the real OpenCode hosts that
// PANTHEON_TEST_OPENCODE_V1 and PANTHEON_TEST_OPENCODE_V2 name.
package hosttest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/permissions"
)

var hosts = map[permissions.Host]func() (hostrun.Binary, error){
	permissions.V1: sync.OnceValues(func() (hostrun.Binary, error) { return identify(permissions.V1) }),
	permissions.V2: sync.OnceValues(func() (hostrun.Binary, error) { return identify(permissions.V2) }),
}

func label(host permissions.Host) string { return fmt.Sprintf("V%d", host) }

func variable(host permissions.Host) string { return "PANTHEON_TEST_OPENCODE_" + label(host) }

func identify(host permissions.Host) (hostrun.Binary, error) {
	env, err := paths.FromProcess("")
	if err != nil {
		return hostrun.Binary{}, err
	}
	return hostrun.Identify(context.Background(), env, env.Get(variable(host)))
}

// Host returns one of the hosts, or skips the test when its variable is unset.
func Host(t testing.TB, host permissions.Host) hostrun.Binary {
	t.Helper()
	if os.Getenv(variable(host)) == "" {
		t.Skipf("needs a real host: set %s to its executable, as .ci/run does", variable(host))
	}
	binary, err := hosts[host]()
	if err != nil {
		t.Fatal(err)
	}
	if binary.Host != host {
		t.Fatalf("%s names OpenCode %s", variable(host), binary.Version)
	}
	return binary
}

// EachHost runs test as the parallel subtests V1 and V2.
func EachHost(t *testing.T, test func(*testing.T, hostrun.Binary)) {
	for _, host := range opencode.Hosts() {
		t.Run(label(host), func(t *testing.T) {
			t.Parallel()
			test(t, Host(t, host))
		})
	}
}

// Scratch returns an empty project beside an empty home. Of this process's
// variables it has only those that programs need in order to start.
func Scratch(t testing.TB) paths.Env {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home := filepath.Join(root, "home")
	env := paths.Env{Dir: filepath.Join(root, "project"), Vars: []string{"HOME=" + home, "USERPROFILE=" + home}}
	for _, name := range []string{"PATH", "PATHEXT", "SystemRoot", "TMPDIR", "TEMP", "TESSDATA_PREFIX"} {
		if value, ok := os.LookupEnv(name); ok {
			env = env.With(name + "=" + value)
		}
	}
	for _, dir := range []string{home, env.Dir} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return env
}

// Write creates a file and its folders. The path is relative to the project, or starts with ~/.
func Write(t testing.TB, env paths.Env, path, text string) {
	t.Helper()
	path = env.Abs(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Probe starts a probe that ends with the test.
func Probe(t testing.TB, binary hostrun.Binary, env paths.Env, switchOff ...string) *hostrun.Probe {
	t.Helper()
	probe, err := hostrun.StartProbe(t.Context(), binary, env, switchOff...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := probe.Close(); err != nil {
			t.Error(err)
		}
	})
	return probe
}

// Model starts a scripted model that ends with the test, and returns env attached to it.
func Model(t testing.TB, env paths.Env, script hostrun.Script) paths.Env {
	t.Helper()
	model, err := hostrun.StartModel(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	return model.Attach(env)
}

// build keeps one binary for each checkout in the user's cache, where every
// package's tests share it and `go build` relinks it only after a change.
var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	checkout := sha256.Sum256([]byte(root))
	dir := filepath.Join(cache, "pantheon-tests", fmt.Sprintf("%x", checkout[:6]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "build.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	binary := filepath.Join(dir, "pantheon")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if output, err := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
})

// Pantheon returns the path of the pantheon binary, built from this checkout.
func Pantheon(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

const commandLimit = 3 * time.Minute

// Run runs pantheon in env and returns its stdout. Any exit code but 0 fails the test.
func Run(t testing.TB, env paths.Env, args ...string) string {
	t.Helper()
	program := Pantheon(t)
	// Not the test's context, which has ended when its cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = env.Dir, env.Vars, &stderr, 10*time.Second
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("pantheon %s: %v\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}

// StopServiceAtEnd stops env's service when the test ends. On Unix it also does
// when the test binary dies, which closes the pipe that a waiting shell reads.
func StopServiceAtEnd(t testing.TB, env paths.Env) {
	t.Helper()
	if runtime.GOOS != "windows" {
		guard := exec.Command("/bin/sh", "-c", `read -r dismissed || exec "$0" service stop`, Pantheon(t))
		guard.Dir, guard.Env = filepath.Dir(env.Dir), env.Vars
		lifeline, err := guard.StdinPipe()
		if err == nil {
			err = process.Detach(guard)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_, _ = fmt.Fprintln(lifeline)
			_ = guard.Wait()
		})
	}
	t.Cleanup(func() { Run(t, env, "service", "stop") })
}

// RequireNoProcess fails the test if any process still works in env's project.
func RequireNoProcess(t testing.TB, env paths.Env) {
	t.Helper()
	all, err := process.List()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if _, inside := paths.Within(env.Dir, p.Dir); inside && !p.Await(5*time.Second) {
			t.Errorf("process %d is left: %q", p.PID, p.Args)
		}
	}
}
