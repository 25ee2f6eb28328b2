package database

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
)

// Set keeps files open between calls, each from its first use. The zero value is ready.
type Set struct {
	members sync.Map // path -> *member
}

type member struct {
	sync.Mutex
	db   *DB
	file fs.FileInfo
}

// Open returns the open file at path. A failure is not remembered, and a file
// that was deleted or replaced is opened anew, so no write goes to a lost one.
func (s *Set) Open(ctx context.Context, path string, format Format) (*DB, error) {
	value, ok := s.members.Load(path)
	if !ok {
		value, _ = s.members.LoadOrStore(path, &member{})
	}
	m := value.(*member)
	m.Lock()
	defer m.Unlock()
	if m.db != nil {
		if now, err := os.Stat(path); err == nil && os.SameFile(now, m.file) {
			return m.db, nil
		}
		_ = m.close() // its file is gone
	}
	db, err := Open(ctx, path, format)
	if err != nil {
		return nil, err
	}
	if m.file, err = os.Stat(path); err != nil {
		return nil, errors.Join(unavailable(path, err), db.Close())
	}
	m.db = db
	return db, nil
}

// Close closes every file. The set can be used again afterwards.
func (s *Set) Close() (err error) {
	for _, value := range s.members.Range {
		m := value.(*member)
		m.Lock()
		err = errors.Join(err, m.close())
		m.Unlock()
	}
	return err
}

func (m *member) close() error {
	db := m.db
	if m.db = nil; db == nil {
		return nil
	}
	return db.Close()
}
