package explain

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// nearMiss names the latest of a user's rules that would decide a check otherwise, and that seems to be meant for it.
func nearMiss(env paths.Env, rules permissions.Rules, c reach.Check, typed string) string {
	for _, rule := range slices.Backward(rules) {
		if rule.Source.File == "" || rule.Effect == c.Rule.Effect || rule.Matches(c.Action, c.Resource) {
			continue
		}
		if why := whyMissed(env, rule, c, typed); why != "" {
			rule.Action = permissions.Key(rule.Action)
			return fmt.Sprintf("`%s` (%s) does not match: %s.", rule, finding.Place(env.Short(rule.Source.File), rule.Source.Line), why)
		}
	}
	return ""
}

func whyMissed(env paths.Env, rule permissions.Rule, c reach.Check, typed string) string {
	pattern, known := rule.Resource, action.Find(c.Action)
	switch {
	case permissions.Match(strings.ToLower(rule.Action), strings.ToLower(c.Action)) && permissions.Match(strings.ToLower(pattern), strings.ToLower(c.Resource)):
		return "capital and small letters differ"
	case !permissions.Match(rule.Action, c.Action) && permissions.Match(legacy.Twin(rule.Action), legacy.Twin(c.Action)):
		return "the hosts keep the hyphens of a server's name"
	case !permissions.Match(rule.Action, c.Action):
	case known.Key == action.Shell:
		return whyCommandMissed(pattern, c.Resource)
	case !known.Is(action.OnPaths):
	case strings.HasPrefix(pattern, "**/") && permissions.Match(pattern[3:], c.Resource):
		return fmt.Sprintf("**/ needs a folder before it, so add %q too", pattern[3:])
	case permissions.Match(pattern+"/*", c.Resource):
		return fmt.Sprintf("what lies in a folder needs %q", pattern+"/*")
	case permissions.Match(pattern, "./"+c.Resource) || permissions.Match(pattern, filepath.ToSlash(env.Abs(typed))):
		return fmt.Sprintf("the host spells this path %q", c.Resource)
	}
	return ""
}

func whyCommandMissed(pattern, command string) string {
	if permissions.Match(pattern+" *", command) {
		return fmt.Sprintf("arguments need %q", pattern+" *")
	}
	// The command has the pattern's words, with others or more spaces before or between them.
	words := strings.Fields(strings.TrimSuffix(pattern, " *"))
	rest := words
	for word := range strings.FieldsSeq(command) {
		if len(rest) > 0 && (permissions.Match(rest[0], word) || len(rest) == len(words) && permissions.Match(rest[0], path.Base(word))) {
			rest = rest[1:]
		}
	}
	if len(rest) == 0 && len(words) > 0 {
		return "a pattern sees the command as it is typed, from its first character"
	}
	return ""
}
