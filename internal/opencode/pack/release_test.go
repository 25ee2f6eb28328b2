package pack

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"testing"
)

func TestAChangedPackIsANewRelease(t *testing.T) {
	digests := map[int]string{1: "991456f1e427c5ba"}
	sum := sha256.New()
	sum.Write(SessionPlugin())
	err := fs.WalkDir(FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(FS(), name) // a folder has none
		fmt.Fprintf(sum, "%q %q", name, data)
		return err
	})
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); err != nil || got != digests[Release] {
		t.Errorf("the pack has changed (%v): raise Release, and give it the digest %s here", err, got)
	}
}
