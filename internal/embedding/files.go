package embedding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/pantheon/pantheon/internal/sys/atomicfile"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	// Name is the model's on Hugging Face. Its licence is Apache 2.0.
	Name     = "sentence-transformers/all-MiniLM-L6-v2"
	revision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"

	vocabularyFile = "vocab.txt"
	weightsFile    = "model.safetensors"

	// stallLimit ends a download that has stopped moving.
	stallLimit = time.Minute
)

// What can be wrong with a folder.
var (
	ErrMissing = errors.New("no model is installed")
	ErrDamaged = errors.New("the model is damaged")
)

type pin struct {
	name   string
	size   int64
	sha256 string
}

// pins are the model's files. The weights come last, so a folder that has them is complete.
var pins = []pin{
	{vocabularyFile, 231_508, "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
	{weightsFile, 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
}

// Bytes is the size of the model's files.
func Bytes() (total int64) {
	for _, p := range pins {
		total += p.size
	}
	return total
}

// Folder is where the user's model is kept: not beside the memories, as people put that folder under version control.
func Folder(env paths.Env) (string, error) {
	state, err := env.State()
	return filepath.Join(state, "models", "all-MiniLM-L6-v2"), err
}

// stamp changes when the model in a folder does. It is "" where there is none.
func stamp(folder string) (text string) {
	for i := range pins {
		if info, err := os.Stat(filepath.Join(folder, pins[len(pins)-1-i].name)); err == nil {
			text += fmt.Sprint(info.Size(), info.ModTime().UnixNano(), ";")
		} else if i == 0 {
			break
		}
	}
	return text
}

// Check reads the model in a folder whole. Its error is ErrMissing or wraps ErrDamaged.
func Check(folder string) error {
	if stamp(folder) == "" {
		return ErrMissing
	}
	for _, p := range pins {
		if err := p.check(folder); err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return nil
}

func (p pin) check(folder string) error {
	file, err := os.Open(filepath.Join(folder, p.name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no %s", p.name)
	} else if err != nil {
		return err
	}
	defer file.Close()
	return p.copy(io.Discard, file)
}

// copy fails unless all of from is the pinned file.
func (p pin) copy(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, p.size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != p.sha256 {
		return fmt.Errorf("%s does not have the SHA-256 that it has in %s", p.name, Name)
	}
	return nil
}

// Source is where the files come from.
type Source struct {
	Place string // for people
	open  func(ctx context.Context, name string) (io.ReadCloser, error)
}

// FromFolder is a copy of the model's repository.
func FromFolder(folder string) Source {
	return Source{folder, func(_ context.Context, name string) (io.ReadCloser, error) {
		file, err := os.Open(filepath.Join(folder, name))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("there is no %s; give a folder with the %s and %s of %s", name, weightsFile, vocabularyFile, Name)
		}
		return file, err
	}}
}

// FromHub is Hugging Face or the mirror in HF_ENDPOINT, through the proxy that the process's variables name.
func FromHub(env paths.Env) (Source, error) {
	hub, err := url.Parse(cmp.Or(strings.TrimSpace(env.Get("HF_ENDPOINT")), "https://huggingface.co"))
	if err != nil || hub.Host == "" || hub.Scheme != "https" && hub.Scheme != "http" {
		return Source{}, errors.New("HF_ENDPOINT must be an address such as https://huggingface.co")
	}
	return Source{hub.Host, func(ctx context.Context, name string) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, hub.JoinPath(Name, "resolve", revision, name).String(), nil)
		if err != nil {
			return nil, err
		}
		response, err := http.DefaultClient.Do(request)
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return nil, failure.Err // without the address, which may be signed
		} else if err != nil {
			return nil, err
		}
		if response.StatusCode != http.StatusOK {
			return nil, errors.Join(fmt.Errorf("%s: HTTP %d", name, response.StatusCode), response.Body.Close())
		}
		return response.Body, nil
	}}, nil
}

// Install gives the folder each file that it lacks or has damaged. A file appears whole and checked, or not at all.
func Install(ctx context.Context, folder string, source Source, progress func(bytes int64)) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(errors.New("nothing has arrived for a minute")) })
	defer stall.Stop()
	done := int64(0)
	arrived := counter(func(bytes int) error {
		stall.Reset(stallLimit)
		done += int64(bytes)
		progress(done)
		return ctx.Err()
	})
	for _, p := range pins {
		if p.check(folder) == nil {
			done += p.size
		} else if err := p.fetch(ctx, folder, source, arrived); err != nil {
			return fmt.Errorf("cannot get the model from %s: %w", source.Place, cmp.Or(context.Cause(ctx), err))
		}
	}
	return nil
}

type counter func(bytes int) error

func (c counter) Write(data []byte) (int, error) { return len(data), c(len(data)) }

func (p pin) fetch(ctx context.Context, folder string, source Source, arrived io.Writer) error {
	from, err := source.open(ctx, p.name)
	if err != nil {
		return err
	}
	defer from.Close()
	partial, err := os.Create(filepath.Join(folder, p.name+".part"))
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := cmp.Or(p.copy(io.MultiWriter(partial, arrived), from), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return atomicfile.Rename(partial.Name(), filepath.Join(folder, p.name))
}
