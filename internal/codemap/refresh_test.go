package codemap

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const counts = "[indexed,skipped,errors,large_skipped,unsupported,removed]"

func (p project) git(args ...string) {
	p.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = p.dir, p.Base.Env.Vars
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("git %v: %v: %s", args, err, out)
	}
}

func (p project) indexFile() string {
	m, err := For(p.Base)
	must(p.t, err)
	return m.file
}

func TestIndexCountsEveryFile(t *testing.T) {
	p := newProject(t, "a.py", "def a(): pass", "src/b.ts", "let b", "blank.py", "\n", "half.go", "package a\nfunc Kept() {}\nfunc (",
		"big.js", strings.Repeat("\n", maxFileBytes+1), "notes.txt", "text", "video.ts", "\x47\x00\x11")
	want(t, p.OK("code_index", nil).Get(counts).Raw, "[2,1,1,1,2,0]")
	want(t, p.OK("code_index", nil).Get("["+counts+",error_files]").Raw, `[[0,3,1,1,2,0],["half.go"]]`)
	want(t, p.found("Kept", "name"), "Kept")
	want(t, p.OK("code_index", `{"path":"src","force":true}`).Get(counts).Raw, "[1,0,0,0,0,0]")
	must(t, os.Rename(filepath.Join(p.dir, "src"), filepath.Join(p.dir, "lib")))
	want(t, p.OK("code_index", nil).Get(counts).Raw, "[1,2,1,1,2,1]")
}

func TestALargeFileIsReadUnlessItIsMinified(t *testing.T) {
	p := newProject(t, "long.js", strings.Repeat("work();\n", maxMinifiedBytes/8)+"function last() {}",
		"bundle.js", strings.Repeat("work();", maxMinifiedBytes/7)+"function last() {}")
	want(t, p.OK("code_index", nil).Get(counts).Raw, "[1,0,0,1,0,0]")
	want(t, p.found("last", "file_path"), "long.js")
}

func TestABrokenManifestIsNamed(t *testing.T) {
	p := newProject(t, "tsconfig.json", "{,", "Cargo.toml", "[package", "web/tsconfig.json", "{ /* fine */ }")
	want(t, p.OK("code_index", nil).Get("error_files").Raw, `["Cargo.toml","tsconfig.json"]`)
}

func TestAnEditWithinOneClockTickIsSeen(t *testing.T) {
	p, now := newProject(t), time.Now()
	for _, name := range []string{"one", "two"} {
		p.write("a.py", "def "+name+"(): pass")
		must(t, os.Chtimes(filepath.Join(p.dir, "a.py"), now, now))
		want(t, p.found(name, "name"), name)
	}
}

func TestFilesAreReadHoweverTheyWereSaved(t *testing.T) {
	const text = "def work():\r\n\t'Does it.'\r\n"
	wide := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	p := newProject(t, "bom.py", "\ufeff"+text, "wide.py", wide, "UPPER.PY", text, "latin.py", "# caf\xe9\r\n"+text, "ü ber/a.py", text)
	want(t, p.found("work", "docstring"), strings.TrimSpace(strings.Repeat("Does it. ", 5)))
}

