// Package pieces holds the partitions of a large record, so that its versions share memory and
// a new version costs little more than what changed.
//
// A [Table] is a list of immutable pieces, each a few flat arrays with some dozens of
// partitions, and one hash index over them. The pieces follow the order of the record's text,
// which need not be sorted: Java appends to a current state, and buckets go by number. Each
// piece has the digest of the text that it was read from. Where the next version has the same
// text, it takes the piece and reads nothing. No table points to another, so a version keeps
// alive only the pieces that it uses.
package pieces

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/strand/strand/internal/recordjson"
)

// A Table gives each of its names a list of items. It is immutable. The zero Table is empty.
type Table[E comparable] struct {
	pieces []piece[E]
	// index is a hash table of the names, since a binary search misses the processor's cache
	// at every step. A name lies in the slot that its hash gives, or else in the next free one.
	// A free slot is 0. In any other the bits of placeMask are the name's place plus one, and
	// the rest are from the hash, which spares comparing most names.
	index     []uint32
	placeMask uint32

	// sorted says that the names ascend from the first piece to the last.
	sorted bool
	length int
	order  *order
}

// A piece is some consecutive entries, and is never empty. Entry i lies between bounds i and
// i+1 in names and items.
type piece[E comparable] struct {
	bounds []bound
	names  string
	items  []E
	sorted bool
	text   recordjson.Digest
}

type bound struct{ name, item uint32 }

// A place is where an entry lies: its piece's number, followed by its own within that.
type place uint32

const (
	entryBits = 7
	// MaxPiece is the most entries that a piece can have.
	MaxPiece = 1 << entryBits
)

func placeOf(piece, entry int) place { return place(piece<<entryBits | entry) }
func (p place) piece() int           { return int(p >> entryBits) }
func (p place) entry() int           { return int(p % MaxPiece) }

// An order is a table's places, sorted by name once somebody asks.
type order struct {
	once   sync.Once
	places []place
}

func (p *piece[E]) len() int          { return len(p.bounds) - 1 }
func (p *piece[E]) name(i int) string { return p.names[p.bounds[i].name:p.bounds[i+1].name] }
func (p *piece[E]) list(i int) []E    { return p.items[p.bounds[i].item:p.bounds[i+1].item] }

func (t *Table[E]) name(at place) string { return t.pieces[at.piece()].name(at.entry()) }
func (t *Table[E]) list(at place) []E    { return t.pieces[at.piece()].list(at.entry()) }

// Len returns the number of names.
func (t *Table[E]) Len() int { return t.length }

// Items returns the number of items in all lists.
func (t *Table[E]) Items() int {
	count := 0
	for i := range t.pieces {
		count += len(t.pieces[i].items)
	}
	return count
}

// Get returns a name's items, which are not to be changed.
func (t *Table[E]) Get(name string) ([]E, bool) {
	p, at := t.find(name)
	if p == nil {
		return nil, false
	}
	return p.list(at.entry()), true
}

var seed = maphash.MakeSeed()

// probe returns the slot at which the search for a name starts, and the bits that its slot has
// beside its place.
func (t *Table[E]) probe(name string) (slot, tag uint32) {
	hash := maphash.String(seed, name)
	return uint32(hash>>32) & uint32(len(t.index)-1), uint32(hash) &^ t.placeMask
}

// find returns a name's piece and place. The piece is nil if the table lacks the name.
func (t *Table[E]) find(name string) (*piece[E], place) {
	if t.length == 0 {
		return nil, 0
	}
	slot, tag := t.probe(name)
	for ; t.index[slot] != 0; slot = (slot + 1) & uint32(len(t.index)-1) {
		if t.index[slot]&^t.placeMask != tag {
			continue
		}
		at := place(t.index[slot]&t.placeMask - 1)
		// Most tables are one piece. The branch lets the processor fetch that while it
		// still waits for the slot.
		p := &t.pieces[0]
		if len(t.pieces) > 1 {
			p = &t.pieces[at.piece()]
		}
		if p.name(at.entry()) == name {
			return p, at
		}
	}
	return nil, 0
}

// indexed returns the table of some pieces. If a name is repeated, the index has its last
// place, and the length counts it once.
func indexed[E comparable](pieces []piece[E]) (t Table[E], repeats bool) {
	if len(pieces) == 0 {
		return Table[E]{}, false
	}
	entries := 0
	for i := range pieces {
		entries += pieces[i].len()
	}
	t = Table[E]{
		pieces: pieces,
		// At most four fifths full, so that every search soon ends at a free slot.
		index:     make([]uint32, 1<<bits.Len(uint(entries+entries/4))),
		placeMask: 1<<bits.Len(uint(len(pieces)*MaxPiece)) - 1,
		sorted:    ascend(pieces),
		order:     new(order),
	}
	for i := range pieces {
		p := &pieces[i]
		for entry := range p.len() {
			t.insert(p.name(entry), placeOf(i, entry))
		}
	}
	return t, t.length < entries
}

func (t *Table[E]) insert(name string, at place) {
	slot, tag := t.probe(name)
	for ; t.index[slot] != 0; slot = (slot + 1) & uint32(len(t.index)-1) {
		if t.index[slot]&^t.placeMask == tag && t.name(place(t.index[slot]&t.placeMask-1)) == name {
			break
		}
	}
	if t.index[slot] == 0 {
		t.length++
	}
	t.index[slot] = tag | uint32(at+1)
}

func ascend[E comparable](pieces []piece[E]) bool {
	for i := range pieces {
		if !pieces[i].sorted {
			return false
		}
		if i > 0 && pieces[i-1].name(pieces[i-1].len()-1) >= pieces[i].name(0) {
			return false
		}
	}
	return true
}

// places yields the place of each entry, in the order of the pieces.
func (t *Table[E]) places(yield func(place) bool) {
	for i := range t.pieces {
		for entry := range t.pieces[i].len() {
			if !yield(placeOf(i, entry)) {
				return
			}
		}
	}
}

func (t *Table[E]) sortedPlaces() []place {
	t.order.once.Do(func() {
		t.order.places = slices.AppendSeq(make([]place, 0, t.length), t.places)
		if !t.sorted {
			slices.SortFunc(t.order.places, func(a, b place) int { return strings.Compare(t.name(a), t.name(b)) })
		}
	})
	return t.order.places
}

// At returns entry i in the order of the names. The first call sorts the table.
func (t *Table[E]) At(i int) (string, []E) {
	at := t.sortedPlaces()[i]
	return t.name(at), t.list(at)
}

// All yields the entries in the order of their names.
func (t *Table[E]) All() iter.Seq2[string, []E] {
	return func(yield func(string, []E) bool) {
		if !t.sorted {
			for i := range t.length {
				if !yield(t.At(i)) {
					return
				}
			}
			return
		}
		for i := range t.pieces {
			p := &t.pieces[i]
			for entry := range p.len() {
				if !yield(p.name(entry), p.list(entry)) {
					return
				}
			}
		}
	}
}
