package rewrite

import "github.com/strand/strand/broker/internal/query"

// lowerNegations moves each NOT down to the predicates, and has it pass no null. A
// server's own NOT forgets nulls if its predicate matches nothing in a segment, or
// lies under a further connective.
func lowerNegations(e *query.Expr, negated bool) *query.Expr {
	switch {
	case e.IsCall(not) && isCondition(e):
		return lowerNegations(e.Args[0], !negated)
	case isConnective(e):
		e = mapArgs(e, func(arg *query.Expr) *query.Expr { return lowerNegations(arg, negated) })
	}
	if !negated {
		return e
	}
	if !isCondition(e) { // Within FILTER, any BOOLEAN may stand for itself.
		return negation(e, e)
	}
	switch e.Name {
	case and:
		return renamed(e, or)
	case or:
		return renamed(e, and)
	case isNull:
		return renamed(e, isNotNull)
	case isNotNull:
		return renamed(e, isNull)
	case equals, notEquals, greater, atLeast, less, atMost, between, inRange, in, notIn, like, regexpLike:
		return negation(e, e.Args[0])
	}
	return query.Call(not, e)
}

// negation returns the opposite of a condition that is null where its operand is.
func negation(condition, operand *query.Expr) *query.Expr {
	if isLiteral(operand) {
		return query.Call(not, condition)
	}
	return query.Call(and, query.Call(isNotNull, operand), query.Call(not, condition))
}

// GuardFilters returns a query in which no NOT within an aggregation's FILTER passes
// a null. That changes the names of columns, so it is only for what servers are sent.
func GuardFilters(q *query.Query) *query.Query {
	if !q.NullHandling() {
		return q
	}
	var guard step
	guard = func(e *query.Expr) *query.Expr {
		if !e.IsCall("filter") || len(e.Args) != 2 {
			return mapArgs(e, guard)
		}
		return query.Call(e.Name, e.Args[0], lowerNegations(e.Args[1], false))
	}
	guarded := *q
	mapResults(&guarded, guard)
	return &guarded
}

// protectNegations writes NOT p as NOT p AND NOT p if an aggregation has a FILTER. A
// server then reads the rows of WHERE several times. It keeps those of an AND in a
// bitmap, but starts a NOT again from where it stopped, and so passes rows that it
// should not. Any NOT may be all that is left of WHERE in some segment.
func protectNegations(q *query.Query) {
	if q.Where == nil || !calls(q.All(), "filter") {
		return
	}
	var protect step
	protect = func(e *query.Expr) *query.Expr {
		switch {
		case e.IsCall(not) && !calls(e.All(), "rand"):
			return query.Call(and, e, e)
		case e.IsCall(and), e.IsCall(or):
			return mapArgs(e, protect)
		}
		return e
	}
	q.Where = protect(q.Where)
}
