package placement

import (
	"cmp"
	"slices"
)

// A move makes before it breaks, so for a while its replica takes up room at both ends. If moves
// could count on the room that other moves free, two full instances might wait for each other
// for ever. So a move goes only where there is room already, and what it frees is used by a
// later placement. Only a vacant slot may wait for room, and only on an instance at which no
// move ends. Whatever it waits for can then go ahead.

// hasRoom reports whether an instance can take a slot before anything has left it.
func (s *scales) hasRoom(r *row, i int) bool {
	p := &s.pans[i]
	if slices.Contains(r.present, i) {
		return slices.Contains(r.lingering, i) || fits(r.weight, p.due, p.limit)
	}
	return fits(r.weight, p.held, p.limit)
}

// hasRoomLater reports whether an instance can take a vacant slot, if need be after a wait.
func (s *scales) hasRoomLater(r *row, i int) bool {
	p := &s.pans[i]
	return s.hasRoom(r, i) || fits(r.weight, p.committed(), p.limit)
}

// committed is the weight that a vacant slot has to fit beside.
func (p *pan) committed() []int64 {
	if p.promised {
		return p.held
	}
	return p.due
}

// fits ignores the keys of which the weight has nothing.
func fits(weight, load, limit []int64) bool {
	for key, amount := range weight {
		if amount > 0 && load[key]+amount > limit[key] {
			return false
		}
	}
	return true
}

// canPass reports whether the rules let a slot move.
func (s *scales) canPass(r *row, from, to int) bool {
	return s.mayPass(r, from, to) && s.hasRoom(r, to)
}

// mayPass is canPass if there were room. A row with a vacant slot moves no data, since the old
// replica would be kept in that slot's stead, and free no room.
func (s *scales) mayPass(r *row, from, to int) bool {
	wouldLeave := len(r.seats) == r.wanted || r.costsNothing(from, to)
	return wouldLeave && r.admits(to) && s.keepsSpread(r, from, to) && r.mayMove(from, to) && !r.tally.atLimit(to)
}

// makeRoom moves other slots off one of the eligible instances until a row fits there, and
// returns that instance or nobody. It tries first where least has to go.
func (f *filling) makeRoom(r *row, eligible []int) int {
	for _, i := range f.nearestFirst(r, eligible) {
		p := &f.pans[i]
		nothing := make([]int64, f.keys)
		most, tried := f.mostRoom[i]
		if !fits(r.weight, nothing, p.limit) || (tried && !fits(r.weight, nothing, most)) {
			continue
		}
		var moves []shift
		if r.tally.atLimit(i) {
			moves = f.shedOneOf(r.tally, i)
		}
		if !r.tally.atLimit(i) {
			moves = append(moves, f.shed(i, func() []int64 { return f.lack(r, i) })...)
			if f.hasRoomLater(r, i) {
				return i
			}
			f.noteMostRoom(r, i)
		}
		f.undo(moves)
	}
	return nobody
}

// noteMostRoom follows a shedding that has freed all it could of the keys that a row still lacks.
func (f *filling) noteMostRoom(r *row, i int) {
	p := &f.pans[i]
	if f.mostRoom[i] == nil {
		f.mostRoom[i] = slices.Clone(p.limit)
	}
	carried := p.committed()
	for key, amount := range r.weight {
		if amount > 0 && carried[key]+amount > p.limit[key] {
			f.mostRoom[i][key] = p.limit[key] - carried[key]
		}
	}
}

// lack returns, by key, how much must leave an instance for a row to fit.
func (s *scales) lack(r *row, i int) []int64 {
	p := &s.pans[i]
	lack := make([]int64, s.keys)
	for key, amount := range r.weight {
		if amount > 0 {
			lack[key] = max(p.committed()[key]+amount-max(p.limit[key], 0), 0)
		}
	}
	return lack
}

// worstLack returns the key of which the greatest part of a row's weight does not fit, and that part.
func (s *scales) worstLack(r *row, i int) (worst int, part float64) {
	p := &s.pans[i]
	for key, amount := range r.weight {
		if amount == 0 {
			continue
		}
		if lack := float64(p.committed()[key]+amount-max(p.limit[key], 0)) / float64(amount); lack > part {
			worst, part = key, lack
		}
	}
	return worst, part
}

// nearestFirst sorts instances by how much they lack for a row.
func (s *scales) nearestFirst(r *row, instances []int) []int {
	lacks := make([]float64, len(s.pans))
	for _, i := range instances {
		_, lacks[i] = s.worstLack(r, i)
	}
	slices.SortFunc(instances, func(a, b int) int { return cmp.Or(cmp.Compare(lacks[a], lacks[b]), a-b) })
	return instances
}

