// Package version says which build of Pantheon is running.
package version

import (
	"cmp"
	"runtime/debug"
)

// A release build sets these with -ldflags -X.
var number, commit string

// Number is the release, or "devel" for a build that has none.
func Number() string {
	if info, ok := debug.ReadBuildInfo(); ok && number == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(number, "devel")
}

// Commit is the revision that was built, or "unknown".
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return cmp.Or(commit, "unknown")
}
