package link

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// value is where a callee's path has led so far. Without nodes it is not known, and with
// only outside it is known not to be the project's.
type value struct {
	nodes           []Node
	instance, super bool
	wrapped         int // in so many Options or Results
}

func (v value) isOutside() bool { return len(v.nodes) == 1 && v.nodes[0] == outside }

// use is what a name is looked up for.
type use struct {
	called    bool
	last      bool
	form      outline.Form
	arguments int
}

// follow walks a path, outside Go, that is written in a definition. final is the use of its last name.
func (g *Graph) follow(f *File, scope int, dotted string, final use) (v value) {
	if dotted == "" || strings.HasPrefix(dotted, outline.Unknown) || g.depth > maxChain {
		return v
	}
	g.depth++
	defer func() { g.depth-- }()
	steps := strings.Split(dotted, ".")
	for i := 0; i < len(steps); i++ {
		step, u := steps[i], final
		if i+1 < len(steps) {
			u = use{called: steps[i+1] == outline.Call}
		}
		switch {
		case i == 0 && f.Language == outline.Java:
			if v = g.javaStart(f, scope, step, u); v.isOutside() && !v.instance && !u.called {
				v.nodes, i = g.javaPackaged(steps)
			}
		case i == 0:
			v = g.start(f, scope, step, u)
		default:
			v = g.step(v, step, u, f.Language)
		}
		if len(v.nodes) == 0 {
			break
		}
	}
	return v
}

// yielded is what a variable or field holds, or what a function gives.
func (g *Graph) yielded(f *File, scope int, dotted string) value {
	key := binding{file: f, scoped: scoped{scope, dotted}}
	if _, known := g.values[key]; !known {
		g.values[key] = value{} // what a cycle finds
		g.values[key] = g.follow(f, scope, dotted, use{})
	}
	return g.values[key]
}

func (g *Graph) start(f *File, scope int, name string, u use) value {
	leads := !u.called && !u.last
	for s := scope; ; s = f.Defs[s].Parent {
		// The members of a class are not in the scope of its methods.
		if kind := f.Defs[s].Kind; kind == outline.Module || s == scope && (kind.IsFunction() || f.Language == outline.Python) {
			if f.Language == outline.Rust && kind == outline.Module {
				return g.rustValue(f, s, name, u)
			}
			if nodes := g.bound(f, s, name, false); len(nodes) > 0 {
				if v := (value{nodes: nodes}); !v.isOutside() || f.Language != outline.TypeScript || importsPackage(f, name) {
					return v
				}
				return value{}
			}
		}
		if s == 0 {
			break
		}
	}
	// A built-in; or else a variable that we missed, or a global of another script.
	if f.Language == outline.Python && !leads || f.Language == outline.TypeScript && leads && (name == "console" || name != strings.ToLower(name[:1])+name[1:]) {
		return value{nodes: []Node{outside}}
	}
	return value{}
}

// importsPackage reports whether a name comes from what looks like an npm package, and not from a file that we cannot find.
func importsPackage(f *File, name string) bool {
	return slices.ContainsFunc(f.Imports, func(i outline.Import) bool {
		return i.Local == name && i.Module != "" && !strings.ContainsAny(i.Module[:1], ".~#$/") && !strings.HasPrefix(i.Module, "@/")
	})
}

func (g *Graph) rustValue(f *File, module int, name string, u use) value {
	v := value{nodes: g.rustStart(f, module, name, !u.called && !u.last && strings.ToUpper(name) != name)}
	// A macro needs no import, and a short name is a type parameter.
	if v.isOutside() && (u.form == outline.Expand || len(name) <= 2) {
		return value{}
	}
	return v
}

func (g *Graph) step(v value, step string, u use, language outline.Language) value {
	switch step {
	case outline.Wrap:
		v.wrapped++
		return v
	case outline.Unwrap:
		if v.wrapped--; v.wrapped < 0 {
			return value{}
		}
		return v
	case outline.Instance, outline.Super:
		return g.instanceOf(v, step == outline.Super)
	case outline.Call:
		n, certain := only(g.callable(v, use{}))
		if kind := n.def().Kind; certain && kind == outline.Class && language == outline.Python {
			return value{nodes: []Node{n}, instance: true}
		} else if certain && kind.IsFunction() && v.nodes[0].def().Yields == n.def().Yields {
			return g.yielded(n.File, n.Def, n.def().Yields)
		}
		return value{}
	}
	if v = g.held(v); v.isOutside() && (!v.instance || language == outline.Java && u.last) {
		return v
	}
	n, certain := only(v.nodes)
	switch kind := n.def().Kind; {
	case !certain || n == outside || v.wrapped > 0:
		return value{}
	case kind == outline.Module || n.Def == pythonFolder:
		if nodes := g.member(n, step); len(nodes) > 0 || n.File == nil {
			return ours(nodes)
		}
		if n, certain = only(g.asValues(v.nodes)); !certain || n.File == nil || n.def().Kind == outline.Module {
			return value{}
		}
	}
	member := g.inherited(n, v.super, step, u)
	if language == outline.Rust && v.instance { // only what takes self is called on a value
		member.nodes = keep(member.nodes, func(n Node) bool { return !n.def().Kind.IsFunction() || len(n.def().Takes) > 0 })
	}
	return member
}

