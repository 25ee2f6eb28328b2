package codemap

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

// mapOf is the map of any folder, with its index in a scratch cache.
func mapOf(t testing.TB, dir string) Map {
	m, err := For(tool.LocalCall(tooltest.Env(t, "PANTHEON_PROJECT="+dir), tool.Options{}, nil))
	must(t, err)
	m.Patience = 0
	return m
}

// A definition is right when its file, full name, kind, first line and last line all are.
func TestDefinitionsAgreeWithEachLanguagesOwnParser(t *testing.T) {
	folders := filepath.SplitList(os.Getenv("PANTHEON_CODE_CORPUS"))
	if len(folders) == 0 {
		t.Skip("PANTHEON_CODE_CORPUS names no folder of source code")
	}
	for _, dir := range folders {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			m := mapOf(t, dir)
			var c comparison
			_, err := m.ask(t.Context(), func(v *view) error {
				c = compareWithReference(t, m.root, v)
				return nil
			})
			must(t, err)
			recall, precision := percent(c.right, len(c.missed)), percent(c.right, len(c.wrong))
			t.Logf("%s: %d files, %d definitions: %d missed, %d wrong, %.2f%% found, %.2f%% right; left out: %d files that the parser rejects, %d local definitions",
				dir, c.files, c.right+len(c.missed), len(c.missed), len(c.wrong), recall, precision, c.rejected, c.local)
			t.Logf("missed:\n%s\nwrong:\n%s", sample(c.missed), sample(c.wrong))
			if c.right == 0 || recall < 99 || precision < 99 {
				t.Error("want at least 99% of both")
			}
		})
	}
}

type comparison struct {
	files, rejected, local, right int
	missed, wrong                 []string
}

func percent(good, bad int) float64 { return 100 * float64(good) / float64(good+bad) }

func sample(rows []string) string {
	const most = 25
	var some []string
	for i := 0; i < len(rows); i += len(rows)/most + 1 {
		some = append(some, rows[i])
	}
	return strings.Join(some, "\n")
}

func definitionRow(file, name string, kind outline.Kind, start, end int) string {
	return fmt.Sprintf("%s\t%s\t%s\t%d\t%d\n", file, name, kind, start, end)
}

func compareWithReference(t *testing.T, root string, v *view) (c comparison) {
	files := map[outline.Language][]string{}
	must(t, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && passedOver(entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if language, ok := outline.LanguageOf(file); err == nil && ok && language != outline.Manifest && entry.Type().IsRegular() {
			files[language] = append(files[language], filepath.ToSlash(file[len(root)+1:]))
		}
		return err
	}))
	expected, rejected := map[string]int{}, map[string]bool{}
	for language, names := range files {
		c.files += len(names)
		for row := range strings.Lines(reference(t, root, language, names)) {
			switch fields := strings.Split(row, "\t"); {
			case len(fields) > 2 && fields[2] == "rejected":
				rejected[fields[0]] = true
			case len(fields) > 2 && fields[2] == "local":
				c.local++
			default:
				expected[row]++
			}
		}
	}
	c.rejected = len(rejected)
	for _, file := range v.paths {
		for i, def := range v.Outline(file).Defs {
			switch row := definitionRow(file, def.Name, def.Kind, def.Start, def.End); {
			case i == 0 || rejected[file]:
			case expected[row] > 0:
				expected[row]--
				c.right++
			default:
				c.wrong = append(c.wrong, strings.TrimSpace(row))
			}
		}
	}
	for _, row := range slices.Sorted(maps.Keys(expected)) {
		c.missed = append(c.missed, slices.Repeat([]string{strings.TrimSpace(row)}, expected[row])...)
	}
	return c
}

// reference gives a language's parser a file name a line, and gets a row for each definition. The
// kind is "local" for one that the map does not mean to list, and "rejected" for a file that does not parse.
func reference(t *testing.T, root string, language outline.Language, files []string) string {
	if language == outline.Go {
		return goDefinitions(root, files)
	}
	command := map[outline.Language][2]string{
		outline.Python: {"python3", "python.py"}, outline.Rust: {"python3", "rust.py"},
		outline.Java: {"java", "Definitions.java"}, outline.TypeScript: {"node", "typescript.cjs"},
	}[language]
	return runReference(t, root, command, files)
}

func runReference(t *testing.T, root string, command [2]string, files []string) string {
	script, err := filepath.Abs(filepath.Join("testdata", "reference", command[1]))
	must(t, err)
	cmd := exec.CommandContext(t.Context(), command[0], script)
	cmd.Dir, cmd.Stdin, cmd.Stderr = root, strings.NewReader(strings.Join(files, "\n")), os.Stderr
	rows, err := cmd.Output()
	must(t, err)
	return string(rows)
}

func goDefinitions(root string, files []string) string {
	var rows strings.Builder
	for _, file := range files {
		positions := token.NewFileSet()
		tree, err := parser.ParseFile(positions, filepath.Join(root, file), nil, parser.SkipObjectResolution)
		if err != nil {
			rows.WriteString(definitionRow(file, "", "rejected", 0, 0))
			continue
		}
		add := func(name string, kind outline.Kind, node ast.Node) {
			if outline.Last(name) != "_" || kind == "local" {
				rows.WriteString(definitionRow(file, name, kind, positions.PositionFor(node.Pos(), false).Line, positions.PositionFor(node.End()-1, false).Line))
			}
		}
		ast.PreorderStack(tree, nil, func(node ast.Node, above []ast.Node) bool {
			switch n := node.(type) {
			case *ast.FuncDecl:
				if n.Recv.NumFields() == 0 {
					add(n.Name.Name, outline.Function, n)
				} else {
					owner, _, _ := strings.Cut(types.ExprString(n.Recv.List[0].Type), "[")
					add(strings.Trim(owner, "(*)")+"."+n.Name.Name, outline.Method, n)
				}
			case *ast.ValueSpec:
				for i := 0; len(above) == 2 && i < len(n.Names); i++ {
					add(n.Names[i].Name, map[token.Token]outline.Kind{token.CONST: outline.Const, token.VAR: outline.Variable}[above[1].(*ast.GenDecl).Tok], n)
				}
			case *ast.TypeSpec:
				addGoType(n, len(above) > 2, add)
			}
			return true
		})
	}
	return rows.String()
}

func addGoType(spec *ast.TypeSpec, local bool, add func(string, outline.Kind, ast.Node)) {
	if local {
		add(spec.Name.Name, "local", spec)
		return
	}
	switch declared := spec.Type.(type) {
	case *ast.StructType:
		add(spec.Name.Name, outline.Struct, spec)
	case *ast.InterfaceType:
		add(spec.Name.Name, outline.Interface, spec)
		for _, method := range declared.Methods.List {
			if len(method.Names) > 0 {
				add(spec.Name.Name+"."+method.Names[0].Name, outline.Method, method)
			}
		}
	default:
		add(spec.Name.Name, outline.Type, spec)
	}
}
