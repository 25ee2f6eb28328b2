package outline

import "strings"

// ModFile is the Module of the import that Rust's `mod name;` amounts to.
const ModFile = "mod"

type rust struct{ *reader }

// rustScope is where an item is written.
type rustScope struct {
	parent int
	owner  string // in an impl block: the type's name
	path   string // and its path, unless it is a type parameter or has none
}

func parseRust(r *reader) {
	r.out.Defs[0].Doc = rust{r}.docComments(0, 0, "//!", "/*!")
	rust{r}.items(0, len(r.tokens), rustScope{})
}

func (r rust) items(i, end int, in rustScope) {
	r.nested(func() {
		for i < end {
			i = max(r.item(i, end, in), i+1)
		}
	})
}

// docComments joins the comments with one of two prefixes, before and among the attributes from i to head.
func (r rust) docComments(i, head int, line, block string) string {
	var docs []comment
	for ; i <= head; i = r.next(i) {
		for _, c := range r.commentsBefore(i) {
			if strings.HasPrefix(c.text, line) || strings.HasPrefix(c.text, block) {
				docs = append(docs, c)
			}
		}
	}
	return docText(docs)
}

// item reads one item, and returns the index after it.
func (r rust) item(start, end int, in rustScope) int {
	head, moved := start, false
	for r.is(head, "#") {
		bracket := r.skip(head+1, "!")
		moved = moved || r.find(bracket+1, r.closer(bracket), "path") < r.closer(bracket)
		head = r.next(bracket)
	}
	keyword := r.skipQualifiers(head)
	def := Def{Name: r.name(keyword + 1), Parent: in.parent}
	switch r.text(keyword) {
	case "fn":
		def.Kind = Function
		if in.owner != "" || r.out.Defs[in.parent].Kind == Trait {
			def.Kind = Method
		}
	case "struct", "union":
		def.Kind = Struct
	case "enum", "trait", "type", "const", "macro":
		def.Kind = Kind(r.text(keyword))
	case "static":
		def.Kind, def.Name = Variable, r.name(r.skip(keyword+1, "mut"))
	case "mod":
		def.Kind = Module
	case "macro_rules":
		def.Kind, def.Name = Macro, r.name(keyword+2)
	case "impl":
		return r.impl(keyword, end, in)
	case "use":
		stop := r.find(keyword, end, ";")
		r.useTree(keyword+1, stop, "", in.parent)
		return stop + 1
	case "{": // of extern "C"
		r.items(keyword+1, min(r.closer(keyword), end), in)
		return r.next(keyword)
	default:
		return r.next(r.find(keyword, end, ";", "{"))
	}
	body := r.find(keyword, end, ";", "{")
	if def.Kind == Const || def.Kind == Variable || def.Kind == Type {
		body = r.find(keyword, end, ";")
	}
	if def.Kind == Module && r.is(body, ";") {
		if !moved { // #[path] puts the file where we do not look
			r.imports(Import{Scope: in.parent, Module: ModFile, Name: def.Name, Local: def.Name})
		}
		return body + 1
	}
	if def.Name == "_" || def.Name == "" || !isWordByte(def.Name[0]) {
		return r.next(body)
	}
	def.Signature, def.Doc = r.signature(head, body), r.docComments(start, head, "///", "/**")
	if in.owner != "" {
		def.Name = in.owner + "." + def.Name
	}
	index := r.define(def, head, r.next(body))
	r.refer(index, Contains, in.path)
	r.bases[index] = in.path
	if def.Kind == Trait {
		r.supertraits(index, r.skip(keyword+2, "<"), r.find(keyword, body, "where"))
	}
	if def.Kind == Trait || def.Kind == Module {
		r.items(body+1, min(r.closer(body), end), rustScope{parent: index})
	}
	return r.next(body)
}

func (r rust) skipQualifiers(i int) int {
	for {
		switch {
		case r.is(i, "pub"):
			i = r.skip(i+1, "(")
		case r.is(i, "extern") && r.token(i+1).kind == literal:
			i += 2
		case r.is(i, "extern", "unsafe", "safe", "async", "default", "auto") && !r.is(i+1, "!", "::"),
			r.is(i, "const") && r.is(i+1, "fn", "unsafe", "async", "extern", "trait", "impl"):
			i++
		default:
			return i
		}
	}
}

func (r rust) supertraits(def, colon, end int) {
	if !r.is(colon, ":") {
		return
	}
	for i := colon + 1; i < end; i = r.find(i, end, "+") + 1 {
		if path, _ := r.path(r.skip(i, "::"), "::"); path != "for" {
			r.refer(def, Inherits, path)
		}
	}
}

func (r rust) impl(keyword, end int, in rustScope) int {
	body := r.find(keyword, end, "{", ";")
	header := r.find(keyword, body, "where")
	subject, trait := r.skip(r.skip(keyword+1, "<"), "const"), ""
	if i := r.find(subject+1, header, "for"); i < header {
		trait, _ = r.path(r.skip(subject, "::"), "::")
		subject = i + 1
	}
	named := subject
	for r.is(named, "&", "&&", "*", "mut", "const", "dyn", "::") || r.token(named).kind == literal {
		named++
	}
	path, _ := r.path(named, "::")
	in.owner, in.path = Last(path), path
	if path == "" || r.is(named, "fn", "unsafe", "extern", "for") {
		in.owner, in.path = r.signature(subject, header), ""
	} else if r.isTypeParameter(keyword+1, r.text(named)) {
		in.path = ""
	}
	if trait != "" && in.path != "" && named == subject {
		r.out.Refs = append(r.out.Refs, Ref{From: in.parent, Relation: Inherits, Path: trait, Subject: in.path})
	}
	r.items(body+1, min(r.closer(body), end), in)
	return r.next(body)
}

func (r rust) isTypeParameter(list int, name string) bool {
	for i, end := list+1, r.closer(list); r.is(list, "<") && i < end; i = r.find(i, end, ",") + 1 {
		if r.is(i, name) {
			return true
		}
	}
	return false
}

// useTree reads a::{b, c::d as e, f::*}.
func (r rust) useTree(i, end int, prefix string, scope int) {
	path, after := r.path(r.skip(i, "::"), "::")
	if prefix != "" {
		path = clip(strings.TrimSuffix(strings.TrimSuffix(prefix+"."+path, ".self"), "."), maxName)
	}
	switch after = r.skip(after, "::"); {
	case r.is(after, "{"):
		r.nested(func() {
			for i, to := after+1, min(r.closer(after), end); i < to; i = r.find(i, to, ",") + 1 {
				r.useTree(i, to, path, scope)
			}
		})
	case path == "":
	case r.is(after, "*"):
		r.imports(Import{Scope: scope, Name: path, Local: Star})
	case r.is(after, "as"):
		r.imports(Import{Scope: scope, Name: path, Local: r.name(after + 1)})
	default:
		r.imports(Import{Scope: scope, Name: path, Local: Last(path)})
	}
}
