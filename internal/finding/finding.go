// Package finding is how every command reports a problem or a remark.
package finding

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a finding fails the command.
type Severity string

// Only an Error does.
const (
	Note    Severity = "note"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Finding is one cause, its place and its remedy. Codes are stable: scripts match on them.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Fix      string   `json:"fix"`

	subjects string // one on each line, since findings are compared with ==
}

// Error reads `file:line: message`, so that a finding can also end a command.
func (f Finding) Error() string {
	if f.File == "" {
		return f.Message
	}
	return Place(f.File, f.Line) + ": " + f.Message
}

// Is reports whether the finding is of that Kind.
func (f Finding) Is(kind error) bool {
	k, ok := kind.(Kind)
	return ok && k.Code == f.Code
}

// WithFix is the finding with another remedy.
func (f Finding) WithFix(fix string) Finding {
	f.Fix = fix
	return f
}

// WithSeverity is the finding with another severity.
func (f Finding) WithSeverity(severity Severity) Finding {
	f.Severity = severity
	return f
}

// About is the finding, marked as concerning these agents, servers or actions.
func (f Finding) About(subjects ...string) Finding {
	f.subjects = strings.Join(subjects, "\n")
	return f
}

// Subjects are those given to About.
func (f Finding) Subjects() []string { return strings.Split(f.subjects, "\n") }

// Checked is the finding as `permissions check` and `doctor` weigh it.
func (f Finding) Checked() Finding {
	if slices.ContainsFunc(failsCheck, func(k Kind) bool { return f.Is(k) }) {
		f.Severity = Error
	}
	return f
}

// Place is `file:line`, or the file alone when the line is not known.
func Place(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Has reports whether any finding is of the given severity.
func Has(findings []Finding, severity Severity) bool { return Count(findings, severity) > 0 }

// Count is the number of findings of that severity.
func Count(findings []Finding, severity Severity) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Severity != severity }))
}
