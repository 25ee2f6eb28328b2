package link

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// Mentions lists the names under which a file's references are looked up from their other end.
func Mentions(language outline.Language, f *outline.File) (names []string) {
	for _, imported := range f.Imports {
		names = append(names, importedName(language, imported))
	}
	for _, ref := range f.Refs {
		if names = append(names, outline.Last(ref.Path)); ref.Subject != "" {
			names = append(names, outline.Last(ref.Subject))
		}
	}
	return names
}

// StandIns lists the nodes that stand for a file's imports and supertypes if the project lacks them.
func StandIns(language outline.Language, f *outline.File) (nodes []Node) {
	for _, imported := range f.Imports {
		nodes = append(nodes, moduleStandIn(language, imported))
	}
	for _, ref := range f.Refs {
		if ref.Relation == outline.Inherits {
			nodes = append(nodes, Node{Def: OutsideType, Name: ref.Path})
		}
	}
	return nodes
}

func importedName(language outline.Language, imported outline.Import) string {
	switch {
	case language == outline.Go:
		return path.Base(imported.Module)
	case language == outline.TypeScript && imported.Name == "":
		return "default" // what require gives
	}
	return outline.Last(cmp.Or(imported.Name, imported.Module))
}

func moduleStandIn(language outline.Language, imported outline.Import) Node {
	name := imported.Module
	switch language {
	case outline.Python:
		name, _, _ = strings.Cut(name, ".")
	case outline.Rust:
		name, _, _ = strings.Cut(imported.Name, ".")
	}
	return Node{Def: OutsideModule, Name: name}
}

// Around returns the edges at either end of which n stands, in a fixed order.
// For a stand-in, users are the files that name it.
func (g *Graph) Around(n Node, users []string) []Edge {
	var edges []Edge
	names, everything := g.namesOf(n), n.File == nil || n.def().Kind == outline.Module && n.File.Language != outline.Go
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(g.mentioners(n, names), users...)))) {
		f := g.File(name)
		if f == nil || f.Language == outline.Manifest || n.File != nil && f.Language != n.File.Language {
			continue
		}
		wanted := func(from int, name string) bool { return f == n.File && from == n.Def || slices.Contains(names, name) }
		for _, imported := range f.Imports {
			if everything || wanted(0, importedName(f.Language, imported)) {
				edges = append(edges, g.importEdges(f, imported)...)
			}
		}
		for _, ref := range f.Refs {
			if wanted(ref.From, outline.Last(ref.Path)) || ref.Subject != "" && wanted(-1, outline.Last(ref.Subject)) {
				edges = append(edges, g.refEdges(f, ref)...)
			}
		}
	}
	edges = append(edges, g.containment(n)...)
	seen := map[Edge]bool{}
	return slices.DeleteFunc(edges, func(e Edge) bool {
		repeated := seen[e]
		seen[e] = true
		return repeated || e.From != n && e.To != n || e.From == e.To && e.Relation != outline.Calls
	})
}

// mentioners are the files that can hold an edge of n.
func (g *Graph) mentioners(n Node, names []string) []string {
	if n.File == nil {
		return nil
	}
	// A module goes by too many spellings to look up.
	if n.def().Kind == outline.Module && n.File.Language != outline.Go && n.File.Language != outline.Java {
		return slices.DeleteFunc(slices.Clone(g.paths), func(name string) bool {
			language, _ := outline.LanguageOf(name)
			return language != n.File.Language
		})
	}
	files := []string{n.File.Path}
	for _, name := range names {
		files = append(files, g.project.Mentioning(name)...)
	}
	return files
}

// namesOf returns n's name, and those that imports give it.
func (g *Graph) namesOf(n Node) []string {
	switch {
	case n.File == nil:
		return []string{outline.Last(n.Name)}
	case n.Def == GoPackage:
		dir := path.Dir(n.File.Path)
		if module := g.File(path.Join(dir, "go.mod")); module != nil {
			dir = module.Package
		}
		return []string{path.Base(dir)}
	case n.Def == 0:
		return nil
	case IsConstructor(n):
		return append(g.namesOf(Node{File: n.File, Def: n.def().Parent}), n.def().Short())
	}
	names := []string{n.def().Short()}
	for i := 0; i < len(names) && n.File.Language != outline.Go && n.def().Kind != outline.Method; i++ {
		for _, file := range g.project.Mentioning(names[i]) {
			f := g.File(file)
			for _, imported := range f.Imports {
				if f.Language == n.File.Language && importedName(f.Language, imported) == names[i] &&
					!slices.Contains(names, imported.Local) && slices.Contains(g.asValues(g.imported(f, imported)), n) {
					names = append(names, imported.Local)
				}
			}
		}
	}
	return names
}

