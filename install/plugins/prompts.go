package plugins

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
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
			translated, err := p.prompt(kind, name)
			if err != nil {
				return nil, err
			}
			all = append(all, translated...)
		}
	}
	return all, nil
}

func (p *plugin) markdownIn(kind string, places []string) (names []string) {
	for _, place := range places {
		if kind != "skills" {
			names = append(names, slices.DeleteFunc(p.filesBelow(place), func(name string) bool {
				return !strings.EqualFold(path.Ext(name), ".md") || strings.EqualFold(path.Base(name), "README.md") || path.Base(name)[0] == '.'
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
		return strings.Join(strings.FieldsFunc(strings.ToLower(plainWord(text)), func(r rune) bool { return strings.ContainsRune("._-", r) }), "-")
	}
	if prefix, own := words(p.name), words(name); own != prefix && !strings.HasPrefix(own, prefix+"-") {
		return strings.TrimSuffix(prefix+"-"+own, "-")
	}
	return words(name)
}

// prompt gives nothing for a file that it reports instead.
func (p *plugin) prompt(kind, file string) ([]prompt, error) {
	data, err := p.read(file)
	if err != nil {
		return nil, err
	}
	doc, err := frontmatter.Parse(data)
	if err != nil {
		p.w.Report(finding.PromptSkipped.Atf(p.place(file), 0, "is left out, since its limits cannot be read: %v", err))
		return nil, nil
	}
	fields, own := doc.Fields, strings.TrimSuffix(path.Base(file), path.Ext(file))
	if kind == "agents" && fields.Len() == 0 {
		p.w.Report(finding.PromptSkipped.At(p.place(file), 0, "is left out, since it has no frontmatter to say what the agent may do"))
		return nil, nil
	}
	if kind != "agents" && len(toolList(cmp.Or(fields.Get("disallowed-tools"), fields.Get("disallowedTools")))) > 0 {
		p.w.Report(finding.PromptSkipped.At(p.place(file), 0, "is left out, since OpenCode can take tools only from an agent"))
		return nil, nil
	}
	folder := filepath.Join(p.home, filepath.FromSlash(path.Dir(file)))
	body := p.inPrompt(strings.ReplaceAll(doc.Body, "${CLAUDE_SKILL_DIR}", folder))
	if kind == "skills" {
		own = strings.TrimPrefix(path.Base(path.Dir(file)), ".")
	} else if below, nested := strings.CutPrefix(file, "commands/"); nested {
		own = strings.TrimSuffix(below, path.Ext(file))
	}
	if kind != "commands" {
		own = cmp.Or(fields.Get("name").Text(), own)
	}
	t := prompt{kind: strings.TrimSuffix(kind, "s"), name: p.scoped(own), from: p.place(file)}
	head, translated := "description: "+jsonc.NewString(descriptionOf(doc, t.name)).JSON()+"\n", []string{"tools", "allowed-tools", "disallowedTools", "disallowed-tools"}
	switch {
	case kind == "agents":
		head, t.limits = head+"mode: subagent\n", p.limitsOf(file, fields)
	case kind == "skills" && !fields.Get("disable-model-invocation").Is(true):
		head, translated = "name: "+jsonc.NewString(t.name).JSON()+"\n"+head, nil
	case kind == "skills":
		// Any skill is the model's to load; only a command waits for the user.
		t.kind, body = "command", "The files that this refers to are in "+folder+".\n"+body
		fallthrough
	default:
		translated = []string{"disable-model-invocation"}
	}
	// OpenCode 1 offers each skill as a command too.
	if lines := opencode.ShellLines().FindAllString(body, -1); len(lines) > 0 && kind != "agents" {
		p.w.Did("shell", "/%s runs, without asking: %s", t.name, strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), " "))
	}
	p.reportDropped(t, fields, translated)
	text := []byte("---\n" + head + "---\n" + body)
	if t.kind != "skill" {
		t.files = []install.File{{Path: p.hostPath(t.kind+"s", t.name+".md"), Data: text, Noun: t.kind}}
		return []prompt{t}, nil
	}
	t.files, err = p.skillFiles(t.name, file, text)
	return []prompt{t}, err
}

func (p *plugin) hostPath(parts ...string) string {
	return filepath.Join(p.w.Scope.HostDir(), filepath.Join(parts...))
}

func (p *plugin) skillFiles(skill, file string, text []byte) ([]install.File, error) {
	files := []install.File{{Path: p.hostPath("skills", skill, skillFile), Data: text, Noun: "skill"}}
	for _, name := range p.filesBelow(path.Dir(file)) {
		// The host would take another SKILL.md for a skill, as it is written.
		if strings.EqualFold(path.Base(name), skillFile) || strings.HasPrefix(name, manifestDir+"/") || name == ".mcp.json" {
			continue
		}
		data, err := p.read(name)
		if err != nil {
			return nil, err
		}
		below := filepath.FromSlash(strings.TrimPrefix(name, path.Dir(file)+"/"))
		files = append(files, install.File{Path: p.hostPath("skills", skill, below), Data: append([]byte{}, data...), Mode: p.mode(name)})
	}
	return files, nil
}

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
