package finding

// Memories, scripts or vision do not work.
var (
	DataCorrupt       = Kind{Code: "data-corrupt", Severity: Error, Manual: "A database is damaged, cannot be opened, or needs a newer Pantheon. The finding has the remedy."}
	DataUnreadable    = Kind{Code: "data-unreadable", Severity: Error}
	DataNewer         = Kind{Code: "data-newer", Severity: Error}
	DataIndexDamaged  = Kind{Code: "data-index-damaged", Severity: Warning, Manual: "The rows are whole. For memories, run `pantheon memory repair`."}
	DataImportWaiting = Kind{Code: "data-import-waiting", Severity: Warning, Manual: "Data lies where no server looks. The finding has the command that brings it in."}
	DataNotInUse      = Kind{Code: "data-not-in-use", Severity: Warning, Fix: "To use this file instead, add --project-db and its path to the pantheon-persistence command."}
	ImportRefused     = Kind{Code: "import-refused", Severity: Error, Manual: "The file holds no memories in a known format."}
	ScriptChanged     = Kind{Code: "script-changed", Severity: Warning, Manual: "The script does not run. Read it, and run `pantheon script approve NAME`."}
	ScriptUnusable    = Kind{Code: "script-unusable", Severity: Warning}
	VisionNoKey       = Kind{Code: "vision-no-key", Severity: Note, Fix: "Sign in with `opencode auth login`, or set OPENCODE_API_KEY or PANTHEON_VISION_BASE_URL.", Manual: "See [Vision](vision.md)."}
	VisionSetting     = Kind{Code: "vision-setting", Severity: Error, Fix: "Correct the variable, in your shell or in the entry's environment."}
)
