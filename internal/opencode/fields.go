package opencode

import (
	"math"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
)

var (
	modes  = []string{"primary", "subagent", "all"}
	themes = []string{"primary", "secondary", "accent", "success", "warning", "error", "info"}
	// nativeFields are all that V2 knows in an agent; onlyNative are those that V1 does not.
	nativeFields = []string{"model", "variant", "description", "mode", "hidden", "color", "steps"}
	onlyNative   = []string{"permissions", "request", "system", "disabled"}
)

// ReadsAsNative reports whether V2 takes an agent file's fields in its own form,
// and so ignores `permission` and `tools`.
func ReadsAsNative(fields *jsonc.Node) bool {
	foreign := false
	for _, member := range fields.Members() {
		if slices.Contains(onlyNative, member.Key()) {
			return true
		}
		foreign = foreign || !slices.Contains(nativeFields, member.Key())
	}
	return !foreign
}

// checkAgent rejects the values for which V1 refuses to start and V2 drops the agent.
func (r *reader) checkAgent(fields *jsonc.Node) {
	if fields.Kind() != jsonc.Object {
		r.reject(fields.Line(), "Write its settings in { }.", "an agent must be an object")
	}
	for _, member := range fields.Members() {
		if member.Value.Kind() == jsonc.Placeholder || HasPlaceholder(member.Value.Text()) {
			continue
		}
		if want := expectedOf(member.Key(), member.Value); want != "" {
			r.reject(member.Line(), "Correct or remove it.", "%s must be %s", member.Key(), want)
		}
	}
}

// expectedOf says what a known field must be, or "" when its value will do.
func expectedOf(field string, value *jsonc.Node) string {
	valid, want := true, ""
	switch field {
	case "mode":
		valid, want = slices.Contains(modes, value.Text()), "primary, subagent or all"+suggest.Hint(value.Text(), modes)
	case "description", "prompt", "system", "variant":
		valid, want = value.Kind() == jsonc.String, "text"
	case "model":
		valid, want = value.Kind() == jsonc.String || value.Kind() == jsonc.Object, "text such as provider/model"
	case "temperature", "top_p":
		valid, want = value.Kind() == jsonc.Number, "a number"
	case "steps", "maxSteps":
		valid, want = value.Float() >= 1 && value.Float() == math.Trunc(value.Float()), "a whole number above 0"
	case "hidden", "disable":
		valid, want = value.Kind() == jsonc.Bool, "true or false"
	case "color":
		digits, hex := strings.CutPrefix(value.Text(), "#")
		valid = hex && len(digits) == 6 && strings.Trim(digits, "0123456789abcdefABCDEF") == "" || slices.Contains(themes, value.Text())
		want = `a colour in quotes such as "#FF5733", or one of ` + strings.Join(themes, ", ")
	}
	if valid {
		return ""
	}
	return want
}
