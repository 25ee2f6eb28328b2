package version

import "testing"

func TestAPseudoVersionNamesItsCommit(t *testing.T) {
	for version, want := range map[string]string{
		"v0.0.0-20260102150405-abcdef123456": "abcdef123456", "v1.2.4-0.20260102150405-abcdef123456+dirty": "abcdef123456",
		"v1.2.3": "", "v1.2.3-rc-abcdef123456": "", "(devel)": "",
	} {
		if got := commitIn(version); got != want {
			t.Errorf("%s gives %q, want %q", version, got, want)
		}
	}
}
