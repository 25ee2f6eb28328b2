package opencode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// Files is where layers are read from: the disk, or what a plan would leave there.
type Files interface {
	// Read returns a file's bytes, or nil when there is no such file.
	Read(path string) ([]byte, error)
	// List returns the files at any depth below dir, relative, with slashes, sorted.
	List(dir string) ([]string, error)
}

// Disk reads the real files, following links as the hosts do.
type Disk struct{}

// Read implements Files.
func (Disk) Read(path string) ([]byte, error) {
	data, err := textfile.ReadBytes(path, jsonc.MaxSize)
	if isMissing(err) {
		return nil, nil
	}
	return data, err
}

// List implements Files.
func (Disk) List(dir string) ([]string, error) {
	names, err := listBelow(dir, "", nil)
	slices.Sort(names)
	return names, err
}

func listBelow(dir, prefix string, ancestors []string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if isMissing(err) {
		return nil, nil
	}
	ancestors = append(ancestors, dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		linked := entry.Type()&fs.ModeSymlink != 0 && paths.IsDir(path)
		if !entry.IsDir() && !linked {
			names = append(names, prefix+entry.Name())
			continue
		}
		loops := linked && slices.ContainsFunc(ancestors, func(a string) bool { return paths.Same(a, path) })
		if loops || entry.Name() == ".git" {
			continue
		}
		below, err := listBelow(path, prefix+entry.Name()+"/", ancestors)
		if err != nil {
			return nil, err
		}
		names = append(names, below...)
	}
	return names, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
