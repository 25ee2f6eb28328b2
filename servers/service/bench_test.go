package service

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/store/audit"
	"github.com/pantheon/pantheon/internal/store/database/dbtest"
	"github.com/pantheon/pantheon/internal/sys/process"
)

// BenchmarkRecall has 64 clients call a service in another process. Run it with -benchtime 200000x.
func BenchmarkRecall(b *testing.B) {
	const clients, memories = 64, 1000
	env := hosttest.Scratch(b)
	hosttest.Write(b, env, "~/.local/state/pantheon/service.yaml", "rate_limit:\n  requests_per_minute: 0\n")
	service := startBackground(b, env)
	record, token := service.record(), service.token("--client", "bench", "--scope", "operator")
	var sessions []*client
	for range clients {
		sessions = append(sessions, newClient(b, record.URL+"/mcp/memory", token).inSession())
	}
	for i := range memories {
		sessions[0].call("memory_store", `{"key":"k`+strconv.Itoa(i)+`","value":"Orders of this kind ship on Tuesday"}`)
	}
	var next atomic.Int64
	var megabytes [20]float64 // at the end of each twentieth of the calls
	var running sync.WaitGroup
	b.ResetTimer()
	for _, c := range sessions {
		running.Go(func() {
			for n := int(next.Add(1)); n <= b.N; n = int(next.Add(1)) {
				got, err := c.try(b.Context(), http.MethodPost, rpc("tools/call", callParams("memory_recall", `{"key":"k`+strconv.Itoa(n%memories)+`"}`)))
				if err != nil || !strings.Contains(got.body, "Tuesday") {
					b.Errorf("call %d: %v %s", n, err, got.body)
					return
				}
				if part := n * len(megabytes) / b.N; part > (n-1)*len(megabytes)/b.N {
					info, _ := process.Find(record.Process.PID)
					megabytes[part-1] = float64(info.Memory) / 1e6
				}
			}
		})
	}
	running.Wait()
	b.StopTimer()
	if audited := dbtest.Column(b, service.state.Path(audit.File), "SELECT count(*) FROM mcp_audit WHERE target = 'memory_recall'"); audited != strconv.Itoa(b.N) {
		b.Errorf("%s of %d calls were audited", audited, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
	b.ReportMetric(megabytes[3], "MB-at-a-fifth")
	b.ReportMetric(megabytes[len(megabytes)-1], "MB-at-end")
	b.ReportMetric(slices.Max(megabytes[:]), "MB-most")
}
