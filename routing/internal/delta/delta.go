// Package delta carries sets of segments from one version of a table to the next.
//
// Segments are numbered in the order of their names, so a new one shifts the numbers of
// all that follow it. An index is therefore updated in two steps: it maps the numbers that
// it has, which is one pass over integers, and it reads only the segments that changed.
package delta

// Gone is the new number of a segment that was removed or has changed.
const Gone = -1

// A Change leads from one version of a table to the next.
type Change struct {
	// Moved has each old segment's new number, or Gone. It keeps their order.
	Moved []int32
	// Fresh has, sorted, the new numbers of the online segments that were added or have changed.
	Fresh []int32
}

// Apply returns a sorted set of old numbers as one of new numbers, with some of the
// fresh ones added. Those are sorted too.
func (c Change) Apply(old, added []int32) []int32 {
	next := make([]int32, 0, len(old)+len(added))
	for _, id := range old {
		id = c.Moved[id]
		if id == Gone {
			continue
		}
		for len(added) > 0 && added[0] < id {
			next = append(next, added[0])
			added = added[1:]
		}
		next = append(next, id)
	}
	return append(next, added...)
}

// Regroup is [Change.Apply] for the sets of a map. It leaves out those that become empty.
func Regroup[K comparable](c Change, old, added map[K][]int32) map[K][]int32 {
	next := make(map[K][]int32, len(old))
	for key, ids := range old {
		if ids = c.Apply(ids, added[key]); len(ids) > 0 {
			next[key] = ids
		}
	}
	for key, ids := range added {
		if _, known := old[key]; !known {
			next[key] = c.Apply(nil, ids)
		}
	}
	return next
}
