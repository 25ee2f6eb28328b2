package servicestate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func folderWith(t *testing.T, name, text string) Folder {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Folder{dir, paths.Env{Dir: dir}}
}

func TestSettingsAreReadAsPeopleSaveThem(t *testing.T) {
	const clean = "# mine\nrate_limit:\n  requests_per_minute: 5 # few\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		clean, "\xef\xbb\xbf" + clean, string(wide), strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "  ", "\t"),
		"---\n" + clean, "rate_limit: {requests_per_minute: 5}", clean + "audit:\n",
	} {
		got, err := folderWith(t, SettingsFile, text).Settings()
		if err != nil || got.RateLimit != (RateLimit{5, 10}) || got.Listen != "127.0.0.1:8099" || got.Audit != DefaultSettings().Audit {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "# nothing yet\n", "rate_limit:\n  # burst: 3\n"} {
		if got, err := folderWith(t, SettingsFile, text).Settings(); err != nil || got.RateLimit != (RateLimit{60, 10}) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestABadSettingIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"rate_limt: {}":                          `:1: unknown setting "rate_limt"; did you mean "rate_limit"`,
		"rate_limit:\n  burst: many":             `:2: "many" is not a whole number`,
		"rate_limit:\n  burst: 0":                ":2: rate_limit.burst must be at least 1",
		"\nlisten: 8099":                         ":2: cannot listen",
		"public_url: example.com":                ":1: the public URL",
		"role: manager":                          ":1: role is swe",
		"listen: a:1\nlisten: b:2":               ":2: ",
		"rate_limit: [":                          ":1: ",
		"a: &a [1]\nb: *a":                       ":2: aliases",
		"rate_limit:\n  requests_per_minute: -1": ":2: rate_limit.requests_per_minute must be at least 0",
		"rate_limit:\n  requests_per_minute: .5": `:2: ".5" is not a whole number`,
		"role: swe\n---\nlisten: 127.0.0.1:1":    ":2: ",
	} {
		if _, err := folderWith(t, SettingsFile, text).Settings(); !strings.Contains(fmt.Sprint(err), SettingsFile+want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte("listen: '[::1]:1'\nrate_limit: {burst: 2}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if settings, _, err := parseSettings(text); err == nil && settings.RateLimit.Burst < 1 {
			t.Errorf("accepted %+v", settings)
		}
	})
}

func TestEditsAtTheSameTimeLoseNothing(t *testing.T) {
	folder := folderWith(t, accessFile, `{"version":1}`)
	var editors sync.WaitGroup
	for i := range 8 {
		editors.Go(func() {
			_ = folder.EditAccess(false, func(a *Access) error {
				_, err := a.AddToken(Grant{Client: fmt.Sprint("c", i), Scope: tool.Read})
				return err
			})
		})
	}
	editors.Wait()
	if access, err := folder.Access(); len(access.Tokens) != 8 {
		t.Errorf("%d tokens, %v", len(access.Tokens), err)
	}
}

func TestAFileThatCannotBeTrustedIsNotOverwritten(t *testing.T) {
	for text, want := range map[string]string{`{"version":2}`: "newer Pantheon", `{"version":1,"tok`: "is damaged"} {
		folder := folderWith(t, accessFile, text)
		err := folder.EditAccess(false, func(*Access) error { return nil })
		if now, _ := os.ReadFile(folder.Path(accessFile)); !strings.Contains(fmt.Sprint(err), want) || string(now) != text {
			t.Errorf("%s: %v, and the file holds %s", text, err, now)
		}
	}
}

func TestAFullLogStartsAfreshAndKeepsOneOlderFile(t *testing.T) {
	folder := folderWith(t, LogFile, strings.Repeat("old\n", maxLogBytes/4+1))
	log, err := folder.OpenLog()
	if err != nil {
		t.Fatal(err)
	}
	defer log.File.Close()
	fmt.Fprintln(log, "new")
	if lines, _, _ := folder.LogSince(maxLogBytes); !slices.Equal(lines, []string{"new"}) || !paths.Exists(folder.Path(LogFile+".1")) {
		t.Errorf("got %d lines", len(lines))
	}
}
