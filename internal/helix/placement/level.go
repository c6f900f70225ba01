package placement

import "slices"

// A step hands the slot at a position of one instance's column to another.
type step struct{ from, position int }

// level evens the loads out with the moves that may allows.
//
// It takes the fullest instance, and searches for a way to pass one of its slots to an
// instance with at least two fewer. A slot that cannot go straight there makes way along
// a chain, in which each instance takes one slot and gives up another. An instance that
// has no such way stops being a giver.
func (t *table) level(may func(p, from, to int) bool) {
	everyone := make([]int, len(t.columns))
	// reach holds, for each instance, a set that includes all it can shed load to. It
	// begins as everyone, and shrinks with each search that fails.
	reach := make([][]int, len(t.columns))
	for i := range everyone {
		everyone[i] = i
		reach[i] = everyone
	}
	byLoad := func(a, b int) int { return t.load(a) - t.load(b) }
	leastLoad := func(among []int) int { return t.load(slices.MinFunc(among, byLoad)) }

	givers := slices.Clone(everyone)
	for len(givers) > 0 {
		from := slices.MaxFunc(givers, byLoad)
		if t.load(from) < leastLoad(everyone)+2 {
			return
		}
		floor := leastLoad(reach[from])
		if t.load(from) < floor+2 || t.atLimit(floor) {
			givers = slices.DeleteFunc(givers, func(i int) bool { return i == from })
			continue
		}
		reached, steps := t.search(from, floor, may)
		to := reached[len(reached)-1]
		if t.load(to) <= floor {
			t.moveAlong(steps, from, to)
			continue
		}
		for _, i := range reached {
			reach[i] = reached
		}
	}
}

// moveAlong makes the moves of the chain from source to end, the last one first.
func (t *table) moveAlong(steps []step, source, end int) {
	for to := end; to != source; to = steps[to].from {
		s := steps[to]
		t.cursor[s.from] = s.position + 1
		t.move(s.from, s.position, to)
	}
}

// search goes breadth first from source until it reaches an instance whose load
// is floor or less. It returns the instances reached, in order, and the step to each.
func (t *table) search(source, floor int, may func(p, from, to int) bool) ([]int, []step) {
	steps := slices.Repeat([]step{{from: nobody}}, len(t.columns))
	steps[source].from = source
	reached := []int{source}
	for next := 0; next < len(reached); next++ {
		from := reached[next]
		for n := range t.load(from) {
			position := (t.cursor[from] + n) % t.load(from)
			p := t.columns[from][position]
			if t.onChain(steps, from, p) {
				continue
			}
			for _, list := range t.candidates(p) {
				for _, to := range list {
					if steps[to].from != nobody || !may(p, from, to) || !t.keepsSpread(p, from, to) {
						continue
					}
					steps[to] = step{from: from, position: position}
					reached = append(reached, to)
					if t.load(to) <= floor {
						return reached, steps
					}
				}
			}
		}
	}
	return reached, steps
}

// onChain reports whether the chain that ends at i already moves a slot of p.
// Two moves that each keep the spread might break it together.
func (t *table) onChain(steps []step, i, p int) bool {
	for ; steps[i].from != i; i = steps[i].from {
		if t.columns[steps[i].from][steps[i].position] == p {
			return true
		}
	}
	return false
}

// keepsSpread reports whether a slot can move without crowding a zone any more.
func (t *table) keepsSpread(p, from, to int) bool {
	if slices.Contains(t.rows[p], to) {
		return false
	}
	return t.zone[from] == t.zone[to] || t.crowd(p, to) < t.crowd(p, from)
}
