package placement

import "slices"

// A row is one partition's slots of one kind: its replicas, or its top states.
type row struct {
	*partition
	tally  *tally
	wanted int
	seats  []int // Who has a slot.
	// settled is who has one in reality, so that taking it away costs.
	settled []int
	// failed is who has a replica that is of no use. It stands for the slot that it was to be, or
	// the instance would be given another, and another when that had failed too.
	failed []int
	// own may have a slot. If anyOpen is set, so may any open instance that is not barred.
	own     []int
	anyOpen bool
	// pinned allows only the moves that cost nothing, but for those out of a crowded zone.
	pinned bool
}

// A slotKind starts a partition's row of that kind, with the slots that exist.
type slotKind struct {
	start func(*cluster, *partition) *row
	limit func(*resource) int
}

var (
	replicaSlots = slotKind{start: (*cluster).replicaRow, limit: func(r *resource) int { return r.MaxPerInstance }}
	topSlots     = slotKind{start: (*cluster).topRow, limit: func(*resource) int { return 0 }}
)

// replicaRow lets a holder keep its replica, and an open instance get one. Stand-ins are
// seated last, and give their slots up at no cost.
func (c *cluster) replicaRow(p *partition) *row {
	standIns := c.numbered(p.StandIns)
	lasting := without(p.holders, standIns)
	seated := append(slices.Clip(lasting), without(p.holders, lasting)...)
	r := &p.replicas
	*r = row{partition: p, wanted: p.Replicas, settled: lasting, pinned: p.Pinned}
	r.failed = c.numbered(p.Failed)
	c.seat(r, seated)
	if !p.Fixed {
		r.own = without(p.holders, p.barred)
		r.anyOpen = true
	}
	return r
}

// topRow takes the top states from among the replicas, which must have been placed.
func (c *cluster) topRow(p *partition) *row {
	allowed := without(without(p.replicas.seats, p.barred), c.numbered(p.Followers))
	if p.Sourceless {
		allowed = without(allowed, without(allowed, p.holders))
	}
	leaders := c.numbered(p.Holders[:min(p.AtTop, len(p.Holders))])
	leaders = slices.DeleteFunc(leaders, func(i int) bool { return !slices.Contains(allowed, i) })
	r := &p.tops
	*r = row{partition: p, wanted: min(p.Tops, len(allowed)), settled: leaders}
	c.seat(r, leaders)
	if !p.Fixed {
		r.own = allowed
	}
	return r
}

// seat gives the slots to the first of some instances. A fixed row gets no others.
func (c *cluster) seat(r *row, instances []int) {
	seated := instances[:min(len(instances), r.wanted)]
	if r.Fixed {
		r.wanted = len(seated)
	}
	room := min(r.wanted, len(seated)+len(r.resource.members))
	r.seats = append(c.slab.take(room), seated...)
}

// without leaves some instances out of a list, which it does not change.
func without(instances, leftOut []int) []int {
	isLeftOut := func(i int) bool { return slices.Contains(leftOut, i) }
	switch {
	case !slices.ContainsFunc(instances, isLeftOut):
		return instances
	case slices.Equal(instances, leftOut):
		return nil
	default:
		return slices.DeleteFunc(slices.Clone(instances), isLeftOut)
	}
}

// candidates returns who may have a slot, in two lists that may overlap.
func (r *row) candidates() [2][]int {
	if !r.anyOpen {
		return [2][]int{r.own}
	}
	return [2][]int{r.own, without(r.resource.open, r.barred)}
}

// admits reports whether an instance is a candidate, and has no slot yet.
func (r *row) admits(i int) bool {
	isOpen := r.anyOpen && r.resource.isOpen[i] && !slices.Contains(r.barred, i)
	return (isOpen || slices.Contains(r.own, i)) && !slices.Contains(r.seats, i)
}

// prefers reports whether an instance has the partition's data. It is then first in line for
// a vacant slot: it need copy nothing, and can be promoted at once.
func (r *row) prefers(i int) bool { return slices.Contains(r.holders, i) }

// costsNothing reports whether a move changes only the plan: it takes away a slot that
// does not exist yet, or gives one back to an instance that has it.
func (r *row) costsNothing(from, to int) bool {
	return !slices.Contains(r.settled, from) || slices.Contains(r.settled, to)
}

// mayMove allows any move but one that takes data from a pinned partition's holder.
func (r *row) mayMove(from, to int) bool { return !r.pinned || r.costsNothing(from, to) }

// A tally counts one resource's slots of one kind.
type tally struct {
	count  []int // By instance.
	failed []int // By instance, those of its rows.
	slots  int   // How many it wants in all.
	rows   int
	limit  int // The most that an instance is given, or 0 for no limit.
}

// taken counts what a limit on replicas does.
func (t *tally) taken(i int) int { return t.count[i] + t.failed[i] }

func (t *tally) atLimit(i int) bool { return t.limit > 0 && t.taken(i) >= t.limit }

func (t *tally) overLimit(i int) bool { return t.limit > 0 && t.taken(i) > t.limit }

// rows starts the rows of a resource, which share a tally.
func (c *cluster) rows(r *resource, kind slotKind) ([]*row, *tally) {
	t := &tally{rows: len(r.partitions), limit: kind.limit(r)}
	t.count = make([]int, len(c.names))
	t.failed = make([]int, len(c.names))
	rows := make([]*row, len(r.partitions))
	for n := range r.partitions {
		row := kind.start(c, &r.partitions[n])
		row.tally = t
		t.slots += min(row.wanted, len(r.members))
		for _, i := range row.seats {
			t.count[i]++
		}
		for _, i := range row.failed {
			t.failed[i]++
		}
		rows[n] = row
	}
	return rows, t
}
