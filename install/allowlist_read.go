package install

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// allowlistReader reads one file's mcp_tools. What is in doubt is reported and not granted.
type allowlistReader struct {
	file       string
	toolset    string
	configured []string // the servers that the scope's configs have
	findings   []finding.Finding
	// meant gives nothing of each server that a faulty line evidently stands for.
	meant Allowlist
}

func (r *allowlistReader) report(kind finding.Kind, line int, format string, args ...any) {
	r.findings = append(r.findings, kind.Atf(r.file, line, format, args...))
}

// read also says whether the file declares a list, or evidently means to.
func (r *allowlistReader) read(fields *jsonc.Node) (list Allowlist, declared bool) {
	member := fields.Member(allowlistKey)
	if member == nil {
		return nil, r.misspeltKey(fields)
	}
	switch value := member.Value; {
	case value.Kind() == jsonc.Null, value.Kind() == jsonc.Array && value.Len() == 0:
	case value.Kind() != jsonc.Object:
		r.report(finding.AllowlistShape.WithFix("Write one indented line for each server, such as `pantheon-memory: [memory_search]`."), member.Line(),
			"%s must map servers to their tools", allowlistKey)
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
	return list.sorted(), true
}

func (r *allowlistReader) misspeltKey(fields *jsonc.Node) bool {
	for _, member := range fields.Members() {
		if key := member.Key(); len(key) < 2*len(allowlistKey) && suggest.Distance(strings.ToLower(key), allowlistKey) <= 2 {
			r.report(finding.AllowlistShape, member.Line(), "no key is called %q; did you mean %q?", key, allowlistKey)
			return true
		}
	}
	return false
}

// strayServers finds the lines of a list that lost their indentation.
func (r *allowlistReader) strayServers(fields *jsonc.Node) {
	for _, server := range catalog() {
		if member := fields.Member(server.Key()); member != nil {
			r.report(finding.AllowlistShape.WithFix("Indent it."), member.Line(), "%s is not under %s", server.Key(), allowlistKey)
		}
	}
}

func ourServer(name string) (tool.Server, bool) {
	at := slices.IndexFunc(catalog(), func(s tool.Server) bool { return s.Key() == name })
	if at < 0 {
		return tool.Server{}, false
	}
	return catalog()[at], true
}

// checkServer lets an unknown name pass unless it is a slip: the server may be in another config.
func (r *allowlistReader) checkServer(entry *jsonc.Item) bool {
	name := entry.Key()
	if _, ours := ourServer(name); ours || slices.Contains(r.configured, name) {
		return true
	}
	if meant := r.meantServer(entry); meant != "" {
		r.report(finding.UnknownServer.WithFix(""), entry.Line(), "there is no server %q; did you mean %q?", name, meant)
		r.meant = append(r.meant, permissions.Grant{Server: permissions.Server(meant)})
		return false
	}
	if !isPlainName(name) || strings.HasPrefix(strings.ToLower(name), launch.Program) {
		r.report(finding.UnknownServer, entry.Line(), "there is no server %q", name)
		return false
	}
	return true
}

func (r *allowlistReader) meantServer(entry *jsonc.Item) string {
	name := strings.ToLower(entry.Key())
	tools, _ := entry.Value.Strings()
	var keys []string
	for _, server := range catalog() {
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

func isPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !strings.ContainsRune("._-", r) && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func (r *allowlistReader) grant(entry *jsonc.Item) permissions.Grant {
	grant := permissions.Grant{Server: permissions.Server(entry.Key())}
	if grant.All = strings.EqualFold(entry.Value.Text(), allTools); grant.All {
		return grant
	}
	if entry.Value.Kind() != jsonc.Array {
		r.report(finding.AllowlistShape.WithFix("Write `all`, a list such as `[a, b]`, or `[]` for nothing."), entry.Line(),
			"the tools of %s must be all or a list%s", entry.Key(), suggest.Hint(entry.Value.Text(), []string{allTools}))
		return grant
	}
	server, ours := ourServer(entry.Key())
	var retired, inFullSet []string
	for _, element := range entry.Value.Items() {
		name, line := element.Value.Text(), max(element.Line(), entry.Line())
		switch {
		case slices.Contains(grant.Tools, name):
		case !isPlainName(name) || strings.EqualFold(name, allTools):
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

func (r *allowlistReader) toolHint(server tool.Server, name string) string {
	for _, other := range catalog() {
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
