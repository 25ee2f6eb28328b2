package migrate

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// themeColour is what OpenCode 2 shows for an agent whose colour is a name from the theme.
const themeColour = "#aaaaaa"

// staysOutOfBody are the fields of a V1 agent that are not options for its model's requests.
func staysOutOfBody(key string) bool {
	return slices.Contains([]string{
		"name", "model", "variant", "prompt", "description", "mode", "hidden", "color",
		"steps", "maxSteps", "options", "permission", "tools", "disable",
	}, key)
}

func countsInV1Form(key string) bool { return key != "permissions" && key != "system" }

func countsInV2Form(key string) bool {
	return slices.Contains([]string{"model", "system", "description", "mode", "hidden", "steps", "permissions"}, key)
}

// agentsToV2 takes `mode` first, since an entry there replaces one in `agent`.
func (c *converter) agentsToV2(root *jsonc.Node) int {
	smallModelAsAgent(root)
	converted := c.entries(root, "mode", "agents", func(entry *jsonc.Item, native *jsonc.Node) bool {
		if !c.movesToV2(entry, native) {
			return false
		}
		entry.Value.Set("mode", jsonc.NewString("primary"))
		return true
	})
	return converted + c.entries(root, "agent", "agents", func(entry *jsonc.Item, native *jsonc.Node) bool {
		return root.Get("mode", entry.Key()) == nil && c.movesToV2(entry, native)
	})
}

// smallModelAsAgent gives small_model to the agent that OpenCode 2 gives it to.
func smallModelAsAgent(root *jsonc.Node) {
	it, title := root.Member("small_model"), root.Get("agent", "title")
	if it == nil || !isModelName(it.Value.Text()) || !absentOr(root.Get("agent"), jsonc.Object) || !absentOr(title, jsonc.Object) {
		return
	}
	if title.Get("model") != nil {
		root.Delete("small_model")
		return
	}
	index := root.Index(only(root, "small_model"))
	if root.Get("agent") == nil {
		root.Insert(index+1, jsonc.Member("agent", jsonc.NewObject()))
	}
	root.Detach(it).Rename("model")
	section(root.Get("agent"), "title").Append(it)
}

// movesToV2 is false too where a broken native entry would take the place of a working one.
func (c *converter) movesToV2(entry *jsonc.Item, native *jsonc.Node) bool {
	if rival := native.Member(entry.Key()); rival != nil {
		return c.validAgent(rival, countsInV2Form) && c.validAgent(entry, countsInV1Form)
	}
	if !c.agentToV2(entry) {
		return false
	}
	if name := entry.Value.Get("name").Text(); name != entry.Key() && (c.root.Get("agent", name) != nil || opencode.Resolve(permissions.V1, nil).Agents[name] != nil) {
		c.loseLimit(entry.Value.Member("name"), "OpenCode 1 gives it the rules of "+name+" when it is delegated to, and OpenCode 2 does not", "Give it those rules itself.")
	} else {
		c.loseAll(entry.Value, c.ignored(), "name")
	}
	return true
}

func (c *converter) validAgent(entry *jsonc.Item, counts func(string) bool) bool {
	if !isObject(entry.Value) {
		return c.malformed(entry, "an agent must be an object")
	}
	return c.valid(entry.Value, counts)
}

func (c *converter) agentToV2(entry *jsonc.Item) bool {
	fields := entry.Value
	if !c.validAgent(entry, countsInV1Form) {
		return false
	}
	if bad := misfit(fields, jsonc.Object, "options"); bad != nil {
		return c.malformed(bad, "")
	}
	if !c.modelToV2(entry) {
		return false
	}
	c.requestToV2(fields)
	c.rename(fields, "prompt", "system")
	c.rename(fields, "disable", "disabled")
	c.merge(fields, "maxSteps", fields, "steps")
	if colour := fields.Member("color"); colour != nil && isWord(colour.Value.Text()) {
		c.lose(colour, "OpenCode 2 has no theme colours for agents; it becomes "+themeColour)
		setText(fields, colour, themeColour)
	}
	c.agentRulesToV2(fields)
	return true
}

