package outline

import (
	"cmp"
	"slices"
	"strings"
)

// maxCalls keeps the calls of a generated file from pushing its outline past maxOutlineBytes.
const maxCalls = 20_000

// callReader goes over a file's tokens once its definitions are known. It spells each callee as a path
// from a name of the file's own, so cart.add() with cart a Cart becomes Cart.{}.add, and ?.add when
// the type is not evident. A language's visit says which names are local, and what they hold.
type callReader struct {
	*reader
	syntax callSyntax
	at     int     // the token that is being read
	frame          // the innermost definition
	outer  []frame // those around it
	open   []int   // the brackets around the token
	done   []bool  // the words that start no expression
	locals map[string][]binding
	known  map[Ref]bool
}

type callSyntax interface {
	// visit sees a token before it is read as an expression, and returns the next one to see.
	visit(i int) int
	isKeyword(word string) bool
}

type frame struct {
	def         int
	first, end  int // tokens
	brackets    int // how many were open at its start
	pastOwnHead bool
}

// binding is a local name's value, between two tokens.
type binding struct {
	path     string
	from, to int
}

func readCalls(r *reader, syntax func(*callReader) callSyntax) {
	defer func() { // the definitions stay
		if recovered := recover(); recovered == (exhausted{}) {
			r.out.Broken = true
		} else if recovered != nil {
			panic(recovered)
		}
	}()
	r.unfold()
	c := &callReader{reader: r, frame: frame{end: len(r.tokens)}, done: make([]bool, len(r.tokens)), locals: map[string][]binding{}, known: map[Ref]bool{}}
	c.syntax = syntax(c)
	for i, nextDef := 0, 1; i < len(c.tokens); {
		for len(c.open) > 0 && c.closer(c.open[len(c.open)-1]) < i {
			c.open = c.open[:len(c.open)-1]
		}
		for i >= c.end {
			c.frame, c.outer = c.outer[len(c.outer)-1], c.outer[:len(c.outer)-1]
		}
		t := c.tokens[i]
		c.at = i
		for ; nextDef < len(c.spans) && c.spans[nextDef].start <= t.start; nextDef++ {
			if end := c.tokenAt(c.spans[nextDef].end); end > i {
				c.outer, c.frame = append(c.outer, c.frame), frame{def: nextDef, first: i, end: end, brackets: len(c.open)}
			}
		}
		next := c.syntax.visit(i)
		switch {
		case next > i+1:
		case t.kind == word && !c.done[i] && (c.token(i+1).kind == punctuation || c.is(i, "new")):
			c.chain(i, true)
		case t.kind == punctuation && t.match != 0 && c.src[t.start] != '<':
			c.open = append(c.open, i)
		}
		i = max(next, i+1)
	}
}

// unfold puts the code inside templates, f-strings and JSX among the tokens, after the literal that holds it.
func (r *reader) unfold() {
	if len(r.embedded) == 0 {
		return
	}
	l := lexer{dialect: r.dialect, src: r.src, tokens: append(r.tokens, r.embedded...)}
	slices.SortStableFunc(l.tokens, func(a, b lexeme) int { return cmp.Compare(a.start, b.start) })
	for i := range l.tokens {
		l.tokens[i].match = 0
	}
	l.matchBrackets()
	r.tokens = l.tokens
}

func (r *reader) tokenAt(offset int32) int {
	i, _ := slices.BinarySearchFunc(r.tokens, offset, func(t lexeme, offset int32) int { return cmp.Compare(t.start, offset) })
	return i
}

func (c *callReader) current() *Def { return &c.out.Defs[c.def] }

// ownHead reports whether the function that starts here is the current definition, and not one inside it.
func (c *callReader) ownHead() bool {
	own := !c.pastOwnHead && len(c.open) == c.brackets && c.current().Kind.IsFunction()
	c.pastOwnHead = c.pastOwnHead || own
	return own
}

// inTypeBody reports whether a token stands directly in the brackets of the current type.
func (c *callReader) inTypeBody() bool {
	return c.current().Kind.IsType() && len(c.open) == c.brackets+1
}

