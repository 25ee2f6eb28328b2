package roster

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/frontmatter"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// ReportBehind names the installed copies whose source says something else by now. Call it before WriteCopies.
func (r *Roster) ReportBehind() {
	var behind []string
	for _, agent := range r.Agents {
		switch file := r.CopyPath(agent.Name); {
		case agent.Err() != nil || !r.IsBehind(file, agent.copyText):
		case !agent.Leads && r.sameOwnPart(file, agent): // only its grants have changed, which is drift
		case agent.Edited:
			r.Report(finding.AgentOutdated.At(file, 0, "has your edits, and its source has changed since").WithFix("Move your edits to the source, remove this file and install again."))
		default:
			behind = append(behind, file)
		}
	}
	if len(behind) > 0 {
		r.Report(finding.AgentOutdated.At(behind[0], 0, "is older than its source"+phrase.Alike(len(behind)-1)))
	}
}

func (r *Roster) sameOwnPart(file string, agent *Agent) bool {
	data, _ := r.Read(file) // IsBehind has read it
	return owned.SameWords(file, ownPart(data), ownPart(agent.copyText))
}

// ReportSent warns once of the files that OpenCode 1 reads with their mcp_tools.
func (r *Roster) ReportSent() {
	sent := slices.DeleteFunc(slices.Clone(r.Agents), func(a *Agent) bool { return !a.sendsList })
	if len(sent) == 0 || !r.Form().ReadBy(permissions.V1) {
		return
	}
	folder := cmp.Or(SourceFolder(r.State), filepath.Join(r.Scope.Root, ".pantheon"))
	r.Report(finding.AllowlistSent.At(sent[0].File, 0, "OpenCode 1 sends its "+allowlist.Key+" to the model provider with every request"+phrase.Alike(len(sent)-1)).
		WithFix("Move the file to " + r.Scope.Env.Short(filepath.Join(folder, "agents")) + " and install: the installed copy has no " + allowlist.Key + "."))
}

// ReportDangling names the user's settings that are left pointing at one of the earlier agents whose file is gone.
func ReportDangling(state *owned.State, earlier map[string]owned.AgentRecord) {
	gone := map[string]bool{}
	for name, record := range earlier {
		if _, stays := state.Lock.Agents[name]; !stays && record.Origin != owned.InPlace {
			data, _ := state.Read(state.CopyPath(name))
			gone[name] = data == nil
		}
	}
	if len(gone) == 0 {
		return
	}
	check := func(file, what string, member *jsonc.Item, so string) {
		if member != nil && gone[member.Value.Text()] {
			state.Report(finding.LeftDangling.Atf(file, member.Line(), "%s names %s, which is gone%s", what, member.Value.Text(), so))
		}
	}
	for _, config := range state.Layers {
		root := config.Root()
		check(config.Path, "default_agent", root.Member("default_agent"), "; OpenCode 1 then fails every prompt")
		for _, command := range slices.Concat(root.Get("command").Members(), root.Get("commands").Members()) {
			check(config.Path, "the command "+command.Key(), command.Value.Member("agent"), "")
		}
		for _, holder := range opencode.Holders {
			for _, agent := range root.Get(holder.Key).Members() {
				if gone[agent.Key()] && !owned.MadeByUs(config, holder.Key, agent.Key()) && !agent.Value.Get(holder.Form.SwitchKey).Is(true) {
					state.Report(finding.LeftDangling.At(config.Path, agent.Line(), "your settings for "+agent.Key()+" stay, and now make an agent without its prompt and limits"))
				}
			}
		}
	}
	for _, folder := range []string{"command", "commands"} {
		names, _ := state.List(planning.HostPath(state.Scope, folder))
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return !isAgentFile(name) }) {
			file := planning.HostPath(state.Scope, folder+"/"+name)
			data, _ := state.Read(file)
			if doc, err := frontmatter.Parse(data); err == nil {
				check(file, "this command", doc.Fields.Member("agent"), "")
			}
		}
	}
}
