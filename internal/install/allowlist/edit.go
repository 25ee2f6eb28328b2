package allowlist

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// agentFile edits one server's line of an agent's mcp_tools, and keeps the others as written.
type agentFile struct{ *frontmatter.Document }

// Set plans to give a server's line that grant. declared says whether the file had mcp_tools before.
func Set(plan *planning.Plan, path string, grant permissions.Grant) (declared bool, err error) {
	err = Edit(plan, path, Key, func(doc *frontmatter.Document) error {
		declared = doc.Fields.Member(Key) != nil
		return agentFile{doc}.set(grant)
	})
	return declared, err
}

// Remove plans to take out a server's line, and with dropKey the key too when nothing is left under it.
func Remove(plan *planning.Plan, path, server string, dropKey bool) error {
	return Edit(plan, path, Key, func(doc *frontmatter.Document) error { return agentFile{doc}.remove(server, dropKey) })
}

// Edit plans a change to an agent's frontmatter.
func Edit(plan *planning.Plan, path, reason string, change func(*frontmatter.Document) error) error {
	data, err := plan.Read(path)
	if err != nil {
		return err
	}
	doc, err := frontmatter.Parse(data)
	if err == nil {
		err = change(doc)
	}
	if err != nil {
		return opencode.FrontmatterProblem(path, err)
	}
	return plan.Write(path, doc.Bytes(), reason)
}

func (f agentFile) servers() []*jsonc.Item { return f.Fields.Get(Key).Members() }

// isBlock reports whether each server is on lines of its own, below the key.
func (f agentFile) isBlock() bool {
	value, _, _ := strings.Cut(f.Source(Key), "#")
	_, value, _ = strings.Cut(value, ":")
	first, _, _ := strings.Cut(value, "\n")
	return strings.TrimSpace(first) == "" && !strings.HasPrefix(strings.TrimSpace(value), "{")
}

// lineOf is a server's place among the lines of the key's source.
func (f agentFile) lineOf(server *jsonc.Item) int {
	return server.Line() - f.Fields.Member(Key).Line()
}

func (f agentFile) set(grant permissions.Grant) error {
	if f.setInPlace(grant) {
		return nil
	}
	if err := f.remove(string(grant.Server), false); err != nil {
		return err
	}
	tools := jsonc.NewStrings(grant.Tools...)
	if grant.All {
		tools = jsonc.NewString(All)
	}
	line, source, servers := grantYAML(string(grant.Server), tools), f.Source(Key), f.servers()
	switch brace := strings.LastIndex(source, "}"); {
	case len(servers) == 0 && (source == "" || !f.isBlock() && brace < 0):
		source = Key + ":\n  " + line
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
	if err := f.Set(Key, source); err != nil {
		return err
	}
	if f.Fields.Get(Key, string(grant.Server)).JSON() != tools.JSON() {
		return &frontmatter.Error{Line: f.Fields.Member(Key).Line(), Reason: "cannot add a server to " + Key + "; give each server a line of its own"}
	}
	return nil
}

func (f agentFile) remove(server string, dropKey bool) error {
	servers, source := f.servers(), f.Source(Key)
	at := slices.IndexFunc(servers, func(it *jsonc.Item) bool { return it.Key() == server })
	if at < 0 {
		return nil
	}
	written := grantYAML(server, servers[at].Value)
	switch {
	case dropKey && len(servers) == 1:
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
	return f.Set(Key, source)
}

func grantYAML(server string, tools *jsonc.Node) string {
	return frontmatter.Word(server) + ": " + frontmatter.Flow(tools)
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }
