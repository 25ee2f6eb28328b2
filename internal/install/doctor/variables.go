package doctor

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// checkHidden names each variable that keeps a host from files which it would otherwise read.
func (x *checkup) checkHidden() {
	for _, name := range opencode.ProjectSwitches {
		if hosts, files := x.hiddenBy(name); files != nil {
			x.report(finding.ConfigHidden, place{File: files[0]}, "%s is set, so %s reads none of this project's files; the rest is judged as if it were not", name, x.who(hosts))
		}
	}
	// Each other finding would only repeat that.
	for _, name := range opencode.ProjectSwitches {
		x.env = x.env.With(name + "=")
	}
	if hosts, files := x.hiddenBy("OPENCODE_CONFIG_DIR"); files != nil {
		global, _ := x.env.GlobalConfig()
		x.report(finding.ConfigDir, place{File: global}, "OPENCODE_CONFIG_DIR is set, so %s does not read this folder", x.who(hosts))
	}
	if global, err := x.env.GlobalConfig(); err == nil && !slices.ContainsFunc(opencode.ConfigsIn(global), func(p opencode.Place) bool { return paths.Exists(p.File) }) {
		if _, files := x.hiddenBy("XDG_CONFIG_HOME"); files != nil {
			x.report(finding.ConfigHidden.WithSeverity(finding.Warning).WithFix("Move the file there, or unset the variable."), place{File: files[0]},
				"XDG_CONFIG_HOME is set, so OpenCode looks in %s instead", x.env.Short(global))
		}
	}
	if file := x.env.Get("OPENCODE_CONFIG"); file != "" && !paths.Exists(x.env.Abs(file)) {
		x.report(finding.NameDangling.WithFix("Correct or unset the variable."), place{}, "OPENCODE_CONFIG names %s, which is not there", file)
	}
	if global, err := x.env.GlobalConfig(); err == nil && x.hosts.judges(permissions.V2) && paths.Exists(filepath.Join(global, "config.json")) {
		x.report(finding.ConfigUnread, place{File: filepath.Join(global, "config.json")}, "OpenCode 2 does not read config.json")
	}
}

// hiddenBy are the files that hosts would read without a variable, and do not with it.
func (x *checkup) hiddenBy(name string) (hosts []permissions.Host, files []string) {
	if x.env.Get(name) == "" {
		return nil, nil
	}
	loader := opencode.Loader{Files: opencode.Disk{}}
	for _, host := range x.hosts.judged() {
		read := loader.Load(opencode.Places(host, x.env))
		for _, layer := range loader.Load(opencode.Places(host, x.env.With(name+"="))) {
			if !slices.ContainsFunc(read, func(l opencode.Layer) bool { return l.Path == layer.Path || paths.Same(l.Path, layer.Path) }) {
				hosts, files = append(hosts, host), append(files, layer.Path)
			}
		}
	}
	return slices.Compact(hosts), files
}

// foreignPlaceholders matches ${X}, ${env:X}, %X%, and a $X that is a whole word.
var foreignPlaceholders = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:|input:)?(\w[\w-]*)(?::-[^}]*)?\}|%([A-Z_]{4,})%|(?:^|[ =])\$([A-Z][A-Z0-9_]{2,})(?:$|/)`)
})

// expanders fill in such placeholders themselves.
var expanders = strings.Fields("sh bash zsh fish dash cmd powershell pwsh mcp-remote")

// checkForeignPlaceholders looks where the text goes unchanged to a server or a provider.
func (x *checkup) checkForeignPlaceholders(layer opencode.Layer) {
	var found []string
	at, variable := place{File: layer.Path}, ""
	var visit func(items ...*jsonc.Item)
	visit = func(items ...*jsonc.Item) {
		for _, it := range items {
			if it == nil {
				continue
			}
			if match := foreignPlaceholders().FindStringSubmatch(it.Value.Text()); match != nil {
				if found = append(found, strings.Trim(match[0], " =/")); at.Line == 0 {
					at.Line, variable = it.Line(), cmp.Or(match[1:]...)
				}
			}
			visit(it.Value.Items()...)
		}
	}
	for _, entry := range opencode.Entries(layer.Config) {
		if entry.Off() || !entry.Shelf.IsRead() {
			continue
		}
		visit(entry.Value.Member("environment"), entry.Value.Member("headers"), entry.Value.Member("url"), entry.Value.Member("oauth"), entry.Value.Member("cwd"))
		if !slices.ContainsFunc(entry.Command(), func(word string) bool {
			program, _, _ := strings.Cut(launch.Base(word), "@")
			return slices.Contains(expanders, strings.TrimSuffix(program, ".exe"))
		}) {
			visit(entry.Value.Member("command"))
		}
	}
	for _, provider := range layer.Config.Get("provider").Members() {
		visit(provider.Value.Get("options").Member("apiKey"), provider.Value.Get("options").Member("headers"))
	}
	if found != nil {
		x.report(finding.PlaceholderForeign.WithFix("Write {env:"+variable+"}, with no dollar."), at, "OpenCode does not fill in %s, but passes it on with its signs", phrase.List(found))
	}
}
