package doctor_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient/mcptest"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func TestMain(m *testing.M) {
	mcptest.ServeIfAsked()
	os.Exit(m.Run())
}

const (
	config    = "opencode.json"
	scoutFile = ".pantheon/agents/scout.md"
	scout     = "---\npermission:\n  edit: deny\n  task: deny\nmcp_tools:\n  pantheon-memory: [memory_search]\n---\nUse memory_search.\n"
)

// clinic is a scratch machine with stand-ins for both hosts, which the doctor asks only for their versions.
type clinic struct {
	testing.TB
	env paths.Env
}

func newClinic(t testing.TB) *clinic {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in hosts are shell scripts")
	}
	c := &clinic{t, hosttest.Scratch(t)}
	c.script("~/bin/opencode", "echo 1.19.5")
	c.script("~/bin/opencode2", "echo opencode v2.2.5")
	c.env = c.env.With("PATH=" + strings.Join([]string{c.env.Abs("~/bin"), filepath.Dir(hosttest.Pantheon(t)), "/usr/bin", "/bin"}, ":"))
	return c
}

// healthy has the built-in agents and one of its own, in a project.
func healthy(t testing.TB) *clinic {
	c := newClinic(t)
	c.write(scoutFile, scout)
	c.run("install", "--project", "--builtin")
	return c
}

func (c *clinic) run(args ...string) string { return hosttest.Run(c, c.env, args...) }
func (c *clinic) write(file, text string)   { hosttest.Write(c, c.env, file, text) }

func (c *clinic) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *clinic) read(file string) string {
	data, err := os.ReadFile(c.env.Abs(file))
	c.must(err)
	return string(data)
}

func (c *clinic) remove(file string) { c.must(os.RemoveAll(c.env.Abs(file))) }

// script has a shell write the file: one that this process held open could not be run while it forks.
func (c *clinic) script(file, body string) {
	c.must(exec.Command("sh", "-c", `mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1"`, "sh", c.env.Abs(file), body).Run())
}

func (c *clinic) replace(file, old, with string) {
	c.Helper()
	if !strings.Contains(c.read(file), old) {
		c.Fatalf("%s has no %q", file, old)
	}
	c.write(file, strings.ReplaceAll(c.read(file), old, with))
}

// set gives a dotted key of the project's config a JSON value, or with "" removes it.
func (c *clinic) set(path, value string) {
	doc, err := jsonc.Parse([]byte(c.read(config)))
	c.must(err)
	keys, holder := strings.Split(path, "."), doc.Root
	for _, key := range keys[:len(keys)-1] {
		if holder.Get(key) == nil {
			holder.Set(key, jsonc.NewObject())
		}
		holder = holder.Get(key)
	}
	if value == "" {
		holder.Delete(keys[len(keys)-1])
	} else {
		holder.Set(keys[len(keys)-1], jsonc.FromJSON(value))
	}
	c.write(config, string(doc.Bytes()))
}

// otherServer is the entry of a server with the tools look and erase.
func (c *clinic) otherServer() string {
	self, err := os.Executable()
	c.must(err)
	return fmt.Sprintf(`{"type": "local", "command": [%q], "environment": {%q: "x"}}`, self, mcptest.Variable)
}

// doctor returns all findings, and holds the exit code and status to them.
func (c *clinic) doctor(args ...string) []finding.Finding {
	c.Helper()
	cmd := exec.Command(hosttest.Pantheon(c), append([]string{"doctor", "--json"}, args...)...)
	cmd.Dir, cmd.Env = c.env.Dir, c.env.Vars
	output, _ := cmd.Output()
	var report struct {
		Version  int `json:"schema_version"`
		Status   string
		Findings []finding.Finding
	}
	c.must(json.Unmarshal(output, &report))
	failed := finding.Has(report.Findings, finding.Error)
	if report.Version != 1 || (report.Status == "error") != failed || (cmd.ProcessState.ExitCode() == 1) != failed {
		c.Fatalf("exit code %d with %s", cmd.ProcessState.ExitCode(), output)
	}
	return report.Findings
}

// problems leave out notes, and orphans, which belong to the whole machine.
func (c *clinic) problems(args ...string) []finding.Finding {
	c.Helper()
	return slices.DeleteFunc(c.doctor(args...), func(f finding.Finding) bool { return f.Severity == finding.Note || f.Code == "process-orphan" })
}

// digest covers every name and byte in the project and the home.
func (c *clinic) digest() string {
	hash := sha256.New()
	c.must(filepath.WalkDir(filepath.Dir(c.env.Dir), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		fmt.Fprintln(hash, path, string(data))
		return err
	}))
	return string(hash.Sum(nil))
}
