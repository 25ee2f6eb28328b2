package paths

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestFoldersFollowTheEnvironment(t *testing.T) {
	home := t.TempDir()
	env := Env{Dir: home, Vars: []string{"HOME=" + home, "USERPROFILE=" + home, "APPDATA=/elsewhere", "XDG_CONFIG_HOME="}}
	if got, _ := env.GlobalConfig(); got != filepath.Join(home, ".config", "opencode") {
		t.Errorf("global config = %s", got)
	}
	if got, _ := env.With("PANTHEON_HOME=~/data").Data(); got != filepath.Join(home, "data") {
		t.Errorf("data = %s", got)
	}
	if _, err := (Env{Dir: home}).State(); !errors.Is(err, ErrNoHome) {
		t.Errorf("without a home: %v", err)
	}
}

func TestProjectIsTheNearestMarkedFolderButNeverHome(t *testing.T) {
	home := t.TempDir()
	for _, dir := range []string{".opencode", "plain/sub", "repo/.git", "repo/a/b", "repo/.opencode/.pantheon", ".config/opencode/.pantheon"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	repo := filepath.Join(home, "repo")
	for start, want := range map[string]string{"repo/a/b": repo, "repo/.opencode": repo, "plain/sub": "", ".config/opencode": ""} {
		env := Env{Dir: filepath.Join(home, start), Vars: []string{"HOME=" + home, "USERPROFILE=" + home}}
		if got, _ := env.FindProject(); got != want {
			t.Errorf("from %s: %q, want %q", start, got, want)
		}
	}
}
