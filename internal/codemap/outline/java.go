package outline

type java struct{ *reader }

func parseJava(r *reader) { java{r}.members(0, len(r.tokens), 0) }

func (j java) members(i, end, parent int) {
	for i < end {
		i = max(j.member(i, end, parent), i+1)
	}
}

// member reads one declaration, and returns the index after it.
func (j java) member(start, end, parent int) int {
	head := j.skipAnnotations(start)
	i, static, final := head, false, false
	for ; ; i = j.skipAnnotations(i + 1) {
		static, final = static || j.is(i, "static"), final || j.is(i, "final")
		if j.is(i, "non") && j.is(i+1, "-") {
			i += 2
		} else if !j.is(i, "public", "protected", "private", "static", "final", "abstract", "default",
			"native", "synchronized", "transient", "volatile", "strictfp", "sealed", "@") {
			break
		}
	}
	switch {
	case j.is(i, ";", "{"):
		return j.next(i)
	case j.is(i, "package"):
		j.out.Package, i = j.path(i+1, ".")
		j.out.Defs[0].Doc = j.packageDoc(start)
		return i
	case j.is(i, "import"):
		return j.importDeclaration(j.skip(i+1, "static"))
	case j.isWord(i+1) && (j.is(i, "class", "interface", "enum") || j.is(i, "record") && j.is(i+2, "(", "<")):
		return j.typeDeclaration(start, head, i, end, parent)
	}
	for i < end && !j.is(i, "(", "=", ";", "{", ",") {
		i = max(j.skipAnnotations(i), j.next(i))
	}
	def := Def{Name: j.text(i - 1), Kind: Method, Parent: parent, Doc: j.docBefore(start)}
	if j.is(i, "(", "{") { // a record's compact constructor has no parameters
		body := j.find(i, end, "{", ";", "default")
		after := j.next(body)
		if j.is(body, "default") {
			after = j.find(body, end, ";") + 1
		}
		if j.isWord(i-1) && (parent != 0 || j.is(i, "(")) {
			def.Signature = j.signature(head, body)
			j.define(def, start, after)
		}
		return after
	}
	stop := j.find(i, end, ";")
	if static && final || j.out.Defs[parent].Kind == Interface {
		def.Kind = Const
		j.constants(def, start, head, i, stop)
	}
	return stop + 1
}

// constants defines each name of `A = 1, B = 2`; i is just after the first.
func (j java) constants(def Def, start, head, i, stop int) {
	declared := ""
	for i <= stop {
		name := i - 1
		for j.is(name, "]") {
			name -= 2
		}
		if declared == "" {
			declared = j.signature(head, name)
		}
		comma := j.find(i, stop, ",")
		if j.isWord(name) {
			def.Name, def.Signature = j.text(name), clip(declared+" "+j.signature(name, comma), maxSignature)
			j.define(def, start, comma+1)
		}
		if comma == stop {
			return
		}
		i = j.find(comma+1, stop, "=", ",")
	}
}

// packageDoc leaves out the licence that usually stands in the same place.
func (j java) packageDoc(start int) string {
	if comments := j.commentsBefore(start); len(comments) > 0 && j.is(j.find(start, len(j.tokens), "{"), "") {
		return docText(comments[len(comments)-1:])
	}
	return ""
}

func (j java) importDeclaration(i int) int {
	path, after := j.path(i, ".")
	local := Last(path)
	if j.is(after+1, "*") {
		local = Star
	}
	if path != "" {
		j.imports(Import{Module: path, Local: local})
	}
	return j.find(after, len(j.tokens), ";")
}

func (j java) typeDeclaration(start, head, keyword, end, parent int) int {
	body := j.find(keyword, end, "{")
	kind := Class
	if j.is(keyword, "interface", "enum") {
		kind = Kind(j.text(keyword))
	}
	def := j.define(Def{
		Name: j.text(keyword + 1), Kind: kind, Parent: parent,
		Signature: j.signature(head, body), Doc: j.docBefore(start),
	}, start, j.next(body))
	j.supertypes(def, j.find(keyword, body, "extends", "implements")+1, j.find(keyword, body, "permits"))
	j.nested(func() {
		i, closer := body+1, min(j.closer(body), end)
		if kind == Enum {
			i = j.enumConstants(i, closer, def)
		}
		j.members(i, closer, def)
	})
	return j.next(body)
}

func (j java) enumConstants(i, end, parent int) int {
	for end = j.find(i, end, ";"); i < end; {
		name, stop := j.skipAnnotations(i), j.find(i, end, ",")
		if j.isWord(name) {
			signature := j.signature(name, j.skip(name+1, "("))
			j.define(Def{Name: j.text(name), Kind: Const, Parent: parent, Signature: signature, Doc: j.docBefore(i)}, i, stop)
		}
		i = stop + 1
	}
	return end
}
