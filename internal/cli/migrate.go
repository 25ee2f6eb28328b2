package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/imports"
	"github.com/pantheon/pantheon/internal/install/migration"
	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/migrate"
	"github.com/pantheon/pantheon/permissions"
)

// stdinName stands for a config on standard input.
const stdinName = "stdin"

// errNeedsForce keeps a migration's plan from being applied.
var errNeedsForce = errors.New("nothing was written")

func (a *app) migrateCommand() *cli.Command {
	return &cli.Command{
		Name:      "migrate",
		Usage:     "heal a config, or convert it between OpenCode 1 and 2 with proof",
		ArgsUsage: "[FILE]",
		Description: examples(
			"pantheon migrate",
			"pantheon migrate --to v2 --dry-run",
			"pantheon migrate --to v2 --keep-decisions --allow-lost-settings",
			"pantheon migrate --to v1 - < opencode.json",
		),
		Flags: slices.Concat(scopeFlags(), changeFlags(), []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "convert to the form of `VERSION`: v1 or v2"},
			&cli.BoolFlag{Name: "keep-python", Usage: "stay on the Python servers, and only rename their scripts"},
			&cli.BoolFlag{Name: "keep-decisions", Usage: "add the rules that make the target decide as the source did"},
			&cli.BoolFlag{Name: "allow-lost-settings", Usage: "accept settings that the target ignores, but no change of access"},
			&cli.BoolFlag{Name: "force", Usage: "convert even if a decision differs or a setting is lost"},
			&cli.BoolFlag{Name: "check", Usage: "write nothing, and exit 1 if there is something to migrate"},
		}),
		Action: a.migrate,
	}
}

func migrateOptions(cmd *cli.Command) (install.MigrateOptions, error) {
	options := install.MigrateOptions{File: cmd.Args().First(), To: opencode.HostNamed(cmd.String("to")), KeepPython: cmd.Bool("keep-python"), Invoked: os.Args[0]}
	switch {
	case options.To == 0 && cmd.IsSet("to"):
		return options, wrongUsage(cmd, "--to is v1 or v2, not %q", cmd.String("to"))
	case options.To == 0 && (cmd.Bool("keep-decisions") || cmd.Bool("allow-lost-settings")):
		return options, wrongUsage(cmd, "--keep-decisions and --allow-lost-settings need --to")
	case cmd.Args().Present() && (cmd.Bool("project") || cmd.Bool("global")):
		return options, wrongUsage(cmd, "give a FILE or a scope, not both")
	}
	return options, nil
}

func (a *app) migrate(ctx context.Context, cmd *cli.Command) error {
	options, err := migrateOptions(cmd)
	if err != nil {
		return err
	}
	if options.File == "-" {
		return a.migrateStream(cmd, options)
	}
	var scope install.Scope
	if options.File != "" {
		options.File = a.env.Abs(options.File)
		if err := imports.CheckNotForeign(a.env, options.File); err != nil {
			return err
		}
		scope = install.ScopeOf(a.env, options.File)
	} else if scope, err = a.scope(cmd); err != nil {
		return err
	}
	var m *install.Migration
	build := func() (*install.Plan, error) {
		var err error
		if m, err = migration.Migrate(install.NewPlan(scope), options, keepOf(cmd)); err != nil {
			return nil, err
		}
		if isStopped(cmd, m) {
			return nil, errNeedsForce
		}
		return m.Plan, nil
	}
	if cmd.Bool("check") {
		_, err = build()
	} else {
		_, err = a.runPlan(ctx, cmd, build)
	}
	if err != nil && !errors.Is(err, errNeedsForce) {
		return err
	}
	return a.printMigration(cmd, m, restart("OpenCode"), nil)
}

func keepOf(cmd *cli.Command) migration.Keep { return migration.Keep(cmd.Bool("keep-decisions")) }

