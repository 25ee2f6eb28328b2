package finding

import (
	"fmt"
	"slices"
)

// Kind is a cause, declared once in a catalog_*.go file. The comment of each group there is a heading of
// docs/troubleshooting.md, whose tables `UPDATE_GOLDEN=1 go test ./internal/finding` writes.
type Kind struct {
	Code string
	// Severity and Fix are the usual ones.
	Severity Severity
	Fix      string
	// Manual is the cause and cure in the manual. A kind without one shares the row of the kind above it.
	Manual string
}

// Error makes a kind a target for errors.Is.
func (k Kind) Error() string { return k.Code }

// At raises a finding at a place; line is 0 for the whole file.
func (k Kind) At(file string, line int, message string) Finding {
	return Finding{Code: k.Code, Severity: k.Severity, Message: message, File: file, Line: line, Fix: k.Fix}
}

// Atf is At with a format.
func (k Kind) Atf(file string, line int, format string, args ...any) Finding {
	return k.At(file, line, fmt.Sprintf(format, args...))
}

// New raises a finding that has no place.
func (k Kind) New(message string) Finding { return k.At("", 0, message) }

// Newf is New with a format.
func (k Kind) Newf(format string, args ...any) Finding { return k.Atf("", 0, format, args...) }

// WithFix is the kind with another remedy, for a function that raises what it is given.
func (k Kind) WithFix(fix string) Kind { return Kind{k.Code, k.Severity, fix, k.Manual} }

// WithSeverity is the kind with another severity.
func (k Kind) WithSeverity(severity Severity) Kind { return Kind{k.Code, severity, k.Fix, k.Manual} }

// In reports whether any of the findings is of this kind.
func (k Kind) In(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Is(k) })
}
