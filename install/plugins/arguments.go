package plugins

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode"
)

// OpenCode gives its highest placeholder all the remaining words. This one takes that part, and is empty.
const lastPlaceholder = "$99"

var (
	// placeholder's groups are the index of $ARGUMENTS[N], that of $N, and a name.
	placeholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$(?:ARGUMENTS\[(\d{1,2})\]|(\d+(?:[.,]\d+|\w*))|([A-Za-z_]\w*))`)
	})
	fence      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```") })
	shellFence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```!\\s(.*?)```") })
)

// withArguments respells Claude Code's arguments, which count from 0, and warns where a number is in doubt.
func (p *plugin) withArguments(t prompt, body string) string {
	names, prose := toolList(t.doc.Fields.Get("arguments")), fence().ReplaceAllString(t.doc.Body, "")
	if t.doc.Fields.Get("argument-hint") != nil {
		prose = t.doc.Body
	}
	// A $1 in a command that never counts from 0 may be meant as the first, as it once was.
	inProse, countsFromZero := map[string]bool{}, false
	for _, match := range placeholder().FindAllStringSubmatch(prose, -1) {
		inProse[match[0]], countsFromZero = true, countsFromZero || match[1] != "" || match[2] == "0"
	}
	var doubtful []string
	highest, used := -1, map[int]bool{}
	body = placeholder().ReplaceAllStringFunc(body, func(typed string) string {
		match := placeholder().FindStringSubmatch(typed)
		index, notNumber := strconv.Atoi(cmp.Or(match[1], match[2]))
		if match[3] != "" {
			if index, notNumber = slices.Index(names, match[3]), nil; index < 0 {
				return typed
			}
		}
		// A skill that the model loads gets no arguments, and must keep its text.
		if t.kind == "skill" || notNumber != nil || index > 97 || match[2] != "" && (!countsFromZero || !inProse[typed]) {
			doubtful = append(doubtful, typed)
			return typed
		}
		highest, used[index] = max(highest, index), true
		return "$" + strconv.Itoa(index+1)
	})
	if len(used) <= highest && countsFromZero {
		doubtful = append(doubtful, "$"+strconv.Itoa(highest)) // after a gap it may be a price
	}
	if len(doubtful) > 0 {
		p.doubtful = append(p.doubtful, t.name+" ("+strings.Join(slices.Compact(slices.Sorted(slices.Values(doubtful))), " ")+")")
	}
	if highest >= 0 {
		body = strings.TrimRight(body, "\r\n") + "\n" + lastPlaceholder + "\n"
	}
	return body
}

// withShellLines makes OpenCode run what Claude Code runs, and nothing else.
func (p *plugin) withShellLines(t prompt, body string) string {
	body = replaceSpans(body, shellFence(), func(start, end int) string {
		script := strings.TrimSpace(body[start+len("```!") : end-len("```")])
		if script == "" || strings.Contains(script, "`") || !startsWord(body[:start]) {
			p.w.Report(finding.Untranslated.At(t.from, 0, "has a ```! block that OpenCode cannot run, so it stays as text"))
			return body[start:end]
		}
		return "!`" + strings.ReplaceAll(script, "\r\n", "\n") + "`"
	})
	var out strings.Builder
	for done := 0; ; {
		span := opencode.ShellLines().FindStringIndex(body[done:])
		if span == nil {
			return out.String() + body[done:]
		}
		start, end, blank := done+span[0], done+span[1], ""
		if !startsWord(body[:start]) {
			end, blank = start+len("!"), " "
		}
		out.WriteString(body[done:end] + blank)
		done = end
	}
}

func startsWord(before string) bool {
	return before == "" || strings.ContainsAny(before[len(before)-1:], " \t\r\n")
}
