package link

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// javaUnbound resolves a path whose first name the file neither declares nor imports by name.
func (g *Graph) javaUnbound(f *File, dotted string) []Node {
	first, rest, _ := strings.Cut(dotted, ".")
	nodes := g.javaClass(f.Package, first)
	if len(nodes) == 0 {
		nodes = g.javaClass("java.lang", first)
		for _, imported := range f.Imports {
			if imported.Local != outline.Star {
				continue
			}
			if found := g.javaQualified(imported.Module+"."+first, false); len(found) > 0 && found[0] != outside {
				nodes = appendNew(nodes, found)
			}
		}
	}
	if len(nodes) == 0 {
		return g.javaQualified(dotted, false)
	}
	return g.members(nodes, rest)
}

// javaQualified resolves package.Class.Member. A whole package of ours is no node.
func (g *Graph) javaQualified(dotted string, mayBePackage bool) []Node {
	steps := strings.Split(dotted, ".")
	for i := 1; i < len(steps); i++ {
		if nodes := g.javaClass(strings.Join(steps[:i], "."), steps[i]); len(nodes) > 0 {
			return g.members(nodes, strings.Join(steps[i+1:], "."))
		}
	}
	if mayBePackage {
		for dir := range g.folders {
			if strings.HasSuffix("/"+dir, "/"+strings.Join(steps, "/")) {
				return nil
			}
		}
	}
	return []Node{outside}
}

func (g *Graph) javaClass(pkg, name string) []Node {
	key := binding{scoped: scoped{name: pkg + "." + name}}
	nodes, known := g.bindings[key]
	if !known {
		for _, file := range g.project.Defining(name) {
			if !strings.HasSuffix(file, ".java") {
				continue
			}
			if f := g.File(file); f.Package == pkg {
				nodes = append(nodes, f.named(0, name)...)
			}
		}
		g.bindings[key] = nodes
	}
	return nodes[:len(nodes):len(nodes)]
}

// javaStart finds the first name of a path in the classes around it and their supertypes, then in the imports.
func (g *Graph) javaStart(f *File, scope int, name string, u use) value {
	hidden := false // by a supertype that we cannot see into
	for s := scope; s != 0; s = f.Defs[s].Parent {
		class := Node{File: f, Def: s}
		if !class.def().Kind.IsType() {
			continue
		}
		if v := g.inherited(class, false, name, u); len(v.nodes) > 0 || !u.called && g.hasField(class, name) {
			if hidden && u.called {
				v.nodes = append(v.nodes, outside)
			}
			return v
		}
		hidden = hidden || slices.ContainsFunc(g.lineage(class), func(t Node) bool { return t.File == nil })
	}
	var found []Node
	for _, imported := range f.Imports {
		owner := strings.TrimSuffix(imported.Module, "."+name)
		if imported.Local != name && imported.Local != outline.Star {
			continue
		}
		if class, certain := only(g.javaQualified(owner, false)); certain && class != outside && len(found) == 0 {
			found = g.inherited(class, false, name, u).nodes
		}
	}
	if len(found) > 0 || u.called && hidden {
		return value{nodes: found}
	} else if u.called {
		return value{nodes: []Node{outside}}
	}
	return value{nodes: g.resolve(f, 0, name)}
}

func (g *Graph) hasField(class Node, name string) bool {
	return slices.ContainsFunc(g.lineage(class), func(t Node) bool {
		return slices.ContainsFunc(t.def().Fields, func(f outline.Field) bool { return f.Name == name })
	})
}

// javaPackaged finds the class in a path that starts with its package, and returns the index of its name.
func (g *Graph) javaPackaged(steps []string) (class []Node, at int) {
	for at = 1; at < len(steps) && steps[at-1] == strings.ToLower(steps[at-1]); at++ {
		if class = g.javaClass(strings.Join(steps[:at], "."), steps[at]); len(class) > 0 {
			return class, at
		}
	}
	return []Node{outside}, 0
}