// owner is the type or object that the current definition is, or is a member of.
func (c *callReader) owner() string {
	switch def := c.current(); {
	case def.Kind.IsType():
		return def.Name
	case c.out.Defs[def.Parent].Kind != Module:
		return c.out.Defs[def.Parent].Name
	case def.Kind == Method: // of a prototype
		return strings.TrimSuffix(def.Name, "."+def.Short())
	}
	return Unknown
}

// bracketEnd is where the innermost bracket ends, blockEnd where the innermost braces do.
func (c *callReader) bracketEnd() int {
	if len(c.open) == 0 {
		return c.end
	}
	return min(c.closer(c.open[len(c.open)-1]), c.end)
}

func (c *callReader) blockEnd() int {
	for _, bracket := range slices.Backward(c.open) {
		if c.spend(1); c.is(bracket, "{") {
			return c.closer(bracket)
		}
	}
	return len(c.tokens)
}

func (c *callReader) bind(name, path string, from, to int) {
	c.locals[name] = append(c.locals[name], binding{path, from, to})
}

// local is what a name holds at a token: the latest binding that reaches it.
func (c *callReader) local(name string, at int) (path string, isLocal bool) {
	all := c.locals[name]
	for i, b := range slices.Backward(all) {
		if c.spend(1); b.from <= at && at < b.to {
			return b.path, true
		} else if b.to <= c.at && i == len(all)-1 {
			all = all[:i]
			c.locals[name] = all
		}
	}
	return name, false
}

// addField records what a type's field holds. One that is given different things holds nothing evident.
func (c *callReader) addField(def int, name, path string) {
	fields := &c.out.Defs[def].Fields
	c.spend(len(*fields) / 8)
	if i := slices.IndexFunc(*fields, func(f Field) bool { return f.Name == name }); i < 0 {
		*fields = append(*fields, Field{Name: name, Type: path})
	} else if (*fields)[i].Type != path {
		(*fields)[i].Type = Unknown
	}
}

// extend adds a step to a path. Of a path that cannot be followed only the last name matters.
func extend(path, step string) string {
	switch {
	case path != "" && path[0] != Unknown[0] && len(path) <= maxName:
		return path + "." + step
	case step != "" && (isWordByte(step[0]) || step[0] == '#'):
		return Unknown + "." + clip(step, maxName)
	}
	return Unknown
}

func (c *callReader) note(path string, form Form, arguments int) {
	ref := Ref{From: c.def, Relation: Calls, Path: path, Form: form, Arguments: arguments}
	if name := Last(path); name == "" || !isWordByte(name[0]) && name[0] != '#' || len(path) > 2*maxName || c.known[ref] {
		return
	}
	if len(c.known) == maxCalls {
		panic(exhausted{})
	}
	c.known[ref], c.out.Refs = true, append(c.out.Refs, ref)
}

// value is the path of the expression from i to end, if it is nothing but one chain.
func (c *callReader) value(i, end int) string {
	for c.is(i, "await", "&", "mut") {
		i++
	}
	if i < end && c.isWord(i) {
		if path, after := c.chain(i, false); after == end {
			return path
		}
	}
	return Unknown
}

// start reads the first name of a chain.
func (c *callReader) start(i int) (path string, form Form, after int) {
	name, language := c.name(i), c.dialect.language
	switch {
	case c.is(i-1, ".") && c.token(i-2).kind == literal && (language == Python || language == Java): // a string's method is never the project's
		return "", Plain, i + 1
	case c.is(i-1, ".") && !c.is(i-2, "."), c.is(i-1, "::") && (language == Java || c.is(i-2, ">")):
		return extend(Unknown, name), Plain, i + 1
	case name == "new" && c.isWord(i+1) && (language == Java || language == TypeScript):
		first, _ := c.local(c.name(i+1), i)
		if path, after = c.path(i+1, "."); first != c.name(i+1) {
			path = extend(Unknown, Last(path))
		}
		return path, Construct, c.skip(after, "<")
	case c.syntax.isKeyword(name):
		return "", Plain, i + 1
	case language == Java && c.is(i+1, "("): // methods have names of their own
		if this, _ := c.local("this", i); this == Unknown {
			name = extend(Unknown, name)
		}
		return name, Plain, i + 1
	}
	path, isLocal := c.local(name, i)
	switch {
	case language == Rust && c.is(i+1, "::", "!") && name != "Self" && !c.is(i-1, "$"): // nor do variables hide modules and macros
		path = name
	case isLocal && c.is(i+1, "(") && name != "cls" && name != "super": // what a variable holds may change
		path = extend(Unknown, Last(path))
	case !isLocal && language == Rust && c.is(i+1, ".") && name != strings.ToUpper(name):
		path = Unknown
	}
	return path, Plain, i + 1
}

