package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/opencode/action"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/permissions"
)

// printDiagram draws the table's agents, and for one agent those that it hands work to, as a Mermaid flowchart.
func (a *app) printDiagram(teams []*reach.Team, table *access.Table, held map[string]explain.Held) {
	agents := slices.Sorted(maps.Keys(table.Agents))
	ids := map[string]string{}
	a.out.Printf("flowchart LR\n")
	node := func(name, label, style string) string {
		if ids[name] == "" {
			ids[name] = fmt.Sprintf("n%d", len(ids))
			a.out.Printf("  %s[\"%s\"]%s\n", ids[name], label, style)
		}
		return ids[name]
	}
	for _, agent := range agents {
		style := ""
		if held[agent].Loosest(action.Shell).Loosest == permissions.Allow || held[agent].Loosest("edit").Loosest == permissions.Allow {
			style = ":::acts"
		}
		node(agent, "<b>"+mermaidText(agent)+"</b>"+holdingsLabel(table, agent, held[agent]), style)
	}
	for _, agent := range agents {
		for _, e := range delegations(teams, agent, len(agents) > 1) {
			to := node(e.to, mermaidText(e.to), "")
			arrow, label := "-->", strings.Trim(onlyOn(e.only), " ()")
			if e.effect == permissions.Ask {
				arrow, label = "-.->", strings.TrimSpace("ask "+label)
			}
			if label != "" {
				arrow += "|" + label + "|"
			}
			a.out.Printf("  %s %s %s\n", ids[agent], arrow, to)
		}
	}
	a.out.Printf("  key([\"red: may run commands or edit unasked\"]):::acts\n")
	a.out.Printf("  classDef acts stroke:#d1242f,stroke-width:2px\n")
	a.out.Printf("  %s\n", `%%{init: {"flowchart": {"wrappingWidth": 420, "nodeSpacing": 16}}}%%`)
}

type delegation struct {
	to     string
	effect permissions.Effect
	only   permissions.Host
}

// delegations has, with brief, one in place of all that a rule for any name gives, where that is most agents.
func delegations(teams []*reach.Team, agent string, brief bool) (all []delegation) {
	const fewExceptions = 2
	for _, team := range teams {
		if team.Agents[agent] == nil {
			continue
		}
		var own, byWildcard []delegation
		rest := slices.DeleteFunc(team.AgentNames(), func(name string) bool { return name == agent || !team.TakesWork(name) })
		for _, route := range team.Routes(agent) {
			switch d := (delegation{route.Doer(), route.Effect, team.Host}); {
			case len(route.Chain) > 2 || team.Agents[d.to].Internal:
			case route.Hops[0].Resource == permissions.Any:
				byWildcard, rest = append(byWildcard, d), slices.DeleteFunc(rest, func(name string) bool { return name == d.to })
			default:
				own = append(own, d)
			}
		}
		if brief && len(byWildcard) > fewExceptions && len(rest) <= fewExceptions {
			byWildcard = []delegation{{strings.TrimSuffix("any agent that takes work but "+phrase.List(rest), " but "), byWildcard[0].effect, team.Host}}
		}
		for _, d := range append(own, byWildcard...) {
			if len(teams) == 1 {
				d.only = 0
			}
			if at := slices.IndexFunc(all, func(other delegation) bool { return other.to == d.to && other.effect == d.effect }); at >= 0 {
				all[at].only = 0
			} else {
				all = append(all, d)
			}
		}
	}
	return all
}

func holdingsLabel(table *access.Table, agent string, held explain.Held) (label string) {
	var own, servers []string
	for _, key := range explain.Headlines() {
		switch span := held.Loosest(key); {
		case key == action.Delegate || span.Loosest == permissions.Deny:
		case span.String() == string(permissions.Allow):
			own = append(own, headline(key))
		case span.Loosest == permissions.Ask:
			own = append(own, headline(key)+" (ask)")
		default:
			own = append(own, headline(key)+" (some)")
		}
	}
	for _, server := range table.Servers {
		if cell := accessCell(table, agent, server); cell != "-" && server.Runs {
			servers = append(servers, strings.TrimSuffix(strings.TrimPrefix(string(server.Name), "pantheon-")+" "+cell, " all"))
		}
	}
	for _, line := range [][]string{own, servers} {
		if line != nil {
			label += "<br/>" + mermaidText(strings.Join(line, ", "))
		}
	}
	return label
}

// mermaidText writes as an entity each sign that Mermaid or HTML would read.
func mermaidText(text string) string {
	var safe strings.Builder
	for _, r := range terminal.Line(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,-/()", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	return safe.String()
}
