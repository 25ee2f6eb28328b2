package migrate

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// longContext is the one price tier that OpenCode 1 has a name for.
const (
	longContext     = "context_over_200k"
	longContextSize = 200_000
)

// lacks reports whether an object is there without a number for one of the keys.
func lacks(object *jsonc.Node, keys ...string) bool {
	return object != nil && slices.ContainsFunc(keys, func(key string) bool {
		return object.Get(key) == nil || !absentOr(object.Get(key), jsonc.Number, jsonc.Placeholder)
	})
}

func badModel(model *jsonc.Item) *jsonc.Item {
	fields := model.Value
	switch {
	case !isObject(fields):
		return model
	case lacks(fields.Get("limit"), "context", "output"):
		return fields.Member("limit")
	case lacks(fields.Get("cost"), "input", "output") || lacks(fields.Get("cost", longContext), "input", "output"):
		return fields.Member("cost")
	}
	bad := misfit(fields, jsonc.Object, "options", "provider", "modalities", "variants")
	for _, variant := range fields.Get("variants").Members() {
		bad = cmp.Or(bad, misfit(fields.Get("variants"), jsonc.Object, variant.Key()))
	}
	return bad
}

func (c *converter) modelEntryToV2(fields *jsonc.Node, providerNPM string) {
	compatible := cmp.Or(fields.Get("provider", "npm").Text(), providerNPM) == openAICompatible
	c.loseAll(fields, c.ignored(), "release_date", "attachment", "reasoning", "reasoning_options", "temperature", "experimental")
	c.discard(fields, wouldWake, "modelID", "type", "releaseDate", "compatibility", "package", "settings", "body", "capabilities", "disabled")
	c.rename(fields, "id", "modelID")
	if fields.Get("status").Text() == "deprecated" {
		replace(fields, c.rename(fields, "status", "disabled"), jsonc.NewBool(true))
	}
	c.loseAll(fields, c.ignored(), "status")
	c.capabilitiesToV2(fields)
	c.rename(fields, "options", "settings")
	c.compatibilityToV2(fields)
	if compatible {
		c.splitBody(fields)
	}
	if c.lift(fields, "provider", "npm", "npm") != nil {
		c.packageToV2(fields)
	}
	if c.lift(fields, "provider", "api", "api") != nil {
		c.addressToV2(fields)
	}
	c.costToV2(fields)
	c.variantsToV2(fields, compatible)
}

// capabilitiesToV2 fills in what OpenCode 2 assumes when a V1 model names only some of them.
func (c *converter) capabilitiesToV2(fields *jsonc.Node) {
	c.rename(fields, "modalities", "capabilities")
	c.nest(fields, "tool_call", "capabilities", "tools")
	dropIfEmpty(fields, "capabilities")
	named := fields.Get("capabilities")
	for _, assumed := range []*jsonc.Item{
		jsonc.Member("tools", jsonc.NewBool(true)),
		jsonc.Member("input", jsonc.NewStrings("text", "image")),
		jsonc.Member("output", jsonc.NewStrings("text")),
	} {
		if named != nil && named.Get(assumed.Key()) == nil {
			named.Append(assumed)
		}
	}
}

func (c *converter) compatibilityToV2(fields *jsonc.Node) {
	if isObject(fields.Get("interleaved")) {
		c.rename(c.rename(fields, "interleaved", "compatibility").Value, "field", "reasoningField")
	} else if fields.Get("interleaved").Kind() == jsonc.String {
		c.nest(fields, "interleaved", "compatibility", "reasoningField")
	}
	c.loseAll(fields, c.ignored(), "interleaved")
	for _, key := range []string{"thinking", "reasoningConfig"} {
		if thinking := fields.Get("settings", key); thinking.Get("blockBinding").Is(false) {
			c.move(thinking, "blockBinding", section(fields, "compatibility"), "supportsThinkingBlockBinding")
			dropIfEmpty(fields.Get("settings"), key)
		}
	}
}

// splitBody takes out of the settings what an OpenAI-compatible provider sends as it is.
func (c *converter) splitBody(fields *jsonc.Node) {
	settings := fields.Get("settings")
	for _, it := range deduplicated(settings) {
		if slices.Contains([]string{
			"apiKey", "baseURL", "headers", "body", "extraBody", "timeout", "chunkTimeout", "headerTimeout",
			"disabled", "reasoningEffort", "textVerbosity", "user", "strictJsonSchema",
		}, it.Key()) {
			continue
		}
		if fields.Get("body") == nil {
			fields.Insert(fields.Index(fields.Member("settings"))+1, jsonc.Member("body", jsonc.NewObject()))
		}
		c.move(settings, it.Key(), fields.Get("body"), it.Key())
	}
	dropIfEmpty(fields, "settings")
}

func (c *converter) costToV2(fields *jsonc.Node) {
	it := fields.Member("cost")
	if it == nil {
		return
	}
	base := it.Value
	long := only(base, longContext)
	for _, prices := range []*jsonc.Node{base, base.Get(longContext)} {
		c.nest(prices, "cache_read", "cache", "read")
		c.nest(prices, "cache_write", "cache", "write")
	}
	tiers := jsonc.NewArray(base)
	if long != nil {
		tier := jsonc.FromJSON(`{"type":"context","size":` + strconv.Itoa(longContextSize) + `}`).Inline()
		long.Value.Set("tier", tier)
		tiers.Append(base.Detach(long))
	}
	fields.Replace(it, tiers)
}

