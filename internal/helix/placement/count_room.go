package placement

import "slices"

// makeRoom fills the slots that are vacant because every instance that could take one is
// at the limit, and counts them. Such an instance passes a slot of another partition along
// a chain to one that has room. That moves data, which is better than doing without a
// replica.
func (t *counter) makeRoom() (filled int) {
	// stuck marks the instances from which no chain leads to room, so that a cluster
	// that is simply full is searched once, and not once for each partition.
	stuck := make([]bool, len(t.columns))
	for _, r := range t.rows {
		for len(r.seats) < r.wanted {
			i := t.freeOneFor(r, stuck)
			if i == nobody {
				break
			}
			t.give(r, i)
			filled++
		}
	}
	return filled
}

// freeOneFor takes a slot off the best instance that a row could then use, and
// returns that instance or nobody.
func (t *counter) freeOneFor(r *row, stuck []bool) int {
	var full []int
	for _, list := range r.candidates() {
		for _, i := range list {
			if t.atLimit(i) && !t.tally.overLimit(i) && !stuck[i] && !slices.Contains(r.seats, i) {
				full = append(full, i)
			}
		}
	}
	slices.SortFunc(full, func(a, b int) int { return t.rank(r, a).compare(t.rank(r, b)) })

	mayMove := func(other *row, from, to int) bool { return other != r && other.mayMove(from, to) }
	hasRoom := func(i int) bool { return !t.atLimit(i) }
	for _, i := range full {
		if stuck[i] {
			continue
		}
		reached, steps := t.search([]int{i}, hasRoom, mayMove)
		if end := reached[len(reached)-1]; hasRoom(end) {
			t.moveAlong(steps, end)
			return i
		}
		for _, deadEnd := range reached {
			stuck[deadEnd] = true
		}
	}
	return nobody
}
