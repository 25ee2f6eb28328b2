package plugins

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/permissions"
)

// references knows what a plugin's texts must call its parts, once they are installed.
type references struct {
	*plugin
	byName map[string][]prompt // by the name in Claude Code; a skill and a command may share one
	skills map[string]string   // a skill's folder in the plugin, to its installed name
	// prefixes are the plugin's names, in its marketplace and in its manifest.
	prefixes []string
}

func (p *plugin) referencesTo(prompts []prompt) *references {
	r := &references{plugin: p, byName: map[string][]prompt{}, skills: map[string]string{}, prefixes: []string{p.name}}
	for _, d := range p.declarations {
		r.prefixes = append(r.prefixes, d.fields.Get("name").Text())
	}
	for _, t := range prompts {
		r.byName[t.was] = append(r.byName[t.was], t)
		if folder := path.Base(path.Dir(t.file)); t.wasKind == "skill" && folder != t.was {
			r.byName[folder] = append(r.byName[folder], t)
		}
		if t.kind == "skill" && t.doc != nil {
			r.skills[path.Dir(t.file)] = t.name
		}
	}
	return r
}

var (
	word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+(?:(?:-+|[.:])\w+)*`) })
	// These match what may stand before or after a bare name to say that it is one.
	beforeAgent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:subagent_type\W{1,5}|subagent \()$`) })
	afterName   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)^[`*\"']{0,3} (?:sub-?)?(agent|skill|command)\\b")
	})
)

// rename rewrites the names of prompts and tools in a file's text.
func (r *references) rename(file, text string) string {
	const context = 24
	return replaceSpans(text, word(), func(start, end int) string {
		before, name, after := text[max(0, start-context):start], text[start:end], text[end:min(len(text), end+context)]
		prefix, own, _ := strings.Cut(name, ":")
		switch {
		case strings.HasPrefix(name, "mcp__"):
			return r.toolName(name)
		case prefix == "subagent_type":
			return strings.TrimSuffix(name, own) + cmp.Or(r.installedName(file, own, "agent"), r.rename(file, own))
		case own != "" && slices.Contains(r.prefixes, prefix):
			return cmp.Or(r.installedName(file, own, ""), name)
		}
		if kind := kindOfName(before, name, after); kind != "" {
			return cmp.Or(r.installedName(file, name, kind), name)
		}
		return name
	})
}

// kindOfName is what the words around a bare name say that it is, or "".
func kindOfName(before, name, after string) string {
	switch {
	case strings.HasSuffix(before, "`/") && strings.IndexAny(after, "` ") == 0:
		return "command"
	case strings.HasSuffix(before, "/"):
		return ""
	case strings.ContainsAny(before, "(_") && beforeAgent().MatchString(before), name == "general-purpose" && strings.IndexAny(after, "`\"") == 0:
		return "agent"
	}
	if match := afterName().FindStringSubmatch(after); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// installedName is "" for what the plugin does not have. A skill is a command too.
func (r *references) installedName(file, name, kind string) string {
	leftOut := false
	for _, t := range r.byName[name] {
		if kind != "" && kind != t.wasKind && (kind != "command" || t.wasKind != "skill") {
			continue
		}
		if t.doc != nil {
			return t.name
		}
		leftOut = true
	}
	if leftOut {
		r.w.Report(finding.DeadReference.Atf(r.place(file), 0, "refers to %s, which is left out", name))
	}
	if kind == "agent" && !leftOut {
		return map[string]string{"general-purpose": "general", "Explore": "explore"}[name]
	}
	return ""
}

// toolName leaves another plugin's tool as it is, since it may be installed under any name.
func (r *references) toolName(name string) string {
	for _, action := range r.mcpActions(name) {
		for server := range r.record.Servers {
			if strings.HasPrefix(action, permissions.Server(server).Action("")) {
				return strings.TrimSuffix(action, permissions.Any)
			}
		}
	}
	return name
}

// replaceSpans is ReplaceAllStringFunc for an edit that must see what stands around a match.
func replaceSpans(text string, pattern *regexp.Regexp, edit func(start, end int) string) string {
	var out strings.Builder
	done := 0
	for _, span := range pattern.FindAllStringIndex(text, -1) {
		out.WriteString(text[done:span[0]])
		out.WriteString(edit(span[0], span[1]))
		done = span[1]
	}
	return out.String() + text[done:]
}
