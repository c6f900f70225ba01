package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// CompleteSwap ends a host swap, given the id of either of its instances. In one
// transaction, the one with the operation [instanceconfig.SwapIn] gets its twin's
// operation, tags, weight and disabled partitions, and the twin becomes
// [instanceconfig.Unknown]. It keeps the capacity that it states, and gets its twin's for any other key.
//
// The error is an [ErrInUse] until the new instance is live and has caught up with the
// old one, and while a SEMI_AUTO list, a pinned list or a CUSTOMIZED map names the old one
// and not the new. Pause the cluster, put the new one in its place there, complete the swap,
// and resume: a controller that saw one change without the other could drop a copy.
// It is a [helix.ErrInvalid] if the instance is in no swap, or the old one is Unknown.
func (a *Admin) CompleteSwap(ctx context.Context, id string) error {
	return a.change(ctx, named("complete the swap of", id), func(t *txn) error {
		check := roster.NewCheck(t.cluster, t.plan)
		old, mirror, err := t.readSwap(check, id)
		if err != nil {
			return err
		}
		if instanceconfig.Parse(old.record).Operation() == instanceconfig.Unknown {
			return fmt.Errorf("%w: %s would inherit the operation UNKNOWN from %s: to have it take the place anyway, "+
				"set it to UNKNOWN and then enable it", helix.ErrInvalid, mirror.record.ID, old.record.ID)
		}
		if err := check.RefuseUnderHelix13(ctx, "a swap"); err != nil {
			return err
		}
		snap, err := a.snapshot(ctx, Topic())
		if err != nil {
			return err
		}
		if err := checkCaughtUp(snap, old.record.ID, mirror.record.ID); err != nil {
			return err
		}
		if err := checkNamed(snap, old.record.ID, mirror.record.ID); err != nil {
			return err
		}
		check.Guard(t.plan)
		retire := instanceconfig.SetOperation(instanceconfig.Unknown, instanceconfig.ByUser, "swapped out")
		return errors.Join(t.edit(mirror, rules.Succeed(old.record)), t.edit(old, retire))
	})
}

// readSwap reads the configs of the swap that an instance is in.
func (t *txn) readSwap(check *roster.Check, id string) (old, mirror node, err error) {
	given, err := t.read(layout.InstanceConfigs.Child(id))
	if err != nil {
		return node{}, node{}, err
	}
	twins, err := check.Twins(t.ctx, id, given.record)
	if err != nil {
		return node{}, node{}, err
	}
	if len(twins) != 1 {
		return node{}, node{}, fmt.Errorf("%w: a swap takes one other instance in the same place, and it has %d",
			helix.ErrInvalid, len(twins))
	}
	twin, err := t.read(layout.InstanceConfigs.Child(twins[0].ID))
	switch {
	case err != nil:
		return node{}, node{}, err
	case swapsIn(twin) == swapsIn(given):
		return node{}, node{}, fmt.Errorf("%w: either it or %s must have the operation %s",
			helix.ErrInvalid, twins[0].ID, instanceconfig.SwapIn)
	case swapsIn(twin):
		return given, twin, nil
	default:
		return twin, given, nil
	}
}

func swapsIn(config node) bool {
	return instanceconfig.Parse(config.record).Operation() == instanceconfig.SwapIn
}

// checkNamed returns an [ErrInUse] if a placement that the controller does not make would
// be left with no place for the mirror's replica.
func checkNamed(snap *spectator.Snapshot, old, mirror string) error {
	for _, resource := range snap.IdealStates().Names() {
		ideal, err := snap.IdealStates().Get(resource)
		if isMissing(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("resource %q: %w", resource, err)
		}
		config, err := snap.Records(layout.ResourceConfigs).Get(resource)
		if err != nil && !isMissing(err) {
			return fmt.Errorf("resource %q: %w", resource, err)
		}
		settings := rules.NewResource(ideal, config, rules.Cluster{})
		partitions := ideal.Partitions()
		if config != nil { // A FULL_AUTO partition can be pinned before it has a list of its own.
			partitions = union(partitions, slices.Collect(maps.Keys(config.Lists)))
		}
		for _, partition := range partitions {
			named := settings.Named(ideal, partition)
			if slices.Contains(named, old) && !slices.Contains(named, mirror) {
				return fmt.Errorf("%w: the placement of partition %q of %q names %s and not %s: "+
					"pause the cluster, put the new one in its place, complete the swap, and resume",
					ErrInUse, partition, resource, old, mirror)
			}
		}
	}
	return nil
}

// checkCaughtUp returns an [ErrInUse] unless a mirror can replace the old instance now.
func checkCaughtUp(snap *spectator.Snapshot, old, mirror string) error {
	live := snap.LiveInstances().Names()
	if !slices.Contains(live, mirror) {
		return fmt.Errorf("%w: %s is not live", ErrInUse, mirror)
	}
	for _, id := range []string{old, mirror} {
		if slices.Contains(live, id) && len(snap.Messages(id).Names()) > 0 {
			return fmt.Errorf("%w: %s has messages waiting", ErrInUse, id)
		}
	}
	// An old instance that is down reports no replicas, yet its disk may have the only copy.
	progress, err := CheckConverged(snap)
	if err != nil {
		return err
	}
	for _, waiting := range progress.Awaiting {
		if slices.Contains(waiting.Holders, old) {
			return fmt.Errorf("%w: partition %q waits for the data on %s", ErrInUse, waiting.Partition, old)
		}
	}
	return checkMirrored(snap, old, mirror)
}

// checkMirrored compares each replica of the old instance with the mirror's.
func checkMirrored(snap *spectator.Snapshot, old, mirror string) error {
	for _, resource := range snap.CurrentStates(old).Names() {
		held, err := snap.CurrentStates(old).Get(resource)
		if err != nil {
			return err
		}
		definition, err := snap.StateModels().Get(held.Field(field.Model))
		if err != nil {
			return fmt.Errorf("resource %q: %w", resource, err)
		}
		model := rules.NewModel(definition)
		mirrored, _ := snap.CurrentStates(mirror).Get(resource) // Nil reports nothing.
		for partition, state := range held.All() {
			if !model.CanReplace(mirrored.State(partition), state) {
				return fmt.Errorf("%w: partition %q is %s on %s, and %s has not caught up",
					ErrInUse, partition, state, old, mirror)
			}
		}
	}
	return nil
}
