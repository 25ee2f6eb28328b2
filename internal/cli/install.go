package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/install/owned"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
	"github.com/pantheon/pantheon/servers"
)

func (a *app) installCommand() *cli.Command {
	return &cli.Command{
		Name:    "install",
		Aliases: []string{"init"},
		Usage:   "register the five servers, install the agents and write their rules",
		Description: examples(
			"pantheon install",
			"pantheon install --project --dry-run",
			"pantheon install --pack ./team --builtin",
			"pantheon install --global --transport http",
			"pantheon install --host codex --agent hermes",
			"pantheon install --host claude-code --with-agents",
		),
		Flags: slices.Concat(scopeFlags(), changeFlags(), []cli.Flag{
			&cli.BoolFlag{Name: "force", Usage: "replace someone else's entry under one of our names; with --builtin, your files of built-in agents too"},
			&cli.StringFlag{Name: "pack", TakesFile: true, Usage: "take agents/, skills/ and commands/ from `PACK`: a folder, or a git URL#REF"},
			&cli.BoolFlag{Name: "builtin", HideDefault: true, Usage: "install the built-in agents (--builtin=false leaves them out)"},
			&cli.BoolFlag{Name: "no-mcp", Usage: "leave the server entries alone"},
			&cli.StringFlag{Name: "opencode-version", Usage: "write the form of `VERSION`: v1, v2 or auto"},
			&cli.StringFlag{Name: "toolset", Usage: "`SET` is default, or full to add the older generation's memory tools"},
			memoryFlag("`WHOSE` memories are: project (each one's own, recalled unasked) or shared"),
			&cli.StringFlag{Name: "transport", Usage: "reach the servers by `KIND`: stdio, or with --global, http through the service"},
			&cli.BoolFlag{Name: "require-sandbox", HideDefault: true, Usage: "have code-mode refuse scripts that have no sandbox (=false lifts that)"},
			&cli.BoolFlag{Name: "strict", HideDefault: true, Usage: "close every server that an agent's mcp_tools does not name (=false lifts that)"},
			&cli.StringFlag{Name: "servers", Usage: "register only these of the five: a `LIST` such as memory,resources, or all"},
			hostFlag(),
			withAgentsFlag(),
			servedAgentFlag(),
			// Scripts written for the earlier installer pass these. Nothing prompts, so they change nothing.
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Hidden: true},
			&cli.BoolFlag{Name: "headless", Hidden: true},
		}),
		Action: a.install,
	}
}

// hostVersion reads --opencode-version; auto, or no flag, gives 0.
func hostVersion(cmd *cli.Command) (permissions.Host, error) {
	version := cmd.String("opencode-version")
	host := opencode.HostNamed(version)
	if host == 0 && version != "" && !strings.EqualFold(version, "auto") {
		return 0, wrongUsage(cmd, "--opencode-version is v1, v2 or auto, not %q", version)
	}
	return host, nil
}

// toolset reads --toolset; the default one is "".
func toolset(cmd *cli.Command) (string, error) {
	switch name := cmd.String("toolset"); name {
	case "", "default":
		return "", nil
	case tool.Full:
		return name, nil
	default:
		return "", wrongUsage(cmd, "--toolset is default or full, not %q", name)
	}
}

// transport reads --transport; stdio is "".
func transport(cmd *cli.Command) (string, error) {
	switch kind := cmd.String("transport"); strings.ToLower(kind) {
	case "", "stdio":
		return "", nil
	case install.HTTP:
		return install.HTTP, nil
	default:
		return "", wrongUsage(cmd, "--transport is stdio or http, not %q", kind)
	}
}

// wantedServers reads --servers; all of them is nil.
func wantedServers(cmd *cli.Command) (keys []string, _ error) {
	if !cmd.IsSet("servers") || cmd.String("servers") == "all" {
		return nil, nil
	}
	for name := range strings.SplitSeq(cmd.String("servers"), ",") {
		server, err := servers.Find(strings.TrimSpace(name))
		if err != nil {
			return nil, wrongUsage(cmd, "--servers: %v", err)
		}
		keys = append(keys, server.Key())
	}
	return slices.Compact(slices.Sorted(slices.Values(keys))), nil
}

// given is a flag's value if the flag was given, else nil.
func given[T any](cmd *cli.Command, flag string, value T) *T {
	if cmd.IsSet(flag) {
		return &value
	}
	return nil
}