// noteShortage says why a row is short, if that is for want of room. An instance that is at the
// resource's own limit would not help, whatever its room.
func (s *scales) noteShortage(r *row) {
	candidates := s.nearestFirst(r, s.eligible(r))
	if r.anyOpen {
		candidates = append(candidates, without(without(r.resource.unsized, r.barred), r.seats)...)
	}
	for _, i := range candidates {
		key, part := s.worstLack(r, i)
		if part == 0 || r.tally.atLimit(i) {
			continue
		}
		shortage := Shortage{Partition: r.Name, Instance: s.names[i], Key: key, Lacks: s.lack(r, i)[key]}
		if key == s.keys-replicasKey {
			shortage.Key = ReplicaLimit
		}
		r.resource.shortages = append(r.resource.shortages, shortage)
		return
	}
}

// shedExcess relieves the instances that are over a capacity, as far as others have room.
func (s *scales) shedExcess() {
	for i := range s.pans {
		p := &s.pans[i]
		s.shed(i, func() []int64 {
			excess := make([]int64, s.keys)
			for key, limit := range p.limit {
				if limit >= 0 {
					excess[key] = max(p.due[key]-limit, 0)
				}
			}
			return excess
		})
	}
}

// A shift is a move that can be undone.
type shift struct {
	row         *row
	from, to    int
	wasPromised bool
}

// shed moves slots off an instance until there is no need of that, or none that would help can go.
func (s *scales) shed(from int, need func() []int64) []shift {
	var moves []shift
	needed := need()
	if slices.Max(needed) == 0 {
		return nil
	}
	rows := slices.Clone(s.columns[from])
	for slices.Max(needed) > 0 && len(rows) > 0 {
		s.sortByHelp(rows, from, needed)
		for len(rows) > 0 {
			r := rows[0]
			rows = rows[1:]
			if s.help(r, from, needed) == 0 {
				continue
			}
			if move, moved := s.passOn(r, from); moved {
				moves = append(moves, move)
				break
			}
		}
		needed = need()
	}
	return moves
}

// shedOneOf moves the lightest slot of one resource off an instance, if any can go.
func (s *scales) shedOneOf(resource *tally, from int) []shift {
	rows := slices.DeleteFunc(slices.Clone(s.columns[from]), func(r *row) bool { return r.tally != resource })
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(s.bulk(a), s.bulk(b)) })
	for _, r := range rows {
		if move, moved := s.passOn(r, from); moved {
			return []shift{move}
		}
	}
	return nil
}

func (s *scales) sortByHelp(rows []*row, from int, needed []int64) {
	help := make(map[*row]float64, len(rows))
	for _, r := range rows {
		help[r] = s.help(r, from, needed)
	}
	slices.SortFunc(rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(help[b], help[a]), cmp.Compare(a.seed, b.seed))
	})
}

// help rates a slot by how much of a need its leaving meets, for the data that it moves. Of two
// that waste nothing the heavier is better, since fewer replicas then move. It is 0 for one that is no help.
func (s *scales) help(r *row, from int, needed []int64) float64 {
	var met, moved float64
	for key, need := range needed {
		if need > 0 {
			met += float64(min(r.weight[key], need)) / float64(need)
			moved += float64(r.weight[key]) / float64(need)
		}
	}
	if met == 0 || slices.Contains(r.lingering, from) {
		return 0
	}
	const sizeWorth, freeWorth = 0.1, 100
	help := met/moved + sizeWorth*met
	if !slices.Contains(r.settled, from) {
		help += freeWorth
	}
	return help
}

// passOn moves a slot to the best instance that has room for it.
func (s *scales) passOn(r *row, from int) (shift, bool) {
	var takers []int
	for _, list := range r.candidates() {
		for _, to := range list {
			if s.hasRoom(r, to) && s.mayPass(r, from, to) {
				takers = append(takers, to)
			}
		}
	}
	to := s.pick(r, takers)
	if to == nobody {
		return shift{}, false
	}
	move := shift{row: r, from: from, to: to, wasPromised: s.pans[to].promised}
	s.pass(r, from, to)
	return move, true
}

func (s *scales) undo(moves []shift) {
	for _, m := range slices.Backward(moves) {
		promised := s.pans[m.from].promised
		s.pass(m.row, m.to, m.from)
		s.pans[m.from].promised = promised
		s.pans[m.to].promised = m.wasPromised
	}
}
