package install

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Workspace is a scope opened for changes that can be undone: each is noted in
// its Lock. Nothing reaches the plan's configs and lock until Save.
type Workspace struct {
	*Plan
	Lock *Lock
	// Agents and Drift are set by RefreshAgents and RefreshRules.
	Agents []*Agent
	Drift  []Drift

	configs map[string]*Config
	layers  []*Config // the OpenCode configs that exist, in load order
	main    *Config
	loader  opencode.Loader
	pinned  bool
	// released are agents that are no longer ours, and keep their own rules.
	released map[string]bool
	// earlier are the agents as the install before this one left them.
	earlier map[string]agentRecord
}

// Open reads a scope's lock and OpenCode configs. It refuses one that cannot be parsed.
func Open(plan *Plan) (*Workspace, error) {
	lock, err := readLock(plan)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Plan: plan, Lock: lock, configs: map[string]*Config{}, loader: opencode.Loader{Files: plan}}
	for _, file := range planning.ConfigFiles(plan.Scope) {
		config, err := w.Config(file)
		if err != nil {
			return nil, err
		}
		if config.existed {
			w.layers = append(w.layers, config)
		}
	}
	if len(w.layers) == 0 {
		w.layers = []*Config{w.configs[planning.ConfigFiles(plan.Scope)[0]]}
	}
	w.followRename()
	w.main = w.chooseMain()
	return w, nil
}

// followRename gives the record of a config that is gone to the one that has its entries or
// rules now, as after opencode.json became opencode.jsonc. Otherwise our rules would pass for the user's.
func (w *Workspace) followRename() {
	old, record := w.configs[planning.Abs(w.Scope, w.Lock.Config)], w.Lock.Configs[w.Lock.Config]
	if old == nil || old.existed || record == nil {
		return
	}
	for _, config := range slices.Backward(w.layers) {
		if config.existed && config.record.isEmpty() && config.holdsSomeOf(record) {
			record.prepare()
			config.record, w.Lock.Config = record, planning.Rel(w.Scope, config.Path)
			return
		}
	}
}

// chooseMain prefers the file in use, then one with Pantheon's entries, then the one that the hosts let win.
func (w *Workspace) chooseMain() *Config {
	for _, wanted := range []func(*Config) bool{
		func(c *Config) bool { return planning.Rel(w.Scope, c.Path) == w.Lock.Config },
		(*Config).holdsPantheon,
	} {
		for _, config := range slices.Backward(w.layers) {
			if wanted(config) {
				return config
			}
		}
	}
	return w.layers[len(w.layers)-1]
}

// Main is the config that takes new entries and rules.
func (w *Workspace) Main() *Config { return w.main }

// Config opens a JSONC file, which need not exist yet.
func (w *Workspace) Config(path string) (*Config, error) {
	if config := w.configs[path]; config != nil {
		return config, nil
	}
	data, err := w.Read(path)
	if err != nil {
		return nil, err
	}
	doc, err := opencode.ParseConfig(path, data)
	if err != nil {
		return nil, err
	}
	record := w.Lock.Configs[planning.Rel(w.Scope, path)]
	if record == nil || data == nil {
		record = &configRecord{}
	}
	record.prepare()
	config := &Config{Path: path, doc: doc, record: record, existed: data != nil, schema: slices.Contains(planning.ConfigFiles(w.Scope), path)}
	w.configs[path] = config
	return config, nil
}

// Save plans the edited configs and the lock. Call it once, last.
func (w *Workspace) Save() error {
	planning.ReportCounts(w.Plan)
	for _, path := range slices.Sorted(maps.Keys(w.configs)) {
		if err := w.saveConfig(w.configs[path]); err != nil {
			return err
		}
	}
	if w.pinned {
		return nil // a check is never applied
	}
	w.Lock.Config = planning.Rel(w.Scope, w.main.Path)
	w.recordFolders()
	return w.saveLock()
}

func (w *Workspace) saveConfig(config *Config) error {
	data := config.finish()
	w.Lock.Configs[planning.Rel(w.Scope, config.Path)] = config.record
	if config.record.isEmpty() {
		delete(w.Lock.Configs, planning.Rel(w.Scope, config.Path))
	}
	old, err := w.Read(config.Path)
	if err != nil || planning.SameFile(old, data) {
		return err
	}
	if !w.pinned {
		w.reline(config)
	}
	return w.Write(config.Path, data, "servers and rules")
}

// reline moves findings to where their lines will be once the file is written.
func (w *Workspace) reline(config *Config) {
	var lines map[int]int
	for i, f := range w.Findings {
		if f.File == config.Path && f.Line > 0 {
			if lines == nil {
				lines = config.doc.Relined()
			}
			w.Findings[i].Line = lines[f.Line]
		}
	}
}

func (w *Workspace) saveLock() error {
	const reason = "the record of what Pantheon wrote"
	if w.Lock.isEmpty() {
		return w.Write(w.Scope.LockPath(), nil, reason)
	}
	data, err := w.Lock.bytes()
	if err != nil {
		return err
	}
	if old, err := w.Read(w.Scope.LockPath()); err != nil || sameText(old, data) {
		return err
	}
	return w.Write(w.Scope.LockPath(), data, reason)
}

// recordFolders remembers the folders that this plan creates, for as long as something of ours is in them.
func (w *Workspace) recordFolders() {
	kept := slices.Concat(slices.Collect(maps.Keys(w.Lock.Files)), slices.Collect(maps.Keys(w.Lock.Configs)))
	changes := w.Changes()
	if !w.Lock.isEmpty() {
		kept = append(kept, planning.Rel(w.Scope, w.Scope.LockPath()))
		changes = append(changes, Change{Path: w.Scope.LockPath(), New: []byte{}})
	}
	needed := map[string]bool{}
	for _, file := range kept {
		for dir := filepath.Dir(planning.Abs(w.Scope, file)); !needed[dir]; dir = filepath.Dir(dir) {
			needed[dir] = true
		}
	}
	folders := planning.MissingFolders(changes)
	for _, folder := range w.Lock.Folders {
		folders = append(folders, planning.Abs(w.Scope, folder))
	}
	w.Lock.Folders = nil
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if _, inside := paths.Within(w.Scope.Root, dir); needed[dir] && (inside || w.Scope.Global) {
			w.Lock.Folders = append(w.Lock.Folders, planning.Rel(w.Scope, dir))
		} else {
			w.RemoveIfEmpty(dir)
		}
	}
}
