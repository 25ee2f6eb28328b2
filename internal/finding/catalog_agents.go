package finding

// An agent is missing, or lacks a tool.
var (
	AgentSyntax     = Kind{Code: "agent-syntax", Severity: Error, Manual: "The frontmatter cannot be read, so the agent is dropped or has no rules."}
	FileMissing     = Kind{Code: "file-missing", Severity: Error, Manual: "An installed file is gone, or older than its source. `--fix` writes it."}
	AgentOutdated   = Kind{Code: "agent-outdated", Severity: Warning, Fix: "Run `pantheon install`."}
	AgentName       = Kind{Code: "agent-name", Severity: Warning, Fix: "Remove the name, or rename the file.", Manual: "The hosts call it by different names. Remove `name`, or rename the file."}
	AgentTwice      = Kind{Code: "agent-twice", Severity: Warning, Fix: "Remove or rename one of them.", Manual: "Two source files give one name. Remove or rename one."}
	AgentMode       = Kind{Code: "agent-mode", Severity: Warning, Fix: "Give each a mode: primary, subagent or all.", Manual: "OpenCode 2 cannot delegate to an agent without a `mode`. Give it one."}
	NoAgents        = Kind{Code: "no-agents", Severity: Note, Fix: "`pantheon install --builtin` adds the built-in ones.", Manual: "The built-in agents are left out. `pantheon install --builtin` adds them."}
	BuiltinOff      = Kind{Code: "builtin-off", Severity: Note}
	AllowlistShape  = Kind{Code: "allowlist-shape", Severity: Error, Manual: "`mcp_tools` is invalid, and what is in doubt is not granted. The message has the likely name."}
	UnknownServer   = Kind{Code: "unknown-server", Severity: Error, Fix: "`pantheon mcp list` shows the servers."}
	UnknownTool     = Kind{Code: "unknown-tool", Severity: Error}
	RetiredTool     = Kind{Code: "retired-tool", Severity: Warning, Fix: "Remove that from the list.", Manual: "The tool is gone, or needs `pantheon install --toolset full`."}
	ToolsetTool     = Kind{Code: "toolset-tool", Severity: Warning, Fix: "Remove that from the list, or run `pantheon install --toolset full`."}
	RulesDrift      = Kind{Code: "rules-drift", Severity: Error, Manual: "The rules no longer match the agents' files. `--fix` or `pantheon install` writes them."}
	RulesMisplaced  = Kind{Code: "rules-misplaced", Severity: Error, Manual: "The config has gained a key of the other form, or a later file names the agent, so the rules belong there. `--fix` moves them."}
	AccessShort     = Kind{Code: "access-short", Severity: Warning, Fix: "Remove or narrow that rule; `pantheon permissions explain AGENT TOOL` shows why it wins.", Manual: "A rule of yours is stricter than `mcp_tools`, and stands until you change it."}
	Ceiling         = Kind{Code: "ceiling", Severity: Note}
	GrantIdle       = Kind{Code: "grant-idle", Severity: Warning, Manual: "The grant is recorded, but its server has no entry, or the policy or a rule of yours denies the tool."}
	PromptTool      = Kind{Code: "prompt-tool", Severity: Warning, Fix: "Add it to mcp_tools, or take it out of the prompt.", Manual: "The prompt names a tool that `mcp_tools` lacks."}
	ClosedByDefault = Kind{Code: "closed-by-default", Severity: Note, Manual: "The five servers' tools are only for agents that declare them, or have a rule of their own."}
	TopLevelClosed  = Kind{Code: "top-level-closed", Severity: Note, Fix: "Put it in the rules of each agent that needs it."}
	UndeclaredAllow = Kind{Code: "undeclared-allow", Severity: Note}
	ServerAsks      = Kind{Code: "server-asks", Severity: Note, Fix: "To give an agent a server without asking, name it in the agent's mcp_tools and run `pantheon install`.", Manual: "An added server asks or is closed, except for agents that name it in `mcp_tools`."}
	ServerDenied    = Kind{Code: "server-denied", Severity: Note, Fix: "Name it in the mcp_tools of each agent that needs it."}
	PrefixCollision = Kind{Code: "prefix-collision", Severity: Error, Manual: "One server's wildcard catches another's tools. Name both in `mcp_tools`, or rename one."}
)

