package plugins

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/mcp/bridge"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// typedVariable is ${NAME}, or $NAME as the last word, as people quote one on a command line.
var typedVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)\}|(^|[ =])\$([A-Z_][A-Z0-9_]*)$`)
})

// keepSecretOut refers to a variable where the user named one, or their shell pasted a secret from one.
func keepSecretOut(w *install.Workspace, name, text string) string {
	text = typedVariable().ReplaceAllString(text, "${2}{env:${1}${3}}")
	if masked(name, text) == text {
		return text
	}
	const shortestSecret = 8
	secret := text[strings.LastIndex(text, " ")+1:]
	if _, value, isFlag := strings.Cut(secret, "="); isFlag && name == "" {
		secret = value
	}
	for _, pair := range slices.Concat([]string{name + "=" + w.Scope.Env.Get(name)}, slices.Sorted(slices.Values(w.Scope.Env.Vars))) {
		if variable, value, _ := strings.Cut(pair, "="); value == secret && len(secret) >= shortestSecret && variable != "_" {
			w.Report(finding.SecretReferred.New("the value of " + variable + " is a secret, so the config says {env:" + variable + "} instead"))
			return strings.TrimSuffix(text, secret) + "{env:" + variable + "}"
		}
	}
	w.Report(finding.LiteralSecret.At(w.Main().Path, 0, "gets a literal secret, in "+cmp.Or(name, "the command or URL")))
	return text
}

// masked hides a secret, known by its shape or by the name of its variable, header or flag.
func masked(name, text string) string {
	if header, value, ok := bridge.Header(name, text); ok {
		return header + ": " + masked(header, value)
	}
	if flag, value, ok := strings.Cut(text, "="); ok && name == "" && !strings.ContainsAny(flag, " /") {
		return flag + "=" + masked(flag, value)
	}
	named := jsonc.NewString(name).JSON() + `: "x"`
	isSecret := redact.Config(named) != named || strings.HasSuffix(strings.ToLower(name), "auth") || strings.EqualFold(strings.TrimLeft(name, "-"), "key")
	if isSecret && text != "" && !opencode.Placeholders().MatchString(text) {
		return redact.Mark
	}
	return redact.Config(text)
}

// maskedCommand quotes the words that need it, so that it shows where each ends.
func maskedCommand(command []string) string {
	words := foreign.MapTexts(opencode.Definition{Command: command}, masked).Command
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"") {
			words[i] = jsonc.NewString(word).JSON()
		}
	}
	return strings.Join(words, " ")
}
