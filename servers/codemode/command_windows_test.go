package codemode

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestOnWindowsTheShellIsGits(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{`cmd\git.exe`, `mingw64\bin\git.exe`, `bin\sh.exe`, `bin\bash.exe`, `System32\bash.exe`} {
		file := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, nil, 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	for _, folder := range []string{"cmd", `mingw64\bin`} {
		t.Setenv("PATH", filepath.Join(root, "System32")+";"+filepath.Join(root, folder))
		for source, want := range map[string]string{"echo": "sh.exe", "#!/usr/bin/env bash\r\n": "bash.exe"} {
			if cmd, err := command("a.sh", []byte(source), 1, nil); err != nil || cmd.Path != filepath.Join(root, "bin", want) {
				t.Errorf("%q with git in %s runs %v, %v", source, folder, cmd, err)
			}
		}
	}
}

func TestOnWindowsAScriptGetsItsFoldersAndUTF8(t *testing.T) {
	vars := environment(paths.Env{Vars: []string{`AppData=C:\a`, `LOCALAPPDATA=C:\l`, `USERPROFILE=C:\u`, "GITHUB_TOKEN=x"}}, "")
	for _, want := range []string{`APPDATA=C:\a`, `LOCALAPPDATA=C:\l`, `HOME=C:\u`, "PYTHONUTF8=1"} {
		if !slices.Contains(vars, want) || slices.Contains(vars, "GITHUB_TOKEN=x") {
			t.Errorf("want %s and no token in %q", want, vars)
		}
	}
}
