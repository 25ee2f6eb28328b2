// Package migration plans to heal or convert a scope's configs, and keeps the lock true.
package migration

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/entries"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/rules"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/migrate"
	"github.com/pantheon/pantheon/permissions"
)

// Options say what to migrate. With neither To nor KeepPython, it heals.
type Options struct {
	To         permissions.Host
	KeepPython bool
	// File is the one config to change; "" stands for all of the scope's.
	File string
	// Invoked is the running command's first argument; with "", entries name plain `pantheon`.
	Invoked string
}

// Migration is a plan with the evidence on whether to apply it.
type Migration struct {
	*planning.Plan
	// Configs are the config files that it looked at.
	Configs []string
	// Proof and Losses are empty unless a conversion changes something.
	Proof  migrate.Proof
	Losses []migrate.Note

	options Options
	keep    Keep
}

// Keep says whether a conversion adds the rules that make the target decide as the source did.
type Keep bool

// NeedsForce reports whether a decision would differ or a setting be lost.
func (m *Migration) NeedsForce() bool { return len(m.Proof.Differences)+len(m.Losses) > 0 }

// Migrate plans to heal or convert a scope's configs. It adds nothing of
// Pantheon's, and where Pantheon is installed it keeps the lock true.
func Migrate(plan *planning.Plan, options Options, keep Keep) (*Migration, error) {
	m := &Migration{Plan: plan, options: options, keep: keep}
	before, err := m.files()
	if err != nil {
		return nil, err
	}
	for _, file := range before {
		if file.Agent == "" && !file.ReadOnly {
			m.Configs = append(m.Configs, file.Name)
		}
	}
	result, err := m.run(before)
	if err != nil {
		return nil, err
	}
	if !result.Changed {
		m.reportNotes(result.Notes)
		m.reportLosses(result.Losses())
		return m, nil
	}
	if options.To == permissions.V2 && len(m.Configs) == 0 && slices.ContainsFunc(result.Files, hasV2Rules) {
		return m.withNewConfig()
	}
	if err := m.write(&result); err != nil {
		return nil, err
	}
	after, err := m.files()
	if err != nil {
		return nil, err
	}
	m.reportNotes(result.Notes)
	switch {
	case options.To != 0:
		m.Proof, m.Losses = m.prove(before, after), result.Losses()
		m.reportProof()
		m.reportOtherLayers()
		m.suggestHealing(after)
	case !options.KeepPython:
		m.reportAccess(migrate.Compare(before, after))
		entries.ReportLeftovers(m.Plan, pythonIn(before))
	}
	if options.KeepPython {
		m.reportMissingScripts(pythonIn(after))
	}
	return m, nil
}

func (m *Migration) prove(before, after []migrate.File) migrate.Proof {
	if to := m.options.To; m.keep {
		return migrate.ProveFrom(migrate.SourceOf(to, before), to, before, after)
	}
	return migrate.Prove(m.options.To, before, after)
}

func hasV2Rules(file migrate.File) bool {
	agent := opencode.AgentLayer(file.Name, file.Agent, file.Data).Agent
	return agent.Document != nil && agent.Fields.Get(opencode.ListForm.RulesKey) != nil
}

// withNewConfig converts agent files that have no config beside them. OpenCode 1
// would run them without their rules, and only a config's `permissions` makes it refuse.
func (m *Migration) withNewConfig() (*Migration, error) {
	file := planning.ConfigFiles(m.Scope)[0]
	if err := m.Write(file, []byte("{\n  \"$schema\": \""+opencode.Schema+"\"\n}\n"), "migrated"); err != nil {
		return nil, err
	}
	m.Did("created", "%s", m.Scope.Env.Short(file))
	return Migrate(m.Plan, m.options, m.keep)
}

// MigrateText is Migrate for a config that lies in no file. name stands for it in messages.
func MigrateText(env paths.Env, name string, data []byte, options Options, keep Keep) (*Migration, error) {
	options.File, options.Invoked = name, ""
	return Migrate(planning.NewPlanOver(planning.Scope{Env: env, Root: env.Dir}, oneFile(append([]byte{}, data...))), options, keep)
}

// oneFile is the text of whichever file is asked for.
type oneFile []byte

func (f oneFile) Read(string) ([]byte, error) { return f, nil }
func (oneFile) List(string) ([]string, error) { return nil, nil }

// standsAlone is true for a file that no host loads as part of the scope, such as a copy.
func (m *Migration) standsAlone() bool {
	return m.options.File != "" && !slices.Contains(planning.ConfigFiles(m.Scope), m.options.File)
}

func (m *Migration) heals() bool { return m.options.To == 0 && !m.options.KeepPython }

