package outline

import "strings"

// script reads TypeScript and JavaScript.
type script struct{ *reader }

// statement is the start of a declaration: start is its first token, head
// follows `export` and decorators, and keyword follows all modifiers.
type statement struct {
	start, head, keyword, end int
	parent                    int
	exported, isDefault       bool
}

func parseScript(r *reader) {
	if comments := r.commentsBefore(0); len(comments) > 0 && strings.HasPrefix(comments[0].text, "/**") && comments[0].detached {
		r.out.Defs[0].Doc = docText(comments[:1])
	}
	script{r}.statements(0, len(r.tokens), 0)
}

func (s script) statements(i, end, parent int) {
	s.nested(func() {
		for i < end {
			i = max(s.statement(i, end, parent), i+1)
		}
	})
}

// statement reads one statement, and returns the index after it.
func (s script) statement(start, end, parent int) int {
	st := statement{start: start, end: end, parent: parent}
	i := s.skipAnnotations(start)
	if st.exported = s.is(i, "export"); st.exported {
		st.isDefault = s.is(i+1, "default", "=")
		i = s.skipAnnotations(s.skip(i+1, "default", "="))
	}
	if s.is(i, "declare") && s.isWord(i+1) {
		i++
	}
	st.head = i
	if s.is(i, "abstract", "async") && s.is(i+1, "class", "function") || s.is(i, "const") && s.is(i+1, "enum") {
		i++
	}
	st.keyword = i
	named := s.isWord(i+1) && !s.token(i+1).first
	switch {
	case s.is(i, "function"):
		return s.function(st)
	case s.is(i, "class"), s.is(i, "interface", "enum") && named:
		return s.typeDeclaration(st)
	case s.is(i, "type") && named && s.is(i+2, "=", "<"):
		stop := s.skip(s.endOfType(s.skip(i+2, "<")+1, end), ";")
		s.declare(st, Def{Name: s.text(i + 1), Kind: Type, Signature: s.signature(i, s.trimSemicolon(stop))}, stop)
		return stop
	case s.is(i, "namespace", "module") && (named || s.token(i+1).kind == literal), s.is(i, "global") && s.is(i+1, "{"):
		return s.namespace(st)
	case s.is(i, "const", "let", "var") && (s.isWord(i+1) || s.is(i+1, "{", "[")):
		return s.variables(st)
	case s.is(i, "import") && !s.is(i+1, "(", "."), st.exported && !st.isDefault:
		return s.importOrExport(st)
	}
	stop := s.skip(s.endOfExpression(i, end, false), ";")
	if st.isDefault {
		s.defaultExport(st, i, stop)
	} else if parent == 0 {
		s.assignment(st, stop)
		s.wrapper(i, stop)
	}
	return stop
}

func (s script) trimSemicolon(end int) int {
	if s.is(end-1, ";") {
		return end - 1
	}
	return end
}

// declare defines what a statement declares, and exports it if the statement does.
func (s script) declare(st statement, def Def, end int) int {
	def.Parent, def.Doc = st.parent, s.docBefore(st.start)
	if st.isDefault {
		s.imports(Import{Scope: st.parent, Name: def.Name, Local: "default", Exported: true})
	} else if st.exported && st.parent == 0 {
		s.imports(Import{Name: def.Name, Local: def.Name, Exported: true})
	}
	return s.define(def, st.start, end)
}

func (s script) function(st statement) int {
	name, i := "default", s.skip(st.keyword+1, "*")
	if s.isWord(i) {
		name = s.text(i)
		i++
	}
	body := s.endOfCallable(i, st.end)
	after := s.skip(body, "{", ";")
	s.declare(st, Def{Name: name, Kind: Function, Signature: s.signature(st.head, body)}, after)
	return after
}

func (s script) typeDeclaration(st statement) int {
	name := "default"
	if s.isWord(st.keyword+1) && !s.is(st.keyword+1, "extends", "implements") {
		name = s.text(st.keyword + 1)
	}
	body := s.find(st.keyword, st.end, "{")
	def := s.declare(st, Def{Name: name, Kind: Kind(s.text(st.keyword)), Signature: s.signature(st.head, body)}, s.next(body))
	if !s.is(st.keyword, "enum") {
		s.classBody(def, st.keyword, body, st.end)
	}
	return s.next(body)
}

func (s script) classBody(def, keyword, body, end int) {
	s.supertypes(def, s.find(keyword, body, "extends", "implements")+1, body)
	for i, closer := body+1, min(s.closer(body), end); i < closer; {
		i = max(s.member(i, closer, def), i+1)
	}
}

func (s script) skipModifiers(i int) int {
	for s.is(i, "public", "private", "protected", "static", "readonly", "abstract", "override", "declare", "async", "accessor", "get", "set") &&
		(s.token(i+1).kind != punctuation || s.is(i+1, "[", "*", "{")) {
		i++
	}
	return s.skip(i, "*")
}

