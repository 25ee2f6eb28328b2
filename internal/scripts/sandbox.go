package scripts

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

// Sandbox is what a confined script may do beside reading its project, the system and its toolchain.
// A path is absolute, starts with ~, or counts from the project.
type Sandbox struct {
	Write   []string `json:"write"`
	Read    []string `json:"read"`
	Network bool     `json:"network"`
}

func sandboxKeys() []string { return []string{"write", "read", "network"} }

func readSandbox(it *jsonc.Item) (*Sandbox, *frontmatter.Error) {
	s := &Sandbox{Write: []string{}, Read: []string{}}
	switch value := it.Value; {
	case value.Is(false):
		return nil, nil
	case value.Is(true) || value.Kind() == jsonc.Null:
		return s, nil
	case value.Kind() != jsonc.Object:
		return s, doubtAt(it, "sandbox must be true, false, or indented lines with write, read and network")
	}
	seen := map[string]bool{}
	for _, member := range it.Value.Items() {
		var doubt *frontmatter.Error
		key := spelling(member.Key())
		switch {
		case seen[key]:
			doubt = doubtAt(member, "%s is given twice; keep one", key)
		case key == "write":
			s.Write, doubt = readPaths(member, checkWrite)
		case key == "read":
			s.Read, doubt = readPaths(member, func(string) error { return nil })
		case key == "network" && member.Value.Kind() == jsonc.Bool:
			s.Network = member.Value.Is(true)
		case key == "network":
			doubt = doubtAt(member, "network must be true or false; it cannot name hosts")
		default:
			doubt = doubtAt(member, "sandbox has no key %q%s", member.Key(), cmp.Or(suggest.Hint(key, sandboxKeys()), "; it has write, read and network"))
		}
		if seen[key] = true; doubt != nil {
			return s, doubt
		}
	}
	return s, nil
}

func readPaths(it *jsonc.Item, check func(string) error) ([]string, *frontmatter.Error) {
	names, ok := it.Value.Strings()
	if it.Value.Kind() == jsonc.String {
		names, ok = []string{it.Value.Text()}, true
	}
	if !ok {
		return nil, doubtAt(it, `%s must be a list of paths, such as [build, ~/.cache/go-build]; a lone ~ needs quotes`, it.Key())
	}
	for i, name := range names {
		if name == "" || strings.ContainsAny(name, "*?$\x00") || name[0] == '~' && !strings.HasPrefix(name+"/", "~/") {
			return nil, doubtAt(it, "%.100q is not a plain path; name a folder or file, without a wildcard or variable", name)
		}
		names[i] = path.Clean(name)
		if err := check(names[i]); err != nil {
			return nil, doubtAt(it, "%v", err)
		}
	}
	return names, nil
}

// setupNames hold what runs as code, or decides what may, wherever they lie.
func setupNames() []string {
	return []string{".git", ".opencode", ".pantheon", "opencode.json", "opencode.jsonc", ".claude", ".agents", ".codex", ".cursor", ".gemini", ".mcp.json"}
}

// SetupPaths are those names, and what below them may be a link to another part of a project.
func SetupPaths() []string {
	return append(setupNames(), ".git/hooks", ".pantheon/agents", ".pantheon/policy.yml", ".pantheon/code-mode/"+ManifestName,
		".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/agent", ".opencode/agents", ".opencode/plugin", ".opencode/plugins",
		".opencode/tool", ".opencode/tools", ".opencode/command", ".opencode/commands")
}

// IsNotes reports whether a path from a project's root is among the plans and notes, which run nothing.
func IsNotes(name string) bool {
	return strings.HasPrefix(name+"/", ".pantheon/memory-bank/") || strings.HasPrefix(name+"/", ".pantheon/deepwork/")
}

// checkWrite refuses a clean path, with slashes, that by its spelling alone gives the setup away.
func checkWrite(name string) error {
	if strings.Trim(name, "./") == "" || name == "~" {
		return CoversSetup(name, ".git, the config and the manifest")
	}
	parts := strings.Split(strings.ToLower(name), "/")
	for i, part := range parts {
		if slices.Contains(setupNames(), part) && !IsNotes(path.Join(parts[i:]...)) {
			return CoversSetup(name, part)
		}
	}
	return nil
}

// CoversSetup refuses a path to write, and says what to name instead.
func CoversSetup(name, what string) error {
	return fmt.Errorf("write: %s would let it change %s, and so leave the sandbox; name only the folders that it needs, as in `write: [build, src]`", name, what)
}

// Describe says in a line what a script may do.
func (f Frontmatter) Describe() string {
	s := f.Sandbox
	if s == nil {
		return "open: may do all that you can"
	}
	text := "confined: reads " + strings.Join(append([]string{"the project"}, s.Read...), ", ")
	if len(s.Write) > 0 {
		text += "; writes " + strings.Join(s.Write, ", ")
	}
	if s.Network {
		return text + "; has the network"
	}
	return text + "; no network"
}