// importEdges lead from the file to the module that it imports, and to what it takes from there.
func (g *Graph) importEdges(f *File, imported outline.Import) (edges []Edge) {
	if imported.Module == "" && f.Language == outline.TypeScript {
		return nil // only an export
	}
	module := imported
	if f.Language == outline.Python || f.Language == outline.TypeScript {
		module.Name = ""
	}
	for _, step := range []outline.Import{module, imported} {
		target, certain := only(overloadsAsOne(g.imported(f, step)))
		if standIn := moduleStandIn(f.Language, imported); target == outside && step == module && !isOwnCrate(f, standIn.Name) {
			target = standIn
		}
		if certain && target != outside && target.Def != pythonFolder {
			edges = append(edges, Edge{Node{File: f}, target, outline.Imports})
		}
	}
	return edges
}

// overloadsAsOne keeps the last of a TypeScript function's signatures, which has the body.
func overloadsAsOne(nodes []Node) []Node {
	for _, n := range nodes {
		if !n.def().Kind.IsFunction() || n.File != nodes[0].File || n.def().Name != nodes[0].def().Name || n.File.Language != outline.TypeScript {
			return nodes
		}
	}
	return nodes[max(0, len(nodes)-1):]
}

func (g *Graph) refEdges(f *File, ref outline.Ref) (edges []Edge) {
	from, scope := Node{File: f, Def: ref.From}, f.Defs[ref.From].Parent
	if ref.Relation == outline.Calls {
		for _, to := range g.callee(f, ref).certain {
			edges = append(edges, Edge{from, to, ref.Relation})
		}
		return edges
	}
	if ref.Subject != "" {
		scope = ref.From
		subject, certain := only(g.types(f, scope, ref.Subject))
		if from = subject; !certain || subject == outside {
			return nil
		}
	}
	var candidates []Node
	if f.Language == outline.Go {
		candidates = g.goPath(f, ref.Path)
	} else {
		// In `class Error(Error)` the base is the other one.
		candidates = slices.DeleteFunc(g.types(f, scope, ref.Path), func(n Node) bool { return n == from })
	}
	to, certain := only(candidates)
	switch kind := to.def().Kind; {
	case !certain:
	case ref.Relation == outline.Inherits && to == outside:
		return []Edge{{from, Node{Def: OutsideType, Name: ref.Path}, ref.Relation}}
	case ref.Relation == outline.Contains && kind != "":
		return []Edge{{to, from, ref.Relation}}
	case ref.Relation == outline.Inherits && kind != "":
		return []Edge{{from, to, ref.Relation}}
	}
	return nil
}

// containment gives the edges that follow from where things are written. A
// method that is written apart from its type belongs to the type when that is known.
func (g *Graph) containment(n Node) (edges []Edge) {
	f := n.File
	if f == nil {
		return nil
	}
	if n.Def == GoPackage {
		for _, member := range g.goFiles(f, true) {
			edges = append(edges, Edge{n, Node{File: member}, outline.Contains})
		}
		return edges
	}
	if n.Def == 0 && f.Language == outline.Go && f.Package != "" {
		edges = append(edges, Edge{g.PackageOf(f), n, outline.Contains})
	}
	near := func(def int) bool { return def == n.Def || f.Defs[def].Parent == n.Def }
	adopted := map[int]bool{}
	for _, ref := range f.Refs {
		if ref.Relation == outline.Contains && near(ref.From) {
			adopted[ref.From] = len(g.refEdges(f, ref)) > 0
		}
	}
	for i := 1; i < len(f.Defs); i++ {
		if near(i) && !adopted[i] {
			edges = append(edges, Edge{Node{File: f, Def: f.Defs[i].Parent}, Node{File: f, Def: i}, outline.Contains})
		}
	}
	return edges
}
