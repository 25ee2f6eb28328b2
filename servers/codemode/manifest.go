package codemode

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	manifestName     = "manifest.json"
	maxManifestBytes = 4 << 20
)

type manifest struct {
	exists  bool
	digests map[string]string
	others  map[string]json.RawMessage // members that we do not know, and keep
}

func digest(source []byte) string {
	sum := sha256.Sum256(source)
	return hex.EncodeToString(sum[:])
}

func (m manifest) state(name string, source []byte) State {
	switch _, listed := m.digests[name]; {
	case !listed:
		return Unapproved
	case m.approvedText(name, source) != nil:
		return Approved
	}
	return Changed
}

// approvedText is the script with the line ends that were approved, which a checkout
// may have changed. Only that text runs. It is nil when anything else differs.
func (m manifest) approvedText(name string, source []byte) []byte {
	for _, text := range [][]byte{source, textfile.WithLF(source), textfile.WithCRLF(source)} {
		if strings.EqualFold(m.digests[name], digest(text)) {
			return append([]byte{}, text...)
		}
	}
	return nil
}

func (f Folder) readManifest() (manifest, error) {
	path := filepath.Join(f.Dir, manifestName)
	text, err := textfile.Read(path, maxManifestBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest{digests: map[string]string{}}, nil
	}
	var m manifest
	if err == nil {
		m, err = parseManifest(text)
	}
	if err != nil {
		return m, refuse(statusCorruptData, "%s: %s; mend it, or delete it and approve the scripts again",
			f.shown(manifestName), strings.ReplaceAll(err.Error(), path, "it"))
	}
	return m, nil
}

func parseManifest(text []byte) (manifest, error) {
	m := manifest{exists: true}
	err := json.Unmarshal(text, &m.others)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return m, fmt.Errorf("line %d is not valid JSON (%w)", 1+strings.Count(string(text[:syntax.Offset]), "\n"), err)
	}
	var version float64
	if err != nil || json.Unmarshal(m.others["version"], &version) != nil || version != 1 {
		return m, errors.New(`it is not an object with "version": 1`)
	}
	if json.Unmarshal(m.others["scripts"], &m.digests) != nil || m.digests == nil {
		return m, errors.New(`"scripts" is not an object of names and digests`)
	}
	for name, text := range m.digests {
		if sum, err := hex.DecodeString(text); err != nil || len(sum) != sha256.Size {
			return m, fmt.Errorf("the digest of %.100q is not 64 hex digits", name)
		}
	}
	delete(m.others, "version")
	delete(m.others, "scripts")
	return m, nil
}

// encode writes what the Python server wrote, so that a committed manifest does not churn.
func (m manifest) encode() []byte {
	indented := func(value any) []byte {
		text, _ := json.MarshalIndent(value, "  ", "  ") // strings and checked JSON always encode
		return text
	}
	text := fmt.Appendf(nil, "{\n  \"version\": 1,\n  \"scripts\": %s", indented(m.digests))
	for _, name := range slices.Sorted(maps.Keys(m.others)) {
		text = fmt.Appendf(text, ",\n  %s: %s", indented(name), indented(m.others[name]))
	}
	return append(text, "\n}\n"...)
}

// Approve records the scripts' present digests: all of them, or none.
func (f Folder) Approve(names []string, dryRun bool) ([]Script, error) {
	return f.edit(names, dryRun, func(m manifest, name string) error {
		source, err := f.read(name)
		if err == nil && m.state(name, source) != Approved {
			m.digests[name] = digest(source)
		}
		return err
	})
}

// Revoke takes the scripts out of the manifest: all of them, or none.
func (f Folder) Revoke(names []string, dryRun bool) ([]Script, error) {
	return f.edit(names, dryRun, func(m manifest, name string) error {
		if _, listed := m.digests[name]; !listed && !slices.Contains(scriptNames(f.Dir), name) {
			return refuse(statusInvalidInput, "%s does not name %.100q%s", f.shown(manifestName), name,
				suggest.Hint(name, slices.Sorted(maps.Keys(m.digests))))
		}
		delete(m.digests, name)
		return nil
	})
}

func (f Folder) edit(names []string, dryRun bool, change func(m manifest, name string) error) ([]Script, error) {
	if !dryRun {
		defer f.lock()()
	}
	m, err := f.readManifest()
	if err != nil {
		return nil, err
	}
	before := maps.Clone(m.digests)
	scripts := []Script{}
	for _, name := range names {
		if err := change(m, name); err != nil {
			return nil, err
		}
		script := f.describe(name, m)
		if script.State == Unusable {
			script = Script{Name: name, State: Unapproved}
		}
		scripts = append(scripts, script)
	}
	if maps.Equal(before, m.digests) {
		return scripts, nil
	}
	if err := f.checkLinks(manifestName); err != nil || dryRun {
		return scripts, err
	}
	path := filepath.Join(f.Dir, manifestName)
	if err := atomicfile.Write(path, m.encode(), 0o644); err != nil {
		return nil, refuse(statusUnavailable, "%s", strings.ReplaceAll(err.Error(), path, f.shown(manifestName)))
	}
	return scripts, nil
}

// lock keeps one edit from undoing another. It lives in the state folder, so
// that projects stay clean; a user with no such folder edits without it.
func (f Folder) lock() (unlock func()) {
	state, err := f.call.Env.State()
	if err != nil || os.MkdirAll(state, 0o700) != nil {
		return func() {}
	}
	lock := flock.New(filepath.Join(state, "scripts.lock"))
	_ = lock.Lock()
	return func() { _ = lock.Close() }
}

// approved returns a script's bytes if it may run with these arguments.
func (f Folder) approved(name string, args []string) ([]byte, frontmatter, error) {
	source, err := f.read(name)
	if err != nil {
		return nil, frontmatter{}, err
	}
	m, err := f.readManifest()
	if text := m.approvedText(name, source); text != nil {
		source = text
	}
	front := readFrontmatter(source)
	if err := front.allows(name, args); err != nil {
		return nil, front, err
	}
	remedy := fmt.Sprintf("a person must read it and run `pantheon script approve %s`", name)
	switch state := m.state(name, source); {
	case err != nil:
	case !m.exists:
		err = refuse(statusInvalidState, "%s is not approved (its folder has no %s); %s", f.shown(name), manifestName, remedy)
	case state == Unapproved:
		err = refuse(statusConflict, "%s is not approved; %s", f.shown(name), remedy)
	case state == Changed:
		err = refuse(statusCorruptData, "%s has changed since it was approved; %s", f.shown(name), remedy)
	}
	return source, front, err
}

// Check says why a script would not run, or returns nil.
func (f Folder) Check(name string) error {
	_, _, err := f.approved(name, nil)
	return err
}
