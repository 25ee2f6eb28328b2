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
	Whole                        // its resource is always *
	OnlyV1                       // OpenCode 2 lacks it
	OnlyV2                       // OpenCode 1 lacks it
	Idle                         // a rule may name it, but no host asks about it, or nothing comes of it

	OneHost = OnlyV1 | OnlyV2
)

// The keys of the actions whose calls the hosts take apart.
const (
	Shell    = "bash"
	Delegate = "task"
	Outside  = "external_directory"
)

// MoveSession takes an OpenCode 2 session to another folder, where the project's rules do not apply.
const MoveSession = "opencode_session_move"

// These are how OpenCode 2 gates a server's resources; OpenCode 1 has read with mcp:SERVER:URI.
const (
	ReadResource  = "opencode_read_mcp_resource"
	ListResources = "opencode_list_mcp_resources"
)

var all = [...]Action{
	{Key: "edit", Aliases: []string{"write", "patch", "apply_patch"}, Claude: []string{"write", "edit", "multiedit"}, Traits: Common | Powerful | OnPaths},
	{Key: Shell, V2: "shell", Claude: []string{"bash"}, Traits: Common | Powerful},
	{Key: "read", Claude: []string{"read"}, Traits: Common | OnPaths},
	{Key: Delegate, V2: "subagent", Traits: Common},
	{Key: "webfetch", Claude: []string{"webfetch"}, Traits: Common | Powerful | NoPatterns},
	{Key: "websearch", Claude: []string{"websearch"}, Traits: Common | NoPatterns},
	{Key: "glob", Claude: []string{"glob", "ls"}, Traits: Common},
	{Key: "grep", Claude: []string{"grep"}, Traits: Common},
	{Key: "list", Claude: []string{"glob", "ls"}, Traits: Common | OnlyV1 | Idle},
	{Key: "skill", Claude: []string{"skill"}, Traits: Common},
	{Key: "lsp", Claude: []string{"lsp"}, Traits: Common | Whole},
	{Key: "question", Claude: []string{"askuserquestion"}, Traits: Common | NoPatterns | Whole},
	{Key: "todowrite", Claude: []string{"todowrite"}, Traits: Common | NoPatterns | Whole | OnlyV1},
	{Key: Outside, Traits: Common | OnPaths},
	{Key: "doom_loop", Traits: Common | NoPatterns | OnlyV1},
	{Key: "plan_enter", Traits: Whole | OnlyV1},
	{Key: "plan_exit", Traits: Whole | OnlyV1},
	{Key: "browser", Traits: OnlyV2},
	{Key: "read_mcp_resource", Traits: Idle},
	{Key: "list_mcp_resources", Traits: Idle},
	{Key: ReadResource, Traits: OnlyV2},
	{Key: ListResources, Traits: OnlyV2},
	{Key: MoveSession, Traits: Whole | OnlyV2},
	{Key: "opencode_session_rename", Traits: Whole | OnlyV2},
	{Key: "opencode_worktree_create", Traits: Whole | OnlyV2},
	{Key: "opencode_worktree_list", Traits: Whole | OnlyV2},
	{Key: "opencode_worktree_remove", Traits: Whole | OnlyV2},
	{Key: "opencode_models", Traits: Whole | OnlyV2},
	{Key: "experimental_image_generate", Traits: OnlyV2},
	{Key: "execute", Traits: Idle}, // denied, OpenCode 2 offers the same tools as plain functions
}

// All are the actions of every host.
func All() []Action { return all[:] }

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
