package install

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestCommandsAtOnceDoNotInterleave(t *testing.T) {
	alone, s := withScout(t, "{}"), withScout(t, "{}")
	alone.install(Options{Builtin: new(true)})
	var running sync.WaitGroup
	failures := make([]error, 8)
	for i := range failures {
		running.Go(func() {
			_, failures[i] = Run(context.Background(), s.Env, "install", s.installing(Options{Builtin: new(true)}))
		})
	}
	running.Wait()
	backups, err := Backups(s.Env)
	must(t, errors.Join(append(failures, err)...))
	if len(backups) != 1 || !maps.Equal(s.tree(), alone.tree()) {
		t.Errorf("%d backups, and %s", len(backups), s.read("opencode.json"))
	}
}

func TestAReadOnlyFileStopsTheWholeJob(t *testing.T) {
	s := withScout(t, "{}")
	must(t, os.Chmod(s.abs("opencode.json"), 0o444))
	before := s.tree()
	_, err := Run(context.Background(), s.Env, "install", s.installing(Options{}))
	if err == nil || !strings.Contains(err.Error(), "opencode.json is read-only") || !maps.Equal(s.tree(), before) {
		t.Errorf("got %v, leaving %v", err, s.tree())
	}
}
