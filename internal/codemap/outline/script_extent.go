package outline

// Semicolons are optional in JavaScript, so where a thing ends has to be worked out.

// endOfCallable passes <T>(parameters): Result.
func (s script) endOfCallable(i, end int) int {
	i = s.skip(s.skip(i, "<"), "(")
	if s.is(i, ":") {
		return s.endOfType(i+1, end)
	}
	return i
}

// functionValue reports whether the expression at i is a function, and where its body starts.
func (s script) functionValue(i, end int) (int, bool) {
	if s.is(i, "async") && !s.is(i+1, "=>") {
		i++
	}
	switch {
	case i >= end:
		return 0, false
	case s.is(i, "function"):
		return s.endOfCallable(s.find(i, end, "<", "("), end), true
	case s.isWord(i):
		return i + 2, s.is(i+1, "=>")
	}
	parameters := s.skip(i, "<")
	if !s.is(parameters, "(") || !s.is(s.next(parameters), "=>", ":") {
		return 0, false
	}
	return s.find(parameters, end, "=>") + 1, true
}

// endOfType returns the index after the type that starts at i.
func (s script) endOfType(i, end int) int {
	complete := false
	for ; i < end && !s.is(i, ";", ",", "="); i = s.next(i) {
		continues := s.is(i, "|", "&", "?", ":", ".", "=>", "extends")
		if complete && !continues && (s.is(i, "{") || s.token(i).first) {
			break
		}
		operator := s.is(i, "keyof", "typeof", "readonly", "infer", "is", "new", "unique") && !s.is(i-1, ".")
		complete = !continues && !operator
	}
	return min(i, end)
}

// endOfExpression returns the index after the expression, or other statement, that starts at i.
func (s script) endOfExpression(i, end int, commaEnds bool) int {
	complete := false
	for ; i < end && !s.is(i, ";") && (!commaEnds || !s.is(i, ",")); i = s.next(i) {
		t := s.token(i)
		infix := s.is(i, "in", "instanceof", "as", "satisfies", "extends") && !s.is(i-1, ".") && !s.is(i+1, "(", "=", ":")
		opens := t.kind == word && !infix || t.kind == literal && s.src[t.start] != '`' || s.is(i, "@", "++", "--", "!")
		if complete && opens && (t.first || t.kind == word && s.is(i-1, "}")) {
			break
		}
		prefix := s.is(i, "new", "typeof", "await", "keyof") && !s.is(i-1, ".")
		complete = t.kind != punctuation && !infix && !prefix || t.match != 0 || complete && s.is(i, "++", "--", "!")
	}
	return min(i, end)
}
