//go:build !purego

package kernel

// Every 64-bit ARM has NEON.
func vectorised() bool { return true }
