package reduce

import (
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// The clauses of a query, without the functions that its tree wraps them in.
type clauses struct {
	outputs      []output
	distinct     bool
	groupBy      []*query.Expr
	having       *query.Expr
	order        []term
	page         page
	nullHandling bool
	whole        *query.Query
}

func readClauses(q *query.Query) clauses {
	c := clauses{
		groupBy:      q.GroupBy,
		having:       q.Having,
		page:         page{offset: max(q.Offset, 0), limit: max(q.Limit, 0)},
		nullHandling: q.NullHandling(),
		whole:        q,
	}
	selected := q.Select
	if len(selected) == 1 && selected[0].IsCall("distinct") {
		c.distinct, selected = true, selected[0].Args
	}
	c.outputs = make([]output, len(selected))
	for i, e := range selected {
		c.outputs[i] = readOutput(e)
	}
	// Servers drop a term that repeats an earlier one, and its column with it.
	var sorted query.ExprList
	for _, e := range q.OrderBy {
		t := readTerm(e)
		if _, added := sorted.Add(t.expr); added {
			c.order = append(c.order, t)
		}
	}
	return c
}

// makesGroups reports whether a row of the answer may stand for many.
func (c clauses) makesGroups() bool {
	return c.distinct || len(c.groupBy) > 0 || c.having != nil || c.selectsAggregation() ||
		slices.ContainsFunc(c.order, func(t term) bool { return t.expr.Aggregates() })
}

func (c clauses) selectsAggregation() bool {
	return slices.ContainsFunc(c.whole.Select, (*query.Expr).Aggregates)
}

// An output is an item of the select list.
type output struct {
	expr *query.Expr
	// alias is nil if there is none.
	alias *query.Expr
}

func readOutput(e *query.Expr) output {
	if e.IsAliased() {
		return output{expr: e.Args[0], alias: e.Args[1]}
	}
	return output{expr: e}
}

func (o output) isStar() bool {
	return o.expr.IsStar()
}

// name returns the alias, or else the label.
func (o output) name(label string) string {
	if o.alias != nil {
		return o.alias.Name
	}
	return label
}

// A term is an item of ORDER BY.
type term struct {
	expr *query.Expr
	direction
}

// A direction says how a term sorts. The zero value is that of a plain ASC.
type direction struct {
	descending bool
	nullsFirst bool
}

func readTerm(e *query.Expr) term {
	first, last := e.IsCall("nullsfirst"), e.IsCall("nullslast")
	if first || last {
		e = e.Args[0]
	}
	descending := e.IsCall("desc")
	if descending || e.IsCall("asc") {
		e = e.Args[0]
	}
	// Unless the query says otherwise, null is greater than every value.
	return term{expr: e, direction: direction{descending: descending, nullsFirst: first || descending && !last}}
}

// orderBy is the inverse of [readTerm], for each of the terms.
func orderBy(terms []term) []*query.Expr {
	list := make([]*query.Expr, len(terms))
	for i, t := range terms {
		switch t.direction {
		case direction{}:
			list[i] = query.Call("asc", t.expr)
		case direction{nullsFirst: true}:
			list[i] = query.Call("nullsfirst", query.Call("asc", t.expr))
		case direction{descending: true}:
			list[i] = query.Call("nullslast", query.Call("desc", t.expr))
		default:
			list[i] = query.Call("desc", t.expr)
		}
	}
	return list
}

// A page is the rows that OFFSET and LIMIT leave.
type page struct {
	offset, limit int
}

// depth returns how many rows it takes to fill the page. A server is asked for
// those with no offset, since it would overflow in adding the two itself.
func (p page) depth() int {
	if p.limit == 0 {
		return 0
	}
	return int(min(int64(p.offset)+int64(p.limit), math.MaxInt32))
}

// cut returns the page of a list of rows.
func (p page) cut(rows []int32) []int32 {
	rows = rows[min(p.offset, len(rows)):]
	return rows[:min(p.limit, len(rows))]
}
