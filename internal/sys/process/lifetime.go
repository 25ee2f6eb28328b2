// Package process starts, lists and ends processes on Linux, macOS and Windows.
// A process is known by its id and start time, since ids are used again.
package process

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// UntilInterrupted returns a context that ends when this process is asked to stop.
func UntilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// UntilOrphaned is UntilInterrupted, and also ends when the parent process is gone.
func UntilOrphaned(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := UntilInterrupted(ctx)
	// A write to a dead parent must fail, not kill us before we end our children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	parent := os.Getppid()
	go func() {
		if awaitParent(ctx, parent) {
			stop()
		}
	}()
	return ctx, stop
}

// Sleep waits for a time, or returns why ctx ended first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
