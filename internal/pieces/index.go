package pieces

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// An index is a hash table of the places of names, since a binary search misses the
// processor's cache at every step. A name lies in the group that its hash gives, or if that was
// full, in the next one with room.
type index struct {
	groups []group
	// room is how many more names it takes. A name that leaves gives none back, since the
	// groups that it filled stay marked. So searches are short, and always end.
	room int
}

// A group is 32 bytes, and so lies within one line of the cache.
type group struct {
	// Byte i of tags is 0 if slot i is free, and else has its high bit and seven bits of the
	// name's hash. So one subtraction finds the slots worth looking at, and leaves the
	// processor no branches to guess. Above those bytes lies the mark overflowed.
	tags   uint64
	places [groupSlots]place
}

const (
	groupSlots = 6
	eachSlot   = 0x010101010101
	highBits   = eachSlot * 0x80
	// overflowed marks a group that a name had to pass.
	overflowed = 1 << 63
)

// newIndex has four slots for three names, and takes names for seven of eight slots.
func newIndex(names int) index {
	groups := names*4/3/groupSlots + 1
	return index{groups: make([]group, groups), room: groups * groupSlots * 7 / 8}
}

// renumbered returns a copy for a table in which piece i has the number moved[i], or is gone if
// that is negative. It hashes no name, and so takes a fraction of the time of a new index.
func (x index) renumbered(moved []int) index {
	x.groups = slices.Clone(x.groups)
	for i := range x.groups {
		g := &x.groups[i]
		for slots := slotSet(g.tags & highBits); slots != 0; slots = slots.rest() {
			slot := slots.first()
			if at := g.places[slot]; moved[at.piece()] >= 0 {
				g.places[slot] = placeOf(moved[at.piece()], at.entry())
			} else {
				g.tags &^= 0xff << (8 * slot)
			}
		}
	}
	return x
}

// add takes the place of a name that the index lacks, and has room for.
func (x *index) add(hash uint64, at place) {
	x.room--
	for i := x.first(hash); ; i = x.after(i) {
		g := &x.groups[i]
		if free := slotSet(^g.tags & highBits); free != 0 {
			g.tags |= tagOf(hash) << (8 * free.first())
			g.places[free.first()] = at
			return
		}
		g.tags |= overflowed
	}
}

var seed = maphash.MakeSeed()

func hashOf(name string) uint64 { return maphash.String(seed, name) }

func tagOf(hash uint64) uint64 { return hash&0x7f | 0x80 }

// first returns the group at which a search starts. That takes the high bits of the hash.
func (x *index) first(hash uint64) int {
	g, _ := bits.Mul64(hash, uint64(len(x.groups)))
	return int(g)
}

func (x *index) after(g int) int {
	if g+1 == len(x.groups) {
		return 0
	}
	return g + 1
}

// A slotSet has the high bit of byte i set for slot i.
type slotSet uint64

func (s slotSet) first() int    { return bits.TrailingZeros64(uint64(s)) / 8 }
func (s slotSet) rest() slotSet { return s & (s - 1) }

// candidates returns the slots that may hold a name with this hash. None of them is free.
func (g *group) candidates(hash uint64) slotSet {
	differences := g.tags ^ eachSlot*tagOf(hash)
	return slotSet((differences - eachSlot) &^ differences & highBits)
}

// find returns a name's items and its slot in the index, which is nil if the table lacks the name.
func (t *Table[E]) find(name string, hash uint64) ([]E, *place) {
	if len(t.pieces) == 0 {
		return nil, nil
	}
	for i := t.index.first(hash); ; i = t.index.after(i) {
		g := &t.index.groups[i]
		for slots := g.candidates(hash); slots != 0; slots = slots.rest() {
			at := &g.places[slots.first()]
			// Most tables are one piece. The branch lets the processor fetch that while it
			// still waits for the group.
			p := &t.pieces[0]
			if len(t.pieces) > 1 {
				p = &t.pieces[at.piece()]
			}
			if p.name(at.entry()) == name {
				return p.list(at.entry()), at
			}
		}
		if g.tags&overflowed == 0 {
			return nil, nil
		}
	}
}

// indexed returns the table of some pieces, of which a previous table may have had any. If a name
// is repeated, the index has its last place, and the length counts it once.
func indexed[E comparable](pieces []piece[E], previous *Table[E]) (t Table[E], repeats bool) {
	if len(pieces) == 0 {
		return Table[E]{}, false
	}
	entries := 0
	for i := range pieces {
		entries += pieces[i].len()
	}
	t = Table[E]{pieces: pieces, sorted: ascend(pieces), order: new(order)}
	moved, kept := previous.movesTo(pieces)
	known := make([]bool, len(pieces))
	// A table that has shrunk much would keep too large an index.
	if kept > 0 && entries-kept <= previous.index.room && entries >= 2*len(previous.index.groups) {
		t.index = previous.index.renumbered(moved)
		t.length = kept
		for _, number := range moved {
			if number >= 0 {
				known[number] = true
			}
		}
	} else {
		t.index = newIndex(entries)
	}
	for i := range pieces {
		if !known[i] {
			t.indexPiece(i)
		}
	}
	return t, t.length < entries
}

// movesTo returns the number that each of the table's pieces has among others, or -1, and how
// many entries are in those that have one.
func (t *Table[E]) movesTo(others []piece[E]) (moved []int, kept int) {
	if len(t.pieces) == 0 {
		return nil, 0
	}
	numbers := numbered(others)
	moved = make([]int, len(t.pieces))
	for i := range t.pieces {
		moved[i] = -1
		if number, ok := numbers[t.pieces[i].identity()]; ok {
			moved[i] = number
			kept += t.pieces[i].len()
		}
	}
	return moved, kept
}

func (t *Table[E]) indexPiece(number int) {
	p := &t.pieces[number]
	for entry := range p.len() {
		name, at := p.name(entry), placeOf(number, entry)
		hash := hashOf(name)
		if _, other := t.find(name, hash); other != nil {
			*other = max(*other, at)
			continue
		}
		t.index.add(hash, at)
		t.length++
	}
}
