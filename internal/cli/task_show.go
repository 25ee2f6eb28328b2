package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/terminal"
	"github.com/pantheon/pantheon/servers/team"
)

const (
	taskPollInterval = 200 * time.Millisecond
	cancelPatience   = 30 * time.Second
)

var errNoService = errors.New("the service is not running, so no task moves on; run `pantheon service start`")

// openTask is a task, and where to follow it.
type openTask struct {
	team.Run
	store *team.Store
	state servicestate.Folder
}

func (a *app) onTask(action func(context.Context, *cli.Command, *openTask) error) cli.ActionFunc {
	return a.inState(func(ctx context.Context, cmd *cli.Command, state servicestate.Folder) (err error) {
		if !paths.Exists(state.Path(team.StoreFile)) {
			return errors.New("there are no tasks; queue one with `pantheon task create TEXT`")
		}
		task := &openTask{state: state}
		if task.store, err = team.OpenStore(ctx, state); err != nil {
			return err
		}
		defer func() { _ = task.store.Close() }()
		if task.Run, err = task.store.Run(ctx, cmd.Args().First()); err != nil {
			return err
		}
		return action(ctx, cmd, task)
	})
}

// await follows the task to its end, for as long as a service is there to bring that about.
func (t *openTask) await(ctx context.Context) (err error) {
	for {
		moving := serviceRuns(t.state)
		if t.Run, err = t.store.Run(ctx, t.ID); err != nil || t.State.Final() {
			return err
		}
		if !moving {
			return errNoService
		}
		if err := process.Sleep(ctx, taskPollInterval); err != nil {
			return err
		}
	}
}

func (a *app) showTask(ctx context.Context, cmd *cli.Command, task *openTask) (err error) {
	if cmd.Bool("wait") {
		if err := task.await(ctx); err != nil {
			return err
		}
	}
	if a.json {
		err = a.printJSON(task.Run)
	} else {
		a.printTask(task)
	}
	if err == nil && cmd.Bool("wait") && task.State != team.Done {
		return errReported
	}
	return err
}

func (a *app) printTask(task *openTask) {
	rows := [][]string{{"task", task.ID}, {"state", string(task.State)}, {"agent", task.Agent}, {"root", task.Root},
		{"created", task.Created.Local().Format(time.DateTime) + " by " + task.Client}}
	if usage := task.Usage; task.Model != "" {
		rows = append(rows, []string{"used", fmt.Sprintf("%s for %v: %d tokens in, %d out, $%.4f",
			task.Model, task.Finished.Sub(task.Started).Round(100*time.Millisecond), usage.Input, usage.Output, usage.Cost)})
	}
	for _, prompt := range task.Rejected {
		rows = append(rows, []string{"rejected", strings.Join(append([]string{prompt.Action}, prompt.Resources...), " ")})
	}
	a.out.Table(rows)
	a.out.Printf("\n%s\n", strings.TrimSpace(task.Question))
	heading := func(text string) terminal.Painted { return terminal.Painted{Colour: terminal.Bold, Text: text} }
	if task.Answer != "" {
		a.out.Printf("\n%s\n%s\n", heading(task.Agent+":"), strings.TrimSpace(task.Answer))
	}
	switch {
	case task.Error != "":
		a.out.Printf("\n%s %s\n", heading(string(task.State)+":"), task.Error)
	case !task.State.Final() && !serviceRuns(task.state):
		a.out.Printf("\n%s\n", errNoService.Error())
	}
}

func (a *app) cancelTask(ctx context.Context, cmd *cli.Command, task *openTask) error {
	if task.State.Final() {
		return a.reportTask(cmd, task.Run, fmt.Sprintf("%s has already ended: %s.", task.ID, task.State))
	}
	if cmd.Bool("dry-run") {
		return a.reportTask(cmd, task.Run, fmt.Sprintf("Would cancel %s, which is %s. Nothing was changed.", task.ID, task.State))
	}
	if err := task.store.Cancel(ctx, task.ID); err != nil {
		return err
	}
	ctx, stop := context.WithTimeoutCause(ctx, cancelPatience, errors.New("the service was told, but the agent has not stopped yet; see `pantheon service logs`"))
	defer stop()
	if err := task.await(ctx); err != nil {
		return err
	}
	return a.reportTask(cmd, task.Run, fmt.Sprintf("%s is %s: %s.", task.ID, task.State, cmp.Or(task.Error, "it finished first")))
}
