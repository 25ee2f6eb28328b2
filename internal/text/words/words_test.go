package words

import (
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"parseHTTPRequest": "parse HTTP Request", "base64URL": "base64 URL", "URLs": "URLs", "URLsFor": "URLs For",
		"snake_case, déjàVu": "snake case déjà Vu", "--": "",
	} {
		var got []string
		for at, word := range Split(text) {
			got = append(got, text[at:at+len(word)])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q", text, got)
		}
	}
}
