package finding

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

type declared struct{ name, heading, code, manual string }

// catalog reads the kinds from the source, so that the program needs no list of them.
func catalog(t *testing.T) (kinds []declared) {
	t.Helper()
	names, _ := filepath.Glob("catalog_*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			group, ok := decl.(*ast.GenDecl)
			if !ok || group.Tok != token.VAR || !group.Lparen.IsValid() {
				continue
			}
			for _, spec := range group.Specs {
				value, fields := spec.(*ast.ValueSpec), map[string]string{}
				for _, element := range value.Values[0].(*ast.CompositeLit).Elts {
					field := element.(*ast.KeyValueExpr)
					if text, ok := field.Value.(*ast.BasicLit); ok {
						fields[field.Key.(*ast.Ident).Name], _ = strconv.Unquote(text.Value)
					}
				}
				kinds = append(kinds, declared{value.Names[0].Name, strings.TrimSuffix(group.Doc.Text(), ".\n"), fields["Code"], fields["Manual"]})
			}
		}
	}
	return kinds
}

func TestTheManualHasTheCatalogsTables(t *testing.T) {
	const path, header = "../../docs/troubleshooting.md", "| Code | Cause and cure |\n|---|---|\n"
	tables, kinds := map[string]string{}, catalog(t)
	for i := 0; i < len(kinds); {
		first := kinds[i]
		if first.manual == "" {
			t.Errorf("%s opens its group, so it needs a Manual", first.name)
		}
		codes := "`" + first.code + "`"
		for i++; i < len(kinds) && kinds[i].manual == "" && kinds[i].heading == first.heading; i++ {
			codes += ", `" + kinds[i].code + "`"
		}
		tables[first.heading] += "| " + codes + " | " + first.manual + " |\n"
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	sections, table := strings.Split(string(page), "\n## "), regexp.MustCompile(regexp.QuoteMeta(header)+`(\|.*\n)*`)
	for i, section := range sections {
		if heading, _, _ := strings.Cut(section, "\n"); table.MatchString(section) {
			sections[i] = table.ReplaceAllLiteralString(section, header+tables[heading])
			delete(tables, heading)
		}
	}
	for heading := range tables {
		t.Errorf("%s needs a section %q with the header of a table of codes", path, heading)
	}
	want := strings.Join(sections, "\n## ")
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want != string(page) {
		t.Errorf("%s is out of date: run UPDATE_GOLDEN=1 go test ./internal/finding", path)
	}
}

func TestEveryCodeIsDeclaredOnceAndRaised(t *testing.T) {
	used, word := map[string]bool{}, regexp.MustCompile(`finding\.\w+|"[a-z0-9-]+"`)
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "finding" {
			return err
		}
		source, err := os.ReadFile(path)
		for _, found := range word.FindAllString(string(source), -1) {
			used[found] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, kind := range catalog(t) {
		if seen[kind.code] || !strings.EqualFold(kind.name, strings.ReplaceAll(kind.code, "-", "")) {
			t.Errorf("%s: the code %q must be new, and spell the name", kind.name, kind.code)
		}
		if seen[kind.code] = true; !used["finding."+kind.name] && !used[strconv.Quote(kind.code)] {
			t.Errorf("nothing raises %s", kind.name)
		}
	}
}

func TestAFindingKeepsItsKind(t *testing.T) {
	f := AccessExceeds.Atf("a.json", 3, "gives %s", "more").WithFix("Narrow it.")
	if want := (Finding{"access-exceeds", Warning, "gives more", "a.json", 3, "Narrow it.", ""}); f != want {
		t.Errorf("got %#v", f)
	}
	if !errors.Is(fmt.Errorf("wrapped: %w", f), AccessExceeds) || f.Is(AccessShort) {
		t.Error("the kind is mistaken")
	}
	if f.Checked().Severity != Error || AccessShort.New("less").Checked().Severity != Warning {
		t.Error("only access beyond the list fails a check")
	}
}