func TestIgnoreRulesHoldWithAndWithoutGit(t *testing.T) {
	kept := []string{"a.py", "gen/keep.gen.py", "lib/build/a.py", "lib/inner/a.py", "logs.py", "nested/a.py", "only/kept.py"}
	hidden := []string{"build/a.py", "x.gen.py", "gen/x.gen.py", "lib/local.py", "lib/inner/local.py", "lib/logs/a.py", "c++/a.py", "t1.py",
		"only/a.py", "node_modules/m/a.py", "lib/.venv/a.py", "nested/secret.py"}
	for _, withGit := range []bool{false, true} {
		p := newProject(t, ".gitignore", "# generated\r\n/build\r\n*.gen.py\r\n!keep.gen.py\r\nlogs*/\r\nc++\r\nt?.py  \r\nonly/**\r\n!only/kept.py\r\n",
			"lib/.gitignore", "local.py", "nested/.gitignore", "secret.py")
		for _, file := range slices.Concat(kept, hidden) {
			p.write(file, "def work(): pass")
		}
		if withGit {
			p.git("init", "nested")
			p.git("init")
		}
		want(t, p.found("work", "file_path"), strings.Join(kept, " "))
		p.write("lib/.gitignore", "*")
		want(t, p.found("work", "file_path"), "a.py gen/keep.gen.py logs.py nested/a.py only/kept.py")
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	elsewhere := newProject(t, "a.py", "def work(): pass")
	for _, withGit := range []bool{false, true} {
		p := newProject(t, "own.py", "def work(): pass", "was/a.py", "def work(): pass")
		if withGit {
			p.git("init")
			p.git("add", ".")
		}
		want(t, p.found("work", "file_path"), "own.py was/a.py")
		must(t, os.RemoveAll(filepath.Join(p.dir, "was")))
		for name, target := range map[string]string{"was": elsewhere.dir, "file.py": filepath.Join(elsewhere.dir, "a.py"), "loop": p.dir} {
			if err := os.Symlink(target, filepath.Join(p.dir, name)); err != nil {
				t.Skip(err)
			}
		}
		want(t, p.found("work", "file_path"), "own.py")
		if reply := p.OK("code_index", `{"path":"was"}`); !strings.Contains(reply.Get("error").Str, "outside") {
			t.Errorf("indexing a link gave %s", reply.Text)
		}
	}
}

func TestAHomeFolderIsIndexedOnlyOnRequest(t *testing.T) {
	p := newProject(t, "asked/a.py", "def work(): pass", "private/a.py", "def work(): pass")
	env := p.Base.Env.With("HOME="+p.dir, "USERPROFILE="+p.dir)
	for _, root := range []string{p.dir, filepath.Dir(p.dir)} {
		m, err := For(tool.LocalCall(env.With("PANTHEON_PROJECT="+root), tool.Options{}, nil))
		must(t, err)
		_, _, queryErr := m.Query(t.Context(), "work", "", 10)
		_, indexErr := m.Index(t.Context(), "", false)
		if !strings.Contains(fmt.Sprint(queryErr), "not indexed unasked") || indexErr == nil || paths.Exists(m.file) {
			t.Errorf("%s: the query gave %v, and indexing %v", root, queryErr, indexErr)
		}
		_, err = m.Index(t.Context(), filepath.Join(p.dir, "asked"), false)
		must(t, err)
		if found, note, err := m.Query(t.Context(), "work", "", 10); len(found) != 1 || !strings.Contains(note, "on request") {
			t.Errorf("%s: found %v, with the note %q: %v", root, found, note, err)
		}
	}
}

func TestAHugeTreeIsAnsweredFromWhatIsReady(t *testing.T) {
	p := newProject(t)
	for i := range batchFiles + 1 {
		p.write(fmt.Sprintf("f%03d.py", i), fmt.Sprintf("def work%03d(): pass", i), fmt.Sprint(i, ".txt"), "")
		must(t, os.Chtimes(filepath.Join(p.dir, fmt.Sprintf("f%03d.py", i)), time.Time{}, time.Now().Add(-time.Hour)))
	}
	m := mapOf(t, p.dir)
	m.Patience = time.Nanosecond
	found, note, err := m.Query(t.Context(), "work000", "", 1)
	if len(found) != 1 || !strings.Contains(note, "incomplete: 1 file still") {
		t.Errorf("the first call found %v, with the note %q: %v", found, note, err)
	}
	if found, note, err = m.Query(t.Context(), fmt.Sprint("work", batchFiles), "", 1); len(found) != 1 || note != "" {
		t.Errorf("the second call found %v, with the note %q: %v", found, note, err)
	}
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	p := newProject(t, "a.py", "def work(): pass")
	want(t, p.found("work", "name"), "work")
	sound, err := os.ReadFile(p.indexFile())
	must(t, err)
	const page = 4096
	for _, damaged := range []string{"no database at all", string(sound[:page]), string(sound[:page]) + strings.Repeat("x", len(sound)-page)} {
		must(t, os.WriteFile(p.indexFile(), []byte(damaged), 0o600))
		want(t, p.found("work", "name"), "work")
	}
}

func TestIdleIndexesAreRemoved(t *testing.T) {
	p := newProject(t, "a.py", "")
	idle, recent := filepath.Join(filepath.Dir(p.indexFile()), "idle.db"), filepath.Join(filepath.Dir(p.indexFile()), "recent.db")
	must(t, os.MkdirAll(filepath.Dir(idle), 0o700))
	for file, days := range map[string]int{idle: 61, recent: 59} {
		must(t, os.WriteFile(file, nil, 0o600))
		must(t, os.Chtimes(file, time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	p.OK("code_index", nil)
	want(t, fmt.Sprint(paths.Exists(idle), paths.Exists(recent)), "false true")
}

func TestManyQuestionsAtOnceAreAllAnswered(t *testing.T) {
	p := newProject(t)
	var askers sync.WaitGroup
	for i := range 8 {
		askers.Go(func() {
			name := fmt.Sprint("work", i)
			p.write(name+".py", "def "+name+"(): pass")
			want(t, p.Call("code_query", map[string]any{"query": name, "type": "function"}).Get("result.#.name").Raw, `["`+name+`"]`)
		})
	}
	askers.Wait()
}
