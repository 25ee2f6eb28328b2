package tool

import (
	"errors"
	"io"
	"sync"
)

var errClosed = errors.New("the server is shutting down")

// Store keeps what outlives a call, such as database handles. The zero value is ready to use.
type Store struct {
	mu     sync.Mutex
	slots  map[string]*slot
	closed bool
}

type slot struct {
	mu     sync.Mutex
	value  io.Closer
	closed bool
}

// Shared returns the value under key, opening it on first use; a failure is
// tried again by the next call. One store serves every server and project, so
// a key names both kind and place: "memory:" + path. Calls run side by side,
// and the value must be safe for that.
func Shared[T io.Closer](call *Call, key string, open func() (T, error)) (T, error) {
	var none T
	s := call.Store.slot(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return none, errClosed
	}
	if s.value == nil {
		value, err := open()
		if err != nil {
			return none, err
		}
		s.value = value
	}
	return s.value.(T), nil
}

func (s *Store) slot(key string) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return &slot{closed: true}
	}
	if s.slots == nil {
		s.slots = map[string]*slot{}
	}
	if s.slots[key] == nil {
		s.slots[key] = &slot{}
	}
	return s.slots[key]
}

// Close closes everything that was opened.
func (s *Store) Close() error {
	s.mu.Lock()
	slots := s.slots
	s.slots, s.closed = nil, true
	s.mu.Unlock()
	var errs []error
	for _, slot := range slots {
		slot.mu.Lock()
		if slot.closed = true; slot.value != nil {
			errs = append(errs, slot.value.Close())
		}
		slot.mu.Unlock()
	}
	return errors.Join(errs...)
}
