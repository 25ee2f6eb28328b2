package hosts

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const shelf = "mcp_servers"

var awkward = []string{`C:\Users\o'neil\p.exe`, "serve", "a \"b\"\t#\x7f ü"}

var tomlFiles = []string{
	"", "\n", "# only a comment", "a = 1", "a = 1\n\n\n", textfile.BOM + "a = 1\r\n[b]\r\nc = 2\r\n", "a = 1\r\nb = 2\n",
	"s = \"\"\"\n[mcp_servers.new]\n\"\"\"\n", "[[list]]\nx = 1 # last\n", "[mcp_servers]\n", "mcp_servers = {}\n",
	"mcp_servers = { old = { command = 'python', cwd = '.' } }\n",
	"mcp_servers.old.command = 'python'\nmcp_servers.old.cwd = '.'\nz = 1\n",
	"[mcp_servers]\n  old . command = \"python\" # why\n  other = { url = 'u' }\n",
	"[ 'mcp_servers' . \"old\" ] # mine\ncommand = '''python'''\nargs = [\n  'x.py',\n]\ncwd = '.'\n\n[other]\n\n[mcp_servers.old.env]\nA = 'b'",
}

func serversIn(f *tomlFile) map[string]any {
	servers, _ := f.values[shelf].(map[string]any)
	return servers
}

// edits reports whether the file was accepted, and fails on any edit that did more than it says.
func edits(t *testing.T, text string) bool {
	open := func() (*tomlFile, error) {
		return openTOML(shelf, &install.HostRecord{}, "config.toml", append([]byte{}, text...))
	}
	f, err := open()
	if err != nil {
		return false
	}
	host, _ := Find(codex)
	if _, taken := f.find("new"); !taken {
		if host.add(f, Server{Name: "new", Definition: opencode.Definition{Command: awkward}}) != nil {
			return false
		}
		if entry, _ := f.find("new"); !slices.Equal(entry.command, awkward) {
			t.Fatalf("added %q to %q", entry.command, text)
		}
		if err := f.remove("new"); err != nil || string(f.bytes()) != text {
			t.Fatalf("%q came back as %q (%v)", text, f.bytes(), err)
		}
	}
	if entry, _ := f.find("old"); len(entry.command) == 0 {
		return true
	}
	if f.setCommand("old", awkward, true) != nil {
		return false
	}
	if entry, _ := f.find("old"); !slices.Equal(entry.command, awkward) || entry.cwd != "" {
		t.Fatalf("healed %q to %q", text, f.text)
	}
	if f.remove("old") != nil {
		return false
	}
	want, _ := open()
	delete(serversIn(want), "old")
	for _, file := range []*tomlFile{f, want} {
		if len(serversIn(file)) == 0 {
			delete(file.values, shelf)
		}
	}
	if !reflect.DeepEqual(f.values, want.values) && !strings.Contains(text, "nan") {
		t.Fatalf("removing from %q left %q", text, f.text)
	}
	return true
}

func TestEveryWayOfWritingTOMLIsEditedAndComesBack(t *testing.T) {
	for _, text := range tomlFiles {
		if !edits(t, text) {
			t.Errorf("refused %q", text)
		}
	}
}

func TestTOMLThatCannotTakeAServerIsRefused(t *testing.T) {
	for _, text := range []string{"a = ", "mcp_servers = 1", "[[mcp_servers]]", "\xff\xfea\x00", strings.Repeat("\n", maxTOML+1)} {
		if edits(t, text) {
			t.Errorf("accepted %.20q", text)
		}
	}
}

func FuzzTOMLEdits(f *testing.F) {
	for _, text := range tomlFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { edits(t, text) })
}

func BenchmarkGrowth(b *testing.B) {
	host, _ := Find(codex)
	for _, n := range []int{2_000, 20_000} {
		var text []byte
		for i := range n {
			text = fmt.Appendf(text, "[projects.p%d]\ntrust_level = 'trusted'\n", i)
		}
		b.Run(fmt.Sprint("keys=", n), func(b *testing.B) {
			for b.Loop() {
				f, err := openTOML(shelf, &install.HostRecord{}, "config.toml", slices.Clone(text))
				if err != nil || host.add(f, Server{Name: "new", Definition: opencode.Definition{Command: awkward}}) != nil {
					b.Fatal("not added: ", err)
				}
			}
		})
	}
}
