package opencode

import (
	"slices"

	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// onlyNative are the keys of an agent that V2 has and V1 does not.
var onlyNative = []string{"permissions", "request", "system", "disabled"}

func hasNativeKey(fields *jsonc.Node) bool {
	return slices.ContainsFunc(onlyNative, func(key string) bool { return fields.Get(key) != nil })
}

// ReadsAsNative reports whether V2 takes an agent file's fields in its own form,
// and so ignores `permission` and `tools`.
func ReadsAsNative(fields *jsonc.Node) bool {
	return hasNativeKey(fields) || !slices.ContainsFunc(fields.Members(), func(it *jsonc.Item) bool { return !setting.IsNativeKey(it.Key()) })
}

// ShapeOn is the shape in which a host reads the file's fields.
func (a *AgentFile) ShapeOn(host permissions.Host) *setting.Shape {
	if host != permissions.V1 && ReadsAsNative(a.seenFields()) {
		return setting.NativeAgentFile()
	}
	return setting.Agent()
}

// checkAgent rejects the values for which V1 refuses to start and V2 drops the agent.
func (r *reader) checkAgent(host permissions.Host, shape *setting.Shape, fields *jsonc.Node) {
	if fields.Kind() != jsonc.Object {
		r.reject(fields.Line(), "Write its settings in { }.", "an agent must be an object")
		return
	}
	for _, fault := range setting.Check(host, shape, fields) {
		if fault.Cause == setting.Wrong {
			r.reject(fault.Line, "Correct or remove it.", "%s %s", fault.Name(), fault.Why)
		}
	}
}
