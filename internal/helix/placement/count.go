package placement

import (
	"cmp"
	"math"
	"slices"
)

// A counter is a table whose slots are all alike. It has those of one resource, or of all.
type counter struct {
	table
	members []int
	// quota is, by instance, about how many slots it should have. What is evened out is the
	// excess over that, so instances of different sizes need no more than alike ones do.
	quota []int
	// overall is, by instance, its excess in all counted resources together. All counters share it.
	overall []int
	// tally is nil for the counter of all resources.
	tally  *tally
	cursor []int // Where the next search of a column starts.
}

// count places one kind of slot of the resources that have no weights.
func (c *cluster) count(resources []*resource, kind slotKind) {
	all := &counter{quota: make([]int, len(c.names)), overall: make([]int, len(c.names))}
	sum := make([]float64, len(c.names))
	quotas := make(map[*tally][]int, len(resources))
	var counters []*counter
	var allRows []*row
	for _, r := range resources {
		rows, tally := c.rows(r, kind)
		if tally.slots == 0 {
			continue
		}
		one := &counter{members: r.members, quota: make([]int, len(c.names)), overall: all.overall, tally: tally}
		one.start(c.newTable(rows))
		for i, part := range fairParts(r, tally) {
			one.quota[i] = int(part+roundingError) - tally.failed[i]
			sum[i] += part - float64(tally.failed[i])
			all.overall[i] += tally.count[i]
		}
		quotas[tally] = one.quota
		counters = append(counters, one)
		allRows = append(allRows, rows...)
	}
	for i, part := range sum {
		all.quota[i] = int(math.Round(part + roundingError))
		all.overall[i] -= all.quota[i]
		if slices.ContainsFunc(resources, func(r *resource) bool { return r.isMember[i] }) {
			all.members = append(all.members, i)
		}
	}

	for _, one := range counters {
		one.solve()
	}
	hasOtherQuota := func(i int) bool { return all.quota[i] != all.quota[all.members[0]] }
	if len(counters) < 2 && !slices.ContainsFunc(all.members, hasOtherQuota) {
		return // The sum is as even as the one resource.
	}
	all.start(c.newTable(allRows))
	all.levelResources(quotas)
}

// roundingError keeps a part that is a whole number, or a half, from being rounded both ways.
const roundingError = 1e-6

func (t *counter) start(table table) {
	t.table = table
	t.cursor = make([]int, len(t.names))
}

// fairParts returns how many of a resource's slots each instance would have if they could be
// split. None can have two of a row, so what the largest cannot take goes to the others.
func fairParts(r *resource, t *tally) []float64 {
	parts := make([]float64, len(r.share))
	bySize := slices.Clone(r.members)
	slices.SortFunc(bySize, func(a, b int) int { return cmp.Compare(r.share[b], r.share[a]) })
	slots, shares := float64(t.slots), 1.0
	for _, i := range bySize {
		if r.share[i] > 0 {
			parts[i] = min(slots*r.share[i]/shares, float64(t.rows))
			slots -= parts[i]
			shares -= r.share[i]
		}
	}
	return parts
}

func (t *counter) excess(i int) int { return len(t.columns[i]) - t.quota[i] }

func (t *counter) atLimit(i int) bool { return t.tally != nil && t.tally.atLimit(i) }

// solve keeps the slots that exist, fills the vacant ones, and then evens the loads
// out: first by the moves that cost nothing, and only then by those that move data.
func (t *counter) solve() {
	t.putFollowersFirst()
	t.fill()
	for {
		t.level((*row).costsNothing, withinOne)
		t.level((*row).mayMove, withinOne)
		if t.tally.limit == 0 {
			return
		}
		// Evening out takes slots from instances at the limit, which may then have room
		// for a partition that found none.
		filled := t.fill()
		filled += t.makeRoom()
		if filled == 0 {
			return
		}
	}
}

