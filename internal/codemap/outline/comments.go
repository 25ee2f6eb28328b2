package outline

import "strings"

type comment struct {
	text     string
	ownLine  bool // no code precedes it on its line
	detached bool // a blank line follows it
}

// commentsBefore lists the comments between a token and the one before it.
func (r *reader) commentsBefore(i int) []comment {
	if i >= len(r.tokens) {
		return nil
	}
	l := lexer{dialect: r.dialect, src: r.src[:r.token(i).start], pos: int(r.token(i - 1).end)}
	r.spend(len(l.src) - l.pos)
	var found []comment
	for newlines := 0; l.pos < len(l.src); {
		if start := l.pos; l.skipComment() {
			found = append(found, comment{text: l.src[start:l.pos], ownLine: i == 0 || newlines > 0})
			newlines = 0
			continue
		}
		if l.at("\n") {
			if newlines++; newlines > 1 && len(found) > 0 {
				found[len(found)-1].detached = true
			}
		}
		l.pos++
	}
	return found
}

// docBefore is the /** block */ before a token, else the comment lines right above it.
func (r *reader) docBefore(i int) string {
	comments := r.commentsBefore(i)
	from := len(comments)
	for ; from > 0; from-- {
		c := comments[from-1]
		// A block that opens the file and stands apart is about the file.
		if strings.HasPrefix(c.text, "/**") && (i > 0 || !c.detached) {
			return docText(comments[from-1 : from])
		}
		if c.detached || !c.ownLine || strings.HasPrefix(c.text, "#!") {
			break
		}
	}
	return docText(comments[from:])
}

// docText joins comments without their markers.
func docText(comments []comment) string {
	var lines []string
	for _, c := range comments {
		text, block := strings.CutPrefix(c.text, "/*")
		if block {
			text = strings.TrimRight(strings.TrimSuffix(text, "*/"), "*")
		}
		markers := "/!#"
		if block {
			markers = "*!"
		}
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimPrefix(strings.TrimLeft(strings.TrimSpace(line), markers), " "))
		}
	}
	return clip(strings.TrimSpace(strings.Join(lines, "\n")), maxDoc)
}

// dedent removes the indentation that a docstring's later lines share.
func dedent(text string) string {
	lines := strings.Split(text, "\n")
	margin := len(text)
	for _, line := range lines[1:] {
		if strings.TrimSpace(line) != "" {
			margin = min(margin, len(line)-len(strings.TrimLeft(line, " \t")))
		}
	}
	for i, line := range lines {
		if i > 0 {
			line = line[min(margin, len(line)):]
		}
		lines[i] = strings.TrimRight(line, " \t\r")
	}
	return clip(strings.TrimSpace(strings.Join(lines, "\n")), maxDoc)
}
