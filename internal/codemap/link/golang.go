package link

import (
	"path"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

func isGoTest(file string) bool { return strings.HasSuffix(file, "_test.go") }

type goFileSet struct {
	dir, name string
	withTests bool
}

// goFiles returns the files of f's package.
func (g *Graph) goFiles(f *File, withTests bool) []*File {
	key := goFileSet{path.Dir(f.Path), f.Package, withTests}
	files, known := g.goFileSets[key]
	if !known {
		for _, name := range g.folders[key.dir] {
			if strings.HasSuffix(name, ".go") && (withTests || !isGoTest(name)) && g.File(name).Package == f.Package {
				files = append(files, g.File(name))
			}
		}
		g.goFileSets[key] = files
	}
	return files
}

// PackageOf returns the package of a Go file. The file with the longest package comment speaks for it.
func (g *Graph) PackageOf(f *File) Node {
	speaker := f
	for i, member := range g.goFiles(f, isGoTest(f.Path) && len(g.goFiles(f, false)) == 0) {
		if i == 0 || len(member.Defs[0].Doc) > len(speaker.Defs[0].Doc) {
			speaker = member
		}
	}
	return Node{File: speaker, Def: GoPackage}
}

// goImport finds a package by the go.mod files of the project.
func (g *Graph) goImport(f *File, importPath string) Node {
	key := path.Dir(f.Path) + " " + importPath
	if _, known := g.packages[key]; !known {
		g.packages[key] = outside
		for _, dir := range g.goFolders(f, importPath) {
			if pkg, ok := g.goPackageIn(dir); ok {
				g.packages[key] = pkg
				break
			}
		}
	}
	return g.packages[key]
}

// goFolders lists where a package may lie: in the modules around the importer, else in one other.
func (g *Graph) goFolders(f *File, importPath string) (dirs []string) {
	within := func(module *File) []string {
		if rest, ok := strings.CutPrefix(importPath+"/", module.Package+"/"); ok {
			return []string{path.Join(path.Dir(module.Path), rest)}
		}
		return nil
	}
	for _, dir := range ancestors(f.Path) {
		if module := g.File(path.Join(dir, "go.mod")); module != nil {
			dirs = append(append(dirs, within(module)...), path.Join(dir, "vendor", importPath))
			if module.Package == "std" {
				dirs = append(dirs, path.Join(dir, importPath))
			}
		}
	}
	if slices.ContainsFunc(dirs, func(dir string) bool { return g.folders[dir] != nil }) {
		return dirs
	}
	var others []string
	for _, module := range g.manifests("go.mod") {
		others = append(others, within(module)...)
	}
	if others = slices.DeleteFunc(others, func(dir string) bool { return g.folders[dir] == nil }); len(others) > 1 {
		return nil
	}
	return others
}

// goPackageIn returns the package that can be imported from a folder, which may also hold generators.
func (g *Graph) goPackageIn(dir string) (Node, bool) {
	var found *File
	for _, name := range g.folders[dir] {
		if !strings.HasSuffix(name, ".go") || isGoTest(name) {
			continue
		}
		if f := g.File(name); f.Package != "main" && f.Package != "" && (found == nil || f.Package == path.Base(dir)) {
			found = f
		}
	}
	if found == nil {
		return Node{}, false
	}
	return g.PackageOf(found), true
}

// goNamed looks a name up in the package of f. Where files for several platforms
// define it, only the definition in the asking file itself is certain.
func (g *Graph) goNamed(f, asker *File, name string) (nodes []Node) {
	if own := f.named(0, name); f == asker && len(own) > 0 {
		return own
	}
	for _, member := range g.goFiles(f, isGoTest(asker.Path) && path.Dir(asker.Path) == path.Dir(f.Path)) {
		found := member.named(0, name)
		if nodes = append(nodes, found...); member == asker && len(found) > 0 {
			return found
		}
	}
	return nodes
}

// goPath follows a path such as pkg.New.().field.Method from file f.
func (g *Graph) goPath(f *File, dotted string) []Node {
	if dotted == "" || g.depth > maxChain {
		return nil
	}
	g.depth++
	defer func() { g.depth-- }()
	steps := strings.Split(dotted, ".")
	nodes := g.goStart(f, steps[0], len(steps) > 1)
	for _, step := range steps[1:] {
		n, certain := only(nodes)
		switch kind := n.def().Kind; {
		case !certain:
			return nil
		case n == outside:
		case n.Def == GoPackage:
			nodes = g.goNamed(n.File, f, step)
		case step != outline.Call:
			nodes = g.goSelect(n, f, step)
		case kind == outline.Function || kind == outline.Method:
			nodes = g.goPath(n.File, n.def().Yields)
		default:
			return nil
		}
	}
	return nodes
}

func (g *Graph) goStart(f *File, name string, mayBePackage bool) []Node {
	if nodes := g.goNamed(f, f, name); len(nodes) > 0 {
		return nodes
	}
	// The second round, for a package that is not named after its folder, has to read every import.
	for _, likely := range []bool{true, false} {
		for _, imported := range f.Imports {
			named := imported.Local == name || imported.Local == "" && (!likely || path.Base(imported.Module) == name)
			if imported.Local != outline.Star && (!named || !mayBePackage) {
				continue
			}
			switch pkg := g.goImport(f, imported.Module); {
			case imported.Local == name, imported.Local == "" && likely && pkg == outside:
				return []Node{pkg}
			case pkg == outside:
			case imported.Local == outline.Star:
				if nodes := g.goNamed(pkg.File, f, name); len(nodes) > 0 && strings.ToLower(name[:1]) != name[:1] {
					return nodes
				}
			case pkg.File.Package == name:
				return []Node{pkg}
			}
		}
	}
	return []Node{outside}
}

// goTypeOf follows variables and aliases to a declared type.
func (g *Graph) goTypeOf(n Node) (Node, bool) {
	for range maxChain {
		def := n.def()
		if def.Yields == "" || def.Kind == outline.Function || def.Kind == outline.Method {
			return n, def.Kind.IsType()
		}
		n, _ = only(g.goPath(n.File, def.Yields))
	}
	return Node{}, false
}

// goSelect finds a method, or the type of a field, at the shallowest depth of embedding.
func (g *Graph) goSelect(value Node, asker *File, name string) (found []Node) {
	seen := map[Node]bool{}
	for level := []Node{value}; len(level) > 0; {
		var deeper []Node
		matches, opaque := 0, false
		for _, n := range level {
			owner, known := g.goTypeOf(n)
			// A type that we cannot see into may have the name, and would hide any deeper one.
			opaque = opaque || !known || owner.def().Kind == outline.Type
			if !known || seen[owner] {
				continue
			}
			seen[owner] = true
			methods := append(owner.File.named(owner.Def, name), g.goNamed(owner.File, asker, owner.def().Name+"."+name)...)
			found, matches = append(found, methods...), matches+len(methods)
			for _, field := range owner.def().Fields {
				if field.Name != name && !field.Embedded {
					continue
				}
				fieldType, certain := only(g.goPath(owner.File, field.Type))
				if field.Name != name {
					deeper = append(deeper, fieldType)
				} else if matches++; certain {
					found = append(found, fieldType)
				}
			}
		}
		if matches > 1 {
			return nil
		}
		if matches == 1 || opaque {
			return found
		}
		level = deeper
	}
	return nil
}
