package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// Reset sends replicas in ERROR back to their initial state, from which the
// controller brings them up again, and returns those that it sent. An empty
// resource or instance, or no partitions, stands for all. A replica that already
// has a transition pending is left alone.
//
// If a named partition has no replica to reset, nothing is sent, and the error is
// a [helix.ErrInvalid]. No instance's queue is filled beyond 10,000 messages. If
// that leaves replicas out, the others are sent and returned, with a [helix.ErrTooLarge].
func (a *Admin) Reset(ctx context.Context, resource, instance string, partitions ...string) ([]Replica, error) {
	snap, err := a.snapshot(ctx,
		spectator.CurrentStates(), spectator.Messages(), spectator.StateModels(), spectator.Names(layout.IdealStates))
	if err != nil {
		return nil, a.failed(ctx, "reset", err)
	}
	resets, err := planResets(snap, selection{resource: resource, instance: instance, partitions: partitions})
	if err != nil {
		return nil, a.failed(ctx, "reset", err)
	}
	wanted := len(resets)
	resets = thoseWithRoom(snap, resets)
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
		sent = append(sent, Replica{Resource: m.Resource, Partition: m.Partition, Instance: m.Target})
	}
	if len(sent) < wanted {
		return sent, a.failed(ctx, "reset", fmt.Errorf(
			"%w: sent %d of %d, since a queue takes %d messages; repeat it for the rest once those are done",
			helix.ErrTooLarge, len(sent), wanted, message.FullQueue))
	}
	return sent, nil
}

// thoseWithRoom leaves out the messages that their queues have no room for.
func thoseWithRoom(snap *spectator.Snapshot, messages []message.Message) []message.Message {
	lengths := map[string]int{}
	return slices.DeleteFunc(messages, func(m message.Message) bool {
		if lengths[m.Target] == 0 {
			lengths[m.Target] = len(snap.Messages(m.Target).Names())
		}
		lengths[m.Target]++
		return lengths[m.Target] > message.FullQueue
	})
}

// A selection is the replicas that a reset is for. An empty field selects all.
type selection struct {
	resource, instance string
	partitions         []string
}

func (s selection) has(r Replica) bool {
	return (s.resource == "" || s.resource == r.Resource) &&
		(s.instance == "" || s.instance == r.Instance) &&
		(len(s.partitions) == 0 || slices.Contains(s.partitions, r.Partition))
}

// check refuses a selection that names an instance or a resource that is not there.
func (s selection) check(snap *spectator.Snapshot) error {
	if s.instance != "" {
		if err := snap.LiveInstances().Err(s.instance); err != nil {
			return fmt.Errorf("instance %q is not live: %w", s.instance, err)
		}
	}
	resources := union(snap.Records(layout.IdealStates).Names(), snap.Reported())
	if s.resource != "" && !slices.Contains(resources, s.resource) {
		return fmt.Errorf("resource %q: %w", s.resource, helix.ErrNotFound)
	}
	return nil
}

func planResets(snap *spectator.Snapshot, selected selection) ([]message.Message, error) {
	if err := selected.check(snap); err != nil {
		return nil, err
	}
	leaving := leavingError(snap)
	var resets []message.Message
	for id, live := range snap.LiveInstances().All() {
		for resource, reported := range snap.CurrentStates(id).All() {
			for partition, state := range reported.All() {
				replica := Replica{Resource: resource, Partition: partition, Instance: id}
				if state != helix.Error || leaving[replica] || !selected.has(replica) {
					continue
				}
				model, err := snap.StateModels().Get(reported.Field(field.Model))
				if err != nil {
					return nil, fmt.Errorf("resource %q: %w", resource, err)
				}
				resets = append(resets, message.Message{
					Source:        "strand-ADMIN",
					Target:        id,
					TargetSession: live.Session(),
					Resource:      resource,
					Partition:     partition,
					From:          helix.Error,
					To:            model.Initial(),
					Model:         model.Name(),
					Factory:       reported.Field(field.Factory),
					BucketSize:    rules.BucketSize(reported.Field),
				})
			}
		}
	}
	for _, partition := range selected.partitions {
		if !slices.ContainsFunc(resets, func(m message.Message) bool { return m.Partition == partition }) {
			return nil, fmt.Errorf(
				"%w: partition %q has no live replica there that is in ERROR with no transition pending",
				helix.ErrInvalid, partition)
		}
	}
	return resets, nil
}

// leavingError returns the replicas that have been sent a transition out of ERROR.
func leavingError(snap *spectator.Snapshot) map[Replica]bool {
	leaving := map[Replica]bool{}
	queues := inputs.ReadQueues(snap)
	for _, resource := range snap.Reported() {
		for _, m := range queues.Pending(resource) {
			if m.MovesFrom(helix.Error) {
				leaving[Replica{Resource: resource, Partition: m.Partition, Instance: m.Instance}] = true
			}
		}
	}
	return leaving
}
