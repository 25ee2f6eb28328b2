package service

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/servers/service/peer"
)

func bridge(t *testing.T, env paths.Env, target servicestate.TrustedPeer) *piped {
	target.Name = "office"
	return pipeTo(t, func(ctx context.Context, in io.Reader, out io.Writer) error {
		return (&peer.Bridge{In: in, Out: out, Peer: target, Files: func() (tool.Files, error) { return OwnFiles(env) }}).Serve(ctx)
	})
}

func (f *fixture) asPeer() servicestate.TrustedPeer {
	return servicestate.TrustedPeer{Peer: servicestate.Peer{URL: f.URL + "/mcp"}, Token: f.token(servicestate.Grant{Client: "visitor", Scope: tool.Operator})}
}

func TestAPeerGetsAnImageFromThisSidesRoots(t *testing.T) {
	t.Parallel()
	far, near := startIn(t, tooltest.Env(t).With("PATH=")), sampleProject(t)
	home, _ := near.Home()
	write(t, filepath.Join(home, "shot.png"), sampleImage(t))
	p := bridge(t, near, far.asPeer()).greeted()
	wantAll(t, p.request("tools/call", callParams("vision_analyze", `{"path":"~/shot.png"}`)).Raw, `\"width\":30`)
	wantAll(t, far.lastEntry().Input, "data:image/png")
	sent := far.lastEntry().ID
	wantAll(t, p.request("tools/call", callParams("vision_analyze", fmt.Sprintf(`{"path":%q}`, near.Abs("shot.png")))).Raw, outside, `"isError":true`)
	if far.lastEntry().ID != sent {
		t.Error("the refused call reached the peer")
	}
}

func TestAPeerOutlivesARestartAndSaysWhyItIsRefused(t *testing.T) {
	t.Parallel()
	env := tooltest.Env(t)
	far := startIn(t, env)
	p, recall := bridge(t, tooltest.Env(t), far.asPeer()).greeted(), callParams("memory_recall", `{"key":"k"}`)
	p.request("tools/call", callParams("memory_store", `{"key":"k","value":"kept"}`))
	far.stop()
	wantAll(t, p.request("tools/call", recall).Raw, "the peer office", "is its service running?", `"isError":true`)
	far = startIn(t, env, func(c *Config) { c.Settings.Listen = strings.TrimPrefix(far.URL, "http://") })
	wantAll(t, p.request("tools/call", recall).Raw, "kept")
	far.edit(func(a *servicestate.Access) error { return a.RevokeToken("visitor") })
	wantAll(t, p.request("tools/list", "{}").Get("error.message").Str, "401", "unknown or revoked")
}

func TestAPeerReportsTheFailureOfARequestWhoseIDWasJustUsed(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	second := make(chan struct{})
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > 1 {
			close(second)
			time.Sleep(100 * time.Millisecond) // for the first request to be wound up
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"jsonrpc":"2.0","id":1,"result":{}}`+"\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-second:
		case <-time.After(waitLimit):
		}
	}))
	defer far.Close()
	p := bridge(t, tooltest.Env(t), servicestate.TrustedPeer{Peer: servicestate.Peer{URL: far.URL}, Token: "token"})
	wantAll(t, p.request("ping", "{}").Raw, "result")
	wantAll(t, p.request("ping", "{}").Raw, "401")
}

func TestAPeerPassesOnProgressCancellationAndNewTools(t *testing.T) {
	t.Parallel()
	far, l := startLab(t)
	target := far.asPeer()
	p := bridge(t, tooltest.Env(t), target).greeted()
	p.say(workCall)
	wantAll(t, p.next().Raw, "halfway")
	p.say(cancelWork)
	receive(t, l.cancelled)
	// Until then, the abandoned call's stream could take the notice.
	eventually(t, "the call has ended", func() bool {
		entries, _ := far.Audit.Recent(t.Context(), audit.Filter{Target: "work"})
		return len(entries) > 0
	})
	eventually(t, "the peer is listened to", func() bool {
		entries, _ := far.Audit.Recent(t.Context(), audit.Filter{Method: http.MethodGet})
		return len(entries) > 0
	})
	far.ToolsChanged()
	wantAll(t, p.next().Raw, "tools/list_changed")

	stateless := bridge(t, tooltest.Env(t), target)
	wantAll(t, stateless.request("tools/call", statelessParams(callParams("memory_list", "{}"))).Raw, `"text":"[]"`)
	wantAll(t, stateless.request("resources/read", statelessParams(`{"uri":"pantheon://nothing"}`)).Raw, "-32602")
}

func TestAPeersTokenFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	var followed atomic.Bool
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/mcp" {
			followed.Store(true)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer moved.Close()
	p := bridge(t, tooltest.Env(t), servicestate.TrustedPeer{Peer: servicestate.Peer{URL: moved.URL + "/mcp"}, Token: "token"})
	if wantAll(t, p.request("initialize", handshake).Raw, "follows no redirect"); followed.Load() {
		t.Error("the redirect was followed")
	}
}
