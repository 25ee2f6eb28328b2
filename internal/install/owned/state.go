// Package owned knows what Pantheon wrote in a scope, and takes it back.
//
// Package install has released Lock, Config and Entry, so what it did not export is not a method of theirs.
package owned

import (
	"cmp"
	"slices"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// State is a scope opened for changes that can be undone: each is noted in
// its Lock. Nothing reaches the plan's configs and lock until Save.
type State struct {
	*planning.Plan
	Lock     *Lock
	Settings *Settings
	// Layers are the OpenCode configs that exist, in load order. Main takes new entries and rules.
	Layers []*Config
	Main   *Config
	Loader opencode.Loader
	// Lifted has each agent whose rules this run took out, with those that were the user's before Pantheon came.
	Lifted map[string]permissions.Rules

	configs map[string]*Config
	filesIn string // the folder from which Lock.Files are named, if not the scope's root
}

// Open reads a scope's lock and OpenCode configs. It refuses one that cannot be parsed.
func Open(plan *planning.Plan) (*State, error) {
	lock, err := ReadLock(plan)
	if err != nil {
		return nil, err
	}
	s := &State{Plan: plan, Lock: lock, Settings: &lock.settings, configs: map[string]*Config{}, Loader: opencode.Loader{Files: plan}}
	for _, file := range planning.ConfigFiles(plan.Scope) {
		config, err := s.Config(file)
		if err != nil {
			return nil, err
		}
		if config.existed {
			s.Layers = append(s.Layers, config)
		}
	}
	if len(s.Layers) == 0 {
		s.Layers = []*Config{s.configs[planning.ConfigFiles(plan.Scope)[0]]}
	}
	s.followRename()
	s.Main = s.chooseMain()
	return s, nil
}

// followRename gives the record of a config that is gone to the one that has its entries or
// rules now, as after opencode.json became opencode.jsonc. Otherwise our rules would pass for the user's.
func (s *State) followRename() {
	old, record := s.configs[planning.Abs(s.Scope, s.Lock.Config)], s.Lock.Configs[s.Lock.Config]
	if old == nil || old.existed || record == nil {
		return
	}
	for _, config := range slices.Backward(s.Layers) {
		if config.existed && config.record.isEmpty() && config.holdsSomeOf(record) {
			record.prepare()
			config.record, s.Lock.Config = record, s.Rel(config.Path)
			return
		}
	}
}

// chooseMain prefers the file in use, then one with Pantheon's entries, then the one that the hosts let win.
func (s *State) chooseMain() *Config {
	for _, wanted := range []func(*Config) bool{
		func(c *Config) bool { return s.Rel(c.Path) == s.Lock.Config },
		(*Config).holdsPantheon,
	} {
		for _, config := range slices.Backward(s.Layers) {
			if wanted(config) {
				return config
			}
		}
	}
	return s.Layers[len(s.Layers)-1]
}

// Config opens a JSONC file, which need not exist yet.
func (s *State) Config(path string) (*Config, error) {
	if config := s.configs[path]; config != nil {
		return config, nil
	}
	data, err := s.Read(path)
	if err != nil {
		return nil, err
	}
	doc, err := opencode.ParseConfig(path, data)
	if err != nil {
		return nil, err
	}
	record := s.Lock.Configs[s.Rel(path)]
	if record == nil || data == nil {
		record = &configRecord{}
	}
	record.prepare()
	config := &Config{Path: path, doc: doc, record: record, existed: data != nil, schema: slices.Contains(planning.ConfigFiles(s.Scope), path)}
	s.configs[path] = config
	return config, nil
}

// Opened is the config at a path if it is the scope's, else nil.
func (s *State) Opened(path string) *Config { return s.configs[path] }

// Choices are the zero ones before a first install.
func (s *State) Choices() Choices { return s.Lock.choices() }

// IsNew reports whether the lock records nothing.
func (s *State) IsNew() bool { return s.Lock.isEmpty() }

// Form is the one in which the main config takes new rules.
func (s *State) Form() *opencode.Form {
	return cmp.Or(opencode.FormOf(s.Choices().Form), opencode.FormIn(s.Main.Root()))
}

// Rel spells a path as the lock does.
func (s *State) Rel(path string) string { return planning.Rel(s.origin(), path) }

func (s *State) origin() planning.Scope { return planning.Scope{Root: cmp.Or(s.filesIn, s.Scope.Root)} }

// HasTeamElsewhere reports whether other hosts have the scope's team, and OpenCode does not.
func (s *State) HasTeamElsewhere() bool { return s.Lock.Choices == nil && s.Settings.Team != nil }

// CopyPath is where an agent is installed.
func (s *State) CopyPath(agent string) string {
	return planning.HostPath(s.Scope, "agents/"+agent+".md")
}

// Disables reports whether the last word of the scope's configs switches an agent off.
func (s *State) Disables(agent string) (off bool) {
	for _, config := range s.Layers {
		for _, holder := range opencode.Holders {
			if value := config.Root().Get(holder.Key, agent, holder.Form.SwitchKey); value != nil {
				off = value.Is(true)
			}
		}
	}
	return off
}

// Alone is what each host makes of the scope's own files, which is the same on every machine.
func (s *State) Alone() (setups opencode.Table) {
	for _, host := range opencode.Hosts() {
		setups = append(setups, s.Loader.ResolvePlaces(host, s.Scope.Places(host)))
	}
	return setups
}

// OnMachine also takes in this machine's other layers.
func (s *State) OnMachine() (setups opencode.Table) {
	env := s.Scope.Env
	if env.Dir = s.Scope.Root; s.Scope.Global {
		// With the second set, V2 would not read the global folder at all; the review says that once.
		env = env.With("OPENCODE_DISABLE_PROJECT_CONFIG=1").With("OPENCODE_CONFIG_DIR=")
	}
	for _, host := range opencode.Hosts() {
		setups = append(setups, s.Loader.ResolvePlaces(host, opencode.Places(host, env)))
	}
	return setups
}
