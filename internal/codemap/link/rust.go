package link

import (
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// rustStart resolves the first name of a path; leads says that more names follow.
func (g *Graph) rustStart(f *File, scope int, name string, leads bool) []Node {
	for f.Defs[scope].Kind != outline.Module {
		scope = f.Defs[scope].Parent
	}
	here := Node{File: f, Def: scope}
	switch name {
	case "self":
		return []Node{here}
	case "super":
		return g.rustParent(here)
	case "crate":
		return g.rustRoots(f)
	}
	nodes := g.bound(f, scope, name, false)
	if leads { // a function or macro may share a module's name
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool {
			return n != outside && n.def().Kind != outline.Module && !n.def().Kind.IsType()
		})
	}
	if len(nodes) > 0 {
		return nodes
	}
	return g.rustCrate(name)
}

// isOwnCrate reports whether a path with this first name stays in the crate, even where we cannot follow it.
func isOwnCrate(f *File, first string) bool {
	return f.Language == outline.Rust && (first == "crate" || first == "self" || first == "super")
}

// rustCrate finds a library of the workspace.
func (g *Graph) rustCrate(name string) []Node {
	key := binding{scoped: scoped{-1, name}}
	if _, known := g.bindings[key]; !known {
		var roots []Node
		for _, manifest := range g.manifests("Cargo.toml") {
			if manifest.Package == name {
				roots = append(roots, g.firstModule(path.Join(path.Dir(manifest.Path), "src/lib.rs"))...)
			}
		}
		if g.bindings[key] = roots; roots == nil {
			g.bindings[key] = []Node{outside}
		}
	}
	return g.bindings[key]
}

// rustRoots climbs to the top of every crate that a file is part of.
func (g *Graph) rustRoots(f *File) (roots []Node) {
	for files, i := []Node{{File: f}}, 0; i < len(files); i++ {
		parents := g.rustParent(files[i])
		if len(parents) == 0 {
			roots = append(roots, files[i])
		}
		for _, parent := range parents {
			files = appendNew(files, []Node{{File: parent.File}})
		}
	}
	return roots
}

// rustParent returns the modules that declare one.
func (g *Graph) rustParent(module Node) (parents []Node) {
	if module.Def != 0 {
		return []Node{{File: module.File, Def: module.def().Parent}}
	}
	key := binding{file: module.File, scoped: scoped{-1, "super"}}
	if known, ok := g.bindings[key]; ok {
		return known
	}
	own := strings.TrimSuffix(strings.TrimSuffix(module.File.Path, ".rs"), "/mod")
	// Inline modules put the declaring file further up.
	for _, dir := range ancestors(own) {
		for _, name := range []string{dir + ".rs", path.Join(dir, "mod.rs"), path.Join(dir, "lib.rs"), path.Join(dir, "main.rs")} {
			f := g.File(name)
			for i := 0; f != nil && f != module.File && i < len(f.Imports); i++ {
				declared, parent := f.Imports[i], Node{File: f, Def: f.Imports[i].Scope}
				if declared.Module == outline.ModFile && declared.Name == path.Base(own) && slices.Contains(g.rustModFile(parent, declared.Name), module) {
					parents = appendNew(parents, []Node{parent})
				}
			}
		}
	}
	g.bindings[key] = parents
	return parents
}

// rustModFile finds the file of `mod name;`.
func (g *Graph) rustModFile(parent Node, name string) []Node {
	dir := strings.TrimSuffix(parent.File.Path, ".rs")
	folder := path.Dir(dir)
	isRoot := slices.Contains([]string{"bin", "tests", "examples", "benches"}, path.Base(folder)) && g.firstModule(folder+".rs", folder+"/mod.rs") == nil
	if isRoot || slices.Contains([]string{"mod", "lib", "main", "build"}, path.Base(dir)) && g.folders[dir] == nil {
		dir = folder
	}
	if parent.Def != 0 {
		dir = path.Join(dir, strings.ReplaceAll(parent.def().Name, ".", "/"))
	}
	return g.firstModule(path.Join(dir, name+".rs"), path.Join(dir, name, "mod.rs"))
}
