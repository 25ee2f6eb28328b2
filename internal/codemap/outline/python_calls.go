package outline

import "strings"

type pythonCalls struct{ *callReader }

func (pythonCalls) isKeyword(word string) bool {
	switch word {
	case "if", "elif", "else", "while", "for", "in", "is", "not", "and", "or", "return", "yield", "await", "assert", "raise", "except",
		"with", "as", "del", "import", "from", "lambda", "try", "finally", "None", "True", "False":
		return true
	}
	return false
}

func (p pythonCalls) visit(i int) int {
	if i == p.first {
		clear(p.locals)
	}
	if len(p.open) == 0 && (p.token(i).first || p.is(i-1, ";")) {
		p.statement(i)
	}
	switch p.text(i) {
	case "def", "class":
		p.definition(i)
	case "lambda":
		p.bindTargets(i+1, p.find(i, p.bracketEnd(), ":"), i, p.end)
	case "for":
		if len(p.open) == 0 {
			p.bindTargets(i+1, p.find(i, p.lineEnd(i), "in"), i, p.end)
		}
	case "(", "[", "{": // a comprehension uses its names before it binds them
		for loop, end := p.find(i+1, p.closer(i), "for"), p.closer(i); loop < end; loop = p.find(loop+1, end, "for") {
			p.bindTargets(loop+1, p.find(loop, end, "in"), i, end)
		}
	case "as":
		p.bindTargets(i+1, p.next(i+1), i, p.end)
	case ":":
		if p.is(i+1, "=") {
			p.bindTargets(i-1, i, i, p.end)
		}
	case "import":
		return p.lineEnd(i)
	}
	return i + 1
}

func (p pythonCalls) lineEnd(i int) int {
	for i = p.next(i); !p.token(i).first && !p.is(i, ";"); {
		i = p.next(i)
	}
	return i
}

func (p pythonCalls) bindTargets(i, end, from, to int) {
	for p.spend(max(end-i, 0)); i < end; i++ {
		if p.isWord(i) && !p.is(i-1, ".", "=") && !p.is(i+1, ".", "[", "(") {
			p.bind(p.text(i), Unknown, from, to)
		}
	}
}

// statement reads a decorator or an assignment.
func (p pythonCalls) statement(i int) {
	if p.is(i, "@") {
		p.decorate(i)
	}
	if p.isKeyword(p.text(i)) || p.is(i, "def", "class", "async", "@") {
		return
	}
	end := p.lineEnd(i)
	target, after := p.path(i, ".")
	equals := p.find(i, end, "=")
	var path string
	switch {
	case target != "" && p.is(after, ":") && after+1 < end:
		path = p.annotation(after+1, equals)
	case equals == end, p.is(equals+1, "None") && p.def != 0 && p.current().Kind != Class:
		return
	case after != equals:
		p.bindTargets(i, equals, end, p.end)
		return
	default:
		path = p.value(equals+1, end)
	}
	receiver, field, dotted := strings.Cut(target, ".")
	switch kind := p.current().Kind; {
	case dotted:
		if self, _ := p.local(receiver, i); kind == Method && self == extend(p.owner(), Instance) && !strings.Contains(field, ".") {
			p.addField(p.current().Parent, field, path)
		}
	case kind == Class:
		p.addField(p.def, target, path)
	case kind == Const || kind == Variable:
		p.current().Yields = path
	default:
		if before, isLocal := p.local(target, i); isLocal && before != path { // it may be either, after a branch
			path = Unknown
		}
		p.bind(target, path, end, p.end)
	}
}

// annotation is the path of a value of the type from i to end.
func (p pythonCalls) annotation(i, end int) string {
	if p.is(i, "Optional") && p.is(i+1, "[") {
		i, end = i+2, p.closer(i+1)
	}
	path, after := p.path(i, ".")
	if quoted := p.name(i); p.token(i).kind == literal && !strings.ContainsAny(quoted, "[| ") {
		path, after = quoted, i+1
	}
	if after = p.skip(after, "["); p.is(after, "|") && p.is(after+1, "None") {
		after += 2
	}
	if path == "Self" {
		path = p.owner()
	}
	if after != end {
		return Unknown
	}
	return extend(path, Instance)
}

func (p pythonCalls) definition(keyword int) {
	if !p.isWord(keyword + 1) {
		return
	}
	p.done[keyword+1] = true
	own, end := p.def != 0 && keyword <= p.first+1, p.end
	if !own {
		p.bind(p.text(keyword+1), Unknown, keyword, p.end)
		margin := python{p.reader}.indent(keyword)
		for end = p.lineEnd(keyword); end < p.end && (!p.token(end).first || python{p.reader}.indent(end) > margin); {
			end = p.lineEnd(end)
		}
		if p.is(keyword, "class") {
			p.bind("super", Unknown, keyword, end)
		}
	}
	list := p.skip(keyword+2, "[")
	if p.is(keyword, "class") || !p.is(list, "(") {
		return
	}
	body := p.next(list)
	for i := list + 1; i < body-1; i = p.find(i, body-1, ",") + 1 {
		name, path := p.skip(p.skip(i, "*"), "*"), Unknown
		switch {
		case i == list+1 && own && p.current().Kind == Method && p.is(i, "self"):
			path = extend(p.owner(), Instance)
		case i == list+1 && own && p.current().Kind == Method && p.is(i, "cls"):
			path = p.owner()
		case name == i && p.is(i+1, ":"):
			path = p.annotation(i+2, p.find(i, body-1, ",", "="))
		}
		p.bind(p.text(name), path, body, end)
	}
	if own {
		p.bind("super", extend(p.owner(), Super), body, end)
	}
	if own && p.is(body, "->") {
		p.current().Yields = p.annotation(body+1, p.find(body, end, ":"))
	}
}
