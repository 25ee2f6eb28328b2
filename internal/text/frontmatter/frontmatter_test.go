package frontmatter

import (
	"errors"
	"strings"
	"testing"
)

const clean = "---\ndescription: Use when: tests fail\nmcp_tools:\n  s: [a, b]\n  x_*:\n    - c\n---\nBody\n"

func TestFilesAsPeopleSaveThemReadLikeACleanOne(t *testing.T) {
	utf16 := "\xff\xfe"
	for _, c := range []byte(clean) {
		utf16 += string([]byte{c, 0})
	}
	for name, saved := range map[string]struct {
		text  string
		quirk bool
	}{
		"clean": {clean, false}, "BOM": {"\ufeff" + clean, false}, "CRLF": {strings.ReplaceAll(clean, "\n", "\r\n"), false},
		"tabs": {strings.ReplaceAll(clean, "  ", "\t"), true}, "blank line first": {"\n" + clean, true},
		"UTF-16": {utf16, true}, "CR": {strings.ReplaceAll(clean, "\n", "\r"), true},
	} {
		doc, err := Parse([]byte(saved.text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := `{"description":"Use when: tests fail","mcp_tools":{"s":["a","b"],"x_*":["c"]}}`
		if doc.Fields.JSON() != want || strings.TrimSpace(doc.Body) != "Body" || (doc.Quirk != nil) != saved.quirk {
			t.Errorf("%s: %s, body %q, quirk %v", name, doc.Fields.JSON(), doc.Body, doc.Quirk)
		}
	}
}

func TestLinesAreTheFiles(t *testing.T) {
	doc, _ := Parse([]byte(clean))
	if line := doc.Fields.Get("mcp_tools", "x_*").Items()[0].Line(); line != 6 || doc.BodyLine != 8 {
		t.Errorf("element on line %d, body on %d", line, doc.BodyLine)
	}
}

func TestBrokenYAMLIsRefusedByLine(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x]\n"
	for _, name := range "bcdefg" {
		bomb += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 10) + "]\n"
	}
	for yaml, line := range map[string]int{
		"a: 1\na: 2\n": 3, "a: b: c\np:\n  *: deny\n": 4, "a: 1\nb: [x\n": 3, "steps: 25\nb:\n  c: x\n    d: y\n": 4,
		"a: " + strings.Repeat("[", 9999) + "\n": 2, "- a\n": 2, bomb: 2,
	} {
		var refusal *Error
		if _, err := Parse([]byte("---\n" + yaml + "---\n")); !errors.As(err, &refusal) || refusal.Line != line {
			t.Errorf("%.30q: %v, want line %d", yaml, err, line)
		}
	}
}

func TestSetTouchesOnlyItsKey(t *testing.T) {
	doc, _ := Parse([]byte("---\r\n# top\r\na:\r\n- 1\r\n\r\n# about b\r\nb: 2 # two\r\n---\r\nBody"))
	if err := errors.Join(doc.Set("a", ""), doc.Set("mode", "mode: all")); err != nil {
		t.Fatal(err)
	}
	if got := string(doc.Bytes()); got != "---\r\n# top\r\n\r\n# about b\r\nb: 2 # two\r\nmode: all\r\n---\r\nBody" {
		t.Errorf("got %q", got)
	}
	doc, _ = Parse([]byte("---\n{a: 1, b: 2}\n---\n"))
	if err := doc.Set("a", ""); err == nil {
		t.Error("removing a also removed b")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("---\na: &x {b: 1}\nc:\n  <<: *x\n? d\n: !!str 1\n---")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse([]byte(text))
		if err != nil {
			return
		}
		if doc.Set("mode", "mode: all") == nil && doc.Fields.Get("mode").Text() != "all" {
			t.Fatalf("edited into %q", doc.Bytes())
		}
	})
}
