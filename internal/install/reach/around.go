package reach

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

const codeMode permissions.Server = "pantheon-code-mode"

// Way is something that an agent may do unasked, and that gets round rules. It reads on from "may": run `cat .env`.
type Way string

func (t *Team) runsScripts(gates permissions.Gates) bool {
	return gates.Decide(codeMode.Action("execute_code_script"), permissions.Any).Effect == permissions.Allow
}

// Runnable are the approved scripts that these gates let run unasked.
func (t *Team) Runnable(gates permissions.Gates) []scripts.Script {
	if len(t.Scripts) == 0 || !t.runsScripts(gates) {
		return nil
	}
	return t.Scripts
}

type setupFile struct{ pattern, what string }

// inRoot counts those of setupFiles that a host loads wherever in the project it starts.
const inRoot = len(setupFiles) - 3

// setupFiles are patterns for what a host or Pantheon loads as settings or runs as code.
var setupFiles = [...]setupFile{
	{"opencode.json", "the config"}, {"opencode.jsonc", "the config"}, {".opencode/opencode.json", "the config"}, {".opencode/opencode.jsonc", "the config"},
	{".opencode/agents/?*.md", "an agent"}, {".opencode/agent/?*.md", "an agent"}, {".opencode/modes/?*.md", "an agent"}, {".opencode/mode/?*.md", "an agent"}, {".pantheon/agents/?*.md", "an agent"},
	{".opencode/plugins/?*.?s", "a plugin"}, {".opencode/plugin/?*.?s", "a plugin"}, {".opencode/tools/?*.?s", "a custom tool"}, {".opencode/tool/?*.?s", "a custom tool"},
	{".opencode/commands/?*.md", "a command"}, {".opencode/command/?*.md", "a command"},
	{".opencode/skills/?*/SKILL.md", "a skill"}, {".opencode/skill/?*/SKILL.md", "a skill"}, {".opencode/package.json", "the packages that the host installs"},
	{scripts.GlobalFolder + "/" + scripts.ManifestName, "the scripts' manifest"}, {".opencode/" + scripts.GlobalFolder + "/" + scripts.ManifestName, "the scripts' manifest"},
	{"?*/opencode.json", "a subfolder's config"}, {"?*/opencode.jsonc", "a subfolder's config"}, {"?*/.opencode/agents/?*.md", "a subfolder's agent"},
}

// Shells are what amounts to a shell without being one: an open script, and the right to approve one or to edit the setup.
func (t *Team) Shells(gates permissions.Gates) (ways []Way, _ error) {
	for _, script := range t.Runnable(gates) {
		if script.Sandbox == nil {
			ways = append(ways, Way("run the open script "+script.Name))
		} else if slices.ContainsFunc(setupFiles[:inRoot], func(file setupFile) bool { return confinedCan(script.Sandbox, "edit", file.pattern) }) {
			ways = append(ways, Way("run the script "+script.Name+", which may write the setup"))
		}
	}
	if !t.onlyConfined && t.runsScripts(gates) && gates.Decide(codeMode.Action("approve_code_script"), permissions.Any).Effect == permissions.Allow {
		ways = append(ways, "approve any script and run it")
	}
	if t.scriptsErr != nil && t.runsScripts(gates) {
		ways = append(ways, "run scripts whose manifest cannot be read")
	}
	edits, err := t.Uses(gates, Target{"edit", permissions.Any})
	if err != nil {
		return ways, err
	}
	for _, file := range setupFiles {
		wanted := permissions.Rule{Action: "edit", Resource: file.pattern}
		if !slices.ContainsFunc(edits, func(u Use) bool { return u.Rule.Effect == permissions.Allow && u.Rule.Overlaps(wanted) }) {
			continue
		}
		use, err := t.Loosest(gates, Target{"edit", file.pattern})
		if err != nil {
			return ways, err
		}
		if use.Rule.Effect == permissions.Allow {
			return append(ways, Way("edit "+file.what+" ("+use.Resource+")")), nil
		}
	}
	return ways, nil
}

