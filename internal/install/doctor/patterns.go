package doctor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

// ruleOn is a written rule, among all that one agent has on one host.
type ruleOn struct {
	permissions.Rule
	site  opencode.Site
	setup *opencode.Setup
	all   permissions.Rules
}

// fails reports whether a call that the rule was evidently meant for gets another effect.
func (r ruleOn) fails(name, resource string) bool {
	winner := r.all.Decide(name, resource)
	if r.Effect == permissions.Allow {
		return winner.Effect != permissions.Allow
	}
	// A later rule for that call is meant as it is.
	return winner.Effect.Looser(r.Effect) && slices.Index(r.all, winner) < slices.Index(r.all, r.Rule)
}

// otherNames are what other tools call the hosts' actions.
var otherNames = map[string]string{"multiedit": "edit", "fetch": "webfetch", "web": "webfetch", "command": action.Shell, "terminal": action.Shell}

// whyIdle says why the host never asks about the rule's action, where that changes a decision.
func (r ruleOn) whyIdle() (why, fix string) {
	if strings.ContainsAny(r.Action, "*?") && !strings.Contains(r.Action, "(") {
		return "", ""
	}
	name, inner, claudeForm := strings.Cut(strings.TrimSuffix(r.Action, ")"), "(")
	known := action.Find(name)
	switch {
	case claudeForm && action.Find(strings.ToLower(name)).Traits != 0:
		return "that is how Claude Code writes a rule", fmt.Sprintf(`Write it as %q: {%q: %q}.`, action.Find(strings.ToLower(name)).Key, strings.Replace(inner, ":*", " *", 1), r.Effect)
	case known.Traits == 0 && !r.namesTool():
		known = action.Find(cmp.Or(otherNames[name], slip(name, action.Common.Keys())))
	}
	own := r.setup.Host.Action(known.Key)
	if known.Traits == 0 || own == r.Action || !r.setup.Has(known) || !r.fails(own, r.Resource) {
		return "", ""
	}
	if action.Find(name).Traits == 0 {
		return "no host has the action " + name, fmt.Sprintf("Call it %q.", known.Key)
	}
	return fmt.Sprintf("%s never asks about %s, but about %s", r.setup.Host, r.Action, own), fmt.Sprintf("Call it %q.", own)
}

func (r ruleOn) namesTool() bool {
	for name := range r.setup.Servers {
		if strings.HasPrefix(r.Action, permissions.Server(name).Action("")) {
			return true
		}
	}
	return false
}

// whyMisses says why the pattern does not match what it plainly is for.
func (r ruleOn) whyMisses() (why, fix string) {
	switch known := action.Find(r.Action); {
	case r.Resource == permissions.Any || opencode.HasPlaceholder(r.Resource) || r.setup.Host.Action(known.Key) != r.Action:
	case known.Key == action.Shell:
		return r.whyMissesCommand()
	case known.Key == action.Outside:
		return r.whyMissesFolder()
	case known.Is(action.OnPaths) && !strings.HasPrefix(r.Resource, "mcp:"):
		return r.whyMissesFile()
	case known.Is(action.Whole) && r.setup.Has(known) && !permissions.Match(r.Resource, permissions.Any):
		return "the resource of " + r.Action + ` is always "*"`, "Give it one effect, with no pattern."
	}
	return "", ""
}

func (r ruleOn) example() string {
	return strings.NewReplacer("**", "x", "*", "x", "?", "x").Replace(r.Resource)
}

// programs that do nothing without arguments.
var needArguments = strings.Fields("git gh npm npx pnpm bunx go cargo docker kubectl grep rg cat head tail sed mkdir cp mv rm curl wget")

func (r ruleOn) whyMissesCommand() (why, fix string) {
	pattern := r.Resource
	words, colon := strings.CutSuffix(pattern, ":*")
	checks, _ := r.site.Checks(r.setup.Host, action.Shell, r.example()) // what is no command line is no chain
	commands := slices.DeleteFunc(checks, func(c opencode.Call) bool { return c.Action != r.Action })
	switch program, _, hasArguments := strings.Cut(words, " "); {
	case colon && (!hasArguments || program == "git" || program == "gh") && r.fails(r.Action, words+" x"):
		return "the colon is Claude Code's, and here it must be in the command", `End the pattern with " *".`
	case len(commands) > 1 && r.Effect != permissions.Allow && !slices.ContainsFunc(commands, func(c opencode.Call) bool { return !r.fails(c.Action, c.Resource) }):
		return "each command of a pipe or chain is judged alone", `Write a rule for the one command that matters, such as "sh *".`
	case !strings.ContainsAny(pattern, "*?") && (r.Effect != permissions.Allow || slices.Contains(needArguments, pattern)) && len(commands) == 1 && r.fails(r.Action, pattern+" x"):
		return "a command is matched whole, so the pattern misses it with one more argument", `End the pattern with " *", which also matches the bare command.`
	}
	return "", ""
}

func (r ruleOn) whyMissesFolder() (why, fix string) {
	switch pattern := r.Resource; {
	case !filepath.IsAbs(pattern) && strings.IndexAny(pattern, `*?~$/\`) != 0 && strings.IndexByte(pattern, ':') != 1:
		return "an outside folder is matched by its whole path", "Start the pattern with / or ~/."
	case !strings.ContainsAny(pattern[len(pattern)-1:], "*?") && r.fails(r.Action, strings.TrimSuffix(r.example(), "/")+"/*"):
		return "an outside path is judged by its folder, as FOLDER/*", `Name a folder and end with "/*"; for one file, write a rule for read or edit.`
	}
	return "", ""
}

func (r ruleOn) whyMissesFile() (why, fix string) {
	pattern := r.Resource
	fails := func(file string) bool {
		spelt := r.site.Path(r.setup.Host, r.site.Abs(file))
		return !permissions.Match(pattern, spelt) && r.fails(r.Action, spelt)
	}
	_, choices, _ := strings.Cut(pattern, "{")
	shallow := r
	shallow.Resource = strings.ReplaceAll(pattern, "**/", "")
	switch {
	case strings.Contains(choices, ",") && strings.Contains(choices, "}"):
		return "braces stand for themselves", "Write a rule for each of the choices."
	case strings.HasSuffix(pattern, "/") && fails(r.example()+"x"):
		return "a folder's name matches no file in it", `End the pattern with "/*".`
	case strings.HasPrefix(pattern, "./") && fails(r.example()):
		return "a file's path is matched without ./", "Leave out the ./ at its start."
	case (strings.IndexAny(pattern, "/~") == 0 || filepath.IsAbs(pattern)) && fails(r.example()):
		if _, inside := paths.Within(r.site.Dir, r.site.Abs(r.example())); inside {
			return "a file in the project is matched by its relative path", "Start the pattern at the project's folder."
		}
		return r.setup.Host.String() + " matches every file by its path from the project", `Start the pattern with * in place of / or ~, or write a rule for "external_directory".`
	case shallow.Resource != pattern && fails(shallow.example()):
		return "**/ needs a folder at that place, so it misses a file without one", "Write * in place of **/; here a star also matches slashes."
	}
	return "", ""
}
