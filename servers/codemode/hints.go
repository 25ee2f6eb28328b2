package codemode

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const mostHints = 3

var (
	deniedSocket = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(socket|connect|listen|dial|bind).*(not permitted|EPERM)|\[Errno 1\] Operation not permitted|` +
			`EAI_AGAIN|(could not|couldn't) (resolve|connect)|failure in name resolution|failed to connect`)
	})
	deniedFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)permission denied|EACCES`) })
	writing    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)creat|writ|mkdir|touch|remov|unlink|rename`)
	})
	// A path is in quotes, or stands right before the system's words.
	deniedPath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)['‘"]([^'’"]+)['’"]|([^\s'’"]+): permission denied`)
	})
)

// hints says which keys to add, when the output of a failed script reads as if the sandbox had stopped it.
func (c *confinement) hints(output, dir string) string {
	var keys []string
	for line := range strings.Lines(output) {
		key := ""
		switch {
		case len(line) > 2000:
		case deniedFile().MatchString(line):
			key = c.keyFor(line, dir)
		case !c.Network && deniedSocket().MatchString(line):
			key = "`network: true`"
		}
		if key != "" && !slices.Contains(keys, key) {
			if keys = append(keys, key); len(keys) == mostHints {
				break
			}
		}
	}
	if keys == nil {
		return ""
	}
	return "[the sandbox is the likely cause. If the script needs it, a person must add " + strings.Join(keys, " and ") +
		" below `sandbox:` in its frontmatter, and approve it again]\n"
}

// keyFor is the entry that would open the path in a line, or "" when the sandbox does not close it.
func (c *confinement) keyFor(line, dir string) string {
	if strings.Contains(line, "SemLock") {
		return "`write: [/dev/shm]`"
	}
	matches := deniedPath().FindAllStringSubmatch(line, -1)
	if matches == nil {
		return "the path to `read` or `write`"
	}
	last := matches[len(matches)-1]
	path, _ := links.Real(paths.Env{Dir: dir}.Abs(last[1] + last[2]))
	key, said := "read", strings.ReplaceAll(line, last[0], "")
	if c.policy.Writes(path) {
		return ""
	} else if c.policy.Reads(path) || !paths.Exists(path) || writing().MatchString(said) || strings.Contains(path, "/.cache/") {
		key = "write"
	}
	// A file that is yet to be made takes the right to write its folder.
	if key == "write" && !paths.Exists(path) && !strings.Contains(said, "mkdir") && !strings.Contains(said, "directory") {
		path = filepath.Dir(path)
	}
	if key == "write" && c.setupIn(path) != "" {
		return "a folder of its own to `write` (or use $TMPDIR; that place stays closed)"
	}
	if rel, inside := paths.Within(c.project, path); inside {
		path = rel
	} else if rel, inside := paths.Within(c.home, path); inside {
		path = "~/" + rel
	}
	return fmt.Sprintf("`%s: [%.200s]`", key, path)
}
