package hostagents

import (
	"maps"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// standIn is the install that OpenCode would get, in a plan that is never applied.
func standIn(plan *install.Plan, options install.Options) (*install.Workspace, error) {
	settings, _, err := owned.SettingsOf(plan)
	if err != nil {
		return nil, err
	}
	if folder, _ := roster.PackFolder(plan.Scope.Env, settings.PackCommit); settings.PackCommit != "" && !paths.IsDir(folder) {
		return nil, finding.PackMissing.At(plan.Scope.LockPath(), 0, "pins a pack that this machine has not fetched").
			WithFix("Run `pantheon install --with-agents` with your --host.")
	}
	return install.Install(planning.NewPlanOver(plan.Scope, plan), install.Options{Builtin: options.Builtin, Pack: options.Pack, Toolset: options.Toolset, NoMCP: new(true)})
}

func chooseTeam(plan *install.Plan, options install.Options) (*owned.Choices, error) {
	w, err := standIn(plan, options)
	if err != nil {
		return nil, err
	}
	for _, f := range w.Findings {
		if f.Is(finding.BuiltinOff) && len(owned.HostAgentsOf(plan)) == 0 {
			plan.Report(f)
		}
	}
	return &owned.Choices{Builtin: w.Lock.Choices.Builtin, Pack: w.Lock.Choices.Pack, Toolset: w.Lock.Choices.Toolset}, nil
}

// AsIfInstalled makes a change that needs an installed team. Where only other hosts have
// one, the agents are installed for its duration, and what it does to sources and settings stays.
func AsIfInstalled(state *owned.State, change func(*owned.State) error) error {
	if !state.HasTeamElsewhere() {
		return change(state)
	}
	agents, files, release := maps.Clone(state.Lock.Agents), maps.Clone(state.Lock.Files), state.Settings.BuiltinRelease
	state.Lock.Choices = new(state.Choices())
	team, err := roster.Load(state, roster.Options{})
	if err != nil {
		return err
	}
	for _, agent := range team.Agents {
		if agent.Managed {
			state.Lock.Agents[agent.Name] = agent.Record()
		}
	}
	if err := team.WriteCopies(); err != nil {
		return err
	}
	if err := change(state); err != nil {
		return err
	}
	for _, c := range state.Changes() {
		_, was := files[state.Rel(c.Path)]
		if _, is := state.Lock.Files[state.Rel(c.Path)]; is && !was {
			if err := state.Write(c.Path, c.Old, c.Reason); err != nil {
				return err
			}
		}
	}
	keepOnly(state.Lock.Files, files)
	keepOnly(state.Lock.Agents, agents)
	state.Lock.Choices, state.Settings.BuiltinRelease = nil, release
	planning.ForgetCounts(state.Plan)
	return nil
}

func keepOnly[V any](now, before map[string]V) {
	maps.DeleteFunc(now, func(key string, _ V) bool {
		_, was := before[key]
		return !was
	})
}
