package placement

import "slices"

// A step hands the slot at a position of one instance's column to another.
type step struct{ from, position int }

// level evens the loads out with the moves that may allows. A slot that cannot
// go straight from a full instance to an empty one makes way along a chain.
func (t *table) level(may func(p, from, to int) bool) {
	everyone := make([]int, len(t.columns))
	// reach holds, for each instance, a set that includes all it can shed load to.
	reach := make([][]int, len(t.columns))
	for i := range everyone {
		everyone[i], reach[i] = i, everyone
	}
	lightest := func(among []int) int {
		return slices.MinFunc(among, func(a, b int) int { return t.load(a) - t.load(b) })
	}
	for givers := slices.Clone(everyone); len(givers) > 0; {
		from := slices.MaxFunc(givers, func(a, b int) int { return t.load(a) - t.load(b) })
		if t.load(from) < t.load(lightest(everyone))+2 {
			return
		}
		floor := t.load(lightest(reach[from]))
		if t.load(from) < floor+2 || t.limit > 0 && floor >= t.limit {
			givers = slices.DeleteFunc(givers, func(i int) bool { return i == from })
			continue
		}
		reached, steps := t.search(from, floor, may)
		to := reached[len(reached)-1]
		if t.load(to) > floor {
			for _, i := range reached {
				reach[i] = reached
			}
			continue
		}
		for ; to != from; to = steps[to].from {
			t.cursor[steps[to].from] = steps[to].position + 1
			t.move(steps[to].from, steps[to].position, to)
		}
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
					steps[to], reached = step{from, position}, append(reached, to)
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

func (t *table) keepsSpread(p, from, to int) bool {
	return !slices.Contains(t.rows[p], to) && (t.zone[from] == t.zone[to] || t.crowd(p, to) < t.crowd(p, from))
}
