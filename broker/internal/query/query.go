// Package query has the values that the parts of a broker hand to each other:
// a query as a tree, the types and values of cells, a table of results, and
// Pinot's errors.
package query

import (
	"iter"
	"strings"
)

// A Query is Pinot's PinotQuery: one SELECT on one table. Queries share their
// expressions and lists, so a step that changes one copies what it changes.
type Query struct {
	// Table is empty for a query of literals alone.
	Table   string
	Select  []*Expr
	Where   *Expr
	GroupBy []*Expr
	OrderBy []*Expr
	Having  *Expr
	Limit   int
	Offset  int
	// HasLimit is false if Limit is only a default, which a cluster may replace.
	HasLimit bool
	// Options has those that Pinot knows under the names that it gives them.
	Options map[string]string
	// Overrides are hints to a server that a column holds an expression's value.
	Overrides []Override
}

// An Override lets a server read With in place of computing Expr.
type Override struct {
	Expr, With *Expr
}

// NullHandling reports whether the query tells nulls from default values.
func (q *Query) NullHandling() bool {
	return strings.EqualFold(q.Options["enableNullHandling"], "true")
}

// All yields every expression of every clause, each before its operands.
func (q *Query) All() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		for _, clause := range [][]*Expr{q.Select, {q.Where}, q.GroupBy, {q.Having}, q.OrderBy} {
			for _, e := range clause {
				if !e.walk(yield) {
					return
				}
			}
		}
	}
}
