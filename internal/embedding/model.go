// Package embedding turns a text into a vector that stands for its meaning. It runs one
// model, all-MiniLM-L6-v2, and gives the tokens and vectors that sentence-transformers does.
package embedding

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"unicode"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// Model is safe for concurrent use. Its weights are mapped, so every process shares one copy.
type Model struct {
	vocabulary vocabulary
	weights    weights
	passes     sync.Pool

	inUse  sync.RWMutex
	file   *os.File
	mapped mmap.MMap
}

// Open checks the model in a folder, and loads it. Its error is ErrMissing or wraps ErrDamaged.
func Open(folder string) (*Model, error) {
	if err := Check(folder); err != nil {
		return nil, err
	}
	m := &Model{passes: sync.Pool{New: func() any { return new(pass) }}}
	words, err := os.ReadFile(filepath.Join(folder, vocabularyFile))
	if err == nil {
		m.file, err = os.Open(filepath.Join(folder, weightsFile))
	}
	if err == nil {
		m.mapped, err = mmap.Map(m.file, mmap.RDONLY, 0)
	}
	if err != nil {
		_ = m.file.Close() // it may be nil
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	m.vocabulary, m.weights = readVocabulary(string(words)), readWeights(m.mapped)
	return m, nil
}

// Close waits for the texts that are being embedded.
func (m *Model) Close() error {
	m.inUse.Lock()
	defer m.inUse.Unlock()
	return errors.Join(m.mapped.Unmap(), m.file.Close())
}

// Embed returns a vector of length 1 for the first 254 tokens of a text.
func (m *Model) Embed(text string) (vector []float32, err error) {
	m.inUse.RLock()
	defer m.inUse.RUnlock()
	// A mapped file that someone cuts short must not end the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if failure := recover(); failure != nil {
			if _, isFault := failure.(interface{ Addr() uintptr }); !isFault {
				panic(failure)
			}
			err = fmt.Errorf("%w: %s changed while in use", ErrDamaged, weightsFile)
		}
	}()
	ids, p := m.vocabulary.tokens(text), m.passes.Get().(*pass)
	defer m.passes.Put(p)
	p.begin(len(ids))
	var word [Width]float32
	for token, id := range ids {
		// Read, not mapped: half the file is words, and a text needs few of them.
		if _, err := m.file.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&word)), 4*Width), m.weights.words+int64(id)*4*Width); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		for i, x := range word {
			p.x[at(token)+i*lanes] = x + m.weights.kinds[i] + m.weights.positions[token*Width+i]
		}
	}
	return p.run(&m.weights), nil
}

// Measure counts a text's tokens, and how many of its words the model knows whole.
func (m *Model) Measure(text string) (size Size) {
	var ids []int32
	for word := range words(text) {
		ids = m.vocabulary.appendPieces(ids[:0], word)
		if size.Tokens += len(ids); len(word) > 1 && unicode.IsLetter([]rune(word)[0]) {
			size.Words++
			if _, known := m.vocabulary[word]; known {
				size.Known++
			}
		}
	}
	return size
}

// Size is the measure of a text. Signs, numbers and single letters are no words.
type Size struct{ Tokens, Words, Known int }
