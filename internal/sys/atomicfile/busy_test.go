package atomicfile

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

func TestAFileThatIsOpenElsewhereIsWaitedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access.json")
	for _, change := range []func() error{func() error { return Write(path, []byte("new"), 0o600) }, func() error { return Remove(path) }} {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		var holder sync.WaitGroup
		holder.Go(func() {
			time.Sleep(100 * time.Millisecond)
			_ = file.Close()
		})
		if err := change(); err != nil {
			t.Error(err)
		}
		holder.Wait()
	}
}

func TestNeitherWriterNorReaderFailsOnABusyFile(t *testing.T) {
	path, done := filepath.Join(t.TempDir(), "access.json"), make(chan struct{})
	if err := Write(path, []byte("0"), 0o600); err != nil {
		t.Fatal(err)
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
			if text, err := textfile.Read(path, 10); err != nil || len(text) == 0 {
				t.Errorf("read %q, %v", text, err)
			}
		}
	})
	for i := range 40 {
		if err := Write(path, []byte(strconv.Itoa(i)), 0o600); err != nil {
			t.Error(err)
		}
	}
	close(done)
	reader.Wait()
}
