package memories

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/store/database"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	maxExportBytes = 1 << 30
	sqliteMagic    = "SQLite format 3\x00"
	importable     = "Give a chroma.sqlite3, a memory.db, or a JSONL file from `pantheon memory export`."
)

// ReadSource returns the entries of a ChromaDB store, a memory.db of any generation,
// an export, or a folder that holds one of the first two. It changes no file.
func ReadSource(path string) ([]Record, error) {
	if paths.IsDir(path) {
		for _, name := range []string{chromaFile, databaseFile} {
			if file := filepath.Join(path, name); paths.Exists(file) {
				return ReadSource(file)
			}
		}
		return nil, refusal(path, 0, "the folder holds no "+chromaFile+" or "+databaseFile, importable)
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refusal(path, 0, "there is no such file", importable)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	magic := make([]byte, len(sqliteMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) != sqliteMagic {
		if info, err := file.Stat(); err == nil && info.Size() > maxExportBytes {
			return nil, refusal(path, 0, "the file is larger than the limit of "+phrase.Size(maxExportBytes), "Split it between two lines, and import each part.")
		}
		return ReadExport(file, path)
	}
	// Closing a file drops the locks that SQLite holds on it, so this cannot wait.
	if err := file.Close(); err != nil {
		return nil, err
	}
	return database.Inspect(path, func(conn *sqlite.Conn) ([]Record, error) {
		if has, err := database.HasColumn(conn, "memories", "value"); has || err != nil {
			return readDatabase(conn)
		}
		if has, err := hasChromaCollection(conn); has || err != nil {
			return readChroma(conn)
		}
		return nil, refusal(path, 0, "this database has no table memories and no ChromaDB collection "+chromaCollection, importable)
	})
}

func refusal(file string, line int, message, fix string) error {
	return finding.ImportRefused.At(file, line, message).WithFix(fix)
}

func readDatabase(conn *sqlite.Conn) ([]Record, error) {
	version, err := database.CheckVersion(conn, formatVersion)
	if err != nil {
		return nil, err
	}
	query := selectEntries + " ORDER BY id"
	for _, column := range []string{"expires_at", "project", "scope"} {
		if has, err := database.HasColumn(conn, "memories", column); err != nil {
			return nil, err
		} else if !has {
			query = strings.Replace(query, column, "NULL", 1)
		}
	}
	var records []Record
	err = database.Each(conn, query, func(row *sqlite.Stmt) (err error) {
		record := Record{Entry: scanEntry(row)}
		if version > 0 {
			record, err = portable(conn, record.Entry)
		}
		records = append(records, record)
		return err
	})
	return records, err
}

// ReadExport returns the entries of an export: JSON objects one after another, or an array of them.
func ReadExport(in io.Reader, name string) ([]Record, error) {
	buffered := bufio.NewReader(in)
	if startsUnlikeJSON(buffered) {
		in = io.LimitReader(buffered, int64(buffered.Size())) // enough to refuse it by line
	} else {
		in = buffered
	}
	raw, err := textfile.ReadAll(in, name, maxExportBytes)
	if err != nil {
		return nil, err
	}
	text := textfile.Decode(raw)
	decoder := json.NewDecoder(bytes.NewReader(text))
	refuse := func(problem error, start int64) error {
		rest := bytes.TrimLeft(text[start:], ", \t\r\n")
		line := 1 + bytes.Count(text[:len(text)-len(rest)], []byte("\n"))
		if !bytes.HasPrefix(rest, []byte("{")) {
			return refusal(name, line, "this is not a JSON object", "Nothing was imported. "+importable)
		}
		return refusal(name, line, problem.Error(), "Nothing was imported. Correct or remove that entry.")
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		_, _ = decoder.Token() // the bracket
	}
	var records []Record
	for decoder.More() {
		start := decoder.InputOffset()
		var object json.RawMessage
		var record Record
		if err = decoder.Decode(&object); err == nil {
			record, err = parseRecord(object)
		}
		if err != nil {
			return nil, refuse(err, start)
		}
		records = append(records, record)
	}
	_, _ = decoder.Token() // an array's end
	if end := decoder.InputOffset(); len(bytes.TrimSpace(text[end:])) > 0 {
		return nil, refuse(errors.New("this entry follows the end of the array"), end)
	}
	return records, nil
}

func startsUnlikeJSON(in *bufio.Reader) bool {
	head, _ := in.Peek(in.Size()) // a short input is judged by what there is
	head = bytes.TrimSpace(textfile.Decode(head))
	return len(head) > 0 && head[0] != '{' && head[0] != '['
}

func parseRecord(object []byte) (record Record, err error) {
	if format := gjson.GetBytes(object, "format").Int(); format > exportFormat {
		return record, fmt.Errorf("the entry has format %d, and this Pantheon reads up to %d", format, exportFormat)
	}
	if !utf8.Valid(object) {
		return record, errors.New("the entry is not UTF-8 text")
	}
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&record)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return record, fmt.Errorf("%q cannot be a JSON %s", strings.ReplaceAll(wrong.Field, "Entry.", ""), wrong.Value)
	} else if err != nil {
		return record, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if record.Scope != "" && (record.Scope != OwnScope || record.Project == "") {
		return record, fmt.Errorf(`"scope" can only be %q, beside a "project"`, OwnScope)
	}
	record.Namespace, record.Metadata = cmp.Or(record.Namespace, DefaultNamespace), cmp.Or(record.Metadata, "{}")
	if record.Format > 0 && record.CreatedAt != "" {
		record.UpdatedAt = cmp.Or(record.UpdatedAt, record.CreatedAt)
		return record, nil // a stored row, whatever else it holds
	}
	return record, record.complete()
}

// complete checks an entry that someone wrote by hand, and fills in what it leaves out.
func (r *Record) complete() error {
	if strings.TrimSpace(r.Value) == "" {
		return errors.New(`the entry has no "value"`)
	}
	for _, text := range []*string{&r.CreatedAt, &r.UpdatedAt, r.ExpiresAt} {
		if text == nil || *text == "" {
			continue
		}
		at := ParseTime(*text)
		if at.IsZero() {
			return fmt.Errorf("%q is not a time such as 2026-03-01T09:30:00Z", *text)
		}
		*text = timestamp(at)
	}
	if r.CreatedAt == "" {
		r.CreatedAt, r.undated = timestamp(time.Now()), true
	}
	r.UpdatedAt = cmp.Or(r.UpdatedAt, r.CreatedAt)
	return nil
}
