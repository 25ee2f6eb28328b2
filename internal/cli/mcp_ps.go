package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/install/doctor"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

// stopGrace is what the hosts give a server between asking it to end and killing it.
const stopGrace = 2 * time.Second

func (a *app) mcpPsCommand() *cli.Command {
	return &cli.Command{
		Name:        "ps",
		Usage:       "list the Pantheon servers that are running",
		Description: examples("pantheon mcp ps", "pantheon mcp ps --json"),
		Action:      a.listProcesses,
	}
}

func (a *app) mcpStopCommand() *cli.Command {
	return &cli.Command{
		Name:        "stop",
		Usage:       "end running Pantheon servers",
		ArgsUsage:   "[PID...]",
		Description: examples("pantheon mcp stop 4242", "pantheon mcp stop --orphans"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "orphans", Usage: "end those whose host is gone"},
			&cli.BoolFlag{Name: "dry-run", Usage: "list them and end none"},
		},
		Action: a.stopProcesses,
	}
}

type processReport struct {
	PID         int    `json:"pid"`
	Server      string `json:"server"`
	Project     string `json:"project"`
	Parent      int    `json:"parent"`
	ParentName  string `json:"parent_name"`
	Orphan      bool   `json:"orphan"`
	AgeSeconds  int64  `json:"age_seconds"`
	MemoryBytes int64  `json:"memory_bytes"`
}

func (a *app) printProcesses(all []doctor.Process, closing string) error {
	reports, rows := []processReport{}, [][]string{{"PID", "SERVER", "PROJECT", "PARENT", "AGE", "MEMORY"}}
	for _, p := range all {
		age, parent := max(time.Since(p.Started), 0).Truncate(time.Second), fmt.Sprintf("%d %s", p.Parent, p.ParentName)
		if p.Orphan {
			parent = "gone"
		}
		reports = append(reports, processReport{p.PID, p.Server, p.Project, p.Parent, p.ParentName, p.Orphan, int64(age.Seconds()), p.Memory})
		rows = append(rows, []string{strconv.Itoa(p.PID), p.Server, a.env.Short(p.Project), parent, age.String(), phrase.Size(p.Memory)})
	}
	return a.printListing("processes", reports, rows, closing, closing)
}

func (a *app) listProcesses(context.Context, *cli.Command) error {
	all, err := doctor.Processes(a.env)
	if err != nil {
		return err
	}
	closing := phrase.Count(len(all), "server") + " running."
	if slices.ContainsFunc(all, func(p doctor.Process) bool { return p.Orphan }) {
		closing += " `pantheon mcp stop --orphans` ends those whose host is gone."
	}
	return a.printProcesses(all, closing)
}

func (a *app) stopProcesses(_ context.Context, cmd *cli.Command) error {
	chosen, err := a.chooseProcesses(cmd)
	if err != nil {
		return err
	}
	if cmd.Bool("dry-run") {
		return a.printProcesses(chosen, "Dry run: would end "+phrase.Count(len(chosen), "server")+".")
	}
	failures := make([]error, len(chosen))
	var group sync.WaitGroup
	for i, p := range chosen {
		group.Go(func() { failures[i] = p.Stop(stopGrace) })
	}
	group.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return a.printProcesses(chosen, "Ended "+phrase.Count(len(chosen), "server")+".")
}

// chooseProcesses refuses the whole list when one id is not a server's.
func (a *app) chooseProcesses(cmd *cli.Command) ([]doctor.Process, error) {
	if !cmd.Args().Present() && !cmd.Bool("orphans") {
		return nil, wrongUsage(cmd, "give the ids that `pantheon mcp ps` shows, or --orphans")
	}
	all, err := doctor.Processes(a.env)
	if err != nil {
		return nil, err
	}
	named := map[int]bool{}
	for _, arg := range cmd.Args().Slice() {
		pid, err := strconv.Atoi(arg)
		if err != nil {
			return nil, wrongUsage(cmd, "%q is not a process id", arg)
		}
		if named[pid] = true; !slices.ContainsFunc(all, func(p doctor.Process) bool { return p.PID == pid }) {
			return nil, fmt.Errorf("process %d is not a running Pantheon server, so nothing was ended; `pantheon mcp ps` lists them", pid)
		}
	}
	return slices.DeleteFunc(all, func(p doctor.Process) bool { return !named[p.PID] && (!p.Orphan || !cmd.Bool("orphans")) }), nil
}
