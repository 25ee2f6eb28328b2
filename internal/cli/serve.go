package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/bridge"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/servers"
)

func (a *app) serveCommand() *cli.Command {
	return &cli.Command{
		Name:      "serve",
		Usage:     "run one MCP server on stdin and stdout, as a host does",
		ArgsUsage: "resources|code-mode|memory|persistence|vision | bridge URL | peer NAME",
		Description: examples(
			"pantheon serve memory",
			"pantheon serve memory --toolset full",
			"pantheon serve persistence --project-db state/project.db",
			"pantheon serve memory --agent apollo",
			"pantheon serve code-mode --require-sandbox",
			"pantheon serve bridge wss://tools.example.com/mcp",
			"pantheon serve peer office",
		),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "agent", Local: true, Usage: "offer only what the agent `NAME` has in its mcp_tools"},
			&cli.StringFlag{Name: "project-db", Local: true, TakesFile: true, Usage: "persistence: keep project checkpoints and goals in `FILE`"},
			&cli.StringFlag{Name: "global-db", Local: true, TakesFile: true, Usage: "persistence: keep global.db in `DIR`"},
			&cli.StringFlag{Name: "scripts-dir", Local: true, TakesFile: true, Usage: "code-mode: run the scripts in `DIR`"},
			&cli.BoolFlag{Name: "require-sandbox", Local: true, Usage: "code-mode: refuse scripts that have no sandbox"},
			&cli.StringFlag{Name: "toolset", Local: true, Value: "default", Usage: "memory: `SET` is default, or full to add the older generation's tools"},
			memoryFlag("memory: `WHOSE` memories are, project or shared; either keeps answers under 50 kB"),
		},
		Action: a.serve,
	}
}

func (a *app) serve(ctx context.Context, cmd *cli.Command) error {
	ctx, stop := process.UntilOrphaned(ctx)
	defer stop()
	switch cmd.Args().First() {
	case "peer":
		return a.inState(a.servePeer)(ctx, cmd)
	case "bridge":
		return a.serveBridge(ctx, cmd)
	}
	args, err := arguments(cmd, 1, 1)
	if err != nil {
		return err
	}
	server, err := servers.Find(args[0])
	if err != nil {
		return wrongUsage(cmd, "%v", err)
	}
	stdio := servers.Stdio{In: a.In, Out: a.Out, Env: a.env}
	for flag, option := range launch.Fields(&stdio.Options) {
		*option = cmd.String(strings.TrimPrefix(flag, "--"))
	}
	stdio.Options.RequireSandbox = cmd.Bool("require-sandbox")
	if stdio.Options.Toolset, err = toolset(cmd); err != nil {
		return err
	}
	if cmd.IsSet("agent") {
		if stdio.Allowlist, err = install.AgentAllowlist(a.env, cmd.String("agent"), a.env.Project()); err != nil {
			return err
		}
	}
	if terminal.Is(a.Out) {
		a.errOut.Printf("%s is waiting for JSON-RPC on stdin; Ctrl-C ends it.\n", server.Key())
	}
	return stdio.Serve(ctx, server)
}

func (a *app) serveBridge(ctx context.Context, cmd *cli.Command) error {
	args, err := arguments(cmd, 2, 2)
	if err != nil {
		return err
	}
	if cmd.IsSet("agent") {
		return wrongUsage(cmd, "--agent is for Pantheon's own servers; the bridge passes everything on")
	}
	return bridge.Serve(ctx, a.env, args[1], a.In, a.Out)
}
