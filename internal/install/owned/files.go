package owned

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/install/planning"
	"github.com/pantheon/pantheon/internal/text/textfile"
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
	// Words is the WordDigest, where that is another.
	Words string `json:"words,omitempty"`
	Noun  string `json:"kind,omitempty"`
	// Replaced identifies, among the backups, a file of the user's that was there.
	Replaced string `json:"replaced,omitempty"`
}

// IsUntouched reports whether a file is one of ours, as we wrote it or a formatter left it.
func (s *State) IsUntouched(path string) bool {
	record, ours := s.Lock.Files[s.Rel(path)]
	data, err := s.Read(path)
	return ours && err == nil && (textDigest(data) == record.Digest || record.Words != "" && WordDigest(path, data) == record.Words)
}

// IsAsWritten is IsUntouched where a formatter's changes count too.
func (s *State) IsAsWritten(path string) bool {
	data, _ := s.Read(path)
	return data != nil && textDigest(data) == s.Lock.Files[s.Rel(path)].Digest
}

// IsBehind reports whether one of our files was written from other words than these, and does not have them now.
func (s *State) IsBehind(path string, data []byte) bool {
	record, ours := s.Lock.Files[s.Rel(path)]
	if !ours || data == nil || record.Digest == textDigest(data) || record.Words == WordDigest(path, data) {
		return false
	}
	now, _ := s.Read(path)
	return now != nil && !SameWords(path, now, data)
}

// SyncFiles makes these the files of an owner, and removes its others.
// A file that the user wrote or edited is kept and reported.
func (s *State) SyncFiles(owner string, files []File) error {
	wanted := map[string]bool{}
	for _, file := range files {
		wanted[s.Rel(file.Path)] = true
		if err := s.PutFile(owner, file); err != nil {
			return err
		}
	}
	for _, rel := range slices.Sorted(maps.Keys(s.Lock.Files)) {
		if s.Lock.Files[rel].Owner == owner && !wanted[rel] {
			if err := s.RemoveFile(rel); err != nil {
				return err
			}
		}
	}
	return nil
}

// PutFile installs one file, unless the user wrote or edited what is there.
func (s *State) PutFile(owner string, file File) error {
	rel := s.Rel(file.Path)
	record, ours := s.Lock.Files[rel]
	old, err := s.Read(file.Path)
	if err != nil || file.Data == nil {
		return err
	}
	verb, digest := "", textDigest(file.Data)
	switch {
	case old == nil:
		verb = "added"
	case ours && record.Owner != owner:
		s.Report(keptFile(file.Path, "belongs to "+record.Owner+", so it is kept", ""))
		return nil
	case SameText(old, file.Data):
	case record.Digest != digest && s.IsUntouched(file.Path):
		verb = "updated"
	case SameWords(file.Path, old, file.Data):
	case file.Force:
		verb, record.Replaced = "replaced", textDigest(old)
	case !ours:
		s.Report(keptFile(file.Path, "is yours, so it is kept", "To get Pantheon's, remove it and install again."))
		return nil
	default:
		if record.Digest != digest {
			s.Report(keptFile(file.Path, "has your edits, so it is not updated", "To get the new text, remove it and install again."))
		}
		return nil
	}
	if layoutOf(rel) != "" {
		if file.Data = textfile.EndedLike(old, file.Data); record.Digest != digest || record.Words == "" {
			record.Words = WordDigest(rel, file.Data)
		}
	}
	s.Lock.Files[rel] = fileRecord{owner, digest, record.Words, file.Noun, record.Replaced}
	if verb == "" {
		return nil
	}
	planning.Count(s.Plan, verb, file.Noun)
	return s.WriteMode(file.Path, file.Data, cmp.Or(file.Mode, 0o644), cmp.Or(file.Noun, owner))
}

func keptFile(path, message, fix string) finding.Finding {
	return finding.FileKept.At(path, 0, message).WithFix(fix)
}

// RemoveFile takes back a file of the lock, unless the user has edited it.
func (s *State) RemoveFile(rel string) error {
	path, record := planning.Abs(s.origin(), rel), s.Lock.Files[rel]
	untouched := s.IsUntouched(path)
	delete(s.Lock.Files, rel)
	data, err := s.Read(path)
	if err != nil || data == nil {
		return err
	}
	if !untouched {
		s.Report(keptFile(path, "has your edits, so it is kept", ""))
		return nil
	}
	former := s.FromBackups(path, record.Replaced, func(old []byte) bool { return textDigest(old) == record.Replaced })
	switch _, notLink := os.Readlink(path); {
	case former != nil:
		planning.Count(s.Plan, "restored", record.Noun)
	case notLink == nil:
		s.Report(keptFile(path, "is a link of yours, so it is kept", ""))
		return nil
	default:
		planning.Count(s.Plan, "removed", record.Noun)
	}
	return s.Write(path, former, cmp.Or(record.Noun, record.Owner))
}

// FromBackups is the newest saved version of a file that holds what --force replaced, or nil.
func (s *State) FromBackups(path, replaced string, holds func([]byte) bool) []byte {
	if replaced == "" {
		return nil
	}
	old := planning.Saved(s.Scope.Env, path, holds)
	if old == nil {
		s.Report(finding.NoBackup.At(path, 0, "what --force replaced here is in no backup on this machine, so it cannot be brought back"))
	}
	return old
}
