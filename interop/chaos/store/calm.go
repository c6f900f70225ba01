//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

const (
	replicas = 3
	// waitLimit is far below the minutes for which a node that left keeps its places, so
	// a cluster that would recover only after those counts as stuck.
	waitLimit = 30 * time.Second
	pollPause = 50 * time.Millisecond
)

// await returns once a check passes, or else its last error.
func await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil || concur.Sleep(ctx, pollPause) != nil {
			return err
		}
	}
}

// awaitCalm waits until every node is live and Strand says that it has converged. The
// view and the disks must bear that out.
func (r *rig) awaitCalm(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) error {
		for _, n := range r.nodes {
			if !n.joined() {
				return fmt.Errorf("%s has not joined", n.id)
			}
		}
		if err := r.admin.WaitConverged(ctx); err != nil {
			return err
		}
		// Read afresh: a node may have gone live since, and been left out of that verdict.
		snap, err := spectator.New(r.admin.Cluster()).Read(ctx, admin.Topic(), spectator.Replicas(views))
		if err != nil {
			return err
		}
		return r.checkCalm(snap)
	})
}

var views = spectator.FromExternalViews()

func (r *rig) checkCalm(snap *spectator.Snapshot) error {
	if live := snap.LiveInstances().Names(); len(live) < len(r.nodes) {
		return fmt.Errorf("only %v are live", live)
	}
	progress, err := admin.CheckConverged(snap)
	if err != nil {
		return err
	}
	if !progress.Done() {
		return errors.New(progress.String())
	}
	for i := range client.Partitions {
		states := maps.Collect(snap.Replicas(views).Replicas(client.Resource, partitionName(i)))
		if !slices.Equal(slices.Sorted(maps.Values(states)), []string{helix.Master, helix.Slave, helix.Slave}) {
			return fmt.Errorf("%s is %v", partitionName(i), states)
		}
	}
	if logs := r.logs(); len(logs) != client.Partitions*replicas {
		return fmt.Errorf("the disks have %d logs: %v", len(logs), logs)
	}
	return nil
}

func partitionName(number int) string { return fmt.Sprintf("%s_%d", client.Resource, number) }

func (r *rig) awaitNoneLive(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) error {
		live, err := r.admin.Cluster().Store().List(ctx, layout.LiveInstances)
		if len(live) > 0 {
			return fmt.Errorf("%v are still live", live)
		}
		return err
	})
}

// saveRecords keeps what explains a cluster that is stuck.
func (r *rig) saveRecords(ctx context.Context) error {
	records := map[helix.Path]*helix.Record{}
	for _, path := range []helix.Path{
		layout.IdealStates.Child(client.Resource),
		layout.ExternalViews.Child(client.Resource),
		holders.Path(client.Resource),
	} {
		records[path], _ = r.admin.Cluster().Store().Get(ctx, path) // A missing one shows as null.
	}
	return saveJSON(filepath.Join(r.dir, "records.json"), records)
}
