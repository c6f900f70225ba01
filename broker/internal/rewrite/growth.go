package rewrite

import "github.com/strand/strand/broker/internal/query"

// maxGrowth is how many bytes [Compile] or [Bind] may add to a query. A few words
// can stand for much: an alias, a position, a star, or a function such as repeat.
const maxGrowth = 8 << 20

// nodeSize is about what an expression takes on the wire, without its text.
const nodeSize = 16

// A progress is what a series of steps has come to. A step that fails records
// that here, and leaves its expression as it is.
type progress struct {
	grown int
	err   error
}

// fail keeps the first error.
func (p *progress) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *progress) badSQL(format string, args ...any) {
	if p.err == nil {
		p.err = query.Errorf(query.BadSQL, format, args...)
	}
}

// expand returns replacement if the query has room for it, and else e.
func (p *progress) expand(e, replacement *query.Expr) *query.Expr {
	if !p.makeRoom(replacement) {
		return e
	}
	return replacement
}

func (p *progress) makeRoom(additions ...*query.Expr) bool {
	if p.err != nil {
		return false
	}
	for _, e := range additions {
		p.grown += sizeOf(e)
	}
	if p.grown > maxGrowth {
		p.badSQL("the query grows by more than %d MiB when its aliases, stars and constants are written out",
			maxGrowth>>20)
	}
	return p.err == nil
}

func sizeOf(e *query.Expr) int {
	size := nodeSize + len(e.Name) + len(e.Value.Text())
	for _, element := range e.Value.Elements() {
		size += nodeSize + len(element.Text())
	}
	for _, arg := range e.Args {
		size += sizeOf(arg)
	}
	return size
}
