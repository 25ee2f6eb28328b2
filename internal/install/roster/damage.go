package roster

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/permissions"
)

// limitKeys are the keys of an agent's file that limit it, beside mcp_tools.
var limitKeys = []string{"permission", "permissions", "tools", "disable", "disabled", "mode"}

// damage finds what would let a file that parses lose its limits without a word.
func (r *Roster) damage(name, file string, origin owned.Origin, doc *frontmatter.Document) (found []finding.Finding) {
	record := r.Lock.Agents[name]
	hadLimits := record.Origin == origin && len(record.Own)+len(record.InFile)+len(record.Allowlist) > 0
	report := func(line int, fix, format string, args ...any) {
		found = append(found, finding.AgentSyntax.Atf(file, line, format, args...).WithFix(fix))
	}
	const takeBack = "Take the file back from version control, or remove it."
	switch key, line := strayKey(doc); {
	case doc.Fields.Len() == 0 && strings.TrimSpace(doc.Body) == "":
		report(1, takeBack, "is empty")
	case key != "" && doc.Fields.Len() == 0:
		report(1, "Make --- the first line.", "text or a conflict marker stands above the frontmatter, so %s (line %d) is not read", key, line)
	case key != "":
		report(line, "Move it between the first two --- lines.", "%s stands below the frontmatter, where it is not read", key)
	case hadLimits && doc.Fields.Len() == 0:
		report(1, takeBack, "has lost its frontmatter")
	case hadLimits && doc.BodyLine == 1:
		report(1, takeBack, "ends before its frontmatter does")
	}
	for _, member := range doc.Fields.Members() {
		if meant := meantKey(member.Key()); meant != "" {
			report(member.Line(), "", "no key is called %q; did you mean %q?", member.Key(), meant)
		} else if isRule(member) {
			report(member.Line(), "Indent it.", "%s is not under permission", member.Key())
		}
	}
	return found
}

// strayKey finds a key in the body that was evidently meant as frontmatter: a --- follows, and it is in no code block.
func strayKey(doc *frontmatter.Document) (key string, line int) {
	for i, text := range strings.Split(doc.Body, "\n") {
		name, _, isKey := strings.Cut(text, ":")
		switch {
		case strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~") || doc.Fields.Len() > 0 && strings.HasPrefix(text, "# "):
			return "", 0
		case key != "" && strings.TrimSpace(text) == "---":
			return key, line
		case key == "" && isKey && (name == allowlist.Key || slices.Contains(limitKeys, name)) && doc.Fields.Member(name) == nil:
			key, line = name, doc.BodyLine+i
		}
	}
	return "", 0
}

func meantKey(key string) string {
	// One letter apart from "mode" lie other words.
	if meant := suggest.Slip(key, limitKeys); !slices.Contains(limitKeys, key) && (meant != "mode" || strings.EqualFold(key, meant)) {
		return meant
	}
	return ""
}

// isRule knows a rule that has lost its indentation.
func isRule(member *jsonc.Item) bool {
	return (member.Key() == permissions.Any || action.Find(member.Key()).Is(action.Common)) && len(opencode.ObjectForm.Rules("", member)) > 0
}
