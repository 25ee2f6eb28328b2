package finding

// Migrating.
var (
	DecisionDiffers     = Kind{Code: "decision-differs", Severity: Warning, Manual: "The other form would decide a call differently, or has no such setting. `--keep-decisions` and `--allow-lost-settings` settle most; `--force` accepts all."}
	SettingLost         = Kind{Code: "setting-lost", Severity: Warning, Fix: "Remove it, or accept that with --allow-lost-settings."}
	CannotExpress       = Kind{Code: "cannot-express", Severity: Error}
	DefaultLooser       = Kind{Code: "default-looser", Severity: Note, Manual: "The hosts' own defaults differ. Write a rule where it matters."}
	DefaultStricter     = Kind{Code: "default-stricter", Severity: Note}
	V1WillNotStart      = Kind{Code: "v1-will-not-start", Severity: Warning, Fix: "`pantheon migrate --to v1` goes back to the form that both read.", Manual: "What changes for OpenCode 1, plugins or a provider's name."}
	PluginAPI           = Kind{Code: "plugin-api", Severity: Warning}
	ProviderRenamed     = Kind{Code: "provider-renamed", Severity: Warning}
	LeftInV1Form        = Kind{Code: "left-in-v1-form", Severity: Note, Manual: "That part is not converted, and still works."}
	LeftAsItIs          = Kind{Code: "left-as-it-is", Severity: Note}
	Shadowed            = Kind{Code: "shadowed", Severity: Note, Manual: "An overridden twin was removed, or a switch now holds on both hosts."}
	SwitchedOff         = Kind{Code: "switched-off", Severity: Note}
	ServerStarts        = Kind{Code: "server-starts", Severity: Warning, Manual: "An ignored entry will now start. Deny it to agents that should not have it."}
	VariableUnsupported = Kind{Code: "variable-unsupported", Severity: Warning, Fix: "Check the variables of this entry.", Manual: "Check that entry's variables or timeout."}
	TimeoutUnit         = Kind{Code: "timeout-unit", Severity: Note}
	CanHeal             = Kind{Code: "can-heal", Severity: Note, Manual: "Run `pantheon migrate` without `--to`."}
	ScriptMissing       = Kind{Code: "script-missing", Severity: Warning, Fix: "Update the Python servers before restarting OpenCode.", Manual: "Update the Python servers before restarting OpenCode."}
)
