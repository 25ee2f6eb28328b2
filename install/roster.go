package install

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/opencode/pack"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/permissions"
)

// roster is a scope's agents by name, with what choosing between their files found.
type roster struct {
	agents map[string]*Agent
	// released are installed agents whose source is gone and whose copy the user has edited.
	released map[string]bool
	// replaced are the user's files that make way for built-in agents.
	replaced []string
}

// rosterOptions are for the run, and not remembered.
type rosterOptions struct {
	// chooseBuiltin turns the pack on unless an agent declares mcp_tools.
	chooseBuiltin bool
	// replace lets a built-in agent replace the user's file of its name.
	replace bool
}

func (w *Workspace) copyPath(agent string) string {
	return planning.HostPath(w.Scope, "agents/"+agent+".md")
}

// RefreshAgents reads the agents' files again, and brings their copies and rules up to date.
func (w *Workspace) RefreshAgents() error {
	return w.refreshAgents(rosterOptions{}, func() error { return nil })
}

func (w *Workspace) refreshAgents(options rosterOptions, beforeRules func() error) error {
	r, err := w.loadRoster(options)
	if err != nil {
		return err
	}
	for _, agent := range w.Agents {
		w.Report(agent.findings...)
	}
	if err := w.writeCopies(r); err != nil {
		return err
	}
	if err := beforeRules(); err != nil {
		return err
	}
	return w.writeRules(r.released)
}

// loadRoster sets w.Agents, and changes no file.
func (w *Workspace) loadRoster(options rosterOptions) (*roster, error) {
	sources, err := w.sourceAgents()
	if err != nil {
		return nil, err
	}
	inHost, err := w.hostAgents()
	if err != nil {
		return nil, err
	}
	if options.chooseBuiltin {
		w.Lock.Choices.Builtin = !slices.ContainsFunc(slices.Concat(sources, inHost), func(a *Agent) bool { return a.declares })
	}
	r := &roster{agents: map[string]*Agent{}, released: map[string]bool{}}
	for _, agent := range slices.Concat(w.recordedAgents(Plugin), w.builtinAgents(), sources) {
		r.agents[agent.Name] = agent
	}
	for _, theirs := range inHost {
		w.meet(r, theirs, options.replace)
	}
	w.Agents = nil
	for _, name := range slices.Sorted(maps.Keys(r.agents)) {
		w.Agents = append(w.Agents, r.agents[name])
		w.findShadowed(r.agents[name])
		r.agents[name].Disabled = w.disables(name)
	}
	return r, nil
}

// disables reports whether the last word of the scope's configs switches an agent off.
func (w *Workspace) disables(agent string) (off bool) {
	for _, config := range w.layers {
		for _, holder := range agentKeys {
			key := "disable"
			if holder.form == permissions.V2 {
				key = "disabled"
			}
			if value := config.Root().Get(holder.key, agent, key); value != nil {
				off = value.Is(true)
			}
		}
	}
	return off
}

// meet settles a name between a file in the host's folder and the agent that we would install.
func (w *Workspace) meet(r *roster, theirs *Agent, replace bool) {
	ours := r.agents[theirs.Name]
	if ours != nil && ours.Origin == InPlace {
		ours = nil
	}
	isCopy := theirs.File == w.copyPath(theirs.Name)
	_, wasOurs := w.Lock.Files[planning.Rel(w.Scope, theirs.File)]
	data, _ := w.Read(theirs.File)
	switch {
	case ours != nil && isCopy && sameText(data, ours.copyText):
	case ours != nil && ours.Origin == Builtin && replace:
		r.replaced = append(r.replaced, theirs.File)
	case ours != nil && isCopy && wasOurs:
		w.keepEdits(ours, theirs, data)
	default:
		if ours != nil && !theirs.declares {
			theirs.findings = append(theirs.findings, finding.AgentKept.At(theirs.File, 0,
				"is yours and declares no "+allowlistKey+", so Pantheon's "+ours.Name+" is not installed"))
		}
		_, installed := w.Lock.Agents[theirs.Name]
		r.agents[theirs.Name], r.released[theirs.Name] = theirs, installed && wasOurs
	}
}

// keepEdits lets an edited copy keep its text, and whatever it declares itself.
func (w *Workspace) keepEdits(ours, edited *Agent, data []byte) {
	ours.Edited, ours.alias = true, ""
	ours.findings = append(ours.findings, edited.findings...)
	if edited.declares {
		ours.File, ours.Allowlist = edited.File, edited.Allowlist
		ours.Prompt, ours.PromptLine = edited.Prompt, edited.PromptLine
	}
	if file := opencode.AgentLayer(edited.File, edited.Name+".md", data).Agent; file.Document != nil && file.Quirk == nil {
		theirs, _ := opencode.OwnRules(edited.File, file.Fields)
		ours.yieldTo(theirs, edited.File)
		if name := file.NameOn(permissions.V1); name != ours.Name {
			ours.alias = name
		}
	}
}

