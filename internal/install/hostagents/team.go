package hostagents

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/install/policy"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/install/roster"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// team is what a scope's own files give OpenCode 2, which reads either form of rules. It is the same on every machine.
type team struct {
	*reach.Team
	members []member
	// skills and commands are named from their folders.
	skills, commands []owned.File
	policy           *policy.Policy
	settings         *owned.Settings
	// problems are those of the sources, where no install for OpenCode tells of them.
	problems []finding.Finding
}

type member struct {
	name, description, prompt, model string
	primary                          bool
	steps                            int
	allowlist                        allowlist.List
}

func readTeam(plan *install.Plan) (*team, error) {
	state, err := owned.Open(plan)
	if err != nil {
		return nil, err
	}
	t := &team{}
	if state.Lock.Choices == nil || lacksFiles(state) {
		w, err := standIn(plan, install.Options{})
		if err != nil {
			return nil, err
		}
		t.problems = slices.DeleteFunc(w.Findings, func(f finding.Finding) bool {
			inSource := f.File != "" && slices.ContainsFunc(w.Agents, func(a *install.Agent) bool { return a.File == f.File })
			return !f.Is(finding.PolicyBreach) && (!inSource || f.Severity != finding.Error)
		})
		if state, err = owned.Open(w.Plan); err != nil {
			return nil, err
		}
	}
	if t.policy, err = policy.Load(state.Plan, state.Scope.Root); err != nil {
		return nil, err
	}
	t.Team, t.settings = reach.New(state.Loader.ResolvePlaces(permissions.V2, state.Scope.Places(permissions.V2))), state.Settings
	t.Toolset = state.Choices().Toolset
	for _, name := range slices.Sorted(maps.Keys(state.Lock.Agents)) {
		// A plugin's agents are that plugin's to bring to another host.
		if record := state.Lock.Agents[name]; record.Origin != owned.Plugin && t.Agents[name] != nil && !state.Disables(name) {
			t.addMember(name, record.Allowlist)
		}
	}
	return t, t.readPack(state)
}

// lacksFiles reports whether part of the install is gone, as in a clone that ignores the copies. That part has not left the team.
func lacksFiles(state *owned.State) bool {
	for rel := range state.Lock.Files {
		if data, _ := state.Read(planning.Abs(state.Scope, rel)); data == nil {
			return true
		}
	}
	return false
}

func (t *team) addMember(name string, list allowlist.List) {
	m := member{name: name, description: cmp.Or(phrase.OneLine(t.TextOf(name, "description")), name), model: t.TextOf(name, "model"),
		primary: t.Agents[name].Mode == "primary", allowlist: list}
	var file *opencode.AgentFile
	for _, layer := range t.Layers {
		var fields *jsonc.Node
		for _, holder := range opencode.Holders {
			fields = cmp.Or(layer.Config.Get(holder.Key, name), fields)
		}
		if layer.Agent != nil && layer.Agent.Name == name && layer.Agent.Document != nil {
			file, fields = layer.Agent, layer.Agent.Fields
		}
		m.steps = cmp.Or(int(cmp.Or(fields.Get("steps"), fields.Get("maxSteps")).Float()), m.steps)
	}
	if file != nil {
		m.prompt = strings.TrimSpace(strings.ReplaceAll(file.Body, "\r\n", "\n"))
		t.members = append(t.members, m)
	}
}

func (t *team) readPack(state *owned.State) error {
	guard, planned := links.NewGuard(state.Scope.Env, state.Scope.Root), map[string]fs.FileMode{}
	for _, change := range state.Changes() {
		planned[change.Path] = change.Mode
	}
	for _, path := range roster.PackFiles(state) {
		data, err := state.Read(path)
		if err != nil {
			return err
		}
		// A repository's link must not bring a private file into the work tree.
		if _, err := guard.Check(path); err != nil && !state.Scope.Global {
			return err
		}
		mode := planned[path]
		if info, err := os.Stat(path); err == nil {
			mode = info.Mode()
		}
		kind, name, _ := strings.Cut(planning.Rel(planning.Scope{Root: state.Scope.HostDir()}, path), "/")
		file := owned.File{Path: name, Data: data, Mode: 0o644}
		if mode&0o100 != 0 {
			file.Mode = 0o755
		}
		switch {
		case data == nil:
		case kind == "skills":
			t.skills = append(t.skills, file)
		case kind == "commands":
			t.commands = append(t.commands, file)
		}
	}
	return nil
}
