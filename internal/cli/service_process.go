package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/version"
	"github.com/pantheon/pantheon/servers/service"
)

func (a *app) serviceProcessCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "start", Usage: "run the service in the background, and again after a crash", Flags: append(listenFlags(), dryRunFlag()),
		Description: examples("pantheon service start", "pantheon service start --listen 127.0.0.1:9000"),
		Action:      a.inState(a.startService),
	}, {
		Name: "monitor", Hidden: true, Usage: "what start leaves in the background", Flags: listenFlags(),
		Description: examples("pantheon service monitor"),
		Action:      interruptible(a.inState(a.monitorService)),
	}, {
		Name: "stop", Usage: "end the service, once its calls have finished", Flags: []cli.Flag{dryRunFlag()},
		Description: examples("pantheon service stop"),
		Action:      a.inState(a.stopService),
	}, {
		Name: "status", Usage: "say whether the service runs; exit 1 if it does not",
		Description: examples("pantheon service status", "pantheon service status --json"),
		Action:      a.inState(a.showService),
	}, {
		Name: "logs", Usage: "show the service's starts, stops and troubles",
		Description: examples("pantheon service logs", "pantheon service logs --follow"),
		Flags: []cli.Flag{
			&cli.UintFlag{Name: "lines", Aliases: []string{"n"}, Value: 50, Usage: "show the last `N` lines"},
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "keep printing new lines"},
		},
		Action: a.inState(a.showServiceLog),
	}}
}

// relaunch gives commands that run this program's `service VERB` with the same listenFlags.
func (a *app) relaunch(cmd *cli.Command, verb string) (func() *exec.Cmd, error) {
	// As invoked, where that is this program: a package manager's link outlives an upgrade.
	program, err := os.Executable()
	if invoked, missing := exec.LookPath(os.Args[0]); missing == nil && paths.Same(invoked, program) {
		program, err = filepath.Abs(invoked)
	}
	args := []string{"service", verb}
	for _, flag := range listenFlags() {
		name := flag.Names()[0]
		if value := cmd.String(name); value != "" && flag.(*cli.StringFlag).TakesFile {
			args = append(args, "--"+name+"="+a.env.Abs(value))
		} else if cmd.IsSet(name) {
			args = append(args, "--"+name+"="+value)
		}
	}
	return func() *exec.Cmd { return exec.Command(program, args...) }, err
}

func (a *app) startService(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	settings, err := a.serviceSettings(cmd, state)
	if err != nil {
		return err
	}
	if now := inspectService(ctx, state); now.Running || now.Monitored {
		if slices.ContainsFunc(listenFlags(), func(flag cli.Flag) bool { return cmd.IsSet(flag.Names()[0]) }) {
			return errors.New("the service is already running, so these flags would change nothing; first run `pantheon service stop`")
		}
		return a.printService(now)
	}
	if cmd.Bool("dry-run") {
		return a.reportChange(cmd, serviceStatus{URL: settings.URL(settings.Listen)}, "Started the service at "+settings.URL(settings.Listen)+".", "")
	}
	monitor, err := a.relaunch(cmd, "monitor")
	if err == nil {
		err = service.Start(state, monitor())
	}
	if err != nil {
		return err
	}
	started := inspectService(ctx, state)
	if err := a.printService(started); err != nil || a.json {
		return err
	}
	if started.TokensOnly {
		a.out.Printf("Let a client in with `pantheon service token create`.\n")
	} else {
		a.out.Printf("Point OpenCode at it with `pantheon install --global --transport http`.\n")
	}
	return nil
}

func (a *app) monitorService(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	run, err := a.relaunch(cmd, "run")
	if err != nil {
		return err
	}
	if err = service.Monitor(ctx, state, run); errors.Is(err, service.ErrNeverListened) {
		return errReported
	}
	return err
}

func (a *app) stopService(ctx context.Context, cmd *cli.Command, state servicestate.Folder) (err error) {
	now := inspectService(ctx, state)
	stopped := now.Running || now.Monitored
	if !cmd.Bool("dry-run") {
		if stopped, err = service.Stop(state); err != nil {
			return err
		}
	}
	summary := "The service is not running."
	if stopped {
		summary = "Stopped the service."
	}
	return a.reportChange(cmd, map[string]bool{"stopped": stopped}, summary, "")
}

type serviceStatus struct {
	Running    bool      `json:"running"`
	Monitored  bool      `json:"monitored"`
	PID        int       `json:"pid,omitempty"`
	URL        string    `json:"url,omitempty"`
	PublicURL  string    `json:"public_url,omitempty"`
	TokensOnly bool      `json:"tokens_only"`
	Version    string    `json:"version,omitempty"`
	Started    time.Time `json:"started_at,omitzero"`
	Problem    string    `json:"problem,omitempty"`
}

func inspectService(ctx context.Context, state servicestate.Folder) serviceStatus {
	_, monitored := state.Running(servicestate.Monitor)
	record, running := state.Running(servicestate.Server)
	status := serviceStatus{running, monitored, record.Process.PID, record.URL, record.PublicURL, record.TokensOnly, record.Release, record.Started, ""}
	if running {
		if err := servicestate.CheckHealth(ctx, record.URL); err != nil {
			status.Problem = err.Error()
		}
	} else if monitored {
		status.Problem = "the service has crashed, and its monitor is starting it again"
	}
	return status
}

func (a *app) showService(ctx context.Context, _ *cli.Command, state servicestate.Folder) error {
	return a.printService(inspectService(ctx, state))
}

func (a *app) printService(s serviceStatus) (err error) {
	switch {
	case a.json:
		err = a.printJSON(s)
	case s.Problem != "":
		a.out.Printf("Not serving: %s. See `pantheon service logs`.\n", s.Problem)
	case !s.Running:
		a.out.Printf("The service is not running. Start it with `pantheon service start`.\n")
	default:
		how := "in the foreground"
		if s.Monitored {
			how = "monitored"
		}
		a.out.Printf("The service runs at %s (process %d, %s, since %s).\n", cmp.Or(s.PublicURL, s.URL), s.PID, how, s.Started.Local().Format(time.DateTime))
		if s.Version != version.Number() {
			a.out.Printf("It is version %s; stop and start it to get %s.\n", s.Version, version.Number())
		}
	}
	if err == nil && (!s.Running || s.Problem != "") {
		return errReported
	}
	return err
}

func (a *app) showServiceLog(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	if a.json && cmd.Bool("follow") {
		return wrongUsage(cmd, "--json prints one document, so it cannot --follow")
	}
	lines, offset, err := state.LogSince(0)
	if err != nil {
		return err
	}
	if offset == 0 && !a.json {
		a.errOut.Printf("The service has logged nothing. Start it with `pantheon service start`.\n")
	}
	lines = lines[len(lines)-int(min(uint(len(lines)), cmd.Uint("lines"))):]
	if a.json {
		return a.printJSON(struct {
			File  string   `json:"file"`
			Lines []string `json:"lines"`
		}{state.Path(servicestate.LogFile), lines})
	}
	for ; err == nil && a.out.Err() == nil; lines, offset, err = state.LogSince(offset) {
		for _, line := range lines {
			a.out.Printf("%s\n", line)
		}
		if !cmd.Bool("follow") || ctx.Err() != nil {
			break
		}
		time.Sleep(300 * time.Millisecond)
	}
	return err
}
