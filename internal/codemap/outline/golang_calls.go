package outline

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
)

// goBody finds the calls in one definition. It spells each callee as a path
// from a package-level name, so s.store.Get() with s a *Server becomes
// Server.store.Get; a method that cannot be spelt so becomes ?.Get.
type goBody struct {
	out    *File
	def    int
	first  int // the first of this definition's refs
	locals []local
	depth  int // within a chain of calls
}

// local is a name that hides any of the package; path is "" when its type is not evident.
type local struct{ name, path string }

const (
	// Past these, only generated code goes on; they keep the work linear.
	maxLocals  = 2000
	maxCallees = 500
)

func newGoBody(out *File, def int) *goBody {
	return &goBody{out: out, def: def, first: len(out.Refs)}
}

func (b *goBody) refer(relation Relation, path string) {
	ref := Ref{From: b.def, Relation: relation, Path: path}
	if known := b.out.Refs[b.first:]; path != "" && len(known) < maxCallees && !slices.Contains(known, ref) {
		b.out.Refs = append(b.out.Refs, ref)
	}
}

func (b *goBody) lookup(name string) (path string, isLocal bool) {
	if len(b.locals) > maxLocals {
		return "", true
	}
	for _, l := range slices.Backward(b.locals) {
		if l.name == name {
			return l.path, true
		}
	}
	return name, false
}

func (b *goBody) declare(name ast.Expr, path string) {
	if ident, ok := name.(*ast.Ident); ok {
		b.locals = append(b.locals, local{ident.Name, path})
	}
}

func (b *goBody) declareFields(lists ...*ast.FieldList) {
	var declared []local // parameters do not hide the types of the others
	for _, list := range lists {
		for i := 0; list != nil && i < len(list.List); i++ {
			for _, name := range list.List[i].Names {
				declared = append(declared, local{name.Name, b.typePath(list.List[i].Type)})
			}
		}
	}
	b.locals = append(b.locals, declared...)
}

func (b *goBody) declareTypeParameters(list *ast.FieldList) {
	for i := 0; list != nil && i < len(list.List); i++ {
		for _, name := range list.List[i].Names {
			b.declare(name, "")
		}
	}
}

func (b *goBody) declareReceiverParameters(receiver ast.Expr) {
	switch t := receiver.(type) {
	case *ast.StarExpr:
		b.declareReceiverParameters(t.X)
	case *ast.IndexExpr:
		b.declare(t.Index, "")
	case *ast.IndexListExpr:
		for _, name := range t.Indices {
			b.declare(name, "")
		}
	}
}

// typePath spells a named type, or a pointer to one.
func (b *goBody) typePath(expr ast.Expr) string {
	switch t := expr.(type) {
	case *ast.Ident:
		if _, isLocal := b.lookup(t.Name); !isLocal {
			return t.Name
		}
	case *ast.SelectorExpr:
		return step(b.typePath(t.X), t.Sel.Name)
	case *ast.StarExpr:
		return b.typePath(t.X)
	case *ast.ParenExpr:
		return b.typePath(t.X)
	case *ast.IndexExpr:
		return b.typePath(t.X)
	case *ast.IndexListExpr:
		return b.typePath(t.X)
	}
	return ""
}

func (b *goBody) resultPath(function *ast.FuncType) string {
	if function.Results == nil || len(function.Results.List) == 0 {
		return ""
	}
	return b.typePath(function.Results.List[0].Type)
}

func (b *goBody) valuePath(expr ast.Expr) string {
	if b.depth == maxNesting {
		return ""
	}
	b.depth++
	defer func() { b.depth-- }()
	switch e := expr.(type) {
	case *ast.Ident:
		path, _ := b.lookup(e.Name)
		return path
	case *ast.SelectorExpr:
		return step(b.valuePath(e.X), e.Sel.Name)
	case *ast.CallExpr:
		callee := b.valuePath(e.Fun)
		if callee == "new" && len(e.Args) == 1 {
			return b.typePath(e.Args[0])
		}
		return step(callee, Call)
	case *ast.CompositeLit:
		return b.typePath(e.Type)
	case *ast.TypeAssertExpr:
		return b.typePath(e.Type)
	case *ast.ParenExpr:
		return b.valuePath(e.X)
	case *ast.StarExpr:
		return b.valuePath(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return b.valuePath(e.X)
		}
	}
	return ""
}

// declaredPath spells the type of the i-th name of `var names declared = values`.
func (b *goBody) declaredPath(declared ast.Expr, values []ast.Expr, i int) string {
	if declared != nil {
		return b.typePath(declared)
	}
	if i < len(values) {
		return b.valuePath(values[i])
	}
	return ""
}

func step(path, next string) string {
	if path == "" || len(path) > maxName {
		return ""
	}
	return path + "." + next
}

func (b *goBody) function(signature *ast.FuncType, body *ast.BlockStmt) {
	outer := len(b.locals)
	b.declareFields(signature.Params, signature.Results)
	if body != nil {
		b.walk(body)
	}
	b.locals = b.locals[:outer]
}

func (b *goBody) walk(node ast.Node) { ast.Walk(b, node) }

// Visit handles the nodes that call, declare a name or open a scope.
func (b *goBody) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.CallExpr:
		b.call(n.Fun)
	case *ast.FuncLit:
		b.function(n.Type, n.Body)
		return nil
	case *ast.AssignStmt:
		if n.Tok == token.DEFINE {
			b.assign(n.Lhs, nil, n.Rhs)
			return nil
		}
	case *ast.ValueSpec:
		names := make([]ast.Expr, len(n.Names))
		for i, name := range n.Names {
			names[i] = name
		}
		b.assign(names, n.Type, n.Values)
		return nil
	case *ast.TypeSpec:
		b.declare(n.Name, "")
	case *ast.RangeStmt:
		b.walk(n.X)
		outer := len(b.locals)
		if n.Tok == token.DEFINE {
			b.declare(n.Key, "")
			b.declare(n.Value, "")
		}
		b.walk(n.Body)
		b.locals = b.locals[:outer]
		return nil
	case *ast.BlockStmt, *ast.IfStmt, *ast.ForStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.CaseClause, *ast.CommClause:
		return goScope{b, len(b.locals)}
	}
	return b
}

// goScope forgets its names when the walk leaves it.
type goScope struct {
	*goBody
	outer int
}

func (s goScope) Visit(node ast.Node) ast.Visitor {
	if node == nil {
		s.locals = s.locals[:s.outer]
		return nil
	}
	return s.goBody.Visit(node)
}

func (b *goBody) call(callee ast.Expr) {
	switch c := callee.(type) {
	case *ast.IndexExpr: // f[T](); an element of a slice resolves to no function
		b.call(c.X)
	case *ast.IndexListExpr:
		b.call(c.X)
	case *ast.Ident:
		if _, isLocal := b.lookup(c.Name); !isLocal {
			b.refer(Calls, c.Name)
		}
	case *ast.SelectorExpr:
		b.refer(Calls, cmp.Or(b.valuePath(c), extend(Unknown, c.Sel.Name)))
	}
}

func (b *goBody) assign(names []ast.Expr, declared ast.Expr, values []ast.Expr) {
	for _, value := range values {
		b.walk(value)
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = b.declaredPath(declared, values, i)
		// With several names, := may only assign to one that exists, which keeps its type.
		if ident, ok := name.(*ast.Ident); ok && len(names) > 1 {
			if known, isLocal := b.lookup(ident.Name); isLocal && known != paths[i] {
				paths[i] = ""
			}
		}
	}
	for i, name := range names {
		b.declare(name, paths[i])
	}
}
