package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// An Assignment is what the controller stores in a SEMI_AUTO or FULL_AUTO ideal state,
// where the cluster config asks for that. Helix's tools compare it with the external view.
type Assignment struct {
	// states is by partition and instance. Lists is by partition, and only for FULL_AUTO.
	states map[string]map[string]string
	lists  map[string][]string
	// deleted holds the partitions that were deleted, and still have a map.
	deleted []string
}

// Persisted returns what to store in a resource's ideal state, or nil if that needs no write.
//
// A partition with no placement is left as it is. Its map may be all that remains of a
// CUSTOMIZED placement, and so an operator's.
func Persisted(c *Cluster, r *Resource, result *Result) *Assignment {
	byLists := r.Settings.Mode == helix.SemiAuto || r.Settings.Mode == helix.FullAuto
	if !c.Settings.Persists() || !byLists || r.Ideal == nil || result.Stopped {
		return nil
	}
	a := &Assignment{states: map[string]map[string]string{}, lists: storableLists(r, result)}
	for _, part := range result.partitions.All() {
		if r.Ideal.Preference(part.name) != nil && !part.unplaced {
			a.states[part.name] = persistedStates(c, r, part)
		}
	}
	listed := len(r.Ideal.Partitions())
	for partition := range r.Ideal.View().All() {
		if rules.Deleted(r.Ideal, rules.Omission{Partition: partition, Listed: listed, Persisted: true}) {
			a.deleted = append(a.deleted, partition)
		}
	}
	if a.storedIn(r.Ideal) {
		return nil
	}
	return a
}

// storableLists returns the plan's lists as they would be read once stored, which is cut
// short if the ideal state bounds them. Longer ones would never be found there.
func storableLists(r *Resource, result *Result) map[string][]string {
	record := &helix.Record{ID: r.Name, Simple: r.Ideal.View().Fields(), Lists: maps.Collect(result.Lists())}
	return helix.NewIdealState(record).Record().Lists
}

// persistedStates returns a partition's states by instance.
func persistedStates(c *Cluster, r *Resource, part *partition) map[string]string {
	// Helix throttles only FULL_AUTO, and so takes the next states of SEMI_AUTO to be the last.
	next := c.Settings.PersistsNext && r.Settings.Mode == helix.FullAuto
	states := map[string]string{}
	for _, replica := range part.replicas {
		state := replica.target
		if next && replica.pending != nil {
			state = replica.pending.To
		} else if next {
			state = replica.state
		}
		neverMade := !replica.stored && state == r.Model.Initial()
		if state != helix.Dropped && !neverMade {
			states[replica.Name] = state
		}
	}
	if r.Settings.Mode == helix.SemiAuto && r.Model.Name() == "MasterSlave" {
		asMasterAndSlaves(states, r.Ideal.Preference(part.name))
	}
	return states
}

// asMasterAndSlaves rewrites states as Helix does for SEMI_AUTO MasterSlave, whose older
// readers know two states. Whatever is not the master is a slave, even if it is down.
func asMasterAndSlaves(states map[string]string, list []string) {
	if rules.OnEveryInstance(list) {
		list = nil
	}
	hasMaster := false
	for _, instance := range slices.AppendSeq(slices.Clone(list), maps.Keys(states)) {
		if states[instance] == helix.Master {
			hasMaster = true
		} else {
			states[instance] = helix.Slave
		}
	}
	if !hasMaster && len(list) > 0 {
		states[list[0]] = helix.Master
	}
}

func (a *Assignment) storedIn(ideal *helix.IdealState) bool {
	if len(a.deleted) > 0 || ideal.View().Len() < len(a.states) {
		return false
	}
	for partition, states := range a.states {
		list, placed := a.lists[partition]
		if placed && !slices.Equal(list, ideal.Preference(partition)) {
			return false
		}
		if !maps.Equal(states, maps.Collect(ideal.View().Replicas(partition).All())) {
			return false
		}
	}
	return true
}

// Apply edits an ideal state, or one of its buckets. It adds no partition to the lists,
// and so cannot bring back one that was deleted.
func (a *Assignment) Apply(node *helix.Record) {
	for _, partition := range a.deleted {
		delete(node.Maps, partition)
	}
	for partition := range node.Lists {
		states, assigned := a.states[partition]
		if !assigned {
			continue
		}
		node.Maps[partition] = states
		if list, placed := a.lists[partition]; placed {
			node.Lists[partition] = list
		}
	}
}