// yieldTo leaves to an edited copy each action that it has rules for, and keeps the source's for the others.
func (a *Agent) yieldTo(theirs permissions.Rules, file string) {
	var kept permissions.Rules
	var loosened []string
	for _, rule := range a.own {
		if !slices.ContainsFunc(theirs, func(r permissions.Rule) bool { return r.Action == rule.Action }) {
			kept = append(kept, rule)
		}
	}
	for _, probe := range slices.Concat(a.own, theirs) {
		if slices.Concat(kept, theirs).Decide(probe.Action, probe.Resource).Effect.Looser(a.own.Decide(probe.Action, probe.Resource).Effect) {
			loosened = append(loosened, probe.Action)
		}
	}
	if a.own = kept; len(loosened) > 0 {
		a.findings = append(a.findings, finding.OwnRuleLoosened.At(file, 0, "its rules stand, and are looser than those of "+a.Name+"'s source for "+phrase.List(loosened)))
	}
}

func (w *Workspace) findShadowed(agent *Agent) {
	if _, recorded := w.Lock.Agents[agent.Name]; w.pinned && recorded {
		agent.shadowed = w.Lock.Agents[agent.Name].Shadowed
	} else if agent.Origin == Builtin && agent.File == "" {
		agent.shadowed = nil
	} else if builtin := w.builtinAgent(agent.Name); builtin != nil && agent.Managed {
		agent.shadowed = builtin.Allowlist
	}
}

// builtinAgent is nil for a name that the pack lacks.
func (w *Workspace) builtinAgent(name string) *Agent {
	data, err := fs.ReadFile(pack.FS(), "agents/"+name+".md")
	if err != nil {
		return nil
	}
	return w.sourceAgent(name, "", Builtin, data)
}

func builtinNames() (names []string) {
	files, _ := fs.Glob(pack.FS(), "agents/*.md") // the pattern is valid
	for _, file := range files {
		names = append(names, agentName(path.Base(file)))
	}
	return names
}

func (w *Workspace) builtinAgents() (agents []*Agent) {
	switch {
	case w.pinned:
		return w.recordedAgents(Builtin)
	case w.Lock.choices().Builtin:
		for _, name := range builtinNames() {
			agents = append(agents, w.builtinAgent(name))
		}
	}
	return agents
}

func (w *Workspace) recordedAgents(origin Origin) (agents []*Agent) {
	for name, record := range w.Lock.Agents {
		if record.Origin == origin {
			agents = append(agents, w.recordedAgent(name))
		}
	}
	return agents
}

func (w *Workspace) sourceAgents() (agents []*Agent, err error) {
	folder, named := w.SourceFolder(), w.Lock.choices().Pack
	if w.pinned && named != "" && !filepath.IsLocal(filepath.FromSlash(named)) {
		return w.recordedAgents(Source), nil
	}
	if folder == "" {
		return nil, nil
	}
	names, err := w.List(filepath.Join(folder, "agents"))
	names = slices.DeleteFunc(names, func(name string) bool { return !isAgentFile(name) })
	if err == nil && len(names) == 0 && named != "" {
		err = finding.PackMissing.At(folder, 0, "the pack has no agents/*.md")
	}
	fileOf := map[string]string{}
	for _, name := range names {
		file := filepath.Join(folder, "agents", filepath.FromSlash(name))
		if twin, taken := fileOf[agentName(name)]; taken {
			w.Report(finding.AgentTwice.At(twin, 0, "is not used, since "+name+" is the agent "+agentName(name)+" too"))
		}
		fileOf[agentName(name)] = file
		data, err := w.Read(file)
		if err != nil {
			agents = append(agents, w.unreadableAgent(agentName(name), file, Source, opencode.FrontmatterProblem(file, err)))
		} else if agent := w.sourceAgent(agentName(name), file, Source, data); agent != nil && data != nil {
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
func (w *Workspace) hostAgents() (agents []*Agent, err error) {
	for _, layer := range w.loader.Load([]opencode.Place{{AgentsIn: w.Scope.HostDir()}}) {
		var problem finding.Finding
		switch {
		case layer.Agent == nil && errors.As(layer.Err, &problem):
			return nil, problem
		case !w.isUntouched(layer.Path):
			agents = append(agents, w.hostAgent(layer))
		}
	}
	return agents, nil
}
