package pieces

import (
	"cmp"
	"slices"
	"sync"
	"unique"

	"github.com/strand/strand/internal/recordjson"
)

// A Format makes the tables of one type of record.
type Format[E comparable] struct {
	// PieceLen is the most entries in a piece, from 4 to [MaxPiece]. Shorter pieces take more
	// memory, and make scattered changes cheaper.
	PieceLen int

	builders sync.Pool
	empty    Table[E]
}

// A Builder makes one table. Of entries with the same name it keeps the last, as Java does with
// a repeated JSON member.
type Builder[E comparable] struct {
	format *Format[E]
	// previous is the table that some of the pieces are taken from.
	previous *Table[E]
	pieces   []piece[E]

	// The run is the entries that are in no piece yet, in arrays like those of a piece.
	nameBounds []uint32
	itemBounds []uint32
	names      []byte
	items      []E
	// spans has the place of each entry of the run in source, unless that is nil.
	spans  []recordjson.Span
	source *recordjson.Reader
}

// NewBuilder returns a builder with no entries. Previous is an earlier version of the table in
// the same format, or nil.
func (f *Format[E]) NewBuilder(previous *Table[E]) *Builder[E] {
	b, ok := f.builders.Get().(*Builder[E])
	if !ok {
		b = &Builder[E]{format: f, nameBounds: []uint32{0}, itemBounds: []uint32{0}}
	}
	b.previous = cmp.Or(previous, &f.empty)
	return b
}

// Table returns what was added. The builder is not to be used again.
func (b *Builder[E]) Table() Table[E] {
	b.cut()
	t := b.format.table(slices.Clone(b.pieces), b.previous)
	// A builder in the pool must keep no table alive.
	clear(b.pieces)
	b.pieces = b.pieces[:0]
	b.previous = nil
	b.format.builders.Put(b)
	return t
}

// Add adds an entry. It keeps neither argument.
func (b *Builder[E]) Add(name string, items []E) {
	b.names = append(b.names, name...)
	b.items = append(b.items, items...)
	b.endEntry()
}

// About how much memory an entry takes beside its name, and an item.
const (
	entrySize = 16
	ItemSize  = 8
)

// Read adds the members of the object at r, each with the items that appendItems reads from its
// value and accounts for. It takes from the previous table the pieces whose text is the same.
func (b *Builder[E]) Read(r *recordjson.Reader, appendItems func([]E) []E) {
	previous := b.previous
	if len(b.pieces) == 0 && b.runLen() == 0 {
		b.source = r
	} else {
		// The record has a second such object. A digest must not reach across the two, and to
		// end a piece after each would let a text of many tiny objects take too much memory.
		previous = &b.format.empty
	}
	untried := 0 // Each piece is tried once, so no text makes us hash more than the previous one.
	r.Members(func(name []byte) {
		// A run that is too short for a piece goes on into the next, so that pieces do not
		// get ever smaller.
		if run := b.runLen(); run == 0 || run >= b.minPiece() {
			at, had := previous.locate(string(name))
			if had && at.entry() == 0 && at.piece() >= untried {
				untried = at.piece() + 1
				if p := &previous.pieces[at.piece()]; r.SkipKnown(p.text) {
					r.Keep(len(p.names) + p.len()*entrySize + len(p.items)*ItemSize)
					b.cut()
					b.pieces = append(b.pieces, *p)
					return
				}
			}
		}
		if !r.Keep(len(name) + entrySize) {
			return
		}
		start := r.MemberStart()
		b.names = append(b.names, name...)
		b.items = appendItems(b.items)
		b.spans = append(b.spans, recordjson.Span{Start: start, End: r.Offset()})
		b.endEntry()
	})
	if b.source != nil {
		b.cut()
		b.source = nil
	}
}

func (b *Builder[E]) runLen() int { return len(b.nameBounds) - 1 }

// minPiece is the fewest entries in a piece that a later version may take. Only a table's last
// piece can be shorter.
func (b *Builder[E]) minPiece() int { return b.format.PieceLen / 4 }

func (b *Builder[E]) endEntry() {
	b.nameBounds = append(b.nameBounds, uint32(len(b.names)))
	b.itemBounds = append(b.itemBounds, uint32(len(b.items)))
	if b.runLen() == 2*b.format.PieceLen {
		b.cut()
	}
}

// cut makes a piece of the run, or two of equal length if it is too long for one.
func (b *Builder[E]) cut() {
	switch run := b.runLen(); {
	case run > b.format.PieceLen:
		b.pieces = append(b.pieces, b.piece(0, run/2), b.piece(run/2, run))
	case run > 0:
		b.pieces = append(b.pieces, b.piece(0, run))
	}
	b.nameBounds = b.nameBounds[:1]
	b.itemBounds = b.itemBounds[:1]
	b.names = b.names[:0]
	b.items = b.items[:0]
	b.spans = b.spans[:0]
}

// minSharedNames is about ten times what it takes to intern a string, in bytes.
const minSharedNames = 1536

// piece copies some entries of the run into arrays of their own.
func (b *Builder[E]) piece(from, to int) piece[E] {
	p := piece[E]{
		nameBounds: fromZero(b.nameBounds[from : to+1]),
		names:      string(b.names[b.nameBounds[from]:b.nameBounds[to]]),
		items:      append([]E(nil), b.items[b.itemBounds[from]:b.itemBounds[to]]...),
		width:      commonWidth(b.itemBounds[from : to+1]),
		sorted:     true,
	}
	if len(p.names) >= minSharedNames {
		p.sharedNames = unique.Make(p.names)
		p.names = p.sharedNames.Value()
	}
	if p.width == 0 {
		p.itemBounds = fromZero(b.itemBounds[from : to+1])
	}
	for i := 1; i < p.len() && p.sorted; i++ {
		p.sorted = p.name(i-1) < p.name(i)
	}
	if b.source != nil && p.len() >= b.minPiece() {
		p.text = b.source.Digest(recordjson.Span{Start: b.spans[from].Start, End: b.spans[to-1].End})
	}
	return p
}

func fromZero(bounds []uint32) []uint32 {
	shifted := make([]uint32, len(bounds))
	for i, bound := range bounds {
		shifted[i] = bound - bounds[0]
	}
	return shifted
}

// commonWidth returns the distance from each bound to the next, or 0 if that varies.
func commonWidth(bounds []uint32) uint32 {
	width := bounds[1] - bounds[0]
	for i := 2; i < len(bounds); i++ {
		if bounds[i]-bounds[i-1] != width {
			return 0
		}
	}
	return width
}

// Join returns one table with the pieces of many. Of entries with the same name it keeps the last.
func (f *Format[E]) Join(tables []*Table[E]) Table[E] {
	count := 0
	for _, t := range tables {
		count += len(t.pieces)
	}
	pieces := make([]piece[E], 0, count)
	for _, t := range tables {
		pieces = append(pieces, t.pieces...)
	}
	return f.table(pieces, &f.empty)
}

// table indexes some pieces. If they repeat a name, which no writer is known to do, it makes
// new ones that do not.
func (f *Format[E]) table(pieces []piece[E], previous *Table[E]) Table[E] {
	t, repeats := indexed(pieces, previous)
	if !repeats {
		return t
	}
	b := f.NewBuilder(nil)
	for at := range t.places {
		if last, _ := t.locate(t.name(at)); at == last {
			b.Add(t.name(at), t.list(at))
		}
	}
	return b.Table()
}
