package differential

import "slices"

// A View maps partitions to instances to states.
type View map[string]map[string]string

// A replica is a partition on an instance.
type replica struct{ partition, instance string }

func (v View) of(r replica) string { return v[r.partition][r.instance] }

// mismatches returns the replicas whose states differ between two views.
func mismatches(a, b View) []replica {
	var found []replica
	for _, partition := range keysOf(a, b) {
		for _, instance := range keysOf(a[partition], b[partition]) {
			if r := (replica{partition, instance}); a.of(r) != b.of(r) {
				found = append(found, r)
			}
		}
	}
	return found
}

func (v View) replicasOn(instance string) int {
	count := 0
	for _, states := range v {
		if states[instance] != absent {
			count++
		}
	}
	return count
}

// failures counts the partitions that have a replica in ERROR.
func (v View) failures() int {
	count := 0
	for _, states := range v {
		if len(holding(states, failed)) > 0 {
			count++
		}
	}
	return count
}

// holding returns the instances whose replica is in one of the given states, sorted.
func holding(states map[string]string, wanted ...string) []string {
	return filter(keysOf(states), func(instance string) bool { return slices.Contains(wanted, states[instance]) })
}
