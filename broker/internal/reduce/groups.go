package reduce

import (
	"math"
	"math/bits"
	"slices"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/reduce/aggregate"
)

// endOfGroup follows the last row of a group. Row 0 follows no other, since it
// heads the first group.
const endOfGroup = 0

// groups links the rows that have the same keys. An aggregation that is costly to
// merge is left until its value is wanted, which for most groups it never is unless
// HAVING or ORDER BY has it.
type groups struct {
	rows
	// heads has the first row of each group, which stands for the group.
	heads []int32
	// next has, for each row, another of its group.
	next []int32
	// headOf has, for each row, the head of its group.
	headOf []int32
}

// linkGroups groups the rows by their first keys columns.
func linkGroups(replies []*datatable.Table, keys int, m *meter) (*groups, error) {
	all, err := listRows(replies, math.MaxInt32, m)
	if err != nil {
		return nil, err
	}
	count := len(all.places)
	links, err := allocate[int32](m, 3*count)
	if err != nil {
		return nil, err
	}
	g := &groups{rows: all, next: links[:count], headOf: links[count : 2*count], heads: links[2*count : 2*count]}
	// An open-addressed table, less than two thirds full, finds the head that has a row's keys.
	slots, err := allocate[slot](m, 1<<bits.Len(uint(count+count/2)))
	if err != nil {
		return nil, err
	}
	for id := range int32(count) {
		if err := m.step(keys); err != nil {
			return nil, err
		}
		g.link(id, keys, slots)
	}
	return g, nil
}

type slot struct {
	// tag is a part of the keys' hash, or 0 if the slot is free.
	tag  uint32
	head int32
}

func (g *groups) link(id int32, keys int, slots []slot) {
	var hash uint64
	for col := range keys {
		hash = mix(hash, hashValue(g.value(id, col)))
	}
	tag := uint32(hash>>32) | 1 // Never that of a free slot.
	for ; ; hash++ {
		s := &slots[hash&uint64(len(slots)-1)]
		if s.tag == 0 {
			*s = slot{tag: tag, head: id}
			g.heads = append(g.heads, id)
			g.headOf[id] = id
			return
		}
		if s.tag == tag && g.sameKeys(s.head, id, keys) {
			g.headOf[id] = s.head
			// The row goes in just after the head, so no list is walked.
			g.next[id] = g.next[s.head]
			g.next[s.head] = id
			return
		}
	}
}

func (g *groups) sameKeys(a, b int32, keys int) bool {
	for col := range keys {
		if !g.value(a, col).Same(g.value(b, col)) {
			return false
		}
	}
	return true
}

// hasOnlyValues reports whether there are rows, and none is null in a column.
func (g *groups) hasOnlyValues(col int) bool {
	mayHaveNulls := func(reply *datatable.Table) bool { return reply.Rows > 0 && reply.MayHaveNulls(col) }
	return len(g.places) > 0 && !slices.ContainsFunc(g.replies, mayHaveNulls)
}

// merge gives the merger one column of a group's rows.
func (g *groups) merge(head int32, col int, merger *aggregate.Merger, m *meter) error {
	merger.Reset()
	if len(g.places) == 0 {
		return nil
	}
	for id := head; ; id = g.next[id] {
		if err := m.step(1); err != nil {
			return err
		}
		reply, row := g.locate(id)
		if err := merger.Add(aggregate.Share{Reply: reply, Row: row, Col: col}); err != nil {
			return err
		}
		if g.next[id] == endOfGroup {
			return nil
		}
	}
}
