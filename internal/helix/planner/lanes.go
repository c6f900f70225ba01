package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/pmap"
)

// A lane is what some messages of one resource have in common: all that a limit can tell
// them apart by, but for their partitions. So a limit that stops one stops those behind it,
// and they need not be looked at.
type lane struct {
	instance     string
	hop          helix.Hop
	kind         Kind
	urgency      urgency
	moves, makes bool
	unrecorded   bool // Whether their partitions' entries have yet to be stored.
}

func laneOf(part *partition, s *Send) lane {
	return lane{
		instance:   s.Instance,
		hop:        s.Hop,
		kind:       s.Kind,
		urgency:    s.urgency,
		moves:      s.moves,
		makes:      s.makes,
		unrecorded: part.unrecorded,
	}
}

// lanes holds messages by lane and partition. It is immutable, and has no empty lane.
type lanes map[lane]pmap.Sorted[*Send]

// with returns the lanes with the messages of some new plans, in place of those of the
// plans that they replace.
func (ls lanes) with(partitions []*partition, sendsOf func(*partition) []Send) lanes {
	edits := map[lane][]pmap.Edit[*Send]{}
	edit := func(part *partition, deletes bool) {
		sends := sendsOf(part)
		for i := range sends {
			l := laneOf(part, &sends[i])
			edits[l] = append(edits[l], pmap.Edit[*Send]{Key: part.name, Value: &sends[i], Delete: deletes})
		}
	}
	for _, part := range partitions {
		if part.replaces != nil {
			edit(part.replaces, true)
		}
		edit(part, false)
	}
	return ls.edited(edits)
}

func (ls lanes) edited(edits map[lane][]pmap.Edit[*Send]) lanes {
	next := make(lanes, len(ls))
	maps.Copy(next, ls)
	for l := range edits {
		next[l] = ls[l].With(edits[l])
		if next[l].Len() == 0 {
			delete(next, l)
		}
	}
	return next
}

// without leaves some lanes out.
func (ls lanes) without(leftOut func(lane) bool) lanes {
	rest := maps.Clone(ls)
	maps.DeleteFunc(rest, func(l lane, _ pmap.Sorted[*Send]) bool { return leftOut(l) })
	return rest
}

// merge visits the messages of all lanes in the order of the plan. It leaves a lane once
// visit returns false for a message of it.
func (ls lanes) merge(visit func(lane, *Send) (goOn bool)) {
	type head struct {
		lane lane
		send *Send
	}
	nextLast := func(a, b *head) int {
		return cmp.Or(strings.Compare(b.send.Partition, a.send.Partition), b.send.order-a.send.order)
	}
	heads := make([]*head, 0, len(ls))
	for l, sends := range ls {
		first, _ := sends.First()
		heads = append(heads, &head{lane: l, send: first})
	}
	slices.SortFunc(heads, nextLast)
	for len(heads) > 0 {
		h := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		if !visit(h.lane, h.send) {
			continue
		}
		if next, more := ls[h.lane].After(h.send.Partition); more {
			h.send = next
			at, _ := slices.BinarySearchFunc(heads, h, nextLast)
			heads = slices.Insert(heads, at, h)
		}
	}
}
