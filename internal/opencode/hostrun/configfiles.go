package hostrun

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pantheon/pantheon/internal/opencode"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	maxConfigBytes = 16 << 20
	// What V1 puts after the opening brace of a config that names no schema.
	schemaInsertion = "\n  \"$schema\": \"" + opencode.Schema + "\","
	// The global config that V1 creates when there is none.
	emptyConfig = "{\n  \"$schema\": \"" + opencode.Schema + "\"\n}"
)

// configPlaces lists, whether they exist or not, the config folders and
// files that either host reads when started in env.
func configPlaces(env paths.Env) (dirs, files []string) {
	for _, host := range opencode.Hosts() {
		for _, place := range opencode.Places(host, env) {
			if place.File != "" && !slices.Contains(files, place.File) {
				files = append(files, place.File)
			}
			if place.AgentsIn != "" && !slices.Contains(dirs, place.AgentsIn) {
				dirs = append(dirs, place.AgentsIn)
			}
		}
	}
	return dirs, files
}

// Fingerprint changes when a config or agent file does, so that a host which
// read the old ones can be replaced: V1 never looks again.
func Fingerprint(env paths.Env) string {
	dirs, files := configPlaces(env)
	files = append(files, filesIn(dirs, opencode.AgentFolders[:]...)...)
	hash := sha256.New()
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			fmt.Fprintln(hash, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(hash.Sum(nil))
}

// snapshot is what a host may disturb merely by starting.
type snapshot struct {
	configs      map[string]savedFile
	absentConfig []string
	absentLitter []string
	absentDirs   []string // innermost first
}

type savedFile struct {
	data     []byte
	modified time.Time
}

func takeSnapshot(env paths.Env) snapshot {
	s := snapshot{configs: map[string]savedFile{}}
	dirs, files := configPlaces(env)
	for _, file := range files {
		if info, err := os.Stat(file); err != nil {
			s.absentConfig = append(s.absentConfig, file)
		} else if data, err := textfile.ReadBytes(file, maxConfigBytes); err == nil {
			s.configs[file] = savedFile{data, info.ModTime()}
		}
	}
	for _, dir := range dirs {
		for _, name := range []string{".gitignore", "package.json", "package-lock.json", "bun.lock", "node_modules"} {
			if path := filepath.Join(dir, name); !paths.Exists(path) {
				s.absentLitter = append(s.absentLitter, path)
			}
		}
	}
	if global, err := env.GlobalConfig(); err == nil {
		for dir := global; !paths.Exists(dir) && filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
			s.absentDirs = append(s.absentDirs, dir)
		}
	}
	return s
}

// restore undoes the host's changes, and none that the user made to a config meanwhile.
func (s snapshot) restore() (err error) {
	for file, saved := range s.configs {
		now, _ := textfile.ReadBytes(file, maxConfigBytes)
		if onlyGainedSchema(saved.data, now) {
			err = errors.Join(err, atomicfile.Write(file, saved.data, 0o600), os.Chtimes(file, time.Time{}, saved.modified))
		}
	}
	for _, file := range s.absentConfig {
		if now, _ := textfile.ReadBytes(file, maxConfigBytes); string(bytes.TrimSpace(now)) == emptyConfig {
			err = errors.Join(err, os.Remove(file))
		}
	}
	for _, path := range s.absentLitter {
		if paths.Exists(path) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	for _, dir := range s.absentDirs {
		_ = os.Remove(dir) // one that has come into use stays
	}
	return err
}

// onlyGainedSchema allows for V1's dropping a byte-order mark and the blanks before the brace.
func onlyGainedSchema(before, now []byte) bool {
	rest, gained := bytes.CutPrefix(now, []byte("{"+schemaInsertion))
	body, _ := bytes.CutPrefix(bytes.TrimLeft(before, textfile.BOM+" \t\r\n"), []byte("{"))
	return gained && bytes.Equal(rest, body)
}

// filesIn are those below the named folders of each of dirs. What we cannot list, nor can the host.
func filesIn(dirs []string, folders ...string) (files []string) {
	for _, dir := range dirs {
		for _, folder := range folders {
			names, _ := opencode.Disk{}.List(filepath.Join(dir, folder))
			for _, name := range names {
				files = append(files, filepath.Join(dir, folder, name))
			}
		}
	}
	return files
}
