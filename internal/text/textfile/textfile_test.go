package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadDecodesMarksAndKeepsTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	for _, saved := range []string{"hé", BOM + "hé", "\xff\xfeh\x00\xe9\x00", "\xfe\xff\x00h\x00\xe9"} {
		if err := os.WriteFile(path, []byte(saved), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path, 6); string(got) != "hé" {
			t.Errorf("%q read as %q, %v", saved, got, err)
		}
	}
	if _, err := Read(path, 5); err == nil || !strings.Contains(err.Error(), "limit of 5 B") {
		t.Errorf("past the limit: %v", err)
	}
}
