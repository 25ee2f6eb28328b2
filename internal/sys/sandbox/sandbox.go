// Package sandbox has the kernel confine a command and all that it starts, with
// no helper program and no privilege. What a Policy does not grant is denied.
package sandbox

import (
	"os"
	"slices"
	"strings"
)

// Policy is what a confined command may do. Its paths are absolute and hold no link.
type Policy struct {
	// Read are files and folders to read and run. One that does not exist is passed over.
	Read []string
	// Write may also be changed. They must exist.
	Write []string
	// Network opens IP sockets, and never those of the Unix domain.
	Network bool
}

// Reads reports whether a path without links may be read.
func (p Policy) Reads(path string) bool { return covers(p.Read, path) || p.Writes(path) }

// Writes reports whether a path without links may be changed.
func (p Policy) Writes(path string) bool { return covers(p.Write, path) }

func covers(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, found := strings.CutPrefix(path, dir)
		return found && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
	})
}
