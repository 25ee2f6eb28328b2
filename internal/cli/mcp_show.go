package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/install/plugins"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/permissions"
)

func (a *app) mcpListCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the servers that OpenCode loads here, from every config",
		Description: examples("pantheon mcp list", "pantheon mcp list --json"),
		Action:      a.listServers,
	}
}

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func (a *app) listServers(context.Context, *cli.Command) error {
	servers, findings := plugins.Servers(a.env)
	rows, on := [][]string{{"NAME", "TYPE", "STATE", "SOURCE", "FILE", "COMMAND OR URL"}}, 0
	for i, server := range servers {
		servers[i].File = a.env.Short(server.File)
		rows = append(rows, []string{server.Name, server.Type, onOrOff(server.Enabled), server.Source, servers[i].File, server.Address})
		if server.Enabled {
			on++
		}
	}
	if a.json {
		return a.printJSON(struct {
			Servers  []plugins.Configured `json:"servers"`
			Total    int                  `json:"total"`
			Findings []finding.Finding    `json:"findings"`
		}{servers, len(servers), a.shortened(findings)})
	}
	next := "Add one with `pantheon mcp add`, or Pantheon's own with `pantheon install`."
	if len(servers) > 0 {
		a.out.Table(rows)
		next = "`pantheon mcp show NAME` says who may use one."
	}
	a.printFindings(findings)
	a.out.Printf("%s, %d on. %s\n", phrase.Count(len(servers), "server"), on, next)
	return nil
}

func timeoutFlag(limit time.Duration) cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Value: limit, Usage: "wait `TIME` for each answer of the server"}
}

func (a *app) mcpShowCommand() *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "show a server's entry and who may use it",
		ArgsUsage:   "NAME",
		Description: examples("pantheon mcp show context7", "pantheon mcp show pantheon-memory --tools"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "tools", Usage: "start or contact the server, and list its tools"}, timeoutFlag(mcpclient.DefaultLimit)},
		Action:      a.showServer,
	}
}

type serverReport struct {
	plugins.Configured
	Agents []plugins.Use    `json:"agents"`
	Tools  []mcpclient.Tool `json:"tools,omitzero"`
}

