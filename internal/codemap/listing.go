package codemap

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pantheon/pantheon/internal/sys/git"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	maxListed       = 500_000 // files of any sort in one project
	maxListingBytes = 256 * maxListed
)

// lister finds the files that no ignore rule hides. It asks git wherever there
// is a repository, and elsewhere walks, reading .gitignore files itself.
type lister struct {
	ctx         context.Context
	env         paths.Env
	root, scope string
	files       []string // slash-separated, from root
}

func passedOver(name string) bool {
	return name == ".git" || name == "node_modules" || name == ".venv" || name == "venv" || name == "__pycache__"
}

func isUnder(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}

func (l *lister) full() bool { return len(l.files) >= maxListed }

func (l *lister) add(name string) {
	if isUnder(name, l.scope) && !l.full() {
		l.files = append(l.files, name)
	}
}

func (l *lister) list(dir string, rules []ignoreRule) {
	if !isUnder(dir, l.scope) && !isUnder(l.scope, dir) || l.full() || l.ctx.Err() != nil {
		return
	}
	folder := filepath.Join(l.root, dir)
	entries, _ := os.ReadDir(folder) // a folder that cannot be read has nothing to index
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name && e.Type()&os.ModeSymlink == 0 })
	}
	if (dir == "." || has(".git")) && l.askGit(dir) {
		return
	}
	if has(".gitignore") {
		text, _ := textfile.Read(filepath.Join(folder, ".gitignore"), maxFileBytes)
		rules = slices.Concat(rules, parseIgnore(dir, string(text)))
	}
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case passedOver(entry.Name()) || ignored(rules, name, entry.IsDir()):
		case entry.IsDir():
			l.list(name, rules)
		default:
			l.add(name)
		}
	}
}

// askGit reports false without git or a repository, and for a folder that a repository above ignores whole.
func (l *lister) askGit(dir string) bool {
	env := git.In(l.env, filepath.Join(l.root, dir))
	out, err := git.Output(l.ctx, env, maxListingBytes, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil || len(out) == 0 {
		return false
	}
	// git still lists what it tracks in a folder that has since become a link.
	folders := map[string]bool{}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00"), "\x00") {
		name = path.Join(dir, name)
		switch {
		case name == dir || slices.ContainsFunc(strings.Split(name, "/"), passedOver) || !l.isFolder(path.Dir(name), folders):
		case !isSource(name) && l.isFolder(name, folders): // a submodule, or a repository within this one
			l.list(name, nil)
		default:
			l.add(name)
		}
	}
	return true
}

// isFolder reports whether name is a folder that is reached through no link.
func (l *lister) isFolder(name string, known map[string]bool) bool {
	is, ok := known[name]
	if !ok {
		info, err := os.Lstat(filepath.Join(l.root, name))
		is = name == "." || err == nil && info.IsDir() && l.isFolder(path.Dir(name), known)
		known[name] = is
	}
	return is
}

type ignoreRule struct {
	dir, pattern        string
	negated, folderOnly bool
}

func parseIgnore(dir, text string) (rules []ignoreRule) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimRight(line, " "); !strings.HasSuffix(trimmed, `\`) {
			line = trimmed
		}
		if line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{dir: dir}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.folderOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		} else if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside, not the folder itself
		}
		rule.pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		rules = append(rules, rule)
	}
	return rules
}

func ignored(rules []ignoreRule, name string, isFolder bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isFolder || !rule.folderOnly) && doublestar.MatchUnvalidated(rule.pattern, strings.TrimPrefix(name, rule.dir+"/")) {
			return !rule.negated
		}
	}
	return false
}
