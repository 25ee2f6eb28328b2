package owned

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Save plans the edited configs and the lock. Call it once, last.
func (s *State) Save() error {
	changed, err := s.WriteConfigs()
	if err != nil {
		return err
	}
	for _, config := range changed {
		s.reline(config)
	}
	s.Lock.Config = s.Rel(s.Main.Path)
	s.recordFolders()
	return s.saveLock()
}

// WriteConfigs plans the edited configs alone, which is enough for a plan that is never applied.
func (s *State) WriteConfigs() (changed []*Config, err error) {
	planning.ReportCounts(s.Plan)
	for _, path := range slices.Sorted(maps.Keys(s.configs)) {
		config := s.configs[path]
		data := config.Bytes()
		s.Lock.Configs[s.Rel(path)] = config.record
		if config.record.isEmpty() && s.Settings.Chosen[s.Rel(path)] == nil {
			delete(s.Lock.Configs, s.Rel(path))
		}
		old, err := s.Read(path)
		if err == nil && !planning.SameFile(old, data) {
			changed, err = append(changed, config), s.Write(path, data, "servers and rules")
		}
		if err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// reline moves findings to where their lines will be once the file is written.
func (s *State) reline(config *Config) {
	var lines map[int]int
	for i, f := range s.Findings {
		if f.File == config.Path && f.Line > 0 {
			if lines == nil {
				lines = config.doc.Relined()
			}
			s.Findings[i].Line = lines[f.Line]
		}
	}
}

func (s *State) saveLock() error {
	if s.Lock.isEmpty() {
		return s.Write(s.Scope.LockPath(), nil, lockReason)
	}
	maps.DeleteFunc(s.Settings.PluginWords, func(name, _ string) bool { return s.Lock.Plugins[name].Digest == "" })
	return s.Lock.write(s.Plan)
}

// recordFolders remembers the folders that this plan creates, for as long as something of ours is in them.
func (s *State) recordFolders() {
	kept := slices.Concat(slices.Collect(maps.Keys(s.Lock.Files)), slices.Collect(maps.Keys(s.Lock.Configs)))
	changes := s.Changes()
	if !s.Lock.isEmpty() {
		kept = append(kept, s.Rel(s.Scope.LockPath()))
		changes = append(changes, planning.Change{Path: s.Scope.LockPath(), New: []byte{}})
	}
	needed := map[string]bool{}
	for _, file := range kept {
		for dir := filepath.Dir(planning.Abs(s.Scope, file)); !needed[dir]; dir = filepath.Dir(dir) {
			needed[dir] = true
		}
	}
	folders := planning.MissingFolders(changes)
	for _, folder := range s.Lock.Folders {
		folders = append(folders, planning.Abs(s.Scope, folder))
	}
	s.Lock.Folders = nil
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if _, inside := paths.Within(s.Scope.Root, dir); needed[dir] && (inside || s.Scope.Global) {
			s.Lock.Folders = append(s.Lock.Folders, s.Rel(dir))
		} else {
			s.RemoveIfEmpty(dir)
		}
	}
}

// Reread takes a config from the plan again, after something else has rewritten it there.
func (s *State) Reread(config *Config) error {
	data, err := s.Read(config.Path)
	if err != nil {
		return err
	}
	if config.doc, err = opencode.ParseConfig(config.Path, data); err != nil {
		return err
	}
	config.existed = data != nil
	// The native shelf is ours when it was made for entries on a shelf of ours.
	if flat, known := config.record.Containers[Pointer(opencode.Flat.Path()...)]; known && flat.Scalar == "" {
		config.record.Containers[Pointer(opencode.Native.Path()...)] = containerRecord{}
	}
	return nil
}
