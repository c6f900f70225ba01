package placement

// gain is by how much a move lowers the unevenness.
func (s *scales) gain(r *row, from, to int) float64 {
	return -s.strain(r, from, -1) - s.strain(r, to, 1)
}

// leastGain is what a move must gain to be worth its weight. A light slot gains twice its bulk
// for each unit by which the two uses differ, so this asks for a difference of the goal.
func (s *scales) leastGain(r *row, t terms) float64 { return 2 * t.goal * s.bulk(r) }

// allows reports whether the terms let a slot move. A top state that is not yet anywhere is
// still not free to go to a replica that has to be made first, since another must stand in.
func (t terms) allows(r *row, from, to int) bool {
	return !t.free || (r.costsNothing(from, to) && (r.prefers(to) || !r.prefers(from)))
}

// movable returns those of an instance's rows that the terms may allow to move.
func (s *scales) movable(i int, t terms) []*row {
	if t.free {
		return s.loose[i]
	}
	return s.columns[i]
}

// bestMove returns the row whose slot had best move in a deal, or nil if none is worth it.
//
// Gain alone would choose the heaviest, and throw the partner as far off as the other was. So a
// slot counts for less the more it exceeds what the partner has to spare. It counts for more
// if it leaves an instance that has much of its resource for one that has little.
func (s *scales) bestMove(d deal, t terms) *row {
	spare := s.spare(d)
	var best *row
	var bestScore float64
	for _, r := range s.movable(d.from, t) {
		if r.weight[d.key] == 0 || !t.allows(r, d.from, d.to) {
			continue
		}
		gain := s.gain(r, d.from, d.to)
		if gain <= s.leastGain(r, t) {
			continue
		}
		const spreadWorth, leastSpread = 0.5, 0.1
		fit := 1.0
		for _, key := range s.scored {
			if weight := float64(r.weight[key]); weight > spare[key] {
				fit = min(fit, spare[key]/weight)
			}
		}
		spread := max(1+spreadWorth*(r.density(d.from)-r.density(d.to)), leastSpread)
		score := gain * fit * fit * spread
		if score > bestScore && s.canPass(r, d.from, d.to) {
			best, bestScore = r, score
		}
	}
	return best
}

// spare returns, by key, how much weight the partner in a deal can give or take before it
// passes fair. That is at least the weight of an average slot.
func (s *scales) spare(d deal) []float64 {
	spare := make([]float64, s.keys)
	for _, key := range s.scored {
		spare[key] = float64(s.total[key]) / float64(s.slots)
		lean := s.lean(d.partner, key)
		if d.partner == d.to {
			lean = -lean
		}
		if lean > 0 {
			spare[key] = max(spare[key], lean/s.pans[d.partner].perFair[key])
		}
	}
	return spare
}

// mostPairs bounds the search for a swap. Instances with more slots than that have some that
// are light enough to move singly.
const mostPairs = 4096

// bestSwap returns the rows whose slots had best change places in a deal, or nil.
func (s *scales) bestSwap(d deal, t terms) (there, back *row) {
	if len(s.movable(d.from, t))*len(s.movable(d.to, t)) > mostPairs {
		return nil, nil
	}
	returning := s.swappable(d.to, d.from, t)
	var bestScore float64
	for _, a := range s.swappable(d.from, d.to, t) {
		for _, b := range returning {
			if a.weight[d.key] <= b.weight[d.key] {
				continue
			}
			score := s.swapGain(a, b, d) - s.leastGain(a, t) - s.leastGain(b, t)
			if score > bestScore && s.hasRoomInstead(a, b, d.to) && s.hasRoomInstead(b, a, d.from) {
				there, back, bestScore = a, b, score
			}
		}
	}
	return there, back
}

// swappable returns the rows whose slots could move if there were room.
func (s *scales) swappable(from, to int, t terms) []*row {
	var rows []*row
	for _, r := range s.movable(from, t) {
		if t.allows(r, from, to) && s.mayPass(r, from, to) {
			rows = append(rows, r)
		}
	}
	return rows
}

func (s *scales) swapGain(there, back *row, d deal) (gain float64) {
	for _, key := range s.scored {
		shifted := there.weight[key] - back.weight[key]
		gain -= s.strainOf(-shifted, d.from, key) + s.strainOf(shifted, d.to, key)
	}
	return gain
}

// hasRoomInstead is hasRoom for an instance that gives up another slot. That frees room at once
// only if its replica does not exist yet.
func (s *scales) hasRoomInstead(taken, given *row, i int) bool {
	s.carry(given, i, -1)
	defer s.carry(given, i, 1)
	return s.hasRoom(taken, i)
}
