package codemode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/pantheon/pantheon/internal/scripts"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const maxManifestBytes = 4 << 20

func stateOf(m scripts.Manifest, name string, source []byte) State {
	switch _, listed := m.Digests[name]; {
	case !listed:
		return Unapproved
	case m.ApprovedText(name, source) != nil:
		return Approved
	}
	return Changed
}

func (f Folder) readManifest() (scripts.Manifest, error) {
	path := filepath.Join(f.Dir, scripts.ManifestName)
	text, err := textfile.Read(path, maxManifestBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return scripts.Manifest{Digests: map[string]string{}}, nil
	}
	var m scripts.Manifest
	if err == nil {
		m, err = scripts.ParseManifest(text)
	}
	if err != nil {
		return m, refuse(statusCorruptData, "%s: %s; mend it, or delete it and approve the scripts again",
			f.shown(scripts.ManifestName), strings.ReplaceAll(err.Error(), path, "it"))
	}
	return m, nil
}

// Approve records the scripts' present digests: all of them, or none.
func (f Folder) Approve(names []string, dryRun bool) ([]Script, error) {
	return f.edit(names, dryRun, func(m scripts.Manifest, name string) error {
		source, err := f.read(name)
		if err == nil {
			_, err = f.checkLimits(name, scripts.Read(source))
		}
		if err == nil && stateOf(m, name, source) != Approved {
			m.Digests[name] = scripts.Digest(source)
		}
		return err
	})
}

// Revoke takes the scripts out of the manifest: all of them, or none.
func (f Folder) Revoke(names []string, dryRun bool) ([]Script, error) {
	return f.edit(names, dryRun, func(m scripts.Manifest, name string) error {
		if _, listed := m.Digests[name]; !listed && !slices.Contains(scriptNames(f.Dir), name) {
			return refuse(statusInvalidInput, "%s does not name %.100q%s", f.shown(scripts.ManifestName), name,
				suggest.Hint(name, slices.Sorted(maps.Keys(m.Digests))))
		}
		delete(m.Digests, name)
		return nil
	})
}

func (f Folder) edit(names []string, dryRun bool, change func(m scripts.Manifest, name string) error) ([]Script, error) {
	if !dryRun {
		defer f.lock()()
	}
	m, err := f.readManifest()
	if err != nil {
		return nil, err
	}
	before := maps.Clone(m.Digests)
	listed := []Script{}
	for _, name := range names {
		if err := change(m, name); err != nil {
			return nil, err
		}
		script := f.describe(name, m)
		if script.State == Unusable {
			script = Script{Name: name, State: Unapproved}
		}
		listed = append(listed, script)
	}
	if maps.Equal(before, m.Digests) {
		return listed, nil
	}
	if err := f.checkLinks(scripts.ManifestName); err != nil || dryRun {
		return listed, err
	}
	path := filepath.Join(f.Dir, scripts.ManifestName)
	if err := atomicfile.Write(path, m.Encode(), 0o644); err != nil {
		return nil, refuse(statusUnavailable, "%s", strings.ReplaceAll(err.Error(), path, f.shown(scripts.ManifestName)))
	}
	return listed, nil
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

// runnable is a script's approved text, with what it declares.
type runnable struct {
	source []byte
	scripts.Frontmatter
	asked *confinement // nil for an open script
}

// approved returns a script if it may run with these arguments.
func (f Folder) approved(name string, args []string) (runnable, error) {
	source, err := f.read(name)
	if err != nil {
		return runnable{}, err
	}
	m, err := f.readManifest()
	if text := m.ApprovedText(name, source); text != nil {
		source = text
	}
	front := scripts.Read(source)
	asked, refused := f.checkLimits(name, front)
	if err := cmp.Or(refused, checkArguments(name, front, args)); err != nil {
		return runnable{}, err
	}
	remedy := fmt.Sprintf("a person must read it and run `pantheon script approve %s`", name)
	switch state := stateOf(m, name, source); {
	case err != nil:
	case !m.Exists:
		err = refuse(statusInvalidState, "%s is not approved (its folder has no %s); %s", f.shown(name), scripts.ManifestName, remedy)
	case state == Unapproved:
		err = refuse(statusConflict, "%s is not approved; %s", f.shown(name), remedy)
	case state == Changed:
		err = refuse(statusCorruptData, "%s has changed since it was approved; %s", f.shown(name), remedy)
	}
	return runnable{source, front, asked}, err
}

// Check says why a script would not run, or returns nil.
func (f Folder) Check(name string) error {
	_, err := f.approved(name, nil)
	return err
}
