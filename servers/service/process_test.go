package service

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
)

// background is a service that `service start` runs until the test ends.
type background struct {
	t     testing.TB
	env   paths.Env
	state servicestate.Folder
}

func startBackground(t testing.TB, env paths.Env, flags ...string) background {
	t.Helper()
	state, err := servicestate.In(env)
	must(t, err)
	hosttest.StopServiceAtEnd(t, env)
	hosttest.Run(t, env, append([]string{"service", "start", "--listen", "127.0.0.1:0"}, flags...)...)
	return background{t, env, state}
}

func (b background) record() servicestate.Record {
	record, _ := b.state.Running(servicestate.Server)
	return record
}

func (b background) token(args ...string) string {
	return gjson.Get(hosttest.Run(b.t, b.env, append([]string{"service", "token", "create", "--json"}, args...)...), "token").Str
}

func TestAfterAKillTheServiceIsBackWithEveryAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	b := startBackground(t, hosttest.Scratch(t))
	secret, err := b.state.Secret()
	must(t, err)
	first := b.record()
	var acknowledged sync.Map
	var count atomic.Int64
	var writers sync.WaitGroup
	for writer := range 8 {
		c := newClient(t, first.URL+"/mcp/memory", secret)
		writers.Go(func() {
			for i := 0; ; i++ {
				key := fmt.Sprintf("k%d-%d", writer, i)
				got, err := c.try(t.Context(), http.MethodPost, rpc("tools/call", callParams("memory_store", `{"value":"v","key":"`+key+`"}`)))
				if err != nil || !strings.Contains(got.body, "stored") {
					return
				}
				acknowledged.Store(key, true)
				count.Add(1)
			}
		})
	}
	eventually(t, "200 writes", func() bool { return count.Load() >= 200 })
	victim, err := os.FindProcess(first.Process.PID)
	must(t, err)
	must(t, victim.Kill())
	writers.Wait()

	eventually(t, "a restart", func() bool { now := b.record(); return now.URL != "" && now.Process != first.Process })
	c := newClient(t, b.record().URL+"/mcp/memory", secret)
	for key := range acknowledged.Range {
		wantAll(t, c.call("memory_recall", fmt.Sprintf(`{"key":%q}`, key)), key.(string))
	}
	entries, err := audit.Read(b.state.Path(audit.File), audit.Filter{Target: "memory_store"})
	if must(t, err); int64(len(entries)) < count.Load() {
		t.Errorf("%d of %d acknowledged writes were audited", len(entries), count.Load())
	}
	wantAll(t, hosttest.Run(t, b.env, "service", "logs"), "starting it again")

	monitor, _ := b.state.Running(servicestate.Monitor)
	second := b.record()
	hosttest.Run(t, b.env, "service", "stop")
	if monitor.Process.Running() || second.Process.Running() {
		t.Error("a process outlived stop")
	}
}

func TestStopLeavesAloneAProcessThatOnlyHasTheOldID(t *testing.T) {
	state, err := servicestate.In(hosttest.Scratch(t))
	must(t, err)
	stale, _ := json.Marshal(servicestate.Record{Process: process.Identity{PID: os.Getpid(), Birth: "long ago"}})
	write(t, state.Path("service.json"), string(stale))
	if ran, err := Stop(state); ran || err != nil {
		t.Errorf("got %v, %v", ran, err)
	}
}

func TestOnePantheonReachesAnothersMemoryOverTLS(t *testing.T) {
	t.Parallel()
	far, near := hosttest.Scratch(t), hosttest.Scratch(t)
	donor := httptest.NewTLSServer(nil) // its certificate is for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	hosttest.Write(t, far, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	hosttest.Write(t, far, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	b := startBackground(t, far, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	hosttest.Run(t, far, "service", "status")
	if logged := hosttest.Run(t, far, "service", "logs"); strings.Contains(logged, "handshake") {
		t.Errorf("our own health check is logged as trouble: %s", logged)
	}
	hosttest.Run(t, far, "memory", "store", "The office closes at six")
	token, url := b.token("--client", "ana", "--scope", "read"), b.record().URL+"/mcp/memory"

	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	add := exec.CommandContext(ctx, hosttest.Pantheon(t), "service", "peer", "add", "office", "--url", url, "--ca-cert", far.Abs("cert.pem"))
	add.Env, add.Stdin = near.Vars, strings.NewReader(token+"\r\n")
	if said, err := add.CombinedOutput(); err != nil || bytes.Contains(said, []byte(token)) {
		t.Fatalf("%v: %s", err, said)
	}
	hosttest.Run(t, near.With("PANTHEON_PEER_TOKEN="+token), "service", "peer", "add", "untrusted", "--url", url)
	connect := func(name string) (*mcpclient.Client, error) {
		return mcpclient.Connect(t.Context(), mcpclient.Target{Command: []string{hosttest.Pantheon(t), "serve", "peer", name}, Env: near}, waitLimit)
	}
	c, err := connect("office")
	must(t, err)
	defer c.Close()
	for name, want := range map[string]string{"memory_search": "closes at six", "memory_store": "unknown or forbidden"} {
		result, err := c.Call(t.Context(), name, json.RawMessage(`{"query":"office"}`))
		must(t, err)
		wantAll(t, result.Text(), want)
	}
	_, err = connect("untrusted")
	wantAll(t, fmt.Sprint(err), "--ca-cert")
}
