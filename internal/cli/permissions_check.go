package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/install/access"
	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/terminal"
)

type checkReport struct {
	Status   string            `json:"status"`
	Scope    string            `json:"scope"`
	Agents   int               `json:"agents"`
	Findings []finding.Finding `json:"findings"`
}

func (a *app) checkPermissions(ctx context.Context, cmd *cli.Command) error {
	github, err := wantsFormat(cmd, "github")
	if err != nil {
		return err
	}
	if cmd.IsSet("base") && cmd.String("base") == "" {
		return wrongUsage(cmd, "--base needs a git revision")
	}
	scope, err := a.checkedScope(cmd)
	if err != nil {
		return err
	}
	agents, findings, err := checkScope(ctx, scope, cmd.String("base"), cmd.Bool("allow-widening"))
	var cause finding.Finding
	if errors.As(err, &cause) {
		findings = append(findings, cause)
	} else if err != nil {
		return err
	}
	switch {
	case a.json:
		return a.printReport(checkReport{statusOf(findings), scope.Name(), agents, a.shortened(findings)}, findings)
	case github:
		a.printAnnotations(findings)
	default:
		a.printFindings(findings)
	}
	switch widened := func(f finding.Finding) bool { return f.Is(finding.AccessWidened) && f.Severity == finding.Error }; {
	case slices.ContainsFunc(findings, widened):
		a.out.Printf("Access is wider than at %s. If that is meant, give --allow-widening.\n", terminal.Line(cmd.String("base")))
	case finding.Has(findings, finding.Error):
		a.out.Printf("Correct the errors above and check again.\n")
	case agents == 0:
		a.out.Printf("No %s agent declares mcp_tools, so there are no rules to check.\n", scope.Name())
	default:
		a.out.Printf("The %s rules match %s.\n", scope.Name(), phrase.Count(agents, "agent"))
	}
	return failOnError(findings)
}

// checkedScope never falls back from a project to the machine's global config.
func (a *app) checkedScope(cmd *cli.Command) (install.Scope, error) {
	if scopes := access.Scopes(a.env); len(scopes) > 0 && !scopes[0].Global && !cmd.Bool("global") {
		return scopes[0], nil
	}
	return a.scope(cmd)
}

func checkScope(ctx context.Context, scope install.Scope, base string, allowWidening bool) (agents int, _ []finding.Finding, _ error) {
	w, findings, err := access.Check(scope)
	if err != nil {
		return 0, nil, err
	}
	var gains []access.Gain
	if base != "" {
		gains, err = access.GainsSince(ctx, w, base)
	}
	for _, gain := range gains {
		widened := gain.Finding()
		if allowWidening {
			widened.Severity = finding.Note
		}
		findings = append(findings, widened)
	}
	return len(w.Lock.Agents), findings, err
}

// printAnnotations writes GitHub's workflow commands, whose paths start at the repository's root.
func (a *app) printAnnotations(findings []finding.Finding) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	root := a.env.Dir
	for !paths.Exists(filepath.Join(root, ".git")) {
		if root = filepath.Dir(root); root == filepath.Dir(root) {
			root = a.env.Dir
			break
		}
	}
	for _, f := range findings {
		level, place := strings.Replace(string(f.Severity), "note", "notice", 1), ""
		if file, inside := paths.Within(root, f.File); inside && f.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,", property.Replace(filepath.ToSlash(file)), max(f.Line, 1))
		}
		a.out.Printf("::%s %stitle=%s::%s\n", level, place, f.Code, data.Replace(strings.TrimSpace(f.Message+"\n"+f.Fix)))
	}
}