// stoppingLosses are those that the flags do not accept.
func stoppingLosses(cmd *cli.Command, m *install.Migration) []migrate.Note {
	return slices.DeleteFunc(slices.Clone(m.Losses), func(loss migrate.Note) bool { return !loss.Limit && cmd.Bool("allow-lost-settings") })
}

func isStopped(cmd *cli.Command, m *install.Migration) bool {
	return len(m.Proof.Differences)+len(stoppingLosses(cmd, m)) > 0 && !cmd.Bool("force")
}

// waysOn names the flags that get past a stop.
func waysOn(cmd *cli.Command, m *install.Migration) string {
	var flags []string
	if len(m.Proof.Differences) > 0 && !cmd.Bool("keep-decisions") {
		flags = append(flags, "--keep-decisions")
	}
	if slices.ContainsFunc(stoppingLosses(cmd, m), func(loss migrate.Note) bool { return !loss.Limit }) {
		flags = append(flags, "--allow-lost-settings")
	}
	if flags == nil {
		return "correct these, or go on with --force"
	}
	return "correct these, or add " + strings.Join(flags, " ") + "; --force accepts all as it is"
}

// migrateStream keeps stdout for the config, unless that is not wanted.
func (a *app) migrateStream(cmd *cli.Command, options install.MigrateOptions) error {
	input, err := textfile.ReadAll(a.In, stdinName, jsonc.MaxSize)
	if err != nil {
		return err
	}
	m, err := migration.MigrateText(a.env, stdinName, input, options, keepOf(cmd))
	if err != nil {
		return err
	}
	if cmd.Bool("check") || cmd.Bool("dry-run") {
		return a.printMigration(cmd, m, "", nil)
	}
	var output []byte
	if !isStopped(cmd, m) {
		if output, err = m.Read(stdinName); err != nil {
			return err
		}
	}
	if !a.json {
		if _, err := a.Out.Write(output); err != nil {
			return err
		}
		a.out = a.errOut
	}
	return a.printMigration(cmd, m, "The result is on standard output.", output)
}

type migrationReport struct {
	planReport
	Proof  *proofReport `json:"proof,omitempty"`
	Output string       `json:"output,omitempty"`
}

type proofReport struct {
	Compared    int                `json:"compared"`
	Differences []differenceReport `json:"differences"`
	Defaults    []differenceReport `json:"defaults"`
}

type differenceReport struct {
	Agents   []string           `json:"agents"`
	Action   string             `json:"action"`
	Resource string             `json:"resource"`
	Before   permissions.Effect `json:"before"`
	After    permissions.Effect `json:"after"`
	Cause    string             `json:"cause,omitempty"`
}

func differenceReports(differences []migrate.Difference) []differenceReport {
	reports := []differenceReport{}
	for _, d := range differences {
		reports = append(reports, differenceReport{d.Agents, d.Action, d.Resource, d.Before.Effect, d.After.Effect, d.Cause})
	}
	return reports
}

func stopsConversion(f finding.Finding) bool {
	return f.Is(finding.DecisionDiffers) || f.Is(finding.SettingLost)
}

func (a *app) printMigration(cmd *cli.Command, m *install.Migration, next string, output []byte) error {
	stopped, checking := isStopped(cmd, m), cmd.Bool("check")
	pending := checking && len(m.Changes()) > 0
	for i, f := range m.Findings {
		if accepted := f.Fix == finding.SettingLost.Fix && cmd.Bool("allow-lost-settings"); accepted {
			m.Findings[i].Fix = ""
		} else if stopped && stopsConversion(f) {
			m.Findings[i].Severity = finding.Error
		}
	}
	var err error
	switch {
	case a.json:
		report := migrationReport{planReport: a.planReport(m.Plan, cmd.Bool("dry-run") || checking || stopped), Output: string(output)}
		if m.Proof.Compared > 0 {
			report.Proof = &proofReport{m.Proof.Compared, differenceReports(m.Proof.Differences), differenceReports(m.Proof.Defaults)}
		}
		err = a.printReport(report, m.Findings)
	case stopped:
		a.printStop(cmd, m)
		return fmt.Errorf("%w; %s", errNeedsForce, waysOn(cmd, m))
	case checking:
		err = a.printPlan(cmd, m.Plan, a.migrationTitle(cmd, m), "There is something to migrate; nothing was written. Run it again without --check to do so.")
	default:
		err = a.printPlan(cmd, m.Plan, a.migrationTitle(cmd, m), next)
	}
	if err == nil && pending {
		return errReported
	}
	return err
}

