package doctor

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/setting"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// prompt is the file of a command or a skill.
type prompt struct {
	*frontmatter.Document
	err        error
	file, name string
	skill      bool
	hosts      []permissions.Host
}

func (p *prompt) shape() *setting.Shape {
	if p.skill {
		return setting.Skill()
	}
	return setting.Command()
}

// loadPrompts reads those in OpenCode's own folders. What it borrows from other tools' folders is theirs to judge.
func (x *checkup) loadPrompts(host permissions.Host, places []opencode.Place) {
	for _, at := range places {
		for _, kind := range []string{"command", "skill"} {
			if at.AgentsIn == "" {
				continue
			}
			opencode.EachFile(opencode.Disk{}, at.AgentsIn, kind, func(name string, data []byte, at place) {
				i := slices.IndexFunc(x.prompts, func(p *prompt) bool { return p.file == at.File })
				if i < 0 {
					p := &prompt{file: at.File, name: strings.TrimSuffix(name, ".md"), skill: kind == "skill"}
					if p.Document, p.err = frontmatter.Parse(data); p.skill {
						p.name = path.Base(path.Dir(name))
					}
					i, x.prompts = len(x.prompts), append(x.prompts, p)
				}
				x.prompts[i].hosts = append(x.prompts[i].hosts, host)
			})
		}
	}
}

// checkPrompts finds commands and skills that a host passes over.
func (x *checkup) checkPrompts() {
	var unread groups[[2]string]
	for _, p := range x.prompts {
		onV1 := slices.Contains(p.hosts, permissions.V1)
		switch at := (place{File: p.file, Line: 1}); {
		case p.err != nil || p.Quirk != nil:
			problem := opencode.FrontmatterProblem(p.file, cmp.Or(p.err, p.quirk()))
			x.report(finding.PromptUnread.WithFix(problem.Fix), place{File: p.file, Line: problem.Line}, "%s, so its settings are lost", problem.Message)
		case !p.skill || x.reportedIn(p.file):
		case p.Fields.Get("description") == nil:
			unread.add([2]string{"has no description, so no host offers this skill to a model", "Start the file with ---, a name, a description and --- again."}, p.name, at)
		case p.Fields.Get("name") == nil && onV1:
			unread.add([2]string{"has no name, so OpenCode 1 skips this skill", "Give it a name in its frontmatter."}, p.name, at)
		}
	}
	for _, cause := range unread.causes {
		if at := unread.first[cause]; !x.reportedAbout(at.File, finding.KeyUnknown) {
			x.report(finding.PromptUnread.WithFix(cause[1]), at, "%s%s", cause[0], phrase.Alike(len(unread.names[cause])-1))
		}
	}
}

func (p *prompt) quirk() error {
	if p.Document == nil || p.Quirk == nil {
		return nil
	}
	return p.Quirk
}

// skillNames are those by which either host knows the skills.
func (x *checkup) skillNames() (names []string) {
	for _, p := range x.prompts {
		if p.skill && p.err == nil {
			names = append(names, p.name, cmp.Or(p.Fields.Get("name").Text(), p.name))
		}
	}
	return names
}
