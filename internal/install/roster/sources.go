package roster

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/allowlist"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/pack"
)

// DefaultFolder is where the scope's own agents are written by default, or "".
func DefaultFolder(s planning.Scope, files opencode.Files) string {
	own := filepath.Join(s.Root, ".pantheon")
	// One that cannot be read must stop the install: taken for none, its agents would give way to the built-in ones.
	if names, err := files.List(filepath.Join(own, "agents")); len(names) > 0 || err != nil {
		return own
	}
	// Many projects have a src/agents; only a checkout of the original declares mcp_tools there.
	checkout := filepath.Join(s.Root, "src")
	names, _ := files.List(filepath.Join(checkout, "agents"))
	for _, name := range names {
		if !isAgentFile(name) {
			continue
		}
		if data, _ := files.Read(filepath.Join(checkout, "agents", name)); allowlist.IsMentioned(data) {
			return checkout
		}
	}
	return ""
}

// isAgentFile passes over the hidden files that editors and macOS leave.
func isAgentFile(name string) bool {
	return strings.EqualFold(path.Ext(name), ".md") && !strings.HasPrefix(path.Base(name), ".")
}

// SourceFolder holds the scope's own agents/, skills/, commands/ and routing.yml; "" when there is none.
func SourceFolder(state *owned.State) string {
	if named := state.Choices().Pack; named != "" && state.Settings.PackCommit == "" {
		return planning.Abs(state.Scope, named)
	}
	return DefaultFolder(state.Scope, state.Plan)
}

// builtinAgent is nil for a name that the pack lacks.
func (r *Roster) builtinAgent(name string) *Agent {
	if parsed := builtinSources()[name]; parsed != nil {
		return r.sourceAgent(name, "", owned.Builtin, parsed())
	}
	return nil
}

var builtinSources = sync.OnceValue(func() map[string]func() source {
	all := map[string]func() source{}
	for _, name := range BuiltinNames() {
		all[name] = sync.OnceValue(func() source { return parseSource(name, BuiltinText(name)) })
	}
	return all
})

// ReadAhead parses the built-in agents on another core, while the caller reads the scope.
func ReadAhead() {
	go func() {
		for _, name := range slices.Backward(BuiltinNames()) {
			builtinSources()[name]()
		}
	}()
}

// BuiltinText is nil for a name that the pack lacks.
func BuiltinText(name string) []byte {
	data, _ := fs.ReadFile(pack.FS(), "agents/"+name+".md")
	return data
}

// PackText is an agent's file in the scope's git pack, or else in the built-in one; nil for neither.
func PackText(state *owned.State, name string) []byte {
	if folder := remoteFolder(state); folder != "" && fs.ValidPath(name) {
		if data, _ := state.Read(filepath.Join(folder, "agents", filepath.FromSlash(name)+".md")); data != nil {
			return data
		}
	}
	if state.Lock.Agents[name].Origin == owned.Remote {
		return nil
	}
	return BuiltinText(name)
}

// SourceFile is where an agent of the user's own is written.
func SourceFile(state *owned.State, name string) string {
	return filepath.Join(cmp.Or(SourceFolder(state), filepath.Join(state.Scope.Root, ".pantheon")), "agents", name+".md")
}

// BuiltinNames are those of the pack's agents.
func BuiltinNames() (names []string) {
	files, _ := fs.Glob(pack.FS(), "agents/*.md") // the pattern is valid
	for _, file := range files {
		names = append(names, agentName(path.Base(file)))
	}
	return names
}

func (r *Roster) recordedAgents(origin owned.Origin) (agents []*Agent) {
	for name, record := range r.Lock.Agents {
		if record.Origin == origin {
			agents = append(agents, r.recordedAgent(name))
		}
	}
	return agents
}

// remoteAgents are those of the lock on a machine that has not fetched the pack.
func (r *Roster) remoteAgents() ([]*Agent, error) {
	folder := remoteFolder(r.State)
	if folder == "" && r.Settings.PackCommit != "" {
		return r.recordedAgents(owned.Remote), nil
	}
	agents, err := r.agentsIn(folder, owned.Remote, true)
	for _, agent := range agents {
		agent.File = "" // the cache is nobody's to edit
	}
	return agents, err
}

func (r *Roster) sourceAgents() ([]*Agent, error) {
	return r.agentsIn(SourceFolder(r.State), owned.Source, r.Choices().Pack != "" && r.Settings.PackCommit == "")
}

func (r *Roster) agentsIn(folder string, origin owned.Origin, named bool) (agents []*Agent, err error) {
	if folder == "" {
		return nil, nil
	}
	names, err := r.List(filepath.Join(folder, "agents"))
	names = slices.DeleteFunc(names, func(name string) bool { return !isAgentFile(name) })
	if err == nil && len(names) == 0 && named {
		err = finding.PackMissing.At(folder, 0, "the pack has no agents/*.md")
	}
	fileOf := map[string]string{}
	for _, name := range names {
		file := filepath.Join(folder, "agents", filepath.FromSlash(name))
		if twin, taken := fileOf[agentName(name)]; taken {
			r.Report(finding.AgentTwice.At(twin, 0, "is not used, since "+name+" is the agent "+agentName(name)+" too"))
		}
		fileOf[agentName(name)] = file
		data, err := r.Read(file)
		if err != nil {
			agents = append(agents, r.unreadableAgent(agentName(name), file, origin, opencode.FrontmatterProblem(file, err)))
		} else if agent := r.sourceAgent(agentName(name), file, origin, parseSource(agentName(name), data)); agent != nil && data != nil {
			agents = append(agents, agent)
		}
	}
	return agents, err
}

// agentName also drops the .agent that the oldest packs put in file names.
func agentName(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(file, path.Ext(file)), ".agent")
}

// hostAgents are the files in the host's agent folders, but for our untouched copies.
func (r *Roster) hostAgents() (agents []*Agent, err error) {
	for _, layer := range r.Loader.Load([]opencode.Place{{AgentsIn: r.Scope.HostDir()}}) {
		var problem finding.Finding
		switch {
		case layer.Agent == nil && errors.As(layer.Err, &problem):
			return nil, problem
		case !r.IsUntouched(layer.Path):
			agents = append(agents, r.hostAgent(layer))
		}
	}
	return agents, nil
}
