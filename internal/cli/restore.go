package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
)

func (a *app) restoreCommand() *cli.Command {
	return &cli.Command{
		Name:        "restore",
		Usage:       "undo the last change, whichever command made it",
		Description: examples("pantheon restore", "pantheon restore --list", "pantheon restore --from 3 --dry-run"),
		Flags: slices.Concat(changeFlags(), []cli.Flag{
			&cli.BoolFlag{Name: "list", Usage: "show the backups"},
			&cli.StringFlag{Name: "from", Usage: "undo the change with this `ID`, or its number"},
			&cli.BoolFlag{Name: "force", Usage: "restore a file even if it has changed since"},
		}),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.Bool("list") {
				return a.listBackups()
			}
			plan, err := a.runPlan(ctx, cmd, install.Restoring(a.env, cmd.String("from"), cmd.Bool("force")))
			if err != nil {
				return err
			}
			return a.printPlan(cmd, plan, "Restore: "+plan.Scope.Root, "Restart OpenCode. Undo this with `pantheon restore`.")
		},
	}
}

type backupReport struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	Files   []string  `json:"files"`
}

func (a *app) listBackups() error {
	backups, err := install.Backups(a.env)
	if err != nil {
		return err
	}
	const filesShown = 2
	reports, rows := []backupReport{}, [][]string{{"ID", "TIME", "COMMAND", "FILES"}}
	for _, backup := range backups {
		report := backupReport{ID: backup.ID, Time: backup.Time, Command: backup.Command}
		for _, file := range backup.Files {
			report.Files = append(report.Files, a.env.Short(file.Path))
		}
		files := strings.Join(report.Files[:min(filesShown, len(report.Files))], ", ")
		if more := len(report.Files) - filesShown; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		reports = append(reports, report)
		rows = append(rows, []string{backup.ID, backup.Time.Local().Format("2006-01-02 15:04"), backup.Command, files})
	}
	return a.printListing("backups", reports, rows, "There are no backups.", "Undo one with `pantheon restore --from ID`.")
}