// files are what the plan holds now, in load order. A conversion is judged by the
// scope's own files, so that it ends alike on every machine. Healing must loosen
// no global rule either, so it sees those too.
func (m *Migration) files() ([]migrate.File, error) {
	if file := m.options.File; file != "" {
		data, err := m.Read(file)
		if err == nil && data == nil {
			err = finding.NoSuchFile.At(file, 0, "there is no such file")
		}
		if err != nil || m.standsAlone() {
			return []migrate.File{{Name: file, Data: data}}, err
		}
	}
	lock, err := owned.ReadLock(m.Plan)
	if err != nil {
		return nil, err
	}
	places := m.Scope.Places(permissions.V2)
	if m.options.To == 0 {
		places = m.Scope.Places(permissions.V1)
	}
	files, err := m.filesAt(places)
	for i, file := range files {
		_, ours := lock.Files[planning.Rel(m.Scope, file.Name)]
		files[i].ReadOnly = ours || file.Agent == "" && m.options.File != "" && file.Name != m.options.File
	}
	if global, noHome := planning.GlobalScope(m.Scope.Env); err == nil && noHome == nil && m.heals() && !m.Scope.Global {
		var outer []migrate.File
		outer, err = m.filesAt(global.Places(permissions.V2))
		for i := range outer {
			outer[i].ReadOnly = true
		}
		files = append(outer, files...)
	}
	return files, err
}

func (m *Migration) filesAt(places []opencode.Place) (files []migrate.File, err error) {
	loader := opencode.Loader{Files: m.Plan}
	for _, place := range places {
		for _, layer := range loader.Load([]opencode.Place{place}) {
			file := migrate.File{Name: layer.Path}
			if file.Data, err = m.Read(layer.Path); err != nil {
				return nil, err
			}
			if place.AgentsIn != "" {
				file.Agent = planning.Rel(planning.Scope{Root: place.AgentsIn}, layer.Path)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func (m *Migration) run(files []migrate.File) (result migrate.Result, err error) {
	if m.heals() {
		program := launch.Program
		if m.options.Invoked != "" && len(pythonIn(files)) > 0 {
			if program, err = m.Program(m.options.Invoked); err != nil {
				return result, err
			}
		}
		return migrate.Heal(program, files...)
	}
	result.Files = files
	if m.options.KeepPython {
		result, err = migrate.RenameScripts(files...)
	}
	if err != nil || m.options.To == 0 {
		return result, err
	}
	convert := migrate.Convert
	if m.keep {
		convert = migrate.ConvertKeeping
	}
	converted, err := convert(m.options.To, result.Files...)
	converted.Changed, converted.Notes = converted.Changed || result.Changed, append(result.Notes, converted.Notes...)
	return converted, err
}

// write plans the result. Where the scope has rules of ours, it migrates once more without them.
func (m *Migration) write(result *migrate.Result) error {
	if m.standsAlone() || m.options.To == 0 && m.options.KeepPython {
		return m.save(result.Files)
	}
	state, err := owned.Open(m.Plan)
	if err != nil {
		return err
	}
	if err := liftRules(state); err != nil {
		return err
	}
	files, err := m.files()
	if err != nil {
		return err
	}
	theirs, err := m.run(files)
	if err != nil {
		return err
	}
	if m.heals() {
		result.Notes = theirs.Notes
	}
	if err := m.save(theirs.Files); err != nil || state.IsNew() {
		return err
	}
	return putRulesBack(state, m.options.To)
}

func (m *Migration) save(files []migrate.File) error {
	for _, file := range files {
		if err := m.Write(file.Name, file.Data, "migrated"); err != nil {
			return err
		}
	}
	return nil
}

// liftRules leaves the plan's configs with none of our rules in them.
func liftRules(state *owned.State) error {
	if lifted, err := rules.Remove(state, nil); err != nil || !lifted {
		return err
	}
	for _, config := range state.Layers {
		if err := state.Write(config.Path, config.Bytes(), "servers and rules"); err != nil {
			return err
		}
	}
	return nil
}

// putRulesBack keeps the lock true. to is the form that the configs have now; 0 when that has not changed.
func putRulesBack(state *owned.State, to permissions.Host) error {
	for _, config := range state.Layers {
		if err := state.Reread(config); err != nil {
			return err
		}
	}
	if to != 0 && state.Lock.Choices != nil {
		state.Lock.Choices.Form = to
	}
	steps := len(state.Steps)
	if _, err := rules.Write(roster.Installed(state)); err != nil {
		return err
	}
	// To the user these rules were there all along.
	state.Steps = state.Steps[:steps]
	return state.Save()
}

// pythonIn are the Python servers in the configs that may change.
func pythonIn(files []migrate.File) (found []legacy.Python) {
	for _, file := range files {
		if file.ReadOnly || file.Agent != "" {
			continue
		}
		for _, entry := range opencode.Entries(opencode.ConfigLayer(file.Name, file.Data).Config) {
			if python, ok := legacy.RecogniseEntry(entry); ok {
				found = append(found, python)
			}
		}
	}
	return found
}
