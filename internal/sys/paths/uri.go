package paths

import (
	"net/url"
	"path/filepath"
	"strings"
)

// FromFileURI returns the path in a file: URI, unless it names another machine.
func FromFileURI(uri string) (string, bool) {
	scheme, rest, _ := strings.Cut(uri, ":")
	if !strings.EqualFold(scheme, "file") {
		return "", false
	}
	name, err := url.PathUnescape(rest)
	if err != nil {
		name = rest // a % that was never encoded
	}
	if authority, ok := strings.CutPrefix(name, "//"); ok {
		name = strings.TrimPrefix(authority, "localhost")
		if !strings.HasPrefix(name, "/") && filepath.VolumeName(name) == "" {
			return "", false
		}
	}
	if drive := strings.TrimPrefix(name, "/"); filepath.VolumeName(drive) != "" {
		name = drive
	}
	return filepath.FromSlash(name), true
}

// FileURI is the address of an absolute path.
func FileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
