// Package embedding turns a text into a vector that stands for its meaning. It runs one
// model, all-MiniLM-L6-v2, and gives the tokens and vectors that sentence-transformers does.
package embedding

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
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

// Familiarity is the share of a text's words that the model knows whole. Signs, numbers and single letters are no words.
func (m *Model) Familiarity(text string) float64 {
	var all, known float64
	for word := range words(text) {
		if len(word) > 1 && strings.ContainsFunc(word, unicode.IsLetter) {
			all++
			if _, whole := m.vocabulary[word]; whole {
				known++
			}
		}
	}
	return known / max(all, 1)
}

// Readable reports whether most letters of a text are Latin. The model learnt English,
// and finds all texts in another script much alike.
func Readable(text string) bool {
	balance := 0
	for _, r := range text {
		if unicode.Is(unicode.Latin, r) {
			balance++
		} else if unicode.IsLetter(r) {
			balance -= utf8.RuneLen(r) - 1 // one of Chinese says more than one of Greek
		}
	}
	return balance > 0
}

// Installed is the model in a folder. It is loaded at first use, and again when its files have changed.
type Installed struct {
	Folder string // "" for none

	mu    sync.Mutex
	stamp string
	model *Model
	err   error
}

// Get fails as Open does.
func (i *Installed) Get() (*Model, error) {
	if i.Folder == "" {
		return nil, ErrMissing
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if now := stamp(i.Folder); now != i.stamp {
		_ = i.unload() // its files are gone
		i.stamp = now
		i.model, i.err = Open(i.Folder)
	}
	if i.stamp == "" {
		return nil, ErrMissing
	}
	return i.model, i.err
}

// Close lets go of the files until the next use.
func (i *Installed) Close() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.unload()
}

func (i *Installed) unload() error {
	model := i.model
	if i.model, i.stamp = nil, ""; model == nil {
		return nil
	}
	return model.Close()
}
