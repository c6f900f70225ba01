// Package usage sums up how much of each instance's capacity its replicas use, for whoever
// shows or foretells that.
package usage

import (
	"math"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// A Level is one instance's use of one key. An instance that is not live uses nothing.
type Level struct {
	Instance, Key string
	// Capacity is [rules.Unset] if none is stated.
	Used, Capacity int64
	// Wanted says that the instance has replicas with weights, or might be given some.
	Wanted bool
}

// Stated reports whether the instance has a capacity of the key, be it 0.
func (l Level) Stated() bool { return l.Capacity != rules.Unset }

// Missing reports whether the lack of a stated capacity keeps weight off the instance.
func (l Level) Missing() bool { return l.Wanted && !l.Stated() }

// Excess returns by how much a stated capacity is passed, or 0.
func (l Level) Excess() int64 {
	if !l.Stated() {
		return 0
	}
	return max(l.Used-l.Capacity, 0)
}

// Share returns the part of a stated capacity that is used, and else 0. Any use of a capacity
// of 0 is an infinite share.
func (l Level) Share() float64 {
	switch {
	case !l.Stated() || l.Used == 0:
		return 0
	case l.Capacity == 0:
		return math.Inf(1)
	default:
		return float64(l.Used) / float64(l.Capacity)
	}
}

// Fullest returns the first level with the greatest share, or the zero one if no capacity is used.
func Fullest(levels []Level) Level {
	var fullest Level
	for _, level := range levels {
		if level.Share() > fullest.Share() {
			fullest = level
		}
	}
	return fullest
}

// In returns the levels in a snapshot that has [inputs.Topic], by instance and key. In a
// cluster with no capacity keys there are none, and nothing but its config is read.
func In(snap *spectator.Snapshot) []Level {
	if len(inputs.Settings(snap).Capacities.Keys) == 0 {
		return nil
	}
	cluster, queues := inputs.ReadCluster(snap, time.Time{}) // No use depends on the time.
	underJava := !inputs.PlansAsWeDo(snap)
	var resources []*planner.Resource
	for _, name := range inputs.ResourceNames(snap) {
		r, _ := inputs.Resource(snap, cluster, queues, name) // What can be read of it takes up room.
		if underJava {
			r.Weights = WeightsUnderJava(r)
		}
		resources = append(resources, r)
	}
	return Of(cluster, resources)
}

// WeightsUnderJava returns the weights that Java's controller goes by. Only WAGED knows any.
func WeightsUnderJava(r *planner.Resource) *rules.Weights {
	if r.Settings.IsWAGED() {
		return r.Weights
	}
	return nil
}

// Of returns the levels that all of a cluster's resources make, by instance and key.
func Of(c *planner.Cluster, resources []*planner.Resource) []Level {
	use := planner.Use{}
	var placed []*planner.Resource // Those whose weight the controller places.
	for _, r := range resources {
		use.Add(planner.HeldUse(r))
		if r.Weights != nil && r.Settings.Mode == helix.FullAuto {
			placed = append(placed, r)
		}
	}
	keys := c.Settings.Capacities.Keys
	var levels []Level
	for _, name := range c.Names {
		instance := c.Instances[name]
		if instance.Config == nil {
			continue // Nothing is known of its capacity, and it is sent nothing.
		}
		capacity := c.Capacity(name)
		wanted := use[name] != nil || slices.ContainsFunc(placed, instance.Usable)
		for k, key := range keys {
			level := Level{Instance: name, Key: key, Capacity: capacity[k], Wanted: wanted}
			if used := use[name]; used != nil {
				level.Used = used[k]
			}
			levels = append(levels, level)
		}
	}
	return levels
}
