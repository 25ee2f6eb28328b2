package codemap

import (
	"strings"

	"github.com/pantheon/pantheon/internal/codemap/link"
	"github.com/pantheon/pantheon/internal/codemap/outline"
	"github.com/pantheon/pantheon/internal/text/words"
)

// The first letter of an indexed term says what part it plays in its file.
const (
	wholeName = 'x' // a definition's name, squashed
	nameWord  = 'n'
	textWord  = 't' // of a signature, a doc comment or the path
	mention   = 'm' // a name that the file refers to, squashed
)

// termSet lists a file's terms once each. One serves many files in turn.
type termSet struct {
	seen map[string]uint8 // the roles in which a spelling was listed
	list []byte
}

func newTermSet() *termSet { return &termSet{seen: map[string]uint8{}} }

func (t *termSet) add(role byte, text string) {
	bit := uint8(1) << strings.IndexByte("xntm", role)
	if roles := t.seen[text]; roles&bit == 0 {
		t.seen[text] = roles | bit
		t.list = append(append(append(t.list, role), words.Squash(text)...), ' ')
	}
}

func (t *termSet) of(path string, language outline.Language, file *outline.File) string {
	clear(t.seen)
	t.list = t.list[:0]
	for _, word := range words.Split(path) {
		t.add(textWord, word)
	}
	for _, def := range file.Defs {
		t.add(wholeName, def.Name)
		t.add(wholeName, def.Short())
		for _, word := range words.Split(def.Name) {
			t.add(nameWord, word)
		}
		for _, text := range []string{def.Signature, def.Doc} {
			for _, word := range words.Split(text) {
				t.add(textWord, word)
			}
		}
	}
	for _, name := range link.Mentions(language, file) {
		t.add(mention, name)
	}
	return string(t.list)
}
