package database

import (
	"errors"
	"io/fs"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/finding"
)

// Diagnose checks a file without changing it; a missing one is healthy.
// indexesSound is given a copy, and repair says what to do when it reports false.
func Diagnose(path string, format Format, indexesSound func(*sqlite.Conn) (bool, error), repair string) []finding.Finding {
	findings, err := InspectCopy(path, func(conn *sqlite.Conn) ([]finding.Finding, error) {
		version, err := CheckVersion(conn, format.Version)
		if err != nil {
			return nil, err
		}
		if err := CheckTables(conn); err != nil {
			return nil, err
		}
		if sound, err := indexesSound(conn); sound || err != nil {
			return nil, err
		}
		damaged := finding.DataIndexDamaged.At(path, 0, "a search index does not match the stored rows, which are whole").WithFix(repair)
		if version < format.Version {
			damaged.Severity, damaged.Fix = finding.Note, "Nothing to do: the upgrade at first use rebuilds it."
		}
		return []finding.Finding{damaged}, nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []finding.Finding{Finding(path, err)}
	}
	return findings
}

// Finding reports a failure to read the file at path.
func Finding(path string, err error) finding.Finding {
	cause := &Error{Kind: ErrUnavailable, Detail: reason(err)}
	errors.As(err, &cause)
	f := finding.DataUnreadable.At(path, 0, "the file "+cause.Problem()).WithFix(cause.Remedy())
	switch {
	case errors.Is(err, ErrNewer):
		f.Code = finding.DataNewer.Code
	case errors.Is(err, ErrCorrupt):
		f.Code = finding.DataCorrupt.Code
	case errors.Is(err, ErrBusy):
		f.Severity = finding.Warning
	}
	return f
}
