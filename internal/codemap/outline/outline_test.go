package outline

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"
)

// describe spells an outline, a line for each definition, import and reference.
func describe(f *File) string {
	var text strings.Builder
	if f.Broken {
		text.WriteString("broken\n")
	}
	if f.Package != "" {
		fmt.Fprintf(&text, "package %s\n", f.Package)
	}
	for i, def := range f.Defs {
		if i > 0 || def.Doc != "" {
			fmt.Fprintf(&text, "%d-%d %s %s | %s", def.Start, def.End, def.Kind, def.Name, def.Signature)
			if def.Doc != "" {
				fmt.Fprintf(&text, " | %q", def.Doc)
			}
			text.WriteString("\n")
		}
	}
	for _, i := range f.Imports {
		fmt.Fprintf(&text, "%s %q %q as %q\n", map[bool]string{false: "import", true: "export"}[i.Exported], i.Module, i.Name, i.Local)
	}
	for _, ref := range f.Refs {
		from := f.Defs[ref.From].Name
		if ref.Subject != "" {
			from = ref.Subject
		}
		fmt.Fprintf(&text, "%s %s %s\n", from, strings.Replace(string(ref.Relation), string(Contains), "within", 1), ref.Path)
	}
	return text.String()
}

// samples returns the archives in testdata, where each source file is followed by its outline.
func samples(t testing.TB) map[string]*txtar.Archive {
	files, _ := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	archives := map[string]*txtar.Archive{}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		archives[file] = archive
	}
	if len(archives) == 0 {
		t.Fatal("no samples")
	}
	return archives
}

func TestOutlines(t *testing.T) {
	for file, archive := range samples(t) {
		for pair := range slices.Chunk(archive.Files, 2) {
			got := describe(Parse(pair[0].Name, string(pair[0].Data)))
			if os.Getenv("UPDATE_GOLDEN") != "" {
				pair[1].Data = []byte(got)
				if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if got != string(pair[1].Data) {
				t.Errorf("%s: %s:\n%s\nwant:\n%s", file, pair[0].Name, got, pair[1].Data)
			}
		}
	}
}

func TestLineEndingsMakeNoDifference(t *testing.T) {
	for _, archive := range samples(t) {
		for pair := range slices.Chunk(archive.Files, 2) {
			name, text := pair[0].Name, string(pair[0].Data)
			for _, saved := range []string{strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.TrimSuffix(text, "\n")} {
				if got, want := Parse(name, saved), Parse(name, text); !reflect.DeepEqual(got, want) {
					t.Errorf("%s, saved as %.40q:\n%s\nwant:\n%s", name, saved, describe(got), describe(want))
				}
			}
		}
	}
}

func TestTangledTextIsGivenUpOn(t *testing.T) {
	many := func(text string) string { return strings.Repeat(text, 10_000) }
	for file, text := range map[string]string{
		"searches.java": many("/**/package a;"),
		"comment.py":    "#" + many("word ") + "\n" + many("a = ") + "1",
		"copies.ts":     "import {" + many("a,") + "} from '" + many("m") + "'",
		"copies.go":     "package a\ntype T struct{ " + many("a,") + "a " + many("T") + " }",
	} {
		if f := Parse(file, text); !f.Broken || len(f.Defs) != 1 || len(f.Imports) > 0 {
			t.Errorf("%s: broken %v, with %d definitions and %d imports", file, f.Broken, len(f.Defs), len(f.Imports))
		}
	}
}

func TestAWorkspaceFileIsReadWithinBounds(t *testing.T) {
	doubling := "a0: &a0 [x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, patterns := range map[string]int{"packages:\n  - apps/*\n  - '!apps/old'\n": 2, "packages: " + strings.Repeat("[", 60_000): 0, doubling + "packages: *a40": 0} {
		if f := Parse("pnpm-workspace.yaml", text); len(f.Imports) != patterns || f.Broken != (patterns == 0) {
			t.Errorf("%.30q: broken %v, with %d patterns", text, f.Broken, len(f.Imports))
		}
	}
}

func TestNestingStopsAtItsLimit(t *testing.T) {
	for file, opening := range map[string]string{"a.rs": "mod m {", "a.ts": "namespace n {", "a.java": "class C {"} {
		f := Parse(file, strings.Repeat(opening, 10*maxNesting)+strings.Repeat("}", 10*maxNesting))
		if depth := len(f.Defs) - 1; !f.Broken || depth < maxNesting || depth > maxNesting+1 {
			t.Errorf("%s: broken %v, %d deep", file, f.Broken, depth)
		}
	}
}

// fuzz holds any text to what the rest of the code map relies on.
func fuzz(f *testing.F, names ...string) {
	for _, archive := range samples(f) {
		for _, file := range archive.Files {
			if slices.ContainsFunc(names, func(name string) bool { return filepath.Ext(name) == filepath.Ext(file.Name) }) {
				f.Add(string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range names {
			out := Parse(name, text)
			for i, def := range out.Defs {
				if def.Start < 1 || def.End < def.Start || def.End > out.Defs[0].End || i > 0 && def.Parent >= i || def.Name == "" ||
					!slices.Contains(Kinds(), def.Kind) || !utf8.ValidString(def.Name+def.Signature+def.Doc) {
					t.Errorf("%s: definition %d of a file of %d lines is %+v", name, i, out.Defs[0].End, def)
				}
			}
			language, _ := LanguageOf(name)
			if slices.ContainsFunc(out.Refs, func(r Ref) bool { return r.From >= len(out.Defs) }) ||
				language != Manifest && slices.ContainsFunc(out.Imports, func(i Import) bool { return i.Scope >= len(out.Defs) }) {
				t.Errorf("%s: something lies in a definition that does not exist: %+v", name, out)
			}
		}
	})
}

func FuzzGo(f *testing.F)     { fuzz(f, "a.go") }
func FuzzPython(f *testing.F) { fuzz(f, "a.py") }
func FuzzScript(f *testing.F) { fuzz(f, "a.ts", "a.tsx", "a.js", "a.vue") }
func FuzzRust(f *testing.F)   { fuzz(f, "a.rs") }
func FuzzJava(f *testing.F)   { fuzz(f, "a.java") }
func FuzzManifests(f *testing.F) {
	fuzz(f, "go.mod", "Cargo.toml", "tsconfig.json", "package.json", "pnpm-workspace.yaml")
}
