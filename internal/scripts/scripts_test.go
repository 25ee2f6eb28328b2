package scripts

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

func script(lines ...string) []byte {
	return []byte("#!/bin/sh\n# ---\n# " + strings.Join(lines, "\n# ") + "\n# ---\necho ran\n")
}

func summary(f Frontmatter) string {
	if f.Doubt != nil {
		return f.Doubt.Error()
	}
	args, _ := json.Marshal(f.AllowedArgs)
	return fmt.Sprintf("%d %s %s warns=%v", f.Timeout, args, f.Describe(), f.Warning != "")
}

func TestWhatIsRead(t *testing.T) {
	const full = "confined: reads the project, ~/go; writes build, ~/.cache/x; has the network"
	for _, row := range []struct {
		source []byte
		want   string
	}{
		{[]byte("\xef\xbb\xbf#!/bin/sh\r\n# ---\r\n#\ttimeout: 900\r\n# allowed_args: []\r\n# ---\r\n"), "300 [] open"},
		{[]byte("# licence\n\n# ---\n# allowed_args:\n#   - a\n#   - --b\n# ---\n"), `30 ["a","--b"] open`},
		{[]byte("#---\r#sandbox:\r#\tnetwork: true\r#---\r"), "has the network"},
		{[]byte("echo\n# ---\n# timeout: 5\n# ---\n"), "30 null open"},
		{[]byte("echo\n# Sandbox: see the wiki\n"), "30 null open"},
		{[]byte("import x\nallowed_args: list[str] = []\nsandbox = True\n# Sandbox\n"), "30 null open"},
		{script("timeout: soon"), "30 null open: may do all that you can warns=true"},
		{script("not: [yaml"), "warns=true"},
		{script("description: x", "  timeout: 5", "timeout: 6"), "6 null open"},
		{script("limits:", "  allowed_args: [a]"), `["a"]`},
		{script("description: Use when: tests fail", "allowed_args: [--fix, 2]"), `["--fix","2"]`},
		{script("description: >", "  Runs in a", "  sandbox of its own", "Allowed-Args: [a]"), `["a"] open`},
		{script("tags:", "  - sandbox", "# sandbox: true"), "open"},
		{script("sandbox: false"), "open"},
		{script("sandbox:"), "confined: reads the project; no network"},
		{script("Sandbox: True # strict"), "confined: reads the project; no network"},
		{script("sandbox:", "write: [build]"), "confined: reads the project; no network warns=true"},
		{script("sandbox:", "  write: [build/, ~/.cache/x]", "", "  read: ~/go", "  network: true", "timeout: 9"), "9 null " + full},
		{script("description: a: b", "sandbox:", "  write:", "    - build", "    - ~/.cache/x", "  read: [~/go]", "  network: true"), full},
		{script("sandbox: {write: [.pantheon/memory-bank]}"), "writes .pantheon/memory-bank"},
	} {
		if got := summary(Read(row.source)); !strings.Contains(got, row.want) {
			t.Errorf("%q: got %s, want %s", row.source, got, row.want)
		}
	}
}