// putFollowersFirst has searches move a follower's replica where that will do, if the top states
// are even and so can all stay. Where an instance lacks them, some had better go with their replicas.
func (t *counter) putFollowersFirst() {
	leads := func(r *row, i int) bool { return slices.Contains(r.holders[:min(r.AtTop, len(r.holders))], i) }
	reordered := make([][]*row, len(t.columns))
	fewest, most := math.MaxInt, 0
	for _, i := range t.members {
		var leaders []*row
		for _, r := range t.columns[i] {
			if leads(r, i) {
				leaders = append(leaders, r)
			} else {
				reordered[i] = append(reordered[i], r)
			}
		}
		reordered[i] = append(reordered[i], leaders...)
		fewest, most = min(fewest, len(leaders)), max(most, len(leaders))
	}
	if most-fewest > withinOne {
		return
	}
	for _, i := range t.members {
		t.columns[i] = reordered[i]
	}
}

// levelResources evens out the sum of resources that are each even already. Being even leaves a
// choice of which instances have one slot more, and all that this changes is that choice.
//
// It moves data only beyond the tolerance. Then it goes on until the sum is even, so that the
// next small change has the whole tolerance to use up.
func (t *counter) levelResources(quotas map[*tally][]int) {
	if len(t.members) == 0 {
		return
	}
	staysEven := func(r *row, from, to int) bool {
		quota := quotas[r.tally]
		return r.tally.count[from]-quota[from] > r.tally.count[to]-quota[to] && !r.tally.atLimit(to)
	}
	free := func(r *row, from, to int) bool { return staysEven(r, from, to) && r.costsNothing(from, to) }
	costly := func(r *row, from, to int) bool { return staysEven(r, from, to) && r.mayMove(from, to) }

	slots := 0
	for _, column := range t.columns {
		slots += len(column)
	}
	tolerated := max(int(t.Tolerance*float64(slots)/float64(len(t.members))), withinOne)
	t.level(free, withinOne)
	if t.level(costly, tolerated) {
		t.level(costly, withinOne)
	}
}

// fill gives out the vacant slots that some instance can take, and counts them.
func (t *counter) fill() (filled int) {
	for _, r := range t.rows {
		for len(r.seats) < r.wanted {
			i := t.pick(r)
			if i == nobody {
				break
			}
			t.give(r, i)
			filled++
		}
		t.spread(r)
	}
	return filled
}

func (t *counter) give(r *row, i int) {
	t.add(r, i)
	t.overall[i]++
}

func (t *counter) pass(from, position, to int) {
	t.move(from, position, to)
	t.overall[from]--
	t.overall[to]++
}

// pick returns the best instance for one more slot of a row.
func (t *counter) pick(r *row) int {
	best, bestRank := nobody, rank{}
	for _, list := range r.candidates() {
		for _, i := range list {
			if slices.Contains(r.seats, i) || t.atLimit(i) {
				continue
			}
			rank := t.rank(r, i)
			if best == nobody || rank.compare(bestRank) < 0 {
				best, bestRank = i, rank
			}
		}
	}
	return best
}

// A rank orders candidates, the least first: by how crowded their zone is, whether they
// are preferred, their excess in the resource and then in all, and last by lot.
type rank [5]int

func (r rank) compare(other rank) int { return slices.Compare(r[:], other[:]) }

func (t *counter) rank(r *row, i int) rank {
	notPreferred := 1
	if r.prefers(i) {
		notPreferred = 0
	}
	return rank{t.crowd(r, i), notPreferred, t.excess(i), t.overall[i], t.lot(r.partition, i)}
}

// spread moves a row's slots out of crowded zones while emptier ones have room.
func (t *counter) spread(r *row) {
	for from := t.mostCrowded(r); from != nobody; from = t.mostCrowded(r) {
		to := t.pick(r)
		if to == nobody || t.crowd(r, to)+1 >= t.crowd(r, from) {
			return
		}
		t.pass(from, slices.Index(t.columns[from], r), to)
	}
}
