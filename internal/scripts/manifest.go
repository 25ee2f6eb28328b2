// Package scripts knows what code-mode's scripts declare, and which of them a
// manifest approves. It runs nothing: the server and the model of access both ask it.
package scripts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

// ManifestName is the file in a folder of scripts that approves them.
const ManifestName = "manifest.json"

// MaxBytes is the size of the largest script.
const MaxBytes = 4 << 20

// Folders are where a project's scripts may lie, from its root. The first that holds a script hides the other.
func Folders() []string { return []string{".opencode/" + GlobalFolder, GlobalFolder} }

// GlobalFolder lies in the data folder, and serves a project that has no script of its own.
const GlobalFolder = ".pantheon/code-mode"

// IsName reports whether a file of that name in a folder is a script.
func IsName(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return !strings.HasPrefix(name, ".") && !strings.ContainsAny(name, "/\\\x00") && filepath.IsLocal(name) && (extension == ".sh" || extension == ".py")
}

// Manifest is a folder's approvals.
type Manifest struct {
	Exists  bool
	Digests map[string]string
	others  map[string]json.RawMessage // members that we do not know, and keep
}

// Digest is what a manifest holds of a script.
func Digest(source []byte) string {
	sum := sha256.Sum256(source)
	return hex.EncodeToString(sum[:])
}

// ApprovedText is the script with the line ends that were approved, which a checkout
// may have changed. Only that text runs. It is nil when anything else differs.
func (m Manifest) ApprovedText(name string, source []byte) []byte {
	for _, text := range [][]byte{source, textfile.WithLF(source), textfile.WithCRLF(source)} {
		if strings.EqualFold(m.Digests[name], Digest(text)) {
			return append([]byte{}, text...)
		}
	}
	return nil
}

// ParseManifest reads a manifest's text, decoded.
func ParseManifest(text []byte) (Manifest, error) {
	m := Manifest{Exists: true}
	err := json.Unmarshal(text, &m.others)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return m, fmt.Errorf("line %d is not valid JSON (%w)", 1+strings.Count(string(text[:syntax.Offset]), "\n"), err)
	}
	var version float64
	if err != nil || json.Unmarshal(m.others["version"], &version) != nil || version != 1 {
		return m, errors.New(`it is not an object with "version": 1`)
	}
	if json.Unmarshal(m.others["scripts"], &m.Digests) != nil || m.Digests == nil {
		return m, errors.New(`"scripts" is not an object of names and digests`)
	}
	for name, text := range m.Digests {
		if sum, err := hex.DecodeString(text); err != nil || len(sum) != sha256.Size {
			return m, fmt.Errorf("the digest of %.100q is not 64 hex digits", name)
		}
	}
	delete(m.others, "version")
	delete(m.others, "scripts")
	return m, nil
}

// Encode writes what the Python server wrote, so that a committed manifest does not churn.
func (m Manifest) Encode() []byte {
	indented := func(value any) []byte {
		text, _ := json.MarshalIndent(value, "  ", "  ") // strings and checked JSON always encode
		return text
	}
	text := fmt.Appendf(nil, "{\n  \"version\": 1,\n  \"scripts\": %s", indented(m.Digests))
	for _, name := range slices.Sorted(maps.Keys(m.others)) {
		text = fmt.Appendf(text, ",\n  %s: %s", indented(name), indented(m.others[name]))
	}
	return append(text, "\n}\n"...)
}

// Script is one that its manifest approves.
type Script struct {
	Name, Digest string
	Frontmatter
}

// Approved lists, by name, the scripts in dir that the server would run. read may give the
// files of a revision; for a missing one it returns nil or fs.ErrNotExist.
func Approved(dir string, requireSandbox bool, read func(path string) ([]byte, error)) (approved []Script, err error) {
	text, err := read(filepath.Join(dir, ManifestName))
	if errors.Is(err, fs.ErrNotExist) || err == nil && text == nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m, err := ParseManifest(textfile.Decode(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, ManifestName), err)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Digests)) {
		if !IsName(name) {
			continue
		}
		source, err := read(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if text := m.ApprovedText(name, source); source != nil && text != nil {
			if front := Read(text); front.Doubt == nil && (front.Sandbox != nil || !requireSandbox) {
				approved = append(approved, Script{name, Digest(text), front})
			}
		}
	}
	return approved, nil
}
