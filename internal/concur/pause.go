package concur

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const firstPause = 20 * time.Millisecond

// LongestPause is the most that a [NewBackoff] asks to wait.
const LongestPause = 2 * time.Second

// NewBackoff returns jittered pauses that grow from about 20 ms to at most 2 s,
// and never run out.
func NewBackoff() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstPause),
		backoff.WithRandomizationFactor(0.5),
		backoff.WithMaxInterval(LongestPause*2/3), // The jitter adds up to half.
		backoff.WithMaxElapsedTime(0),
	)
}

// Sleep waits for d, or returns ctx's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
