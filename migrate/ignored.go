package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/jsonc"
	"github.com/pantheon/pantheon/internal/legacy"
	"github.com/pantheon/pantheon/internal/opencode"
)

// variables matches ${NAME} and ${env:NAME}, with or without a default, and anything else in ${…}.
var variables = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:(?:env:)?([A-Z_][A-Z0-9_]*)(:-[^}]*)?|[^}]*)\}`)
})

// adoptIgnored moves the entries of mcpServers, the key of other MCP hosts, to where OpenCode reads them.
func (e *editor) adoptIgnored(root *jsonc.Node) {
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
		e.inOpenCodesWords(entry)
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

func address(fields *jsonc.Node) *jsonc.Item {
	return cmp.Or(fields.Member("url"), fields.Member("httpUrl"), fields.Member("serverUrl"))
}

func whyNotAdopted(root *jsonc.Node, entry opencode.Entry) string {
	fields := entry.Value
	_, argsAreText := fields.Get("args").Strings()
	notText := func(it *jsonc.Item) bool { return it.Value.Kind() != jsonc.String }
	switch {
	case isConfigured(root, entry.Key()) || entry.Key() == "servers" || entry.Key() == "timeout":
		return "mcp has that name already"
	case fields.Get("command") == nil && address(fields) == nil:
		return "it has neither a command nor a url"
	case fields.Get("command") == nil && notText(address(fields)),
		fields.Get("command") != nil && len(entry.Command()) <= fields.Get("args").Len(),
		fields.Get("args") != nil && !argsAreText,
		slices.ContainsFunc(slices.Concat(fields.Get("env").Items(), fields.Get("environment").Items(), fields.Get("headers").Items()), notText):
		return "its command, url, arguments, variables and headers must be text"
	case cmp.Or(misfit(fields, jsonc.Object, "env", "environment", "headers"), misfit(fields, jsonc.Bool, "enabled", "disabled"), misfit(fields, jsonc.Number, "timeout")) != nil:
		return "one of its settings is not of the kind that OpenCode takes"
	}
	return ""
}

func (e *editor) inOpenCodesWords(entry opencode.Entry) {
	fields := entry.Value
	if fields.Get("command") != nil {
		legacy.SetCommand(entry, entry.Command())
		fields.Delete("args")
	} else {
		address(fields).Rename("url")
		if fields.Get("type").Text() == "sse" {
			e.note(finding.SSETransport, entry.Item, "OpenCode 2 does not speak the older SSE transport")
		}
		fields.Delete("type")
		fields.Insert(0, jsonc.Member("type", jsonc.NewString("remote")))
	}
	if fields.Get("environment") == nil {
		e.rename(fields, "env", "environment")
	}
	// Some hosts count seconds. No server answers within that many milliseconds.
	if timeout := fields.Get("timeout").Float(); timeout > 0 && timeout < 1000 {
		e.note(finding.TimeoutUnit, fields.Member("timeout"), "taken as seconds; OpenCode counts milliseconds")
		fields.Set("timeout", jsonc.FromJSON(strconv.Itoa(int(timeout*1000))))
	}
	for _, it := range fields.Items() {
		e.withPlaceholders(fields, it, entry)
	}
}

// withPlaceholders spells variables as OpenCode does, without ever reading one.
func (e *editor) withPlaceholders(parent *jsonc.Node, it *jsonc.Item, entry opencode.Entry) {
	for _, inner := range it.Value.Items() {
		e.withPlaceholders(it.Value, inner, entry)
	}
	if it.Value.Kind() != jsonc.String {
		return
	}
	setText(parent, it, variables().ReplaceAllStringFunc(it.Value.Text(), func(variable string) string {
		parts := variables().FindStringSubmatch(variable)
		name, fallback := parts[1], parts[2]
		if name == "" || len(fallback) > len(":-") {
			at := place(entry.Key(), cmp.Or(it.Line(), entry.Line()))
			e.note(finding.VariableUnsupported, at, "OpenCode fills in only {env:NAME}, and has no default values")
		}
		if name == "" {
			return variable
		}
		return "{env:" + name + "}"
	}))
}
