package memory

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/embedding"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/store/memories"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

// filled returns a home with count entries, keyed from 0, a thousand to a namespace.
func filled(b *testing.B, count int, text func() string) paths.Env {
	env := tooltest.Env(b)
	records := make([]memories.Record, count)
	for i := range records {
		created := time.Unix(1.7e9+int64(i)*60, 0).UTC().Format(time.RFC3339)
		records[i].Entry = memories.Entry{
			Namespace: fmt.Sprint("n", i/1000), Key: new(strconv.Itoa(i)), Value: text(), Metadata: "{}", CreatedAt: created, UpdatedAt: created,
		}
	}
	store, err := memories.New(env)
	if err == nil {
		defer store.Close()
		_, err = store.Import(b.Context(), records, false, func(int) {})
	}
	if err != nil {
		b.Fatal(err)
	}
	return env
}

// madeUpText gives notes of 25 words, as frequent as the words of a language are once its stop words are gone.
func madeUpText() func() string {
	rank := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 50, 30000)
	return func() string {
		words := make([]string, 25)
		for i := range words {
			words[i] = fmt.Sprint("w", rank.Uint64(), "x")
		}
		return strings.Join(words, " ")
	}
}

// BenchmarkCalls is the round trip of one call over stdio.
func BenchmarkCalls(b *testing.B) {
	for _, count := range []int{1000, 10000, 100000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			text := madeUpText()
			server := startServer(b, filled(b, count, text))
			run := func(name string, arguments func() args) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						if err := server.call("memory_"+name, arguments()); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			run("recall", func() args { return args{"namespace": "n0", "key": "500"} })
			run("search", func() args { return args{"query": strings.Fields(text())[0]} })
			run("list", func() args { return args{"limit": 10} })
			run("stats", func() args { return nil })
			run("store", func() args { return args{"value": text()} })
		})
	}
}

func BenchmarkRecallFrom64Clients(b *testing.B) {
	c := tooltest.In(b, Server(), filled(b, 10000, madeUpText()), tool.Options{})
	var calls atomic.Int64
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if reply := c.Call("memory_recall", args{"namespace": "n0", "key": fmt.Sprint(calls.Add(1) % 1000)}); !reply.Get("id").Exists() {
				b.Error(reply.Text)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

// BenchmarkQuestions asks LoCoMo's questions of 100,000 entries of two random turns each: in turn our
// program, timed over stdio, and the Python server's query, timed inside Python, on the same file.
// With PANTHEON_TEST_MODEL, a server that has the model takes its turn too, on a copy.
func BenchmarkQuestions(b *testing.B) {
	var turns []note
	var questions []question
	for _, c := range loadLoCoMo(b) {
		turns, questions = append(turns, c.turns...), append(questions, c.questions...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var pairs [][2]string
	env := filled(b, 100000, func() string {
		pair := [2]string{turns[random.IntN(len(turns))].text, turns[random.IntN(len(turns))].text}
		pairs = append(pairs, pair)
		return pair[0] + "\n" + pair[1]
	})
	program := filepath.Join(b.TempDir(), "pantheon.exe")
	if output, err := exec.Command("go", "build", "-o", program, "../..").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	servers := map[string]*child{"words": start(b, env, program, "serve", "memory")}
	if os.Getenv("PANTHEON_TEST_MODEL") != "" {
		servers["meaning"] = start(b, embeddedCopy(b, env, pairs), program, "serve", "memory")
	}
	baseline := startBaseline(b, env)
	for _, namespace := range []string{"", "n50"} {
		b.Run("namespace="+namespace, func(b *testing.B) {
			seconds := map[string]float64{}
			for name, server := range servers {
				check(b, server.call("memory_search", args{"query": "warm up"}))
				seconds[name+"-cpu"] = -server.processorSeconds()
			}
			for b.Loop() {
				request := args{"query": questions[random.IntN(len(questions))].text, "namespace": namespace, "top_k": 5}
				for name, server := range servers {
					begin := time.Now()
					check(b, server.call("memory_search", request))
					seconds[name] += time.Since(begin).Seconds()
				}
				seconds["baseline"] += askBaseline(b, baseline, request).Get("seconds").Num
			}
			for name, server := range servers {
				seconds[name+"-cpu"] += server.processorSeconds()
			}
			b.ReportMetric(0, "ns/op")
			for name, sum := range seconds {
				b.ReportMetric(1000*sum/float64(b.N), name+"-ms")
			}
			for name, server := range servers {
				var peak float64
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid)) // only Linux has it
				_, line, _ := strings.Cut(string(status), "VmHWM:")
				if _, err := fmt.Sscan(line, &peak); err == nil {
					b.ReportMetric(peak/1024, name+"-peak-MB")
				}
			}
		})
	}
}

// processorSeconds is what the process has used so far, which only Linux tells.
func (c *child) processorSeconds() (seconds float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", c.Process.Pid))
	for _, thread := range threads {
		var nanoseconds float64
		text, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		seconds += nanoseconds / 1e9
	}
	return seconds
}

// embeddedCopy gives each entry the vectors of its two turns, which saves running the model 100,000 times.
// That is more passages than the entries would have of themselves.
func embeddedCopy(b *testing.B, from paths.Env, pairs [][2]string) paths.Env {
	env := tooltest.Env(b)
	check(b, os.CopyFS(filepath.Dir(fileOf(b, env)), os.DirFS(filepath.Dir(fileOf(b, from)))))
	model, err := embedding.Open(addModel(b, env))
	check(b, err)
	defer model.Close()
	c := tooltest.In(b, Server(), env, tool.Options{})
	storeAll(c, "The first store makes the tables.")
	c.Close()
	conn, err := sqlite.OpenConn(fileOf(b, env))
	check(b, err)
	defer conn.Close()
	check(b, database.Exec(conn, "BEGIN"))
	vectors := map[string]embedding.Packed{}
	for i, pair := range pairs {
		for _, text := range pair {
			if vectors[text] == nil {
				vectors[text], err = model.EmbedPassages(b.Context(), text)
				check(b, err)
			}
		}
		check(b, database.Exec(conn, "INSERT INTO pantheon_vectors SELECT NULL, id, namespace, scope, ? FROM memories WHERE id = ?",
			[]byte(slices.Concat(vectors[pair[0]], vectors[pair[1]])), i+1))
	}
	check(b, errors.Join(database.Exec(conn, "DELETE FROM pantheon_unembedded"), database.Exec(conn, "COMMIT")))
	return env
}