// requestToV2 gathers options, temperature and every unknown field, which both hosts take for request options.
func (c *converter) requestToV2(fields *jsonc.Node) {
	for _, it := range deduplicated(fields) {
		if it.Key() == "permissions" {
			c.note(finding.DeadRules, it, `no host reads it in an agent of the V1 form`)
		}
		if !staysOutOfBody(it.Key()) {
			c.nest(fields, it.Key(), "options", it.Key())
		}
	}
	dropIfEmpty(fields, "options")
	c.nest(fields, "options", "request", "body")
}

func (c *converter) agentsToV1(root *jsonc.Node) int {
	for _, key := range []string{"agent", "mode"} {
		for _, entry := range root.Get(key).Members() {
			c.discard(entry.Value, `no host reads it here, and OpenCode 1 would not start; "permission" is the key that works`, "permissions")
		}
	}
	titleAsSmallModel(root)
	return c.entries(root, "agents", "agent", func(entry *jsonc.Item, _ *jsonc.Node) bool {
		if !c.validAgent(entry, countsInV2Form) {
			return false
		}
		// Neither host reads these in a native entry. In the V1 form they would come to life.
		for _, key := range []string{"permission", "tools", "disable", "prompt"} {
			c.dropShadowed(entry.Value, key)
		}
		if c.nativeWins {
			c.dropShadowed(root.Get("mode"), entry.Key())
		}
		c.agentToV1(entry.Value)
		return true
	})
}

// titleAsSmallModel undoes smallModelAsAgent.
func titleAsSmallModel(root *jsonc.Node) {
	agents, title := root.Get("agents"), root.Get("agents", "title")
	rivals := []*jsonc.Node{root.Get("small_model"), root.Get("agent", "title"), root.Get("mode", "title")}
	if title.Len() != 1 || !isModelName(title.Get("model").Text()) || slices.ContainsFunc(rivals, func(n *jsonc.Node) bool { return n != nil }) {
		return
	}
	it := title.Detach(title.Member("model"))
	it.Rename("small_model")
	root.Insert(root.Index(root.Member("agents")), it)
	agents.Delete("title")
	dropIfEmpty(root, "agents")
}

func (c *converter) agentToV1(fields *jsonc.Node) {
	c.modelToV1(fields)
	c.rename(fields, "system", "prompt")
	c.rename(fields, "disabled", "disable")
	if isObject(fields.Get("request", "body")) {
		c.lift(fields, "request", "body", "options")
		for _, key := range []string{"top_p", "temperature"} {
			if fields.Get("options", key).Kind() == jsonc.Number {
				c.lift(fields, "options", key, key)
			}
		}
		dropIfEmpty(fields, "options")
	}
	dropIfEmpty(fields.Get("request"), "headers")
	c.loseAll(fields.Get("request"), "OpenCode 1 has no headers for one agent; it is removed", "headers")
	fields.Delete("request")
	if fields.Get("permissions") != nil {
		c.dropShadowed(fields, "permission")
		c.dropShadowed(fields, "tools")
		c.listToObject(fields)
	}
}

func (c *converter) commandToV2(entry *jsonc.Item, _ *jsonc.Node) bool {
	if entry.Value.Get("template").Kind() != jsonc.String {
		return c.malformed(entry, "a command needs a template")
	}
	if !c.modelToV2(entry) {
		return false
	}
	c.rename(entry.Value, "subtask", "subagent")
	return true
}

func (c *converter) commandToV1(entry *jsonc.Item, _ *jsonc.Node) bool {
	if entry.Value.Get("template").Kind() != jsonc.String {
		return c.malformed(entry, "a command needs a template")
	}
	c.modelToV1(entry.Value)
	c.rename(entry.Value, "subagent", "subtask")
	return true
}

// isWord is true for a name, and false for a #colour, a placeholder or nothing.
func isWord(text string) bool {
	return text != "" && text[0] != '#' && !opencode.Placeholders().MatchString(text)
}
