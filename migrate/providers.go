package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

const (
	sdkPrefix        = "aisdk:"
	ownPackages      = "@opencode/ai/"
	openAICompatible = "@ai-sdk/openai-compatible"
	wouldWake        = "no host reads it here, and converting would bring it to life"
)

func (c *converter) providersToV2(root *jsonc.Node) int {
	return c.entries(root, "provider", "providers", func(entry *jsonc.Item, native *jsonc.Node) bool {
		if id := providerOnV2(entry.Key()); id != entry.Key() && cmp.Or(root.Get("provider", id), native.Get(id)) != nil {
			c.lose(entry, "OpenCode 2 merges it into "+id+", and ignores it when that is there too")
			return false
		}
		return c.providerToV2(entry)
	})
}

func (c *converter) providerToV2(entry *jsonc.Item) bool {
	fields := entry.Value
	if bad := badProvider(entry); bad != nil {
		return c.malformed(bad, "")
	}
	if id := entry.Key(); providerOnV2(id) != id {
		c.mergedProviderToV2(entry)
	}
	npm := fields.Get("npm").Text()
	c.loseAll(fields, c.ignored(), "id", "whitelist", "blacklist")
	c.discard(fields, wouldWake, "package", "settings", "headers", "body", "compatibility", "canonical")
	c.packageToV2(fields)
	c.rename(fields, "options", "settings")
	for _, key := range []string{"body", "headers", "setCacheKey"} {
		c.lift(fields, "settings", key, key)
	}
	c.nest(fields, "setCacheKey", "compatibility", "supportsPromptCacheKey")
	c.addressToV2(fields)
	for _, model := range deduplicated(fields.Get("models")) {
		c.modelEntryToV2(model.Value, npm)
	}
	return true
}

// badProvider is a value for which OpenCode 1 does not start and OpenCode 2 skips the provider.
func badProvider(entry *jsonc.Item) *jsonc.Item {
	fields := entry.Value
	if !isObject(fields) {
		return entry
	}
	bad := cmp.Or(
		misfit(fields, jsonc.String, "npm", "api"), misfit(fields, jsonc.Object, "options", "models"),
		misfit(fields.Get("options"), jsonc.Object, "headers", "body"),
	)
	for _, model := range fields.Get("models").Members() {
		bad = cmp.Or(bad, badModel(model))
	}
	return bad
}

// mergedProviderToV2 moves a provider to the one that stands for it on OpenCode 2.
func (c *converter) mergedProviderToV2(entry *jsonc.Item) {
	id, fields := entry.Key(), entry.Value
	c.note(finding.ProviderRenamed, entry, "is called "+providerOnV2(id)+" on OpenCode 2, and converting back keeps that name")
	entry.Rename(providerOnV2(id))
	if id == vertexAnthropic {
		npm := cmp.Or(fields.Get("npm").Text(), "@ai-sdk/google-vertex/anthropic")
		fields.Delete("npm")
		for _, model := range fields.Get("models").Members() {
			if own := section(model.Value, "provider"); own.Get("npm") == nil {
				own.Set("npm", jsonc.NewString(npm))
			}
		}
		return
	}
	const resource = "AZURE_COGNITIVE_SERVICES_RESOURCE_NAME"
	for _, variable := range fields.Get("env").Items() {
		if variable.Value.Text() == resource {
			fields.Get("env").Remove(variable)
		}
	}
	if fields.Get("npm").Text() == openAICompatible && fields.Get("api") == nil {
		fields.Set("api", jsonc.NewString("https://${"+resource+"}.cognitiveservices.azure.com/openai"))
	}
}

func (c *converter) packageToV2(fields *jsonc.Node) {
	it := c.rename(fields, "npm", "package")
	if it == nil {
		return
	}
	name := strings.Replace(it.Value.Text(), "@opencode-ai/ai/", ownPackages, 1)
	if !strings.HasPrefix(name, ownPackages) && !strings.HasPrefix(name, sdkPrefix) {
		name = sdkPrefix + name
	}
	setText(fields, it, name)
}

func (c *converter) addressToV2(fields *jsonc.Node) {
	if api, base := fields.Get("api"), fields.Get("settings", "baseURL"); api != nil && base != nil && api.JSON() != base.JSON() {
		c.discard(fields.Get("settings"), `OpenCode 2 takes the address from "api" instead`, "baseURL")
	}
	c.nest(fields, "api", "settings", "baseURL")
}

func (c *converter) providerToV1(entry *jsonc.Item, _ *jsonc.Node) bool {
	fields := entry.Value
	if !isObject(fields) {
		return c.malformed(entry, "")
	}
	if bad := misfit(fields, jsonc.Object, "settings", "headers", "body", "models"); bad != nil {
		return c.malformed(bad, "")
	}
	c.packageToV1(fields)
	c.rename(fields, "settings", "options")
	c.lift(fields, "compatibility", "supportsPromptCacheKey", "setCacheKey")
	for _, key := range []string{"headers", "body", "setCacheKey"} {
		c.nest(fields, key, "options", key)
	}
	c.loseAll(fields, c.ignored(), "canonical", "compatibility")
	for _, model := range deduplicated(fields.Get("models")) {
		c.modelEntryToV1(model.Value)
	}
	return true
}

// packageToV1 takes the AI SDK's package for one of OpenCode 2's own that speaks the same protocol.
func (c *converter) packageToV1(fields *jsonc.Node) {
	it := fields.Member("package")
	if it == nil {
		return
	}
	name, isSDK := strings.CutPrefix(it.Value.Text(), sdkPrefix)
	if !isSDK {
		protocol := strings.TrimPrefix(strings.Replace(name, "@opencode-ai/", "@opencode/", 1), ownPackages+"providers/")
		if !slices.Contains([]string{"openai-compatible", "openai", "anthropic", "google"}, protocol) {
			c.lose(it, "OpenCode 1 loads only packages of the AI SDK")
			return
		}
		name = "@ai-sdk/" + protocol
	}
	setText(fields, c.rename(fields, "package", "npm"), name)
}
