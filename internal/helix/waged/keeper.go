package waged

import (
	"context"
	"errors"
	"maps"

	"github.com/strand/strand/helix"
)

// A Keeper keeps both assignments up to date for one leader. The zero value is ready.
//
// Only the leader writes them, so a keeper reads each once, and again after a failure.
type Keeper struct {
	stored map[Kind]Assignment
}

// Update puts entries into each assignment that lacks them. Of the other entries there, those
// stay for which keeps says so. An assignment that is damaged is replaced, since Java can place
// nothing while it is.
//
// The best possible assignment goes first: it is the one by which Java moves replicas at once.
func (k *Keeper) Update(ctx context.Context, s Store, entries Assignment, keeps func(resource string) bool) error {
	known := k.stored
	k.stored = nil
	if known == nil {
		// The server may lag behind a write whose reply was lost.
		if err := s.Session.Sync(ctx, s.Cluster.Root()); err != nil {
			return err
		}
		known = map[Kind]Assignment{}
	}
	for _, kind := range []Kind{BestPossible, Baseline} {
		stored, isKnown := known[kind]
		var err error
		if !isKnown {
			stored, err = s.Read(ctx, kind)
		}
		damaged := errors.Is(err, helix.ErrBadRecord)
		if err != nil && !damaged {
			return err
		}
		known[kind] = merge(stored, entries, keeps)
		if !damaged && maps.Equal(stored, known[kind]) {
			continue
		}
		if err := s.Write(ctx, kind, known[kind]); err != nil {
			return err
		}
	}
	k.stored = known
	return nil
}

// Stored returns the best possible assignment, which must not be changed. It is nil unless the
// last update succeeded.
func (k *Keeper) Stored() Assignment { return k.stored[BestPossible] }

func merge(stored, entries Assignment, keeps func(resource string) bool) Assignment {
	merged := Assignment{}
	for resource, entry := range stored {
		if keeps(resource) {
			merged[resource] = entry
		}
	}
	maps.Copy(merged, entries)
	return merged
}
