package plugins

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// linkedFolder holds, in a skill, its copies of the plugin's other files.
const linkedFolder = "_plugin"

// links keeps the paths in one prompt's files true.
type links struct {
	*references
	of prompt
	// files are those to install beside a skill's own SKILL.md. rewrite adds to them.
	files []string
	taken map[string]bool
}

func (r *references) linksOf(t prompt) *links {
	l := &links{references: r, of: t, taken: map[string]bool{}}
	if t.kind == "skill" {
		for _, name := range r.filesBelow(path.Dir(t.file)) {
			l.take(name)
		}
	}
	return l
}

// take reports whether the skill has the file, now or already.
func (l *links) take(name string) bool {
	// The host would take another SKILL.md for a skill, as it is written.
	if strings.EqualFold(path.Base(name), skillFile) || strings.HasPrefix(name, manifestDir+"/") || name == ".mcp.json" || slices.Contains(strings.Split(name, "/"), ".git") {
		return false
	}
	if !l.taken[name] {
		l.files, l.taken[name] = append(l.files, name), true
	}
	return true
}

// inSkill is where a path that lies in a skill's folder is installed, from the folder of all skills.
func (l *links) inSkill(name string) (string, bool) {
	for folder := name; ; folder = path.Dir(folder) {
		if skill, ok := l.skills[folder]; ok {
			return path.Join(skill, strings.TrimPrefix(name+"/", folder+"/")), true
		}
		if folder == "." {
			return "", false
		}
	}
}

// installed is where this skill has a file, from the folder of all skills.
func (l *links) installed(name string) string {
	if below, own := strings.CutPrefix(name, path.Dir(l.of.file)+"/"); own || path.Dir(l.of.file) == "." {
		return path.Join(l.of.name, below)
	}
	return path.Join(l.of.name, linkedFolder, name)
}

var pathLike = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\.\./)*[\w.-]*(?:/[\w.-]+)*\w`) })

// rewrite mends the paths in a file's text that lead to something of the plugin's.
func (l *links) rewrite(file, text string) string {
	isCopy := strings.HasPrefix(l.installed(file), path.Join(l.of.name, linkedFolder)+"/")
	if !isCopy && !strings.Contains(text, "../") && !strings.Contains(text, "skills/") {
		return text
	}
	return replaceSpans(text, pathLike(), func(start, end int) string {
		typed, before := text[start:end], text[:start]
		// In a script, "$DIR/../other" counts from the script's folder. Elsewhere it is part of a longer path.
		head, rest, climbs := strings.Cut(typed, "/../")
		fromVariable := head == "" || strings.HasSuffix(before, "$") && !strings.Contains(head, "/")
		switch {
		case climbs && fromVariable && !isMarkdown(file) && !strings.HasSuffix(before, "PLUGIN_ROOT}") && !strings.HasSuffix(head, "PLUGIN_ROOT"):
			return head + "/" + l.mended(file, "../"+rest, path.Dir(file))
		case strings.HasSuffix(before, "/") || strings.HasSuffix(before, "~"):
		case strings.HasPrefix(typed, "../"), isCopy && isMarkdown(file) && strings.HasSuffix(before, "]("):
			return l.mended(file, typed, path.Dir(file))
		case strings.HasPrefix(typed, "skills/") && isMarkdown(file) && l.isFile(typed):
			return l.mended(file, typed, ".")
		}
		return typed
	})
}

// mended is a path, typed in a file and counting from a folder of the plugin, as the installed file must have it.
func (l *links) mended(file, typed, from string) string {
	target := path.Join(from, typed)
	if !fs.ValidPath(target) || !l.has(target) {
		return typed
	}
	place, inSkill := l.inSkill(target)
	switch {
	case inSkill && l.of.kind == "skill":
	case !inSkill && !l.isFile(target):
		return typed
	case l.of.kind == "skill" && l.take(target):
		place = l.installed(target)
	case isMarkdown(file):
		return filepath.ToSlash(filepath.Join(l.home, target)) // it has no folder of its own, or may not hold that file
	default:
		return typed
	}
	here := path.Dir(l.installed(file))
	if way, err := filepath.Rel(here, place); err == nil && path.Join(here, typed) != place {
		return filepath.ToSlash(way)
	}
	return typed
}
