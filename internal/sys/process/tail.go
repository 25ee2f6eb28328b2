package process

import (
	"bytes"
	"sync"
)

// Tail keeps the end of what a process prints.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

const tailSize = 4096

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-tailSize):]
	return len(data), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.kept))
}

// Quoted is the text as the end of an error message.
func (t *Tail) Quoted() string {
	if text := t.String(); text != "" {
		return ": " + text
	}
	return ""
}
