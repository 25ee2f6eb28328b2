package hostagents

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// edition is the team in one host's words, and what was lost in putting it so.
type edition struct {
	*target
	team    *team
	agents  []member
	files   []owned.File
	remarks []*remark
}

// remark is one cause, with the names of all that it touches. Its message has a %s for those.
type remark struct {
	finding.Finding
	names, files []string
}

// header is the frontmatter of a file that is being written.
type header struct{ lines []string }

// agentFile is an agent that is being written.
type agentFile struct {
	member
	header
	path  string
	tools []string
	// lacks are things that its prompt may count on, and that it does not have on this host.
	lacks []string
}

func (t *target) path(rel string) string { return filepath.Join(t.folder, filepath.FromSlash(rel)) }

func (t *target) render(team *team) *edition {
	e := &edition{target: t, team: team}
	slug := regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)
	for _, m := range team.members {
		if slug.MatchString(m.name) {
			e.agents = append(e.agents, m)
		} else {
			e.tightened(m.name, "", "%s is left out, since a name there has only small letters, digits, - and _")
		}
	}
	for _, m := range e.agents {
		e.writeAgent(m)
	}
	for _, file := range team.skills {
		e.writeSkill(file)
	}
	for _, file := range team.commands {
		e.writeCommand(file)
	}
	e.unheld("", "", "Only the agents are limited. To limit the rest, use the host's own settings.",
		"the main session and the host's own agents have every tool of the servers, and nothing asks before .env is read unless the host does")
	if e.alsoRead != "" {
		e.unheld("", "", "", e.alsoRead)
	}
	if e.Name == "gemini" && !t.state.Scope.Global {
		for _, m := range e.agents {
			e.remark(finding.HostTrust.New("you must accept a project's agent before it runs, and again after each change"), "", e.agentPath(m.name))
		}
	}
	return e
}

func (e *edition) agentPath(name string) string { return e.path("agents/" + name + e.suffix) }

func (e *edition) writeAgent(m member) {
	a := &agentFile{member: m, path: e.agentPath(m.name)}
	a.set("name", word(m.name))
	a.set("description", word(m.description))
	e.giveHostTools(a)
	e.giveServerTools(a)
	e.giveCallees(a)
	if model, served := strings.CutPrefix(m.model, e.provider+"/"); served {
		model, _, _ = strings.Cut(model, "#") // OpenCode's variant
		a.set("model", word(model))
	} else if m.model != "" {
		a.lines = append(a.lines, "# On OpenCode its model is "+word(m.model)+".")
		e.remark(finding.HostTightened.New("the session's model serves %s, since only one of "+e.provider+"/ is carried over"), m.name, a.path)
	}
	if m.steps > 0 && e.stepsKey != "" {
		a.set(e.stepsKey, strconv.Itoa(m.steps))
	} else if m.steps > 0 {
		e.unheld(m.name, a.path, "", "nothing limits the steps of %s")
	}
	if a.tools == nil {
		a.set("tools", "[]")
	} else {
		a.lines = append(a.lines, "tools:\n  - "+strings.Join(words(a.tools), "\n  - "))
	}
	prompt := m.prompt
	if a.lacks != nil {
		prompt += "\n\n## On this host\n\nWhatever is said above, here you cannot:\n- " + strings.Join(a.lacks, "\n- ") + "\n\nWhere the work needs that, say in your answer what should be done, and by whom."
	}
	if e.prompt != nil {
		prompt = e.prompt(prompt)
	}
	if e.maxPrompt > 0 && utf8.RuneCountInString(prompt) > e.maxPrompt {
		e.unheld(m.name, a.path, "Shorten it.", fmt.Sprintf("the prompt of %%s is longer than the host's limit of %d characters", e.maxPrompt))
	}
	e.files = append(e.files, owned.File{Path: a.path, Data: a.above(prompt), Noun: "agent"})
}

// writeSkill leaves out the keys that OpenCode ignores, and by which a skill would approve tools, run code or start an agent.
func (e *edition) writeSkill(file owned.File) {
	name, below, _ := strings.Cut(file.Path, "/")
	if file.Path = e.path("skills/" + file.Path); below == "SKILL.md" {
		file.Noun = "skill"
		doc, err := frontmatter.Parse(file.Data)
		if err == nil {
			powers := slices.DeleteFunc([]string{"allowed-tools", "hooks", "context", "agent"}, func(key string) bool { return doc.Fields.Get(key) == nil })
			if err = doc.Drop(powers...); err == nil && len(powers) > 0 {
				file.Data = doc.Bytes()
				e.tightened(name, file.Path, "the skill %s is written without "+phrase.List(powers))
			}
		}
		if err != nil {
			e.tightened(name, "", "the skill %s is left out, since its frontmatter cannot be read")
			return
		}
	}
	e.files = append(e.files, file)
}

func (h *header) set(key, yaml string) { h.lines = append(h.lines, key+": "+yaml) }

const notice = "# Written by `pantheon install`. Change its source, not this file.\n"

func (h *header) above(body string) []byte {
	return []byte("---\n" + notice + strings.Join(h.lines, "\n") + "\n---\n\n" + body + "\n")
}

// word has no three hyphens in a row, at which a host may take the frontmatter to end.
func word(text string) string {
	if !strings.Contains(text, "---") {
		return frontmatter.Word(text)
	}
	return strings.ReplaceAll(strconv.Quote(text), "--", `-\u002d`)
}

func words(texts []string) (spelt []string) {
	for _, text := range texts {
		spelt = append(spelt, word(text))
	}
	return spelt
}

// tightened notes that something has less on this host than on OpenCode.
func (e *edition) tightened(name, file, message string) {
	e.remark(finding.HostTightened.New(message), name, file)
}

// unheld warns of a limit that this host does not keep.
func (e *edition) unheld(name, file, fix, message string) {
	e.remark(finding.HostUnheld.New(message).WithFix(fix), name, file)
}

func (e *edition) remark(f finding.Finding, name, file string) {
	at := slices.IndexFunc(e.remarks, func(r *remark) bool { return r.Finding == f })
	if at < 0 {
		at, e.remarks = len(e.remarks), append(e.remarks, &remark{Finding: f})
	}
	r := e.remarks[at]
	r.names, r.files = append(r.names, name), append(r.files, file)
}

// findings are the remarks on the wanted files; "" stands for those on no file.
func (e *edition) findings(wanted func(file string) bool) (found []finding.Finding) {
	for _, r := range e.remarks {
		var names []string
		for i, name := range r.names {
			if wanted(r.files[i]) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) > 3 && len(names) == len(e.agents) && names[0] == e.agents[0].name {
			names = []string{"the agents"}
		}
		if f := r.Finding; names != nil {
			f.Message = e.Title + ": " + strings.Replace(f.Message, "%s", phrase.List(names), 1)
			found = append(found, f)
		}
	}
	return found
}
