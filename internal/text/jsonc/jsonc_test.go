package jsonc

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pantheon/pantheon/internal/text/jsonc/jsonctest"
)

// The tests' small documents are then read piecemeal too.
func init() { eagerSize = 24 }

func parse(t interface{ Fatalf(string, ...any) }, text string) *Document {
	doc, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return doc
}

func TestErrorsNameLineAndColumn(t *testing.T) {
	for text, want := range map[string]string{
		`{"model":`:                   "line 1, column 10: the file ends too soon",
		"{\r\n \"é\": 1 \"b\": 2}":    "line 2, column 9: invalid character",
		"{,}":                         "line 1, column 2: unexpected ','",
		"{} /* open":                  "line 1, column 4",
		"\xff\xfe{\x00}\x00":          "UTF-16",
		strings.Repeat("[", 1_000_00): "deeper than the limit",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", text, err, want)
		}
	}
}

func TestReadsAsJavaScriptDoes(t *testing.T) {
	root := parse(t, "\ufeff// \"a\": 0\r{\"a\":1,\"x.*\":{env:X},\r\"a\":2,}// end").Root
	members := root.Members()
	if len(members) != 2 || members[0].Value.Float() != 2 || members[0].Line() != 3 || root.Get("x.*").Kind() != Placeholder {
		t.Errorf("read as %s", root.JSON())
	}
}

func TestAdditionsFollowTheFile(t *testing.T) {
	for before, want := range map[string]string{
		"{}":                              "{\n  \"k\": {\n    \"c\": [\"<&>\"]\n  }\n}",
		"{\r\n\t\"a\": 1 // mine\r\n}":    "{\r\n\t\"a\": 1, // mine\r\n\t\"k\": {\r\n\t\t\"c\": [\"<&>\"]\r\n\t}\r\n}",
		"{\n    \"a\": 1,\n    // end\n}": "{\n    \"a\": 1,\n    \"k\": {\n        \"c\": [\"<&>\"]\n    },\n    // end\n}",
	} {
		doc := parse(t, before)
		doc.Root.Set("k", NewObject(Member("c", NewStrings("<&>"))))
		if got := string(doc.Bytes()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMovedMemberKeepsItsCommentsAndIsReindented(t *testing.T) {
	doc := parse(t, "{\n  // about a\n  \"a\": {\n    \"x\": 1\n  }, // after\n  \"b\": {}\n}")
	doc.Root.Get("b").Append(doc.Root.Detach(doc.Root.Member("a")))
	want := "{\n  \"b\": {\n    // about a\n    \"a\": {\n      \"x\": 1\n    } // after\n  }\n}"
	if got := string(doc.Bytes()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRemovingAnInsertionGivesTheBytesBack(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		text := jsonctest.Document(t, jsonctest.AnyObject(t, 2))
		doc := parse(t, text)
		closing, wasClosed := doc.Root.Closing()
		index := rapid.IntRange(0, doc.Root.Len()).Draw(t, "index")
		doc.Root.Insert(index, Member("new", FromJSON(rapid.SampledFrom([]string{`1`, `{"a":[1]}`}).Draw(t, "value"))))

		doc = parse(t, string(doc.Bytes()))
		doc.Root.Remove(doc.Root.Items()[index])
		if wasClosed {
			doc.Root.Reclose(closing)
		}
		if got := string(doc.Bytes()); got != text {
			t.Fatalf("got %q, want %q", got, text)
		}
	})
}

func TestRemovalKeepsCommentsAndReinsertionUndoesIt(t *testing.T) {
	jsonctest.Check(t, func(t *rapid.T) {
		text := jsonctest.Document(t, jsonctest.AnyObject(t, 2))
		doc := parse(t, text)
		if doc.Root.Len() < 2 {
			return
		}
		comments := doc.Comments()
		index := rapid.IntRange(0, doc.Root.Len()-1).Draw(t, "index")
		source := doc.Root.Items()[index].Source()
		doc.Root.Remove(doc.Root.Items()[index])
		doc = parse(t, string(doc.Bytes()))
		if !slices.Equal(doc.Comments(), comments) {
			t.Fatalf("comments lost: %q", doc.Bytes())
		}
		if _, err := doc.Root.Reinsert(index, source); err != nil || string(doc.Bytes()) != text {
			t.Fatalf("got %q, want %q (%v)", doc.Bytes(), text, err)
		}
	})
}

func FuzzParseAndEdit(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{"b":null},],/*c*/}`, "// x\r{}", `{"a":{env:X}}`, "[1,,]", "/", `"\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse([]byte(text))
		if err != nil {
			return
		}
		if got := string(doc.Bytes()); got != text {
			t.Fatalf("written back as %q", got)
		}
		if doc.Root.Kind() != Object {
			return
		}
		doc.Root.Set("k", NewStrings("v"))
		if doc.Root.Len() > 1 {
			doc.Root.Remove(doc.Root.Items()[0])
		}
		if again := parse(t, string(doc.Bytes())).Root.JSON(); again != doc.Root.JSON() || !json.Valid([]byte(again)) {
			t.Fatalf("edited into %q", doc.Bytes())
		}
	})
}
