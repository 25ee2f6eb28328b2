package outline

import "strings"

type rustCalls struct{ *callReader }

func (rustCalls) isKeyword(word string) bool {
	switch word {
	case "if", "else", "while", "for", "in", "match", "return", "break", "let", "mut", "ref", "move", "as", "fn", "pub", "impl", "dyn", "where",
		"unsafe", "const", "true", "false":
		return true
	}
	return false
}

func (r rustCalls) visit(i int) int {
	if i == r.first && r.def != 0 {
		switch kind := r.current().Kind; {
		case kind == Struct:
			r.fields()
			return r.end
		case kind == Enum || kind == Type:
			return r.end
		case kind != Module:
			r.bind("Self", r.self(), i, r.end)
		}
	}
	switch r.text(i) {
	case "#":
		return r.skip(r.skip(i+1, "!"), "[")
	case "use":
		end := r.find(i, r.bracketEnd(), ";")
		if r.current().Kind.IsFunction() && r.isWord(i+1) {
			rust{r.reader}.useTree(i+1, end, "", r.def)
		}
		return end
	case "fn":
		r.function(i)
	case "let":
		r.let(i)
	case "for":
		if in := r.find(i, r.bracketEnd(), "in", "{", ";"); r.is(in, "in") {
			body := r.find(in, r.bracketEnd(), "{")
			r.pattern(i+1, in, body, r.closer(body))
		}
	case "|":
		if r.is(i-1, "(", ",", "=", "move", "return", "=>", "{", ";") {
			end := r.find(i+1, r.bracketEnd(), "|")
			r.parameters(i+1, end, r.find(end, r.bracketEnd(), ",", ";"))
		}
	case "match":
		r.arms(r.find(i, r.bracketEnd(), "{"))
	case "$": // in a macro, any name may be put here
		if r.isWord(i + 1) {
			r.bind(r.text(i+1), Unknown, i, i+2)
		}
	}
	return i + 1
}

// self is the type that Self stands for.
func (r rustCalls) self() string {
	if def := r.current(); def.Kind.IsType() {
		return def.Short()
	} else if parent := r.out.Defs[def.Parent]; parent.Kind == Trait {
		return parent.Short()
	} else if path := r.bases[r.def]; path != "" {
		return path
	}
	return Unknown
}

func (r rustCalls) fields() {
	body := r.find(r.first, r.end, "{")
	for i, end := body+1, r.closer(body); i < end; i = r.find(i, end, ",") + 1 {
		if colon := r.find(i, end, ":"); colon < end {
			r.addField(r.def, r.name(colon-1), r.annotation(colon+1, 0))
		}
	}
}

// annotation is the path of a value of the type at i. A reference or smart pointer counts as what it points to.
func (r rustCalls) annotation(i, depth int) string {
	for r.is(i, "&", "&&", "mut", "dyn", "impl") || r.token(i).kind == literal {
		i++
	}
	path, after := r.path(i, "::")
	switch name := Last(path); {
	case depth == maxNesting || r.is(r.skip(after, "<"), "+", "(", "::") || strings.HasPrefix(path, "Self."):
		return Unknown
	case path == "Self":
		path = r.self()
	case !r.is(after, "<"):
	case name == "Box" || name == "Rc" || name == "Arc":
		return r.annotation(after+1, depth+1)
	case name == "Option" || name == "Result":
		return extend(r.annotation(after+1, depth+1), Wrap)
	}
	return extend(path, Instance)
}

func (r rustCalls) function(keyword int) {
	list := r.skip(keyword+2, "<")
	if !r.isWord(keyword+1) || !r.is(list, "(") {
		return
	}
	r.done[keyword+1] = true
	if !r.ownHead() {
		r.bind(r.name(keyword+1), Unknown, r.first, r.blockEnd())
		body := r.find(list, r.bracketEnd(), "{", ";")
		r.parameters(list+1, r.closer(list), r.closer(body))
		r.bind("self", Unknown, body, r.closer(body))
		r.bind("Self", Unknown, body, r.closer(body))
		return
	}
	r.parameters(list+1, r.closer(list), r.end)
	if self := r.find(list+1, r.closer(list), "self", ","); r.is(self, "self") {
		r.bind("self", extend(r.self(), Instance), self, r.end)
		r.current().Takes = []string{"self"}
	}
	if r.is(r.next(list), "->") {
		r.current().Yields = r.annotation(r.next(list)+1, 0)
	}
}

func (r rustCalls) parameters(i, end, to int) {
	for ; i < end; i = r.find(i, end, ",") + 1 {
		colon := r.find(i, end, ",", ":")
		if name := r.skip(i, "mut"); colon == name+1 && r.is(colon, ":") {
			r.bind(r.name(name), r.annotation(colon+1, 0), end, to)
		} else {
			r.pattern(i, colon, end, to)
		}
	}
}

// pattern binds the variables of a pattern.
func (r rustCalls) pattern(i, end, from, to int) {
	for r.spend(max(end-i, 0)); i < end && !r.is(i, "if"); i++ {
		if name := r.name(i); r.isWord(i) && name != "self" && !isCapital(name) && !r.is(i+1, "::", "(", ":", "!") {
			r.bind(name, Unknown, from, to)
		}
	}
}

func (r rustCalls) let(keyword int) {
	end := r.bracketEnd()
	equals := r.find(keyword, end, "=", ";")
	from, to := r.find(equals, end, ";"), r.blockEnd()
	stop := r.find(equals, from, "else")
	if r.is(keyword-1, "if", "while", "&&") {
		stop = r.find(equals, end, "{")
		from, to = stop, r.closer(stop)
	}
	switch name := r.skip(keyword+1, "mut"); {
	case r.is(name+1, ":"):
		r.bind(r.name(name), r.annotation(name+2, 0), from, to)
	case name+1 == equals:
		path := r.value(equals+1, from)
		if literal, brace := r.path(equals+1, "::"); isCapital(literal) && !strings.Contains(literal, ".") && r.is(brace, "{") && r.next(brace) == from {
			path = r.annotation(equals+1, 0)
		}
		r.bind(r.name(name), path, from, to)
	case r.is(name, "Some", "Ok") && name+4 == equals:
		r.bind(r.name(name+2), extend(r.value(equals+1, stop), Unwrap), from, to)
	default:
		r.pattern(name, equals, from, to)
	}
}

func (r rustCalls) arms(body int) {
	for i, end := body+1, r.closer(body); i < end; {
		arrow := r.find(i, end, "=>")
		stop := r.next(arrow + 1)
		if !r.is(arrow+1, "{") {
			stop = r.find(arrow, end, ",")
		}
		r.pattern(i, arrow, i, stop)
		i = r.skip(stop, ",")
	}
}