func (a *app) showServer(ctx context.Context, cmd *cli.Command) error {
	server, err := plugins.FindServer(a.env, cmd.Args().First())
	if err != nil {
		return err
	}
	report := serverReport{Configured: server, Agents: server.Uses()}
	report.File = a.env.Short(server.File)
	if cmd.Bool("tools") {
		err := withClient(ctx, cmd, server, func(ctx context.Context, client *mcpclient.Client) (err error) {
			report.Tools, err = client.Tools(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(report)
	}
	a.out.Printf("%s (%s, %s)\n", terminal.Painted{Colour: terminal.Bold, Text: terminal.Line(server.Name)}, server.Type, onOrOff(server.Enabled))
	a.out.Table(report.rows())
	if report.Tools != nil {
		a.printTools(report.Tools)
	}
	return nil
}

func (r serverReport) rows() [][]string {
	rows := [][]string{{"  source", r.Source + ", " + finding.Place(r.File, r.Line)}, {"  runs", r.Address}}
	if r.URL != "" {
		rows[1][0] = "  url"
	}
	if r.Cwd != "" {
		rows = append(rows, []string{"  in", r.Cwd})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Environment)) {
		rows = append(rows, []string{"  env", name + "=" + r.Environment[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		rows = append(rows, []string{"  header", name + ": " + r.Headers[name]})
	}
	for _, effect := range []permissions.Effect{permissions.Allow, permissions.Ask, permissions.Deny} {
		var agents []string
		for _, use := range r.Agents {
			if text := useText(use, effect); text != "" {
				agents = append(agents, text)
			}
		}
		if len(agents) > 0 {
			rows = append(rows, []string{"  " + string(effect), strings.Join(agents, ", ")})
		}
	}
	return rows
}

// useText names an agent with those of the server's tools that have the effect; "" when none has.
func useText(use plugins.Use, effect permissions.Effect) string {
	if use.Default == effect && len(use.Tools) == 0 {
		return use.Agent
	}
	if use.Default == effect {
		return use.Agent + " (other tools)"
	}
	tools := slices.DeleteFunc(slices.Sorted(maps.Keys(use.Tools)), func(tool string) bool { return use.Tools[tool] != effect })
	if len(tools) == 0 {
		return ""
	}
	return use.Agent + " (" + strings.Join(tools, ", ") + ")"
}

func (a *app) printTools(tools []mcpclient.Tool) {
	var rows [][]string
	for _, tool := range tools {
		rows = append(rows, []string{"  " + tool.Name, summary(tool.Description)})
	}
	a.out.Printf("%s\n", phrase.Count(len(tools), "tool"))
	a.out.Table(rows)
}

// summary is as much of a description as fits a table.
func summary(description string) string {
	const most = 80
	first, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	if runes := []rune(first); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return first
}

func withClient(ctx context.Context, cmd *cli.Command, server plugins.Configured, use func(context.Context, *mcpclient.Client) error) error {
	// The server has a process group of its own, which Ctrl-C would not reach.
	ctx, stop := process.UntilInterrupted(ctx)
	defer stop()
	target := server.Target()
	target.Stateless = true // whatever a host would make of it
	client, err := mcpclient.Connect(ctx, target, cmd.Duration("timeout"))
	if err == nil {
		defer client.Close()
		err = use(ctx, client)
	}
	if err != nil {
		return finding.ServerFailed.At(server.File, server.Line, server.Name+": "+server.Masked(err.Error()))
	}
	return nil
}

func (a *app) mcpCallCommand() *cli.Command {
	return &cli.Command{
		Name:        "call",
		Usage:       "call one tool of a server as yourself; with - the JSON is read from stdin",
		ArgsUsage:   "SERVER TOOL [JSON]",
		Description: examples(`pantheon mcp call pantheon-memory memory_search '{"query": "billing"}'`),
		Flags:       []cli.Flag{timeoutFlag(time.Minute)},
		Action:      a.callServer,
	}
}

func (a *app) toolArguments(cmd *cli.Command, given []string) (_ json.RawMessage, err error) {
	if len(given) == 0 {
		return json.RawMessage("{}"), nil
	}
	text := []byte(given[0])
	if given[0] == "-" {
		if text, err = textfile.ReadAll(a.In, "stdin", jsonc.MaxSize); err != nil {
			return nil, err
		}
	}
	doc, err := jsonc.Parse(textfile.Decode(text))
	if err != nil {
		return nil, wrongUsage(cmd, "the arguments are not JSON: %v", err)
	}
	if doc.Root.Kind() != jsonc.Object {
		return nil, wrongUsage(cmd, `the arguments must be a JSON object, such as '{"query": "x"}'`)
	}
	return json.RawMessage(doc.Root.JSON()), nil
}

func (a *app) callServer(ctx context.Context, cmd *cli.Command) error {
	args := cmd.Args().Slice()
	input, err := a.toolArguments(cmd, args[2:])
	if err != nil {
		return err
	}
	server, err := plugins.FindServer(a.env, args[0])
	if err != nil {
		return err
	}
	var result mcpclient.Result
	err = withClient(ctx, cmd, server, func(ctx context.Context, client *mcpclient.Client) error {
		tools, err := client.Tools(ctx)
		if err != nil {
			return err
		}
		var names []string
		for _, tool := range tools {
			names = append(names, tool.Name)
		}
		if !slices.Contains(names, args[1]) {
			return fmt.Errorf("there is no tool %q%s", args[1], cmp.Or(suggest.Hint(args[1], names), "; `pantheon mcp show "+server.Name+" --tools` lists them"))
		}
		result, err = client.Call(ctx, args[1], input)
		return err
	})
	switch {
	case err != nil:
	case a.json:
		err = a.printJSON(result)
	default:
		a.out.Printf("%s\n", strings.TrimSuffix(result.Text(), "\n"))
	}
	// The memory server reports a failure in an ordinary result.
	_, ours := access.Ours(server.Name)
	if err == nil && (result.IsError || ours && tool.ReportsError(result.Structured)) {
		return errReported
	}
	return err
}
