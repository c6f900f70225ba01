package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/forecast"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/usage"
)

// A Shortage is a replica that no instance has the capacity for.
type Shortage struct {
	Resource, Partition string
	// Instance is the one that is nearest to having room. It lacks so much of a capacity key,
	// or of the cluster's MAX_PARTITIONS_PER_INSTANCE.
	Instance, Key string
	Lacks         int64
	// Waits says that the replica has its place on that instance, and is held back until
	// there is room.
	Waits bool
}

func shortageOf(resource string, s planner.Shortage) Shortage {
	return Shortage{
		Resource:  resource,
		Partition: s.Partition,
		Instance:  s.Instance,
		Key:       s.Key,
		Lacks:     s.Lacks,
		Waits:     s.Waits,
	}
}

// String describes the shortage, with its names quoted.
func (s Shortage) String() string {
	return Problem{Replica: Replica{Resource: s.Resource, Partition: s.Partition}, Reason: s.reason()}.String()
}

func (s Shortage) reason() string {
	if s.Waits {
		return fmt.Sprintf("waits for room on %q, which lacks %d of %q", s.Instance, s.Lacks, s.Key)
	}
	return fmt.Sprintf("has a replica that does not fit: %q comes nearest, and lacks %d of %q",
		s.Instance, s.Lacks, s.Key)
}

// A Use is what an instance's replicas weigh, by one capacity key.
type Use struct {
	Instance, Key string
	// Capacity is -1 if none is stated.
	Used, Capacity int64
}

func useOf(l usage.Level) Use {
	return Use{Instance: l.Instance, Key: l.Key, Used: l.Used, Capacity: l.Capacity}
}

// Room is what a change means for the instances' capacities. None of it needs consent, since
// nothing is dropped to fit. It is empty for a change that is only to resources that are not
// FULL_AUTO and have no weights.
type Room struct {
	// Moved is the weight of the replicas that would be made on an instance, by key.
	Moved map[string]int64
	// FullestBefore is the greatest share of a capacity that is used now, and FullestAfter that
	// once the cluster has settled. Each is zero if none is used.
	FullestBefore, FullestAfter Use

	// The rest is how the cluster ends, whether or not the change is the cause.

	// Shortages holds the replicas that do not fit.
	Shortages []Shortage
	// OverCapacity holds the uses that stay above their capacity.
	OverCapacity []Use
	// NoCapacity holds the keys of which an instance states no capacity. It takes no more weight.
	NoCapacity []Use
}

// Room foretells how the cluster ends if nothing more is changed. A change that leaves replicas
// with no room does not fail, so ask this after one. It reads and plans the whole cluster, unless
// that has no capacity keys, for which the answer is empty.
func (a *Admin) Room(ctx context.Context) (Room, error) {
	room, err := a.foreseeRoom(ctx)
	if err != nil {
		return Room{}, a.failed(ctx, "foretell the use of capacity", err)
	}
	return room, nil
}

func (a *Admin) foreseeRoom(ctx context.Context) (Room, error) {
	config, err := a.cluster.Store().Get(ctx, a.configPath())
	if errors.Is(err, helix.ErrNotFound) {
		return Room{}, nil
	}
	if err != nil || len(config.Lists[field.CapacityKeys]) == 0 {
		return Room{}, err
	}
	snap, err := a.snapshot(ctx, inputs.Topic())
	if err != nil {
		return Room{}, err
	}
	foretold, err := forecast.Of(ctx, snap, snap, time.Now())
	return roomOf(foretold), err
}

func roomOf(foretold forecast.Forecast) Room {
	before, after := foretold.LevelsBefore, foretold.LevelsAfter
	room := Room{FullestBefore: useOf(usage.Fullest(before)), FullestAfter: useOf(usage.Fullest(after))}
	for _, level := range after {
		switch {
		case level.Excess() > 0:
			room.OverCapacity = append(room.OverCapacity, useOf(level))
		case level.Missing():
			room.NoCapacity = append(room.NoCapacity, useOf(level))
		}
	}
	for _, outcome := range foretold.Outcomes {
		room.add(outcome)
	}
	return room
}

func (r *Room) add(o forecast.Outcome) {
	for key, amount := range o.Weight {
		if r.Moved == nil {
			r.Moved = map[string]int64{}
		}
		r.Moved[key] += amount
	}
	for _, shortage := range o.Shortages {
		r.Shortages = append(r.Shortages, shortageOf(o.Resource, shortage))
	}
}
