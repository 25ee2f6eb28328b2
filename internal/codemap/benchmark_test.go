//go:build linux

package codemap

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/store/database"
)

// run adds the processor time, which other work on the machine hardly changes, and the process's peak memory so far.
func run(b *testing.B, name string, benchmark func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		var before, after syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
		benchmark(b)
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
		spent := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
		b.ReportMetric(float64(spent)/1e6/float64(b.N), "cpu-ms/op")
		b.ReportMetric(float64(after.Maxrss)/1024, "peak-MiB")
	})
}

func index(b *testing.B, m Map) Report {
	report, err := m.Index(b.Context(), "", false)
	must(b, err)
	return report
}

// measure times a first index, in bytes of the files that were parsed, then a refresh and, given a name, some questions.
func measure(b *testing.B, dir, name string) {
	m := mapOf(b, dir)
	index(b, m)
	var source int64
	must(b, m.withIndex(b.Context(), func(db *database.DB) error {
		known, err := knownFiles(b.Context(), db, ".")
		for _, file := range known {
			if file.state <= faulty {
				source += file.size
			}
		}
		return err
	}))
	run(b, "index", func(b *testing.B) {
		b.SetBytes(source)
		for b.Loop() {
			removeIndex(m.file)
			index(b, m)
		}
		info, err := os.Stat(m.file)
		must(b, err)
		b.ReportMetric(float64(source)/1e6, "source-MB")
		b.ReportMetric(float64(info.Size())/1e6, "index-MB")
	})
	run(b, "refresh", func(b *testing.B) {
		for b.Loop() {
			if report := index(b, m); report.Indexed > 0 {
				b.Fatalf("%d files were read again", report.Indexed)
			}
		}
	})
	if name == "" {
		return
	}
	for _, query := range [][2]string{{"name", name}, {"words", "read the next request from a connection"}, {"nothing", "zqxj"}} {
		run(b, "query-"+query[0], func(b *testing.B) {
			for b.Loop() {
				_, _, err := m.Query(b.Context(), query[1], "", 10)
				must(b, err)
			}
		})
	}
	run(b, "neighbors", func(b *testing.B) {
		for b.Loop() {
			_, err := m.Neighbors(b.Context(), name, 1)
			must(b, err)
		}
	})
}

func BenchmarkGoSource(b *testing.B) { measure(b, goSource(b), "Server.Shutdown") }

func BenchmarkCorpus(b *testing.B) {
	for _, dir := range filepath.SplitList(os.Getenv("PANTHEON_CODE_CORPUS")) {
		b.Run(filepath.Base(dir), func(b *testing.B) { measure(b, dir, "") })
	}
}

// BenchmarkTenfold is a project of 1,000 files, then of 10,000, a fifth in each language.
func BenchmarkTenfold(b *testing.B) {
	definitions := map[string]string{
		"go":   "// Handle%[1]s reads request %[1]s.\nfunc Handle%[1]s(conn net.Conn) error {\n\treturn check(conn.Close())\n}\n\n",
		"py":   "class Handle%[1]s(Base):\n    \"\"\"Reads request %[1]s.\"\"\"\n    def run(self, conn):\n        return conn.close()\n\n",
		"ts":   "/** Reads request %[1]s. */\nexport function handle%[1]s(conn: Socket): void {\n  check(conn.close())\n}\n\n",
		"rs":   "/// Reads request %[1]s.\npub fn handle_%[1]s(conn: Stream) -> Result<()> {\n    check(conn.close())\n}\n\n",
		"java": "/** Reads request %[1]s. */\nclass Handle%[1]s extends Base {\n  void run(Socket conn) { conn.close(); }\n}\n\n",
	}
	for _, files := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			p, settled := newProject(b), time.Now().Add(-time.Hour)
			for i := range files / len(definitions) {
				for extension, definition := range definitions {
					text := map[string]string{"go": "package app\n\n"}[extension]
					for j := range 40 {
						text += fmt.Sprintf(definition, fmt.Sprint(extension, i, "x", j))
					}
					name := fmt.Sprintf("part%d/file%d.%s", i/4, i, extension)
					p.write(name, text)
					must(b, os.Chtimes(filepath.Join(p.dir, name), settled, settled))
				}
			}
			measure(b, p.dir, "Handlego7x7")
		})
	}
}