// chain follows a.b(…).c from a word, and with record notes each call on the way.
func (c *callReader) chain(first int, record bool) (path string, i int) {
	path, form, i := c.start(first)
	if path == "" {
		return Unknown, i
	}
	for word := first; record && word < i && !c.is(word, "<"); word++ {
		c.done[word] = true
	}
	for language := c.dialect.language; language != Python || len(c.open) > 0 || !c.token(i).first; {
		switch text := c.text(i); {
		case text == "(":
			if record && !c.done[i] && (language != Rust || !isCapital(Last(path))) { // Some(x) is no call
				c.note(path, form, c.arguments(i))
			}
			path, form, i = c.called(path, form), Plain, c.next(i)
		case text == "." || text == "::":
			name := c.skip(i+1, "<")
			switch {
			case c.is(name, "(") && language != Python: // f::<T>() and f?.()
				i = name
				continue
			case !c.isWord(name):
				return Unknown, i
			case c.is(name, "this") && language == Java:
				path = extend(path, Instance)
			case !c.is(name, "await") || language != Rust:
				path = extend(path, c.name(name))
			}
			if c.done[name], i = record || c.done[name], name+1; text == "::" && language == Java {
				if record && c.is(name, "new") {
					c.note(strings.TrimSuffix(path, ".new"), Construct, 0)
				} else if record {
					c.note(path, Plain, 0)
				}
				return Unknown, i
			}
		case text == "[":
			path, i = Unknown, c.next(i)
		case language == Rust && text == "?":
			path, i = extend(path, Unwrap), i+1
		case language == Rust && text == "!" && c.is(i+1, "(", "[", "{"):
			if record {
				c.note(path, Expand, 0)
			}
			path, i = Unknown, c.next(i+1)
		case language == TypeScript && (text == "?" && c.is(i+1, ".") || text == "!" && c.is(i+1, ".", "(") || text == "<" && c.is(c.next(i), "(") && c.closer(i) > i):
			i = c.next(i)
		default:
			if form == Construct { // an array, or JavaScript's new without brackets
				return Unknown, i
			}
			return path, i
		}
	}
	return path, i
}

// called is the path of what a call gives.
func (c *callReader) called(path string, form Form) string {
	switch name := Last(path); {
	case form == Construct:
		return extend(path, Instance)
	case name == Super:
		return path
	case c.dialect.language == Rust && (name == "unwrap" || name == "expect"):
		return extend(strings.TrimSuffix(path, "."+name), Unwrap)
	}
	return extend(path, Call)
}

// arguments is Ref.Arguments.
func (c *callReader) arguments(bracket int) (count int) {
	if c.dialect.language != Java {
		return 0
	}
	for i, end := bracket+1, c.closer(bracket); i < end; i = c.find(i, end, ",") + 1 {
		count++
	}
	return count + 1
}

// constructBase notes super(…).
func (c *callReader) constructBase(bracket int) {
	c.done[bracket] = true
	if base := c.bases[c.current().Parent]; base != "" {
		c.note(base, Construct, c.arguments(bracket))
	}
}

// decorate notes a decorator without arguments, which is called all the same.
func (c *callReader) decorate(at int) {
	if path, after := c.path(at+1, "."); path != "" && !c.is(after, "(") {
		c.note(c.value(at+1, after), Plain, 0)
	}
}

func isCapital(name string) bool { return name != "" && 'A' <= name[0] && name[0] <= 'Z' }
