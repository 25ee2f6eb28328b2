package redact

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// shape is one kind of secret. The pattern's last group, or else the whole match, is the secret.
type shape struct {
	kind      string
	clues     []string // in lower case; text with none of them cannot match
	pattern   func() *regexp.Regexp
	plausible func(secret string) bool
}

// start is the beginning of a word, which may follow an escape: \n or \u003d in JSON text, %3D in a URL.
const start = `(?:\b|\\[nrt]|(?:%|\\u00)[0-9A-Fa-f]{2})`

// Where two shapes match at one place, the earlier names the kind.
var shapes = sync.OnceValue(func() []shape {
	of := func(kind, clues, pattern string, plausible func(string) bool) shape {
		compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
		return shape{kind, strings.Fields(clues), compiled, plausible}
	}
	return []shape{
		of("private key", "-----begin",
			`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[^"]*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]{16,})+)`, nil),
		of("AWS access key", "akia asia", start+`((?:AKIA|ASIA)[A-Z0-9]{16})\b`, nil),
		of("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", start+`(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})`, nil),
		of("GitLab token", "glpat- glrt- gldt-", start+`(gl(?:pat|rt|dt)-[\w-]{20,})`, nil),
		of("Slack token", "xox xapp-", start+`((?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,})`, nil),
		of("Slack webhook", "hooks.slack.com", `hooks\.slack\.com/services/([A-Za-z0-9/]{20,})`, nil),
		of("Stripe key", "k_live_ k_test_ whsec_", start+`((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})`, nil),
		of("Google key", "aiza ya29. gocspx-", start+`(AIza[\w-]{35,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,})`, nil),
		of("package registry token", "npm_ pypi-", start+`(npm_[A-Za-z0-9]{36,}|pypi-AgE[\w-]{50,})`, nil),
		of("Pantheon token", "pantheon_", start+`(pantheon_[0-9a-f]{64})`, nil),
		of("API key", "sk- hf_ gsk_ xai- sg.",
			start+`(sk-[\w-]{20,}|(?:hf_|gsk_|xai-)[A-Za-z0-9]{30,}|SG\.[\w-]{20,}\.[\w-]{40,})`, hasRandomRun),
		of("JSON web token", "eyj", start+`(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})`, nil),
		of("bearer token", "bearer", `(?i)`+start+`bearer +([\w.~+/-]{16,}=*)`, hasRandomRun),
		of("basic credentials", "authorization", `(?i)authorization\\?["']?\s*[:=]\s*\\?["']?basic +([A-Za-z0-9+/]{12,}=*)`, nil),
		of("password in a URL", "://", `://[^\s:/@"\\]*:([^\s/@"\\]+)@`, isLiteral),
		of("assigned secret", "passw secret token api_key apikey api-key access_key private_key",
			`(?i)(?:passw(?:or)?d|secret(?:_key)?|token|api[_-]?key|access_key|private_key)`+
				`(?:\\?["']\s*[:=]\s*\\?["']|[ \t]*[:=][ \t]*(?:\\?["'])?)([^\s"'\\,;&<>(){}\[\]`+"`"+`]{8,})`, isGenerated),
	}
})

// isLiteral tells a value from a reference to one, such as $TOKEN or <password>.
func isLiteral(value string) bool {
	return !strings.ContainsAny(value[:1], "${<%*[") && !strings.EqualFold(value, "password")
}

// isGenerated tells "hunter2hunter2" from "required", "1000000000", "cfg.token2" and a path.
func isGenerated(value string) bool {
	return isLiteral(value) && mixesLettersAndDigits(value) && !strings.ContainsAny(value[:1], "/~.") &&
		(!strings.ContainsAny(value, ".:") || hasRandomRun(value))
}

// hasRandomRun tells a key from a long name such as sk-learn-pipeline-for-v2-models.
func hasRandomRun(value string) bool {
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(run) >= 20 || len(run) >= 12 && mixesLettersAndDigits(run) {
			return true
		}
	}
	return false
}

func mixesLettersAndDigits(value string) bool {
	return strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, unicode.IsDigit)
}
