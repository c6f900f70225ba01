package pieces

import (
	"hash/maphash"
	"math/bits"
)

// An index is a hash table of the places of names, since a binary search misses the
// processor's cache at every step. A name lies in the group that its hash gives, or if that was
// full, in the next one with room.
type index []group

// A group's slots are filled from the first. Byte i of tags is 0 while slot i is free, and then
// has its high bit and seven bits of the name's hash. So one subtraction finds the slots worth
// looking at, and leaves the processor no branches to guess. Six slots make 32 bytes, so that
// a group lies within one line of the cache.
type group struct {
	tags   uint64
	places [6]place
}

const (
	eachByte = 0x010101010101 // A 1 for each slot.
	highBits = eachByte * 0x80
)

// newIndex leaves a quarter of the slots free, so that few groups are full, and never all.
func newIndex(names int) index { return make(index, names*2/9+1) }

var seed = maphash.MakeSeed()

func hashOf(name string) uint64 { return maphash.String(seed, name) }

// first returns the group at which a search starts. That takes the high bits of the hash.
func (x index) first(hash uint64) int {
	g, _ := bits.Mul64(hash, uint64(len(x)))
	return int(g)
}

func (x index) after(g int) int {
	if g+1 == len(x) {
		return 0
	}
	return g + 1
}

func tagOf(hash uint64) uint64 { return hash&0x7f | 0x80 }

// A slotSet has the high bit of byte i set for slot i.
type slotSet uint64

func (s slotSet) first() int    { return bits.TrailingZeros64(uint64(s)) / 8 }
func (s slotSet) rest() slotSet { return s & (s - 1) }

// candidates returns the slots that may hold a name with this hash. None of them is free.
func (g *group) candidates(hash uint64) slotSet {
	differences := g.tags ^ eachByte*tagOf(hash)
	return slotSet((differences - eachByte) &^ differences & highBits)
}

func (g *group) free() slotSet { return slotSet(^g.tags & highBits) }

// Get returns a name's items, which are not to be changed.
func (t *Table[E]) Get(name string) ([]E, bool) {
	items, _, ok := t.find(name)
	return items, ok
}

func (t *Table[E]) find(name string) ([]E, place, bool) {
	if len(t.pieces) == 0 {
		return nil, 0, false
	}
	hash := hashOf(name)
	for i := t.index.first(hash); ; i = t.index.after(i) {
		g := &t.index[i]
		for slots := g.candidates(hash); slots != 0; slots = slots.rest() {
			at := g.places[slots.first()]
			// Most tables are one piece. The branch lets the processor fetch that while it
			// still waits for the group.
			p := &t.pieces[0]
			if len(t.pieces) > 1 {
				p = &t.pieces[at.piece()]
			}
			if p.name(at.entry()) == name {
				return p.list(at.entry()), at, true
			}
		}
		if g.free() != 0 {
			return nil, 0, false
		}
	}
}

// insert gives a name its place in a table that is being made, and reports whether it is new.
func (t *Table[E]) insert(name string, at place) bool {
	hash := hashOf(name)
	for i := t.index.first(hash); ; i = t.index.after(i) {
		g := &t.index[i]
		for slots := g.candidates(hash); slots != 0; slots = slots.rest() {
			if t.name(g.places[slots.first()]) == name {
				g.places[slots.first()] = at
				return false
			}
		}
		if free := g.free(); free != 0 {
			g.tags |= tagOf(hash) << (8 * free.first())
			g.places[free.first()] = at
			return true
		}
	}
}
