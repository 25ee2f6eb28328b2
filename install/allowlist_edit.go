package install

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// allowlistFile edits one server's line of an agent's mcp_tools, and keeps the others as written.
type allowlistFile struct{ *frontmatter.Document }

func (w *Workspace) editAllowlist(path string, edit func(allowlistFile) error) error {
	data, err := w.Read(path)
	if err != nil {
		return err
	}
	doc, err := frontmatter.Parse(data)
	if err == nil {
		err = edit(allowlistFile{doc})
	}
	if err != nil {
		return opencode.FrontmatterProblem(path, err)
	}
	return w.Write(path, doc.Bytes(), allowlistKey)
}

func (f allowlistFile) declares() bool { return f.Fields.Member(allowlistKey) != nil }

func (f allowlistFile) servers() []*jsonc.Item { return f.Fields.Get(allowlistKey).Members() }

// isBlock reports whether each server is on lines of its own, below the key.
func (f allowlistFile) isBlock() bool {
	value, _, _ := strings.Cut(f.Source(allowlistKey), "#")
	_, value, _ = strings.Cut(value, ":")
	first, _, _ := strings.Cut(value, "\n")
	return strings.TrimSpace(first) == "" && !strings.HasPrefix(strings.TrimSpace(value), "{")
}

// lineOf is a server's place among the lines of the key's source.
func (f allowlistFile) lineOf(server *jsonc.Item) int {
	return server.Line() - f.Fields.Member(allowlistKey).Line()
}

func (f allowlistFile) set(grant permissions.Grant) error {
	if err := f.remove(string(grant.Server), false); err != nil {
		return err
	}
	tools := jsonc.NewStrings(grant.Tools...)
	if grant.All {
		tools = jsonc.NewString(allTools)
	}
	line, source, servers := grantYAML(string(grant.Server), tools), f.Source(allowlistKey), f.servers()
	switch brace := strings.LastIndex(source, "}"); {
	case len(servers) == 0 && (source == "" || !f.isBlock() && brace < 0):
		source = allowlistKey + ":\n  " + line
	case f.isBlock():
		indent := "  "
		if len(servers) > 0 {
			indent = indentOf(strings.Split(source, "\n")[f.lineOf(servers[0])])
		}
		source += indent + line
	case brace >= 0:
		end := len(strings.TrimRight(source[:brace], " \n,"))
		if len(servers) > 0 {
			line = ", " + line
		}
		source = source[:end] + line + source[end:]
	}
	if err := f.Set(allowlistKey, source); err != nil {
		return err
	}
	if f.Fields.Get(allowlistKey, string(grant.Server)).JSON() != tools.JSON() {
		return &frontmatter.Error{Line: f.Fields.Member(allowlistKey).Line(), Reason: "cannot add a server to " + allowlistKey + "; give each server a line of its own"}
	}
	return nil
}

// remove also drops the key when it is ours and nothing is left under it.
func (f allowlistFile) remove(server string, ours bool) error {
	servers, source := f.servers(), f.Source(allowlistKey)
	at := slices.IndexFunc(servers, func(it *jsonc.Item) bool { return it.Key() == server })
	if at < 0 {
		return nil
	}
	written := grantYAML(server, servers[at].Value)
	switch {
	case ours && len(servers) == 1:
		source = ""
	case f.isBlock():
		lines := strings.SplitAfter(source, "\n")
		from, to := f.lineOf(servers[at]), len(lines)
		if at+1 < len(servers) {
			to = f.lineOf(servers[at+1])
		}
		for to > from+1 && (strings.TrimSpace(lines[to-1]) == "" || strings.TrimSpace(lines[to-1])[0] == '#') {
			to--
		}
		source = strings.Join(slices.Delete(lines, from, to), "")
	case strings.Contains(source, ", "+written):
		source = strings.Replace(source, ", "+written, "", 1)
	default:
		var others []string
		for _, other := range slices.Delete(servers, at, at+1) {
			others = append(others, grantYAML(other.Key(), other.Value))
		}
		source = source[:strings.Index(source, "{")+1] + strings.Join(others, ", ") + source[max(0, strings.LastIndex(source, "}")):]
	}
	return f.Set(allowlistKey, source)
}

func grantYAML(server string, tools *jsonc.Node) string {
	if tools.Kind() != jsonc.Array {
		return yamlWord(server) + ": " + yamlWord(tools.Text())
	}
	var words []string
	for _, tool := range tools.Items() {
		words = append(words, yamlWord(tool.Value.Text()))
	}
	return yamlWord(server) + ": [" + strings.Join(words, ", ") + "]"
}

// yamlWord quotes a name that YAML would take for something else.
func yamlWord(name string) string {
	if !isPlainName(name) || strings.ContainsAny(name[:1], "0123456789.-") || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(name)) {
		return jsonc.NewString(name).JSON()
	}
	return name
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }
