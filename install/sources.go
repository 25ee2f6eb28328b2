package install

import (
	"bytes"
	"path"
	"path/filepath"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const allowlistKey = "mcp_tools"

// sourceFolder is where the scope's own agents are written by default, or "".
func sourceFolder(s Scope, files opencode.Files) string {
	own := filepath.Join(s.Root, ".pantheon")
	// One that cannot be read must stop the install: taken for none, its agents would give way to the built-in ones.
	if names, err := files.List(filepath.Join(own, "agents")); len(names) > 0 || err != nil {
		return own
	}
	// Many projects have a src/agents; only a checkout of the original declares mcp_tools there.
	checkout := filepath.Join(s.Root, "src")
	names, _ := files.List(filepath.Join(checkout, "agents"))
	for _, name := range names {
		if !isAgentFile(name) {
			continue
		}
		if data, _ := files.Read(filepath.Join(checkout, "agents", name)); mentionsAllowlist(data) {
			return checkout
		}
	}
	return ""
}

// mentionsAllowlist works on a file that cannot be parsed too.
func mentionsAllowlist(data []byte) bool {
	text := textfile.Decode(data)
	return bytes.Contains(text, []byte("\n"+allowlistKey+":")) || bytes.Contains(text, []byte("\r"+allowlistKey+":"))
}

// isAgentFile passes over the hidden files that editors and macOS leave.
func isAgentFile(name string) bool {
	return strings.EqualFold(path.Ext(name), ".md") && !strings.HasPrefix(path.Base(name), ".")
}

// SourceFolder holds the scope's own agents/, skills/ and routing.yml; "" when there is none.
func (w *Workspace) SourceFolder() string {
	if named := w.Lock.choices().Pack; named != "" {
		return planning.Abs(w.Scope, named)
	}
	return sourceFolder(w.Scope, w.Plan)
}
