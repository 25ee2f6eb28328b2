package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/servers/team"
)

func (a *app) taskCommand() *cli.Command {
	return &cli.Command{
		Name:        "task",
		Usage:       "queue work for an agent, which the service carries out",
		Description: examples(`pantheon task create --agent hermes "Fix the failing test"`, "pantheon task list", "pantheon task show ID --wait"),
		Commands: []*cli.Command{{
			Name: "create", Usage: "queue a task in this project", ArgsUsage: "TEXT... | -",
			Description: examples(`pantheon task create "Find out why the build is slow"`, "pantheon task create --agent themis --root shop - < brief.md"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "agent", Value: team.DefaultAgent, Usage: "give it to `NAME`"},
				&cli.StringFlag{Name: "root", Usage: "work in the approved root `NAME`, or NAME:folder, not in this project"},
				&cli.DurationFlag{Name: "timeout", Usage: "stop the agent after `TIME`, such as 20m", DefaultText: "service.yaml's, else 1h"},
				dryRunFlag(),
			},
			Action: a.inState(a.createTask),
		}, {
			Name: "list", Usage: "show the newest tasks",
			Description: examples("pantheon task list", "pantheon task list --state failed --json"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "state", Usage: "only those in `STATE`: " + strings.Join(team.States(), ", ")},
				&cli.StringFlag{Name: "agent", Usage: "only those of `NAME`"},
				&cli.IntFlag{Name: "limit", Value: 20, Usage: "show at most `N`"},
			},
			Action: a.inState(a.listTasks),
		}, {
			Name: "show", Usage: "show a task with its answer or error", ArgsUsage: "ID",
			Description: examples("pantheon task show task_mfrggzdfmztwq2lk --wait"),
			Flags:       []cli.Flag{&cli.BoolFlag{Name: "wait", Usage: "wait for its end; exit 1 unless it is done"}},
			Action:      a.onTask(a.showTask),
		}, {
			Name: "cancel", Usage: "withdraw a task, or stop the agent that works on it", ArgsUsage: "ID",
			Description: examples("pantheon task cancel task_mfrggzdfmztwq2lk"),
			Flags:       []cli.Flag{dryRunFlag()},
			Action:      a.onTask(a.cancelTask),
		}},
	}
}

func (a *app) createTask(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	request, err := a.taskRequest(cmd, state)
	if err != nil {
		return err
	}
	settings, err := state.Settings()
	if err != nil {
		return err
	}
	task, err := request.Task(settings.Team)
	if err != nil {
		return wrongUsage(cmd, "%v", err)
	}
	if err := task.CheckAgent(a.env); err != nil {
		return err
	}
	if cmd.Bool("dry-run") {
		return a.reportTask(cmd, task, fmt.Sprintf("Would queue a task for %s in %s. Nothing was changed.", task.Agent, a.env.Short(task.Root)))
	}
	store, err := team.OpenStore(ctx, state)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	if err := store.Enqueue(ctx, task, settings.Team); err != nil {
		return err
	}
	next := "Follow it with `pantheon task show " + task.ID + " --wait`."
	if !serviceRuns(state) {
		next = "It waits for the service: run `pantheon service start`."
	}
	return a.reportTask(cmd, task, fmt.Sprintf("Queued %s for %s.\n%s", task.ID, task.Agent, next))
}

func serviceRuns(state servicestate.Folder) bool {
	_, running := state.Running(servicestate.Server)
	return running
}

func (a *app) taskRequest(cmd *cli.Command, state servicestate.Folder) (r team.Request, _ error) {
	if cmd.IsSet("timeout") && cmd.Duration("timeout") <= 0 {
		return r, wrongUsage(cmd, "--timeout must be above 0")
	}
	r = team.Request{
		Client: servicestate.LocalClient, Agent: cmd.String("agent"), Question: strings.Join(cmd.Args().Slice(), " "),
		TimeoutSeconds: int(math.Ceil(cmd.Duration("timeout").Seconds())),
	}
	if r.Question == "-" {
		text, err := textfile.ReadAll(a.In, "the task on stdin", team.MaxQuestionBytes)
		if err != nil {
			return r, err
		}
		r.Question = string(textfile.Decode(text))
	}
	access, err := state.Access()
	if err != nil {
		return r, err
	}
	dir := a.env.Project()
	if cmd.IsSet("root") {
		name, inside, _ := strings.Cut(cmd.String("root"), ":")
		if _, err := access.Roots.Named(name); err != nil {
			return r, fmt.Errorf("%w (see `pantheon service root list`)", err)
		}
		dir, _ = access.Roots.Expand(name + ":" + inside)
	}
	var approved bool
	if r.Root, approved = access.Roots.Confine(dir); !approved {
		return r, fmt.Errorf("%s is outside the approved roots; approve it with `pantheon service root add NAME DIR`", dir)
	}
	if !paths.IsDir(r.Root) {
		return r, fmt.Errorf("%s is not a folder", dir)
	}
	return r, nil
}

func (a *app) reportTask(cmd *cli.Command, task team.Run, text string) error {
	if a.json {
		return a.printResult(cmd, task.Masked())
	}
	a.out.Printf("%s\n", text)
	return nil
}

func (a *app) listTasks(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	filter := team.Filter{Agent: cmd.String("agent"), State: team.State(cmd.String("state")), TasksOnly: true, Limit: cmd.Int("limit")}
	if wanted := string(filter.State); wanted != "" && !slices.Contains(team.States(), wanted) {
		return wrongUsage(cmd, "--state is one of %s%s", strings.Join(team.States(), ", "), suggest.Hint(wanted, team.States()))
	}
	if filter.Limit < 1 {
		return wrongUsage(cmd, "--limit must be at least 1")
	}
	tasks := []team.Run{}
	if paths.Exists(state.Path(team.StoreFile)) {
		store, err := team.OpenStore(ctx, state)
		if err != nil {
			return err
		}
		defer func() { _ = store.Close() }()
		found, err := store.Runs(ctx, filter)
		if tasks = append(tasks, found...); err != nil {
			return err
		}
	}
	rows, next := [][]string{{"ID", "STATE", "AGENT", "CREATED", "TASK"}}, "Read one with `pantheon task show ID`."
	for _, task := range tasks {
		rows = append(rows, []string{task.ID, string(task.State), task.Agent, task.Created.Local().Format("2006-01-02 15:04"),
			fmt.Sprintf("%.60s", phrase.OneLine(task.Question))})
		if !task.State.Final() && !serviceRuns(state) {
			next = errNoService.Error()
		}
	}
	return a.printListing("tasks", tasks, rows, "No tasks. Queue one with `pantheon task create TEXT`.", next)
}
