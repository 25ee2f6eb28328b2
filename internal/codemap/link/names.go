package link

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// Looking a name up gives every node that it may mean: `outside` for what the
// project does not hold, and none when it is ours but cannot be followed.

// maxChain bounds re-exports, aliases and other steps that lead to further steps.
const maxChain = 64

type binding struct {
	file *File
	scoped
	exported bool
}

// types resolves a path that is written where a type belongs.
func (g *Graph) types(f *File, scope int, dotted string) []Node {
	return slices.DeleteFunc(g.asValues(g.resolve(f, scope, dotted)), func(n Node) bool {
		kind := n.def().Kind
		// In Python and JavaScript anything can be a class; elsewhere, types have names of their own.
		separate := f.Language == outline.Rust || f.Language == outline.Java
		return n != outside && (kind == outline.Module || kind == "" || separate && !kind.IsType())
	})
}

// asValues copies nodes, with what a CommonJS module assigns to module.exports in place of the module.
func (g *Graph) asValues(nodes []Node) (values []Node) {
	for _, n := range nodes {
		if n.File != nil && n.Def == 0 && n.File.Language == outline.TypeScript {
			values = append(values, g.member(n, "default")...)
		} else {
			values = append(values, n)
		}
	}
	return values
}

// resolve follows a dotted path that is written in a scope.
func (g *Graph) resolve(f *File, scope int, dotted string) []Node {
	first, rest, _ := strings.Cut(dotted, ".")
	if f.Language == outline.Rust {
		return g.members(g.rustStart(f, scope, first, rest != ""), rest)
	}
	for {
		if nodes := g.bound(f, scope, first, false); len(nodes) > 0 {
			return g.members(nodes, rest)
		}
		if scope == 0 {
			break
		}
		if scope = f.Defs[scope].Parent; f.Language == outline.Python {
			scope = 0 // the bodies of outer classes are not in scope
		}
	}
	if f.Language == outline.Java {
		return g.javaUnbound(f, dotted)
	}
	return []Node{outside}
}

// members follows a dotted path, which may be empty, from each of nodes.
func (g *Graph) members(nodes []Node, dotted string) []Node {
	for name := range strings.FieldsFuncSeq(dotted, func(r rune) bool { return r == '.' }) {
		var next []Node
		for _, n := range nodes {
			next = appendNew(next, g.member(n, name))
		}
		nodes = next
	}
	return nodes
}

func appendNew(nodes, more []Node) []Node {
	for _, n := range more {
		if !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (g *Graph) member(n Node, name string) []Node {
	switch {
	case n.Def == pythonFolder:
		return g.pythonSubmodule(n, name)
	case n.File == nil:
		return []Node{outside}
	case n.def().Kind != outline.Module:
		return n.File.named(n.Def, name)
	case n.File.Language == outline.Rust && name == "super":
		return g.rustParent(n)
	}
	nodes := g.bound(n.File, n.Def, name, n.File.Language == outline.TypeScript && n.Def == 0)
	if len(nodes) == 0 && n.File.Language == outline.Python {
		return g.pythonSubmodule(n, name)
	}
	return nodes
}

// bound returns what a name means in exactly one scope, or among a TypeScript file's exports.
func (g *Graph) bound(f *File, scope int, name string, exported bool) (nodes []Node) {
	key := binding{f, scoped{scope, name}, exported}
	if known, ok := g.bindings[key]; ok || g.depth > maxChain {
		return known
	}
	if !exported {
		nodes = f.named(scope, name)
	}
	g.bindings[key] = nodes // what a cycle of imports finds
	g.depth++
	defer func() { g.bindings[key], g.depth = nodes, g.depth-1 }()

	var stars []outline.Import
	explicit, defined := len(nodes) > 0, len(nodes)
	for _, imported := range f.Imports {
		if imported.Scope != scope || imported.Exported != exported {
			continue
		}
		if f.Language == outline.Python && strings.HasPrefix(imported.Local, name+".") {
			imported.Module, imported.Local = name, name // import a.b binds a
		}
		switch imported.Local {
		case name:
			explicit = true
			nodes = appendNew(slices.Clone(nodes), g.imported(f, imported))
			if imported.Module == outline.ModFile {
				g.bindings[key] = nodes // for the `use name::name` that may follow
			}
			if len(nodes) == defined && f.Language != outline.Python {
				nodes = append(nodes, outside) // it is taken, by something that we cannot see
			}
		case outline.Star:
			stars = append(stars, imported)
		}
	}
	hidden := f.Language == outline.Python && strings.HasPrefix(name, "_") || exported && name == "default"
	if explicit || hidden || f.Language == outline.Java { // Java looks in its own package first
		return nodes
	}
	for _, star := range stars {
		for _, module := range g.imported(f, star) {
			if module.File != nil {
				nodes = appendNew(nodes, g.member(module, name))
			}
		}
	}
	return nodes
}

// imported returns what an import names.
func (g *Graph) imported(f *File, imported outline.Import) []Node {
	switch {
	case f.Language == outline.Go:
		return []Node{g.goImport(f, imported.Module)}
	case f.Language == outline.Java:
		return g.javaQualified(imported.Module, imported.Local == outline.Star)
	case f.Language == outline.Python:
		return g.members(g.pythonModule(f, imported.Module), imported.Name)
	case imported.Module == "":
		return g.resolve(f, imported.Scope, imported.Name)
	case f.Language == outline.Rust:
		return g.rustModFile(Node{File: f, Def: imported.Scope}, imported.Name)
	}
	return g.members(g.scriptModule(f, imported.Module), imported.Name)
}
