package cli

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/pantheon/pantheon/internal/finding"
)

const (
	exitOK      = 0
	exitProblem = 1
	exitUsage   = 2
)

// errReported ends a command that has already printed the problem it found.
var errReported = errors.New("found a problem")

// failure is the JSON document of a command that could not do its work.
type failure struct {
	Status   string            `json:"status"`
	Findings []finding.Finding `json:"findings"`
}

// exitCode prints what ended a command, unless the command did so itself.
func (a *app) exitCode(root *cli.Command, err error) int {
	if err == nil {
		err = a.out.Err()
	}
	if err == nil {
		return exitOK
	}
	if errors.Is(err, errReported) {
		return exitProblem
	}
	code, cause := exitProblem, finding.Failed.New(err.Error())
	var usage usageError
	switch {
	case errors.As(err, &usage):
		code, cause.Code, cause.Fix = exitUsage, finding.Usage.Code, "See `"+usage.command+" --help`."
	case strings.HasPrefix(err.Error(), "No help topic for"):
		code, cause.Code = exitUsage, finding.Usage.Code
	default:
		errors.As(err, &cause)
	}
	cause = a.shortened([]finding.Finding{cause})[0]
	a.errOut.Printf("%s\n", a.errOut.Wrapped(0, "pantheon: "+cause.Error()))
	if cause.Fix != "" {
		a.errOut.Printf("%s\n", a.errOut.Wrapped(0, cause.Fix))
	}
	if root.Bool("json") {
		_ = a.printJSON(failure{Status: "error", Findings: []finding.Finding{cause}}) // stderr has it too
	}
	return code
}
