package hostrun

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestHostsAreFoundOnPathAndThroughVersionManagers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins are shell scripts")
	}
	home := t.TempDir()
	host := func(path, version string) string {
		return write(t, filepath.Join(home, path), "#!/bin/sh\n: > \"$HOME/litter\"\necho '"+version+"'\n")
	}
	onPath := host("bin/opencode", "opencode v2.2.5")
	if err := os.Symlink(onPath, onPath+"2"); err != nil {
		t.Fatal(err)
	}
	managed := host(".nvm/versions/node/v22.1.0/bin/opencode", "1.19.5")
	host(".asdf/shims/opencode", "1.0.0")
	host("project/opencode", "1.0.1")
	host(".opencode/bin/opencode", "0.3.1")
	env := paths.Env{Dir: home + "/project", Vars: []string{"HOME=" + home, "PATH=.:" + home + "/.asdf/shims:" + home + "/bin"}}

	got, err := Installed(t.Context(), env)
	if want := []Binary{{onPath, "2.2.5", permissions.V2}, {managed, "1.19.5", permissions.V1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if err == nil || !strings.Contains(err.Error(), "is version 0.3.1") {
		t.Errorf("the unsupported host gave %v", err)
	}
	if paths.Exists(home + "/litter") {
		t.Error("a host was given the real home")
	}
	if _, err := Choose(t.Context(), paths.Env{Dir: home}, ""); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("with nothing installed: %v", err)
	}
	if _, err := Choose(t.Context(), env, "missing"); err == nil || !strings.Contains(err.Error(), "missing is not a program") {
		t.Errorf("with a wrong path: %v", err)
	}
}

func TestAnOfferGivesEachToolToTheServerWithTheLongestName(t *testing.T) {
	got := newOffer([]string{"a_b_c", "a_d", "read"}, []string{`tools["x-y_z"].look`, "tools.opencode.read_mcp_resource"},
		[]MCPServer{{Name: "a"}, {Name: "a_b"}, {Name: "x-y.z"}, {Name: "silent"}})
	want := Offer{MCP: map[string][]string{"a": {"d"}, "a_b": {"c"}, "x-y.z": {"look"}}, Host: []string{"read", "read_mcp_resource"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestASettingKeepsTheUsersOwnConfigContentInOrder(t *testing.T) {
	env := paths.Env{Vars: []string{`OPENCODE_CONFIG_CONTENT={"permission":{"z":"allow","*":"deny"},}`}}
	got := withSetting(withSetting(env, 1, "mcp", "3"), 2, "mcp", "a.b*").Get("OPENCODE_CONFIG_CONTENT")
	if want := `{"permission":{"z":"allow","*":"deny"},"mcp":{"3":1,"a.b*":2}}`; strings.ReplaceAll(got, " ", "") != want {
		t.Errorf("got %s", got)
	}
}

func TestAConfigThatTheUserEditedDuringAProbeIsKept(t *testing.T) {
	env := paths.Env{Dir: t.TempDir()}
	config := write(t, env.Abs("opencode.json"), "{}")
	before, fingerprint := takeSnapshot(env), Fingerprint(env)
	const edited = "{" + schemaInsertion + `"model": "x"}`
	write(t, config, edited)
	if err := before.restore(); err != nil {
		t.Fatal(err)
	}
	if now, _ := os.ReadFile(config); string(now) != edited {
		t.Errorf("got %s", now)
	}
	if Fingerprint(env) == fingerprint {
		t.Error("the fingerprint missed the edit")
	}
}