// memberName returns the name of the member that starts at i, and the index after that name.
func (s script) memberName(i int) (string, int) {
	switch i = s.skipModifiers(i); {
	case s.is(i, "["):
		return s.signature(i, s.next(i)), s.next(i)
	case s.token(i).kind == punctuation:
		return "", i
	}
	return s.name(i), i + 1
}

// member reads one member of a class or interface, and returns the index after it.
func (s script) member(start, end, parent int) int {
	head := s.skipAnnotations(start)
	name := s.skipModifiers(head)
	if s.is(name, "{", ";", ",") {
		return s.next(name)
	}
	if s.is(name, "(", "<") || s.is(name, "new") && s.out.Defs[parent].Kind == Interface && s.is(name+1, "(", "<") {
		return s.endOfCallable(s.skip(name, "new"), end)
	}
	def := Def{Kind: Method, Parent: parent}
	def.Name, _ = s.memberName(head)
	i := s.skip(s.next(name), "?", "!")
	if s.is(i, "(", "<") {
		body := s.endOfCallable(i, end)
		def.Signature, i = s.signature(head, body), s.skip(body, "{", ";", ",")
	} else {
		if s.is(i, ":") {
			i = s.endOfType(i+1, end)
		}
		if s.is(i, "=") {
			if body, ok := s.functionValue(i+1, end); ok {
				def.Signature = s.signature(head, body)
			}
			i = s.endOfExpression(i+1, end, false)
		}
		i = s.skip(i, ";", ",")
	}
	if def.Signature != "" {
		def.Doc = s.docBefore(start)
		s.define(def, start, i)
	}
	return i
}

func (s script) namespace(st statement) int {
	name, body := s.path(st.keyword+1, ".")
	if s.is(st.keyword, "global") {
		name = "global"
	} else if name == "" {
		name, body = s.name(st.keyword+1), st.keyword+2
	}
	if !s.is(body, "{") {
		return body
	}
	def := s.declare(st, Def{Name: name, Kind: Module, Signature: s.signature(st.head, body)}, s.next(body))
	s.statements(body+1, min(s.closer(body), st.end), def)
	return s.next(body)
}

func (s script) variables(st statement) int {
	for name := st.keyword + 1; ; {
		value := s.skip(s.next(name), "!")
		if s.is(value, ":") {
			value = s.endOfType(value+1, st.end)
		}
		stop := value
		if s.is(value, "=") {
			stop = s.endOfExpression(value+1, st.end, true)
		}
		required := s.is(value, "=") && s.require(name, value+1, stop, st.parent)
		if s.isWord(name) && !required {
			kind := Variable
			if s.is(st.keyword, "const") {
				kind = Const
			}
			def := Def{Name: s.text(name), Kind: kind, Signature: s.text(st.keyword) + " " + s.signature(name, value)}
			s.declareValue(st, def, value, stop)
		}
		if !s.is(stop, ",") || stop >= st.end {
			return s.skip(stop, ";")
		}
		name = stop + 1
		st.start = name
	}
}

// declareValue declares def, as a function or class if that is what follows the = at equals.
func (s script) declareValue(st statement, def Def, equals, stop int) {
	body, isFunction := s.functionValue(equals+1, stop)
	isClass := equals < stop && s.is(equals+1, "class")
	switch {
	case isClass:
		def.Kind, body = Class, s.find(equals+1, stop, "{")
	case isFunction && def.Kind != Method:
		def.Kind = Function
	}
	if isClass || isFunction {
		def.Signature = clip(def.Signature+" "+s.signature(equals, body), maxSignature)
	}
	if index := s.declare(st, def, stop); isClass {
		s.classBody(index, equals+1, body, stop)
	} else {
		s.objectMethods(statement{parent: index, end: stop}, equals+1)
	}
}

// objectMethods declares the functions that an object literal holds, if the value at brace is one.
func (s script) objectMethods(st statement, brace int) {
	if brace >= st.end || !s.is(brace, "{") || s.next(brace) < st.end && !s.is(s.next(brace), ";", "as", "satisfies") {
		return
	}
	kind := Method
	if st.parent == 0 {
		kind = Function
	}
	for end := min(s.closer(brace), st.end); brace+1 < end; {
		st.start = brace + 1
		name, after := s.memberName(st.start)
		brace = s.find(st.start, end, ",")
		body, isFunction := s.endOfCallable(after, brace), s.is(after, "(", "<")
		if s.is(after, ":") {
			body, isFunction = s.functionValue(after+1, brace)
		}
		if isFunction {
			s.declare(st, Def{Name: name, Kind: kind, Signature: s.signature(st.start, body)}, brace)
		} else if s.dialect.component && st.parent == 0 && (name == "methods" || name == "computed") && s.is(after, ":") {
			s.nested(func() { s.objectMethods(statement{end: brace}, after+1) })
		}
	}
}
