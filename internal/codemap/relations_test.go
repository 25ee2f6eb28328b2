package codemap

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// relationSamples are small projects. The last file of each lists its relations.
func relationSamples(t *testing.T) map[string]*txtar.Archive {
	archives := map[string]*txtar.Archive{}
	for _, language := range []string{"go", "python", "typescript", "rust", "java", "calls", "workspace"} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", "relations", language+".txtar"))
		must(t, err)
		archives[language] = archive
	}
	return archives
}

// everything asks about each entity by its id, and about each that those lead to.
func everything(t *testing.T, m Map) map[string]Answer {
	hoods := map[string]Answer{}
	_, err := m.ask(t.Context(), func(v *view) error {
		var queue []string
		for _, file := range v.paths {
			for _, id := range definitionIDs(file, v.Outline(file).Defs) {
				queue = append(queue, id.String())
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			if _, asked := hoods[queue[0]]; asked {
				continue
			}
			w := newWalk(v)
			start, err := w.find(queue[0])
			if err != nil {
				return err
			}
			hoods[queue[0]] = w.survey(start, Question{Depth: 1})
			for _, e := range hoods[queue[0]].Neighbors {
				queue = append(queue, e.ID)
			}
		}
		return nil
	})
	must(t, err)
	return hoods
}

func TestRelationsLeadToTheRealDefinitionFromBothEnds(t *testing.T) {
	for language, archive := range relationSamples(t) {
		t.Run(language, func(t *testing.T) {
			p, expected := newProject(t), &archive.Files[len(archive.Files)-1]
			for _, file := range archive.Files {
				p.write(file.Name, string(file.Data))
			}
			hoods, ends := everything(t, mapOf(t, p.dir)), map[string]int{}
			spell := func(id string) string {
				e := hoods[id].Entity
				if e.Type == "module" || e.Language == "" {
					return e.FilePath
				}
				return e.FilePath + ":" + e.Name
			}
			for id, hood := range hoods {
				for _, caller := range hood.PossibleCallers {
					ends[fmt.Sprintln(spell(caller.ID), "may call", spell(id))] = 2
				}
				for _, callee := range hood.PossibleCallees {
					if !slices.ContainsFunc(hoods[callee.ID].PossibleCallers, func(e Entity) bool { return e.ID == id }) {
						t.Errorf("only %s knows that it may call %s", spell(id), spell(callee.ID))
					}
				}
				for _, r := range hood.Relations {
					// What a file holds is the outline's business.
					if r.Type == "contains" && hoods[r.SourceID].Entity.Type == "module" {
						continue
					}
					line := fmt.Sprintln(spell(r.SourceID), r.Type, spell(r.TargetID))
					if ends[line]++; r.SourceID == r.TargetID {
						ends[line]++
					}
				}
			}
			for line, count := range ends {
				if count != 2 {
					t.Errorf("seen from %d ends: %s", count, line)
				}
			}
			got := strings.Join(slices.Sorted(maps.Keys(ends)), "")
			if os.Getenv("UPDATE_GOLDEN") != "" {
				expected.Data = []byte(got)
				must(t, os.WriteFile(filepath.Join("testdata", "relations", language+".txtar"), txtar.Format(archive), 0o644))
			}
			want(t, got, string(expected.Data))
		})
	}
}

func TestCyclesLeadNowhere(t *testing.T) {
	const modules = "mod lib; mod main; mod r#mod; use crate::Base; trait Leaf: Base {}"
	p := newProject(t, "lib.rs", modules, "main.rs", modules, "mod.rs", modules,
		"a.py", "from b import *\nclass Leaf(Base): pass", "b.py", "from a import Base",
		"a.ts", "import { Base } from './b'\nexport * from './b'\nclass Leaf extends Base {}", "b.ts", "export * from './a'",
		"a.go", "package a\ntype A = B\ntype B = A\ntype C struct{ *C }\nvar v = v.x\nfunc Leaf(a A, c C) { a.M(); c.M(); v.M() }")
	for _, hood := range everything(t, mapOf(t, p.dir)) {
		for _, e := range hood.Neighbors {
			if hood.Entity.Name == "Leaf" && e.Type != "module" && e.Language != "" {
				t.Errorf("Leaf in %s is related to %+v", hood.Entity.FilePath, e)
			}
		}
	}
}

func TestAnIncrementalIndexEqualsAFreshOne(t *testing.T) {
	for language, archive := range relationSamples(t) {
		t.Run(language, func(t *testing.T) {
			p, files := newProject(t), archive.Files[:len(archive.Files)-1]
			for _, file := range files {
				p.write(file.Name, string(file.Data))
			}
			kept, random := mapOf(t, p.dir), rand.New(rand.NewPCG(5, 0))
			state := func(m Map) string {
				found, _, err := m.Query(t.Context(), "cart model named store", "", mostResults)
				must(t, err)
				return fmt.Sprint(found, everything(t, m))
			}
			state(kept)
			for step := range 12 {
				file, other := files[random.IntN(len(files))], files[random.IntN(len(files))]
				switch step % 4 {
				case 0:
					p.write(file.Name, "\n\n"+string(file.Data))
				case 1:
					must(t, os.RemoveAll(filepath.Join(p.dir, file.Name)))
				case 2:
					p.write(file.Name, string(other.Data))
				default:
					p.write(file.Name, string(file.Data[:random.IntN(len(file.Data))]))
				}
				want(t, state(kept), state(mapOf(t, p.dir)))
			}
		})
	}
}

func goSource(t testing.TB) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	return filepath.Join(strings.TrimSpace(string(root)), "src")
}

