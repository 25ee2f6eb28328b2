package vision

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

func TestEachKeySourceYieldsToTheOneBeforeIt(t *testing.T) {
	env := tooltest.Env(t)
	data, _ := env.HostData()
	auth, db, moved := filepath.Join(data, "auth.json"), filepath.Join(data, "opencode.db"), filepath.Join(data, "moved.db")
	store := func(file, row string) {
		t.Helper()
		conn, err := sqlite.OpenConn(file)
		if err == nil {
			err = errors.Join(database.Script(conn, "CREATE TABLE IF NOT EXISTS credential (integration_id, value, active); INSERT INTO credential VALUES "+row), conn.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	want := func(key, source, endpoint string) {
		t.Helper()
		g, err := findGateway(env)
		if setup, _ := Check(env); err != nil || g.key != key || setup.KeySource != source || g.endpoint != endpoint {
			t.Errorf("want %s from %s for %s, got %+v, %v", key, source, endpoint, g, err)
		}
	}
	if _, err := Check(env); !errors.Is(err, ErrNoKey) {
		t.Errorf("got %v", err)
	}
	write(t, auth, []byte(textfile.BOM+`{"anthropic":{"key":"no"},"opencode":{"type":"api","key":"a"}}`))
	want("a", auth, zenEndpoint)
	write(t, auth, []byte(`{"opencode":"a","opencode-go":{"key":"","access":"b"}}`))
	want("b", auth, goEndpoint)
	store(db, `('opencode-go', '{"key":"switched off"}', 0)`)
	want("b", auth, goEndpoint)
	store(db, `('opencode', '{"type":"key","key":"imported"}', NULL)`)
	want("imported", db, zenEndpoint)
	store(db, `('opencode', '"c"', 1)`)
	want("c", db, zenEndpoint)
	store(db, `('opencode-go', '{"apiKey":"d"}', 1)`)
	want("d", db, goEndpoint)
	store(moved, `('opencode', '{"token":"e"}', 1)`)
	env = env.With("OPENCODE_DB=" + moved)
	want("e", moved, zenEndpoint)
	env = env.With("OPENCODE_DB=moved.db")
	want("e", moved, zenEndpoint)
	env = env.With("OPENCODE_API_KEY=f")
	want("f", "OPENCODE_API_KEY", goEndpoint)
	env = env.With("PANTHEON_OPENCODE_API_KEY= g\n", "PANTHEON_VISION_MODEL=opencode/x")
	want("g", "PANTHEON_OPENCODE_API_KEY", zenEndpoint)
}

func TestAWrongSettingIsNamedAndNeverFallsBackToZen(t *testing.T) {
	for _, setting := range []string{"PANTHEON_VISION_BASE_URL=localhost:8080", "PANTHEON_VISION_TIMEOUT=soon"} {
		name, _, _ := strings.Cut(setting, "=")
		if _, err := Check(tooltest.Env(t, setting, "OPENCODE_API_KEY=k")); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestAStoredLoginChoosesTheModelAndOrganisationUntilItExpires(t *testing.T) {
	env := tooltest.Env(t)
	data, _ := env.HostData()
	for stored, want := range map[string]string{
		`{"opencode-go":{"key":"a"}}`: "Bearer a for mimo-v2.5 in <>",
		`{"opencode":{"key":"a"}}`:    "Bearer a for glm-5.3-flash in <>",
		`{"opencode":{"type":"oauth","access":"a","expires":99999999999999,"metadata":{"orgID":"o"}}}`: "Bearer a for glm-5.3-flash in <o>",
		`{"opencode":{"type":"oauth","access":"a","expires":1}}`:                                       "has expired",
		`{"opencode-go":{"type":"oauth","access":"a","expires":1},"opencode":{"key":"b"}}`:             "Bearer b for",
	} {
		write(t, filepath.Join(data, "auth.json"), []byte(stored))
		g, err := findGateway(env)
		got := fmt.Sprint(err)
		if err == nil {
			request, _ := g.request(t.Context(), question{}) // built, and never sent
			got = fmt.Sprintf("%s for %s in <%s>", request.Header.Get("Authorization"), g.Model, request.Header.Get("X-Opencode-Org-Id"))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s", stored, got)
		}
	}
}
