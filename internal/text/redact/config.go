package redact

import (
	"regexp"
	"strings"
	"sync"
)

const secretName = `[\w.-]*(?:api[_-]?key|[_-]key|token|secret|passw(?:or)?d|credentials?|authorization|cookie|[_-]pat|_pwd|(?:\b|_)(?:pw|pass|passphrase))`

// namedValues find a value by the name before it: a JSON or TOML key, a flag in a list, or NAME=value in a string.
var namedValues = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(` + secretName + `"?\s*[:=]\s*")((?:[^"\\\n]|\\.)+)`),
		regexp.MustCompile(`(?i)("--` + secretName + `",[\s+-]*")((?:[^"\\\n]|\\.)+)`),
		regexp.MustCompile(`(?i)(["?&]` + secretName + `=)([^"&\s]+)`),
	}
})

// Config is Text for a config or a diff of one, where a value is also a secret
// by its name. A value that only refers to a variable or file stays.
func Config(text string) string {
	text = Clean(text)
	for _, pattern := range namedValues() {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			parts := pattern.FindStringSubmatch(match)
			switch value := parts[2]; {
			case value == "allow" || value == "ask" || value == "deny":
			case strings.Contains(value, "{env:") || strings.Contains(value, "{file:") || strings.Contains(value, "${"):
			default:
				return parts[1] + Mark
			}
			return match
		})
	}
	return text
}
