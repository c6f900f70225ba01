package placement

import (
	"cmp"
	"slices"
)

// fill gives out the vacant slots of some rows. It goes in rounds, so that if room runs out no
// partition has its third replica while another lacks its first. In each round the heaviest go
// first, which leaves the light ones to even out what is left.
func (s *scales) fill(takesPart func(*row) bool) {
	type vacant struct {
		*row
		bulk float64
	}
	var vacancies []vacant
	slots := 0
	for _, r := range s.rows {
		if len(r.seats) < r.wanted && takesPart(r) {
			vacancies = append(vacancies, vacant{row: r, bulk: s.bulk(r)})
			slots += r.wanted - len(r.seats)
		}
	}
	slices.SortFunc(vacancies, func(a, b vacant) int {
		if a.bulk != b.bulk {
			return cmp.Compare(b.bulk, a.bulk)
		}
		return cmp.Compare(a.seed, b.seed)
	})

	f := filling{scales: s, draws: leastDraws * max(s.slots/max(slots, 1), 1), mostRoom: map[int][]int64{}}
	for round := 0; len(vacancies) > 0; round++ {
		vacancies = slices.DeleteFunc(vacancies, func(v vacant) (done bool) {
			if len(v.seats) > round {
				return false
			}
			return !f.fillOne(v.row) || len(v.seats) == v.wanted
		})
	}
}

// leastDraws is how many instances are drawn by lot for a slot when all slots are vacant. The best
// of a few is nearly as good as the best of all, and takes no longer in a large cluster.
// Fewer vacancies get more draws each.
const leastDraws = 12

// A filling is one call of fill.
type filling struct {
	*scales
	draws int
	// mostRoom holds, for each instance on which room could not be made, the most that could.
	// So a cluster that is simply full is searched once, and not once for each partition.
	mostRoom map[int][]int64
}

// fillOne gives out one slot of a row, and reports false if it cannot.
func (f *filling) fillOne(r *row) bool {
	i := f.pickAmongDrawn(r)
	if i == nobody {
		eligible := f.eligible(r)
		i = f.pick(r, eligible)
		if i == nobody && !r.Sourceless {
			i = f.makeRoom(r, eligible)
		}
		if i == nobody {
			return false
		}
	}
	f.give(r, i)
	return true
}

// pickAmongDrawn returns nobody unless one of those drawn leaves nothing to wish for but evenness.
func (f *filling) pickAmongDrawn(r *row) int {
	open := r.resource.open
	hasSpareHolder := slices.ContainsFunc(r.holders, r.admits)
	if !r.anyOpen || len(open) <= f.draws || hasSpareHolder || len(r.Begun) > 0 {
		return nobody
	}
	crowd := f.leastCrowd(r)
	best, bestCost := nobody, 0.0
	lot := r.seed + uint64(len(r.seats))
	for range f.draws {
		lot = scramble(lot + 1)
		i := open[lot%uint64(len(open))]
		cost := f.cost(r, i)
		if best != nobody && cost >= bestCost {
			continue
		}
		if f.crowd(r, i) == crowd && r.admits(i) && !r.tally.atLimit(i) && f.hasRoom(r, i) {
			best, bestCost = i, cost
		}
	}
	return best
}

// leastCrowd counts a row's slots in the zone that has fewest, of those with an open instance.
func (s *scales) leastCrowd(r *row) int {
	least := len(r.seats)
	for _, zone := range r.resource.zones {
		least = min(least, s.crowd(r, zone)) // A zone has the number of one of its instances.
		if least == 0 {
			break
		}
	}
	return least
}

// eligible returns the candidates that could have one more slot of a row, if they had room.
// They are in its least crowded zones: a lack of room is no reason to put two replicas in one.
func (s *scales) eligible(r *row) []int {
	var eligible []int
	least := len(r.seats)
	for _, list := range r.candidates() {
		for _, i := range list {
			crowd := s.crowd(r, i)
			if crowd > least || slices.Contains(r.seats, i) {
				continue
			}
			if crowd < least {
				least = crowd
				eligible = eligible[:0]
			}
			eligible = append(eligible, i)
		}
	}
	return eligible
}

// How near an instance is to having a slot.
const (
	hasData = iota
	isCopying
	canCopy
	mustWait
	cannot
)

func (s *scales) nearness(r *row, i int) int {
	switch {
	case r.tally.atLimit(i) || !s.hasRoomLater(r, i):
		return cannot
	case r.prefers(i):
		return hasData
	case slices.Contains(r.Begun, s.names[i]):
		return isCopying
	case s.hasRoom(r, i):
		return canCopy
	default:
		return mustWait
	}
}

// pick returns the best of some instances for one more slot of a row, or nobody.
func (s *scales) pick(r *row, among []int) int {
	best, bestNearness, bestCost := nobody, cannot, 0.0
	for _, i := range among {
		nearness := s.nearness(r, i)
		if nearness == cannot || nearness > bestNearness {
			continue
		}
		cost := s.cost(r, i)
		isTie := nearness == bestNearness && cost == bestCost
		if nearness < bestNearness || cost < bestCost || (isTie && s.lot(r.partition, i) < s.lot(r.partition, best)) {
			best, bestNearness, bestCost = i, nearness, cost
		}
	}
	return best
}

// cost is the strain of one more slot, and a little more where the instance has much of the
// resource already. A busy resource is then not on few instances.
func (s *scales) cost(r *row, i int) float64 {
	const spreadWorth = 0.05
	return s.strain(r, i, 1) + spreadWorth*s.bulk(r)*r.density(i)
}

// density is about 1 if an instance has its part of the row's resource.
func (r *row) density(i int) float64 {
	return float64(r.tally.count[i]) / (r.resource.share[i]*float64(r.tally.slots) + 1)
}

// spreadOverZones moves slots out of crowded zones while emptier ones have room.
func (s *scales) spreadOverZones() {
	for _, r := range s.rows {
		for from := s.mostCrowded(r); from != nobody; from = s.mostCrowded(r) {
			if r.Sourceless || s.leastCrowd(r)+1 >= s.crowd(r, from) {
				break
			}
			lacksRoom := func(i int) bool { return !s.hasRoom(r, i) }
			to := s.pick(r, slices.DeleteFunc(s.eligible(r), lacksRoom))
			if to == nobody || s.crowd(r, to)+1 >= s.crowd(r, from) {
				break
			}
			s.pass(r, from, to)
		}
	}
}