// An agent can do too much.
var (
	AccessExceeds     = Kind{Code: "access-exceeds", Severity: Warning, Fix: "Remove or narrow that rule, or declare the tools.", Manual: "A rule in another layer, or in a file that install may not rewrite, gives more than is declared. Narrow it."}
	AccessOpen        = Kind{Code: "access-open", Severity: Warning, Fix: "Narrow that rule, or deny the servers after it."}
	ServerOpened      = Kind{Code: "server-opened", Severity: Warning, Manual: "A server other than the five was dropped from `mcp_tools`, so nothing limits the agent there. Write `SERVER: []` to give it none."}
	AgentRevived      = Kind{Code: "agent-revived", Severity: Warning, Fix: "Put `disable: true` in this file too, or remove it.", Manual: "OpenCode 2 brings a disabled agent back from its file. Put `disable: true` there too."}
	AccessWidened     = Kind{Code: "access-widened", Severity: Error, Manual: "An agent may do more than at `--base`. If that is meant, give `--allow-widening`."}
	AccessUnjudged    = Kind{Code: "access-unjudged", Severity: Error, Manual: "Since `--base`, something that runs beyond the rules is new or has changed. Read it, then give `--allow-widening`."}
	AccessUndecided   = Kind{Code: "access-undecided", Severity: Error, Fix: "Use fewer patterns with a star both at the start and in the middle.", Manual: "The patterns overlap in too many ways to be compared. Use fewer with several stars."}
	PolicyBreach      = Kind{Code: "policy-breach", Severity: Error, Fix: "Run `pantheon install`, which writes the rules that the policy needs.", Manual: "An agent can do what `policy.yml` forbids, by itself or through another agent. `pantheon install` mends most breaches, and names the rest."}
	PolicyInvalid     = Kind{Code: "policy-invalid", Severity: Error, Fix: "Correct the policy there.", Manual: "`policy.yml` has an unknown key, action or agent on that line."}
	PolicyLoosened    = Kind{Code: "policy-loosened", Severity: Error, Manual: "The policy forbids less than at `--base`. If that is meant, give `--allow-widening`."}
	PolicyBypass      = Kind{Code: "policy-bypass", Severity: Warning, Fix: "Deny that, or make it ask.", Manual: "The rules keep the policy, but an agent could get round them by a command, script or edit, which the message names."}
	PolicyUnproven    = Kind{Code: "policy-unproven", Severity: Note, Manual: "No way round the policy's rule is known, but an agent can do things that no rule sees."}
	FixWouldWiden     = Kind{Code: "fix-would-widen", Severity: Error, Manual: "`--fix` refused, since agents would gain what the message names. If you want that, run `pantheon install`."}
	RuleDead          = Kind{Code: "rule-dead", Severity: Warning, Manual: "No call can match the rule: `permission.mcp`, underscores for hyphens, a misspelt tool, a tool as the resource."}
	DeadRule          = Kind{Code: "dead-rule", Severity: Note}
	RuleMisses        = Kind{Code: "rule-misses", Severity: Warning, Manual: "The pattern misses what it is for: `npm` without ` *`, `**/x` in the root, an absolute path, braces, a pipe."}
	ReaderEdits       = Kind{Code: "reader-edits", Severity: Warning, Fix: `Move it to the agents that need it, or give these "edit": "deny".`, Manual: "A top-level allow beats the host's own limit on `plan` and `explore`."}
	OthersOpen        = Kind{Code: "others-open", Severity: Note, Fix: "`pantheon install --strict` closes every server that an agent does not name.", Manual: "Servers other than the five are yours to limit, unless you install with `--strict`."}
	RuleCase          = Kind{Code: "rule-case", Severity: Warning, Fix: "Spell both rules in the same case, and run `pantheon install`.", Manual: "On Windows OpenCode ignores case, so there this rule overrides a stricter one. Spell both in the same case."}
	RuleShadowed      = Kind{Code: "rule-shadowed", Severity: Warning, Fix: "The last match wins: put the wider rule first, or remove the narrower.", Manual: "A later, wider rule cancels it. Put the wider one first."}
	RuleUnread        = Kind{Code: "rule-unread", Severity: Warning, Manual: "A host passes over a whole `permission` or `permissions` in that place."}
	DeadRules         = Kind{Code: "dead-rules", Severity: Warning, Fix: `Call it "permission" before converting, if its rules are meant.`}
	RulesInexact      = Kind{Code: "rules-inexact", Severity: Warning, Fix: "Give each action's rules one after another.", Manual: "The order cannot be kept in a `permission` object. Give each action's rules one after another."}
	OwnRuleLoosened   = Kind{Code: "own-rule-loosened", Severity: Warning, Fix: "Remove that rule, or say so in the agent's file.", Manual: "A rule that you had before Pantheon came, or an edited copy, is looser than the agent's file. Remove it, or change the file."}
	RuleOverruled     = Kind{Code: "rule-overruled", Severity: Note, Fix: "To allow that, say so in the agent's file.", Manual: "The config had become looser than the agent's file, by an edit or a merge, and install put it right."}
	CeilingCancelled  = Kind{Code: "ceiling-cancelled", Severity: Warning, Fix: "Move the agent's file to .pantheon/agents/ and install, or repeat your rule at the end of its own.", Manual: "OpenCode reads this agent's rules from its file, so they override yours. Move the file to `.pantheon/agents/`."}
	AllowlistSent     = Kind{Code: "allowlist-sent", Severity: Warning, Manual: "OpenCode 1 sends a key that it does not know to the model provider. Move the file to `.pantheon/agents/`."}
	OverridesGlobal   = Kind{Code: "overrides-global", Severity: Warning, Fix: "To keep it here, put it in the project's config too and install again.", Manual: "The project overrides a global rule of yours. Put it in the project's config too."}
	ScriptWithoutEdit = Kind{Code: "script-without-edit", Severity: Note, Manual: "The agent may not edit, but its scripts can. A note for built-in agents: approve only scripts that they may run."}
	DelegatesUnruled  = Kind{Code: "delegates-unruled", Severity: Note, Manual: "A subagent does not inherit denies. Limit the agent's `task` rule."}
	NoProvider        = Kind{Code: "no-provider", Severity: Warning, Manual: "`permissions verify` cannot play a model where the config allows no provider, so it compares the lists of rules alone."}
	HostDiffers       = Kind{Code: "host-differs", Severity: Error, Manual: "`permissions verify` saw something that no file explains, such as a plugin's change."}
)

// failsCheck are the kinds that only warn an install, but fail `permissions check` and `doctor`, as every Error does.
var failsCheck = []Kind{AccessExceeds, RuleCase}
