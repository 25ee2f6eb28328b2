package install

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/entries"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/install/rules"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// Uninstall plans to remove what the lock says that Pantheon wrote, and to bring back what it displaced.
// The entries of other hosts must have been taken out, as hosts.Uninstall does.
func Uninstall(plan *Plan) error {
	w, err := Open(plan)
	if err != nil {
		return err
	}
	if w.state.IsNew() {
		w.Report(finding.NotInstalled.At(w.Scope.LockPath(), 0, "does not exist, so Pantheon has nothing to remove here").
			WithFix("--project and --global choose where to look."))
		return nil
	}
	if err := w.revokeAll(); err != nil {
		return err
	}
	w.state.UnchooseAgents()
	if err := w.removeRules(); err != nil {
		return err
	}
	// As stdio entries they have again what they had from the user.
	if _, err := entries.LeaveService(w.state, launch.Program, false); err != nil {
		return err
	}
	for _, config := range w.state.Layers {
		for _, name := range slices.Sorted(maps.Keys(owned.EntriesOf(config))) {
			w.RemoveEntry(name)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(w.Lock.Files)) {
		if err := w.state.RemoveFile(file); err != nil {
			return err
		}
	}
	w.state.Forget()
	roster.ReportDangling(w.state, w.earlier)
	w.reportData()
	return w.Save()
}

// removeRules leaves an edited agent its own rules: without them it could do more than before.
func (w *Workspace) removeRules() error {
	released := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(w.Lock.Agents)) {
		file := w.state.CopyPath(name)
		if data, _ := w.Read(file); data == nil || len(w.Lock.Agents[name].Own) == 0 || w.state.IsUntouched(file) {
			continue
		}
		released[name] = true
		w.Report(finding.RulesKept.At(w.state.Main.Path, 0, "keeps "+name+"'s rules for the host's own tools, since its file stays"))
	}
	removed, err := rules.Remove(w.state, released)
	if removed {
		w.Did("removed", "Pantheon's rules")
	}
	return err
}

func (w *Workspace) reportData() {
	places := []string{filepath.Join(w.Scope.Root, ".pantheon"), planning.HostPath(w.Scope, ".pantheon")}
	if data, err := w.Scope.Env.Data(); err == nil {
		places = append(places, filepath.Join(data, "memory"), filepath.Join(data, "persistence"), filepath.Join(data, "exports"))
	}
	var kept []string
	for _, place := range places {
		if paths.Exists(place) {
			kept = append(kept, w.Scope.Env.Short(place))
		}
	}
	if len(kept) > 0 {
		w.Report(finding.DataKept.New("your memories, checkpoints, scripts and agent sources stay in " + phrase.List(kept)))
	}
}
