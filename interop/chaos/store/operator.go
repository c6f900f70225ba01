//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
)

const (
	reason = "chaos"
	// settleTime is ample for the rig's one router to hear of a replica.
	settleTime = 200 * time.Millisecond
	// mistakeTime is how long a bad setting stays: many passes of the controller.
	mistakeTime = time.Second
)

// rollingRestart follows the manual, but takes no care to spare the controller.
func (r *rig) rollingRestart(ctx context.Context) error {
	for _, n := range r.shuffled() {
		if err := r.awaitCanStop(ctx, n); err != nil {
			return err
		}
		if err := n.terminate(ctx); err != nil {
			return err
		}
		if err := n.startAfter(ctx, r.between(time.Second, 2*time.Second)); err != nil {
			return err
		}
		if err := r.awaitCalm(ctx); err != nil {
			return fmt.Errorf("after the restart of %s: %w", n.id, err)
		}
	}
	return nil
}

func (r *rig) awaitCanStop(ctx context.Context, n *node) error {
	return await(ctx, func(ctx context.Context) error {
		verdict, err := r.admin.CanStop(ctx, settleTime, n.id)
		if err == nil && !verdict.Safe() {
			return fmt.Errorf("%s may not stop: %v", n.id, verdict)
		}
		return err
	})
}

// disableHalf picks the worst three: all the holders of one partition.
func (r *rig) disableHalf(ctx context.Context) error {
	view, err := r.admin.Cluster().Store().Get(ctx, layout.ExternalViews.Child(client.Resource))
	if err != nil {
		return err
	}
	victims := slices.Sorted(maps.Keys(view.Maps[partitionName(r.random.IntN(client.Partitions))]))
	for _, id := range victims {
		if err := r.admin.Allowing(admin.Outage).DisableInstance(ctx, id, reason); err != nil {
			return err
		}
	}
	if err := concur.Sleep(ctx, mistakeTime); err != nil {
		return err
	}
	for _, i := range r.random.Perm(len(victims)) {
		if err := concur.Sleep(ctx, r.between(0, 300*time.Millisecond)); err != nil {
			return err
		}
		if err := r.admin.EnableInstance(ctx, victims[i]); err != nil {
			return err
		}
	}
	return nil
}

// evacuate waits until the node's disk is empty, and then takes the node back.
func (r *rig) evacuate(ctx context.Context) error {
	victim := r.shuffled()[0]
	if err := r.admin.SetOperation(ctx, victim.id, instanceconfig.Evacuate, reason); err != nil {
		return err
	}
	err := await(ctx, func(ctx context.Context) error {
		if err := r.admin.WaitConverged(ctx); err != nil {
			return err
		}
		for _, path := range r.logs() {
			if strings.HasPrefix(path, victim.data+string(filepath.Separator)) {
				return fmt.Errorf("%s is still there", path)
			}
		}
		return nil
	})
	return errors.Join(err, r.admin.EnableInstance(ctx, victim.id))
}

func (r *rig) changeMode(ctx context.Context) error {
	modes := []string{string(helix.SemiAuto), string(helix.Customized), "USER_DEFINED"}
	mode := modes[r.random.IntN(len(modes))]
	log.Printf("         to %s", mode)
	return r.spoilIdealState(ctx, func(ideal *helix.Record) { ideal.Simple[field.RebalanceMode] = mode })
}

func (r *rig) removeLists(ctx context.Context) error {
	return r.spoilIdealState(ctx, func(ideal *helix.Record) {
		clear(ideal.Lists)
		clear(ideal.Maps)
	})
}

// spoilIdealState writes the record itself, as a Java tool would: admin might refuse.
func (r *rig) spoilIdealState(ctx context.Context, spoil func(*helix.Record)) error {
	store, path := r.admin.Cluster().Store(), layout.IdealStates.Child(client.Resource)
	var sound *helix.Record
	err := store.Update(ctx, path, func(ideal *helix.Record) error {
		sound = ideal.Clone()
		spoil(ideal)
		return nil
	})
	if err != nil {
		return err
	}
	if err := concur.Sleep(ctx, mistakeTime); err != nil {
		return err
	}
	return store.Update(ctx, path, func(ideal *helix.Record) error {
		*ideal = *sound.Clone()
		return nil
	})
}
