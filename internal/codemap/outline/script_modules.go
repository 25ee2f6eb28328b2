package outline

import "strings"

// importOrExport reads `import … from "m"` and `export {…} from "m"` in all their forms.
func (s script) importOrExport(st statement) int {
	i := s.skip(st.keyword, "import")
	if s.is(i, "type") && !s.is(i+1, "from", ",", "=") {
		i++
	}
	if s.is(i+1, "=") { // import name = require("m")
		stop := s.endOfExpression(i+2, st.end, false)
		s.require(i, i+2, stop, st.parent)
		return stop
	}
	var names []Import
	for ; i < st.end && s.token(i).kind != literal && !s.is(i, ";"); i = s.next(i) {
		switch {
		case s.is(i, "{"):
			names = append(names, s.namedImports(i, "as")...)
		case s.is(i, "*") && s.is(i+1, "as"):
			i += 2
			names = append(names, Import{Local: s.name(i)})
		case s.is(i, "*"):
			names = append(names, Import{Local: Star})
		case s.isWord(i) && !st.exported && s.is(i+1, "from", ","):
			names = append(names, Import{Name: "default", Local: s.text(i)})
		}
		if !s.is(i, ",", "from") && !s.is(s.next(i), ",", "from") {
			i = s.next(i)
			break
		}
	}
	module := ""
	if s.token(i).kind == literal && s.is(i-1, "from", "import") {
		module = s.name(i)
		if i++; len(names) == 0 {
			names = []Import{{}}
		}
	}
	for _, name := range names {
		name.Scope, name.Module, name.Exported = st.parent, module, st.exported
		s.imports(name)
	}
	return i
}

// namedImports reads {a, b as c}, or with a colon for separator, the {a, b: c} of require.
func (s script) namedImports(brace int, separator string) (names []Import) {
	for i, end := brace+1, s.closer(brace); i < end; i = s.find(i, end, ",") + 1 {
		if s.is(i, "type") && !s.is(i+1, "as", ",", "}", ":") {
			i++
		}
		name := Import{Name: s.name(i), Local: s.name(i)}
		if s.is(i+1, separator) {
			name.Local = s.name(i + 2)
			if !s.isWord(i+2) || !s.is(i+3, ",", "}") {
				continue
			}
		} else if !s.is(i+1, ",", "}") {
			continue
		}
		names = append(names, name)
	}
	return names
}

// require records `target = require("m")` or `require("m").name`, and reports whether the value is that.
func (s script) require(target, value, end, scope int) bool {
	if !s.is(value, "require") || !s.is(value+1, "(") || s.token(value+2).kind != literal || !s.is(value+3, ")") {
		return false
	}
	member, after := "", value+4
	if s.is(after, ".") {
		member, after = s.path(after+1, ".")
	}
	names := []Import{{Name: member, Local: s.text(target)}}
	if after < end || member != "" && !s.isWord(target) {
		names = []Import{{}}
	} else if s.is(target, "{") {
		names = s.namedImports(target, ":")
	}
	for _, name := range names {
		name.Scope, name.Module = scope, s.name(value+2)
		s.imports(name)
	}
	return after >= end
}

// defaultExport reads the value of `export default value` and `module.exports = value`.
func (s script) defaultExport(st statement, value, stop int) {
	path, after := s.path(value, ".")
	body, isFunction := s.functionValue(value, stop)
	switch {
	case isFunction:
		s.declare(st, Def{Name: "default", Kind: Function, Signature: s.signature(value, body)}, stop)
	case s.is(value, "{"):
		s.objectMethods(statement{parent: st.parent, end: stop}, value)
	case s.dialect.component && s.is(after, "(") && s.is(after+1, "{"): // defineComponent({…})
		s.objectMethods(statement{parent: st.parent, end: s.next(after + 1)}, after+1)
	case path != "" && after >= s.trimSemicolon(stop):
		s.imports(Import{Scope: st.parent, Name: path, Local: "default", Exported: true})
	}
}

// assignment reads what CommonJS and prototypes define by assigning.
func (s script) assignment(st statement, stop int) {
	target, equals := s.path(st.keyword, ".")
	if !s.is(equals, "=") {
		return
	}
	value, end := equals+1, s.trimSemicolon(stop)
	def := Def{Name: Last(target), Kind: Const, Signature: target}
	owner := strings.TrimSuffix(target, "."+def.Name)
	_, isFunction := s.functionValue(value, end)
	switch path, after := s.path(value, "."); {
	case target == "module.exports" && s.is(value, "{"):
		for _, name := range s.namedImports(value, ":") {
			s.imports(Import{Name: name.Local, Local: name.Name, Exported: true})
		}
		s.objectMethods(statement{exported: true, end: end}, value)
	case target == "module.exports" && (isFunction || s.is(value, "class")):
		def.Name, st.isDefault = "default", true
		if name := s.skip(s.skip(value, "async")+1, "*"); s.is(s.skip(value, "async"), "function", "class") && s.isWord(name) && !s.is(name, "extends") {
			def.Name = s.text(name)
		}
		s.declareValue(st, def, equals, end)
	case target == "module.exports":
		st.isDefault = true
		s.defaultExport(st, value, stop)
	case owner == "exports" || owner == "module.exports":
		if isFunction || s.is(value, "class") {
			st.exported = true
			s.declareValue(st, def, equals, end)
		} else if path != "" && after == end {
			s.imports(Import{Name: path, Local: def.Name, Exported: true})
		}
	case strings.HasSuffix(owner, ".prototype") && isFunction:
		owner = strings.TrimSuffix(owner, ".prototype")
		def.Name, def.Kind = owner+"."+def.Name, Method
		s.refer(len(s.out.Defs), Contains, owner)
		s.declareValue(st, def, equals, end)
	}
}

// wrapper reads the body of a function that is called on the spot as if it stood at
// the top of the file, and so too any function that it is given, as a UMD module's is.
func (s script) wrapper(i, end int) {
	inner := s.skip(i, "!")
	if s.is(inner, "(") {
		inner++
	}
	if _, isFunction := s.functionValue(inner, end); isFunction && inner > i {
		s.wrapped(i, end)
	}
}

func (s script) wrapped(i, end int) {
	for ; i < end; i = s.next(i) {
		if body, isFunction := s.functionValue(i, end); isFunction {
			if i = max(i, body); s.is(i, "{") {
				s.statements(i+1, min(s.closer(i), end), 0)
			}
		} else if s.is(i, "(") {
			s.nested(func() { s.wrapped(i+1, min(s.closer(i), end)) })
		}
	}
}
