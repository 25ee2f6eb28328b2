package migrate

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

func (c *converter) pluginsToV2(root *jsonc.Node) int {
	list := root.Get("plugin")
	if list.Kind() != jsonc.Array || !absentOr(root.Get("plugins"), jsonc.Array) {
		return 0
	}
	for _, element := range list.Items() {
		if pair := element.Value.Items(); element.Value.Kind() == jsonc.Array && len(pair) == 2 {
			pair[0].Rename("package")
			pair[1].Rename("options")
			retype(list, element, jsonc.NewObject())
		}
	}
	count := list.Len()
	c.warnOfPlugins(root.Member("plugin"), count)
	joinLists(root, "plugin", "plugins", true)
	return count
}

func (c *converter) pluginsToV1(root *jsonc.Node) int {
	list := root.Get("plugins")
	if list.Kind() != jsonc.Array || !absentOr(root.Get("plugin"), jsonc.Array) {
		return 0
	}
	at := root.Member("plugins")
	for _, element := range list.Items() {
		name := element.Value.Text() + element.Value.Get("package").Text()
		switch {
		case name == "" || name[0] == '-' || strings.Contains(name, "*"):
			c.loseLimit(place(at.Key(), element.Line()), "OpenCode 1 takes only the names of plugins to load; it is removed", "List just the plugins that should run.")
			list.Remove(element)
		case isObject(element.Value.Get("options")):
			pair := element.Value
			for _, it := range deduplicated(pair) {
				if it.Key() != "package" && it.Key() != "options" {
					pair.Remove(it)
				}
			}
			pair.Insert(0, pair.Detach(pair.Member("package")))
			retype(list, element, jsonc.NewArray())
		default:
			setText(list, element, name)
		}
	}
	count := list.Len()
	c.warnOfPlugins(at, count)
	joinLists(root, "plugins", "plugin", false)
	return count
}

func (c *converter) warnOfPlugins(at *jsonc.Item, count int) {
	if count > 0 {
		c.note(finding.PluginAPI.WithFix("Check that each plugin supports "+c.to.String()+"."), at, "the two hosts have different plugin APIs")
	}
}

// changes counts the edits that alter root.
func changes(root *jsonc.Node, edits ...func(*jsonc.Node)) (count int) {
	before := root.JSON()
	for _, edit := range edits {
		edit(root)
		if after := root.JSON(); after != before {
			count, before = count+1, after
		}
	}
	return count
}

func (c *converter) renaming(from, to string) func(*jsonc.Node) {
	return func(root *jsonc.Node) { c.merge(root, from, root, to) }
}

func (c *converter) settingsToV2(root *jsonc.Node) int {
	for _, keys := range setting.DroppedByV2() {
		if holder, key := root.Get(keys[:len(keys)-1]...), keys[len(keys)-1]; key == "primary_tools" && holder.Get(key).Len() > 0 {
			c.loseLimit(holder.Member(key), c.ignored(), "Deny those tools to each subagent.")
		} else {
			c.loseAll(holder, c.ignored(), key)
		}
	}
	return changes(root,
		c.renaming("snapshot", "snapshots"), c.renaming("attachment", "media"), c.updateToV2, c.shareToV2,
		c.compactionToV2, c.depthToV2, c.timeoutToV2, skillsToV2, defaultModelToV2,
		func(root *jsonc.Node) {
			c.entries(root, "reference", "references", func(*jsonc.Item, *jsonc.Node) bool { return true })
		},
	)
}

func (c *converter) settingsToV1(root *jsonc.Node) int {
	count := changes(root,
		c.renaming("snapshots", "snapshot"), c.renaming("media", "attachment"), c.updateToV1,
		c.compactionToV1, c.depthToV1, c.timeoutToV1, skillsToV1, c.defaultModelToV1, c.policiesToV1,
	)
	c.loseAll(root, c.ignored(), "websearch", "warming", "worktree", "timezone")
	c.loseLimit(root.Member("policies"), c.ignored(), "Write them as rules; `.pantheon/policy.yml` holds on both hosts.")
	c.loseAll(root.Get("experimental"), c.ignored(), "portable_shell_scanner", "todo", "background_compaction",
		"media_blob", "image_generate", "schedules", "artifacts", "location_idle_timeout")
	return count
}

// translate gives a setting its other name and value. values holds pairs of JSON, the old one first.
func (c *converter) translate(root *jsonc.Node, from, to string, values ...[2]string) {
	for _, pair := range values {
		if it := root.Member(from); it != nil && it.Value.JSON() == pair[0] {
			replace(root, it, jsonc.FromJSON(pair[1]))
			c.merge(root, from, root, to)
		}
	}
}

func (c *converter) updateToV2(root *jsonc.Node) {
	c.translate(root, "autoupdate", "update", [2]string{`true`, `"auto"`}, [2]string{`false`, `"disable"`}, [2]string{`"notify"`, `"notify"`})
}

