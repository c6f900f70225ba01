//go:build race || !linux

package testenv

import "testing"

// UnderMemoryCap skips the test: only Linux counts Go's heap against a limit, and the race
// detector's own memory would pass any.
func UnderMemoryCap(t *testing.T, _ uint64, _ func()) {
	t.Skip("a memory cap needs Linux, and no race detector")
}
