package links

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAJunctionIsFollowed(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	outside, junction := filepath.Join(dir, "outside"), filepath.Join(dir, "junction")
	if err := errors.Join(err, os.MkdirAll(filepath.Join(outside, "below"), 0o755)); err != nil {
		t.Fatal(err)
	}
	output, _ := exec.Command("cmd", "/c", "mklink", "/J", junction, outside).CombinedOutput()
	if _, err := os.Readlink(junction); err != nil {
		t.Skipf("junctions cannot be made here: %s", output)
	}
	for _, rest := range []string{"", "below"} {
		if got, err := Follow(filepath.Join(junction, rest)); got != filepath.Join(outside, rest) {
			t.Errorf("%q leads to %q, %v", rest, got, err)
		}
	}
}
