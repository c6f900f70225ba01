package placement

import (
	"cmp"
	"slices"
)

// A table is some rows, and the same slots by instance.
type table struct {
	*cluster
	rows    []*row
	columns [][]*row
}

func (c *cluster) newTable(rows []*row) table {
	t := table{cluster: c, rows: rows, columns: make([][]*row, len(c.names))}
	for _, r := range rows {
		for _, i := range r.seats {
			t.columns[i] = append(t.columns[i], r)
		}
	}
	return t
}

// add gives a vacant slot to an instance.
func (t *table) add(r *row, i int) {
	r.seats = append(r.seats, i)
	r.tally.count[i]++
	t.columns[i] = append(t.columns[i], r)
}

// move hands the slot at a position of from's column to another instance.
func (t *table) move(from, position, to int) {
	column := t.columns[from]
	r, last := column[position], len(column)-1
	column[position] = column[last]
	t.columns[from] = column[:last]
	t.columns[to] = append(t.columns[to], r)
	r.seats[slices.Index(r.seats, from)] = to
	r.tally.count[from]--
	r.tally.count[to]++
}

// crowd counts a row's slots in the zone of an instance. Zones have no bearing on top states.
func (c *cluster) crowd(r *row, i int) (n int) {
	if !r.anyOpen {
		return 0
	}
	for _, holder := range r.seats {
		if c.zone[holder] == c.zone[i] {
			n++
		}
	}
	return n
}

// keepsSpread reports whether a slot can move without crowding a zone any more.
func (c *cluster) keepsSpread(r *row, from, to int) bool {
	return !r.anyOpen || c.zone[from] == c.zone[to] || c.crowd(r, to) < c.crowd(r, from)
}

// mostCrowded returns the instance that a row would best do without, or nobody if no two of
// its slots share a zone. That is the one with most of the resource in the most crowded zone,
// unless it leads. Among equals it is the last, which is the least advanced. In a pinned row it is
// always the last, since that may be a replica that has failed.
func (c *cluster) mostCrowded(r *row) int {
	surplus := func(i int) int {
		if r.pinned {
			return 0
		}
		if slices.Contains(r.Holders[:min(r.AtTop, r.Tops, len(r.Holders))], c.names[i]) {
			return -1
		}
		return r.tally.count[i]
	}
	worst := nobody
	for _, i := range r.seats {
		crowd := c.crowd(r, i)
		if crowd < 2 {
			continue
		}
		if worst == nobody || cmp.Or(crowd-c.crowd(r, worst), surplus(i)-surplus(worst)) >= 0 {
			worst = i
		}
	}
	return worst
}
