package replicas

import "slices"

// moveOffUnasked finds the servers that were chosen for optional segments alone, and so
// will not be asked. If another has loaded one of those segments, it takes them.
//
// Otherwise a server that has died, and so seems to be loading for as long as its session
// lasts, would hide rows that its peers serve, and no failed call would ever show that.
func (t *Table) moveOffUnasked(ids []int32, chosen []Candidate, mask Mask) {
	asked := make([]bool, len(t.Instances))
	var optional []int // Positions in ids.
	for i, c := range chosen {
		switch {
		case c == none:
		case c.Optional():
			optional = append(optional, i)
		default:
			asked[c.Server()] = true
		}
	}
	for _, i := range optional {
		from := chosen[i].Server()
		if asked[from] {
			continue
		}
		loaded := loadedAmong(t.Candidates(ids[i]))
		if mask != "" {
			loaded = mask.best(loaded, nil)
		}
		if len(loaded) == 0 {
			continue
		}
		to := loaded[0].Server()
		asked[to] = true
		// All that can move do, so that a strict group stays together.
		for _, j := range optional {
			if chosen[j].Server() == from {
				chosen[j] = t.candidateOr(ids[j], to, chosen[j])
			}
		}
	}
}

// candidateOr returns a segment's candidate on a server, or the fallback if it has none there.
func (t *Table) candidateOr(id, server int32, fallback Candidate) Candidate {
	candidates := t.Candidates(id)
	if i := slices.IndexFunc(candidates, func(c Candidate) bool { return c.Server() == server }); i >= 0 {
		return candidates[i]
	}
	return fallback
}
