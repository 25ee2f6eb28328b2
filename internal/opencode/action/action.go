// Package action is the one list of the hosts' own actions: what a rule can name
// besides a server's tools. To add one, add its line to the list.
package action

import "slices"

// Action is something that a host asks the rules about.
type Action struct {
	// Key is its name in a `permission` object, and on OpenCode 1.
	Key string
	// V2 is its name on OpenCode 2, where that differs.
	V2 string
	// Aliases are other keys that OpenCode 2 takes for it.
	Aliases []string
	// Claude are the tools of Claude Code that need it, in small letters.
	Claude []string
	Traits Trait
}

// Trait is something that is true of some actions.
type Trait int

// The traits.
const (
	Common     Trait = 1 << iota // people write rules for it, so explain and the doctor know it
	Powerful                     // the doctor warns when delegation gets round its deny
	OnPaths                      // its resources are paths, in which OpenCode 2 expands ~
	NoPatterns                   // OpenCode 1 takes one effect for it, and no resources
	OneHost                      // only one host's own rules name it
)

// ReadResource is how OpenCode 2 gates a server's resources; OpenCode 1 has read with mcp:SERVER:URI.
const ReadResource = "opencode_read_mcp_resource"

var all = [...]Action{
	{Key: "edit", Aliases: []string{"write", "patch", "apply_patch"}, Claude: []string{"write", "edit", "multiedit"}, Traits: Common | Powerful | OnPaths},
	{Key: "bash", V2: "shell", Claude: []string{"bash"}, Traits: Common | Powerful},
	{Key: "read", Claude: []string{"read"}, Traits: Common | OnPaths},
	{Key: "task", V2: "subagent", Traits: Common},
	{Key: "webfetch", Claude: []string{"webfetch"}, Traits: Common | Powerful | NoPatterns},
	{Key: "websearch", Claude: []string{"websearch"}, Traits: Common | NoPatterns},
	{Key: "glob", Claude: []string{"glob", "ls"}, Traits: Common},
	{Key: "grep", Claude: []string{"grep"}, Traits: Common},
	{Key: "list", Claude: []string{"glob", "ls"}, Traits: Common | OneHost},
	{Key: "skill", Claude: []string{"skill"}, Traits: Common},
	{Key: "lsp", Claude: []string{"lsp"}, Traits: Common},
	{Key: "question", Claude: []string{"askuserquestion"}, Traits: Common | NoPatterns},
	{Key: "todowrite", Claude: []string{"todowrite"}, Traits: Common | NoPatterns | OneHost},
	{Key: "external_directory", Traits: Common | OnPaths},
	{Key: "doom_loop", Traits: Common | NoPatterns | OneHost},
	{Key: "plan_enter", Traits: OneHost},
	{Key: "plan_exit", Traits: OneHost},
	{Key: "browser", Traits: OneHost},
	{Key: "read_mcp_resource"},
	{Key: "list_mcp_resources"},
	{Key: ReadResource},
}

// Find returns the action with this key, alias or name on any host; else one that has only the name, as its key.
func Find(name string) Action {
	for i := range all {
		if a := &all[i]; name == a.Key || name == a.V2 && name != "" || slices.Contains(a.Aliases, name) {
			return *a
		}
	}
	return Action{Key: name}
}

// Is reports whether the action has the trait.
func (a Action) Is(trait Trait) bool { return a.Traits&trait != 0 }

// Keys are those of the actions that are wanted, in the list's order.
func Keys(wanted func(Action) bool) (keys []string) {
	for _, a := range all {
		if wanted(a) {
			keys = append(keys, a.Key)
		}
	}
	return keys
}

// Keys are those of the actions that have the trait.
func (t Trait) Keys() []string { return Keys(func(a Action) bool { return a.Is(t) }) }

// Caught reports whether a pattern, which match stands for, catches any name of any action.
func Caught(match func(name string) bool) bool {
	return Keys(func(a Action) bool { return match(a.Key) || match(a.V2) || slices.ContainsFunc(a.Aliases, match) }) != nil
}
