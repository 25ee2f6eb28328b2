package entries

import (
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/catalog"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/legacy"
)

// ReportHidden names what the user's global entries say and a project's own entries hide.
func ReportHidden(state, global *owned.State) {
	for _, server := range catalog.Servers() {
		if !slices.ContainsFunc(named(state, server.Key()), located.servesPantheon) {
			continue
		}
		for _, entry := range named(global, server.Key()) {
			_, python := legacy.RecogniseEntry(entry.Entry)
			hidden := func(so string) {
				state.Report(finding.HidesGlobal.At(entry.Config.Path, entry.Line(), "in this project, "+server.Key()+" has its own entry, "+so))
			}
			switch {
			case !entry.Shelf.IsRead():
			case entry.Off():
				hidden("so this switch does not turn it off")
			case entry.Value.Get("environment").Len() > 0:
				hidden("to which OpenCode 2 does not give this environment")
			case entry.isForeign() || entry.servesPantheon() && len(launch.Command{Arguments: entry.arguments()}.With(launch.Memory, "").Arguments) > 0:
				hidden("so this command is not used")
			case python:
				state.Report(finding.GlobalPython.At(entry.Config.Path, 0, "still has the Python servers, and OpenCode 1 mixes their settings into the project's"))
			}
		}
	}
}

// ReportPythonElsewhere finds the Python servers in a config that the host loads and no install edits,
// such as ~/.opencode/opencode.json. Their entries replace ours, or lend them their settings.
func ReportPythonElsewhere(state *owned.State, setup *opencode.Setup) {
	edited := planning.ConfigFiles(state.Scope)
	if global, err := planning.GlobalScope(state.Scope.Env); err == nil {
		edited = append(edited, planning.ConfigFiles(global)...)
	}
	for _, layer := range setup.Layers {
		stale := slices.ContainsFunc(opencode.Entries(layer.Config), func(e opencode.Entry) bool {
			_, python := legacy.RecogniseEntry(e)
			return python && e.Shelf.IsRead()
		})
		if stale && !slices.Contains(edited, layer.Path) {
			state.Report(finding.OtherPython.At(layer.Path, 0, "still has the Python servers, and OpenCode loads it too"))
		}
	}
}
