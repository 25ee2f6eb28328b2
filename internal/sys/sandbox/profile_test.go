package sandbox

import (
	"slices"
	"strings"
	"testing"
)

func TestNoPathBecomesAPartOfTheProfile(t *testing.T) {
	const odd = `/a") (allow default`
	arguments := Policy{Read: []string{odd}, Write: []string{"/b"}}.profileArguments()
	profile := arguments[len(arguments)-1]
	if !slices.Equal(arguments[:5], []string{"-D", "P0=" + odd, "-D", "P1=/b", "-p"}) || strings.Contains(profile, "network") || strings.Contains(profile, odd) ||
		!strings.Contains(profile, `executable (subpath (param "P0"))`) || !strings.Contains(profile, `file-write* (subpath (param "P1"))`) {
		t.Errorf("got %q", arguments)
	}
}
