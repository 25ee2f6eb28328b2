package link

import (
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/outline"
)

// mostNamesakes is how many definitions a call may mean for them to be worth listing.
const mostNamesakes = 3

// callee is what a call leads to.
type callee struct {
	certain []Node // a function; or a class, and its constructor
	oneOf   []Node
	byName  bool // any definition of its name
	foreign bool // a method of a type from outside, which one of ours may implement
}

func (g *Graph) callee(f *File, ref outline.Ref) (c callee) {
	u, v := use{last: true, called: ref.Form == outline.Plain, form: ref.Form, arguments: ref.Arguments}, value{}
	if f.Language != outline.Go {
		v = g.follow(f, ref.From, ref.Path, u)
	} else if !strings.HasPrefix(ref.Path, outline.Unknown) {
		v.nodes = g.goPath(f, ref.Path)
	}
	if v.isOutside() {
		return callee{foreign: v.instance}
	}
	nodes := g.callable(v, u)
	n, certain := only(nodes)
	if !certain || n == outside {
		return callee{oneOf: nodes, byName: len(nodes) == 0 || slices.Contains(nodes, outside)}
	}
	if c.certain = []Node{n}; n.def().Kind.IsType() {
		constructors := keep(n.File.named(n.Def, constructorName(n)), func(n Node) bool { return accepts(n, ref.Arguments) })
		if constructors = overloadsAsOne(constructors); len(constructors) == 1 {
			c.certain = append(c.certain, constructors[0])
		} else {
			c.oneOf = constructors
		}
	}
	return c
}

// callable keeps those meanings of a name that can be used so.
func (g *Graph) callable(v value, u use) []Node {
	if v.instance {
		return nil
	}
	return overloadsAsOne(keep(g.asValues(v.nodes), func(n Node) bool { return n == outside || n.File != nil && n.Def > 0 && takesForm(n, u.form) }))
}

func takesForm(n Node, form outline.Form) bool {
	switch kind := n.def().Kind; n.File.Language {
	case outline.Python, outline.TypeScript:
		return kind.IsFunction() || kind == outline.Class || kind == outline.Const || kind == outline.Variable
	default:
		return form == outline.Plain && kind.IsFunction() || form == outline.Construct && kind.IsType() || form == outline.Expand && kind == outline.Macro
	}
}

// accepts reports whether a Java method takes as many arguments as Ref.Arguments says.
func accepts(n Node, arguments int) bool {
	takes := n.def().Takes
	return arguments == 0 || len(takes) == arguments-1 || len(takes) > 0 && len(takes) <= arguments && strings.HasSuffix(takes[len(takes)-1], outline.Variadic)
}

func constructorName(class Node) string {
	switch class.File.Language {
	case outline.Python:
		return "__init__"
	case outline.TypeScript:
		return "constructor"
	}
	return class.def().Short()
}

// IsConstructor reports the method that runs when its class is called.
func IsConstructor(n Node) bool {
	def := n.def()
	return def.Kind == outline.Method && def.Parent != 0 && def.Short() == constructorName(Node{File: n.File, Def: def.Parent})
}

// IsCallable reports whether a call can lead to a node.
func IsCallable(n Node) bool {
	return n.File != nil && n.Def > 0 && (takesForm(n, outline.Plain) || takesForm(n, outline.Construct) || takesForm(n, outline.Expand))
}

// mayCall reports whether a call that does not certainly lead to n may do so.
func (g *Graph) mayCall(f *File, ref outline.Ref, n Node) bool {
	c, def := g.callee(f, ref), n.def()
	if slices.Contains(c.oneOf, n) {
		return true
	}
	if slices.Contains(c.certain, n) || outline.Last(ref.Path) != def.Short() || !takesForm(n, ref.Form) || def.Kind == outline.Method && !accepts(n, ref.Arguments) {
		return false
	}
	isMethod, onValue := def.Kind == outline.Method, strings.ContainsAny(ref.Path, outline.Unknown+outline.Call+outline.Instance)
	switch {
	case f.Language == outline.Rust && len(def.Takes) == 0 && strings.HasSuffix(ref.Path, outline.Instance+"."+def.Short()):
		return false
	case c.byName && !strings.Contains(ref.Path, "."):
		return !isMethod || f.Language == outline.Java
	case c.byName:
		return isMethod || !onValue || ref.Form != outline.Plain || f.Language == outline.Python || f.Language == outline.TypeScript
	case !isMethod || IsConstructor(n) || strings.Contains(ref.Path, outline.Super+"."+def.Short()):
		return false
	case c.foreign:
		return slices.ContainsFunc(g.lineage(Node{File: n.File, Def: def.Parent}), func(t Node) bool { return t.File == nil })
	}
	return slices.ContainsFunc(slices.Concat(c.certain, c.oneOf), func(called Node) bool { return g.overrides(n, called) })
}

// overrides reports whether a call of another method may run n instead.
func (g *Graph) overrides(n, called Node) bool {
	if called.def().Kind != outline.Method || called.def().Parent == 0 {
		return false
	}
	owner := Node{File: called.File, Def: called.def().Parent}
	if kind := owner.def().Kind; n.File.Language != outline.Java && (kind == outline.Interface || kind == outline.Trait) {
		return true // nothing beside the method need say that it implements one
	}
	return n.def().Parent != 0 && slices.Contains(g.lineage(Node{File: n.File, Def: n.def().Parent})[1:], owner)
}

// PossibleCallers returns what may call n, by its name or through a method that it overrides, in a fixed order.
func (g *Graph) PossibleCallers(n Node) (callers []Node) {
	if !IsCallable(n) {
		return nil
	}
	names, seen := g.namesOf(n), map[Node]bool{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(g.mentioners(n, names)))) {
		f := g.File(name)
		for i := 0; f.Language == n.File.Language && i < len(f.Refs); i++ {
			ref, caller := f.Refs[i], Node{File: f, Def: f.Refs[i].From}
			if ref.Relation == outline.Calls && slices.Contains(names, outline.Last(ref.Path)) && !seen[caller] && g.mayCall(f, ref, n) {
				seen[caller], callers = true, append(callers, caller)
			}
		}
	}
	return callers
}

// PossibleCallees returns what n may call, and the names that it calls which too many definitions have.
func (g *Graph) PossibleCallees(n Node) (callees []Node, common []string) {
	for i := 0; n.File != nil && i < len(n.File.Refs); i++ {
		ref := n.File.Refs[i]
		if ref.From != n.Def || ref.Relation != outline.Calls {
			continue
		}
		c, name := g.callee(n.File, ref), outline.Last(ref.Path)
		found := keep(c.oneOf, func(n Node) bool { return n != outside })
		for files := g.project.Defining(name); c.byName && len(files) > 0 && len(found) <= mostNamesakes; files = files[1:] {
			if language, _ := outline.LanguageOf(files[0]); language != n.File.Language {
				continue
			}
			f := g.File(files[0])
			for def := 1; def < len(f.Defs); def++ {
				if other := (Node{File: f, Def: def}); f.Defs[def].Short() == name && g.mayCall(n.File, ref, other) {
					found = appendNew(found, []Node{other})
				}
			}
		}
		if len(found) <= mostNamesakes {
			callees = appendNew(callees, found)
		} else if !slices.Contains(common, name) {
			common = append(common, name)
		}
	}
	return callees, common
}
