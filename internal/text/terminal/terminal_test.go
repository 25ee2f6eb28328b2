package terminal

import (
	"strings"
	"testing"
)

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	p := NewPrinter(&out, false)
	p.Printf("%-4s|%s|%03d\n", Painted{Red, "a"}, "\x1b[2J\rb\u009b", 7)
	p.Table([][]string{{"a\nb", "c"}, {"d", "e"}})
	want := "a   |\\x1b[2J\\rb\\u009b|007\na\\nb  c\nd     e\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