func (c *converter) variantsToV2(fields *jsonc.Node, compatible bool) {
	it := fields.Member("variants")
	if it == nil {
		return
	}
	for _, variant := range deduplicated(it.Value) {
		it.Value.Replace(variant, jsonc.NewObject(jsonc.Member("id", jsonc.NewString(variant.Key())), jsonc.Member("settings", variant.Value)))
		if compatible {
			c.splitBody(variant.Value)
		}
	}
	retype(fields, it, jsonc.NewArray())
}

func (c *converter) modelEntryToV1(fields *jsonc.Node) {
	c.rename(fields, "modelID", "id")
	c.rename(fields, "releaseDate", "release_date")
	if fields.Get("disabled").Is(true) {
		setText(fields, c.rename(fields, "disabled", "status"), "deprecated")
	}
	fields.Delete("disabled")
	c.capabilitiesToV1(fields)
	c.joinBody(fields)
	c.rename(fields, "settings", "options")
	if c.lift(fields, "options", "baseURL", "api") != nil {
		c.nest(fields, "api", "provider", "api")
	}
	c.packageToV1(fields)
	c.nest(fields, "npm", "provider", "npm")
	if c.lift(fields, "compatibility", "reasoningField", "interleaved") != nil {
		c.nest(fields, "interleaved", "interleaved", "field")
	}
	if compatibility := fields.Get("compatibility"); compatibility.Get("supportsThinkingBlockBinding").Is(false) {
		if thinking := cmp.Or(fields.Get("options", "reasoningConfig"), section(section(fields, "options"), "thinking")); isObject(thinking) {
			c.move(compatibility, "supportsThinkingBlockBinding", thinking, "blockBinding")
			dropIfEmpty(fields, "compatibility")
		}
	}
	c.loseAll(fields, c.ignored(), "type", "compatibility")
	if lacks(fields.Get("limit"), "context", "output") {
		c.discard(fields, "OpenCode 1 needs both context and output", "limit")
	}
	c.costToV1(fields)
	c.variantsToV1(fields)
}

func (c *converter) capabilitiesToV1(fields *jsonc.Node) {
	if reasoning := c.lift(fields, "capabilities", "reasoning", "reasoning"); reasoning != nil {
		if reasoning.Value.Len() > 1 {
			c.lose(reasoning, "OpenCode 1 is told only whether the model reasons")
		}
		replace(fields, reasoning, jsonc.NewBool(reasoning.Value.Get("supported").Is(true)))
	}
	c.lift(fields, "capabilities", "temperature", "temperature")
	c.lift(fields, "capabilities", "tools", "tool_call")
	c.rename(fields, "capabilities", "modalities")
}

// joinBody undoes splitBody: OpenCode 1 has one place for both.
func (c *converter) joinBody(fields *jsonc.Node) {
	if isObject(fields.Get("body")) && absentOr(fields.Get("settings"), jsonc.Object) {
		joinLists(fields, "body", "settings", false)
		deduplicated(fields.Get("settings"))
	}
}

func (c *converter) costToV1(fields *jsonc.Node) {
	it := fields.Member("cost")
	if it == nil {
		return
	}
	if isObject(it.Value) {
		c.cacheToV1(it.Value)
		return
	}
	tiers := it.Value.Items()
	first := slices.IndexFunc(tiers, func(tier *jsonc.Item) bool { return isObject(tier.Value) && tier.Value.Get("tier") == nil })
	if first < 0 {
		c.discard(fields, "OpenCode 1 needs a price without a tier", "cost")
		return
	}
	base := tiers[first].Value
	for _, tier := range tiers {
		c.cacheToV1(tier.Value)
		if tier.Value.Get("tier", "size").Float() == longContextSize && base.Get(longContext) == nil {
			tier.Value.Delete("tier")
			it.Value.Detach(tier).Rename(longContext)
			base.Append(tier)
		} else if tier.Value != base {
			c.lose(it, "OpenCode 1 has only the price tier above 200,000 tokens; others are removed")
		}
	}
	// With the base taken out, what remains of the list is its comments.
	it.Value.Replace(tiers[first], jsonc.NewObject())
	replace(fields, it, base)
}

func (c *converter) cacheToV1(prices *jsonc.Node) {
	c.lift(prices, "cache", "write", "cache_write")
	c.lift(prices, "cache", "read", "cache_read")
	dropIfEmpty(prices, "cache")
}

func (c *converter) variantsToV1(fields *jsonc.Node) {
	it := fields.Member("variants")
	if it == nil || it.Value.Kind() != jsonc.Array {
		return
	}
	for _, variant := range it.Value.Items() {
		own := variant.Value
		if !isObject(own) {
			it.Value.Remove(variant)
			continue
		}
		variant.Rename(own.Get("id").Text())
		own.Delete("id")
		c.discard(own, "OpenCode 1 has no headers for one variant", "headers")
		c.joinBody(own)
		if settings := only(own, "settings"); settings != nil && isObject(settings.Value) {
			unwrap(own, settings)
		}
	}
	retype(fields, it, jsonc.NewObject())
}
