package inputs

import (
	"time"

	"github.com/strand/strand/internal/helix/planner"
)

// A snapshot does not say when an instance was lost, or what it held: the controller
// reads those from records that nobody watches. A reader that has only the snapshot
// fills them in with the two functions here. They assume whatever would explain the
// replicas as they stand, so the plan then asks for no move that the controller may
// rightly be putting off.

// AssumeNoDelayHasEnded makes every instance that may be awaited count as awaited, by
// setting the time to before any was lost or disabled.
func AssumeNoDelayHasEnded(cluster *planner.Cluster) {
	cluster.Now = time.UnixMilli(0)
	for _, instance := range cluster.Instances {
		if !instance.Live() {
			instance.OfflineSince = cluster.Now
		}
	}
}

// AssumeLastHeld has the awaited instances that are lost hold just the replicas that a
// resource lacks. They may also have held others that were replaced to keep the
// minimum. The controller does not even those partitions out, so none is evened out.
func AssumeLastHeld(cluster *planner.Cluster, r *planner.Resource) {
	awaited := planner.Awaited(cluster, r)
	if len(awaited) == 0 {
		return
	}
	r.Pinned = true
	r.LastHeld = map[string]map[string]bool{}

	var lost, counted []string
	for _, name := range awaited {
		if cluster.Instances[name].Live() {
			counted = append(counted, name)
		} else {
			lost = append(lost, name)
			r.LastHeld[name] = map[string]bool{}
		}
	}
	usable := 0
	for _, name := range cluster.Names {
		if cluster.Instances[name].Usable(r) {
			counted = append(counted, name)
			usable++
		}
	}
	held := map[string]int{}
	for _, name := range counted {
		for partition := range r.States[name].All() {
			held[partition]++
		}
	}
	for _, partition := range r.Ideal.Partitions() {
		lacking := max(r.Settings.Replicas(usable)-held[partition], 0)
		for _, name := range lost[:min(lacking, len(lost))] {
			r.LastHeld[name][partition] = true
		}
	}
}
