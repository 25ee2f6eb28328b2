package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/servers"
	"github.com/pantheon/pantheon/servers/service"
	"github.com/pantheon/pantheon/servers/team"
)

func (a *app) serviceCommand() *cli.Command {
	return &cli.Command{
		Name:        "service",
		Usage:       "serve all the servers over HTTP, to your hosts or to a team",
		Description: examples("pantheon service start", "pantheon install --global --transport http", "pantheon service token create --client ci --scope read"),
		Commands: slices.Concat([]*cli.Command{{
			Name: "run", Usage: "run the service in the foreground", Flags: listenFlags(),
			Description: examples("pantheon service run", "pantheon service run --listen 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem"),
			Action:      interruptible(a.inState(a.runService)),
		}}, a.serviceProcessCommands(), []*cli.Command{a.auditCommand(), a.tokenCommand(), a.rootCommand(), a.peerCommand()}),
	}
}

// serviceMounts are the servers that only the service has.
func (a *app) serviceMounts() []service.Mount {
	return []service.Mount{team.Mount(installation{a.env})}
}

func (a *app) inState(action func(context.Context, *cli.Command, servicestate.Folder) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		state, err := servicestate.In(a.env)
		if err != nil {
			return err
		}
		return action(ctx, cmd, state)
	}
}

func listenFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "listen", Usage: "listen on `HOST:PORT` (default: service.yaml's, else 127.0.0.1:8099)"},
		&cli.StringFlag{Name: "tls-cert", TakesFile: true, Usage: "serve HTTPS with the certificate chain in `FILE`"},
		&cli.StringFlag{Name: "tls-key", TakesFile: true, Usage: "the certificate's private key is in `FILE`"},
		&cli.StringFlag{Name: "public-url", Usage: "answer behind the proxy at `URL`, to tokens only"},
	}
}

// serviceSettings are those of service.yaml, overridden by listenFlags.
func (a *app) serviceSettings(cmd *cli.Command, state servicestate.Folder) (servicestate.Settings, error) {
	settings, err := state.Settings()
	if err != nil {
		return settings, err
	}
	for flag, setting := range map[string]*string{"listen": &settings.Listen, "public-url": &settings.PublicURL} {
		if cmd.IsSet(flag) {
			*setting = cmd.String(flag)
		}
	}
	for flag, setting := range map[string]*string{"tls-cert": &settings.TLSCert, "tls-key": &settings.TLSKey} {
		if cmd.String(flag) != "" {
			*setting = a.env.Abs(cmd.String(flag))
		}
	}
	return settings, settings.Check()
}

func (a *app) runService(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	settings, err := a.serviceSettings(cmd, state)
	if err != nil {
		return err
	}
	log, err := state.OpenLog()
	if err != nil {
		return err
	}
	defer func() { _ = log.File.Close() }()
	running, err := service.Listen(ctx, service.Config{
		Env: a.env, Settings: settings, Servers: servers.Catalog(), Mounts: a.serviceMounts(),
		Allowlist: a.tokenAllowlist, Log: a.alsoOnStderr(log),
	})
	if err != nil {
		return err
	}
	if a.json {
		_ = a.printJSON(map[string]string{"url": running.URL}) // a closed stdout is no reason not to serve
	}
	return running.Serve(ctx)
}

// alsoOnStderr copies the log to stderr, unless that is the log, as after `service start`.
func (a *app) alsoOnStderr(log servicestate.Log) io.Writer {
	if stderr, ok := a.Err.(*os.File); ok {
		one, _ := stderr.Stat()
		other, _ := log.File.Stat()
		if os.SameFile(one, other) {
			return log
		}
	}
	return io.MultiWriter(a.Err, log)
}

// tokenAllowlist is an agent's mcp_tools in the first of the roots whose project has it, else globally.
func (a *app) tokenAllowlist(agent string, roots servicestate.Roots) (tool.Allowlist, error) {
	var dirs []string
	for _, root := range roots {
		dirs = append(dirs, root.Dir)
	}
	return install.AgentAllowlist(a.env, agent, dirs...)
}

func dryRunFlag() cli.Flag { return &cli.BoolFlag{Name: "dry-run", Usage: "show what would change"} }

// span reads a flag such as 90m, 12h or 30d.
func span(cmd *cli.Command, flag string) (time.Duration, error) {
	text := strings.ToLower(cmd.String(flag))
	length, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		length = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || length <= 0 {
		return 0, wrongUsage(cmd, "--%s takes a length of time such as 90m, 12h or 30d, not %q", flag, cmd.String(flag))
	}
	return length, nil
}

// reportChange ends a command that changed the service's state, or with --dry-run would have.
func (a *app) reportChange(cmd *cli.Command, document any, summary, next string) error {
	if a.json {
		return a.printJSON(withDryRun(document, cmd.Bool("dry-run")))
	}
	if cmd.Bool("dry-run") {
		a.out.Printf("Dry run, nothing was changed: %s\n", summary)
	} else {
		a.out.Printf("%s\n", strings.TrimSpace(summary+" "+next))
	}
	return nil
}
