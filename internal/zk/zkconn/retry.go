package zkconn

import (
	"context"
	"errors"
	"fmt"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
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
		if !worthRetrying(err, s, src) {
			return err
		}
		if pace == nil {
			pace = concur.NewBackoff()
		}
		if stop := concur.Sleep(ctx, pace.NextBackOff()); stop != nil {
			return fmt.Errorf("%w: %w", err, stop)
		}
	}
}

// worthRetrying reports whether another attempt can mend err, the outcome of one on s.
func worthRetrying(err error, s *Session, src Source) bool {
	// If s lives on, then the expiry was that of some other session that the attempt used.
	expired := errors.Is(err, ErrExpired) && s.ctx.Err() != nil
	if expired {
		hasNextSession := src != Source(s)
		return hasNextSession
	}
	return errors.Is(err, ErrDisconnected)
}
