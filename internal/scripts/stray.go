package scripts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/words"
)

// The keys that limit a script, as spelling gives them.
const argsKey, sandboxKey = "allowedargs", "sandbox"

// headLines is how far down frontmatter that has lost its comment marks is looked for.
const headLines = 40

// spelling makes allowed_args, Allowed-Args and allowedArgs one key.
func spelling(key string) string { return words.Squash(key) }

// strayLimit finds a line that looks like a limit, yet is not where a limit was read from.
// Whatever the slip (bad YAML, a lost fence, code above the block, a misspelt key), it ends here.
func strayLimit(lines []string, b block, fields *jsonc.Node, unread error) *frontmatter.Error {
	readAt := map[string]int{}
	for _, it := range fields.Items() {
		readAt[spelling(it.Key())] = it.Line()
	}
	fenced := false
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if i < headLines && strings.HasPrefix(strings.TrimLeft(line, "# \t"), "--") {
			fenced = true
		}
		inBlock := b.from <= i && i < b.to
		// "# # sandbox: true" was switched off on purpose.
		text := strings.TrimSpace(strings.TrimLeft(line, "#"))
		if strings.HasPrefix(text, "#") || !strings.HasPrefix(line, "#") && (!fenced || i >= headLines) {
			continue
		}
		key, limit := limitIn(text, inBlock || fenced && i < headLines && b.to == 0, lines[i+1:])
		if _, joined, found := strings.Cut(text, "# "); inBlock && found && (limit == "" || readAt[limit] == i+1) {
			key, limit = limitIn(joined, true, lines[i+1:]) // a line break may have been lost
		}
		if limit == "" || readAt[limit] == i+1 || readAt[limit] > 0 && !inBlock {
			continue
		}
		name := map[string]string{argsKey: "allowed_args", sandboxKey: "sandbox"}[limit]
		cause, unreadable := errors.AsType[*frontmatter.Error](unread)
		switch {
		case inBlock && unreadable:
			return &frontmatter.Error{Line: cause.Line, Reason: fmt.Sprintf("%s, so %s cannot be read; mend the YAML", cause.Reason, name)}
		case inBlock && spelling(key) != limit:
			return &frontmatter.Error{Line: i + 1, Reason: fmt.Sprintf("unknown key %q; did you mean %q?", key, name)}
		case inBlock:
			return &frontmatter.Error{Line: i + 1, Reason: fmt.Sprintf("%s is not read here; give it a line of its own, `# %[1]s: …`", name)}
		}
		return &frontmatter.Error{Line: i + 1, Reason: fmt.Sprintf(
			"%s counts only in comment lines between two `# ---` lines, above all code; move it there, or reword this line", name)}
	}
	return nil
}

// limitIn returns the key that a line starts with, and the limit that it stands for, if any.
// Outside what looks like frontmatter, prose such as "Sandbox: see the wiki" is none.
func limitIn(text string, inFrontmatter bool, following []string) (key, limit string) {
	end := strings.IndexAny(text, ":=[")
	if end < 0 && strings.HasPrefix(text, "-") {
		return "", "" // an item of a list
	}
	if key = text; end >= 0 {
		key = text[:end]
	} else if first, rest, _ := strings.Cut(text, " "); !strings.Contains(rest, " ") {
		key = first
	}
	if len(key) > 2*len(argsKey) {
		return "", ""
	}
	value := strings.ToLower(strings.TrimLeft(text[len(key):], ": ="))
	value, _, _ = strings.Cut(value, " #")
	key, spelt := strings.Trim(key, ` "'{-`), spelling(key)
	isKey := strings.HasPrefix(text[max(end, 0):], ":")
	isArgs := suggest.Distance(spelt, argsKey) <= 2 || spelt == "allowedarguments"
	isSandbox := suggest.Distance(spelt, sandboxKey) <= 1 || spelt == "sandboxed" || spelt == "sandboxing"
	opensSandbox := slices.Contains([]string{"true", "yes", "on"}, value) || strings.HasPrefix(value, "{") || value == "" && continuesSandbox(following)
	switch {
	case isArgs && (isKey || inFrontmatter):
		return key, argsKey
	case isSandbox && (isKey && inFrontmatter || opensSandbox && (isKey || inFrontmatter)):
		return key, sandboxKey
	}
	return "", ""
}

func continuesSandbox(following []string) bool {
	if len(following) == 0 {
		return false
	}
	key, _, _ := strings.Cut(following[0], ":")
	return isFence(following[0]) || slices.Contains(sandboxKeys(), spelling(key))
}
