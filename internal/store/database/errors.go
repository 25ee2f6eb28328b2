package database

import (
	"errors"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

// The kinds of Error, for errors.Is.
var (
	ErrNewer       = errors.New("was written by a newer Pantheon")
	ErrCorrupt     = errors.New("is damaged or is not a SQLite database")
	ErrBusy        = errors.New("is locked by another process")
	ErrFull        = errors.New("cannot grow: the disk is full")
	ErrUnavailable = errors.New("cannot be used")
)

// Error is a failure of the file itself, as opposed to one of a caller's work.
type Error struct {
	Path   string
	Kind   error
	Detail string // holds no path and no SQL
}

func (e *Error) Error() string { return e.Path + " " + e.Problem() + ". " + e.Remedy() }
func (e *Error) Unwrap() error { return e.Kind }

// Problem says what is wrong, to follow the file's name.
func (e *Error) Problem() string {
	if e.Detail == "" {
		return e.Kind.Error()
	}
	return e.Kind.Error() + " (" + e.Detail + ")"
}

// Remedy says what the user can do.
func (e *Error) Remedy() string {
	switch {
	case errors.Is(e, ErrNewer):
		return "Upgrade Pantheon; the file was left untouched."
	case errors.Is(e, ErrCorrupt):
		return "Restore it from a backup, or move it away to start an empty one; it was left untouched."
	case errors.Is(e, ErrBusy):
		return "Try again, or close the program that holds it."
	case errors.Is(e, ErrFull):
		return "Free some space and try again."
	}
	return "Check that the file and its folder are yours to read and write, and that the disk has room."
}

// explain names the file in a failure of storage, and passes other errors on.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		if known.Path == "" {
			known.Path = path
		}
		return err
	}
	switch sqlite.ErrCode(err).ToPrimary() {
	case sqlite.ResultCorrupt, sqlite.ResultNotADB:
		return &Error{Path: path, Kind: ErrCorrupt}
	case sqlite.ResultBusy, sqlite.ResultLocked:
		return &Error{Path: path, Kind: ErrBusy}
	case sqlite.ResultFull:
		return &Error{Path: path, Kind: ErrFull}
	case sqlite.ResultCantOpen, sqlite.ResultReadOnly, sqlite.ResultPerm, sqlite.ResultIOErr:
		return unavailable(path, err)
	}
	return err
}

func unavailable(path string, err error) error {
	return &Error{Path: path, Kind: ErrUnavailable, Detail: reason(err)}
}

// reason is the cause without the path or statement that its message holds.
func reason(err error) string {
	if code := sqlite.ErrCode(err); code != sqlite.ResultError {
		return code.Message()
	}
	first, _, _ := strings.Cut(paths.Cause(err).Error(), "\n")
	return first
}
