package database

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

// Inspect reads any SQLite file, ours or not, without changing it or leaving a
// -wal or -shm file beside it. A missing file gives fs.ErrNotExist. When a
// writer comes between, read is called again, so it should only return a value.
func Inspect[T any](path string, read func(*sqlite.Conn) (T, error)) (result T, err error) {
	work := func(conn *sqlite.Conn) (err error) {
		result, err = read(conn)
		return err
	}
	// SQLite keeps the log beside the file that a link names.
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return result, err
	}
	before, err := os.Stat(file)
	if err != nil {
		return result, err
	}
	if !before.Mode().IsRegular() {
		return result, &Error{Path: path, Kind: ErrUnavailable, Detail: "not a regular file"}
	}
	logged := paths.Exists(file + "-wal")
	if logged && !paths.Exists(file+"-shm") {
		err = inspectWithLog(file, work)
		return result, explain(path, err)
	}
	if !logged && !paths.Exists(file+"-journal") {
		// Even a read-only connection creates both files, unless told that nobody writes.
		err = inspect(uri(file, "immutable=1"), work)
		if after, gone := os.Stat(file); gone != nil || unchanged(before, after) {
			return result, explain(path, err)
		}
	}
	err = inspect(uri(file, "mode=ro"), work)
	return result, explain(path, err)
}

// InspectCopy is Inspect on a temporary copy, for checks that need to write.
func InspectCopy[T any](path string, read func(*sqlite.Conn) (T, error)) (T, error) {
	return Inspect(path, func(source *sqlite.Conn) (result T, err error) {
		dir, err := os.MkdirTemp("", "pantheon-db-")
		if err != nil {
			return result, err
		}
		defer os.RemoveAll(dir)
		err = withCopy(source, filepath.Join(dir, "copy.db"), func(conn *sqlite.Conn) (err error) {
			result, err = read(conn)
			return err
		})
		return result, err
	})
}

// Copy writes the file at path, if it is whole and not newer than format, to a new file.
func Copy(path, target string, format Format) error {
	_, err := Inspect(path, func(source *sqlite.Conn) (int, error) {
		if version, err := CheckVersion(source, format.Version); err != nil {
			return version, err
		}
		return 0, withCopy(source, target, CheckTables)
	})
	return err
}

func unchanged(before, after fs.FileInfo) bool {
	return before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

func inspect(uri string, work func(*sqlite.Conn) error) error {
	conn, err := connect(uri, sqlite.OpenReadOnly|sqlite.OpenURI, "BEGIN")
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(conn)
}

// inspectWithLog reads a file whose log has no index, as after a copy by hand.
// SQLite must build that index, so it does so elsewhere.
func inspectWithLog(path string, work func(*sqlite.Conn) error) error {
	dir, err := os.MkdirTemp("", "pantheon-db-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	target := filepath.Join(dir, "copy.db")
	if err := errors.Join(copyFile(path, target), copyFile(path+"-wal", target+"-wal")); err != nil {
		// The log was that of a process just starting or ending.
		return inspect(uri(path, "mode=ro"), work)
	}
	return inspect(uri(target, "mode=ro"), work)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func uri(path, query string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return paths.FileURI(path) + "?" + query
}
