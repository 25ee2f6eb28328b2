package finding

// A server is missing or fails.
var (
	NotInstalled        = Kind{Code: "not-installed", Severity: Note, Manual: "Run `pantheon install`."}
	EntryMissing        = Kind{Code: "entry-missing", Severity: Warning, Manual: "One of the five has no entry. `--fix` adds it."}
	EntryStale          = Kind{Code: "entry-stale", Severity: Error, Manual: "An entry still runs the Python release. `--fix` heals it, or `pantheon migrate` on that file."}
	GlobalPython        = Kind{Code: "global-python", Severity: Warning, Fix: "Run `pantheon install --global`."}
	OtherPython         = Kind{Code: "other-python", Severity: Warning, Fix: "Run `pantheon migrate` on this file."}
	EntryDisabled       = Kind{Code: "entry-disabled", Severity: Warning, Fix: "To use it, switch it on there.", Manual: "The server is switched off; the doctor names the file that wins."}
	ServerIdle          = Kind{Code: "server-idle", Severity: Note, Fix: "The table has what the rules would give; `pantheon doctor` says why."}
	EntrySwitchIgnored  = Kind{Code: "entry-switch-ignored", Severity: Warning, Fix: `Switch it off in its whole entry: "enabled": false under mcp, or "disabled": true under mcp.servers.`, Manual: "A host still starts a server that seems off. Put the switch in the whole entry: `\"enabled\": false` under `mcp`, `\"disabled\": true` under `mcp.servers`."}
	SwitchDiffers       = Kind{Code: "switch-differs", Severity: Warning, Fix: "Run `pantheon doctor`."}
	EntryDuplicate      = Kind{Code: "entry-duplicate", Severity: Warning, Fix: "Remove one of the two.", Manual: "A server is defined twice, or under a second name that its rules do not limit. Remove one."}
	EntryIgnored        = Kind{Code: "entry-ignored", Severity: Warning, Manual: "It lies under `mcpServers`, or beside a stray `enabled`. Run `pantheon migrate`."}
	EntryInvalid        = Kind{Code: "entry-invalid", Severity: Error, Fix: "Correct the entry, or remove it.", Manual: "It lacks a `type`, a `url` or a `command` list, or has the other form's `timeout`."}
	EntryKeyIgnored     = Kind{Code: "entry-key-ignored", Severity: Warning, Manual: "OpenCode reads `environment` and `command`, not `env` and `args`."}
	EntryForeign        = Kind{Code: "entry-foreign", Severity: Warning, Fix: "To replace it, run `pantheon install --force`.", Manual: "Something else has one of Pantheon's names. `pantheon install --force` replaces it."}
	EntryTransport      = Kind{Code: "entry-transport", Severity: Error, Manual: "No host speaks WebSocket, and OpenCode 2 does not speak the older SSE. Use the Streamable HTTP address."}
	SSETransport        = Kind{Code: "sse-transport", Severity: Warning}
	CopyStale           = Kind{Code: "copy-stale", Severity: Warning, Manual: "The entries start the copy in `~/.local/bin`, and you have upgraded since it was made. Run `install` with the newer program."}
	CommandMissing      = Kind{Code: "command-missing", Severity: Error, Manual: "The program or its folder is gone. `--fix` points Pantheon's own entries at this program."}
	CwdMissing          = Kind{Code: "cwd-missing", Severity: Error, Fix: "Create it, or correct cwd, which starts at the folder that OpenCode is opened in."}
	ServerFailed        = Kind{Code: "server-failed", Severity: Error, Manual: "The handshake failed; the message ends with the server's stderr."}
	ToolNameLong        = Kind{Code: "tool-name-long", Severity: Warning, Fix: "Give the entry a shorter name, or deny those tools.", Manual: "The server's and the tool's name together pass 64 characters, which some providers refuse."}
	ServerOutdated      = Kind{Code: "server-outdated", Severity: Warning, Fix: "Upgrade the program that the entry names, or run `pantheon install` with this one.", Manual: "The entry starts another version of Pantheon. Upgrade that one."}
	ServerNotConfigured = Kind{Code: "server-not-configured", Severity: Note, Manual: "`mcp_tools` names a server that no config has. Add it with `pantheon mcp add`."}
	TooManyServers      = Kind{Code: "too-many-servers", Severity: Warning, Fix: "Switch off those that you seldom use, or deny SERVER_* to agents that do not need it.", Manual: "An agent is offered more than seven. Switch some off, or deny them to it."}
	NotChecked          = Kind{Code: "not-checked", Severity: Warning, Manual: "The doctor did not or could not test this, so it may still be broken."}
	HostEntry           = Kind{Code: "host-entry", Severity: Warning, Manual: "An entry in another MCP host is gone or cannot start. Run `pantheon install --host NAME`."}
	ServerUncovered     = Kind{Code: "server-uncovered", Severity: Warning, Manual: "You removed a server, but another config has one of the same name, which now applies. Remove it there too."}
	PluginIncomplete    = Kind{Code: "plugin-incomplete", Severity: Warning, Manual: "A plugin lacks a file or server on this machine. Run `pantheon plugin install`."}
	PluginChanged       = Kind{Code: "plugin-changed", Severity: Error, Manual: "A plugin's folder, package or archive no longer has the files that the lock records. `pantheon plugin update NAME` takes the new ones."}
	ServiceDown         = Kind{Code: "service-down", Severity: Error, Fix: "Run `pantheon service start`, and then restart OpenCode, which does not try again.", Manual: "The entries point at the service. Run `pantheon service start`, then restart OpenCode."}
	ServiceRoot         = Kind{Code: "service-root", Severity: Warning, Fix: "Run `pantheon service root add NAME DIR`.", Manual: "The service may not work in this project. Approve it with `pantheon service root`."}
	ServiceSettings     = Kind{Code: "service-settings", Severity: Error, Fix: "Mend that line; docs/service.md lists the settings.", Manual: "Correct that line of the service's settings."}
)

// Servers stay behind.
var (
	ProcessOrphan = Kind{Code: "process-orphan", Severity: Warning, Fix: "Run `pantheon mcp stop --orphans`.", Manual: "A server outlived its host. Run `pantheon mcp stop --orphans`."}
)
