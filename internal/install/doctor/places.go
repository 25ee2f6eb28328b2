package doctor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

// place is a file and a line.
type place = permissions.Source

func (x *checkup) short(at place) string { return finding.Place(x.env.Short(at.File), at.Line) }

func (x *checkup) isGlobal(file string) bool {
	global, err := x.env.GlobalConfig()
	_, inside := paths.Within(global, file)
	return err == nil && inside
}

// origin is where the user edits a word that lies in an agent's installed copy.
func (x *checkup) origin(at place, word string) place {
	for _, layer := range x.layers {
		if layer.Path != at.File || layer.Agent == nil {
			continue
		}
		for _, w := range x.workspaces {
			for _, agent := range w.Agents {
				if agent.Name == layer.Agent.Name && agent.File != "" && agent.File != at.File && !agent.Edited {
					return placeOfWord(agent.File, word)
				}
			}
		}
	}
	return at
}

// originOfRule is the line of an agent's source, for a rule that install has moved into a config.
func (x *checkup) originOfRule(rule permissions.Rule) place {
	for _, agent := range x.managed() {
		if agent.File == "" || !slices.ContainsFunc(x.setups, func(s *opencode.Setup) bool {
			return slices.Contains(s.RulesOf(agent.Name), rule) && !slices.Contains(s.TopLevel, rule)
		}) {
			continue
		}
		data, _ := opencode.Disk{}.Read(agent.File) // without it, the config's line will do
		if doc, err := frontmatter.Parse(data); err == nil {
			own, _ := opencode.OwnRules(agent.File, doc.Fields)
			if i := slices.IndexFunc(own, func(r permissions.Rule) bool { return asWritten(r).Same(asWritten(rule)) }); i >= 0 {
				return own[i].Source
			}
		}
	}
	return rule.Source
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
}

// placeOfWord is the first line of a file that has the word.
func placeOfWord(file, word string) place {
	data, _ := opencode.Disk{}.Read(file) // without it, the place is the file
	for i, line := range strings.Split(string(textfile.Decode(data)), "\n") {
		if slices.Contains(words(line), word) {
			return place{File: file, Line: i + 1}
		}
	}
	return place{File: file}
}

// reported says whether a place has a finding already.
func (x *checkup) reported(at place) bool { return x.said(at, "") }

// said says whether one of them has this text; a config may be all on one line.
func (x *checkup) said(at place, text string) bool {
	return slices.ContainsFunc(x.Findings, func(f finding.Finding) bool {
		return f.File == at.File && f.Line == at.Line && strings.Contains(f.Message, text)
	})
}

func (x *checkup) reportedAt(at place, kind finding.Kind) bool {
	return slices.ContainsFunc(x.Findings, func(f finding.Finding) bool { return f.File == at.File && f.Line == at.Line && f.Is(kind) })
}

func (x *checkup) reportedAbout(file string, kind finding.Kind) bool {
	return slices.ContainsFunc(x.Findings, func(f finding.Finding) bool { return f.File == file && f.Is(kind) })
}

// reportedIn says whether a file has an error.
func (x *checkup) reportedIn(file string) bool {
	return file != "" && slices.ContainsFunc(x.Findings, func(f finding.Finding) bool { return f.File == file && f.Severity == finding.Error })
}