func TestASlipLiftsNoLimit(t *testing.T) {
	for _, row := range []struct {
		source []byte
		want   string
	}{
		{script("allowed_args: --fix"), "line 3: allowed_args must be a list"},
		{script("allowed_args:"), "must be a list"},
		{script("allowed_args: [a]", "allowed_args: [b]"), "line 4: allowed_args is given twice"},
		{script("sandbox: true", "sandbox: false"), "twice"},
		{script("allow_args: [a]"), `line 3: unknown key "allow_args"; did you mean "allowed_args"?`},
		{script("sandobx: true"), `did you mean "sandbox"?`},
		{script("sandboxed: true"), `did you mean "sandbox"?`},
		{script("sandbox:true"), "mend the YAML"},
		{script("sandbox"), "sandbox"},
		{script("description: x", "  sandbox = true"), "sandbox"},
		{script("allowed_args [a]"), "allowed_args"},
		{script(`description: "open`, "sandbox: true"), "mend the YAML"},
		{script("description: |", "  text", "  sandbox: true"), "sandbox"},
		{script("sandbox: no"), "true, false"},
		{script("sandbox:", "  writes: [a]"), `line 4: sandbox has no key "writes"; did you mean "write"?`},
		{script("sandbox:", "  allowed_args: [a]"), "has no key"},
		{script("sandbox:", "  network: [example.com]"), "cannot name hosts"},
		{script("sandbox:", "  read: [~]"), "needs quotes"},
		{script("sandbox:", "  read: [$HOME/x]"), "plain path"},
		{script("sandbox:", "  write: [.]"), "`write: [build, src]`"},
		{script("sandbox:", "  write: [build/../..]"), "leave the sandbox"},
		{script("sandbox:", "  write: [.GIT/hooks]"), "change .git"},
		{script("sandbox:", "  write: [.pantheon/agents]"), "change .pantheon"},
		{script("sandbox:", "  write: [sub/opencode.jsonc]"), "change opencode.jsonc"},
		{script("x: "+strings.Repeat("a", maxFrontmatterBytes), "sandbox: true"), "line 4"},
		{[]byte("set -e\n# ---\n# allowed_args: [a]\n# ---\n"), "line 3: allowed_args counts only"},
		{[]byte("# ---\n# allowed_args: [a]\necho\n"), "line 2"},
		{[]byte("# ----\n# sandbox:\n#   write: [a]\n# ----\n"), "line 2"},
		{[]byte("# sandbox: true\necho\n"), "line 1"},
		{[]byte("# ---\n# timeout: 5\n# ---\n# sandbox: true\n"), "line 4"},
		{[]byte("# ---\n## sandbox: true\n# ---\n"), "line 2"},
		{[]byte("\"\"\"\n---\nsandbox: true\n---\n\"\"\"\n"), "line 3"},
	} {
		if f := Read(row.source); f.Doubt == nil || !strings.Contains(summary(f), row.want) {
			t.Errorf("%.200q: got %s, want a doubt with %s", row.source, summary(f), row.want)
		}
	}
}

func TestNoSingleSlipOpensAScript(t *testing.T) {
	clean := string(script("description: Run tests", "allowed_args: [-v]", "sandbox:", "  write: [build]", "  network: false", "cwd: project"))
	var slips []string
	for i := range len(clean) {
		slips = append(slips, clean[:i]+clean[i+1:])
		for _, extra := range " \t:-x\"['\n" {
			slips = append(slips, clean[:i]+string(extra)+clean[i:])
		}
	}
	for _, slip := range slips {
		if f := Read([]byte(slip)); f.Doubt == nil && (f.Sandbox == nil || f.Sandbox.Network || f.AllowedArgs == nil) {
			t.Errorf("%q gives %s", slip, summary(f))
		}
	}
}

func TestApprovedListsWhatWouldRun(t *testing.T) {
	files := map[string][]byte{"open.sh": []byte("true\n"), "box.sh": script("sandbox: true"), "doubt.sh": script("sandbox: 1"), "edited.sh": nil, "gone.sh": nil}
	m := Manifest{Digests: map[string]string{}}
	for name, source := range files {
		m.Digests[name] = Digest(source)
	}
	files[ManifestName], files["edited.sh"], files["box.sh"] = m.Encode(), []byte("x"), textfile.WithCRLF(files["box.sh"])
	for requireSandbox, want := range map[bool]string{false: "box.sh open.sh ", true: "box.sh "} {
		all, err := Approved(".", requireSandbox, func(path string) ([]byte, error) { return files[path], nil })
		got := ""
		for _, one := range all {
			got += one.Name + " "
		}
		if got != want || err != nil {
			t.Errorf("got %s%v, want %s", got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(script("timeout: 5", "allowed_args:", "  - a", "x: {y: [1, .nan]}", "sandbox:", "  write: [a]"))
	f.Fuzz(func(t *testing.T, source []byte) {
		if front := Read(source); !json.Valid(front.Metadata) || front.Timeout < 1 || front.Timeout > LongestTimeout {
			t.Errorf("got %+v", front)
		}
	})
}
