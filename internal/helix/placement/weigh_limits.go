package placement

import "slices"

// This file finds what room there is before any slot is given out or moved.

func (s *scales) setLimits(counted []*resource) {
	for i := range s.pans {
		for key := range s.Scored {
			s.pans[i].limit[key] = s.capacity(i, key)
		}
		if s.MaxPerInstance == 0 {
			continue
		}
		p, key := &s.pans[i], s.keys-replicasKey
		p.limit[key] = int64(s.MaxPerInstance)
		for _, r := range counted {
			if len(r.partitions) > 0 {
				taken := int64(r.partitions[0].replicas.tally.taken(i))
				p.due[key] += taken
				p.held[key] += taken
			}
		}
	}
}

// notePromises finds where the moves of fixed partitions end, which an earlier placement began.
func (s *scales) notePromises() {
	for _, r := range s.rows {
		if !r.Fixed || len(without(r.present, r.seats)) == 0 {
			continue
		}
		for _, i := range without(r.seats, r.present) {
			s.pans[i].promised = true
		}
	}
}

// noteLingering finds the replicas that may stay even if they have no slot. One goes only when
// all of its partition's places are filled. That is in doubt if the partition is pinned, or has yet
// to find a place instead of an instance that it may not use.
func (s *scales) noteLingering() {
	for _, r := range s.rows {
		if r.Fixed && !r.Pinned {
			continue
		}
		r.lingering = r.present
		if !r.Pinned {
			r.lingering = without(without(r.present, r.seats), r.resource.members)
		}
		for _, i := range without(r.lingering, r.seats) {
			addWeight(s.pans[i].due, r.weight, 1)
		}
	}
}

// discountHopeless takes off the scales the fixed replicas that are yet to be made, and would not
// fit even if all left that can. Others would else make way for them in vain.
func (s *scales) discountHopeless() {
	for i, column := range s.columns {
		fixed := make([]int64, s.keys)
		var unmade []*row
		for _, r := range column {
			switch {
			case !r.Fixed || r.resource.Underway:
			case slices.Contains(r.present, i):
				addWeight(fixed, r.weight, 1)
			default:
				unmade = append(unmade, r)
			}
		}
		for _, r := range unmade {
			if fits(r.weight, fixed, s.pans[i].limit) {
				addWeight(fixed, r.weight, 1)
			} else {
				s.carry(r, i, -1)
			}
		}
	}
}
