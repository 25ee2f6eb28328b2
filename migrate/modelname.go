package migrate

import (
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

// The providers that OpenCode 2 has merged into others.
const (
	azureCognitive  = "azure-cognitive-services"
	vertexAnthropic = "google-vertex-anthropic"
)

func providerOnV2(id string) string {
	switch id {
	case azureCognitive:
		return "azure"
	case vertexAnthropic:
		return "google-vertex"
	}
	return id
}

// isModelName is true for provider/model, whatever a placeholder in it may stand for.
func isModelName(text string) bool {
	provider, model, _ := strings.Cut(text, "/")
	return provider != "" && model != "" && !strings.Contains(text, "#") && !opencode.Placeholders().MatchString(provider)
}

func modelNameOnV2(name string) string {
	provider, model, _ := strings.Cut(name, "/")
	return providerOnV2(provider) + "/" + model
}

// modelToV2 joins the model and variant of an agent or command. It is false when the entry has to stay.
func (c *converter) modelToV2(entry *jsonc.Item) bool {
	fields := entry.Value
	name, variant := fields.Get("model").Text(), fields.Get("variant").Text()
	if bad := misfit(fields, jsonc.String, "model", "variant"); bad != nil {
		return c.malformed(bad, "")
	}
	if !isModelName(name) && opencode.Placeholders().MatchString(name) || opencode.Placeholders().MatchString(variant) {
		c.note(finding.LeftInV1Form, entry, "stays in the V1 form, which OpenCode 2 reads: in its own it drops the whole entry when the model's placeholder is empty")
		return false
	}
	if !isModelName(name) {
		c.discard(fields, "OpenCode 2 needs a model as provider/model", "model")
		c.loseAll(fields, "OpenCode 2 ignores a variant without a model", "variant")
		return true
	}
	if name = modelNameOnV2(name); variant == "" || strings.Contains(variant, "#") {
		c.discard(fields, "not a variant's name", "variant")
	} else {
		name += "#" + variant
		fields.Annotate(fields.Member("model"), fields.Detach(only(fields, "variant")).Comments()...)
	}
	setText(fields, fields.Member("model"), name)
	return true
}

// splitModel reads OpenCode 2's provider/model#variant, which may be written as an object.
func splitModel(value *jsonc.Node) (name, variant string) {
	if isObject(value) {
		return value.Get("providerID").Text() + "/" + value.Get("model").Text(), value.Get("variant").Text()
	}
	name, variant, _ = strings.Cut(value.Text(), "#")
	return name, variant
}

func (c *converter) modelToV1(fields *jsonc.Node) {
	it := fields.Member("model")
	if it == nil || !absentOr(it.Value, jsonc.String, jsonc.Object) {
		return
	}
	name, variant := splitModel(it.Value)
	setText(fields, it, name)
	if variant != "" {
		c.dropShadowed(fields, "variant")
		fields.Insert(fields.Index(it)+1, jsonc.Member("variant", jsonc.NewString(variant)))
	}
}
