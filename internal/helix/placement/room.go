package placement

import "slices"

// makeRoom fills the slots that are vacant because every instance that could take one is
// at the limit, and counts them. Such an instance passes a slot of another partition along
// a chain to one that has room. That moves data, which is better than doing without a
// replica.
func (t *table) makeRoom(slots func(partition int) int) (filled int) {
	// stuck marks the instances from which no chain leads to room, so that a cluster
	// that is simply full is searched once, and not once for each partition.
	stuck := make([]bool, len(t.columns))
	for p := range t.rows {
		for len(t.rows[p]) < slots(p) {
			i := t.freeOneFor(p, stuck)
			if i == nobody {
				break
			}
			t.add(p, i)
			filled++
		}
	}
	return filled
}

// freeOneFor takes a slot off the best instance that a partition could then use, and
// returns that instance or nobody.
func (t *table) freeOneFor(p int, stuck []bool) int {
	var full []int
	for _, list := range t.candidates(p) {
		for _, i := range list {
			if t.load(i) == t.limit && !stuck[i] && !slices.Contains(t.rows[p], i) {
				full = append(full, i)
			}
		}
	}
	slices.SortFunc(full, func(a, b int) int { return t.rank(p, a).compare(t.rank(p, b)) })

	mayMove := func(other, from, to int) bool { return other != p && t.mayMove(other, from, to) }
	for _, i := range full {
		if stuck[i] {
			continue
		}
		reached, steps := t.search(i, t.limit-1, mayMove)
		end := reached[len(reached)-1]
		if !t.atLimit(t.load(end)) {
			t.moveAlong(steps, i, end)
			return i
		}
		for _, deadEnd := range reached {
			stuck[deadEnd] = true
		}
	}
	return nobody
}
