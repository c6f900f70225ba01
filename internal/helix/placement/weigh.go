package placement

import (
	"math"
	"slices"
)

// Scales are a table whose slots have weights. An instance's use of a key is its load for its
// capacity, beside the cluster's, so that 1 is fair whatever its size.
//
// The unevenness is the sum over all instances and keys of the use squared, times the
// instance's part of the capacity. It is least when every use is 1. Weight beyond the tolerance
// adds to it further, since the fullest instance matters more than the emptiest. Each move for
// the sake of evenness lowers it, which is why moving comes to an end.
type scales struct {
	table
	// keys counts the request's keys and the two of its own that follow them.
	keys int
	pans []pan // By instance.
	// loose holds, by instance, those of its rows that may have a move that costs nothing. After a
	// small change they are few, and the others need not be looked through.
	loose [][]*row

	// These are by key.
	total  []int64   // The weight of all slots.
	worth  []float64 // What one unit of weight adds to a row's bulk. It is 0 for a key that is only a limit.
	scored []int     // The keys whose worth is not 0.
	slots  int
}

// The scales' own keys, counted from the end. Each replica weighs 1 on the first, which is
// only a limit. One that has no weight weighs 1 on the second, which is only evened out.
const (
	replicasKey = 2
	nothingKey  = 1
	ownKeys     = 2
)

const unlimited = math.MaxInt64

// A pan is what one instance carries, by key.
type pan struct {
	// load is the weight of its slots and its failed replicas. Due adds the others that linger, and
	// so is what it carries once the moves are over. Held also adds those that it is to lose, which
	// stay until their replacements serve. So that is the most that it may carry on the way.
	load, due, held []int64

	limit     []int64   // Negative if it is unknown.
	size      []float64 // The capacity by which it is evened out, or 0 if it takes no part.
	perFair   []float64 // 1 divided by the load that would be fair, or 0 if it takes no part.
	tolerated []float64 // The load beyond which it is fuller than the fullest key tolerates.
	// promised says that a move ends here. See [scales.hasRoomLater].
	promised bool
}

// weighReplicas places the replicas of the weighed resources. The counted ones have been
// placed, and matter only for the limit on replicas.
func (c *cluster) weighReplicas(weighed, counted []*resource) {
	if len(weighed) == 0 {
		return
	}
	c.giveWeights(weighed)
	s := c.newScales(weighed, replicaSlots)
	s.setLimits(counted)
	s.discountHopeless()
	s.notePromises()
	s.noteLingering()
	s.calibrate((*row).slotsToBe)
	s.fill(func(r *row) bool { return !r.Sourceless })
	s.spreadOverZones()
	s.shedExcess()
	s.level()
	s.fill(func(r *row) bool { return r.Sourceless }) // No data moves for the sake of these.
	for _, r := range s.rows {
		if len(r.seats) < r.wanted {
			s.noteShortage(r)
		}
	}
}

// weighTops places their top states. Those take up no room.
func (c *cluster) weighTops(weighed []*resource) {
	if len(weighed) == 0 {
		return
	}
	s := c.newScales(weighed, topSlots)
	s.calibrate((*row).slotsToBe)
	s.fill(func(*row) bool { return true })
	s.level()
}

// giveWeights extends each partition's weight by the scales' own keys.
func (c *cluster) giveWeights(weighed []*resource) {
	keys := len(c.Scored) + ownKeys
	for _, r := range weighed {
		weights := make([]int64, keys*len(r.partitions))
		for n := range r.partitions {
			p := &r.partitions[n]
			p.weight = weights[n*keys : (n+1)*keys]
			copy(p.weight, p.Weight)
			p.weight[keys-replicasKey] = 1
			p.weight[keys-nothingKey] = 1
			for key, amount := range p.Weight {
				if amount > 0 && c.Scored[key] {
					p.weight[keys-nothingKey] = 0
				}
			}
		}
	}
}

func (c *cluster) newScales(resources []*resource, kind slotKind) *scales {
	var rows []*row
	for _, r := range resources {
		own, _ := c.rows(r, kind)
		rows = append(rows, own...)
	}
	s := &scales{table: c.newTable(rows), keys: len(c.Scored) + ownKeys}
	for i := range c.names {
		takesPart := slices.ContainsFunc(resources, func(r *resource) bool { return r.isMember[i] })
		s.pans = append(s.pans, s.newPan(i, takesPart))
	}
	s.loose = make([][]*row, len(c.names))
	for _, r := range rows {
		for _, i := range r.seats {
			s.carry(r, i, 1)
			if !slices.Equal(r.seats, r.settled) {
				s.loose[i] = append(s.loose[i], r)
			}
		}
		for _, i := range r.failed {
			addWeight(s.pans[i].load, r.weight, 1)
		}
		for _, i := range r.present {
			addWeight(s.pans[i].held, r.weight, 1)
		}
	}
	return s
}

