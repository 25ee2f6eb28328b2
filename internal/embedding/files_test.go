package embedding

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

func TestInstallKeepsOnlyThePinnedFiles(t *testing.T) {
	served, pinned := map[string]string{vocabularyFile: "words", weightsFile: "numbers"}, pins
	defer func() { pins = pinned }()
	pins = nil
	for _, name := range []string{vocabularyFile, weightsFile} {
		pins = append(pins, pin{name, int64(len(served[name])), fmt.Sprintf("%x", sha256.Sum256([]byte(served[name])))})
	}
	var asked []string
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, name := path.Split(r.URL.Path)
		if asked = append(asked, name); folder != "/mirror/"+Name+"/resolve/"+revision+"/" || served[name] == "" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, served[name])
	}))
	defer hub.Close()
	folder, source, arrived := t.TempDir(), must(FromHub(paths.Env{Vars: []string{"HF_ENDPOINT=" + hub.URL + "/mirror/"}})), int64(0)
	install := func() error { return Install(t.Context(), folder, source, func(bytes int64) { arrived = bytes }) }

	for body, complaint := range map[string]string{"": "HTTP 404", "numb": "SHA-256", "numberz": "SHA-256", "numbers and more": "SHA-256"} {
		served[weightsFile] = body
		if err := install(); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%q gave %v", body, err)
		}
		if left := must(filepath.Glob(filepath.Join(folder, weightsFile+"*"))); len(left) > 0 || !errors.Is(Check(folder), ErrMissing) {
			t.Errorf("%q left %v", body, left)
		}
	}
	served[weightsFile], asked = "numbers", nil
	if err := errors.Join(install(), install(), Check(folder)); err != nil || fmt.Sprint(asked) != "["+weightsFile+"]" || arrived != Bytes() {
		t.Errorf("%v, after asking for %v and %d bytes", err, asked, arrived)
	}
	must(0, os.WriteFile(filepath.Join(folder, vocabularyFile), []byte("wordz"), 0o644))
	if _, err := Open(folder); !errors.Is(err, ErrDamaged) {
		t.Errorf("a changed file gave %v", err)
	}
	if err := errors.Join(install(), Check(folder)); err != nil {
		t.Error(err)
	}
}
