package codemap

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

// project is a scratch project, seen through the tools.
type project struct {
	*tooltest.Client
	t   testing.TB
	dir string
}

// newProject takes each file's path, then its text.
func newProject(t testing.TB, files ...string) project {
	c := tooltest.New(t, tool.Server{Name: "memory", Tools: Tools()})
	p := project{c, t, c.Base.Env.Dir}
	p.write(files...)
	return p
}

func (p project) write(files ...string) {
	p.t.Helper()
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(p.dir, files[i])
		must(p.t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(p.t, os.WriteFile(file, []byte(files[i+1]), 0o644))
	}
}

// found lists one field of what a query finds.
func (p project) found(query, field string) string {
	p.t.Helper()
	var values []string
	for _, value := range p.OK("code_query", map[string]any{"query": query, "limit": 50}).Get("result.#." + field).Array() {
		values = append(values, value.String())
	}
	return strings.Join(values, " ")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t testing.TB, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Errorf("got:\n%s\nwant:\n%s", got, wanted)
	}
}

func TestQuestionsNeedNoIndexCall(t *testing.T) {
	p := newProject(t, "a.go", "package a\n\n// Load reads it.\nfunc Load(name string) error {\n\treturn check()\n}\n\nfunc check() error { return nil }\n")
	load := p.OK("code_query", `{"query":"Load"}`).Get("result.0")
	want(t, load.Get("[file_path,name,type,language,start_line,end_line,signature,docstring]").Raw,
		`["a.go","Load","function","go",4,6,"func Load(name string) error","Load reads it."]`)
	hood := p.OK("code_neighbors", map[string]any{"entity_id": load.Get("id").Str})
	want(t, hood.Get("[neighbors.#.name,relations.#.type]").Raw, `[["a","check"],["contains","calls"]]`)

	p.write("a.go", "package a\n\nfunc Save() {}\n")
	want(t, p.found("Load", "name"), "")
	want(t, p.found("Save", "name"), "Save")
}

func TestAnExactNameRanksFirst(t *testing.T) {
	p := newProject(t,
		"a.py", "def parse_config_file():\n    'Parse config, parse config.'\ndef parse_config(): pass\nclass Server:\n    def close(self): pass\n",
		"b.ts", "export function parseConfig() {}\n/** Retries with exponential backoff. */\nfunction again() {}\nclass Client { close() {} }",
		"a_test.go", "package a\nfunc parseConfig() {}",
		"c.rs", "/// 数据库连接池\nfn pool() {}")
	for query, first := range map[string]string{
		"parseConfig": "b.ts parseConfig", "parse_config": "a.py parse_config", "Server.close": "a.py Server.close",
		"Client::close()": "b.ts Client.close", "config file": "a.py parse_config_file", "conf fil": "a.py parse_config_file",
		"how do we retry with backoff?": "b.ts again", "xponent": "b.ts again", "RSECONF": "a_test.go parseConfig", "连接": "c.rs pool",
	} {
		best := p.OK("code_query", map[string]any{"query": query}).Get("result.0")
		want(t, query+": "+best.Get("file_path").Str+" "+best.Get("name").Str, query+": "+first)
	}
	want(t, p.OK("code_query", `{"query":"server close","type":"Class"}`).Get("result.#.name").Raw, `["Server"]`)
	want(t, p.OK("code_query", `{"query":"parse","limit":0}`).Get("result.#").Raw, "4")
	want(t, p.OK("code_query", `{"query":"parse","limit":-1}`).Get("result.#").Raw, "1")
}

func TestAnyTextIsAQuery(t *testing.T) {
	p := newProject(t, "jobs.py", "def work(): pass")
	for _, query := range []string{"", " ", `"`, "*", "NOT", "a::b", "C++", "-x", "ABC-123", "\x00", "%", "x:y AND (", "\xff"} {
		want(t, p.found(query, "name"), "")
	}
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	p := newProject(t, "a.py", "def twice(): pass", "b.py", "def twice(): pass")
	for _, c := range [][3]string{
		{"code_query", `{"query":"a","type":"fuction"}`, `did you mean "function"`},
		{"code_query", `{"query":"` + strings.Repeat("a", maxQueryBytes+1) + `"}`, "give a name or a few words"},
		{"code_neighbors", `{"entity_id":"0123456789abcdef"}`, "query for it again"},
		{"code_neighbors", `{"entity_id":"twice"}`, "(twice, b.py:1)"},
		{"code_index", `{"path":"missing"}`, "leave the path out"},
		{"code_index", `{"path":".."}`, "outside the project"},
	} {
		reply := p.Call(c[0], c[1])
		if reply.IsError && !strings.Contains(reply.Text, c[2]) || !reply.IsError && !strings.Contains(reply.Get("error").Str, c[2]) {
			t.Errorf("%s %.60s: got %s, want a refusal with %q", c[0], c[1], reply.Text, c[2])
		}
	}
}

