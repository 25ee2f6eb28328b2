//go:build unix

package process

import (
	"context"
	"os"
	"time"
)

// awaitParent reports that the parent is gone, or false when ctx ends first.
func awaitParent(ctx context.Context, parent int) bool {
	for os.Getppid() == parent {
		if Sleep(ctx, time.Second) != nil {
			return false
		}
	}
	return true
}
