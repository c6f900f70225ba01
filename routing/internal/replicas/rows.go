package replicas

// Rows are a table's candidates in another order, laid out so that looking one
// up touches a single cache line: a row is a count and then the candidates. A
// lookup by key is bound by cache misses, and this spares it two of them.
type Rows struct {
	table *Table
	order []int32
	cells []Candidate
}

const rowWidth = 4 // Room for the usual three replicas.

// Rows returns the candidates of the segments, in the order given.
func (t *Table) Rows(order []int32) Rows {
	r := Rows{table: t, order: order, cells: make([]Candidate, rowWidth*len(order))}
	for i, id := range order {
		row := r.cells[i*rowWidth:][:rowWidth]
		row[0] = Candidate(len(t.Candidates(id)))
		copy(row[1:], t.Candidates(id))
	}
	return r
}

// At returns the candidates of row i. Those too many for a row come from the table.
func (r *Rows) At(i int) []Candidate {
	row := r.cells[i*rowWidth:][:rowWidth]
	if row[0] >= rowWidth {
		return r.table.Candidates(r.order[i])
	}
	return row[1 : 1+row[0]]
}
