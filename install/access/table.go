package access

import (
	"slices"

	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/permissions"
)

// Row is one agent's effect for each tool of each server.
type Row map[permissions.Server]map[string]permissions.Effect

// Table is every agent's effective access. Where the hosts differ, a cell holds the looser effect.
type Table struct {
	Servers     []Server
	Agents      map[string]Row
	Differences []Difference
	// OnlyV1 are the agents to which, with no rule of the user's, only OpenCode 1 gives resources.
	OnlyV1 []string
}

// Difference is a cell on which the hosts disagree. With no Server, one of them lacks the agent.
type Difference struct {
	Agent  string             `json:"agent"`
	Server permissions.Server `json:"server,omitempty"`
	Tool   string             `json:"tool,omitempty"`
	// V1 and V2 are effects, or "present" and "absent" for an agent.
	V1 string `json:"v1"`
	V2 string `json:"v2"`
}

// AgentNames are the agents that any of the hosts has, sorted.
func AgentNames(setups []*opencode.Setup) []string { return opencode.Table(setups).Agents() }

// NewTable evaluates one agent, or with "" all of them.
func NewTable(setups []*opencode.Setup, agent string) (*Table, error) {
	names := AgentNames(setups)
	if agent != "" {
		if err := explain.RequireAgent(setups, agent); err != nil {
			return nil, err
		}
		names = []string{agent}
	}
	t := &Table{Servers: Servers(setups), Agents: map[string]Row{}, Differences: []Difference{}}
	for _, name := range names {
		t.addRow(setups, name)
	}
	return t, nil
}

func (t *Table) addRow(setups opencode.Table, agent string) {
	having := setups.Having(agent)
	if len(having) < len(setups) {
		difference := Difference{Agent: agent, V1: "present", V2: "absent"}
		if having[0].Host == permissions.V2 {
			difference.V1, difference.V2 = difference.V2, difference.V1
		}
		t.Differences = append(t.Differences, difference)
	}
	row := Row{}
	for _, server := range t.Servers {
		row[server.Name] = map[string]permissions.Effect{}
		for _, tool := range server.Tools {
			loosest, each := setups.Cell(agent, server.Name, tool)
			first, last := each[0], each[len(each)-1]
			if first != last && server.byDefault(having, agent, tool) {
				t.OnlyV1 = append(t.OnlyV1, agent)
			} else if first != last {
				t.Differences = append(t.Differences, Difference{agent, server.Name, tool, string(first), string(last)})
			}
			row[server.Name][tool] = loosest
		}
	}
	t.Agents[agent] = row
}

// byDefault reports whether no file has a say: the hosts' own explore agents differ on resources in every install.
func (s Server) byDefault(setups []*opencode.Setup, agent, tool string) bool {
	return tool == ReadResource && !slices.ContainsFunc(setups, func(setup *opencode.Setup) bool {
		return setup.Decide(agent, s.Name, tool).Source.File != "" || Runs(setup, string(s.Name)) != s.Runs
	})
}

// With are the server's tools that have an effect in the row, in the server's order.
func (r Row) With(server Server, effect permissions.Effect) []string {
	return slices.DeleteFunc(slices.Clone(server.Tools), func(tool string) bool { return r[server.Name][tool] != effect })
}