func TestGoCallsAgreeWithTheTypeChecker(t *testing.T) {
	packages := strings.Fields(os.Getenv("PANTHEON_CODE_GO_PACKAGES"))
	if len(packages) == 0 {
		t.Skip("PANTHEON_CODE_GO_PACKAGES names no package of the standard library")
	}
	m, positions := mapOf(t, goSource(t)), token.NewFileSet()
	build.Default.GOROOT, build.Default.CgoEnabled = filepath.Dir(m.root), false // the importer takes no other context
	checker := types.Config{Importer: importer.ForCompiler(positions, "source", nil)}
	place := func(at token.Pos) string {
		p := positions.Position(at)
		return fmt.Sprintf("%s:%d", filepath.ToSlash(strings.TrimPrefix(p.Filename, m.root+string(filepath.Separator))), p.Line)
	}
	callees := map[string]map[string]bool{} // by the places of both
	for _, name := range packages {
		pkg, err := build.ImportDir(filepath.Join(m.root, name), 0)
		must(t, err)
		var files []*ast.File
		for _, file := range pkg.GoFiles {
			tree, err := parser.ParseFile(positions, filepath.Join(pkg.Dir, file), nil, 0)
			must(t, err)
			files = append(files, tree)
		}
		info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
		_, err = checker.Check(name, positions, files, info)
		must(t, err)
		for _, file := range files {
			for _, declaration := range file.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok {
					callees[place(function.Pos())] = calledBy(function, info, place)
				}
			}
		}
	}
	var c comparison
	_, err := m.ask(t.Context(), func(v *view) error {
		graph := link.New(v)
		for caller, expected := range callees {
			file, _, _ := strings.Cut(caller, ":")
			n := link.Node{File: graph.File(file)}
			n.Def = 1 + slices.IndexFunc(n.File.Defs[1:], func(d outline.Def) bool { return fmt.Sprint(file, ":", d.Start) == caller })
			for _, edge := range graph.Around(n, nil) {
				if edge.From != n || edge.Relation != outline.Calls {
					continue
				}
				if callee := fmt.Sprint(edge.To.File.Path, ":", edge.To.File.Defs[edge.To.Def].Start); expected[callee] {
					delete(expected, callee)
					c.right++
				} else {
					c.wrong = append(c.wrong, caller+" calls "+callee)
				}
			}
			for callee := range expected {
				c.missed = append(c.missed, caller+" calls "+callee)
			}
		}
		return nil
	})
	must(t, err)
	t.Logf("%d calls: %.2f%% found, %.2f%% right\nmissed:\n%s\nwrong:\n%s",
		c.right+len(c.missed), percent(c.right, len(c.missed)), percent(c.right, len(c.wrong)), sample(c.missed), sample(c.wrong))
	if c.right == 0 || percent(c.right, len(c.wrong)) < 99.9 {
		t.Error("a doubtful call must be left out")
	}
}

func calledBy(function *ast.FuncDecl, info *types.Info, place func(token.Pos) string) map[string]bool {
	called := map[string]bool{}
	for node := range ast.Preorder(function) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		callee := ast.Unparen(call.Fun)
		if generic, ok := callee.(*ast.IndexExpr); ok {
			callee = generic.X
		} else if generic, ok := callee.(*ast.IndexListExpr); ok {
			callee = generic.X
		}
		if selector, ok := callee.(*ast.SelectorExpr); ok {
			callee = selector.Sel
		}
		name, _ := callee.(*ast.Ident)
		if target, ok := info.Uses[name].(*types.Func); ok && target.Pos().IsValid() {
			called[place(target.Pos())] = true
		}
	}
	return called
}
