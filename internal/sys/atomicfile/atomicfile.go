// Package atomicfile replaces a file so that a reader, or a crash, finds it
// whole: old or new. A link stays a link and the file keeps its mode and owner.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/pantheon/pantheon/internal/sys/links"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const maxLinks = 40

// Write replaces the file at path, or creates it with mode. Its folder must exist.
func Write(path string, data []byte, mode fs.FileMode) error {
	target, err := Resolve(path)
	if err != nil {
		return err
	}
	old, statErr := os.Stat(target)
	if statErr == nil {
		mode = old.Mode().Perm()
		// A rename would get past the file's own protection.
		if mode&0o200 == 0 {
			return fmt.Errorf("%s is read-only; make it writable and try again", path)
		}
	}
	temp, err := os.CreateTemp(filepath.Dir(target), tempPrefix(target))
	if err != nil {
		return cannotWrite(path, err)
	}
	if statErr == nil {
		keepOwner(temp, old)
	}
	err = fill(temp, data, mode)
	if err == nil {
		err = Rename(temp.Name(), target)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return cannotWrite(path, err)
	}
	return nil
}

// Rename waits up to two seconds for a program that has either file open, which on Windows fails a rename.
func Rename(from, to string) error { return robustio.Rename(from, to) }

// Remove is os.Remove, and waits as Rename does.
func Remove(path string) error {
	err := os.Remove(path)
	if robustio.IsEphemeralError(err) && paths.Exists(path) && !paths.IsDir(path) {
		return robustio.RemoveAll(path)
	}
	return err
}

// Create writes a new file. It fails where anything has the name, so it follows no link.
func Create(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func tempPrefix(target string) string { return "." + filepath.Base(target) + ".pantheon-" }

// IsTemp reports whether name is one that a killed Write can leave beside target.
func IsTemp(target, name string) bool { return strings.HasPrefix(name, tempPrefix(target)) }

func fill(file *os.File, data []byte, mode fs.FileMode) error {
	_, err := file.Write(data)
	if err == nil {
		err = file.Chmod(mode)
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// cannotWrite names the user's file, not our temporary one.
func cannotWrite(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", path, paths.Cause(err))
}

// Resolve follows the links at path to the file that they name, which need not exist.
func Resolve(path string) (string, error) {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link, so this is the file
		}
		if !filepath.IsAbs(target) {
			// ".." in a link counts from the real folder.
			dir, err := links.Follow(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return "", fmt.Errorf("%s: the links form a loop", path)
}
