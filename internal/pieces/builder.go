package pieces

import (
	"cmp"
	"slices"
	"sync"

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
	bounds []bound
	names  []byte
	items  []E
	// spans has the place of each entry of the run in source, unless that is nil.
	spans  []recordjson.Span
	source *recordjson.Reader
}

// NewBuilder returns a builder with no entries. Previous is an earlier version of the table in
// the same format, or nil.
func (f *Format[E]) NewBuilder(previous *Table[E]) *Builder[E] {
	b, ok := f.builders.Get().(*Builder[E])
	if !ok {
		b = &Builder[E]{format: f, bounds: []bound{{}}}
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

// Read adds the members of the object at r, each with the items that appendItems reads from its
// value. It takes from the previous table the pieces whose text is the same.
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
					b.cut()
					b.pieces = append(b.pieces, *p)
					return
				}
			}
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

func (b *Builder[E]) runLen() int { return len(b.bounds) - 1 }

// minPiece is the fewest entries in a piece that a later version may take. Only a table's last
// piece can be shorter.
func (b *Builder[E]) minPiece() int { return b.format.PieceLen / 4 }

func (b *Builder[E]) endEntry() {
	b.bounds = append(b.bounds, bound{name: uint32(len(b.names)), item: uint32(len(b.items))})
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
	b.bounds = b.bounds[:1]
	b.names = b.names[:0]
	b.items = b.items[:0]
	b.spans = b.spans[:0]
}

// piece copies some entries of the run into arrays of their own.
func (b *Builder[E]) piece(from, to int) piece[E] {
	start, end := b.bounds[from], b.bounds[to]
	p := piece[E]{
		bounds: make([]bound, to-from+1),
		names:  string(b.names[start.name:end.name]),
		items:  append([]E(nil), b.items[start.item:end.item]...),
		sorted: true,
	}
	for i, own := range b.bounds[from : to+1] {
		p.bounds[i] = bound{name: own.name - start.name, item: own.item - start.item}
	}
	p.width = p.bounds[1].item
	for i := 1; i < p.len(); i++ {
		p.sorted = p.sorted && p.name(i-1) < p.name(i)
		if p.bounds[i+1].item-p.bounds[i].item != p.width {
			p.width = 0
		}
	}
	if b.source != nil && p.len() >= b.minPiece() {
		p.text = b.source.Digest(recordjson.Span{Start: b.spans[from].Start, End: b.spans[to-1].End})
	}
	return p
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
