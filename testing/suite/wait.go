package suite

import (
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long because tests share a busy
	// machine, and costs nothing when they pass.
	patience     = 2 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// Eventually waits for a condition that no event announces.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up after %v of waiting for %s", patience, what)
		}
	}
}
