package audit

import (
	"regexp"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/text/redact"
)

const (
	summaryBytes = 200
	// Window is how much of a text Summary looks at: enough that a secret
	// which starts inside the summary is still recognised whole.
	Window = 2048
)

// A log can afford to hide more than stored text can: any value whose name
// sounds private, also in JSON inside JSON, and any session id.
var privateValues = sync.OnceValue(func() []*regexp.Regexp {
	const (
		name  = `(?:passw(?:or)?d|secret|token|authorization|api[_-]?key|session_id)`
		value = `(?:(\\*")[^"]*?(\\*"|$)|[^\s"\\,&}]+(?: [^\s"\\,&}]{16,})?)`
		// As in "--password x", and in a script's arguments ["--password", "x"].
		flag = `--[\w-]*` + name + `(?: +|\\*"\s*,\s*)`
	)
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(` + name + `(?:\\*")?\s*[:=]\s*)` + value),
		regexp.MustCompile(`(?i)(` + flag + `)` + value),
	}
})

// Summary is the start of a text, without its secrets.
func Summary(text string) string {
	cut := len(text) > Window
	text = redact.Clean(text[:min(len(text), Window)])
	if soundsPrivate(strings.ToLower(text)) {
		for _, private := range privateValues() {
			text = private.ReplaceAllString(text, "${1}${2}"+redact.Mark+"${3}")
		}
	}
	if cut || len(text) > summaryBytes {
		return strings.ToValidUTF8(text[:min(len(text), summaryBytes)], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// soundsPrivate spares most texts the slow pattern.
func soundsPrivate(lower string) bool {
	for _, word := range [...]string{"passw", "secret", "token", "authorization", "api", "session_id"} {
		if strings.Contains(lower, word) {
			return true
		}
	}
	return false
}
