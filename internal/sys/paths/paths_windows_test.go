package paths

import "testing"

func TestAPathMayLackItsDriveOrItsRoot(t *testing.T) {
	env := Env{Dir: `C:\work\shop`, Vars: []string{`UserProfile=C:\Users\me`}}
	for path, want := range map[string]string{
		`\scripts`: `C:\scripts`, `/scripts`: `C:\scripts`, `scripts`: `C:\work\shop\scripts`, `c:scripts`: `C:\work\shop\scripts`,
		`D:scripts`: `D:\scripts`, `D:/a/../b`: `D:\b`, `\\server\share\a`: `\\server\share\a`, `~\a`: `C:\Users\me\a`, ``: `C:\work\shop`,
	} {
		if got := env.Abs(path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
