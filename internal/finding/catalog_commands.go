package finding

// A command refuses, or leaves a note.
var (
	Usage              = Kind{Code: "usage", Severity: Error, Manual: "The command line is wrong, or the message gives the cause."}
	Failed             = Kind{Code: "failed", Severity: Error}
	NoSuchFile         = Kind{Code: "no-such-file", Severity: Error}
	Interrupted        = Kind{Code: "interrupted", Severity: Note, Manual: "A change did not finish. The next command that changes files takes it back, and a `restore` then undoes no more than that."}
	RestoreInterrupted = Kind{Code: "restore-interrupted", Severity: Note, Fix: "Another `pantheon restore` undoes the change before it."}
	LockDamaged        = Kind{Code: "lock-damaged", Severity: Error, Fix: "Take it back from version control or with `pantheon restore --force`; after a merge conflict, keep either side and install again.", Manual: "Take `pantheon.lock` back from version control, or upgrade Pantheon."}
	LockNewer          = Kind{Code: "lock-newer", Severity: Error, Fix: "Upgrade Pantheon."}
	LockMissing        = Kind{Code: "lock-missing", Severity: Warning, Fix: "If you have that lock, run `pantheon restore` and put it back; commit it with the config.", Manual: "Without the lock, an earlier install's top-level rules and files count as yours. Put it back, and commit it with the config."}
	LinkOutside        = Kind{Code: "link-outside", Severity: Error, Fix: "Remove the link, or if you trust it give --follow-links (for a server, set PANTHEON_FOLLOW_LINKS=1).", Manual: "A link in the project leads out of it. Pantheon writes through one only if it is your own (untracked, in a git work tree) or with `--follow-links`, and then names the real path."}
	LinkFollowed       = Kind{Code: "link-followed", Severity: Note}
	SettingsRemoved    = Kind{Code: "settings-removed", Severity: Note, Manual: "A removed entry held settings of yours. They are in the backup."}
	LeftDangling       = Kind{Code: "left-dangling", Severity: Warning, Fix: "Change or remove it.", Manual: "A setting of yours names an agent that is now gone. Change or remove it."}
	NotRestored        = Kind{Code: "not-restored", Severity: Note, Fix: "`pantheon restore --list` shows the backup that has it.", Manual: "A healed entry is removed, and the Python one comes back only through `pantheon restore`."}
	PackNewer          = Kind{Code: "pack-newer", Severity: Warning, Fix: "Upgrade Pantheon, or go back to this one's pack with `pantheon install --force`.", Manual: "A newer Pantheon installed the built-in agents, so they stay. Upgrade, or give `--force`."}
	BaseUnknown        = Kind{Code: "base-unknown", Severity: Error, Fix: "Fetch it first; in GitHub Actions, give actions/checkout `fetch-depth: 0`.", Manual: "git does not have the revision given to `--base`. Fetch it."}
	PackMissing        = Kind{Code: "pack-missing", Severity: Error, Fix: "Give --pack the folder that holds agents/, or --pack '' to stop using one.", Manual: "The folder given to `--pack` has no `agents/*.md`."}
	FormConflict       = Kind{Code: "form-conflict", Severity: Error, Fix: "Run `pantheon migrate --to v1` first, or give --opencode-version auto.", Manual: "An agent under `agents` cannot take V1 rules. Run `pantheon migrate --to v1` first."}
	UnknownAgent       = Kind{Code: "unknown-agent", Severity: Error, Fix: "`pantheon agents list` shows the agents.", Manual: "See `pantheon agents list`, or install first."}
	AgentNotInstalled  = Kind{Code: "agent-not-installed", Severity: Error, Fix: "Run `pantheon install` first."}
	FileExists         = Kind{Code: "file-exists", Severity: Error, Fix: "Edit it, or replace it with --force.", Manual: "`eject` or `restore` would overwrite your work. `--force` does so."}
	ChangedSince       = Kind{Code: "changed-since", Severity: Error}
	AgentKept          = Kind{Code: "agent-kept", Severity: Note, Fix: "Rename or remove it, and install again.", Manual: "It is yours, or has your edits, so it stays."}
	FileKept           = Kind{Code: "file-kept", Severity: Note}
	EntryKept          = Kind{Code: "entry-kept", Severity: Warning}
	RulesKept          = Kind{Code: "rules-kept", Severity: Note}
	DataKept           = Kind{Code: "data-kept", Severity: Note}
	NoBackup           = Kind{Code: "no-backup", Severity: Warning, Manual: "What `--force` replaced is in no backup on this machine."}
	AbsoluteCommand    = Kind{Code: "absolute-command", Severity: Note, Manual: "Put `pantheon` on PATH and install again, so that the config can be committed."}
	NotOnPath          = Kind{Code: "not-on-path", Severity: Note}
	NoMCP              = Kind{Code: "no-mcp", Severity: Note, Manual: "Entries are left alone, as chosen before. `--no-mcp=false` registers them."}
	MemoryShared       = Kind{Code: "memory-shared", Severity: Note, Fix: "`pantheon install --memory project` changes both; `--memory shared` keeps it so.", Manual: "Says whether [memories](memory.md#projects) are shared or kept for each project. `pantheon install --memory` chooses."}
	MemoryByProject    = Kind{Code: "memory-by-project", Severity: Note, Fix: "`pantheon install --memory shared` turns both off."}
	HidesGlobal        = Kind{Code: "hides-global", Severity: Note, Manual: "The project's agent or entry is used instead of your global one."}
	Leftover           = Kind{Code: "leftover", Severity: Note, Manual: "Remains of the Python release. See [Switching](switching.md)."}
	LegacyPlugin       = Kind{Code: "legacy-plugin", Severity: Note}
	OriginalAgents     = Kind{Code: "original-agents", Severity: Note, Fix: "`pantheon install --builtin --force` backs them up and replaces them."}
	DiffersFromBuiltin = Kind{Code: "differs-from-builtin", Severity: Note}
	OptionDropped      = Kind{Code: "option-dropped", Severity: Warning}
	TransportScope     = Kind{Code: "transport-scope", Severity: Error, Fix: "Run `pantheon install --global --transport http`.", Manual: "`--transport http` needs the global scope, a loopback service and entries whose settings can move to it."}
	ServiceTokensOnly  = Kind{Code: "service-tokens-only", Severity: Error, Fix: "Stay with --transport stdio, which shares its data, or run the service on loopback without a public URL."}
	NotCarried         = Kind{Code: "not-carried", Severity: Error, Fix: "Change that, or stay with --transport stdio."}
	ServiceVariable    = Kind{Code: "service-variable", Severity: Note}
	HostTrust          = Kind{Code: "host-trust", Severity: Note, Manual: "Another MCP host needs your consent or a project, or its config is unread or broken."}
	HostProject        = Kind{Code: "host-project", Severity: Note, Fix: "To tie one to a project, set PANTHEON_PROJECT in its env."}
	HostNoAgents       = Kind{Code: "host-no-agents", Severity: Error, Manual: "That host cannot keep an agent to its tools, so `--with-agents` is refused."}
	HostTightened      = Kind{Code: "host-tightened", Severity: Note, Manual: "Another host cannot express something, so an agent, skill or command [has less there](other-hosts.md#limits)."}
	HostUnheld         = Kind{Code: "host-unheld", Severity: Warning, Manual: "Another host [does not keep a limit](other-hosts.md#limits) that OpenCode keeps."}
	HostAgentBehind    = Kind{Code: "host-agent-behind", Severity: Error, Manual: "Another host's files no longer match the team. Install for that host again."}
	HostAgentDrift     = Kind{Code: "host-agent-drift", Severity: Warning, Manual: "A file that you wrote or edited may give another host's agent more than its source does. Remove it and install again."}
	EntryUnread        = Kind{Code: "entry-unread", Severity: Note, Fix: "You can delete them."}
	ConfigInvalid      = Kind{Code: "config-invalid", Severity: Error}
)
