package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
)

func (a *app) auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Usage: "show what clients asked of the service",
		Description: examples("pantheon service audit", "pantheon service audit --client ci --status refused --since 7d", "pantheon service audit --tool memory_store --json"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "client", Usage: "only the client `NAME`; the local secret's is local"},
			&cli.StringFlag{Name: "method", Usage: "only `METHOD`, such as tools/call"},
			&cli.StringFlag{Name: "tool", Aliases: []string{"uri"}, Usage: "only the tool or resource `NAME`"},
			&cli.StringFlag{Name: "status", Usage: "only `STATUS`: ok, error, refused or rate_limited"},
			&cli.StringFlag{Name: "since", Usage: "only the last `TIME`, such as 12h or 7d"},
			&cli.IntFlag{Name: "limit", Value: 50, Usage: "only the newest `N`; 0 shows all"},
		},
		Action: a.inState(a.showAudit),
	}
}

func (a *app) showAudit(_ context.Context, cmd *cli.Command, state servicestate.Folder) error {
	filter := audit.Filter{
		Client: cmd.String("client"), Method: cmd.String("method"), Target: cmd.String("tool"),
		Status: audit.Status(cmd.String("status")), Limit: cmd.Int("limit"),
	}
	if !slices.Contains([]audit.Status{"", audit.OK, audit.Failed, audit.Refused, audit.RateLimited}, filter.Status) {
		return wrongUsage(cmd, "--status is ok, error, refused or rate_limited, not %q", filter.Status)
	}
	if filter.Limit < 0 {
		return wrongUsage(cmd, "--limit is 0 or more")
	}
	if cmd.IsSet("since") {
		age, err := span(cmd, "since")
		if err != nil {
			return err
		}
		filter.Since = time.Now().Add(-age)
	}
	entries, err := audit.Read(state.Path(audit.File), filter)
	if err != nil {
		return err
	}
	rows := [][]string{{"TIME", "CLIENT", "METHOD", "TOOL OR URI", "STATUS", "MS", "DETAIL"}}
	for _, e := range slices.Backward(entries) {
		detail := e.Input
		if e.Status != audit.OK {
			detail = e.Output
		}
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), cmp.Or(e.Client, "-"), e.Method, cmp.Or(e.Target, "-"),
			string(e.Status), fmt.Sprintf("%.1f", e.DurationMS), fmt.Sprintf("%.70s", detail)})
	}
	return a.printListing("entries", append([]audit.Entry{}, entries...), rows, "No entries.", "")
}