func TestACacheThatCannotBeWrittenNamesItsVariable(t *testing.T) {
	p := newProject(t, "a.py", "def one(): pass")
	cache, err := p.Base.Env.Cache()
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(cache), 0o755))
	must(t, os.WriteFile(cache, nil, 0o644))
	if reply := p.Call("code_query", `{"query":"one"}`); !reply.IsError || !strings.Contains(reply.Text, "XDG_CACHE_HOME") {
		t.Errorf("got %s", reply.Text)
	}
}

func TestSecretsInSourceAreNotShown(t *testing.T) {
	p := newProject(t, "a.py", `TOKEN = "ghp_`+strings.Repeat("aB3", 12)+`"`)
	want(t, p.found("TOKEN", "signature"), `TOKEN = "[redacted]"`)
}

func TestIDsOutliveEdits(t *testing.T) {
	const class = "class A { void run() {} void run(int n) {} }"
	p := newProject(t, "A.java", class)
	before := p.found("run", "id")
	p.write("A.java", "class B {}\n\n"+class)
	want(t, p.found("run", "id"), before)
	if ids := strings.Fields(before); len(ids) != 2 || ids[0] == ids[1] {
		t.Errorf("two overloads have the ids %q", ids)
	}
}

func TestAClassIsNotMistakenForItsConstructor(t *testing.T) {
	p := newProject(t, "Cart.java", "class Cart { Cart() {} }")
	want(t, p.OK("code_neighbors", `{"entity_id":"Cart"}`).Get("entity.type").Str, "class")
}

func TestMatchingEveryWordBeatsANameThatMatchesSome(t *testing.T) {
	p := newProject(t, "dialog.py", "class QueryString: pass", "url/parts.py", "def qs():\n    'Parses a query, given as a string.'\ndef unrelated(): pass")
	want(t, p.found("parse url query string", "name"), "qs QueryString")
}

func TestNeighborsStopAtTheDepthAndSayWhenTheyAreCut(t *testing.T) {
	p := newProject(t, "a.py", "class A: pass", "b.py", "from a import A\nclass B(A): pass", "c.py", "import b\nclass C(b.B): pass",
		"many.py", strings.Repeat("def f(): pass\n", mostNeighbors+1))
	for depth, classes := range []string{`["B"]`, `["B"]`, `["B","C"]`} {
		hood := p.OK("code_neighbors", map[string]any{"entity_id": "A", "depth": depth})
		want(t, hood.Get(`neighbors.#(type=="class")#.name`).Raw, classes)
	}
	want(t, p.OK("code_neighbors", `{"entity_id":"many.py"}`).Get("[neighbors.#,note]").Raw,
		`[100,"Only the nearest 100 neighbors are shown. Go on with offset 100, or choose one relation (contains 101)."]`)
	want(t, p.OK("code_neighbors", `{"entity_id":"many.py","offset":100}`).Get("[neighbors.#.start_line,note]").Raw, `[[101]]`)
}

func TestALargeClassComesInSmallPagesThatLoseNothing(t *testing.T) {
	const methods = 150
	source := "class Big:\n"
	for i := range methods {
		source += fmt.Sprintf("    def method%d(self, first, second):\n        '%s'\n", i, strings.Repeat("Does a thing. ", 20))
	}
	p := newProject(t, "big.py", source)
	c, seen := tooltest.In(t, tool.Server{Name: "memory", Tools: Tools()}, p.Base.Env, tool.Options{Memory: tool.ProjectMemory}), map[string]bool{}
	for offset, more := 0, true; more; {
		page := c.OK("code_neighbors", map[string]any{"entity_id": "Big", "relation": "contains", "offset": offset})
		if len(page.Text) >= 8000 {
			t.Fatalf("a page has %d bytes", len(page.Text))
		}
		for _, name := range page.Get("neighbors.#.name").Array() {
			seen[name.Str], offset = true, offset+1
		}
		more = strings.Contains(page.Text, fmt.Sprint("Go on with offset ", offset, ","))
	}
	want(t, fmt.Sprint(len(seen)), fmt.Sprint(methods))
}

func TestAnAnswerSaysWhatMayHideTheResult(t *testing.T) {
	p := newProject(t, "Cart.java", "class Cart { void add() {} }", "Main.kt", "fun main() { Cart().add() }", "pay.rb", "def pay; end")
	want(t, p.OK("code_query", `{"query":"pay"}`).Get("note").Str, "The map does not cover .kt files (1), .rb files (1); search their text.")
	want(t, p.OK("code_query", `{"query":"Cart"}`).Get("note").Str, "")
	want(t, p.OK("code_neighbors", `{"entity_id":"Cart.add"}`).Get("note").Str, "Uses other than calls (as a value, type or callback, or by reflection) "+
		"are not mapped: search the text before you take this for unused. The map does not cover .kt files (1); search their text.")
}