// ours is what one of the project's modules offers. What it takes from outside may be anything.
func ours(nodes []Node) value {
	if v := (value{nodes: nodes}); !v.isOutside() {
		return v
	}
	return value{}
}

// held replaces a variable with what it holds, where that is evident.
func (g *Graph) held(v value) value {
	for range maxChain {
		n, _ := only(v.nodes)
		if def := n.def(); v.instance || def.Kind != outline.Const && def.Kind != outline.Variable || def.Yields == "" || def.Yields == outline.Unknown {
			return v
		}
		v = g.yielded(n.File, n.Def, n.def().Yields)
	}
	return value{}
}

// instanceOf prefers a class to an interface, and either to a function or variable of the same name.
func (g *Graph) instanceOf(v value, super bool) value {
	nodes := g.asValues(v.nodes)
	for _, wanted := range []func(outline.Kind) bool{func(k outline.Kind) bool { return k == outline.Class }, outline.Kind.IsType} {
		if types := keep(nodes, func(n Node) bool { return wanted(n.def().Kind) }); len(types) > 0 {
			nodes = types
			break
		}
	}
	if v.instance {
		return value{}
	}
	return value{nodes: nodes, instance: true, super: super}
}

func keep(nodes []Node, wanted func(Node) bool) []Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !wanted(n) })
}

// inherited finds a member of a type or object, or of the nearest supertype that has one.
func (g *Graph) inherited(owner Node, super bool, name string, u use) value {
	language, lineage := owner.File.Language, g.lineage(owner)
	if super {
		lineage = lineage[1:]
	}
	var overloads []Node
	for _, t := range lineage {
		if t.File == nil {
			if language == outline.Python && !slices.Contains([]string{"object", "ABC", "Generic", "Protocol"}, outline.Last(t.Name)) {
				break // it may have the name
			}
			continue
		}
		members := g.ownMembers(t, name)
		separate := language == outline.Java || language == outline.Rust // a field may have a method's name
		if separate && (u.called || u.last && u.form != outline.Construct) {
			members = keep(members, func(n Node) bool { return n.def().Kind.IsFunction() && accepts(n, u.arguments) })
		} else if separate {
			members = keep(members, func(n Node) bool { return !n.def().Kind.IsFunction() })
		}
		if language == outline.Java && len(members) > 0 && members[0].def().Kind.IsFunction() {
			overloads = append(overloads, keep(members, func(n Node) bool {
				return !slices.ContainsFunc(overloads, func(nearer Node) bool { return slices.Equal(nearer.def().Takes, n.def().Takes) })
			})...)
			continue
		}
		if len(members) > 0 {
			return value{nodes: members}
		}
		if i := slices.IndexFunc(t.def().Fields, func(f outline.Field) bool { return f.Name == name }); i >= 0 && (!separate || !u.called && !u.last) {
			if u.called || u.last {
				break
			}
			scope := t.Def
			if language == outline.Python {
				scope = 0
			}
			return g.yielded(t.File, scope, t.def().Fields[i].Type)
		}
	}
	return value{nodes: overloads}
}

// ownMembers are those written in a type, and those of Rust's impl blocks and JavaScript's prototypes.
func (g *Graph) ownMembers(t Node, name string) []Node {
	key := binding{file: t.File, scoped: scoped{t.Def, "." + name}}
	members, known := g.bindings[key]
	if known {
		return members
	}
	members = t.File.named(t.Def, name)
	if apart := t.def().Short() + "." + name; len(members) == 0 && (t.File.Language == outline.Rust || t.def().Kind == outline.Function) {
		for _, file := range g.project.Defining(apart) {
			f := g.File(file)
			for _, ref := range f.Refs {
				if ref.Relation == outline.Contains && f.Defs[ref.From].Short() == name && slices.ContainsFunc(g.refEdges(f, ref), func(e Edge) bool { return e.From == t }) {
					members = append(members, Node{File: f, Def: ref.From})
				}
			}
		}
	}
	g.bindings[key] = members
	return members
}

// lineage lists a type and its supertypes, each before its own: near enough to Python's order. One that cannot be followed is a stand-in.
func (g *Graph) lineage(t Node) []Node {
	key := binding{file: t.File, scoped: scoped{t.Def, outline.Super}}
	if known, ok := g.bindings[key]; ok || t.File == nil || g.depth > maxChain {
		if known == nil {
			return []Node{t}
		}
		return known
	}
	g.bindings[key] = nil // what a cycle finds
	g.depth++
	lineage := []Node{t}
	for _, ref := range t.File.Refs {
		if ref.Relation != outline.Inherits || ref.From != t.Def || ref.Subject != "" {
			continue
		}
		above := []Node{{Def: OutsideType, Name: ref.Path}}
		if edges := g.refEdges(t.File, ref); len(edges) > 0 {
			above = keep(g.lineage(edges[0].To), func(n Node) bool { return n != t })
		}
		lineage = append(keep(lineage, func(n Node) bool { return !slices.Contains(above, n) }), above...)
	}
	g.bindings[key], g.depth = lineage, g.depth-1
	return lineage
}
