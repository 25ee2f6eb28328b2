package install

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
)

// File is a whole file that Pantheon installs.
type File struct {
	Path string
	Data []byte // nil keeps one that is installed as it is
	Mode fs.FileMode
	// Noun counts it in the output: agent, skill, plugin or file. With "" it is not counted.
	Noun string
	// Force replaces a file of the user's.
	Force bool
}

type fileRecord struct {
	Owner  string `json:"owner"`
	Digest string `json:"digest"`
	Noun   string `json:"kind,omitempty"`
	// Replaced identifies, among the backups, a file of the user's that was there.
	Replaced string `json:"replaced,omitempty"`
}

// textDigest does not see line ends, which a checkout may change.
func textDigest(data []byte) string {
	const length = 16
	if data == nil {
		return ""
	}
	return planning.Digest(append([]byte{}, withLF(data)...))[:length]
}

func withLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

func sameText(a, b []byte) bool {
	return planning.SameFile(a, b) || a != nil && b != nil && bytes.Equal(withLF(a), withLF(b))
}

// isUntouched reports whether a file is one of ours, as we wrote it.
func (w *Workspace) isUntouched(path string) bool {
	record, ours := w.Lock.Files[planning.Rel(w.Scope, path)]
	data, err := w.Read(path)
	return ours && err == nil && textDigest(data) == record.Digest
}

// SyncFiles makes these the files of an owner, and removes its others.
// A file that the user wrote or edited is kept and reported.
func (w *Workspace) SyncFiles(owner string, files []File) error {
	wanted := map[string]bool{}
	for _, file := range files {
		wanted[planning.Rel(w.Scope, file.Path)] = true
		if err := w.putFile(owner, file); err != nil {
			return err
		}
	}
	for _, rel := range slices.Sorted(maps.Keys(w.Lock.Files)) {
		if w.Lock.Files[rel].Owner == owner && !wanted[rel] {
			if err := w.removeFile(rel); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workspace) putFile(owner string, file File) error {
	rel := planning.Rel(w.Scope, file.Path)
	record, ours := w.Lock.Files[rel]
	old, err := w.Read(file.Path)
	if err != nil || file.Data == nil {
		return err
	}
	verb := ""
	switch {
	case old == nil:
		verb = "added"
	case ours && record.Owner != owner:
		w.Report(keptFile(file.Path, "belongs to "+record.Owner+", so it is kept", ""))
		return nil
	case sameText(old, file.Data):
	case w.isUntouched(file.Path):
		verb = "updated"
	case file.Force:
		verb, record.Replaced = "replaced", textDigest(old)
	case !ours:
		w.Report(keptFile(file.Path, "is yours, so it is kept", "To get Pantheon's, remove it and install again."))
		return nil
	default:
		if record.Digest != textDigest(file.Data) {
			w.Report(keptFile(file.Path, "has your edits, so it is not updated", "To get the new text, remove it and install again."))
		}
		return nil
	}
	w.Lock.Files[rel] = fileRecord{owner, textDigest(file.Data), file.Noun, record.Replaced}
	if verb == "" {
		return nil
	}
	planning.Count(w.Plan, verb, file.Noun)
	return w.WriteMode(file.Path, file.Data, cmp.Or(file.Mode, 0o644), cmp.Or(file.Noun, owner))
}

func keptFile(path, message, fix string) finding.Finding {
	return finding.FileKept.At(path, 0, message).WithFix(fix)
}

func (w *Workspace) removeFile(rel string) error {
	path, record := planning.Abs(w.Scope, rel), w.Lock.Files[rel]
	untouched := w.isUntouched(path)
	delete(w.Lock.Files, rel)
	data, err := w.Read(path)
	if err != nil || data == nil {
		return err
	}
	if !untouched {
		w.Report(keptFile(path, "has your edits, so it is kept", ""))
		return nil
	}
	former := w.fromBackups(path, record.Replaced, func(old []byte) bool { return textDigest(old) == record.Replaced })
	switch _, notLink := os.Readlink(path); {
	case former != nil:
		planning.Count(w.Plan, "restored", record.Noun)
	case notLink == nil:
		w.Report(keptFile(path, "is a link of yours, so it is kept", ""))
		return nil
	default:
		planning.Count(w.Plan, "removed", record.Noun)
	}
	return w.Write(path, former, cmp.Or(record.Noun, record.Owner))
}

// fromBackups is the newest saved version of a file that holds what --force replaced, or nil.
func (w *Workspace) fromBackups(path, replaced string, holds func([]byte) bool) []byte {
	if replaced == "" {
		return nil
	}
	old := planning.Saved(w.Scope.Env, path, holds)
	if old == nil {
		w.Report(finding.NoBackup.At(path, 0, "what --force replaced here is in no backup on this machine, so it cannot be brought back"))
	}
	return old
}
