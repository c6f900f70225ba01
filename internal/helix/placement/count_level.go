package placement

import (
	"cmp"
	"math"
	"slices"
)

// withinOne is the least difference between instances that can always be reached.
const withinOne = 1

// A step hands the slot at a position of one instance's column to another.
type step struct{ from, position int }

// A permit says whether a row's slot may move from one instance to another.
type permit func(r *row, from, to int) bool

// level brings the instances' excesses to within a tolerated difference, with the moves that
// may allows. It reports whether it has made any.
//
// It takes the fullest instances, and searches for the shortest way to pass a slot of one to the
// emptiest. A slot that cannot go straight there makes way along a chain, in which each
// instance takes one slot and gives up another. An instance that has no such way stops
// being a giver.
func (t *counter) level(may permit, tolerated int) (moved bool) {
	// reach holds, for each instance, a set that includes all it can shed load to. It
	// begins as everyone, and shrinks with each search that fails.
	reach := slices.Repeat([][]int{t.members}, len(t.columns))
	byExcess := func(a, b int) int { return cmp.Or(t.excess(a)-t.excess(b), t.overall[a]-t.overall[b]) }

	givers := slices.Clone(t.members)
	for len(givers) > 0 {
		from := slices.MaxFunc(givers, byExcess)
		if t.excess(from)-tolerated <= t.leastExcess(t.members) {
			break
		}
		floor := t.leastExcess(reach[from])
		if t.excess(from)-tolerated <= floor {
			givers = slices.DeleteFunc(givers, func(i int) bool { return i == from })
			continue
		}
		isEmptiest := func(i int) bool { return t.excess(i) <= floor && !t.atLimit(i) }
		sources := []int{from}
		for _, i := range givers {
			if i != from && t.excess(i) == t.excess(from) {
				sources = append(sources, i)
			}
		}
		reached, steps := t.search(sources, isEmptiest, may)
		if to := reached[len(reached)-1]; isEmptiest(to) {
			t.moveAlong(steps, to)
			moved = true
			continue
		}
		for _, i := range reached {
			reach[i] = reached
		}
	}
	return moved
}

// leastExcess looks only at the instances that can take another slot.
func (t *counter) leastExcess(among []int) int {
	least := math.MaxInt
	for _, i := range among {
		if !t.atLimit(i) {
			least = min(least, t.excess(i))
		}
	}
	return least
}

// moveAlong makes the moves of the chain that leads to end, the last one first.
func (t *counter) moveAlong(steps []step, end int) {
	for to := end; steps[to].from != to; to = steps[to].from {
		s := steps[to]
		t.cursor[s.from] = s.position + 1
		t.pass(s.from, s.position, to)
	}
}

// search goes breadth first from some sources until it reaches an instance that is a goal. It
// returns the instances reached, in order, and the step to each.
func (t *counter) search(sources []int, isGoal func(int) bool, may permit) ([]int, []step) {
	steps := slices.Repeat([]step{{from: nobody}}, len(t.columns))
	for _, source := range sources {
		steps[source].from = source
	}
	reached := sources
	for next := 0; next < len(reached); next++ {
		from := reached[next]
		column := t.columns[from]
		for n := range column {
			position := (t.cursor[from] + n) % len(column)
			r := column[position]
			if t.onChain(steps, from, r) {
				continue
			}
			for _, list := range r.candidates() {
				for _, to := range list {
					if steps[to].from != nobody || !may(r, from, to) || !t.canTake(r, from, to) {
						continue
					}
					steps[to] = step{from: from, position: position}
					reached = append(reached, to)
					if isGoal(to) {
						return reached, steps
					}
				}
			}
		}
	}
	return reached, steps
}

// canTake lets a chain pass through an instance that is at the limit, since it gives up a slot too.
func (t *counter) canTake(r *row, from, to int) bool {
	return !slices.Contains(r.seats, to) && t.keepsSpread(r, from, to) && !r.tally.overLimit(to)
}

// onChain reports whether the chain that ends at i already moves a slot of r.
// Two moves that each keep the spread might break it together.
func (t *counter) onChain(steps []step, i int, r *row) bool {
	for ; steps[i].from != i; i = steps[i].from {
		if t.columns[steps[i].from][steps[i].position] == r {
			return true
		}
	}
	return false
}