func (s *scales) newPan(i int, takesPart bool) pan {
	p := pan{
		load:      make([]int64, s.keys),
		due:       make([]int64, s.keys),
		held:      make([]int64, s.keys),
		limit:     slices.Repeat([]int64{unlimited}, s.keys),
		size:      make([]float64, s.keys),
		perFair:   make([]float64, s.keys),
		tolerated: slices.Repeat([]float64{math.Inf(1)}, s.keys),
	}
	if !takesPart {
		return p
	}
	for key, scored := range s.Scored {
		if scored {
			p.size[key] = float64(max(s.capacity(i, key), 0))
		}
	}
	p.size[s.keys-nothingKey] = s.size[i]
	return p
}

// calibrate works out what is fair, if each row has so many slots. Where keys pull different
// ways the fuller one counts for more, since it is the first to run out.
func (s *scales) calibrate(slotsOf func(*row) int) {
	s.total = make([]int64, s.keys)
	s.slots = 0
	for _, r := range s.rows {
		addWeight(s.total, r.weight, int64(slotsOf(r)))
		s.slots += slotsOf(r)
	}
	fullness := make([]float64, s.keys)
	for key, total := range s.total {
		var capacity float64
		for i := range s.pans {
			capacity += s.pans[i].size[key]
		}
		if capacity > 0 {
			fullness[key] = float64(total) / capacity
		}
	}

	fullest := slices.Max(append(slices.Clone(fullness[:s.keys-ownKeys]), 0))
	s.worth = make([]float64, s.keys)
	s.scored = nil
	for key, total := range s.total {
		if fullness[key] == 0 {
			continue
		}
		importance := 1.0
		if key < s.keys-ownKeys {
			importance = fullness[key] / fullest
		}
		s.worth[key] = importance / float64(total)
		s.scored = append(s.scored, key)
		for i := range s.pans {
			if size := s.pans[i].size[key]; size > 0 {
				fair := size * fullness[key]
				s.pans[i].perFair[key] = 1 / fair
				s.pans[i].tolerated[key] = fair / importance * (1 + s.Tolerance)
			}
		}
	}
}

// slotsToBe is how many slots a row gets if there is room.
func (r *row) slotsToBe() int { return min(r.wanted, len(r.resource.members)) }

// use is 1 if an instance has its fair part of a key.
func (s *scales) use(i, key int) float64 {
	return float64(s.pans[i].load[key]) * s.pans[i].perFair[key]
}

// bulk is a row's weight as one number.
func (s *scales) bulk(r *row) (bulk float64) {
	for _, key := range s.scored {
		bulk += s.worth[key] * float64(r.weight[key])
	}
	return bulk
}

// strain is by how much the unevenness grows if an instance gains a slot of a row, or with -1 loses one.
func (s *scales) strain(r *row, i int, sign int64) (strain float64) {
	for _, key := range s.scored {
		strain += s.strainOf(sign*r.weight[key], i, key)
	}
	return strain
}

func (s *scales) strainOf(change int64, i, key int) float64 {
	const excessWorth = 4
	p := &s.pans[i]
	before, after := float64(p.load[key]), float64(p.load[key]+change)
	strain := p.perFair[key] * (after - before) * (after + before)
	if tolerated := p.tolerated[key]; before > tolerated || after > tolerated {
		strain += excessWorth * (max(after, tolerated) - max(before, tolerated))
	}
	return s.worth[key] * strain
}

// give hands a vacant slot to an instance.
func (s *scales) give(r *row, i int) {
	s.add(r, i)
	s.loose[i] = append(s.loose[i], r)
	s.carry(r, i, 1)
}

// pass moves a slot.
func (s *scales) pass(r *row, from, to int) {
	s.move(from, slices.Index(s.columns[from], r), to)
	s.loose[from] = slices.DeleteFunc(s.loose[from], func(other *row) bool { return other == r })
	s.loose[to] = append(s.loose[to], r)
	s.carry(r, from, -1)
	s.carry(r, to, 1)
	s.pans[to].promised = true
}

// carry puts a slot's weight on an instance, or with -1 takes it off.
func (s *scales) carry(r *row, i int, sign int64) {
	addWeight(s.pans[i].load, r.weight, sign)
	if !slices.Contains(r.lingering, i) {
		addWeight(s.pans[i].due, r.weight, sign)
	}
	if !slices.Contains(r.present, i) {
		addWeight(s.pans[i].held, r.weight, sign)
	}
}

func addWeight(sum, weight []int64, times int64) {
	for key, amount := range weight {
		sum[key] += times * amount
	}
}
