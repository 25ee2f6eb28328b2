package outline

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
)

type golang struct {
	out  *File
	src  string
	file *token.File
}

func parseGo(out *File, text string) {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, "", text, parser.ParseComments|parser.SkipObjectResolution)
	out.Broken = err != nil
	if tree == nil || tree.Name.Name == "" {
		return
	}
	g := golang{out, text, files.File(tree.FileStart)}
	out.Package = tree.Name.Name
	out.Defs[0].Doc = goDoc(tree.Doc)
	for _, spec := range tree.Imports {
		imported := Import{Module: strings.Trim(spec.Path.Value, "\"`")}
		if spec.Name != nil {
			imported.Local = strings.Replace(spec.Name.Name, ".", Star, 1)
		}
		out.Imports = append(out.Imports, imported)
	}
	for _, declaration := range tree.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			g.function(d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					g.typeSpec(spec, cmp.Or(spec.Doc, d.Doc, spec.Comment))
				case *ast.ValueSpec:
					g.valueSpec(spec, d)
				}
			}
		}
	}
}

func goDoc(group *ast.CommentGroup) string {
	return clip(strings.TrimSpace(group.Text()), maxDoc)
}

func (g golang) define(def Def, node ast.Node) int {
	// Lines are the file's own, whatever //line directives say.
	line := func(at token.Pos) int { return g.file.PositionFor(g.file.Pos(g.file.Offset(at)), false).Line }
	def.Name = clip(def.Name, maxName)
	def.Start = line(node.Pos())
	def.End = max(def.Start, line(node.End()-1))
	g.out.Defs = append(g.out.Defs, def)
	return len(g.out.Defs) - 1
}

// signature is the source between two positions, on one line.
func (g golang) signature(prefix string, from, to token.Pos) string {
	start := g.file.Offset(from)
	text := g.src[start:max(start, min(g.file.Offset(to), start+4*maxSignature))]
	if strings.Contains(text, "\n") {
		r := newReader(&File{}, text, dialect{language: TypeScript}) // near enough to find the comments
		return clip(prefix+r.signature(0, len(r.tokens)), maxSignature)
	}
	return clip(prefix+strings.Join(strings.Fields(text), " "), maxSignature)
}

func (g golang) function(d *ast.FuncDecl) {
	if d.Name.Name == "_" {
		return
	}
	def := Def{Name: d.Name.Name, Kind: Function, Signature: g.signature("", d.Pos(), d.Type.End()), Doc: goDoc(d.Doc)}
	body := newGoBody(g.out, len(g.out.Defs))
	body.declareTypeParameters(d.Type.TypeParams)
	if d.Recv != nil && len(d.Recv.List) > 0 {
		receiver := d.Recv.List[0].Type
		owner := body.typePath(receiver)
		def.Name, def.Kind = owner+"."+def.Name, Method
		body.refer(Contains, owner)
		body.declareFields(d.Recv)
		body.declareReceiverParameters(receiver)
	}
	def.Yields = body.resultPath(d.Type)
	g.define(def, d)
	body.function(d.Type, d.Body)
}

func (g golang) typeSpec(spec *ast.TypeSpec, doc *ast.CommentGroup) {
	if spec.Name.Name == "_" {
		return
	}
	body := newGoBody(g.out, len(g.out.Defs))
	body.declareTypeParameters(spec.TypeParams)
	def := Def{Name: spec.Name.Name, Kind: Type, Doc: goDoc(doc)}
	end := spec.End()
	var members []*ast.Field
	switch t := spec.Type.(type) {
	case *ast.StructType:
		def.Kind, end, members = Struct, t.Fields.Opening, t.Fields.List
	case *ast.InterfaceType:
		def.Kind, end, members = Interface, t.Methods.Opening, t.Methods.List
	default:
		if spec.Assign.IsValid() {
			def.Yields = body.typePath(t)
		}
	}
	def.Signature = g.signature("type ", spec.Pos(), end)
	index := g.define(def, spec)
	var fields []Field
	for _, member := range members {
		path := body.typePath(member.Type)
		if len(member.Names) == 0 {
			fields = append(fields, Field{Name: Last(path), Type: path, Embedded: true})
			body.refer(Inherits, path)
		}
		for _, name := range member.Names {
			if method, ok := member.Type.(*ast.FuncType); ok && def.Kind == Interface && name.Name != "_" {
				g.define(Def{
					Name: def.Name + "." + name.Name, Kind: Method, Parent: index, Yields: body.resultPath(method),
					Signature: g.signature("", member.Pos(), member.End()), Doc: goDoc(cmp.Or(member.Doc, member.Comment)),
				}, member)
			} else {
				fields = append(fields, Field{Name: name.Name, Type: path})
			}
		}
	}
	g.out.Defs[index].Fields = fields
}

func (g golang) valueSpec(spec *ast.ValueSpec, group *ast.GenDecl) {
	def := Def{Kind: Variable, Doc: goDoc(cmp.Or(spec.Doc, spec.Comment))}
	if group.Tok == token.CONST {
		def.Kind = Const
	}
	if def.Doc == "" && spec == group.Specs[0] {
		def.Doc = goDoc(group.Doc)
	}
	// Only the first line: the rest of a long table says nothing about what it is.
	start := g.file.Offset(spec.Pos())
	first, _, _ := strings.Cut(g.src[start:max(start, g.file.Offset(spec.End()))], "\n")
	def.Signature = g.signature(group.Tok.String()+" ", spec.Pos(), spec.Pos()+token.Pos(len(first)))
	for i, name := range spec.Names {
		if name.Name == "_" {
			continue
		}
		body := newGoBody(g.out, len(g.out.Defs))
		def.Name, def.Yields = name.Name, body.declaredPath(spec.Type, spec.Values, i)
		g.define(def, spec)
		if i < len(spec.Values) {
			body.walk(spec.Values[i])
		}
	}
}
