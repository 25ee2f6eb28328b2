package planning

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestPassingFoldersAreKnown(t *testing.T) {
	for program, want := range map[string]bool{
		"/h/.npm/_npx/1f/node_modules/@a/b/pantheon": true, "/tmp/bunx-1-p/node_modules/.bin/pantheon": true,
		"/opt/homebrew/Caskroom/pantheon/1.2.0/pantheon": true, "/h/.local/share/mise/installs/pantheon/1/pantheon": true,
		"/tmp/go-build1/b001/exe/pantheon": true, "/h/.cache/pre-commit/repo1/golangenv-default/bin/pantheon": true,
		"/opt/homebrew/bin/pantheon": false, "/h/go/bin/pantheon": false, "/h/scoop/apps/pantheon/current/pantheon": false, "/h/my_node_modules/pantheon": false,
	} {
		if got := IsPassing(filepath.FromSlash(program)); got != want {
			t.Errorf("%s is passing: %v", program, got)
		}
	}
}

func TestAProjectSaysPantheonOnlyWhereThatStartsTheBinary(t *testing.T) {
	home, name := t.TempDir(), "pantheon"
	if runtime.GOOS == "windows" {
		name += ".cmd"
	}
	for dir, text := range map[string]string{"bin": "binary", "npx/node_modules/.bin": "binary", "npm": "node node_modules/launcher"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(home, dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string][2]bool{
		"bin": {true, false}, "npx/node_modules/.bin": {}, "npx/node_modules/.bin bin": {true, false}, "npm bin": {},
		"npm .local/bin": {}, ".local/bin npm": {true, true}, "npx/node_modules/.bin .local/bin": {true, true},
	} {
		var dirs []string
		for dir := range strings.FieldsSeq(path) {
			dirs = append(dirs, filepath.Join(home, dir))
		}
		env := paths.Env{Dir: home, Vars: []string{"HOME=" + home, "USERPROFILE=" + home, "PATH=" + strings.Join(dirs, string(filepath.ListSeparator))}}
		if byName, isCopy := NewPlan(Scope{Env: env, Root: home}).startsByName(true); [2]bool{byName, isCopy} != want {
			t.Errorf("with %s on PATH: by name %v, the copy %v", path, byName, isCopy)
		}
	}
}
