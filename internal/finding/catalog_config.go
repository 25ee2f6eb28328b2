package finding

// OpenCode does not start, or ignores a setting.
var (
	HostMissing        = Kind{Code: "host-missing", Severity: Warning, Fix: "Install it, or name it with --opencode-bin.", Manual: "No OpenCode was found, or one gives no version. Install it, or name it with `--opencode-bin`."}
	HostUnusable       = Kind{Code: "host-unusable", Severity: Warning}
	ConfigSyntax       = Kind{Code: "config-syntax", Severity: Error, Manual: "A file cannot be read. OpenCode 1 stops, and OpenCode 2 skips the whole file. Correct it."}
	Unreadable         = Kind{Code: "unreadable", Severity: Error}
	V2KeyOnV1          = Kind{Code: "v2-key-on-v1", Severity: Error, Fix: "Use OpenCode 2, or run `pantheon migrate --to v1`.", Manual: "A `permissions` key stops OpenCode 1. Run `pantheon migrate --to v1`."}
	BadValue           = Kind{Code: "bad-value", Severity: Error, Manual: "A known key has a wrong value. OpenCode 1 stops; OpenCode 2 skips the value, or the whole agent."}
	ValueDropped       = Kind{Code: "value-dropped", Severity: Warning, Fix: "Remove it, unless you use the other version too; a variant needs a model beside it.", Manual: "Only the other version of OpenCode has the setting, or a model names no usable provider."}
	KeyUnknown         = Kind{Code: "key-unknown", Severity: Warning, Fix: "Correct or remove it.", Manual: "OpenCode has no such setting, and ignores it. The message has the nearest one."}
	NameDangling       = Kind{Code: "name-dangling", Severity: Warning, Fix: "Correct the name, or remove it.", Manual: "A setting or rule names an agent, skill or file that is not there. It is a note where a plugin may add the agent."}
	PromptUnread       = Kind{Code: "prompt-unread", Severity: Warning, Manual: "A skill lacks its `name` or `description`, or the frontmatter of a skill or command cannot be read."}
	PlaceholderForeign = Kind{Code: "placeholder-foreign", Severity: Warning, Manual: "OpenCode does not fill in `${NAME}`. Write `{env:NAME}`."}
	ConfigHidden       = Kind{Code: "config-hidden", Severity: Error, Fix: "Unset it where OpenCode starts.", Manual: "The variable that it names keeps OpenCode from reading that file."}
	ConfigOverridden   = Kind{Code: "config-overridden", Severity: Warning, Fix: "Keep each setting in one of the two files.", Manual: "Two files of one scope set a key, and the later wins. Keep one."}
	ConfigUnread       = Kind{Code: "config-unread", Severity: Warning, Fix: "Move its settings to opencode.json beside it.", Manual: "OpenCode 2 does not read the global `config.json`. Move its settings to `opencode.json`."}
	V1OnlyFile         = Kind{Code: "v1-only-file", Severity: Warning, Fix: "Move its settings to opencode.json."}
	ConfigDir          = Kind{Code: "config-dir", Severity: Warning, Fix: "Unset it, or install in each project with --project.", Manual: "`OPENCODE_CONFIG_DIR` hides the global folder from OpenCode 2. Unset it, or install in the project."}
	EnvUnset           = Kind{Code: "env-unset", Severity: Warning, Manual: "An `{env:…}` gives empty text. Export the variable where OpenCode starts."}
	VariableUnset      = Kind{Code: "variable-unset", Severity: Note}
	EnvBreaksConfig    = Kind{Code: "env-breaks-config", Severity: Error, Fix: "Put the value in a file, and write {file:PATH}.", Manual: "OpenCode 1 pastes a quote or backslash from a variable into the JSON. Use `{file:…}`."}
	FileRefMissing     = Kind{Code: "file-ref-missing", Severity: Error, Manual: "A `{file:…}` does not exist, which stops OpenCode 1."}
	SecretInline       = Kind{Code: "secret-inline", Severity: Warning, Fix: "Put it in a variable or a file, and write {env:NAME} or {file:PATH} here. Replace it if this file was ever shared.", Manual: "A secret stands in plain text. Write `{env:NAME}` or `{file:PATH}`."}
	LiteralSecret      = Kind{Code: "literal-secret", Severity: Warning, Fix: "Export it as a variable, and write {env:NAME} in its place."}
)
