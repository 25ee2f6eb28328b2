package outline

type scriptCalls struct {
	*callReader
	script   script
	required map[string]bool // the names that the top of the file imports
}

func newScriptCalls(c *callReader) callSyntax {
	s := scriptCalls{c, script{c.reader}, map[string]bool{}}
	for _, imported := range c.out.Imports {
		s.required[imported.Local] = true
	}
	return s
}

func (scriptCalls) isKeyword(word string) bool {
	switch word {
	case "if", "else", "while", "for", "do", "switch", "case", "catch", "return", "yield", "await", "throw", "typeof", "void", "delete", "in", "of",
		"instanceof", "function", "async", "import", "require", "new", "default", "const", "let", "var", "as", "null", "undefined", "true", "false":
		return true
	}
	return false
}

func (s scriptCalls) visit(i int) int {
	if i == s.first && s.def != 0 {
		switch s.current().Kind {
		case Type:
			return s.end
		case Method, Class, Interface:
			s.bind("this", extend(s.owner(), Instance), i, s.end)
			s.bind("super", extend(s.owner(), Super), i, s.end)
		default:
			s.bind("this", Unknown, i, s.end)
		}
	}
	switch t := s.token(i); {
	case t.kind == element:
		if name := s.text(i); isCapital(Last(name)) {
			if _, isLocal := s.local(name, i); isLocal {
				name = extend(Unknown, name)
			}
			s.note(name, Plain, 0)
		}
	case t.kind == word && !s.is(i-1, "."):
		s.word(i)
	case t.kind != punctuation:
	case s.is(i, "@"):
		s.decorate(i)
	case s.is(i, "(") && !s.done[i]:
		if s.is(s.next(i), "=>") || s.is(s.next(i), ":") && (!s.isWord(i-1) || s.is(i-1, "async", "return")) && !s.is(i-1, ")") {
			s.arrow(i)
		}
	}
	return i + 1
}

func (s scriptCalls) word(i int) {
	switch s.text(i) {
	case "const", "let", "var":
		s.variables(i)
	case "function":
		name := s.skip(i+1, "*")
		list := name
		if s.isWord(name) {
			s.done[name], list = true, name+1
		}
		if own := s.function(s.skip(list, "<")); !own && list > name {
			s.bind(s.text(name), Unknown, i, s.blockEnd())
		}
	case "class":
		if body := s.find(i, s.bracketEnd(), "{"); s.current().Kind != Class || len(s.open) > s.brackets {
			s.bind(s.text(i+1), Unknown, i, s.blockEnd())
			s.bind("this", Unknown, body, s.closer(body))
			s.bind("super", Unknown, body, s.closer(body))
		}
	case "catch":
		if s.is(i+1, "(") {
			s.parameters(i+1, s.next(s.next(i+1)))
		}
	case "super":
		if s.is(i+1, "(") {
			s.constructBase(i + 1)
		}
	case "this":
		this, _ := s.local("this", i)
		if s.is(i+1, ".") && s.is(i+3, "=") && s.current().Parent != 0 && this != Unknown && s.current().Short() == "constructor" {
			if path := s.value(i+4, s.script.endOfExpression(i+4, s.bracketEnd(), true)); path != Unknown {
				s.addField(s.current().Parent, s.text(i+2), path)
			}
		}
	default:
		s.member(i)
	}
}

// member reads a word that may name an arrow's one parameter, a method or a field.
func (s scriptCalls) member(i int) {
	after := s.skip(i+1, "?", "!")
	switch list := s.skip(after, "<"); {
	case s.token(after).kind != punctuation || s.isKeyword(s.text(i)) && !s.startsMember(i):
	case s.is(i+1, "=>"):
		if !s.is(i-1, ":") || !s.is(i-2, ")") { // else it is the type of the result
			s.ownHead()
			s.bind(s.text(i), Unknown, i, s.script.endOfExpression(i+2, s.bracketEnd(), true))
		}
	case s.is(list, "(") && !s.is(i, "if", "while", "for", "switch", "async"):
		own := s.current().Kind.IsFunction() && !s.pastOwnHead && len(s.open) == s.brackets && !s.is(i-1, "@", "=")
		if own || s.is(s.next(list), "{", ":") && s.startsMember(i) {
			s.done[i] = true
			s.function(list)
		}
	case s.inTypeBody() && s.is(after, ":") && s.startsMember(i):
		s.addField(s.def, s.text(i), s.annotation(after+1))
	case s.inTypeBody() && s.is(after, "=") && s.startsMember(i):
		s.addField(s.def, s.text(i), s.value(after+1, s.script.endOfExpression(after+1, s.bracketEnd(), false)))
	}
}

func (s scriptCalls) startsMember(i int) bool {
	if len(s.open) == 0 || !s.is(s.open[len(s.open)-1], "{") {
		return false
	}
	return s.is(i-1, "{", ",", ";", "}", "*", "async", "get", "set", "static", "public", "private", "protected", "readonly", "override", "declare") ||
		s.token(i).first && (s.token(i-1).kind != punctuation || s.is(i-1, ")", "]", ">")) && s.inTypeBody()
}