func installOptions(cmd *cli.Command) (install.Options, error) {
	form, err := hostVersion(cmd)
	if err != nil {
		return install.Options{}, err
	}
	via, err := transport(cmd)
	if err != nil {
		return install.Options{}, err
	}
	if _, err := wantedServers(cmd); err != nil {
		return install.Options{}, err
	}
	set, err := toolset(cmd)
	return install.Options{
		Builtin:   given(cmd, "builtin", cmd.Bool("builtin")),
		Pack:      given(cmd, "pack", cmd.String("pack")),
		Form:      given(cmd, "opencode-version", form),
		NoMCP:     given(cmd, "no-mcp", cmd.Bool("no-mcp")),
		Toolset:   given(cmd, "toolset", set),
		Transport: given(cmd, "transport", via),
		Force:     cmd.Bool("force"),
		Invoked:   os.Args[0],
	}, err
}

// settingsFrom applies the flags that install.Options has no field for.
func settingsFrom(cmd *cli.Command, settings *owned.Settings) {
	if cmd.IsSet("strict") {
		settings.Strict = cmd.Bool("strict")
	}
	if cmd.IsSet("servers") {
		settings.Only, _ = wantedServers(cmd) // installOptions has refused a wrong one
	}
	if cmd.IsSet("memory") {
		settings.Memory = cmd.String("memory")
	}
	if cmd.IsSet("require-sandbox") {
		settings.RequireSandbox = new(cmd.Bool("require-sandbox"))
	}
}

// installChoices are install.Options, and the commit of the git pack that they name.
type installChoices struct {
	install.Options
	commit string
}

func (c installChoices) remember(cmd *cli.Command, plan *install.Plan) error {
	return owned.Remember(plan, func(settings *owned.Settings) {
		if settingsFrom(cmd, settings); c.Pack != nil {
			settings.PackCommit = c.commit
		}
	})
}

func installWith(cmd *cli.Command, plan *install.Plan, options installChoices) (*install.Workspace, error) {
	// Without a flag that could change a setting, the lock need not be read twice.
	if !slices.ContainsFunc(cmd.LocalFlagNames(), func(flag string) bool { return !slices.Contains([]string{"project", "global", "dry-run"}, flag) }) {
		return install.Install(plan, options.Options)
	}
	if err := options.remember(cmd, plan); err != nil {
		return nil, err
	}
	return install.Install(plan, options.Options)
}

type installReport struct {
	planReport
	Config string `json:"config"`
	Form   string `json:"form"`
}

func (a *app) install(ctx context.Context, cmd *cli.Command) error {
	others, openCode, err := namedHosts(cmd)
	if err != nil {
		return err
	}
	if err := checkHostFlags(cmd, others, openCode); err != nil {
		return err
	}
	var options installChoices
	if options.Options, err = installOptions(cmd); err != nil {
		return err
	}
	scope, err := a.hostScope(cmd, others...)
	if err != nil {
		return err
	}
	if openCode || cmd.Bool(withAgents) {
		var done func()
		if scope, done, err = a.fetchPack(ctx, cmd, scope, &options); err != nil {
			return err
		}
		defer done()
	}
	if len(others) == 0 {
		return a.installOpenCode(ctx, cmd, scope, options)
	}
	return a.installHosts(ctx, cmd, scope, others, openCode, options)
}

func (a *app) installOpenCode(ctx context.Context, cmd *cli.Command, scope install.Scope, options installChoices) error {
	var installed *install.Workspace
	again := paths.Exists(scope.LockPath())
	plan, err := a.runPlan(ctx, cmd, func() (plan *install.Plan, err error) {
		plan = install.NewPlan(scope)
		if installed, err = installWith(cmd, plan, options); err != nil {
			return plan, err
		}
		return plan, followServers(cmd, plan)
	})
	if err != nil {
		return err
	}
	config, form := a.env.Short(installed.Main().Path), installed.Form()
	if a.json {
		return a.printReport(installReport{a.planReport(plan, cmd.Bool("dry-run")), config, fmt.Sprintf("v%d", form)}, plan.Findings)
	}
	readers := fmt.Sprintf("V%d form, read by OpenCode 1 and 2", form)
	if !opencode.FormOf(form).ReadBy(opencode.Hosts()[0]) {
		readers = fmt.Sprintf("V%d form, read by %s only", form, form)
	}
	next := "Restart OpenCode, then run `pantheon doctor`. Undo with `pantheon restore`."
	if !again && installed.Lock.Choices.Builtin {
		next += "\nTo start, press Tab in OpenCode to choose zeus, or try /pantheon-plan."
	}
	return a.printPlan(cmd, plan, fmt.Sprintf("%s install: %s (%s)", scopeTitle(scope), config, readers), next)
}

func scopeTitle(scope install.Scope) string {
	if scope.Global {
		return "Global"
	}
	return "Project"
}
