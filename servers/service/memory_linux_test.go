package service

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

func reportPeak(b *testing.B, pid int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(b, err)
	var kilobytes float64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kilobytes)
	must(b, err)
	b.ReportMetric(kilobytes*1024/1e6, "peak-MB")
}

// BenchmarkLargeRequests reports the most memory that a fresh process took. Run it with -benchtime 1x.
func BenchmarkLargeRequests(b *testing.B) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"choices":[{"message":{"content":"seen"}}]}`)
	}))
	defer gateway.Close()
	image := "\x89PNG\r\n\x1a\n" + strings.Repeat("x", 25<<20-8)
	scratch := func(b *testing.B) paths.Env {
		env := hosttest.Scratch(b).With("PANTHEON_VISION_BASE_URL="+gateway.URL, "PANTHEON_VISION_MODEL=m")
		hosttest.Write(b, env, "~/.local/state/pantheon/service.yaml", "rate_limit:\n  requests_per_minute: 0\n")
		hosttest.Write(b, env, "~/a.png", image)
		return env
	}
	look := func(path string) string { return rpc("tools/call", callParams("vision_ocr", `{"path":"`+path+`"}`)) }
	text := func(size int) string {
		return rpc("tools/call", callParams("memory_stats", `{"x":"`+strings.Repeat("a", size)+`"}`))
	}
	sent, named := look("data:image/png;base64,"+base64.StdEncoding.EncodeToString([]byte(image))), look("~/a.png")

	for _, row := range []struct {
		name, scope, body, want string
		clients                 int
	}{
		{"64x30MB-read", "read", text(30e6), "larger than the limit", 64},
		{"64x4MB-read", "read", text(4e6), "unknown argument", 64},
		{"image", "operator", sent, "seen", 1},
		{"image-file", "operator", named, "seen", 1},
		{"64-images", "operator", sent, "seen", 64},
		{"64-image-files", "operator", named, "seen", 64},
	} {
		b.Run(row.name, func(b *testing.B) {
			service := startBackground(b, scratch(b))
			record := service.record()
			c := newClient(b, record.URL+"/mcp", service.token("--client", "a", "--scope", row.scope, "--root", "home"))
			large := c.with("Expect", "100-continue")
			var open, busy atomic.Int64
			var slowest time.Duration
			for b.Loop() {
				var running sync.WaitGroup
				for range row.clients {
					open.Add(1)
					running.Go(func() {
						defer open.Add(-1)
						if got, err := large.try(b.Context(), http.MethodPost, row.body); got.status == http.StatusServiceUnavailable {
							busy.Add(1)
						} else if !strings.Contains(got.body, row.want) {
							b.Errorf("%v %.300s", err, got.body)
						}
					})
				}
				for ; open.Load() > 0; time.Sleep(20 * time.Millisecond) {
					began := time.Now()
					wantAll(b, c.post(rpc("tools/call", callParams("memory_stats", "{}"))).body, `"result"`)
					slowest = max(slowest, time.Since(began))
				}
				running.Wait()
			}
			reportPeak(b, record.Process.PID)
			b.ReportMetric(float64(busy.Load()), "told-to-retry")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-small-ms")
		})
	}
	for name, request := range map[string]string{"stdio-image": sent, "stdio-image-file": named} {
		b.Run(name, func(b *testing.B) {
			env, server := scratch(b), exec.Command(hosttest.Pantheon(b), "serve", "vision")
			server.Dir, server.Env = env.Dir, env.Vars
			in, _ := server.StdinPipe()
			out, _ := server.StdoutPipe()
			must(b, server.Start())
			defer func() { _, _ = in.Close(), server.Wait() }()
			for answers := bufio.NewReader(out); b.Loop(); {
				fmt.Fprintln(in, request)
				answer, _ := answers.ReadString('\n')
				wantAll(b, answer, "seen")
			}
			reportPeak(b, server.Process.Pid)
		})
	}
}
