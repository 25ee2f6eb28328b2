package opencode

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

// Setup is what one host makes of a list of layers.
type Setup struct {
	Host    permissions.Host
	Layers  []Layer
	Agents  map[string]*Agent
	Servers map[string]Server
	// SwitchedOff are the agents that a layer disables; under V2 a later one may bring them back.
	SwitchedOff []string
	// TopLevel are the config's rules for every agent.
	TopLevel permissions.Rules
	// Toolset is that of Pantheon's servers here. It takes more than the layers to know, so install/access sets it.
	Toolset string
	// Problems are what the host would not accept.
	Problems []Problem
	// Policies are V2's hard denies of calls, and Uses those of whole servers, plugins and providers: mcp.use and the like.
	Policies, Uses permissions.Rules
	// Depth is how many times work can be handed on; DepthAt is where a file says so.
	Depth   int
	DepthAt permissions.Source
	// Caseless says that this setup came from OnWindows.
	Caseless bool

	// references are the folders that V1 opens without asking, and primaryTools what it takes from a delegated agent.
	references, primaryTools permissions.Rules
}

// Agent is an agent as the host runs it.
type Agent struct {
	Name, Mode string
	Builtin    bool // the host's own
	Internal   bool // used by the host alone, for titles and summaries
	// RunsAs is the agent whose rules V1 gives this one, if its name field is another's.
	RunsAs string
	// Rules are in evaluation order: the host's, the top-level ones, then the agent's own.
	Rules permissions.Rules
	// Sources are the places that define the agent, in load order.
	Sources []permissions.Source
}

// Problem is something that a host skips, or that stops it from starting.
type Problem struct {
	finding.Finding
	Fatal bool
}

// Resolve merges layers as the host does. It reads no file. Where the host would
// refuse to start, the result is what it would run without the offending values.
func Resolve(host permissions.Host, layers []Layer) *Setup {
	g, s := generationOf(host), &Setup{Host: host, Depth: 1, Layers: layers, Agents: map[string]*Agent{}, Servers: map[string]Server{}}
	for _, layer := range layers {
		var problem finding.Finding
		if errors.As(layer.Err, &problem) {
			s.report(g.strict && layer.Agent == nil, problem)
		} else if layer.Agent != nil && layer.Agent.Quirk != nil {
			s.report(false, FrontmatterProblem(layer.Path, layer.Agent.Quirk))
		}
		s.mergeServers(g, layer)
	}
	s.addAgents(g, g.define(s))
	return s
}

// definition is what the layers, or one of them, say of an agent.
type definition struct {
	name, mode, runsAs string
	disabled           bool
	rules              permissions.Rules
	sources            []permissions.Source
}

func (s *Setup) addAgents(g *generation, definitions []definition) {
	defaults, final := parseRules(g.defaults), parseRules(g.final)
	for _, own := range g.builtin {
		s.Agents[own.name] = &Agent{
			Name: own.name, Mode: cmp.Or(own.mode, "primary"), Builtin: true, Internal: own.mode == "",
			Rules: slices.Concat(defaults, parseRules(own.rules), s.TopLevel),
		}
	}
	for _, d := range definitions {
		if d.disabled {
			delete(s.Agents, d.name)
			s.SwitchedOff = append(s.SwitchedOff, d.name)
			continue
		}
		agent := s.Agents[d.name]
		if agent == nil {
			agent = &Agent{Name: d.name, Mode: g.defaultMode, Rules: slices.Concat(defaults, s.TopLevel)}
			s.Agents[d.name] = agent
		}
		agent.Mode = cmp.Or(d.mode, agent.Mode)
		if d.runsAs != d.name {
			agent.RunsAs = d.runsAs
		}
		agent.Rules, agent.Sources = append(agent.Rules, d.rules...), append(agent.Sources, d.sources...)
	}
	for _, agent := range s.Agents {
		agent.Rules = append(agent.Rules, final...)
	}
}

// readDepth takes a placeholder for no limit, since its value differs by machine.
func (s *Setup) readDepth(file string, depth *jsonc.Node) {
	const unlimited = 1 << 20
	switch depth.Kind() {
	case jsonc.Number:
		s.Depth, s.DepthAt = int(min(depth.Float(), unlimited)), permissions.Source{File: file, Line: depth.Line()}
	case jsonc.Placeholder:
		s.Depth, s.DepthAt = unlimited, permissions.Source{File: file, Line: depth.Line()}
	}
}

func (s *Setup) report(fatal bool, problems ...finding.Finding) {
	for _, problem := range problems {
		s.Problems = append(s.Problems, Problem{problem, fatal})
	}
}

// Starts reports whether the host starts at all.
func (s *Setup) Starts() bool {
	return !slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Fatal })
}

// AgentNames are the agents that a person or another agent can use, sorted.
func (s *Setup) AgentNames() []string {
	names := slices.Sorted(maps.Keys(s.Agents))
	return slices.DeleteFunc(names, func(name string) bool { return s.Agents[name].Internal })
}

// RulesOf are an agent's rules; for a name that is not defined, those that a new agent would have.
func (s *Setup) RulesOf(name string) permissions.Rules {
	if agent := s.Agents[name]; agent != nil {
		return agent.Rules
	}
	return append(parseRules(generationOf(s.Host).defaults), s.TopLevel...)
}

// TextOf is the last word of the layers on one of an agent's settings, such as its model.
func (s *Setup) TextOf(agent, key string) (text string) {
	for _, layer := range s.Layers {
		if layer.Agent != nil && layer.Agent.NameOn(s.Host) == agent {
			text = cmp.Or(layer.Agent.seenFields().Get(key).Text(), text)
		}
		for _, holder := range Holders {
			text = cmp.Or(layer.Config.Get(holder.Key, agent, key).Text(), text)
		}
	}
	return text
}
