// Package cli is the command line: a file per command, each of which parses
// its flags, calls a function that knows none, and prints the result.
package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

// Streams are a command's input and output.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app is what every command is given.
type app struct {
	Streams
	out, errOut *terminal.Printer
	env         paths.Env // set before a command's action runs
	json        bool
}

func (a *app) commands() []*cli.Command {
	return []*cli.Command{
		a.installCommand(),
		a.uninstallCommand(),
		a.restoreCommand(),
		a.migrateCommand(),
		a.doctorCommand(),
		a.permissionsCommand(),
		a.agentsCommand(),
		a.mcpCommand(),
		a.pluginCommand(),
		a.memoryCommand(),
		a.codeCommand(),
		a.scriptCommand(),
		a.serveCommand(),
		a.serviceCommand(),
		a.taskCommand(),
		a.versionCommand(),
	}
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	noColour := os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb"
	a := &app{
		Streams: streams,
		out:     terminal.NewPrinter(streams.Out, noColour),
		errOut:  terminal.NewPrinter(streams.Err, noColour),
	}
	root := a.program(only(a.commands(), args))
	return a.exitCode(root, root.Run(ctx, args))
}

func (a *app) program(commands []*cli.Command) *cli.Command {
	root := &cli.Command{
		Name:        "pantheon",
		Usage:       "set up a team of agents in OpenCode, and serve the MCP tools they use",
		Description: examples("pantheon install", "pantheon doctor", "pantheon permissions show"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "C", Usage: "run as if started in `DIR`", TakesFile: true},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON document and nothing else"},
			&cli.BoolFlag{Name: "version", Usage: "print the version and commit", Local: true},
		},
		Commands:                        commands,
		Before:                          a.prepare,
		EnableShellCompletion:           true,
		ConfigureShellCompletionCommand: a.configureCompletion,
		Reader:                          a.In,
		Writer:                          a.Out,
		ErrWriter:                       a.Err,
		ExitErrHandler:                  func(context.Context, *cli.Command, error) {},
	}
	reportWrongUsage(root)
	root.Action = a.withoutCommand
	a.applyFollowLinks(root)
	return root
}

// only keeps the command that the line starts with, if it does, since setting up the others would slow every start.
func only(commands []*cli.Command, args []string) []*cli.Command {
	if at := slices.IndexFunc(commands, func(c *cli.Command) bool { return len(args) > 1 && c.HasName(args[1]) }); at >= 0 {
		return commands[at : at+1]
	}
	return commands
}

func (a *app) withoutCommand(ctx context.Context, root *cli.Command) error {
	if root.Bool("version") && !root.Args().Present() {
		return a.printVersion()
	}
	return unknownSubcommand(ctx, root)
}

func (a *app) prepare(ctx context.Context, root *cli.Command) (_ context.Context, err error) {
	a.json = root.Bool("json")
	a.env, err = paths.FromProcess(root.String("C"))
	return ctx, err
}

// interruptible lets Ctrl-C end what a command started in a process group of its own, and clear up after it.
func interruptible(action cli.ActionFunc) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		ctx, stop := process.UntilInterrupted(ctx)
		defer stop()
		return action(ctx, cmd)
	}
}

func (a *app) applyFollowLinks(cmd *cli.Command) {
	action := cmd.Action
	cmd.Action = func(ctx context.Context, cmd *cli.Command) error {
		if cmd.Bool("follow-links") {
			a.env = a.env.With(links.FollowVariable + "=1")
		}
		return action(ctx, cmd)
	}
	for _, below := range cmd.Commands {
		a.applyFollowLinks(below)
	}
}
