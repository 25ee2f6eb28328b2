package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/explain"
	"github.com/pantheon/pantheon/internal/install/reach"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/permissions"
)

type accessReport struct {
	Agents map[string]access.Row `json:"agents"`
	// Resources are no tools, so they have no cell under Agents.
	Resources map[string]permissions.Effect `json:"resources"`
	// Host has the hosts' own actions, and Reach is there for `show AGENT`.
	Host        map[string]map[string]string `json:"host"`
	Reach       *reachReport                 `json:"reach,omitempty"`
	Differences []access.Difference          `json:"differences,omitempty"`
	Findings    []finding.Finding            `json:"findings,omitempty"`
}

func (a *app) showPermissions(_ context.Context, cmd *cli.Command) error {
	format, err := formatOf(cmd, "markdown", "mermaid")
	if err != nil {
		return err
	}
	only, err := hostVersion(cmd)
	if err != nil {
		return err
	}
	setups, findings := access.Resolve(a.env, only)
	table, err := access.NewTable(setups, cmd.Args().First())
	if err != nil {
		return err
	}
	findings = append(findings, idleServers(table)...)
	teams, agents := reach.OnMachine(a.env, setups...), slices.Sorted(maps.Keys(table.Agents))
	held, err := explain.Holdings(teams, agents)
	var detail *explain.Detail
	if err == nil && cmd.Args().Present() {
		detail, err = explain.DetailOf(teams, agents[0])
	}
	if err != nil {
		return finding.AccessUndecided.New(err.Error())
	}
	switch {
	case a.json:
		return a.printReport(accessReport{table.Agents, takeResources(table), hostCells(held), a.reachReport(detail), table.Differences, a.shortened(findings)}, findings)
	case format == "mermaid":
		a.printDiagram(teams, table, held)
		return failOnError(findings)
	case format == "markdown":
		a.printMarkdownAccess(table, held, findings)
		return failOnError(findings)
	case detail != nil:
		a.printAgentAccess(table, agents[0])
		a.printDetail(detail)
	default:
		a.printAccess(table)
		a.printHoldings(agents, held)
	}
	if len(table.Differences) > 0 {
		a.out.Printf("OpenCode 1 and 2 differ, and the looser is shown; --opencode-version picks one:\n")
	}
	for _, line := range differenceLines(table) {
		a.printWrapped("  ", line)
	}
	a.printFindings(findings)
	return failOnError(findings)
}

func takeResources(table *access.Table) map[string]permissions.Effect {
	effects := map[string]permissions.Effect{}
	for agent, row := range table.Agents {
		for _, tools := range row {
			if effect, has := tools[access.ReadResource]; has {
				effects[agent] = effect
				delete(tools, access.ReadResource)
			}
		}
	}
	return effects
}

func idleServers(table *access.Table) []finding.Finding {
	var idle []string
	for _, server := range table.Servers {
		if !server.Runs {
			idle = append(idle, string(server.Name))
		}
	}
	if idle == nil {
		return nil
	}
	return []finding.Finding{finding.ServerIdle.New("OpenCode does not start " + phrase.List(idle))}
}

// printAccess starts another table where the servers would pass the width.
func (a *app) printAccess(table *access.Table) {
	agents := slices.Sorted(maps.Keys(table.Agents))
	names := append([]string{"AGENT"}, agents...)
	var rows [][]string
	used := terminal.Width
	for _, server := range table.Servers {
		column := []string{string(server.Name)}
		if ours, ok := access.Ours(string(server.Name)); ok {
			column[0] = ours.Name
		}
		for _, agent := range agents {
			column = append(column, accessCell(table, agent, server))
		}
		if used += 2 + widest(column); used > terminal.Width {
			if a.out.Table(rows); rows != nil {
				a.out.Printf("\n")
			}
			rows, used = slices.Collect(slices.Chunk(names, 1)), widest(names)+2+widest(column)
		}
		for i, cell := range column {
			rows[i] = append(rows[i], cell)
		}
	}
	a.out.Table(rows)
}

func widest(cells []string) (width int) {
	for _, cell := range cells {
		width = max(width, utf8.RuneCountInString(terminal.Line(cell)))
	}
	return width
}

