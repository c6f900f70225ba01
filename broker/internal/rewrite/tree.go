package rewrite

import (
	"iter"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// A step returns what takes an expression's place, which may be the expression itself.
type step func(*query.Expr) *query.Expr

// mapList applies a step to each expression. It copies the list only if one changes.
func mapList(list []*query.Expr, apply step) (mapped []*query.Expr, changed bool) {
	mapped = list
	for i, e := range list {
		replacement := apply(e)
		if replacement == e {
			continue
		}
		if !changed {
			mapped = slices.Clone(list)
			changed = true
		}
		mapped[i] = replacement
	}
	return mapped, changed
}

// mapArgs applies a step to each operand of e. An alias is no operand.
func mapArgs(e *query.Expr, apply step) *query.Expr {
	operands := e.Args
	if e.IsAliased() {
		operands = operands[:1:1]
	}
	mapped, changed := mapList(operands, apply)
	if !changed {
		return e
	}
	return query.Call(e.Name, append(mapped, e.Args[len(operands):]...)...)
}

// mapClause applies a step to WHERE or HAVING, if the query has it.
func mapClause(e *query.Expr, apply step) *query.Expr {
	if e == nil {
		return nil
	}
	return apply(e)
}

// mapResults applies a step to the clauses that can hold aggregations.
func mapResults(q *query.Query, apply step) {
	q.Select, _ = mapList(q.Select, apply)
	q.Having = mapClause(q.Having, apply)
	q.OrderBy, _ = mapList(q.OrderBy, apply)
}

// mapQuery applies a step to every clause.
func mapQuery(q *query.Query, apply step) {
	mapResults(q, apply)
	q.Where = mapClause(q.Where, apply)
	q.GroupBy, _ = mapList(q.GroupBy, apply)
}

func renamed(call *query.Expr, name string) *query.Expr {
	return query.Call(name, call.Args...)
}

// calls reports whether a function is among the expressions.
func calls(all iter.Seq[*query.Expr], name string) bool {
	for e := range all {
		if e.IsCall(name) {
			return true
		}
	}
	return false
}

func isLiteral(e *query.Expr) bool {
	return e.Kind == query.Literal
}

func allLiteral(list []*query.Expr) bool {
	return !slices.ContainsFunc(list, func(e *query.Expr) bool { return !isLiteral(e) })
}

func intLiteral(n int32) *query.Expr {
	return query.Lit(query.IntValue(n))
}

// textOf returns the text of a STRING literal, and "" for anything else.
func textOf(e *query.Expr) string {
	if e.Value.Type() != query.String {
		return ""
	}
	return e.Value.Text()
}

func withoutAlias(e *query.Expr) *query.Expr {
	if e.IsAliased() {
		return e.Args[0]
	}
	return e
}

// isDirection reports whether e says how ORDER BY sorts its operand.
func isDirection(e *query.Expr) bool {
	switch e.Name {
	case "asc", "desc", "nullsfirst", "nullslast":
		return len(e.Args) == 1
	}
	return false
}

// sortKey returns what a term of ORDER BY sorts by.
func sortKey(term *query.Expr) *query.Expr {
	for isDirection(term) {
		term = term.Args[0]
	}
	return term
}

// withSortKey returns a term of ORDER BY that sorts another key in the same direction.
func withSortKey(term, key *query.Expr) *query.Expr {
	if !isDirection(term) {
		return key
	}
	return query.Call(term.Name, withSortKey(term.Args[0], key))
}
