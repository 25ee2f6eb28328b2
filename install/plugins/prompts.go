package plugins

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/foreign"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

const skillFile = "SKILL.md"

// prompt is a skill, command or agent in OpenCode's form.
type prompt struct {
	kind, name string
	from       string
	files      []install.File
	limits     permissions.Rules // an agent's

	file string // in the plugin
	// wasKind and was are what it is in Claude Code, where its name follows "PLUGIN:".
	wasKind, was string
	doc          *frontmatter.Document // nil for one that is left out
}

// prompts translates the plugin's skills, commands and agents.
func (p *plugin) prompts() (all []prompt, err error) {
	for _, kind := range []string{"skills", "commands", "agents"} {
		places, err := p.places(kind)
		if err != nil {
			return nil, err
		}
		names := p.markdownIn(kind, places)
		if kind == "agents" && len(names) > maxAgents {
			return nil, finding.TooLarge.Atf(p.label, 0, "has %d agents; the limit is %d", len(names), maxAgents)
		}
		for _, name := range names {
			t, err := p.prompt(kind, name)
			if err != nil {
				return nil, err
			}
			all = append(all, t)
		}
	}
	references := p.referencesTo(all)
	all = slices.DeleteFunc(all, func(t prompt) bool { return t.doc == nil })
	for i := range all {
		if err := p.translate(&all[i], references); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (p *plugin) markdownIn(kind string, places []string) (names []string) {
	for _, place := range places {
		if kind != "skills" {
			names = append(names, slices.DeleteFunc(p.filesBelow(place), func(name string) bool {
				return !isMarkdown(name) || strings.EqualFold(path.Base(name), "README.md") || path.Base(name)[0] == '.'
			})...)
			continue
		}
		if own := path.Join(place, skillFile); p.isFile(own) {
			names = append(names, own)
			continue
		}
		folders, _ := fs.ReadDir(p.root.FS(), place) // places has reported one that is missing
		for _, folder := range folders {
			if name := path.Join(place, folder.Name(), skillFile); p.isFile(name) {
				names = append(names, name)
			}
		}
	}
	if kind == "skills" && len(names) == 0 && p.isFile(skillFile) {
		return []string{skillFile}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// filesBelow follows a link at place and links to files, but none to a folder further down.
func (p *plugin) filesBelow(place string) (names []string) {
	_ = fs.WalkDir(p.root.FS(), place, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && p.isFile(name) {
			names = append(names, name)
		}
		return err // list has read every folder, so only a missing place fails
	})
	return names
}

// scoped puts the plugin's name first, as Claude Code does with a colon.
func (p *plugin) scoped(name string) string {
	words := func(text string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(foreign.PlainWord(text)), func(r rune) bool { return strings.ContainsRune("._-", r) }), "-")
	}
	if prefix, own := words(p.name), words(name); own != prefix && !strings.HasPrefix(own, prefix+"-") {
		return strings.TrimSuffix(prefix+"-"+own, "-")
	}
	return words(name)
}

// prompt reads and names one. It reports one that must be left out.
func (p *plugin) prompt(kind, file string) (prompt, error) {
	t := prompt{wasKind: strings.TrimSuffix(kind, "s"), was: strings.TrimSuffix(path.Base(file), path.Ext(file)), file: file, from: p.place(file)}
	if kind == "skills" {
		t.was = strings.TrimPrefix(path.Base(path.Dir(file)), ".")
	} else if below, nested := strings.CutPrefix(file, "commands/"); nested {
		t.was = strings.ReplaceAll(strings.TrimSuffix(below, path.Ext(file)), "/", ":")
	}
	data, err := p.read(file)
	if err != nil {
		return t, err
	}
	doc, err := frontmatter.Parse(data)
	if err != nil {
		p.w.Report(finding.PromptSkipped.Atf(t.from, 0, "is left out, since its limits cannot be read: %v", err))
		return t, nil
	}
	if kind != "commands" {
		t.was = cmp.Or(doc.Fields.Get("name").Text(), t.was)
	}
	t.kind, t.name = t.wasKind, p.scoped(t.was)
	if kind == "skills" && doc.Fields.Get("disable-model-invocation").Is(true) {
		t.kind = "command" // any skill is the model's to load; only a command waits for the user
	}
	switch {
	case kind == "agents" && doc.Fields.Len() == 0:
		p.w.Report(finding.PromptSkipped.At(t.from, 0, "is left out, since it has no frontmatter to say what the agent may do"))
	case kind != "agents" && len(toolList(cmp.Or(doc.Fields.Get("disallowed-tools"), doc.Fields.Get("disallowedTools")))) > 0:
		p.w.Report(finding.PromptSkipped.At(t.from, 0, "is left out, since OpenCode can take tools only from an agent"))
	default:
		t.doc = doc
	}
	return t, nil
}

// translate gives a prompt its files.
func (p *plugin) translate(t *prompt, references *references) (err error) {
	fields, links := t.doc.Fields, references.linksOf(*t)
	body := links.rewrite(t.file, references.rename(t.file, t.doc.Body))
	if t.kind != "agent" {
		body = p.withArguments(*t, p.withShellLines(*t, body))
	}
	folder := filepath.Join(p.home, filepath.FromSlash(path.Dir(t.file)))
	body = p.inPrompt(strings.ReplaceAll(body, "${CLAUDE_SKILL_DIR}", folder))
	head := "description: " + jsonc.NewString(references.rename(t.file, descriptionOf(t.doc, t.name))).JSON() + "\n"
	var translated []string
	switch t.kind {
	case "agent":
		head, t.limits = head+"mode: subagent\n", p.limitsOf(t.file, fields)
		translated = []string{"tools", "allowed-tools", "disallowedTools", "disallowed-tools"}
	case "skill":
		head = "name: " + jsonc.NewString(t.name).JSON() + "\n" + head
	default:
		if translated = []string{"disable-model-invocation", "arguments"}; t.wasKind == "skill" {
			body = "The files that this refers to are in " + folder + ".\n" + body
		}
	}
	// OpenCode 1 offers each skill as a command too.
	if lines := opencode.ShellLines().FindAllString(body, -1); len(lines) > 0 && t.kind != "agent" {
		p.w.Did("shell", "/%s runs, without asking: %s", t.name, strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), " "))
	}
	p.reportDropped(*t, fields, translated)
	text := []byte("---\n" + head + "---\n" + body)
	if t.kind != "skill" {
		t.files = []install.File{{Path: p.hostPath(t.kind+"s", t.name+".md"), Data: text, Noun: t.kind}}
		return nil
	}
	t.files, err = p.skillFiles(links, text)
	return err
}

