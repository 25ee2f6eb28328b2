package plugins

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/jsonc"
)

const manifestFile = manifestDir + "/plugin.json"

var plainVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.+-]{0,63}$`) })

// plugin is one that has been fetched, on its way into a workspace.
type plugin struct {
	content
	w      *install.Workspace
	name   string
	record install.PluginRecord
	// home is its folder in the cache, and data the one that outlives an update.
	home, data string
	usesData   bool
	// declarations are its plugin.json and its marketplace's entry; the later wins.
	declarations []declaration
	// sharesRoot says that it is its whole marketplace, in which other plugins' skills lie too.
	sharesRoot bool
	// dropped maps each frontmatter key that is not translated to the prompts that have it.
	dropped map[string][]string
	// doubtful are the prompts, each with its placeholders, that OpenCode may fill in otherwise.
	doubtful []string
	// wordDigest is set for a plugin that lies in the project.
	wordDigest string
}

type declaration struct {
	file   string
	fields *jsonc.Node
	// supplements says that its paths add to the default folders.
	supplements bool
}

// readManifest takes the name, version and declarations. entry has no fields for a plugin of no marketplace.
func (p *plugin) readManifest(entry declaration) error {
	manifest := declaration{}
	for _, name := range []string{manifestFile, "plugin.json"} {
		if manifest.fields == nil && p.has(name) {
			fields, err := p.readObject(name)
			if err != nil {
				return err
			}
			if manifest = (declaration{file: p.place(name), fields: fields}); fields.Get("name").Text() == "" {
				return malformed(manifest.file, fields.Get("name").Line(), `needs a "name", as a string`)
			}
		}
	}
	if manifest.fields == nil && entry.fields == nil && p.has(marketplaceFile) {
		return finding.BadSource.At(p.label, 0, "is a marketplace, not a plugin").
			WithFix("Run `pantheon plugin marketplace add SOURCE`, then install a plugin by name.")
	}
	p.name = cmp.Or(entry.fields.Get("name").Text(), manifest.fields.Get("name").Text(), folderName(p.label))
	if !plainName().MatchString(p.name) {
		return malformed(cmp.Or(entry.file, manifest.file, p.label), cmp.Or(entry.fields, manifest.fields).Get("name").Line(),
			"%.80q cannot be the name of a plugin: it takes up to 64 letters, digits, dots and hyphens", p.name)
	}
	for _, d := range []declaration{entry, manifest} {
		if version := d.fields.Get("version"); version != nil && version.Kind() != jsonc.Null {
			if p.record.Version = version.Text(); !plainVersion().MatchString(version.Text()) {
				return malformed(d.file, version.Line(), `the version must be a string such as "1.2.0", not %.80s`, version.JSON())
			}
		}
	}
	// With strict off, the entry is the whole definition.
	if entry.supplements = !entry.fields.Get("strict").Is(false); entry.supplements {
		p.declarations = []declaration{manifest}
	}
	p.declarations = append(p.declarations, entry)
	return nil
}

func folderName(label string) string {
	label, _, _ = strings.Cut(strings.ReplaceAll(label, `\`, "/"), "#")
	return strings.TrimSuffix(path.Base(label), ".git")
}

// oneOrMany is the elements of a list, or a single value.
func oneOrMany(value *jsonc.Node) (values []*jsonc.Node) {
	switch value.Kind() {
	case jsonc.Absent, jsonc.Null:
		return nil
	case jsonc.Array:
		for _, item := range value.Items() {
			values = append(values, item.Value)
		}
		return values
	}
	return []*jsonc.Node{value}
}

// pathIn is a path that a declaration names, from the plugin's root.
func (d declaration) pathIn(value *jsonc.Node) (string, error) {
	return inside(d.file, value.Line(), strings.TrimPrefix(value.Text(), "${CLAUDE_PLUGIN_ROOT}/"))
}

// places are where the plugin has its skills, commands or agents. Declared
// commands and agents replace the default folder; declared skills add to it.
func (p *plugin) places(kind string) (places []string, err error) {
	useDefault := true
	for _, d := range p.declarations {
		declared := oneOrMany(d.fields.Get(kind))
		if len(declared) > 0 && (kind == "skills" && p.sharesRoot || kind != "skills" && !d.supplements) {
			useDefault = false
		}
		for _, value := range declared {
			if value.Kind() == jsonc.Object && kind == "commands" {
				p.w.Report(finding.Untranslated.At(d.file, value.Line(), "commands that are written in the manifest are not installed"))
				continue
			}
			if value.Text() == "" {
				return nil, malformed(d.file, value.Line(), "%q must be a path or a list of paths", kind)
			}
			place, err := d.pathIn(value)
			if err != nil {
				return nil, err
			}
			if !p.has(place) {
				p.w.Report(finding.PathMissing.Atf(d.file, value.Line(), "names %s, which the plugin does not have", value.Text()))
			}
			places = append(places, place)
		}
	}
	if useDefault {
		places = append(places, kind)
	}
	return slices.Compact(slices.Sorted(slices.Values(places))), nil
}

// reportUntranslated lists what OpenCode has no place for.
func (p *plugin) reportUntranslated() error {
	var left []string
	for _, part := range []struct{ what, key, place string }{
		{"hooks", "hooks", "hooks/hooks.json"}, {"language servers", "lspServers", ".lsp.json"},
		{"output styles", "outputStyles", "output-styles"}, {"monitors", "monitors", "monitors"}, {"themes", "themes", "themes"},
		{"workflows", "workflows", "workflows"}, {"settings", "settings", "settings.json"}, {"channels", "channels", ""},
		{"the plugins that it depends on", "dependencies", ""}, {"bin/ on the PATH", "", "bin"},
	} {
		found := part.place != "" && p.has(part.place)
		for _, d := range p.declarations {
			for _, value := range slices.Concat(oneOrMany(d.fields.Get(part.key)), oneOrMany(d.fields.Get("experimental", part.key))) {
				if _, err := d.pathIn(value); err != nil && part.place != "" {
					return err
				}
				found = true
			}
		}
		if found {
			left = append(left, part.what+p.hookEvents(part.key))
		}
	}
	if len(left) > 0 {
		p.w.Report(finding.Untranslated.Newf("these parts of %s have no place in OpenCode and are left out: %s", p.name, strings.Join(left, ", ")))
	}
	return nil
}

// hookEvents names the events that a plugin's hooks wait for, as far as they can be read.
func (p *plugin) hookEvents(key string) string {
	if key != "hooks" {
		return ""
	}
	hooks, _ := p.readObject("hooks/hooks.json")
	configs := []*jsonc.Node{hooks}
	for _, d := range p.declarations {
		for _, value := range oneOrMany(d.fields.Get(key)) {
			if name, err := d.pathIn(value); err == nil && value.Text() != "" {
				value, _ = p.readObject(name)
			}
			configs = append(configs, value)
		}
	}
	var events []string
	for _, config := range configs {
		for _, event := range cmp.Or(config.Get(key), config).Members() {
			events = append(events, event.Key())
		}
	}
	if len(events) == 0 {
		return ""
	}
	return " (" + strings.Join(slices.Compact(slices.Sorted(slices.Values(events))), ", ") + ")"
}
