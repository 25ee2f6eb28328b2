package servicestate

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

const (
	// LogFile holds the service's starts, stops and troubles; requests are in the audit log.
	LogFile     = "service.log"
	maxLogBytes = 2 << 20
)

// Log appends to LogFile, and keeps one older file beside it.
type Log struct{ File *os.File }

// OpenLog opens the log for any number of processes at once.
func (f Folder) OpenLog() (Log, error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return Log{}, err
	}
	file, err := os.OpenFile(f.Path(LogFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return Log{file}, err
}

// Write copies a full log away and empties it, since other processes hold it open.
func (l Log) Write(p []byte) (int, error) {
	if info, err := l.File.Stat(); err == nil && info.Size() > maxLogBytes {
		if old, err := os.ReadFile(l.File.Name()); err == nil {
			_ = os.WriteFile(l.File.Name()+".1", old, 0o600) // on a full disk the old lines go
		}
		_ = os.Truncate(l.File.Name(), 0)
	}
	return l.File.Write(p)
}

// LogSince returns the whole lines after a byte offset, and the offset that follows them.
func (f Folder) LogSince(offset int) (lines []string, next int, err error) {
	data, err := os.ReadFile(f.Path(LogFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, offset, err
	}
	if offset > len(data) {
		offset = 0
	}
	lines = []string{}
	for line := range strings.Lines(string(data[offset:])) {
		if whole, ended := strings.CutSuffix(line, "\n"); ended {
			lines, offset = append(lines, whole), offset+len(line)
		}
	}
	return lines, offset, nil
}