// function reads the head of a function or method, and reports whether that is the current definition.
func (s scriptCalls) function(list int) (own bool) {
	if !s.is(list, "(") {
		return false
	}
	s.done[list], own = true, s.ownHead()
	end := s.skip(s.script.endOfCallable(list, s.bracketEnd()), "{")
	if !own {
		s.bind("this", Unknown, list, end)
	} else if s.is(s.next(list), ":") {
		s.current().Yields = s.annotation(s.next(list) + 1)
	}
	s.parameters(list, end)
	return own
}

func (s scriptCalls) arrow(list int) {
	arrow := s.next(list)
	if typed := s.is(arrow, ":"); typed {
		if arrow = s.find(arrow, s.script.endOfType(arrow+1, s.bracketEnd()), "=>"); !s.is(arrow, "=>") {
			return
		}
	}
	if s.ownHead() && arrow > s.next(list) {
		s.current().Yields = s.annotation(s.next(list) + 1)
	}
	s.parameters(list, s.script.endOfExpression(arrow+1, s.bracketEnd(), true))
}

func (s scriptCalls) parameters(list, to int) {
	for i, end := list+1, s.closer(list); i < end; i = s.find(i, end, ",") + 1 {
		head := s.skipAnnotations(i)
		name := s.script.skipModifiers(head)
		isField := name > head
		for s.is(name, ".") {
			name++
		}
		path := Unknown
		if colon := s.skip(name+1, "?"); s.is(colon, ":") {
			path = s.annotation(colon + 1)
		}
		if s.pattern(name, path, list, to); isField && s.current().Parent != 0 {
			s.addField(s.current().Parent, s.text(name), path)
		}
	}
}

// pattern binds a name to a path, or the names in brackets to what is taken apart.
func (s scriptCalls) pattern(i int, path string, from, to int) {
	if s.isWord(i) {
		s.bind(s.text(i), path, from, to)
	}
	s.spend(s.closer(i) - i)
	for name := i + 1; name < s.closer(i); name++ {
		switch {
		case !s.isWord(name) || !s.is(name+1, ",", "}", "]", "=") || s.is(name-1, "="):
		case s.is(name-1, ":"):
			s.bind(s.text(name), extend(Unknown, s.name(name-2)), from, to)
		case s.is(i, "{"):
			s.bind(s.text(name), extend(Unknown, s.text(name)), from, to)
		default:
			s.bind(s.text(name), Unknown, from, to)
		}
	}
}

// annotation is the path of a value of the type at i. A promise counts as what it gives.
func (s scriptCalls) annotation(i int) string {
	if s.is(i, "Promise") && s.is(i+1, "<") {
		i += 2
	}
	path, after := s.path(i, ".")
	for after = s.skip(after, "<"); s.is(after, "|") && s.is(after+1, "null", "undefined"); {
		after += 2
	}
	switch _, isLocal := s.local(path, i); {
	case s.is(after, "|", "&", "[", "is", "extends") || s.is(i, "typeof", "keyof", "readonly", "new") || isLocal && path != "this":
		return Unknown
	case path == "this":
		path = s.owner()
	}
	return extend(path, Instance)
}

func (s scriptCalls) variables(keyword int) {
	end, to := s.bracketEnd(), s.blockEnd()
	if s.is(keyword-1, "(") { // of a for loop
		to = s.script.endOfExpression(end+1, to, false)
	}
	for name := keyword + 1; s.isWord(name) || s.is(name, "{", "["); {
		equals, path := s.skip(s.next(name), "!"), Unknown
		annotated := s.is(equals, ":")
		if annotated {
			path, equals = s.annotation(equals+1), s.script.endOfType(equals+1, end)
		}
		stop := equals
		if s.is(equals, "=") {
			if stop = s.script.endOfExpression(equals+1, end, true); !annotated && (s.is(keyword, "const") || s.is(equals+1, "new", "this")) {
				path = s.value(equals+1, stop)
			}
		}
		switch kind := s.current().Kind; {
		case len(s.open) == s.brackets && kind != Module:
			if s.current().Short() == s.text(name) && !kind.IsFunction() {
				s.current().Yields = path
			}
		case s.is(equals+1, "require") && s.requires(name, equals+1, stop):
		case s.isWord(name) && len(s.open) == s.brackets: // the b of `var a = require("a"), b = 1` is listed too
		default:
			s.pattern(name, path, name, to)
		}
		if !s.is(stop, ",") || stop >= end {
			return
		}
		name = stop + 1
	}
}

// requires records a require below the top of the file as an import, where a scope can hold it.
func (s scriptCalls) requires(target, value, stop int) bool {
	if first := s.text(s.skip(target+1, ",")); s.def == 0 && (s.required[s.text(target)] || s.is(target, "{") && (len(s.open) == 0 || s.required[first])) {
		return s.is(value+3, ")") && !s.is(value+4, "(")
	}
	return (s.def == 0 || s.current().Kind.IsFunction()) && s.script.require(target, value, stop, s.def)
}
