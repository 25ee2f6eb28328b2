package version

import (
	"bytes"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	// mainPackage is a line of Go's build information. It is plain text in the
	// binary, and debug/buildinfo would add half a megabyte to read it.
	mainPackage = "path\tgithub.com/pantheon/pantheon\n"
	maxProgram  = 256 << 20
)

// IsPantheon reports whether a file is a build of this program, of any version.
func IsPantheon(program string) bool {
	data, err := textfile.ReadBytes(program, maxProgram)
	return err == nil && bytes.Contains(data, []byte(mainPackage))
}
