package allowlist

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// setInPlace changes the tools of a server that is named already, and no other byte. It is false for a spelling that it cannot keep.
func (f agentFile) setInPlace(grant permissions.Grant) bool {
	server, before := f.Fields.Get(Key).Member(string(grant.Server)), f.Source(Key)
	if server == nil {
		return false
	}
	lines := strings.SplitAfter(before, "\n")
	start := len(strings.Join(lines[:f.lineOf(server)], ""))
	key := wordIn(before[start:], server.Key(), `\s*:`)
	if key == nil {
		return false
	}
	head, rest := before[:start+key[1]], before[start+key[1]:]
	had, isList := server.Value.Strings()
	wanted := jsonc.NewStrings(grant.Tools...)
	if grant.All {
		wanted = jsonc.NewString(All)
	}
	if isList && !grant.All && len(had) > 0 && len(grant.Tools) > 0 {
		rest = withTools(rest, had, grant.Tools)
	} else {
		rest = regexp.MustCompile(`^[ \t]*(\[[^]]*\]|["']?\w+["']?)|^(?:\n[ \t]*- .*)+`).ReplaceAllLiteralString(rest, " "+frontmatter.Flow(wanted))
	}
	if f.Set(Key, head+rest) == nil && f.Fields.Get(Key, server.Key()).JSON() == wanted.JSON() {
		return true
	}
	_ = f.Set(Key, before) // it was read before
	return false
}

// wordIn finds a name, quoted or not, that after follows, outside a comment.
func wordIn(text, name, after string) []int {
	for _, span := range regexp.MustCompile(`(?:^|[\s,\[{])(["']?`+regexp.QuoteMeta(name)+`["']?`+after+`)(?:[^\w.-]|$)`).FindAllStringSubmatchIndex(text, -1) {
		if !strings.Contains(text[strings.LastIndex(text[:span[2]], "\n")+1:span[2]], "#") {
			return span[2:4]
		}
	}
	return nil
}

// withTools edits the list at the start of text, which is in brackets or has a line for each tool.
func withTools(text string, had, wanted []string) string {
	lineOf := func(span []int) (from, to int, isItem bool) {
		from = strings.LastIndex(text[:span[0]], "\n") + 1
		to = span[1] + strings.Index(text[span[1]:]+"\n", "\n")
		return from, to, from > 0 && strings.TrimSpace(text[from:span[0]]) == "-"
	}
	last := had[len(had)-1]
	for _, tool := range wanted {
		span := wordIn(text, last, "")
		if slices.Contains(had, tool) || span == nil {
			continue
		}
		if from, to, isItem := lineOf(span); isItem {
			text = text[:to] + "\n" + text[from:span[0]] + frontmatter.Word(tool) + text[to:]
		} else {
			text = text[:span[1]] + ", " + frontmatter.Word(tool) + text[span[1]:]
		}
		last = tool
	}
	for _, tool := range had {
		span := wordIn(text, tool, "")
		if slices.Contains(wanted, tool) || span == nil {
			continue
		}
		from, to, isItem := lineOf(span)
		switch before, follows := strings.CutSuffix(strings.TrimRight(text[:span[0]], " "), ","); {
		case isItem:
			text = text[:from-1] + text[to:]
		case follows:
			text = before + text[span[1]:]
		default:
			text = text[:span[0]] + strings.TrimLeft(text[span[1]:], ", ")
		}
	}
	return text
}
