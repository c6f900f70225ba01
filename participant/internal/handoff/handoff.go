// Package handoff sees an instance's top states move to others before it leaves.
//
// Strand's controller moves them once the config says that the instance is leaving. Any
// other does so only for partitions that are disabled on it. The progress is polled: it
// takes a moment, and a watch could not be taken off the participant's session again.
package handoff

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// The pause between two looks grows from the first to the longest.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 250 * time.Millisecond
)

// Config is what a hand-off needs of a config.Keeper.
type Config interface {
	Disable(ctx context.Context, partitions map[string][]string) error
}

// A HandOff is for one goroutine.
type HandOff struct {
	session  *session.Session
	replicas *replica.Table
	config   Config

	// led holds, by resource, each partition that the instance has been seen to lead.
	led map[string]map[string]bool
	// disabled is what the config was last given.
	disabled map[string][]string
}

// New notes the top states that the instance has now. It does no I/O.
func New(s *session.Session, replicas *replica.Table, config Config) *HandOff {
	h := &HandOff{session: s, replicas: replicas, config: config, led: map[string]map[string]bool{}}
	h.noteLed(leading(replicas))
	return h
}

// Wait returns nil once routers can find a new leader for each top state that has a
// possible successor, or no controller is at work. The config must already show that the
// instance is leaving, so that two that leave at once do not wait for each other.
func (h *HandOff) Wait(ctx context.Context) error {
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstPause),
		backoff.WithMaxInterval(longestPause),
		backoff.WithMaxElapsedTime(0),
	)
	for {
		left, err := h.look(ctx)
		if err != nil || left == 0 {
			return err
		}
		if err := concur.Sleep(ctx, pace.NextBackOff()); err != nil {
			return fmt.Errorf("%d have yet to move: %w", left, err)
		}
	}
}

// leading returns the replicas that are in a top state that only some have.
func leading(replicas *replica.Table) map[replica.Key]bool {
	keys := map[replica.Key]bool{}
	for _, r := range replicas.All() {
		if r.Model.Leaders() > 0 && r.State == r.Model.Top().Name {
			keys[r.Key] = true
		}
	}
	return keys
}

// look returns how many top states are still moving.
func (h *HandOff) look(ctx context.Context) (left int, err error) {
	leads := leading(h.replicas)
	h.noteLed(leads)
	if len(h.led) == 0 {
		return 0, nil
	}
	leader, err := readLeader(ctx, h.session)
	if leader == nil {
		return 0, err
	}
	resources, err := h.readResources(ctx, leader)
	if err != nil {
		return 0, err
	}
	// One that has lost its successor is enabled again, and can be led until the end.
	disabled := map[string][]string{}
	for _, r := range resources {
		for _, partition := range slices.Sorted(maps.Keys(h.led[r.name])) {
			stage := r.stageOf(partition, leads[replica.Key{Resource: r.name, Partition: partition}])
			if stage == moving {
				left++
			}
			if stage != stuck && !rules.GuardsData(leader) {
				disabled[r.name] = append(disabled[r.name], partition)
			}
		}
	}
	if maps.EqualFunc(disabled, h.disabled, slices.Equal) {
		return left, nil
	}
	h.disabled = disabled
	return left, h.config.Disable(ctx, disabled)
}

func (h *HandOff) noteLed(leads map[replica.Key]bool) {
	for key := range leads {
		if h.led[key.Resource] == nil {
			h.led[key.Resource] = map[string]bool{}
		}
		h.led[key.Resource][key.Partition] = true
	}
}

func (h *HandOff) readResources(ctx context.Context, leader rules.Fields) ([]*resource, error) {
	peers, err := readPeers(ctx, h.session)
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(h.led))
	resources := make([]*resource, len(names))
	err = concur.ForEach(len(names), session.InFlight, func(i int) (err error) {
		resources[i], err = readResource(ctx, h.session, names[i], leader, peers)
		return err
	})
	return slices.DeleteFunc(resources, func(r *resource) bool { return r == nil }), err
}