func (p *plugin) hostPath(parts ...string) string {
	return filepath.Join(p.w.Scope.HostDir(), filepath.Join(parts...))
}

// skillFiles are those of its folder, and then those that they link, which may link more.
func (p *plugin) skillFiles(links *links, text []byte) ([]install.File, error) {
	files := []install.File{{Path: p.hostPath("skills", links.of.name, skillFile), Data: text, Noun: "skill"}}
	for i := 0; i < len(links.files); i++ {
		name := links.files[i]
		data, err := p.read(name)
		if err != nil {
			return nil, err
		}
		content := string(data)
		if isMarkdown(name) {
			content = links.rename(name, content)
		}
		if utf8.Valid(data) && !strings.Contains(content, "\x00") {
			content = links.rewrite(name, content)
		}
		files = append(files, install.File{Path: p.hostPath("skills", filepath.FromSlash(links.installed(name))), Data: append([]byte{}, content...), Mode: p.mode(name)})
	}
	return files, nil
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// descriptionOf falls back, as Claude Code does, on the first line.
func descriptionOf(doc *frontmatter.Document, name string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(doc.Body), "\n")
	return cmp.Or(strings.TrimSpace(doc.Fields.Get("description").Text()), strings.Trim(first, "# \r"), name)
}

// reportDropped notes the keys that would have changed what a prompt does.
func (p *plugin) reportDropped(t prompt, fields *jsonc.Node, translated []string) {
	harmless := []string{"name", "description", "argument-hint", "color", "license", "version", "metadata", "author", "compatibility", "tags"}
	for _, member := range fields.Members() {
		if key := member.Key(); !slices.Contains(harmless, key) && !slices.Contains(translated, key) && member.Value.Text() != "inherit" {
			p.dropped[key] = append(p.dropped[key], t.name)
		}
	}
}
