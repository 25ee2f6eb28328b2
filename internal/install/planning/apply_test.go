package planning

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/sys/atomicfile"
)

// faulty is an applier that calls fault in place of its nth write.
func (s scratch) faulty(n int, fault func() error) applier {
	state, err := s.Env.State()
	must(s.t, err)
	return applier{state: state, write: func(path string, data []byte, mode fs.FileMode) error {
		if n--; n == -1 {
			if err := fault(); err != nil {
				return err
			}
		}
		return atomicfile.Write(path, data, mode)
	}}
}

func TestAFailureOfAnyWriteLeavesEveryFileAsItWas(t *testing.T) {
	s := upgraded(t)
	before := s.tree()
	for n := 0; ; n++ {
		_, err := s.faulty(n, func() error { return syscall.ENOSPC }).run(context.Background(), "install", s.upgrade)
		if err == nil {
			if n < 6 {
				t.Errorf("only %d writes", n)
			}
			return
		}
		if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "nothing was changed") || !maps.Equal(s.tree(), before) || Interrupted(s.Env) {
			t.Fatalf("write %d: %v, leaving %v", n, err, s.tree())
		}
	}
}

func TestTheNextCommandRollsBackAJobKilledAtAnyWrite(t *testing.T) {
	s := upgraded(t)
	before := s.tree()
	killedAt := func(n int) (killed bool) {
		defer func() { killed = recover() != nil }()
		_, err := s.faulty(n, func() error { panic("killed") }).run(context.Background(), "install", s.upgrade)
		must(t, err)
		return false
	}
	n := 0
	for ; killedAt(n); n++ {
		if !Interrupted(s.Env) {
			t.Fatalf("write %d left no journal", n)
		}
		s.run(func() (*Plan, error) { return NewPlan(s.Scope), nil })
		if !maps.Equal(s.tree(), before) || Interrupted(s.Env) {
			t.Fatalf("write %d left %v", n, s.tree())
		}
	}
	if n < 6 {
		t.Errorf("only %d writes", n)
	}
}

func TestAFileChangedMeanwhileIsNotOverwritten(t *testing.T) {
	s := upgrading(t, "{}")
	_, err := s.faulty(1, func() error {
		s.write("opencode.json", `{"model": "theirs"}`)
		return nil
	}).run(context.Background(), "install", s.upgrade)
	if err == nil || !strings.Contains(err.Error(), "changed while") || s.read("opencode.json") != `{"model": "theirs"}` || s.tree()[".opencode"] != "" {
		t.Errorf("got %v, leaving %v", err, s.tree())
	}
}

func TestOldBackupsArePrunedButTheFirst(t *testing.T) {
	s := upgrading(t, "first")
	for i := range backupsKept + 5 {
		s.run(func() (*Plan, error) {
			plan := NewPlan(s.Scope)
			return plan, plan.Write(s.abs("opencode.json"), []byte(strings.Repeat("x", i)), "test")
		})
	}
	backups, err := Backups(s.Env)
	must(t, err)
	s.run(Restoring(s.Env, backups[len(backups)-1].ID, true))
	if len(backups) != backupsKept+1 || s.read("opencode.json") != "first" {
		t.Errorf("%d backups; the oldest has %q", len(backups), s.read("opencode.json"))
	}
}

func TestADiskThatStaysFullLeavesEveryFileAsItWas(t *testing.T) {
	s := upgrading(t, `{"model": "a/b"}`)
	before := s.tree()
	// The lock takes the last free block.
	a := s.faulty(-1, nil)
	a.write = func(path string, data []byte, mode fs.FileMode) error {
		if strings.HasPrefix(path, s.Root) && s.read(".opencode/pantheon.lock") != "" {
			return syscall.ENOSPC
		}
		return atomicfile.Write(path, data, mode)
	}
	_, err := a.run(context.Background(), "install", s.upgrade)
	if !errors.Is(err, syscall.ENOSPC) || !maps.Equal(s.tree(), before) || Interrupted(s.Env) {
		t.Errorf("got %v, leaving %v", err, s.tree())
	}
}

func TestRestoreAfterAKillUndoesOnlyTheKilledJob(t *testing.T) {
	s := upgraded(t)
	before := s.tree()
	func() {
		defer func() { _ = recover() }()
		a := s.faulty(-1, nil)
		a.write = func(path string, data []byte, mode fs.FileMode) error {
			if strings.HasSuffix(path, "clerk.md") {
				panic("killed")
			}
			return atomicfile.Write(path, data, mode)
		}
		_, _ = a.run(context.Background(), "install", s.upgrade)
	}()
	if found := s.run(Restoring(s.Env, "", false)).Findings; !found[0].Is(finding.Interrupted) || !strings.Contains(found[0].Message, "rolled back") {
		t.Errorf("got %v", found)
	}
	if !maps.Equal(s.tree(), before) {
		t.Fatalf("left %v", s.tree())
	}
	if s.run(Restoring(s.Env, "", false)); s.read("opencode.json") != `{"model": "a/b"}` {
		t.Errorf("a second restore left %s", s.read("opencode.json"))
	}
}
