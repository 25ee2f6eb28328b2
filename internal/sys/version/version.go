// Package version says which build of Pantheon is running.
package version

import (
	"cmp"
	"regexp"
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
		return cmp.Or(commitIn(info.Main.Version), "unknown")
	}
	return cmp.Or(commit, "unknown")
}

// commitIn reads a pseudo-version, which is all that `go install …@main` records: v0.0.0-20260102150405-abcdef123456.
func commitIn(version string) string {
	if match := regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})(\+.*)?$`).FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return ""
}
