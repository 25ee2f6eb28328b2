// Package link ties the references in outlines to their definitions. It does
// so on demand and stores nothing, so an edge never outlives either of its
// ends. A reference with more than one possible meaning gets no edge, though
// a call of that kind is offered as possible.
package link

import (
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// Project is the indexed files, by slash-separated relative path.
type Project interface {
	Paths() []string // sorted
	Outline(path string) *outline.File
	// Defining and Mentioning may return more files than they need to.
	Defining(name string) []string
	Mentioning(name string) []string // as Mentions lists them
}

// File is an outline in its place.
type File struct {
	*outline.File
	Path     string
	Language outline.Language
	defs     map[scoped][]int
}

type scoped struct {
	scope int
	name  string
}

// Node is a definition, a Go package, or a stand-in for what lies outside the project.
type Node struct {
	File *File // nil for a stand-in; for a package, the file that speaks for it
	Def  int   // an index into File.Defs, or one of the values below
	Name string
}

// The values of Def that are no index.
const (
	GoPackage = -1 - iota
	OutsideModule
	OutsideType
	pythonFolder // a package without __init__.py; Name is its path
)

var outside = Node{Def: OutsideModule}

// Edge says that From contains, imports, inherits from or calls To.
type Edge struct {
	From, To Node
	Relation outline.Relation
}

// Graph answers for one unchanging view of a project. It is not for concurrent use.
type Graph struct {
	project     Project
	paths       []string
	folders     map[string][]string
	files       map[string]*File
	bindings    map[binding][]Node
	packages    map[string]Node
	goFileSets  map[goFileSet][]*File
	values      map[binding]value
	npmPackages map[string][]*File
	depth       int
}

// New returns the graph of a project.
func New(project Project) *Graph {
	g := &Graph{
		project: project, paths: project.Paths(), folders: map[string][]string{},
		files: map[string]*File{}, bindings: map[binding][]Node{}, packages: map[string]Node{}, goFileSets: map[goFileSet][]*File{},
		values: map[binding]value{},
	}
	for _, file := range g.paths {
		g.folders[path.Dir(file)] = append(g.folders[path.Dir(file)], file)
	}
	return g
}

// File returns nil for a path that is not indexed.
func (g *Graph) File(name string) *File {
	if _, indexed := slices.BinarySearch(g.paths, name); indexed && g.files[name] == nil {
		language, _ := outline.LanguageOf(name)
		g.files[name] = &File{File: g.project.Outline(name), Path: name, Language: language}
	}
	return g.files[name]
}

// named returns the definitions of a name that are written directly in a scope.
func (f *File) named(scope int, name string) (nodes []Node) {
	if f.defs == nil {
		f.defs = make(map[scoped][]int, len(f.Defs))
		for i := 1; i < len(f.Defs); i++ {
			key := scoped{f.Defs[i].Parent, f.Defs[i].Name}
			if key.scope != 0 {
				key.name = strings.TrimPrefix(key.name, f.Defs[key.scope].Name+".")
			}
			f.defs[key] = append(f.defs[key], i)
		}
	}
	for _, i := range f.defs[scoped{scope, name}] {
		nodes = append(nodes, Node{File: f, Def: i})
	}
	return nodes
}

// def is the zero Def for a node that is no definition.
func (n Node) def() outline.Def {
	if n.File == nil || n.Def < 0 {
		return outline.Def{}
	}
	return n.File.Defs[n.Def]
}

// only returns the one node that all of nodes are.
func only(nodes []Node) (Node, bool) {
	if len(nodes) == 0 || slices.ContainsFunc(nodes, func(n Node) bool { return n != nodes[0] }) {
		return Node{}, false
	}
	return nodes[0], true
}

// firstModule returns the first of the files that exists.
func (g *Graph) firstModule(candidates ...string) []Node {
	for _, name := range candidates {
		if f := g.File(name); f != nil && f.Language != outline.Manifest {
			return []Node{{File: f}}
		}
	}
	return nil
}

// manifests returns every manifest with a file name.
func (g *Graph) manifests(name string) (found []*File) {
	for _, file := range g.paths {
		if strings.HasSuffix(file, name) && path.Base(file) == name {
			found = append(found, g.File(file))
		}
	}
	return found
}

// ancestors lists the folders above a file, nearest first, ending with ".".
func ancestors(file string) []string {
	dir := path.Dir(file)
	if dir == "." {
		return []string{dir}
	}
	return append([]string{dir}, ancestors(dir)...)
}
