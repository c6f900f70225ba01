package forecast

import (
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/usage"
)

// levels returns the instances' use of their capacities, as the world stands.
func (w *world) levels() []usage.Level {
	var resources []*planner.Resource
	for _, r := range w.resources {
		resources = append(resources, r.Resource)
	}
	return usage.Of(w.cluster, resources)
}

// weightMade sums up, by key, the replicas that there are now and that were not there at the start.
func (r *resource) weightMade() map[string]int64 {
	if r.Weights == nil {
		return nil
	}
	made := map[string]int64{}
	for partition, replicas := range r.states {
		for instance := range replicas {
			if r.start[partition][instance] != "" {
				continue
			}
			for k, amount := range r.Weights.Of(partition) {
				made[r.cluster.Settings.Capacities.Keys[k]] += amount
			}
		}
	}
	return made
}

// shortages returns the replicas for which the last plan has no room.
func (r *resource) shortages() []planner.Shortage {
	if r.result == nil {
		return nil
	}
	return r.result.Shortages()
}