func accessCell(table *access.Table, agent string, server access.Server) string {
	row := table.Agents[agent]
	asked, all := len(row.With(server, permissions.Ask)), len(server.Tools)
	open := asked + len(row.With(server, permissions.Allow))
	cell := fmt.Sprintf("%d/%d", open, all)
	switch {
	case open == 0:
		return "-"
	case server.Tools[0] == access.ReadResource && slices.Contains(table.OnlyV1, agent):
		return "V1 only"
	case asked == all:
		return "ask"
	case open == all:
		cell = "all"
	case slices.Contains(server.Tools, permissions.Any):
		cell = "some"
	}
	if asked > 0 {
		cell += fmt.Sprintf(", %d ask", asked)
	}
	return cell
}

// toolNames says in words what * stands for.
func toolNames(server access.Server, tools []string) string {
	if len(tools) == len(server.Tools) && (tools[0] == permissions.Any || tools[0] == access.ReadResource) {
		return "all"
	}
	if tools[0] == permissions.Any {
		tools = append(tools[1:], "all others")
	}
	return strings.Join(tools, ", ")
}

func (a *app) printAgentAccess(table *access.Table, agent string) {
	for _, server := range table.Servers {
		a.printTitle(string(server.Name))
		for _, effect := range []permissions.Effect{permissions.Allow, permissions.Ask, permissions.Deny} {
			if tools := table.Agents[agent].With(server, effect); len(tools) > 0 {
				a.printWrapped(fmt.Sprintf("  %-6s ", effect), toolNames(server, tools))
			}
		}
	}
	if len(table.OnlyV1) > 0 {
		a.out.Printf("Only OpenCode 1 lets it read resources.\n")
	}
}

// printWrapped continues under the end of the lead.
func (a *app) printWrapped(lead, text string) {
	a.out.Printf("%s%s\n", lead, terminal.Wrap(len(lead), terminal.Line(text)))
}

// differenceLines take one line for the tools of a server on which an agent differs alike.
func differenceLines(table *access.Table) (lines []string) {
	var order []access.Difference
	tools := map[access.Difference][]string{}
	for _, d := range table.Differences {
		tool := d.Tool
		if d.Tool = ""; tools[d] == nil {
			order = append(order, d)
		}
		tools[d] = append(tools[d], tool)
	}
	for _, d := range order {
		line := fmt.Sprintf("%s: %s on OpenCode 1, %s on OpenCode 2", d.Agent, d.V1, d.V2)
		if d.Server != "" {
			line += fmt.Sprintf(" for %s (%s)", phrase.List(tools[d]), d.Server)
		}
		lines = append(lines, line)
	}
	return lines
}

func (a *app) printMarkdownAccess(table *access.Table, held map[string]explain.Held, findings []finding.Finding) {
	printRow := func(cells []string) {
		for i, cell := range cells {
			cells[i] = markdownText(cell)
		}
		a.out.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	head := []string{"Agent"}
	for _, server := range table.Servers {
		head = append(head, string(server.Name))
	}
	printRow(head)
	printRow(slices.Repeat([]string{"---"}, len(head)))
	for _, agent := range slices.Sorted(maps.Keys(table.Agents)) {
		cells := []string{agent}
		for _, server := range table.Servers {
			cells = append(cells, markdownCell(table, agent, server))
		}
		printRow(cells)
	}
	a.out.Printf("\n")
	for i, row := range holdingRows(slices.Sorted(maps.Keys(table.Agents)), held) {
		if i == 0 {
			printRow(append([]string{"Agent"}, row[1:]...))
			row = slices.Repeat([]string{"---"}, len(row))
		}
		printRow(row)
	}
	remarks := differenceLines(table)
	for _, f := range a.shortened(findings) {
		remarks = append(remarks, f.Error())
	}
	if len(remarks) > 0 {
		a.out.Printf("\n")
	}
	for _, remark := range remarks {
		a.out.Printf("- %s\n", markdownText(remark))
	}
}

func markdownCell(table *access.Table, agent string, server access.Server) string {
	row := table.Agents[agent]
	if cell := accessCell(table, agent, server); slices.Contains([]string{"all", "ask", "-", "V1 only"}, cell) {
		return cell
	}
	var parts []string
	for _, effect := range []permissions.Effect{permissions.Allow, permissions.Ask, permissions.Deny} {
		tools := row.With(server, effect)
		// What is denied goes without saying, unless it is an exception to "all others".
		if len(tools) == 0 || effect == permissions.Deny && (tools[0] == permissions.Any || server.Tools[0] != permissions.Any) {
			continue
		}
		parts = append(parts, strings.TrimPrefix(string(effect)+": ", "allow: ")+toolNames(server, tools))
	}
	return strings.Join(parts, "; ")
}
