package pieces

import "slices"

// Changes returns, sorted, the names that only one of two tables has, or that have other items
// in each. A table has each name once, so none of them is in a piece that the two share.
func (t *Table[E]) Changes(since *Table[E]) []string {
	if t == since {
		return nil
	}
	now, then := trimShared(t.pieces, since.pieces)
	var names []string
	for _, p := range notIn(now, then) {
		for i := range p.len() {
			old, had := since.Get(p.name(i))
			if !had || !slices.Equal(old, p.list(i)) {
				names = append(names, p.name(i))
			}
		}
	}
	for _, p := range notIn(then, now) {
		for i := range p.len() {
			if _, kept := t.Get(p.name(i)); !kept {
				names = append(names, p.name(i))
			}
		}
	}
	slices.Sort(names)
	return names
}

// identity is the same for a piece in every table that has it.
func (p *piece[E]) identity() *uint32 { return &p.nameBounds[0] }

// numbered returns the number of each piece by its identity.
func numbered[E comparable](pieces []piece[E]) map[*uint32]int {
	numbers := make(map[*uint32]int, len(pieces))
	for i := range pieces {
		numbers[pieces[i].identity()] = i
	}
	return numbers
}

// trimShared drops the pieces that both lists begin or end with.
func trimShared[E comparable](a, b []piece[E]) (restOfA, restOfB []piece[E]) {
	for len(a) > 0 && len(b) > 0 && a[0].identity() == b[0].identity() {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].identity() == b[len(b)-1].identity() {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// notIn returns the pieces that are not among the others.
func notIn[E comparable](pieces, others []piece[E]) []*piece[E] {
	shared := numbered(others)
	var own []*piece[E]
	for i := range pieces {
		if _, ok := shared[pieces[i].identity()]; !ok {
			own = append(own, &pieces[i])
		}
	}
	return own
}
