// Package textfile reads files as people save them, within a size limit.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pantheon/pantheon/internal/text/phrase"
)

// BOM is the UTF-8 byte-order mark.
const BOM = "\xef\xbb\xbf"

// Read returns a file's text as UTF-8, without a byte-order mark.
func Read(path string, limit int64) ([]byte, error) {
	raw, err := ReadBytes(path, limit)
	if err != nil {
		return nil, err
	}
	return Decode(raw), nil
}

// ReadBytes returns a regular file's bytes as they are, and refuses one past the limit.
func ReadBytes(path string, limit int64) ([]byte, error) {
	// Looking first keeps a named pipe from blocking the open.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return ReadAll(file, path, limit)
}

// open waits out the moment in which Windows refuses a file that is being replaced.
// robustio.ReadFile would too, but it reads without a limit.
func open(path string) (*os.File, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		file, err := os.Open(path)
		if !robustio.IsEphemeralError(err) || errors.Is(err, fs.ErrNotExist) || pause > time.Second {
			return file, err
		}
		time.Sleep(pause)
	}
}

// ReadAll reads a stream to its end, and refuses by name one past the limit.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(name, limit)
	}
	return data, nil
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %s; make it smaller", name, phrase.Size(limit))
}

// Decode drops a byte-order mark, and converts the UTF-16 that one announces.
func Decode(raw []byte) []byte {
	if !IsUTF16(raw) {
		return bytes.TrimPrefix(raw, []byte(BOM))
	}
	// The decoder replaces what it cannot read; it does not fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text
}

// IsUTF16 reports whether raw starts with a UTF-16 byte-order mark, as Windows PowerShell writes.
func IsUTF16(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte{0xff, 0xfe}) || bytes.HasPrefix(raw, []byte{0xfe, 0xff})
}
