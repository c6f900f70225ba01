package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
)

// An Awaiting is a partition that does not serve, because no instance that holds a
// current copy of its data can. It waits for one of them, or for [Admin.AcceptDataLoss].
type Awaiting struct {
	Resource, Partition string
	// Holders are the instances that it waits for, sorted. One that is live is
	// disabled, has the replica in ERROR, or has lost its copy.
	Holders []string
	// Fallback is the instance with the best stale copy that could serve now. If it is
	// empty, accepting the loss starts the partition again with no data.
	Fallback string
	// NeedsAll says that it waits for all of Holders, since the cluster was restored from a
	// dump and any of them may have the latest copy.
	NeedsAll bool
}

func awaitingOf(resource string, a planner.Awaiting) Awaiting {
	return Awaiting{
		Resource:  resource,
		Partition: a.Partition,
		Holders:   a.Holders,
		Fallback:  a.Fallback,
		NeedsAll:  a.NeedsAll,
	}
}

// AcceptDataLoss stops waiting for the holders of a resource's named partitions, or else
// of all its partitions, and returns those that were waiting. Each goes on from its
// [Awaiting.Fallback]. A holder that returns afterwards is stale, and is overwritten.
//
// It leaves alone any partition that is not waiting. An unknown one is a
// [helix.ErrNotFound], and then nothing is changed.
func (a *Admin) AcceptDataLoss(ctx context.Context, resource string, partitions ...string) ([]Awaiting, error) {
	var givenUp []Awaiting
	err := a.Allowing(AnyHarm).change(ctx, named("accept the loss of data of", resource), func(t *txn) error {
		// The record is read before the snapshot. If the controller changes it in between,
		// the write fails on its version, and all is read again.
		stored, err := t.readWhole(holders.Path(resource))
		if isMissing(err) {
			stored = storedRecord{head: missing(holders.Path(resource))}
		} else if err != nil {
			return err
		}
		r, err := a.surveyResource(ctx, resource)
		if err != nil {
			return err
		}
		var table holders.Table
		table, givenUp, err = r.giveUp(partitions)
		if err != nil || len(givenUp) == 0 {
			return err
		}
		stored.merged = table.Record(resource, r.Settings.BucketSize)
		return t.writeWhole(stored)
	})
	if err != nil {
		return nil, err
	}
	return givenUp, nil
}

func (a *Admin) surveyResource(ctx context.Context, name string) (*resource, error) {
	snap, err := a.readFor(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := snap.IdealStates().Err(name); err != nil {
		return nil, err
	}
	s, err := newSurvey(snap, time.Now(), name)
	if err != nil {
		return nil, err
	}
	return s.resource(name)
}

// giveUp returns the record of holders in which some partitions, or all, wait no longer.
func (r *resource) giveUp(partitions []string) (holders.Table, []Awaiting, error) {
	listed := r.Ideal.Partitions()
	for _, partition := range partitions {
		_, recorded := r.Holders.Get(partition)
		if !recorded && !slices.Contains(listed, partition) {
			return nil, nil, fmt.Errorf("partition %q: %w", partition, helix.ErrNotFound)
		}
	}
	if inputs.ForeignLeader(r.snap) {
		return nil, nil, nil // It waits for nobody.
	}
	result := r.plan()
	if result.Stopped {
		return nil, nil, result.Err
	}
	table := result.Holders.Table()
	var givenUp []Awaiting
	for _, waiting := range result.Awaiting() {
		if len(partitions) == 0 || slices.Contains(partitions, waiting.Partition) {
			table[waiting.Partition] = table[waiting.Partition].GoOnFrom(waiting.Fallback)
			givenUp = append(givenUp, awaitingOf(r.Name, waiting))
		}
	}
	return table, givenUp, nil
}
