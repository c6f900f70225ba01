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
	n       int
	scratch []int32
	meter   *meter
	// err is the context's, once it has ended the sort.
	err error
}

// sort moves the first n positions to the front, in order, and returns those.
func (s *sorter) sort(positions []int32) []int32 {
	if len(positions) == 1 {
		return positions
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

func (s *sorter) merge(merged, left, right []int32) {
	for i := range merged {
		if len(left) == 0 || len(right) > 0 && s.before(right[0], left[0]) {
			merged[i], right = right[0], right[1:]
		} else {
			merged[i], left = left[0], left[1:]
		}
	}
}

func (s *sorter) before(a, b int32) bool {
	for i := range s.columns {
		if order := s.columns[i].compare(a, b); order != 0 {
			return order < 0
		}
	}
	return false
}
