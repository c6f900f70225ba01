package reduce

// A sortKey is a term of ORDER BY that is ready to be evaluated.
type sortKey struct {
	operand
	direction
}

// top returns the first n of the ids, in the order of the keys.
func top(ids []int32, keys []sortKey, n int, m *meter) ([]int32, error) {
	if len(keys) == 0 || len(ids) < 2 || n == 0 {
		return ids[:min(n, len(ids))], nil
	}
	s := sorter{n: n, meter: m, columns: make([]sortColumn, len(keys))}
	for i, key := range keys {
		if err := s.columns[i].load(key, ids, m); err != nil {
			return nil, err
		}
	}
	if first := &s.columns[0]; first.nulls == nil {
		s.lead = first.ranks
	}
	room, err := allocate[int32](m, len(ids)+len(ids)/2)
	if err != nil {
		return nil, err
	}
	positions := room[:len(ids)]
	s.scratch = room[len(ids):]
	for i := range positions {
		positions[i] = int32(i)
	}

	best := s.sort(positions)
	for i, position := range best {
		best[i] = ids[position]
	}
	return best, s.err
}

// A sorter is a merge sort that keeps only the first n of every run, so a short
// page of many groups costs little. Runs that are in order already, as each
// server's rows of a selection are, cost one comparison to join.
type sorter struct {
	columns []sortColumn
	// lead is the first column's ranks, if they alone order it. They settle most comparisons.
	lead    []int64
	n       int
	scratch []int32
	meter   *meter
	// err is the context's, once it has ended the sort.
	err error
}

// shortRun is the length up to which splitting a run costs more than it saves.
const shortRun = 8

// sort moves the first n positions to the front, in order, and returns those.
func (s *sorter) sort(positions []int32) []int32 {
	if len(positions) <= shortRun {
		s.insertionSort(positions)
		return positions[:min(s.n, len(positions))]
	}
	half := len(positions) / 2
	left, right := s.sort(positions[:half]), s.sort(positions[half:])
	merged := positions[:min(s.n, len(left)+len(right))]
	if s.err == nil {
		s.err = s.meter.step(len(merged))
	}
	switch {
	case s.err != nil:
	case s.before(right[0], left[len(left)-1]):
		// What is written never overtakes what is read of right, but it does overwrite left.
		s.merge(merged, append(s.scratch[:0], left...), right)
	default:
		copy(merged[len(left):], right)
	}
	return merged
}

func (s *sorter) insertionSort(positions []int32) {
	for i := 1; i < len(positions); i++ {
		next := positions[i]
		at := i
		for ; at > 0 && s.before(next, positions[at-1]); at-- {
			positions[at] = positions[at-1]
		}
		positions[at] = next
	}
}

func (s *sorter) merge(merged, left, right []int32) {
	var l, r int
	for l < len(left) && r < len(right) && l+r < len(merged) {
		// Which side comes next cannot be predicted. Written like this, it takes no branch.
		next := left[l]
		other := right[r]
		fromRight := 0
		if s.before(other, next) {
			next = other
			fromRight = 1
		}
		merged[l+r] = next
		r += fromRight
		l += 1 - fromRight
	}
	rest := merged[l+r:]
	rest = rest[copy(rest, left[l:]):]
	copy(rest, right[r:])
}

func (s *sorter) before(a, b int32) bool {
	if s.lead != nil && s.lead[a] != s.lead[b] {
		return s.lead[a] < s.lead[b]
	}
	return s.beforeByColumns(a, b)
}

func (s *sorter) beforeByColumns(a, b int32) bool {
	for i := range s.columns {
		if order := s.columns[i].compare(a, b); order != 0 {
			return order < 0
		}
	}
	return false
}
