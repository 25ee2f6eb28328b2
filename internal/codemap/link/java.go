package link

import (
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
