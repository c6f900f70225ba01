package participant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/participant/internal/writer"
)

// unloadInterval is the time between two looks of the [unloader], and so between two steps of a replica.
const unloadInterval = time.Second

// followUnstored keeps [Status.Unstored] up to date until ctx ends, and runs the unloader
// while that is not nil.
func followUnstored(ctx context.Context, states *writer.Writer, b *board, u *unloader) {
	defer b.update(func(s *Status) { s.Unstored = nil })
	var look <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-states.UnstoredChanged():
			unstored := sumUp(states.Unstored())
			b.update(func(s *Status) { s.Unstored = unstored })
		case <-look:
			look = nil
			if err := u.look(ctx, states.Unstored()); err != nil && ctx.Err() == nil {
				u.session.Log.Warn("cannot tell whether a resource has been deleted", zap.Error(err))
			}
		}
		if look == nil && len(states.Unstored()) > 0 {
			look = time.After(unloadInterval)
		}
	}
}

// sumUp lets one resource's error stand for all, since a quota can refuse thousands.
func sumUp(unstored map[string]error) error {
	if len(unstored) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(unstored)))
	if len(unstored) == 1 {
		return fmt.Errorf("resource %s: %w", first, unstored[first])
	}
	return fmt.Errorf("%d resources, such as %s: %w", len(unstored), first, unstored[first])
}