func (a *app) migrationTitle(cmd *cli.Command, m *install.Migration) string {
	what := "Heal"
	if cmd.IsSet("to") {
		what = "Migrate to the V" + cmd.String("to")[len(cmd.String("to"))-1:] + " form"
	} else if cmd.Bool("keep-python") {
		what = "Rename the Python scripts"
	}
	var files []string
	for _, file := range m.Configs {
		files = append(files, a.env.Short(file))
	}
	if len(files) == 0 {
		files = []string{"no config in " + m.Scope.Root}
	}
	if cmd.Args().Present() {
		return what + ": " + files[0]
	}
	return fmt.Sprintf("%s (%s): %s", what, m.Scope.Name(), strings.Join(files, ", "))
}

// printStop shows why a conversion needs --force.
func (a *app) printStop(cmd *cli.Command, m *install.Migration) {
	a.printTitle(a.migrationTitle(cmd, m))
	a.printFindings(slices.DeleteFunc(slices.Clone(m.Findings), stopsConversion))
	if cmd.Bool("dry-run") {
		a.out.Printf("%s", m.Diff())
	}
	if len(m.Proof.Differences) == 0 {
		a.out.Printf("\nCompared %s; no rule decides otherwise.\n", phrase.Count(m.Proof.Compared, "decision"))
	} else {
		a.out.Printf("\nCompared %s. These differ:\n", phrase.Count(m.Proof.Compared, "decision"))
		rows := [][]string{{"ACTION", "RESOURCE", "BEFORE", "AFTER", "AGENTS"}}
		for _, d := range m.Proof.Differences {
			rows = append(rows, []string{d.Action, d.Resource, a.decisionBefore(d.Before), decisionAfter(d.After), strings.Join(d.Agents, ", ")})
		}
		a.out.Table(rows)
		var causes []finding.Finding
		for _, d := range m.Proof.Differences {
			if cause := finding.DecisionDiffers.New(d.Action + ": " + d.Cause).WithFix(d.Remedy); !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
		a.out.Printf("\n")
		a.printFindings(causes)
	}
	if losses := install.Folded(stoppingLosses(cmd, m)); len(losses) > 0 {
		a.out.Printf("\nThese settings do not carry over:\n")
		rows := [][]string{{"PLACE", "SETTING", "WHY"}}
		for _, loss := range losses {
			rows = append(rows, []string{finding.Place(a.env.Short(loss.File), loss.Line), loss.Setting, strings.TrimSuffix(loss.Message+". "+loss.Fix, ". ")})
		}
		a.out.Table(rows)
	}
	a.out.Printf("\n")
}

// decisionAfter names no line, since the file that has it is not written.
func decisionAfter(d migrate.Decision) string {
	if d.Source.File == "" && d.Effect != "" {
		return fmt.Sprintf("%s (V%d default)", d.Effect, d.Host)
	}
	return fmt.Sprintf("%s (V%d)", install.Outcome(d), d.Host)
}

func (a *app) decisionBefore(d migrate.Decision) string {
	if d.Source.File == "" {
		return decisionAfter(d)
	}
	return fmt.Sprintf("%s (V%d, %s)", d.Effect, d.Host, finding.Place(a.env.Short(d.Source.File), d.Source.Line))
}
