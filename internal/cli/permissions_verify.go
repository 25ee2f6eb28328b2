package cli

import (
	"context"
	"errors"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

type verifyReport struct {
	Status   string            `json:"status"`
	Host     hostReport        `json:"host"`
	Agents   int               `json:"agents"`
	Cells    int               `json:"cells"`
	Skipped  []string          `json:"skipped_servers"`
	Findings []finding.Finding `json:"findings"`
}

type hostReport struct {
	Path    string `json:"path"`
	Version string `json:"version"`
}

func (a *app) verifyPermissions(ctx context.Context, cmd *cli.Command) error {
	binary, err := hostrun.Choose(ctx, a.env, cmd.String("opencode-bin"))
	if errors.Is(err, hostrun.ErrNotInstalled) {
		return finding.HostMissing.New(err.Error()).WithSeverity(finding.Error)
	} else if err != nil {
		return err
	}
	if !a.json {
		a.out.Printf("Asking OpenCode %s (%s)\n", binary.Version, terminal.Line(a.env.Short(binary.Path)))
	}
	verdict, err := access.Verify(ctx, a.env, binary)
	if err != nil {
		return err
	}
	if a.json {
		return a.printReport(verifyReport{
			statusOf(verdict.Findings), hostReport{binary.Path, binary.Version}, verdict.Agents, verdict.Cells,
			append([]string{}, verdict.Skipped...), a.shortened(verdict.Findings),
		}, verdict.Findings)
	}
	a.printFindings(verdict.Findings)
	if len(verdict.Skipped) > 0 {
		a.out.Printf("Not Pantheon's, so neither started nor compared: %s\n", terminal.Line(phrase.List(verdict.Skipped)))
	}
	if !finding.Has(verdict.Findings, finding.Error) {
		a.out.Printf("It agrees with `pantheon permissions show` in all %d cells of %s.\n", verdict.Cells, phrase.Count(verdict.Agents, "agent"))
	}
	return failOnError(verdict.Findings)
}
