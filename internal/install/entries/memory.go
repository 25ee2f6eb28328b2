package entries

import (
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
)

// ChooseMemory gives a first install memories by project. One that has had a memory server keeps what that does.
func ChooseMemory(state *owned.State, first bool) {
	if state.Settings.Memory != "" || state.Lock.Choices.NoMCP {
		return
	}
	for _, entry := range state.Entries(tool.Server{Name: "memory"}.Key()) {
		command, _ := launch.Parse(entry.Command())
		if chosen := command.Flag(launch.Memory); chosen == tool.ProjectMemory || chosen == tool.SharedMemory {
			state.Settings.Memory = chosen
			return
		}
		first = first && entry.Command() == nil
	}
	if !first {
		state.Report(finding.MemoryShared.New("memories are shared by all projects, and nothing is recalled unasked"))
		return
	}
	state.Settings.Memory = tool.ProjectMemory
	state.Report(finding.MemoryByProject.New("each project has its own memories, and agents get a digest of them"))
}
