package outline

import (
	"slices"
	"strings"
)

// reader is what the parsers share: tokens by index, and the outline being filled.
// Any index is safe; past either end there is only the end of the text.
type reader struct {
	out      *File
	src      string
	dialect  dialect
	tokens   []lexeme
	embedded []lexeme
	spans    []span         // of each definition
	bases    map[int]string // the class that a class extends; for a Rust item, the type of its impl block
	newlines []int32
	depth    int
	effort   int // what is left to spend
}

// span is in bytes.
type span struct{ start, end int32 }

func newReader(out *File, text string, d dialect) *reader {
	l := lexer{dialect: d, src: text, retries: 8 * len(text), tokens: make([]lexeme, 0, len(text)/6)}
	l.run(false)
	l.matchBrackets()
	out.Broken = l.broken
	r := &reader{out: out, src: text, dialect: d, tokens: l.tokens, embedded: l.embedded, spans: []span{{}}, bases: map[int]string{}, effort: effortPerByte*len(text) + 1<<16}
	for i := range len(text) {
		if text[i] == '\n' {
			r.newlines = append(r.newlines, int32(i))
		}
	}
	return r
}

func (r *reader) token(i int) lexeme {
	if i < 0 || i >= len(r.tokens) {
		return lexeme{first: true}
	}
	return r.tokens[i]
}

func (r *reader) text(i int) string {
	t := r.token(i)
	return r.src[t.start:t.end]
}

func (r *reader) is(i int, texts ...string) bool { return slices.Contains(texts, r.text(i)) }

func (r *reader) isWord(i int) bool { return r.token(i).kind == word }

// closer is the index of the bracket that closes the one at i, or i for any other token.
func (r *reader) closer(i int) int { return max(i, int(r.token(i).match)) }

// next steps over a token, or over all that a bracket holds; type arguments count as a bracket.
func (r *reader) next(i int) int {
	r.spend(1)
	return r.closer(i) + 1
}

// skip steps over the token or bracket at i if it is one of texts.
func (r *reader) skip(i int, texts ...string) int {
	if r.is(i, texts...) {
		return r.next(i)
	}
	return i
}

// find returns the first of texts that is in no bracket, or end.
func (r *reader) find(i, end int, texts ...string) int {
	for i < end && !r.is(i, texts...) {
		i = r.next(i)
	}
	return min(i, end)
}

// path reads a.b.c, or a::b::c, as a dotted path, and returns the index after it.
func (r *reader) path(i int, separator string) (string, int) {
	var steps []string
	for r.isWord(i) {
		r.spend(len(r.text(i)))
		steps = append(steps, r.name(i))
		if i++; !r.is(i, separator) || !r.isWord(i+1) {
			break
		}
		i++
	}
	return clip(strings.Join(steps, "."), maxName), i
}

// name is an identifier or the inside of a string.
func (r *reader) name(i int) string {
	return strings.TrimPrefix(strings.Trim(r.text(i), "\"'`"), "r#")
}

func (r *reader) lineAt(offset int32) int {
	before, _ := slices.BinarySearch(r.newlines, offset)
	return before + 1
}

// endLine is the line on which the token before end stops.
func (r *reader) endLine(end int) int { return r.lineAt(r.endOffset(end) - 1) }

func (r *reader) endOffset(end int) int32 { return r.token(min(end, len(r.tokens)) - 1).end }

// signature spells tokens on one line, without their comments.
func (r *reader) signature(from, to int) string {
	var line strings.Builder
	for i := from; i < min(to, len(r.tokens)) && line.Len() <= maxSignature; i++ {
		if r.is(i, ",") && r.is(i+1, ")", "]", ">") && r.token(i+1).first {
			continue
		}
		if i > from && r.token(i).start > r.token(i-1).end && !r.is(i-1, "(", "[", "<") && !r.is(i, ")", "]") && (!r.is(i, ">") || !r.token(i).first) {
			line.WriteByte(' ')
		}
		line.WriteString(r.text(i))
	}
	r.spend(line.Len())
	return clip(strings.Join(strings.Fields(line.String()), " "), maxSignature)
}

// define adds a definition that spans tokens from start up to end, and returns its index.
func (r *reader) define(def Def, start, end int) int {
	if def.Name == "" { // JavaScript names things by strings too
		def.Name = `""`
	}
	if def.Parent != 0 {
		def.Name = r.out.Defs[def.Parent].Name + "." + def.Name
	}
	def.Name = clip(def.Name, maxName)
	def.Start = r.lineAt(r.token(start).start)
	def.End = max(def.Start, r.endLine(end))
	r.out.Defs = append(r.out.Defs, def)
	r.spans = append(r.spans, span{r.token(start).start, r.endOffset(end)})
	return len(r.out.Defs) - 1
}

func (r *reader) refer(from int, relation Relation, path string) {
	if path != "" {
		r.out.Refs = append(r.out.Refs, Ref{From: from, Relation: relation, Path: path})
	}
}

func (r *reader) imports(i Import) { r.out.Imports = append(r.out.Imports, i) }

// nested reads a body, unless it lies deeper than any real program goes.
func (r *reader) nested(read func()) {
	if r.depth == maxNesting {
		r.out.Broken = true
		return
	}
	r.depth++
	read()
	r.depth--
}

// supertypes records the comma-separated types between from and to.
func (r *reader) supertypes(def, from, to int) {
	for i := from; i < to; i = r.find(i, to, ",", "extends", "implements") + 1 {
		path, after := r.path(r.skipAnnotations(i), ".")
		// A base that is computed, as in mixin(Base), is not what it names.
		if after = r.skip(after, "<"); (after >= to || r.is(after, ",", "extends", "implements")) && !r.is(i, "extends", "implements") {
			if r.refer(def, Inherits, path); i == from && r.is(from-1, "extends") {
				r.bases[def] = path
			}
		}
	}
}

// skipAnnotations passes Java's annotations and TypeScript's decorators.
func (r *reader) skipAnnotations(i int) int {
	for r.is(i, "@") && !r.is(i+1, "interface") {
		_, i = r.path(i+1, ".")
		i = r.skip(i, "(")
	}
	return i
}
