package migrate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/jsonc"
	"github.com/pantheon/pantheon/permissions"
)

const v1, v2 = permissions.V1, permissions.V2

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func config(text string) File { return File{Name: "opencode.jsonc", Data: []byte(text)} }

func agent(name, text string) File {
	return File{Name: ".opencode/agents/" + name + ".md", Agent: "agents/" + name + ".md", Data: []byte(text)}
}

func sample(t failer, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return string(data)
}

func convert(t failer, to permissions.Host, files ...File) Result {
	t.Helper()
	result, err := Convert(to, files...)
	if err != nil {
		t.Fatalf("%v\n%s", err, files[0].Data)
	}
	return result
}

func heal(t failer, files ...File) Result {
	t.Helper()
	result, err := Heal("pantheon", files...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return result
}

func parse(t failer, data []byte) *jsonc.Document {
	t.Helper()
	doc, err := jsonc.Parse(data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	return doc
}

func requireComments(t failer, before, after File) {
	t.Helper()
	was, now := parse(t, before.Data).Comments(), parse(t, after.Data).Comments()
	for _, comments := range [][]string{was, now} {
		for i := range comments {
			comments[i] = strings.TrimSpace(comments[i]) // a // comment takes in the blanks that follow it
		}
		slices.Sort(comments)
	}
	if !slices.Equal(was, now) {
		t.Fatalf("comments %q became %q\n%s\n%s", was, now, before.Data, after.Data)
	}
}

func codes(notes []Note, kinds ...Kind) (found []string) {
	for _, note := range notes {
		if slices.Contains(kinds, note.Kind) {
			found = append(found, note.Code+" "+note.Setting[strings.LastIndex(note.Setting, ".")+1:])
		}
	}
	return found
}
