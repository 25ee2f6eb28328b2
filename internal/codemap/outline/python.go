package outline

import "strings"

type python struct{ *reader }

// block is a class or function whose body is being read.
type block struct {
	indent int
	def    int // 0 for one that is local to a function, and so not listed
}

func parsePython(r *reader) {
	p := python{r}
	p.out.Defs[0].Doc = p.docstring(0)
	var open []block
	for i := 0; i <= len(p.tokens); {
		indent := p.indent(i)
		for len(open) > 0 && open[len(open)-1].indent >= indent {
			if def := open[len(open)-1].def; def != 0 {
				p.out.Defs[def].End, p.spans[def].end = p.endLine(i), p.endOffset(i)
			}
			open = open[:len(open)-1]
		}
		parent, local := 0, false
		if len(open) > 0 {
			parent = open[len(open)-1].def
			local = p.out.Defs[parent].Kind != Class
		}
		end := p.next(i)
		for !p.token(end).first {
			end = p.next(end)
		}
		if keyword := p.skip(i, "async"); !p.is(keyword, "def", "class") {
			p.statements(i, end, parent, local)
		} else if local {
			open = append(open, block{indent: indent})
		} else {
			open = append(open, block{indent, p.definition(i, keyword, end, parent)})
		}
		i = end
	}
}

func (p python) indent(i int) int {
	if i >= len(p.tokens) {
		return 0
	}
	before := p.src[:p.token(i).start]
	margin := before[strings.LastIndexByte(before, '\n')+1:]
	margin = margin[strings.LastIndexByte(margin, '\f')+1:]
	return len(margin) + 7*strings.Count(margin, "\t")
}

func (p python) definition(start, keyword, end, parent int) int {
	colon := p.find(keyword, end, ":")
	if !p.isWord(keyword+1) || colon == end {
		p.out.Broken = true
		return 0
	}
	def := Def{Name: p.text(keyword + 1), Kind: Function, Parent: parent, Signature: p.signature(start, colon), Doc: p.docstring(colon + 1)}
	if p.is(keyword, "class") {
		def.Kind = Class
	} else if parent != 0 {
		def.Kind = Method
	}
	index := p.define(def, start, end)
	if bases := p.skip(keyword+2, "["); def.Kind == Class && p.is(bases, "(") {
		for i, to := bases+1, p.closer(bases); i < to; i = p.find(i, to, ",") + 1 {
			if path, after := p.path(i, "."); p.is(p.skip(after, "["), ",", ")") {
				p.refer(index, Inherits, path)
			}
		}
	}
	return index
}

// docstring is the string at i, if that is a statement by itself.
func (p python) docstring(i int) string {
	text := strings.TrimLeft(p.text(i), "rRuU")
	if p.token(i).kind != literal || !p.token(i+1).first && !p.is(i+1, ";") {
		return ""
	}
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if inside, ok := strings.CutPrefix(text, quote); ok {
			return dedent(strings.TrimSuffix(inside, quote))
		}
	}
	return ""
}

// statements reads one logical line that is neither a class nor a function.
func (p python) statements(i, end, parent int, local bool) {
	if p.is(i, "if", "elif", "else", "try", "except", "finally", "with", "for", "while") {
		i = p.find(i, end, ":") + 1
	}
	for i < end {
		stop := p.find(i, end, ";")
		switch {
		case p.is(i, "import", "from"):
			scope := parent
			if local && parent == 0 {
				scope = len(p.out.Defs) - 1 // the function around the unlisted one
			}
			p.importStatement(i, stop, scope)
		case parent == 0 && !local:
			p.assignment(i, stop)
		}
		i = stop + 1
	}
}

func (p python) assignment(start, end int) {
	define := func(name int, kind Kind) {
		if kind == Variable && p.text(name) == strings.ToUpper(p.text(name)) {
			kind = Const
		}
		p.define(Def{Name: p.text(name), Kind: kind, Signature: p.signature(start, end), Doc: p.docBefore(start)}, start, end)
	}
	if p.is(start, "type") && p.isWord(start+1) && p.is(p.skip(start+2, "["), "=") {
		define(start+1, Type)
		return
	}
	if p.isWord(start) && p.is(start+1, ":") && start+2 < end && !p.is(start, "lambda") {
		define(start, Variable)
		return
	}
	var names []int // of (a, *b) = c = value
	for i, open, afterName := start, 0, false; i < end; i++ {
		switch {
		case !afterName && p.isWord(i):
			names = append(names, i)
		case !afterName && p.is(i, "(", "["):
			open++
		case p.is(i, ")", "]"):
			open--
		case p.is(i, "=") && open == 0:
			for _, name := range names {
				define(name, Variable)
			}
			names = nil
		case !p.is(i, ",", "*"):
			return
		}
		afterName = p.isWord(i) || p.is(i, ")", "]")
	}
}

func (p python) importStatement(i, end, scope int) {
	from := ""
	if p.is(i, "from") {
		keyword := p.find(i, end, "import")
		from = strings.ReplaceAll(p.signature(i+1, keyword), " ", "")
		i = keyword
		if p.is(i+1, "(") {
			i++
		}
	}
	for i++; i < end; i = p.find(i, end, ",") + 1 {
		path, after := p.path(i, ".")
		local := path
		if p.is(after, "as") {
			local = p.text(after + 1)
		}
		switch {
		case p.is(i, "*"):
			p.imports(Import{Scope: scope, Module: from, Local: Star})
		case path == "":
		case from != "":
			p.imports(Import{Scope: scope, Module: from, Name: path, Local: local})
		default:
			p.imports(Import{Scope: scope, Module: path, Local: local})
		}
	}
}
