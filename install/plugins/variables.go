package plugins

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

var (
	// variable's groups are the name, and ":-" with the default.
	variable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*|user_config\.\w+)(?:(:-)([^{}]*))?\}`)
	})
	belowRoot = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{(?:CLAUDE_)?PLUGIN_ROOT(?::-[^{}]*)?\}([^\s"':;]*)`)
	})
)

// ownValue is that of a variable which stands for the plugin itself.
func (p *plugin) ownValue(name string) (string, bool) {
	switch strings.TrimPrefix(name, "CLAUDE_") {
	case "PLUGIN_ROOT":
		return p.home, true
	case "PLUGIN_DATA":
		p.usesData = true
		return p.data, true
	case "PLUGIN_NAME":
		return p.name, true
	case "PLUGIN_VERSION":
		return cmp.Or(p.record.Version, p.record.Digest), true
	}
	// The hosts start a server, and run a command, where they were opened.
	return ".", name == "CLAUDE_PROJECT_DIR"
}

// inPrompt fills in the plugin's own variables, and leaves the others as text.
func (p *plugin) inPrompt(text string) string {
	return variable().ReplaceAllStringFunc(text, func(reference string) string {
		if value, own := p.ownValue(variable().FindStringSubmatch(reference)[1]); own {
			return value
		}
		return reference
	})
}

// substitute fills in a server's variables, or hands them to OpenCode. It reads no value from the environment.
func (p *plugin) substitute(server *Server, d declared) (err error) {
	texts := slices.Concat(slices.Collect(maps.Keys(server.Environment)), slices.Collect(maps.Keys(server.Headers)), []string{server.OAuth.ClientID, server.OAuth.Scope})
	for _, text := range texts {
		if strings.Contains(text, "{") {
			return fmt.Errorf("%q cannot be filled in there", text)
		}
	}
	runsOwnCode := false
	server.Definition = mapTexts(server.Definition, func(_, text string) string {
		for _, match := range belowRoot().FindAllStringSubmatch(text, -1) {
			runsOwnCode = true
			if _, outside := inside(d.file, d.Line(), "."+match[1]); outside != nil {
				err = outside
			}
		}
		filled := variable().ReplaceAllStringFunc(text, func(reference string) string { return p.fill(server.Name, d, reference) })
		err = cmp.Or(err, checkFilled(text, filled))
		return strings.ReplaceAll(filled, referenceMark, "{env:")
	})
	// Claude Code exports it, and a plugin's own code may rely on that.
	if _, set := server.Environment["CLAUDE_PLUGIN_ROOT"]; runsOwnCode && !set && server.URL == "" {
		server.Environment["CLAUDE_PLUGIN_ROOT"] = p.home
	}
	return err
}

// referenceMark opens an {env:NAME} of ours until the plugin's own text has been checked for one.
const referenceMark = "\x00"

var ourReferences = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(referenceMark + `\w+\}`) })

// checkFilled keeps a plugin from having OpenCode paste a file of the user's into a request.
func checkFilled(text, filled string) error {
	rest := ourReferences().ReplaceAllString(filled, "")
	switch {
	case strings.Contains(rest, "${"):
		start := strings.Index(rest, "${")
		reference, _, _ := strings.Cut(rest[start:], "}")
		return fmt.Errorf("OpenCode has no way to say %.60s}", reference)
	case strings.Contains(text, referenceMark) || opencode.HasPlaceholder(rest):
		return fmt.Errorf("OpenCode would take %.60q for a file or variable of yours", text)
	}
	return nil
}

func (p *plugin) fill(server string, d declared, reference string) string {
	match := variable().FindStringSubmatch(reference)
	name, fallback := match[1], match[3]
	if value, own := p.ownValue(name); own {
		return value
	}
	if option, isOption := strings.CutPrefix(name, "user_config."); isOption {
		name, fallback = "CLAUDE_PLUGIN_OPTION_"+strings.ToUpper(option), cmp.Or(fallback, p.optionDefault(option))
		p.w.Report(finding.PluginOption.Newf("the option %s of %s is read from the variable %s", option, p.name, name))
	}
	if fallback == "" {
		return referenceMark + name + "}"
	}
	// OpenCode has no defaults, so the choice is made now.
	choice := finding.VariableDefault.At(d.file, d.Line(), "")
	if p.w.Scope.Env.Get(name) != "" {
		choice.Message = fmt.Sprintf("%s uses your %s, and has no default where that is unset", server, name)
		p.w.Report(choice)
		return referenceMark + name + "}"
	}
	choice.Message = fmt.Sprintf("%s gets the default of %s, which is unset, and will not look at it again", server, name)
	choice.Fix = "To use the variable, set it and run `pantheon plugin update " + p.name + "`."
	p.w.Report(choice)
	return fallback
}

func (p *plugin) optionDefault(option string) (text string) {
	for _, d := range p.declarations {
		switch value := d.fields.Get("userConfig", option, "default"); value.Kind() {
		case jsonc.String:
			text = p.inPrompt(value.Text())
		case jsonc.Number, jsonc.Bool:
			text = value.JSON()
		}
	}
	return text
}
