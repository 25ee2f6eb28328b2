package migrate

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// adoptIgnored moves the entries of mcpServers, the key of other MCP hosts, to where OpenCode reads them.
func (e *editor) adoptIgnored(root *jsonc.Node, healed map[*jsonc.Item]bool) {
	const key = "mcpServers"
	entries, shelf := onShelf(root, opencode.Ignored), opencode.ShelfFor(root)
	if len(entries) == 0 || !absentOr(root.Get("mcp"), jsonc.Object) {
		return
	}
	source := only(root, key)
	for _, entry := range entries {
		if why := whyNotAdopted(root, entry); why != "" {
			e.note(finding.EntryIgnored.WithFix("Move what you need of it to mcp, and remove it."), entry.Item, "OpenCode ignores it, and it stays in mcpServers: "+why)
			continue
		}
		if !healed[entry.Item] {
			deduplicated(entry.Value)
			e.noteAll(legacy.Translate(entry))
		}
		e.reshape(entry, shelf)
		if root.Get("mcp") == nil {
			root.Insert(root.Index(source)+1, jsonc.Member("mcp", jsonc.NewObject()))
		}
		e.move(source.Value, entry.Key(), root.Get(shelf.Path()...), entry.Key())
		e.did("moved", "%s   from mcpServers, which OpenCode ignores", entry.Key())
		e.noteStarting(entry)
	}
	dropIfEmpty(root, key)
}

func whyNotAdopted(root *jsonc.Node, entry opencode.Entry) string {
	fields := entry.Value
	_, argsAreText := fields.Get("args").Strings()
	notText := func(it *jsonc.Item) bool { return it.Value.Kind() != jsonc.String }
	switch {
	case isConfigured(root, entry.Key()) || entry.Key() == "servers" || entry.Key() == "timeout":
		return "mcp has that name already"
	case fields.Get("command") == nil && legacy.Address(fields) == nil:
		return "it has neither a command nor a url"
	case fields.Get("command") == nil && notText(legacy.Address(fields)),
		fields.Get("command") != nil && len(entry.Command()) <= fields.Get("args").Len(),
		fields.Get("args") != nil && !argsAreText,
		slices.ContainsFunc(slices.Concat(fields.Get("env").Items(), fields.Get("environment").Items(), fields.Get("headers").Items()), notText):
		return "its command, url, arguments, variables and headers must be text"
	case cmp.Or(misfit(fields, jsonc.Object, "env", "environment", "headers"), misfit(fields, jsonc.Bool, "enabled", "disabled"), misfit(fields, jsonc.Number, "timeout")) != nil:
		return "one of its settings is not of the kind that OpenCode takes"
	}
	return ""
}
