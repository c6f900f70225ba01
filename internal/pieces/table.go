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
	"iter"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/strand/strand/internal/recordjson"
)

// A Table gives each of its names a list of items. It is immutable. The zero Table is empty.
type Table[E comparable] struct {
	pieces []piece[E]
	index  index
	// sorted says that the names ascend from the first piece to the last.
	sorted bool
	length int
	order  *order
}

// A piece is some consecutive entries, and is never empty. Entry i lies between bounds i and
// i+1 in names and in items.
type piece[E comparable] struct {
	nameBounds []uint32
	names      string
	items      []E
	// Partitions mostly have equally many replicas. Then width is that number, and itemBounds is
	// nil, which saves its memory and a lookup's wait for it.
	width      uint32
	sorted     bool
	itemBounds []uint32
	text       recordjson.Digest
	// sharedNames keeps names interned, if they are long enough to be worth it. An ideal state
	// and its view have the same partitions at rest, and then mostly the same pieces of them.
	sharedNames unique.Handle[string]
}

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

func (p *piece[E]) len() int          { return len(p.nameBounds) - 1 }
func (p *piece[E]) name(i int) string { return p.names[p.nameBounds[i]:p.nameBounds[i+1]] }

func (p *piece[E]) list(i int) []E {
	if width := int(p.width); width > 0 {
		return p.items[i*width : (i+1)*width]
	}
	return p.items[p.itemBounds[i]:p.itemBounds[i+1]]
}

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
	items, at := t.find(name, hashOf(name))
	return items, at != nil
}

func (t *Table[E]) locate(name string) (place, bool) {
	if _, at := t.find(name, hashOf(name)); at != nil {
		return *at, true
	}
	return 0, false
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
