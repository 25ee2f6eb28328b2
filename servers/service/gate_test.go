package service

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/servers"
)

func (c *client) bearer() string { return strings.TrimPrefix(c.header.Get("Authorization"), "Bearer ") }

func (c *client) tools() (names []string) {
	for _, name := range c.request("tools/list", "{}").Get("result.tools.#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

func TestEveryToolAgainstEveryScope(t *testing.T) {
	t.Parallel()
	read := strings.Fields(`memory_search memory_recall memory_list memory_stats code_query code_neighbors
		memory_traverse memory_verify memory_sessions context_get goal_get`)
	operator := slices.Concat(read, strings.Fields(`execute_code_script memory_store memory_forget code_index memory_update memory_delete
		memory_link memory_compress memory_expand memory_consolidate memory_export memory_cleanup context_save goal_create goal_update
		goal_done vision_describe vision_ocr vision_analyze`))
	f := start(t)
	f.fullToolset()
	for i, row := range []struct {
		scope tool.Scope
		agent string
		may   []string
	}{
		{tool.Read, "", read},
		{tool.Operator, "", operator},
		{tool.Admin, "", slices.Concat(operator, []string{"approve_code_script"})},
		{tool.Read, "scout", []string{"memory_search"}},
		{tool.Admin, "scout", strings.Fields("memory_search memory_store vision_describe vision_ocr vision_analyze")},
		{"root", "", nil},
	} {
		all := f.as(servicestate.Grant{Client: fmt.Sprint("c", i), Scope: row.scope, Agent: row.agent})
		if got := all.tools(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(row.may))) {
			t.Errorf("%s %s lists %v", row.scope, row.agent, got)
		}
		for _, server := range servers.Catalog() {
			for _, c := range []*client{all, newClient(t, f.URL+"/mcp/"+server.Name, all.bearer())} {
				for _, name := range server.ToolNames(tool.Full) {
					// A tool that is reached complains of the argument, and does nothing.
					want, status := "unknown or forbidden tool", audit.Refused
					if slices.Contains(row.may, name) {
						want, status = `unknown argument "probe"`, audit.Failed
					}
					got := c.call(name, `{"probe":1}`)
					if entry := f.lastEntry(); !strings.Contains(got, want) || entry.Status != status || entry.Target != name {
						t.Errorf("%s %s calls %s: %s, audited as %+v", row.scope, row.agent, name, got, entry)
					}
				}
			}
		}
	}
}

func TestAnAgentsTokenReadsOnlyItsServersResources(t *testing.T) {
	t.Parallel()
	f := start(t)
	c := f.as(servicestate.Grant{Client: "a", Scope: tool.Admin, Agent: "scout"})
	wantAll(t, c.request("resources/read", `{"uri":"pantheon://agents"}`).Raw, "unknown or forbidden resource")
	if entry, listed := f.lastEntry(), c.request("resources/list", "{}").Get("result.resources").Raw; entry.Status != audit.Refused || listed != "[]" {
		t.Errorf("audited as %s, and lists %s", entry.Status, listed)
	}
}

func TestNoAnswerMayBeCachedForAnotherClient(t *testing.T) {
	t.Parallel()
	c := start(t).local("/mcp")
	c.stateless = true
	for method, params := range map[string]string{"tools/list": "{}", "resources/list": "{}", "resources/read": `{"uri":"pantheon://routing"}`} {
		wantAll(t, c.request(method, params).Raw, `"cacheScope":"private"`)
	}
}

func TestEachRefusalSaysWhyAndIsAudited(t *testing.T) {
	t.Parallel()
	f := start(t)
	local := f.local("/mcp/memory")
	revoked := f.as(servicestate.Grant{Client: "gone", Scope: tool.Read})
	if got := revoked.post(ping); got.status != http.StatusOK {
		t.Fatalf("before it is revoked: %+v", got)
	}
	f.edit(func(a *servicestate.Access) error { return a.RevokeToken("gone") })
	session := local.inSession().header.Get("Mcp-Session-Id")
	other := newClient(t, local.url, f.token(servicestate.Grant{Client: "other", Scope: tool.Admin}))
	for name, row := range map[string]struct {
		client       *client
		method, body string
		status       int
		want         string
	}{
		"no bearer":          {local.with("Authorization"), "POST", ping, 401, "Authorization: Bearer"},
		"no bearer, stream":  {local.with("Authorization"), "GET", "", 401, "Authorization: Bearer"},
		"unknown bearer":     {local.with("Authorization", "Bearer "+local.bearer()+"x"), "POST", ping, 401, "unknown or revoked"},
		"two bearers":        {local.with("Authorization", "Bearer "+local.bearer(), "Bearer "+local.bearer()), "POST", ping, 401, "one Authorization"},
		"two in one":         {local.with("Authorization", "Bearer "+local.bearer()+", Bearer x"), "POST", ping, 401, "nothing else"},
		"another scheme":     {local.with("Authorization", "Basic "+local.bearer()), "POST", ping, 401, "nothing else"},
		"no scheme":          {local.with("Authorization", local.bearer()), "POST", ping, 401, "nothing else"},
		"revoked":            {revoked, "POST", ping, 401, "unknown or revoked"},
		"expired":            {f.as(servicestate.Grant{Client: "old", Scope: tool.Read, Expires: time.Now()}), "POST", ping, 401, "expired"},
		"agent gone":         {f.as(servicestate.Grant{Client: "lost", Scope: tool.Read, Agent: "nobody"}), "POST", ping, 403, "nobody"},
		"secret via a proxy": {local.with("X-Forwarded-For", "192.0.2.1"), "POST", ping, 401, "local secret is not accepted"},
		"foreign host":       {local.with("Host", "other.example"), "POST", ping, 403, "--public-url"},
		"foreign origin":     {local.with("Origin", "https://other.example"), "POST", ping, 403, "Origin"},
		"another port":       {local.with("Origin", "http://127.0.0.1:1"), "POST", ping, 403, "Origin"},
		"null origin":        {local.with("Origin", "null"), "POST", ping, 403, "Origin"},
		"unknown path":       {f.local("/mcp/memroy"), "POST", ping, 404, "/mcp/memory"},
		"unknown method":     {local, "PUT", ping, 405, "POST"},
		"large body":         {local.with("Expect", "100-continue"), "POST", strings.Repeat(" ", tool.DefaultMaxRequestBytes+1), 413, "4.0 MB"},
		"not JSON":           {local, "POST", "{", 400, "not valid json"},
		"not its session":    {other.with("Mcp-Session-Id", session), "POST", ping, 404, "initialize again"},
		"not its to end":     {other.with("Mcp-Session-Id", session), "DELETE", "", 404, "initialize again"},
		"stream, no session": {local, "GET", "", 400, "Mcp-Session-Id"},
	} {
		before := f.lastEntry().ID
		got := row.client.send(row.method, row.body)
		entry := f.lastEntry()
		if got.status != row.status || !strings.Contains(got.body, row.want) || (row.status == 401) != (got.header.Get("WWW-Authenticate") != "") {
			t.Errorf("%s: %+v", name, got)
		}
		if entry.ID != before+1 || entry.Status != audit.Refused || entry.HTTPStatus != row.status || strings.Contains(fmt.Sprint(entry, got), local.bearer()) {
			t.Errorf("%s: audited as %+v", name, entry)
		}
	}
	if got := local.with("Origin", f.URL).with("Mcp-Session-Id", session).post(ping); got.status != http.StatusOK {
		t.Errorf("its own origin and session: %+v", got)
	}
	if got := f.local("/health").with("Authorization").send("GET", ""); got.body != "{\"status\":\"ok\"}\n" {
		t.Errorf("health: %+v", got)
	}
}

func TestAServiceThatOthersReachTakesOnlyTokens(t *testing.T) {
	t.Parallel()
	f := start(t, func(c *Config) { c.Settings.PublicURL = "https://team.example" })
	c := f.as(servicestate.Grant{Client: "a", Scope: tool.Read}).with("Host", "team.example")
	if got := c.with("Origin", "https://team.example").post(ping); got.status != http.StatusOK {
		t.Errorf("a token: %+v", got)
	}
	wantAll(t, f.local("/mcp").post(ping).body, "local secret is not accepted")
	wantAll(t, c.with("Host", "other.example").post(ping).body, "does not answer to the Host")
}

func TestStartingSaysWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	f := start(t)
	taken := strings.TrimPrefix(f.URL, "http://")
	for want, change := range map[string]func(*Config){
		"choose another with --listen":   func(c *Config) { c.Settings.Listen = taken },
		"needs --tls-cert and --tls-key": func(c *Config) { c.Settings.Listen = "0.0.0.0:0" },
		"give both":                      func(c *Config) { c.Settings.TLSKey = "key.pem" },
		"must be PEM files":              func(c *Config) { c.Settings.TLSCert, c.Settings.TLSKey = "none.pem", "none.pem" },
		"already running":                func(c *Config) { c.Env = f.Env },
	} {
		config := Config{Env: tooltest.Env(t), Settings: f.Settings, Log: io.Discard}
		change(&config)
		_, err := Listen(t.Context(), config)
		wantAll(t, fmt.Sprint(err), want)
	}
}

