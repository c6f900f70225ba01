package zkconn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 2 * time.Second
)

// A Source yields connected sessions: a *Link one after another, a *Session only itself.
type Source interface {
	Connected(ctx context.Context) (*Session, error)
}

// Retry runs f on a connected session, and again after a pause while f fails
// with ErrDisconnected, or with ErrExpired if src has a next session.
// A write that failed in this way may have been applied; f must allow for that.
func Retry(ctx context.Context, src Source, f func(*Session) error) error {
	var pace backoff.BackOff
	for {
		s, err := src.Connected(ctx)
		if err != nil {
			return err
		}
		err = f(s)
		expired := errors.Is(err, ErrExpired) && s.ctx.Err() != nil
		if !expired && !errors.Is(err, ErrDisconnected) {
			return err
		}
		if expired && src == Source(s) {
			return err
		}
		if pace == nil {
			pace = NewBackoff()
		}
		if stop := Sleep(ctx, pace.NextBackOff()); stop != nil {
			return fmt.Errorf("%w: %w", err, stop)
		}
	}
}

// NewBackoff returns a jittered pace that grows from about 20ms to at most 2s, and never stops.
func NewBackoff() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstPause),
		backoff.WithRandomizationFactor(0.5),
		backoff.WithMaxInterval(longestPause*2/3), // jitter adds up to half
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
