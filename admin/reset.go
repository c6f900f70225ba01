package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/spectator"
)

// Reset sends replicas in ERROR back to their initial state, from which the
// controller brings them up again, and returns those that it sent. An empty
// resource or instance, or no partitions, stands for all. A replica that already
// has a transition pending is left alone.
//
// If a named partition has no replica to reset, nothing is sent, and the error is
// a [helix.ErrInvalid].
func (a *Admin) Reset(ctx context.Context, resource, instance string, partitions ...string) ([]Replica, error) {
	snap, err := spectator.New(a.cluster).Read(ctx,
		spectator.CurrentStates(), spectator.Messages(), spectator.StateModels(), spectator.Names(layout.IdealStates))
	var resets []message.Message
	if err == nil {
		resets, err = planResets(snap, resource, instance, partitions)
	}
	if err != nil {
		return nil, a.failed(ctx, "reset", err)
	}
	// A reset that is sent twice finds its replica out of ERROR, and is discarded.
	err = a.change(ctx, "reset", func(t *txn) error {
		for _, m := range resets {
			r := message.Transition(m)
			if err := t.write(missing(layout.Messages(m.Target).Child(r.ID)), r); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var sent []Replica
	for _, m := range resets {
		sent = append(sent, Replica{m.Resource, m.Partition, m.Target})
	}
	return sent, nil
}

func planResets(snap *spectator.Snapshot, resource, instance string, partitions []string) (resets []message.Message, _ error) {
	if err := snap.LiveInstances().Err(instance); instance != "" && err != nil {
		return nil, fmt.Errorf("instance %q is not live: %w", instance, err)
	}
	if resource != "" && !slices.Contains(union(snap.Records(layout.IdealStates).Names(), snap.Reported()), resource) {
		return nil, fmt.Errorf("resource %q: %w", resource, helix.ErrNotFound)
	}
	pending := pendingTransitions(snap)
	for id, live := range snap.LiveInstances().All() {
		for name, reported := range snap.CurrentStates(id).All() {
			if cmp.Or(instance, id) != id || cmp.Or(resource, name) != name {
				continue
			}
			for partition, state := range reported.All() {
				if state != helix.Error || pending[Replica{name, partition, id}] != "" || len(partitions) > 0 && !slices.Contains(partitions, partition) {
					continue
				}
				model, err := snap.StateModels().Get(reported.Field("STATE_MODEL_DEF"))
				if err != nil {
					return nil, fmt.Errorf("resource %q: %w", name, err)
				}
				resets = append(resets, message.Message{
					Source: "strand-ADMIN", Target: id, TargetSession: live.Session(),
					Resource: name, Partition: partition, From: helix.Error, To: model.Initial(),
					Model: model.Name(), Factory: reported.Field(message.FieldFactory), BucketSize: bucketSize(reported),
				})
			}
		}
	}
	for _, partition := range partitions {
		if !slices.ContainsFunc(resets, func(m message.Message) bool { return m.Partition == partition }) {
			return nil, fmt.Errorf("%w: partition %q has no live replica there that is in ERROR with no transition pending", helix.ErrInvalid, partition)
		}
	}
	return resets, nil
}

func bucketSize(reported *helix.CurrentState) int {
	size, _ := strconv.Atoi(reported.Field(layout.BucketSizeField)) // Anything else means no buckets.
	return size
}
