package foreign

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/redact"
)

// Variable matches ${NAME}. Its groups are the name, and ":-" with the default.
var Variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*|user_config\.\w+|input:[\w.-]+)(?:(:-)([^{}]*))?\}`)
})

// referenceMark opens an {env:NAME} of ours until the entry's own text has been checked for one.
const referenceMark = "\x00"

var ourReferences = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(referenceMark + `\w+\}`) })

// Reference is what a fill function returns to leave a variable to OpenCode.
func Reference(name string) string { return referenceMark + name + "}" }

// Fill replaces each variable. It keeps an entry from having OpenCode paste a file of the user's into a request.
func Fill(text string, fill func(name, fallback string) string) (string, error) {
	filled := Variable().ReplaceAllStringFunc(text, func(reference string) string {
		match := Variable().FindStringSubmatch(reference)
		return fill(match[1], match[3])
	})
	rest := ourReferences().ReplaceAllString(filled, "")
	switch {
	case strings.Contains(rest, "${"):
		_, opened, _ := strings.Cut(rest, "${")
		name, _, _ := strings.Cut(opened, "}")
		return "", fmt.Errorf("OpenCode has no way to say ${%.58s}", name)
	case strings.Contains(text, referenceMark) || opencode.HasPlaceholder(rest):
		return "", fmt.Errorf("OpenCode would take %.60q for a file or variable of yours", redact.Config(text))
	}
	return strings.ReplaceAll(filled, referenceMark, "{env:"), nil
}

// CheckNames refuses a variable where none can be filled in.
func CheckNames(d opencode.Definition) error {
	for _, text := range slices.Concat(slices.Collect(maps.Keys(d.Environment)), slices.Collect(maps.Keys(d.Headers)), []string{d.OAuth.ClientID, d.OAuth.Scope}) {
		if strings.Contains(text, "{") {
			return fmt.Errorf("%q cannot be filled in there", text)
		}
	}
	return nil
}

// Choose stands in for a default, which OpenCode lacks: the choice is made now. The remark says which it was.
func Choose(env paths.Env, name, fallback string) (text, remark string) {
	switch {
	case fallback == "":
		return Reference(name), ""
	case env.Get(name) != "":
		return Reference(name), "uses your " + name + ", and has no default where that is unset"
	}
	return fallback, "gets the default of " + name + ", which is unset, and will not look at it again"
}

// MapTexts passes every value through edit, with the name of its variable, header or flag.
func MapTexts(d opencode.Definition, edit func(name, text string) string) opencode.Definition {
	each := func(texts map[string]string) map[string]string {
		edited := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			edited[name] = edit(name, texts[name])
		}
		return edited
	}
	flag, command := "", slices.Clone(d.Command)
	for i, word := range d.Command {
		if command[i], flag = edit(flag, word), ""; strings.HasPrefix(word, "--") && !strings.Contains(word, "=") {
			flag = word
		}
	}
	d.Command, d.Cwd, d.URL = command, edit("", d.Cwd), edit("", d.URL)
	d.Environment, d.Headers = each(d.Environment), each(d.Headers)
	return d
}
