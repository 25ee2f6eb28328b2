package outline

import "strings"

type javaCalls struct{ *callReader }

func (javaCalls) isKeyword(word string) bool {
	switch word {
	case "if", "else", "while", "for", "do", "switch", "case", "catch", "try", "return", "yield", "throw", "throws", "assert", "new", "instanceof",
		"synchronized", "extends", "implements", "permits", "default", "break", "continue", "null", "true", "false", "class", "interface", "enum",
		"public", "protected", "private", "static", "final", "abstract", "native", "transient", "volatile", "strictfp":
		return true
	}
	return false
}

func (j javaCalls) visit(i int) int {
	if def := j.current(); i == j.first && j.def != 0 {
		j.bind("this", extend(j.owner(), Instance), i, j.end)
		j.bind("super", extend(j.owner(), Super), i, j.end)
		if name := j.skipAnnotations(i); def.Kind == Const && j.is(name, def.Short()) { // of an enum
			def.Yields, j.done[name] = extend(j.owner(), Instance), true
			j.unlisted(j.skip(name+1, "("))
		}
	}
	switch text := j.text(i); {
	case text == "@":
		return j.skipAnnotations(i)
	case (text == "import" || text == "package") && j.def == 0:
		return j.find(i, j.end, ";")
	case text == "(" && j.is(j.next(i), "->"):
		j.spend(j.closer(i) - i)
		for name := i + 1; name < j.closer(i); name += 2 {
			if j.is(name+1, ",", ")") {
				j.bind(j.text(name), Unknown, name, j.lambdaEnd(j.next(i)))
			}
		}
	case !j.isWord(i) || j.done[i] || j.is(i-1, ".") && !j.is(i, "new"):
	case text == "new":
		_, after := j.path(i+1, ".")
		if after = j.skip(after, "<"); j.is(after, "(") {
			j.unlisted(j.next(after))
		}
	case text == "class" || text == "interface" || text == "enum" || text == "record" && j.isWord(i+1) && j.is(i+2, "(", "<"):
		if j.done[i] = true; j.isWord(i + 1) {
			j.done[i+1] = true
		}
		if !j.current().Kind.IsType() || len(j.open) > j.brackets {
			j.bind(j.text(i+1), Unknown, i, j.blockEnd())
			j.unlisted(j.find(i, j.bracketEnd(), "{"))
		}
	case text == "super" && j.is(i+1, "("):
		j.constructBase(i + 1)
	case text == "this" && j.is(i+1, "("):
		j.done[i] = true
		j.note(j.owner(), Construct, j.arguments(i+1))
	case j.is(i+1, "->"):
		j.bind(text, Unknown, i, j.lambdaEnd(i+1))
	case j.is(i+1, "(") && j.ownHead(): // a constructor
		j.method(i, Unknown, true)
	case !j.isKeyword(text):
		j.declaration(i)
	}
	return i + 1
}

// unlisted notes the body of an anonymous or local class, if there is one, in which a bare name may be its own.
func (j javaCalls) unlisted(body int) {
	if j.is(body, "{") {
		j.bind("this", Unknown, body, j.closer(body))
		j.bind("super", Unknown, body, j.closer(body))
	}
}

func (j javaCalls) lambdaEnd(arrow int) int { return j.find(arrow, j.bracketEnd(), ",", ";") }

// typeAt reads a type, and returns its dotted name with a pair of brackets for each dimension.
func (j javaCalls) typeAt(i int) (name string, after int) {
	name, after = j.path(i, ".")
	for after = j.skip(after, "<"); j.is(after, "[") && j.is(after+1, "]"); after += 2 {
		j.spend(len(name))
		name += "[]"
	}
	if j.is(after, ".") && j.is(after+1, ".") {
		return name + Variadic, after + 3
	}
	return name, after
}

// declaration reads `Type name`, if that is what starts at i.
func (j javaCalls) declaration(i int) {
	if !j.isWord(i+1) && !j.is(i+1, ".", "<", "[") {
		return
	}
	written, name := j.typeAt(i)
	if !j.isWord(name) || j.isKeyword(j.text(name)) {
		return
	}
	path := extend(written, Instance)
	if _, isLocal := j.local(written, i); isLocal || strings.HasSuffix(written, "]") || strings.HasSuffix(written, Variadic) || j.is(name+1, "[") {
		path = Unknown
	}
	switch {
	case j.is(name+1, "("):
		j.method(name, path, j.ownHead())
	case j.inTypeBody():
		j.addField(j.def, j.text(name), path)
	case j.current().Kind == Const && len(j.open) == j.brackets:
		j.current().Yields = path
	default:
		if written == "var" {
			path = j.value(name+2, j.find(name, j.bracketEnd(), ";"))
		}
		j.bind(j.text(name), path, name, j.scopeEnd())
	}
}

// scopeEnd is how far a variable that is declared here holds: through the block after its brackets, or the one around it.
func (j javaCalls) scopeEnd() int {
	end := j.bracketEnd()
	if j.is(end+1, "throws") {
		end = j.find(end+1, j.end, "{", ";") - 1
	}
	if j.is(end, "}") || !j.is(end+1, "{") || len(j.open) > 0 && j.is(j.open[len(j.open)-1]-1, "if") {
		return min(j.blockEnd(), j.end)
	}
	return j.closer(end + 1)
}

func (j javaCalls) method(name int, yields string, own bool) {
	if j.done[name] = true; !own {
		return
	}
	def := j.current()
	def.Yields = yields
	for i, end := name+2, j.closer(name+1); i < end; i = j.find(i, end, ",") + 1 {
		written, _ := j.typeAt(j.skipAnnotations(j.skip(j.skipAnnotations(i), "final")))
		def.Takes = append(def.Takes, Last(written))
	}
}
