package placement

import (
	"cmp"
	"slices"
)

const nobody = -1

// A table gives each partition's slots to instances, both by number. A slot is
// a replica in one use and a top state in the other.
type table struct {
	rows    [][]int // Each partition's instances.
	columns [][]int // Each instance's partitions.
	cursor  []int   // Where the next search of a column starts.

	candidates func(partition int) [2][]int // Who may have a slot, in two lists that may overlap.
	settled    [][]int                      // Who has a slot in reality, so that taking it away costs.
	seated     [][]int                      // Who starts with one: those, and then any that give theirs up at no cost.
	preferred  [][]int                      // Who is first in line for a vacant slot.
	pinned     func(partition int) bool     // Whether only moves that cost nothing may even it out.
	zone       []int                        // Each instance's zone.
	limit      int                          // The most slots that an instance is given, or 0 for no limit.

	instanceSeed, partitionSeed []uint64 // Hashes of the names, which break ties.
}

// solve keeps the slots that exist, fills the vacant ones, and then evens the loads
// out: first by the moves that cost nothing, and only then by those that move data.
func (t *table) solve(slots func(partition int) int) [][]int {
	for p, seated := range t.seated {
		for _, i := range seated[:min(len(seated), slots(p))] {
			t.add(p, i)
		}
	}
	t.fill(slots)
	for {
		t.level(t.costsNothing)
		t.level(t.mayMove)
		if t.limit == 0 {
			return t.rows
		}
		// Evening out takes slots from instances at the limit, which may then have room
		// for a partition that found none.
		filled := t.fill(slots)
		filled += t.makeRoom(slots)
		if filled == 0 {
			return t.rows
		}
	}
}

// fill gives out the vacant slots that some instance can take, and counts them.
func (t *table) fill(slots func(partition int) int) (filled int) {
	for p := range t.rows {
		for len(t.rows[p]) < slots(p) {
			i := t.pick(p)
			if i == nobody {
				break
			}
			t.add(p, i)
			filled++
		}
		t.spread(p)
	}
	return filled
}

func (t *table) load(i int) int { return len(t.columns[i]) }

func (t *table) atLimit(load int) bool { return t.limit > 0 && load >= t.limit }

func (t *table) add(p, i int) {
	t.rows[p] = append(t.rows[p], i)
	t.columns[i] = append(t.columns[i], p)
}

// move hands the slot at a position of from's column to another instance.
func (t *table) move(from, position, to int) {
	column := t.columns[from]
	p, last := column[position], len(column)-1
	column[position] = column[last]
	t.columns[from] = column[:last]
	t.columns[to] = append(t.columns[to], p)
	t.rows[p][slices.Index(t.rows[p], from)] = to
}

// costsNothing reports whether a move changes only the plan: it takes away a slot that
// does not exist yet, or gives one back to an instance that has it.
func (t *table) costsNothing(p, from, to int) bool {
	return !slices.Contains(t.settled[p], from) || slices.Contains(t.settled[p], to)
}

// mayMove allows any move but one that takes data from a pinned partition's holder.
func (t *table) mayMove(p, from, to int) bool { return !t.pinned(p) || t.costsNothing(p, from, to) }

// crowd counts a partition's slots in the zone of instance i.
func (t *table) crowd(p, i int) (n int) {
	for _, holder := range t.rows[p] {
		if t.zone[holder] == t.zone[i] {
			n++
		}
	}
	return n
}

// pick returns the best instance for one more slot of a partition.
func (t *table) pick(p int) int {
	best, bestRank := nobody, rank{}
	for _, list := range t.candidates(p) {
		for _, i := range list {
			if slices.Contains(t.rows[p], i) || t.atLimit(t.load(i)) {
				continue
			}
			r := t.rank(p, i)
			if best == nobody || r.compare(bestRank) < 0 {
				best, bestRank = i, r
			}
		}
	}
	return best
}

// A rank orders candidates, the least first: by how crowded their zone is, whether they
// are preferred, their load, and then by lot.
type rank [4]int

func (r rank) compare(other rank) int { return slices.Compare(r[:], other[:]) }

func (t *table) rank(p, i int) rank {
	notPreferred := 1
	if slices.Contains(t.preferred[p], i) {
		notPreferred = 0
	}
	// Ties fall differently for each partition, or small resources would pile on
	// one instance, and an instance's partitions would all fail over to one peer.
	lot := (t.instanceSeed[i] ^ t.partitionSeed[p]) * 0x9e3779b97f4a7c15
	lot = (lot ^ lot>>32) * 0xbf58476d1ce4e5b9
	return rank{t.crowd(p, i), notPreferred, t.load(i), int(lot >> 33)}
}

// mostCrowded returns the instance that a partition would best do without: the fullest in
// its most crowded zone. Among equals it is the last, which is the least advanced.
func (t *table) mostCrowded(p int) int {
	worst := t.rows[p][0]
	for _, i := range t.rows[p][1:] {
		if cmp.Or(t.crowd(p, i)-t.crowd(p, worst), t.load(i)-t.load(worst)) >= 0 {
			worst = i
		}
	}
	return worst
}

// spread moves a partition's slots out of crowded zones while emptier ones have room.
func (t *table) spread(p int) {
	for len(t.rows[p]) > 1 {
		from := t.mostCrowded(p)
		if t.crowd(p, from) < 2 {
			return
		}
		to := t.pick(p)
		if to == nobody || t.crowd(p, to)+1 >= t.crowd(p, from) {
			return
		}
		t.move(from, slices.Index(t.columns[from], p), to)
	}
}