func TestTheSecretIsOwnerOnlyAndTokensAreKeptAsHashes(t *testing.T) {
	t.Parallel()
	f := start(t)
	c := f.as(servicestate.Grant{Client: "a", Scope: tool.Operator})
	c.call("memory_search", `{"query":"`+c.bearer()+`"}`)
	for name, content := range dbtest.Folder(t, f.State.Dir) {
		info, err := os.Stat(f.State.Path(name))
		if must(t, err); strings.Contains(content, c.bearer()) || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v, or holds the token", name, info.Mode())
		}
	}
	old := f.local("/mcp")
	must(t, os.Remove(f.State.Path(servicestate.SecretFile)))
	if got, now := old.post(ping), f.local("/mcp").post(ping); got.status != 401 || now.status != 200 {
		t.Errorf("once the secret is deleted, the old one gets %d and the new one %d", got.status, now.status)
	}
}

func TestEachTokenHasItsOwnRateAndAHostCanStillStart(t *testing.T) {
	t.Parallel()
	f := start(t, func(c *Config) { c.Settings.RateLimit = servicestate.RateLimit{RequestsPerMinute: 1, Burst: 10} })
	c, recall := f.as(servicestate.Grant{Client: "a", Scope: tool.Read}), rpc("tools/call", callParams("memory_recall", `{"key":"k"}`))
	passing := func(c *client, body string, tries int) (passed int) {
		for range tries {
			if c.post(body).status == http.StatusOK {
				passed++
			}
		}
		return passed
	}
	if got := passing(c, recall, 6) + passing(c, rpc("resources/read", `{"uri":"pantheon://routing"}`), 6); got != 10 {
		t.Errorf("%d calls and reads passed", got)
	}
	limited := c.post(recall)
	if wait := gjson.Parse(limited.header.Get("Retry-After")).Int(); limited.status != 429 || wait < 30 || wait > 60 || f.lastEntry().Status != audit.RateLimited {
		t.Errorf("past the burst: %+v", limited)
	}
	// However a call is spelt, it is counted or it is not run.
	for _, body := range []string{"[" + recall + "]", strings.Replace(recall, `"method"`, `"Method"`, 1), strings.Replace(recall, `"id"`, `"method":"ping","id"`, 1)} {
		if got := c.post(body); strings.Contains(got.body, "content") {
			t.Errorf("%s ran: %s", body, got.body)
		}
	}
	if got := passing(c, rpc("tools/list", "{}"), 40); got != 40 {
		t.Errorf("%d of 40 listings passed", got)
	}
	if got := passing(c, ping, 400); got == 400 {
		t.Error("pings have no limit")
	}
	if other, local := passing(f.as(servicestate.Grant{Client: "b", Scope: tool.Read}), recall, 10), passing(f.local("/mcp"), recall, 30); other != 10 || local != 30 {
		t.Errorf("another token got %d of 10, and the local secret %d of 30", other, local)
	}
}

