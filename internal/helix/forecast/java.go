package forecast

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

// Java's controller is estimated by our planner, but for the differences that cost data:
// it waits for no holder, and drops a replica that has lost its place without waiting for
// a successor.

// handToJava has a resource planned as nearly as we can to Java's way, and makes the drops
// that our planner would put off.
func (r *resource) handToJava() {
	r.Settings = r.Settings.AsJavaRunsIt()
	r.Holders = holders.Index{}

	hasPlaces := slices.ContainsFunc(r.cluster.Names, func(name string) bool {
		return r.cluster.Instances[name].Usable(r.Resource)
	})
	drops := map[planner.Replica]string{}
	for partition, replicas := range r.states {
		for instance := range replicas {
			if r.javaDrops(partition, r.cluster.Instances[instance], hasPlaces) {
				drops[planner.Replica{Instance: instance, Partition: partition}] = helix.Dropped
			}
		}
	}
	if len(drops) > 0 {
		r.move(drops, nil)
	}
}

// javaDrops reports whether Java drops a replica at once. HasPlaces says that FULL_AUTO
// has an instance to move it to, and then makes before it breaks.
func (r *resource) javaDrops(partition string, instance *planner.Instance, hasPlaces bool) bool {
	switch {
	case instance.Config == nil || instance.Config.Operation() == instanceconfig.SwapIn:
		return false
	case !r.listed[partition]:
		return true
	case r.Settings.Mode == helix.Customized:
		return !r.names(partition, instance.Name) || !rules.Assignable(instance.Config)
	case r.Settings.Mode == helix.SemiAuto:
		return !r.names(partition, instance.Name)
	default:
		places := !r.cluster.Maintenance && r.Settings.Enabled
		return places && !hasPlaces && !r.Settings.Keeps(instance.Config)
	}
}
