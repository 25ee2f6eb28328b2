package opencode

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Program is something in the files that runs, or decides what runs, where no rule has a say.
type Program struct {
	Kind ProgramKind
	Name string
	// Value changes when what runs does. It may hold a secret, so it is compared and never shown.
	Value  string
	Source permissions.Source
	// Passive says that being there runs nothing new; only a change does.
	Passive bool
}

// ProgramKind words a Program for people: "the server" github.
type ProgramKind string

// The kinds.
const (
	ServerEntry  ProgramKind = "the server"
	Plugin       ProgramKind = "the plugin"
	CustomTool   ProgramKind = "the custom tool"
	ShellLine    ProgramKind = "a shell line in"
	CommandAgent ProgramKind = "the agent of the command"
	Setting      ProgramKind = "the setting"
	NamedFile    ProgramKind = "the file"
	Script       ProgramKind = "the approved script"
)

// ShellLines matches what a host runs, unasked, when a command is used.
var ShellLines = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("!`[^`]+`") })

// Digest names a text, whatever its line ends.
func Digest(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(string(data), "\r\n", "\n"))))
}

// inventory gathers the programs of one setup.
type inventory struct {
	files Files
	dir   string // where the host starts
	found []Program
}

// Programs lists those of a setup that was loaded from these places, for a host started in dir.
// A file that cannot be read is listed by its error, so that it never passes for one that is absent.
func (s *Setup) Programs(files Files, places []Place, dir string) []Program {
	in := &inventory{files: files, dir: dir}
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		if server := s.Servers[name]; s.Runs(name) {
			in.add(Program{ServerEntry, name, Identity(server.Entry), server.Sources[len(server.Sources)-1], false}, server.Command()...)
		}
	}
	for _, layer := range s.Layers {
		in.config(layer)
	}
	for _, place := range places {
		if place.AgentsIn != "" {
			in.folder(place.AgentsIn)
		}
	}
	return in.found
}

// Identity is what an entry starts or contacts, in either form's words and in any order.
func Identity(entry Entry) string {
	var fields []string
	for _, key := range []string{"command", "cwd", "environment", "url", "headers", "oauth"} {
		fields = append(fields, key+"="+canonical(entry.Value.Get(key)))
	}
	return strings.Join(fields, "\n")
}

func canonical(value *jsonc.Node) string {
	if value.Kind() != jsonc.Object {
		return value.JSON()
	}
	var members []string
	for _, member := range value.Members() {
		key := member.Key()
		if slices.Contains([]string{"client_id", "client_secret", "callback_port", "redirect_uri"}, key) {
			first, second, _ := strings.Cut(key, "_")
			key = first + strings.ToUpper(second[:1]) + second[1:]
		}
		members = append(members, fmt.Sprintf("%q:%s", key, canonical(member.Value)))
	}
	slices.Sort(members)
	return "{" + strings.Join(members, ",") + "}"
}

// add also notes the source files that the words name, such as the script that a server's command runs.
func (in *inventory) add(program Program, words ...string) {
	in.found = append(in.found, program)
	for _, word := range words {
		if slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}, path.Ext(word)) {
			in.named(word, in.dir, filepath.Dir(program.Source.File))
		}
	}
}

func (in *inventory) named(name string, dirs ...string) {
	for _, dir := range slices.Compact(dirs) {
		file := filepath.Join(dir, strings.TrimPrefix(name, "file:"))
		if data, _ := in.files.Read(file); data != nil { // a word that names no file is no program
			in.found = append(in.found, Program{NamedFile, name, Digest(data), permissions.Source{File: file}, true})
		}
	}
}

func (in *inventory) config(layer Layer) {
	config := layer.Config
	if config == nil {
		return
	}
	at := func(it *jsonc.Item) permissions.Source { return permissions.Source{File: layer.Path, Line: it.Line()} }
	members := func(keys ...string) (all []*jsonc.Item) {
		for _, key := range keys {
			all = append(all, config.Get(key).Items()...)
		}
		return all
	}
	for _, it := range members("plugin", "plugins") {
		name, options := it.Value.Text()+it.Value.Get("package").Text(), it.Value.Get("options")
		if pair := it.Value.Items(); it.Value.Kind() == jsonc.Array && len(pair) > 0 {
			name, options = pair[0].Value.Text(), pair[len(pair)-1].Value
		}
		in.add(Program{Plugin, name, name + canonical(options), at(it), false}, name)
	}
	for _, it := range members("command", "commands") {
		in.command(it.Key(), it.Value.Get("agent").Text(), it.Value.Get("template").Text(), at(it))
	}
	for _, key := range []string{"formatter", "lsp"} {
		if config.Get(key).Is(true) {
			in.add(Program{Setting, key, key, at(config.Member(key)), false})
		}
		for _, it := range config.Get(key).Members() {
			if command, names := it.Value.Get("command").Strings(); names && !it.Value.Get("disabled").Is(true) {
				in.add(Program{Setting, key + "." + it.Key(), key + canonical(it.Value), at(it), false}, command...)
			}
		}
	}
	if shell := config.Member("shell"); shell != nil {
		in.add(Program{Setting, "shell", shell.Value.JSON(), at(shell), false}, shell.Value.Text())
	}
	for _, provider := range members("provider", "providers") {
		for _, holder := range append([]*jsonc.Item{provider}, provider.Value.Get("models").Members()...) {
			name := holder.Value.Get("npm").Text() + holder.Value.Get("package").Text() + holder.Value.Get("provider", "npm").Text()
			if name = strings.TrimPrefix(name, "aisdk:"); name != "" {
				in.add(Program{Setting, "provider." + provider.Key(), name, at(holder), false}, name)
			}
		}
	}
	for _, holder := range ruleHolders(config) {
		in.pasted(holder, filepath.Dir(layer.Path))
	}
}