func TestASlowClientIsDropped(t *testing.T) {
	t.Parallel()
	f := start(t, func(c *Config) { c.patience = 300 * time.Millisecond })
	head := "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + f.local("").bearer() + "\r\n"
	for sent, want := range map[string]string{head: "", head + "Content-Length: 9\r\n\r\n{": "408"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(f.URL, "http://"))
		must(t, err)
		fmt.Fprint(conn, sent)
		must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
		got, err := io.ReadAll(conn)
		must(t, err)
		wantAll(t, string(got), want)
		conn.Close()
	}
}

func TestACallIsAuditedWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	f := start(t)
	key := "ghp_" + strings.Repeat("a1B2", 9)
	f.as(servicestate.Grant{Client: "ana", Scope: tool.Operator}).call("memory_store", `{"value":"use `+key+` `+strings.Repeat("long ", 200)+`"}`)
	e := f.lastEntry()
	if e.Client != "ana" || e.Method != "tools/call" || e.Target != "memory_store" || e.Status != audit.OK || e.DurationMS <= 0 ||
		time.Since(e.Time).Abs() > time.Minute || strings.Contains(e.Input, key) || len(e.Input) > 210 {
		t.Errorf("got %+v", e)
	}
	wantAll(t, e.Input+e.Output, "use [redacted] long", `"stored"`)
}

func TestNothingIsServedWhileTheAuditLogCannotBeWritten(t *testing.T) {
	t.Parallel()
	f := start(t)
	c, file := f.local("/mcp"), f.State.Path(audit.File)
	dbtest.Run(t, file, "CREATE TRIGGER stuck BEFORE INSERT ON mcp_audit BEGIN SELECT RAISE(ABORT, 'no room'); END")
	c.post(ping)
	got := c.post(rpc("tools/call", callParams("memory_store", `{"value":"unrecorded"}`)))
	if err := servicestate.CheckHealth(t.Context(), f.URL); got.status != 503 || err == nil {
		t.Errorf("a call gets %+v, and health %v", got, err)
	}
	dbtest.Run(t, file, "DROP TRIGGER stuck")
	if got := c.call("memory_list", "{}"); got != "[]" {
		t.Errorf("afterwards: %s", got)
	}
	must(t, servicestate.CheckHealth(t.Context(), f.URL))
}

func FuzzReadMessage(f *testing.F) {
	f.Add([]byte(rpc("tools/call", callParams("a", "{}"))))
	f.Add([]byte(`{"id":"\`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if id := readMessage(body).id; id != nil && !gjson.ValidBytes(id) {
			t.Errorf("a refusal would quote the id %q", id)
		}
	})
}
