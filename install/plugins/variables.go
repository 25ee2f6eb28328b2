package plugins

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

var belowRoot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:CLAUDE_)?PLUGIN_ROOT(?::-[^{}]*)?\}([^\s"':;]*)`)
})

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
	return foreign.Variable().ReplaceAllStringFunc(text, func(reference string) string {
		if value, own := p.ownValue(foreign.Variable().FindStringSubmatch(reference)[1]); own {
			return value
		}
		return reference
	})
}

// substitute fills in a server's variables, or hands them to OpenCode. It reads no value from the environment.
func (p *plugin) substitute(server *Server, d declared) (err error) {
	if err := foreign.CheckNames(server.Definition); err != nil {
		return err
	}
	runsOwnCode := false
	server.Definition = foreign.MapTexts(server.Definition, func(_, text string) string {
		for _, match := range belowRoot().FindAllStringSubmatch(text, -1) {
			runsOwnCode = true
			if _, outside := inside(d.file, d.Line(), "."+match[1]); outside != nil {
				err = outside
			}
		}
		filled, unfilled := foreign.Fill(text, func(name, fallback string) string { return p.fill(server.Name, d, name, fallback) })
		err = cmp.Or(err, unfilled)
		return filled
	})
	// Claude Code exports it, and a plugin's own code may rely on that.
	if _, set := server.Environment["CLAUDE_PLUGIN_ROOT"]; runsOwnCode && !set && server.URL == "" {
		server.Environment["CLAUDE_PLUGIN_ROOT"] = p.home
	}
	return err
}

func (p *plugin) fill(server string, d declared, name, fallback string) string {
	if strings.HasPrefix(name, "input:") {
		return "${" + name + "}" // VS Code's, which no plugin can ask for
	}
	if value, own := p.ownValue(name); own {
		return value
	}
	if option, isOption := strings.CutPrefix(name, "user_config."); isOption {
		name, fallback = "CLAUDE_PLUGIN_OPTION_"+strings.ToUpper(option), cmp.Or(fallback, p.optionDefault(option))
		p.w.Report(finding.PluginOption.Newf("the option %s of %s is read from the variable %s", option, p.name, name))
	}
	text, remark := foreign.Choose(p.w.Scope.Env, name, fallback)
	if choice := finding.VariableDefault.At(d.file, d.Line(), server+" "+remark); remark != "" {
		if text == fallback {
			choice.Fix = "To use the variable, set it and run `pantheon plugin update " + p.name + "`."
		}
		p.w.Report(choice)
	}
	return text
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
