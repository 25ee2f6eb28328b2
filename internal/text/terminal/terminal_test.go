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

func TestTextIsWrappedOnlyOnATerminal(t *testing.T) {
	long := strings.Repeat("é", 60)
	for text, want := range map[string]string{
		"":                         "",
		long + " 123456789":        long + " 123456789",
		long + " 1234567890 a  b":  long + "\n          1234567890 a  b",
		long + " run `a b c d e`.": long + " run\n          `a b c d e`.",
		long + " a ` b c d e f":    long + " a ` b c d\n          e f",
		long + long + " a\n  b":    long + long + "\n          a\n            b",
	} {
		if got := (&Printer{wrap: true}).Wrapped(10, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := NewPrinter(&strings.Builder{}, false).Wrapped(10, text); got != text {
			t.Errorf("off a terminal, %q became %q", text, got)
		}
	}
}
