// Package channels_test installs Pantheon in each way that users do, from the release
// that `.ci/run cross` has built in the folder PANTHEON_TEST_DIST, served on loopback.
package channels_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pantheon/pantheon/internal/opencode/hostrun"
	"github.com/pantheon/pantheon/internal/opencode/hostrun/hosttest"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/permissions"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// newcomer has a clean home outside the checkout, and on PATH a few programs but no Go.
type newcomer struct {
	paths.Env
	t                       *testing.T
	dist, checkout, version string
}

func arrive(t *testing.T) *newcomer {
	dist := os.Getenv("PANTHEON_TEST_DIST")
	if dist == "" {
		t.Skip("needs a release: run `.ci/run channels`")
	}
	t.Parallel()
	checkout, err := filepath.Abs("../..")
	must(t, err)
	tools := t.TempDir()
	for name := range strings.FieldsSeq("awk bash cat chmod cp curl cut git grep gzip mkdir mktemp mv node npm npx od rm sed sh sha256sum shasum tar tr uname") {
		if program, err := exec.LookPath(name); err == nil {
			must(t, os.Symlink(program, filepath.Join(tools, name)))
		}
	}
	version := "v" + gjson.Get(read(t, filepath.Join(dist, "metadata.json")), "version").String()
	return &newcomer{hosttest.Scratch(t).With("PATH=" + tools), t, dist, checkout, version}
}

func (n *newcomer) prependPath(dir string) {
	n.Env = n.With("PATH=" + n.Abs(dir) + ":" + n.Get("PATH"))
}

// shell runs a line as the user would type it, and wants that exit code.
func (n *newcomer) shell(code int, line string) string {
	n.t.Helper()
	cmd := exec.CommandContext(n.t.Context(), "/bin/sh", "-c", line)
	cmd.Dir, cmd.Env = n.Dir, n.Vars
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		n.t.Fatalf("%s: %v, want exit code %d\n%s", line, err, code, output)
	}
	return string(output)
}

// callsATool has a real host, with what is installed, find a memory that the command line stored.
func (n *newcomer) callsATool(host permissions.Host) {
	t := n.t
	n.shell(0, "~/.local/bin/pantheon memory store Orders ship on Tuesday")
	hermes, err := hosttest.Probe(t, hosttest.Host(t, host), n.Env).Converse(t.Context(), "hermes")
	must(t, err)
	result, err := hermes.Call(t.Context(), "pantheon-memory", "memory_search", map[string]string{"query": "orders"})
	if must(t, err); result.Outcome != hostrun.Succeeded || !strings.Contains(result.Output, "Tuesday") {
		t.Errorf("%s gave %+v", host, result)
	}
	must(t, hermes.End(t.Context()))
}

func (n *newcomer) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	n.t.Cleanup(server.Close)
	return server.URL
}

// serveReleases lays dist out as GitHub does. With spoil, each archive has a byte more.
func (n *newcomer) serveReleases(spoil bool) {
	n.Env = n.With("PANTHEON_RELEASES=" + n.serve(func(w http.ResponseWriter, r *http.Request) {
		folder, name := path.Split(r.URL.Path)
		data, err := os.ReadFile(filepath.Join(n.dist, name))
		if err != nil || folder != "/latest/download/" && folder != "/download/"+n.version+"/" {
			http.NotFound(w, r)
			return
		}
		if spoil && name != "checksums.txt" {
			data = append(data, 0)
		}
		_, _ = w.Write(data)
	}))
}

// serveRegistry answers npm for the seven tarballs.
func (n *newcomer) serveRegistry() {
	t, documents := n.t, map[string][]byte{}
	address := n.serve(func(w http.ResponseWriter, r *http.Request) {
		if documents[r.URL.Path] == nil {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(documents[r.URL.Path])
	})
	launcher, err := filepath.Glob(filepath.Join(n.dist, "npm", "*.tgz"))
	platforms, errPlatforms := filepath.Glob(filepath.Join(n.dist, "npm", "platforms", "*.tgz"))
	if must(t, errors.Join(err, errPlatforms)); len(launcher) != 1 || len(platforms) != 6 {
		t.Fatalf("the tarballs are %q and %q", launcher, platforms)
	}
	for _, file := range append(platforms, launcher...) {
		tarball, at := []byte(read(t, file)), "/"+filepath.Base(file)
		manifest, sum := manifestIn(t, tarball), sha512.Sum512(tarball)
		if gjson.GetBytes(manifest, "scripts").Exists() {
			t.Errorf("%s has an install script", file)
		}
		manifest, err := sjson.SetBytes(manifest, "dist", map[string]string{"tarball": address + at, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])})
		must(t, err)
		name, version := gjson.GetBytes(manifest, "name").String(), gjson.GetBytes(manifest, "version").String()
		documents[at] = tarball
		documents["/"+name], err = json.Marshal(map[string]any{"name": name, "dist-tags": map[string]string{"latest": version}, "versions": map[string]json.RawMessage{version: manifest}})
		must(t, err)
	}
	n.Env = n.With("npm_config_registry="+address, "npm_config_prefix="+n.Abs("~/npm"), "npm_config_audit=false", "npm_config_update_notifier=false")
}

func manifestIn(t *testing.T, tarball []byte) []byte {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	must(t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if must(t, err); header.Name == "package/package.json" {
			manifest, err := io.ReadAll(archive)
			must(t, err)
			return manifest
		}
	}
}