// Around looks for a way to do what a call does, other than by that call. Finding none proves nothing: see Unproven.
func (t *Team) Around(gates permissions.Gates, call opencode.Call) (Way, error) {
	key := permissions.Key(call.Action)
	if gates[0].Offers(t.Host.Action(action.Shell)) {
		for _, line := range t.detours(gates, key, call.Resource) {
			if t.runsUnasked(gates, line) {
				return Way("run `" + line + "`"), nil
			}
		}
	}
	if key == "read" && gates.Decide("grep", ".").Effect == permissions.Allow && !strings.HasPrefix(call.Resource, "mcp:") {
		return "print the file with grep, which is judged by its search and not by the file", nil
	}
	for _, script := range t.Runnable(gates) {
		if script.Sandbox != nil && confinedCan(script.Sandbox, key, call.Resource) {
			return Way("run the script " + script.Name + " (" + script.Describe() + ")"), nil
		}
	}
	ways, err := t.Shells(gates)
	return append(ways, "")[0], err
}

func confinedCan(sandbox *scripts.Sandbox, key, resource string) bool {
	beyond := func(name string) bool {
		return path.IsAbs(name) || strings.HasPrefix(name, "~") || strings.HasPrefix(name, "..")
	}
	switch key {
	case "read":
		return true
	case "edit":
		return slices.ContainsFunc(sandbox.Write, func(folder string) bool {
			folder, wanted := path.Clean(folder), permissions.Allow.For(resource)
			return folder == "." || wanted.Overlaps(permissions.Allow.For(folder)) || wanted.Overlaps(permissions.Allow.For(folder+"/*"))
		})
	case action.Outside:
		return slices.ContainsFunc(slices.Concat(sandbox.Read, sandbox.Write), beyond)
	}
	return sandbox.Network && (key == "webfetch" || key == "websearch")
}

// detours are command lines that do what the call does.
func (t *Team) detours(gates permissions.Gates, key, resource string) (lines []string) {
	named := func(unnamed string) string { return cmp.Or(strings.ReplaceAll(resource, permissions.Any, ""), unnamed) }
	switch key {
	case action.Shell:
		lines = []string{named("COMMAND") + " ARGUMENT"}
		if rest, isGit := strings.CutPrefix(named(""), "git "); isGit {
			lines = append(lines, "git -C . "+rest)
		}
		lines = append(lines, "env "+named("COMMAND"), "A=1 "+named("COMMAND"))
	case "read":
		lines = []string{"cat " + named("FILE"), "head " + named("FILE"), "git diff --no-index /dev/null " + named("FILE")}
	case "edit":
		lines = []string{"echo x > " + named("FILE"), "git diff --output=" + named("FILE"), "git log --output=" + named("FILE")}
		for _, command := range t.someAllowed(gates) {
			lines = append(lines, command+" > "+named("FILE"), command+" && "+command+" > "+named("FILE"))
		}
		lines = append(lines, "> "+named("FILE"))
	case "webfetch", "websearch":
		lines = []string{"curl " + named("URL"), "wget " + named("URL")}
	case action.Outside:
		lines = []string{"ls " + named("/")}
	}
	return append(lines, "sh -c COMMAND", "git -c alias.x='!COMMAND' x")
}

// someAllowed are a few commands that an agent's rules name and allow.
func (t *Team) someAllowed(gates permissions.Gates) (commands []string) {
	const few = 3
	for _, rule := range gates[0] {
		command := strings.TrimSpace(strings.ReplaceAll(rule.Resource, permissions.Any, ""))
		if len(commands) < few && rule.Effect == permissions.Allow && command != "" && permissions.Match(rule.Action, t.Host.Action(action.Shell)) && t.runsUnasked(gates, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// runsUnasked judges a line in a project that is the same on every machine.
func (t *Team) runsUnasked(gates permissions.Gates, line string) bool {
	checks, known := t.lines[line]
	if !known {
		var err error
		if checks, err = (opencode.Site{Env: paths.Env{Dir: "/project"}}).Checks(t.Host, action.Shell, line); err != nil {
			return false
		}
		t.lines[line] = checks
	}
	return !slices.ContainsFunc(checks, func(c opencode.Call) bool { return gates.Decide(c.Action, c.Resource).Effect != permissions.Allow })
}

// Unproven says why no rule can be proven to bound what comes of these gates; "" when it can.
func (t *Team) Unproven(gates permissions.Gates) Way {
	switch {
	case gates[0].Offers(t.Host.Action(action.Shell)) || len(t.Runnable(gates)) > 0:
		return "run commands or scripts, and no rule sees what those do"
	case t.Has(action.Find(action.MoveSession)) && gates.Decide(action.MoveSession, permissions.Any).Effect == permissions.Allow:
		return Way("move a session of " + t.Host.String() + " out of the project and its rules, until " + action.MoveSession + " is denied")
	}
	return ""
}
