package link

import (
	"path"
	"slices"
	"strings"
)

func (g *Graph) pythonModule(f *File, module string) []Node {
	dotted := strings.TrimLeft(module, ".")
	if dots := len(module) - len(dotted); dots > 0 {
		return g.pythonAt(path.Join(path.Dir(f.Path), strings.Repeat("../", dots-1), strings.ReplaceAll(dotted, ".", "/")), dotted != "")
	}
	key := binding{file: f, scoped: scoped{-1, module}}
	if _, known := g.bindings[key]; !known {
		g.bindings[key] = g.pythonAbsolute(f, strings.ReplaceAll(dotted, ".", "/"))
	}
	return g.bindings[key]
}

// pythonAbsolute looks in the folders that would be on sys.path: those above
// the importer that are not packages, and a src folder beside them.
func (g *Graph) pythonAbsolute(f *File, name string) []Node {
	top, _, nested := strings.Cut(name, "/")
	var found []Node
	for _, dir := range ancestors(f.Path) {
		for _, root := range []string{dir, path.Join(dir, "src")} {
			// A bare folder yields to any installed package of its name, which we cannot see.
			nodes := g.pythonAt(path.Join(root, name), true)
			if len(nodes) > 0 && !g.isPythonPackage(root) && nodes[0].File != f && (nested || nodes[0].File != nil) {
				found = appendNew(found, nodes)
			}
		}
	}
	if len(found) > 0 {
		return found
	}
	// Another package of the same repository.
	for _, file := range g.project.Defining("__init__") {
		if dir := path.Dir(file); path.Base(dir) == top && g.isPythonPackage(dir) && g.isPythonSourceRoot(path.Dir(dir)) {
			found = appendNew(found, g.pythonAt(path.Join(path.Dir(dir), name), true))
		}
	}
	if len(found) > 0 {
		return found
	}
	return []Node{outside}
}

func (g *Graph) isPythonPackage(dir string) bool {
	return g.firstModule(path.Join(dir, "__init__.py"), path.Join(dir, "__init__.pyi")) != nil
}

func (g *Graph) isPythonSourceRoot(dir string) bool {
	return !slices.ContainsFunc(ancestors(path.Join(dir, "file")), g.isPythonPackage)
}

// pythonAt is the package at a path, else the module if it may be one, else the bare folder.
func (g *Graph) pythonAt(name string, mayBeFile bool) []Node {
	candidates := []string{path.Join(name, "__init__.py"), path.Join(name, "__init__.pyi")}
	if mayBeFile {
		candidates = append(candidates, name+".py", name+".pyi")
	}
	if nodes := g.firstModule(candidates...); nodes != nil || g.folders[name] == nil {
		return nodes
	}
	return []Node{{Def: pythonFolder, Name: name}}
}

func (g *Graph) pythonSubmodule(parent Node, name string) []Node {
	if parent.Def == pythonFolder {
		return g.pythonAt(path.Join(parent.Name, name), true)
	}
	if parent.def().Name == "__init__" {
		return g.pythonAt(path.Join(path.Dir(parent.File.Path), name), true)
	}
	return nil
}
