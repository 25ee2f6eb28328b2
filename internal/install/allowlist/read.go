package allowlist

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

// reader reads one file's mcp_tools. What is in doubt is reported and not granted.
type reader struct {
	file       string
	toolset    string
	configured []string // the servers that the scope's configs have
	findings   []finding.Finding
	// meant gives nothing of each server that a faulty line evidently stands for.
	meant List
}

// Read gives the list in an agent's fields. configured are the servers that the scope's configs have.
// Another server is open to an agent that does not name it, so after a slip those of earlier stay named.
func Read(file string, fields *jsonc.Node, toolset string, configured []string, earlier List) (list List, declared bool, findings []finding.Finding) {
	r := reader{file: file, toolset: toolset, configured: configured}
	if list, declared = r.read(fields); finding.Has(r.findings, finding.Error) {
		list = closing(list, slices.Concat(r.meant, earlier))
	}
	return list, declared, r.findings
}

func (r *reader) report(kind finding.Kind, line int, format string, args ...any) {
	r.findings = append(r.findings, kind.Atf(r.file, line, format, args...))
}

// read also says whether the file declares a list, or evidently means to.
func (r *reader) read(fields *jsonc.Node) (list List, declared bool) {
	member := fields.Member(Key)
	if member == nil {
		return nil, r.misspeltKey(fields)
	}
	switch value := member.Value; {
	case value.Kind() == jsonc.Null, value.Kind() == jsonc.Array && value.Len() == 0:
	case value.Kind() != jsonc.Object:
		r.report(finding.AllowlistShape.WithFix("Write one indented line for each server, such as `pantheon-memory: [memory_search]`."), member.Line(),
			"%s must map servers to their tools", Key)
		names, _ := value.Strings()
		for _, name := range append(names, value.Text()) {
			if slices.Contains(r.configured, name) {
				r.meant = append(r.meant, permissions.Grant{Server: permissions.Server(name)})
			}
		}
	}
	for _, entry := range member.Value.Members() {
		if r.checkServer(entry) {
			list = append(list, r.grant(entry))
		}
	}
	r.strayServers(fields)
	return sorted(list), true
}

func (r *reader) misspeltKey(fields *jsonc.Node) bool {
	for _, member := range fields.Members() {
		if key := member.Key(); len(key) < 2*len(Key) && suggest.Distance(strings.ToLower(key), Key) <= 2 {
			r.report(finding.AllowlistShape, member.Line(), "no key is called %q; did you mean %q?", key, Key)
			return true
		}
	}
	return false
}

// strayServers finds the lines of a list that lost their indentation.
func (r *reader) strayServers(fields *jsonc.Node) {
	for _, server := range catalog.Servers() {
		if member := fields.Member(server.Key()); member != nil {
			r.report(finding.AllowlistShape.WithFix("Indent it."), member.Line(), "%s is not under %s", server.Key(), Key)
		}
	}
}

// checkServer lets an unknown name pass unless it is a slip: the server may be in another config.
func (r *reader) checkServer(entry *jsonc.Item) bool {
	name := entry.Key()
	if _, ours := catalog.Find(name); ours || slices.Contains(r.configured, name) {
		return true
	}
	if meant := r.meantServer(entry); meant != "" {
		r.report(finding.UnknownServer.WithFix(""), entry.Line(), "there is no server %q; did you mean %q?", name, meant)
		r.meant = append(r.meant, permissions.Grant{Server: permissions.Server(meant)})
		return false
	}
	if !IsPlainName(name) || strings.HasPrefix(strings.ToLower(name), launch.Program) {
		r.report(finding.UnknownServer, entry.Line(), "there is no server %q", name)
		return false
	}
	return true
}

func (r *reader) meantServer(entry *jsonc.Item) string {
	name := strings.ToLower(entry.Key())
	tools, _ := entry.Value.Strings()
	var keys []string
	for _, server := range catalog.Servers() {
		keys = append(keys, server.Key())
		ourTool := slices.ContainsFunc(tools, func(t string) bool { return slices.Contains(server.ToolNames(tool.Full), t) })
		if name == server.Name && ourTool {
			return server.Key()
		}
	}
	if nearest, ok := suggest.Nearest(name, keys); ok && (strings.HasPrefix(name, launch.Program) || suggest.Distance(name, nearest) <= 3) {
		return nearest
	}
	if nearest, ok := suggest.Nearest(name, r.configured); ok && len(name) > 3 && suggest.Distance(name, strings.ToLower(nearest)) <= 1 {
		return nearest
	}
	return ""
}

// IsPlainName reports whether a name can be a server's or a tool's.
func IsPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !strings.ContainsRune("._-", r) && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func (r *reader) grant(entry *jsonc.Item) permissions.Grant {
	grant := permissions.Grant{Server: permissions.Server(entry.Key())}
	if grant.All = strings.EqualFold(entry.Value.Text(), All); grant.All {
		return grant
	}
	if entry.Value.Kind() != jsonc.Array {
		r.report(finding.AllowlistShape.WithFix("Write `all`, a list such as `[a, b]`, or `[]` for nothing."), entry.Line(),
			"the tools of %s must be all or a list%s", entry.Key(), suggest.Hint(entry.Value.Text(), []string{All}))
		return grant
	}
	server, ours := catalog.Find(entry.Key())
	var retired, inFullSet []string
	for _, element := range entry.Value.Items() {
		name, line := element.Value.Text(), max(element.Line(), entry.Line())
		switch {
		case slices.Contains(grant.Tools, name):
		case !IsPlainName(name) || strings.EqualFold(name, All):
			r.report(finding.AllowlistShape.WithFix("Name each tool, or write `"+entry.Key()+": all` without brackets."), line,
				"%s is not the name of a tool", element.Value.JSON())
		case !ours || slices.Contains(server.ToolNames(r.toolset), name):
			grant.Tools = append(grant.Tools, name)
		case slices.Contains(server.ToolNames(tool.Full), name):
			inFullSet = append(inFullSet, name)
		case slices.Contains(server.Retired, name):
			retired = append(retired, name)
		default:
			r.report(finding.UnknownTool, line, "%s has no tool %q%s", entry.Key(), name, r.toolHint(server, name))
		}
	}
	if len(retired) > 0 {
		r.report(finding.RetiredTool, entry.Line(), "%s no longer has %s", entry.Key(), phrase.List(retired))
	}
	if len(inFullSet) > 0 {
		r.report(finding.ToolsetTool, entry.Line(), "%s has %s only with --toolset full", entry.Key(), phrase.List(inFullSet))
	}
	return grant
}

func (r *reader) toolHint(server tool.Server, name string) string {
	for _, other := range catalog.Servers() {
		if slices.Contains(other.ToolNames(tool.Full), name) {
			return "; that is a tool of " + other.Key()
		}
	}
	tools := server.ToolNames(r.toolset)
	if len(tools) == 0 {
		return "; it has only resources, so write `all` or `[]`"
	}
	if hint := suggest.Hint(strings.TrimPrefix(name, server.Key()+"_"), tools); hint != "" {
		return hint
	}
	return "; it has " + phrase.List(tools)
}

// IsMentioned works on a file that cannot be parsed too.
func IsMentioned(data []byte) bool {
	text := textfile.Decode(data)
	return bytes.Contains(text, []byte("\n"+Key+":")) || bytes.Contains(text, []byte("\r"+Key+":"))
}
