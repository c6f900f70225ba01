package participant

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/participant/internal/writer"
)

// followUnstored keeps [Status.Unstored] up to date until ctx ends.
func followUnstored(ctx context.Context, states *writer.Writer, b *board) {
	defer b.update(func(s *Status) { s.Unstored = nil })
	for {
		select {
		case <-ctx.Done():
			return
		case <-states.UnstoredChanged():
			unstored := sumUp(states.Unstored())
			b.update(func(s *Status) { s.Unstored = unstored })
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
