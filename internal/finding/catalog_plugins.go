package finding

// Adding servers and plugins.
var (
	BadName               = Kind{Code: "bad-name", Severity: Error, Manual: "The name is invalid, in use, or belongs to Pantheon or a plugin."}
	NameTaken             = Kind{Code: "name-taken", Severity: Error}
	OwnServer             = Kind{Code: "own-server", Severity: Error, Fix: "Switch it off in its entry, or run `pantheon uninstall`."}
	PluginServer          = Kind{Code: "plugin-server", Severity: Error}
	BadSource             = Kind{Code: "bad-source", Severity: Error, Manual: "The source cannot be had. Clone it yourself, and install that folder."}
	CloneFailed           = Kind{Code: "clone-failed", Severity: Error, Fix: "Check the address, and that `git clone` works for it without a prompt."}
	FetchFailed           = Kind{Code: "fetch-failed", Severity: Error}
	BadManifest           = Kind{Code: "bad-manifest", Severity: Error, Manual: "The plugin is malformed, links out of its folder, or passes a limit."}
	PathMissing           = Kind{Code: "path-missing", Severity: Warning}
	PathOutside           = Kind{Code: "path-outside", Severity: Error}
	TooLarge              = Kind{Code: "too-large", Severity: Error}
	UnknownPlugin         = Kind{Code: "unknown-plugin", Severity: Error, Manual: "See `pantheon plugin list`; `NAME@MARKETPLACE` chooses one."}
	AmbiguousPlugin       = Kind{Code: "ambiguous-plugin", Severity: Error}
	PluginRenamed         = Kind{Code: "plugin-renamed", Severity: Error, Fix: "Remove it, and install that."}
	PluginKept            = Kind{Code: "plugin-kept", Severity: Note}
	UnknownMarketplace    = Kind{Code: "unknown-marketplace", Severity: Error, Fix: "Add it with `pantheon plugin marketplace add SOURCE`.", Manual: "Add, update or remove it with `pantheon plugin marketplace`."}
	MarketplaceUnreadable = Kind{Code: "marketplace-unreadable", Severity: Warning, Fix: "Update or remove it with `pantheon plugin marketplace`."}
	MarketplacesDamaged   = Kind{Code: "marketplaces-damaged", Severity: Error, Fix: "Upgrade Pantheon, or delete the file and add the marketplaces again."}
	NothingToInstall      = Kind{Code: "nothing-to-install", Severity: Error, Manual: "It has nothing that OpenCode can use, or no server for `--agent`."}
	NoServers             = Kind{Code: "no-servers", Severity: Error, Fix: "Leave --agent out."}
	NothingToImport       = Kind{Code: "nothing-to-import", Severity: Error, Fix: "Name a FILE, or look in the other scope with --project or --global.", Manual: "`mcp import` found no server, or `migrate` was given a file that is for `mcp import`."}
	ForeignConfig         = Kind{Code: "foreign-config", Severity: Error}
	ServerSkipped         = Kind{Code: "server-skipped", Severity: Warning, Manual: "OpenCode has no equivalent, so that part is left out."}
	PromptSkipped         = Kind{Code: "prompt-skipped", Severity: Warning}
	ToolsLost             = Kind{Code: "tools-lost", Severity: Note}
	Untranslated          = Kind{Code: "untranslated", Severity: Warning}
	ArgumentsDiffer       = Kind{Code: "arguments-differ", Severity: Warning, Fix: "Read it; if it matters, edit the installed file, which updates then keep.", Manual: "A plugin's text may mean something else in OpenCode, or names what was left out. Read the installed file."}
	DeadReference         = Kind{Code: "dead-reference", Severity: Warning}
	PluginOption          = Kind{Code: "plugin-option", Severity: Note, Manual: "A value now comes from a variable. Export it where OpenCode starts."}
	VariableDefault       = Kind{Code: "variable-default", Severity: Warning}
	SecretReferred        = Kind{Code: "secret-referred", Severity: Note}
)
