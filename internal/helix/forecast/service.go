package forecast

import "github.com/strand/strand/internal/helix/rules"

// A level is how much a partition can do for its clients, the least first.
type level int

const (
	noService level = iota
	followersOnly
	fullService
)

// A service is a partition's level, as routers would find it.
type service struct {
	// now is with the instances as they are. Soon is once those that are starting or
	// shutting down take queries again, or the loss of such a one would pass for no change.
	now, soon level
}

func (s service) isBelow(other service) bool { return s.now < other.now || s.soon < other.soon }

func (r *resource) service(partition string) service {
	var best service
	for instance, state := range r.states[partition] {
		of := r.serviceOn(partition, instance, state)
		best = service{now: max(best.now, of.now), soon: max(best.soon, of.soon)}
	}
	return best
}

func (r *resource) serviceOn(partition, instance, state string) service {
	config := r.cluster.Instances[instance].Config
	if !r.serving.Serves(partition, state) || rules.WhyNoLeaderQueries(config) != "" {
		return service{}
	}
	if r.leads(state) {
		return service{now: fullService, soon: fullService}
	}
	s := service{soon: followersOnly}
	if r.leaderState == "" {
		s.soon = fullService
	}
	if live, _ := r.snap.LiveInstances().Get(instance); rules.WhyNoQueries(config, live) == "" {
		s.now = s.soon
	}
	return s
}

// noteGaps finds the partitions that the last plan leaves with no replica that serves and
// stays. They may end well, but are down for as long as a load takes, which can be hours.
//
// In a model that goes straight to a state with a bound, that is how any move is made.
func (r *resource) noteGaps() {
	if r.leaderState != "" && r.Model.Next(r.initial, r.leaderState) == r.leaderState {
		return
	}
	covered := map[string]bool{}
	for replica, target := range r.result.Targets() {
		if covered[replica.Partition] || !r.serving.Serves(replica.Partition, target) {
			continue
		}
		state := r.states[replica.Partition][replica.Instance]
		covered[replica.Partition] = r.serviceOn(replica.Partition, replica.Instance, state).soon > noService
	}
	for partition := range r.copies {
		if !covered[partition] {
			r.gaps[partition] = true
		}
	}
}

// leavesUnserved reports whether a partition does less with a change than without, in the
// end or on the way there.
func leavesUnserved(without, with *resource, partition string) bool {
	served := without.service(partition)
	newGap := with.gaps[partition] && !without.gaps[partition] && served.soon > noService
	return with.isWanted(partition) && (newGap || with.service(partition).isBelow(served))
}