// pasted notes the files whose text the host puts into rules.
func (in *inventory) pasted(holder *jsonc.Node, dir string) {
	for _, key := range ruleKeys {
		if text := holder.Get(key).JSON(); strings.Contains(text, "{file:") {
			for _, match := range Placeholders().FindAllStringSubmatch(text, -1) {
				in.named(match[2], dir)
			}
		}
	}
}

func (in *inventory) command(name, agent, template string, at permissions.Source) {
	in.add(Program{CommandAgent, name, agent, at, agent == ""})
	in.shellLines("the command "+name, template, at)
}

// shellLines counts from the line of at, which is where the text starts.
func (in *inventory) shellLines(name, text string, at permissions.Source) {
	if !strings.Contains(text, "!`") {
		return
	}
	for _, span := range ShellLines().FindAllStringIndex(text, -1) {
		line := at
		if strings.HasSuffix(at.File, ".md") {
			line.Line += strings.Count(text[:span[0]], "\n")
		}
		in.add(Program{ShellLine, name, text[span[0]:span[1]], line, false}, strings.Fields(text[span[0]+2:span[1]-1])...)
	}
}

func (in *inventory) folder(dir string) {
	EachFile(in.files, dir, "plugin", func(name string, data []byte, at permissions.Source) {
		in.add(Program{Plugin, name, Digest(data), at, false})
	})
	EachFile(in.files, dir, "tool", func(name string, data []byte, at permissions.Source) {
		// Its file name is its action, so under another name it escapes its rules.
		in.add(Program{CustomTool, name, name + Digest(data), at, false})
	})
	EachFile(in.files, dir, "command", func(name string, data []byte, at permissions.Source) {
		agent := ""
		if doc, err := frontmatter.Parse(data); err == nil {
			agent = doc.Fields.Get("agent").Text()
		}
		in.command(strings.TrimSuffix(name, ".md"), agent, string(data), at)
	})
	// OpenCode 1 offers each skill as a command too.
	EachFile(in.files, dir, "skill", func(name string, data []byte, at permissions.Source) {
		in.shellLines("the skill "+path.Dir(name), string(data), at)
	})
	// The host installs these packages, and adds its own to the list.
	manifest := filepath.Join(dir, "package.json")
	data, _ := in.files.Read(manifest) // nor can the host
	config := ConfigLayer(manifest, data).Config
	for _, key := range []string{"dependencies", "devDependencies", "optionalDependencies", "scripts"} {
		for _, it := range config.Get(key).Members() {
			if own := it.Key() == "@opencode-ai/plugin" || it.Key() == "@opencode/plugin"; !own || strings.ContainsAny(it.Value.Text(), ":/") {
				in.add(Program{Setting, key + "." + it.Key(), it.Key() + it.Value.JSON(), permissions.Source{File: manifest, Line: it.Line()}, false})
			}
		}
	}
}

// EachFile visits the files that a host may load from the folder of a kind, which has a singular and a plural name.
func EachFile(files Files, dir, kind string, visit func(name string, data []byte, at permissions.Source)) {
	for _, folder := range []string{filepath.Join(dir, kind), filepath.Join(dir, kind+"s")} {
		names, err := files.List(folder)
		if err != nil {
			visit(kind, []byte(err.Error()), permissions.Source{File: folder})
		}
		for _, name := range names {
			isText := path.Ext(name) == ".md"
			if kind == "skill" && path.Base(name) != "SKILL.md" || isText != (kind == "skill" || kind == "command") || strings.Contains(name, "node_modules/") {
				continue
			}
			file := filepath.Join(folder, filepath.FromSlash(name))
			data, err := files.Read(file)
			if err != nil {
				data = []byte(err.Error())
			}
			visit(name, data, permissions.Source{File: file, Line: 1})
		}
	}
}
