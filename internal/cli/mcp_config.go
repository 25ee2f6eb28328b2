package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/hosts"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func (a *app) mcpConfigCommand() *cli.Command {
	return &cli.Command{
		Name:        "config",
		Usage:       "print the five servers' entries in a host's own format",
		ArgsUsage:   "opencode|codex|claude-code|gemini|antigravity|cursor|vscode|copilot|devin|windsurf",
		Description: examples("pantheon mcp config codex", "pantheon mcp config cursor --project --agent hermes", "pantheon mcp config claude-code --transport http"),
		Flags: slices.Concat(scopeFlags(), []cli.Flag{
			servedAgentFlag(),
			&cli.StringFlag{Name: "toolset", Usage: "`SET` is default, or full to add the older generation's memory tools"},
			&cli.StringFlag{Name: "transport", Usage: "reach the servers by `KIND`: stdio, or http through the service"},
			&cli.StringFlag{Name: "root", Usage: "http: work in the root `NAME`, for a host that does not name its project"},
			&cli.BoolFlag{Name: "include-credential", Usage: "http: put the local secret itself into the fragment"},
		}),
		Action: a.printFragment,
	}
}

func (a *app) printFragment(_ context.Context, cmd *cli.Command) error {
	host, err := hosts.Find(cmd.Args().First())
	if err != nil {
		return wrongUsage(cmd, "%v", err)
	}
	via, err := fragmentTransport(cmd)
	if err != nil {
		return err
	}
	scope, err := a.hostScope(cmd, host)
	if via == install.HTTP && !cmd.Bool("project") {
		scope, err = install.GlobalScope(a.env)
	}
	if err != nil {
		return err
	}
	file, err := host.File(scope)
	if err != nil {
		return err
	}
	var entries []hosts.Server
	var advice string
	if via == install.HTTP {
		entries, advice, err = host.ViaService(scope, hosts.ServiceOptions{Root: cmd.String("root"), IncludeCredential: cmd.Bool("include-credential")})
	} else {
		entries, advice, err = a.fragmentEntries(cmd, host, scope)
	}
	if err != nil {
		return err
	}
	fragment, err := host.Fragment(entries)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Host     string `json:"host"`
			File     string `json:"file"`
			Fragment string `json:"fragment"`
		}{host.Name, a.env.Short(file), fragment})
	}
	a.out.Printf("%s", fragment)
	// On stderr, so that the fragment can be piped.
	a.errOut.Printf("%s\n", strings.TrimSpace("This goes into "+a.env.Short(file)+". "+advice))
	return nil
}

// fragmentTransport reads --transport, and refuses the flags that it would silently drop.
func fragmentTransport(cmd *cli.Command) (string, error) {
	via, err := transport(cmd)
	switch {
	case err != nil:
	case via != install.HTTP && (cmd.IsSet("root") || cmd.IsSet("include-credential")):
		err = wrongUsage(cmd, "--root and --include-credential need --transport http")
	case via == install.HTTP && cmd.IsSet("agent"):
		err = wrongUsage(cmd, "over HTTP the bearer decides what is offered; use one from `pantheon service token create --agent NAME`")
	case via == install.HTTP && cmd.IsSet("toolset"):
		err = wrongUsage(cmd, "the service has the toolset of `pantheon install --global --transport http --toolset SET`")
	}
	return via, err
}

func (a *app) fragmentEntries(cmd *cli.Command, host hosts.Host, scope install.Scope) (entries []hosts.Server, advice string, err error) {
	options, err := a.serveOptions(cmd, scope)
	if err != nil {
		return nil, "", err
	}
	// The plan is never applied, so a copy of a temporary program is not made.
	program, err := install.NewPlan(scope).Program(os.Args[0])
	if filepath.IsAbs(program) && !paths.Exists(program) {
		advice = a.env.Short(program) + " is not there yet; `pantheon install --" + scope.Name() + " --host " + host.Name + "` copies this program to it."
	}
	return host.Own(scope, program, options), advice, err
}
