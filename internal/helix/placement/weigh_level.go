package placement

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// Terms say what evening out may do.
type terms struct {
	// An instance trades once its use of a key is further than trigger from fair, and then until it
	// is within goal. The use of its partner must differ from its own by as much.
	trigger, goal float64
	free          bool // Whether only the moves that cost nothing are allowed.
	partners      int  // How many are tried before an instance gives up.
}

// freeTerms even out as finely as is worth the time.
var freeTerms = terms{trigger: 0.002, goal: 0.001, free: true, partners: 8}

// costlyTerms have a goal well within the tolerance, so that the next small change has most of
// that to use up. They try every partner. Whether anything moves then depends only on where the
// replicas are, and a new leader leaves alone what the last one did.
func (s *scales) costlyTerms() terms {
	tolerance := max(s.Tolerance, freeTerms.trigger)
	return terms{trigger: tolerance, goal: tolerance / 4, partners: len(s.pans)}
}

// level evens out: first by the moves that cost nothing, and only then by those that move data.
func (s *scales) level() {
	s.calibrate(func(r *row) int { return len(r.seats) })
	costly := s.costlyTerms()
	s.finishBegunMoves(costly)
	s.settle(freeTerms)
	for s.settle(costly) {
		s.settle(freeTerms)
	}
}

// finishBegunMoves goes on with the copies that are being made, where they still do good.
func (s *scales) finishBegunMoves(t terms) {
	for _, r := range s.rows {
		for _, to := range s.numbered(r.Begun) {
			best, bestGain := nobody, s.leastGain(r, t)
			for _, from := range r.seats {
				if gain := s.gain(r, from, to); gain > bestGain && r.anyOpen && s.canPass(r, from, to) {
					best, bestGain = from, gain
				}
			}
			if best != nobody {
				s.pass(r, best, to)
			}
		}
	}
}

// settle has the instance that is furthest from fair trade, and then whichever is furthest next,
// until none can. It reports whether any has.
func (s *scales) settle(t terms) (traded bool) {
	begun := make([]bool, len(s.pans))
	// distance is 0 for an instance that has given up, or is near enough.
	distance := make([]float64, len(s.pans))
	measure := func(i int) {
		distance[i] = s.distance(i)
		if distance[i] <= t.goal || (distance[i] <= t.trigger && !begun[i]) {
			distance[i] = 0
		}
	}
	for i := range distance {
		measure(i)
	}
	for len(distance) > 0 {
		i := indexOfMax(distance)
		if distance[i] == 0 {
			break
		}
		partner := s.trade(i, t, begun[i])
		if partner == nobody {
			distance[i] = 0
			continue
		}
		traded = true
		begun[i] = true
		measure(i)
		measure(partner)
	}
	return traded
}

func indexOfMax(numbers []float64) (index int) {
	for i, n := range numbers {
		if n > numbers[index] {
			index = i
		}
	}
	return index
}

// distance is how far an instance is from fair, on the key where it is furthest.
func (s *scales) distance(i int) (distance float64) {
	for _, key := range s.scored {
		distance = max(distance, math.Abs(s.lean(i, key)))
	}
	return distance
}

// lean is positive if an instance has more than its fair part of a key.
func (s *scales) lean(i, key int) float64 {
	if s.pans[i].perFair[key] == 0 {
		return 0
	}
	return s.use(i, key) - 1
}

// swapPartners is with how many others an instance tries to swap slots.
const swapPartners = 8

// trade makes one move that brings an instance nearer to fair, and returns its partner or
// nobody. A swap moves two replicas to shift their difference, so it is the last resort.
func (s *scales) trade(i int, t terms, begun bool) int {
	gap := t.trigger
	if begun {
		gap = t.goal
	}
	for d := range s.deals(i, t, gap, t.partners) {
		if r := s.bestMove(d, t); r != nil {
			s.pass(r, d.from, d.to)
			return d.partner
		}
	}
	for d := range s.deals(i, t, t.trigger, swapPartners) {
		if there, back := s.bestSwap(d, t); there != nil {
			s.pass(there, d.from, d.to)
			s.pass(back, d.to, d.from)
			return d.partner
		}
	}
	return nobody
}

// A deal is a pair of instances between which weight of a key should move.
type deal struct {
	from, to int
	partner  int // The one of them that did not ask for it.
	key      int
}

// deals yields, for each key on which an instance is more than a gap from fair, some of the
// others whose use differs from its own by more than that. The most different come first.
func (s *scales) deals(i int, t terms, gap float64, partners int) iter.Seq[deal] {
	return func(yield func(deal) bool) {
		keys := slices.DeleteFunc(slices.Clone(s.scored), func(key int) bool { return math.Abs(s.lean(i, key)) <= gap })
		slices.SortStableFunc(keys, func(a, b int) int {
			return cmp.Compare(math.Abs(s.lean(i, b)), math.Abs(s.lean(i, a)))
		})
		differences := make([]float64, len(s.pans))
		for _, key := range keys {
			lean := s.lean(i, key)
			if lean > 0 && len(s.movable(i, t)) == 0 {
				continue
			}
			for other := range differences {
				differences[other] = 0
				canTrade := lean > 0 || len(s.movable(other, t)) > 0
				if canTrade && s.pans[other].perFair[key] > 0 {
					differences[other] = math.Copysign(1, lean) * (lean - s.lean(other, key))
				}
			}
			for range partners {
				other := indexOfMax(differences)
				if differences[other] <= gap {
					break
				}
				differences[other] = 0
				d := deal{from: i, to: other, partner: other, key: key}
				if lean < 0 {
					d.from, d.to = other, i
				}
				if !yield(d) {
					return
				}
			}
		}
	}
}