func (c *converter) updateToV1(root *jsonc.Node) {
	c.translate(root, "update", "autoupdate", [2]string{`"auto"`, `true`}, [2]string{`"disable"`, `false`}, [2]string{`"notify"`, `"notify"`})
}

// shareToV2 removes a false, which says nothing: "manual" would override another file's choice.
func (c *converter) shareToV2(root *jsonc.Node) {
	c.translate(root, "autoshare", "share", [2]string{`true`, `"auto"`})
	if root.Get("autoshare").Is(false) {
		root.Delete("autoshare")
	}
}

func (c *converter) compactionToV2(root *jsonc.Node) {
	compaction := root.Get("compaction")
	c.merge(compaction, "reserved", compaction, "buffer")
	if compaction.Get("keep", "tokens") != nil {
		c.dropShadowed(compaction, "preserve_recent_tokens")
	}
	c.nest(compaction, "preserve_recent_tokens", "keep", "tokens")
}

func (c *converter) compactionToV1(root *jsonc.Node) {
	compaction := root.Get("compaction")
	if compaction.Get("buffer").Kind() == jsonc.String {
		c.loseAll(compaction, "OpenCode 1 takes a number of tokens, not a share", "buffer")
	} else {
		c.merge(compaction, "buffer", compaction, "reserved")
	}
	if keep := compaction.Get("keep"); keep.Get("tokens") != nil {
		c.merge(keep, "tokens", compaction, "preserve_recent_tokens")
		dropIfEmpty(compaction, "keep")
	}
}

func (c *converter) depthToV2(root *jsonc.Node) {
	if root.Get("experimental", "subagent_depth") != nil {
		c.dropShadowed(root, "subagent_depth")
	}
	if absentOr(root.Get("experimental"), jsonc.Object) {
		c.nest(root, "subagent_depth", "experimental", "subagent_depth")
	}
}

func (c *converter) depthToV1(root *jsonc.Node) {
	if experimental := root.Get("experimental"); experimental.Get("subagent_depth") != nil {
		c.merge(experimental, "subagent_depth", root, "subagent_depth")
		dropIfEmpty(root, "experimental")
	}
}

func (c *converter) timeoutToV2(root *jsonc.Node) {
	experimental := root.Get("experimental")
	limit := experimental.Get("mcp_timeout")
	if limit.Kind() != jsonc.Number || root.Get("mcp", "timeout") != nil || section(root, "mcp") == nil {
		return
	}
	phases := jsonc.NewObject(jsonc.Member("catalog", limit.Clone()), jsonc.Member("execution", limit.Clone()))
	experimental.Set("mcp_timeout", phases.Inline())
	c.move(experimental, "mcp_timeout", root.Get("mcp"), "timeout")
	dropIfEmpty(root, "experimental")
}

func (c *converter) timeoutToV1(root *jsonc.Node) {
	mcp := root.Get("mcp")
	it := mcp.Member("timeout")
	if it == nil || it.Value.Get("type") != nil {
		return
	}
	if limit := c.oneTimeout(it); limit != nil {
		replace(mcp, it, limit.Clone())
	}
	if it.Value.Kind() == jsonc.Number && section(root, "experimental") != nil {
		c.merge(mcp, "timeout", root.Get("experimental"), "mcp_timeout")
		dropIfEmpty(root, "mcp")
	}
}

func skillsToV2(root *jsonc.Node) {
	skills := root.Get("skills")
	foreign := func(it *jsonc.Item) bool {
		return it.Key() != "paths" && it.Key() != "urls" || it.Value.Kind() != jsonc.Array
	}
	if !isObject(skills) || slices.ContainsFunc(skills.Members(), foreign) {
		return
	}
	joinLists(skills, "urls", "paths", false)
	if paths := only(skills, "paths"); paths != nil {
		unwrap(skills, paths)
	}
	retype(root, root.Member("skills"), jsonc.NewArray())
}

func skillsToV1(root *jsonc.Node) {
	if _, isList := root.Get("skills").Strings(); !isList {
		return
	}
	it := root.Member("skills")
	paths, urls := it.Value, jsonc.NewArray()
	for _, element := range paths.Items() {
		if text := strings.ToLower(element.Value.Text()); strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
			urls.Append(paths.Detach(element))
		}
	}
	root.Replace(it, jsonc.NewObject(jsonc.Member("paths", paths), jsonc.Member("urls", urls)))
	dropIfEmpty(it.Value, "paths")
	dropIfEmpty(it.Value, "urls")
}

func defaultModelToV2(root *jsonc.Node) {
	if name := root.Get("model").Text(); isModelName(name) {
		setText(root, root.Member("model"), modelNameOnV2(name))
	}
}

func (c *converter) defaultModelToV1(root *jsonc.Node) {
	it := root.Member("model")
	if it == nil || !absentOr(it.Value, jsonc.String, jsonc.Object) {
		return
	}
	name, variant := splitModel(it.Value)
	if variant != "" {
		c.lose(it, "OpenCode 1 has no variant for the default model; it becomes "+name)
	}
	setText(root, it, name)
}
