package rewrite

import (
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// The names of the conditions that this package makes or looks into.
const (
	and        = "AND"
	or         = "OR"
	not        = "NOT"
	equals     = "EQUALS"
	notEquals  = "NOT_EQUALS"
	greater    = "GREATER_THAN"
	atLeast    = "GREATER_THAN_OR_EQUAL"
	less       = "LESS_THAN"
	atMost     = "LESS_THAN_OR_EQUAL"
	between    = "BETWEEN"
	inRange    = "RANGE"
	in         = "IN"
	notIn      = "NOT_IN"
	like       = "LIKE"
	regexpLike = "REGEXP_LIKE"
	isNull     = "IS_NULL"
	isNotNull  = "IS_NOT_NULL"
	similar    = "VECTOR_SIMILARITY"
)

// arity returns how many operands a condition takes, and zeros for any other function.
func arity(name string) (least, most int) {
	switch name {
	case and, or:
		return 1, math.MaxInt
	case not, isNull, isNotNull:
		return 1, 1
	case equals, notEquals, greater, atLeast, less, atMost, inRange, "TEXT_CONTAINS":
		return 2, 2
	case like, regexpLike, similar, "TEXT_MATCH", "JSON_MATCH":
		return 2, 3
	case between:
		return 3, 3
	case in, notIn:
		return 2, math.MaxInt
	}
	return 0, 0
}

// isCondition reports whether e is a predicate or a connective, with operands enough.
func isCondition(e *query.Expr) bool {
	least, most := arity(e.Name)
	return least > 0 && len(e.Args) >= least && len(e.Args) <= most
}

func isConnective(e *query.Expr) bool {
	return e.IsCall(and) || e.IsCall(or) || e.IsCall(not)
}

// mirrored returns the comparison that says the same with its sides swapped, or ""
// if name is no comparison.
func mirrored(name string) string {
	switch name {
	case equals, notEquals:
		return name
	case greater:
		return less
	case less:
		return greater
	case atLeast:
		return atMost
	case atMost:
		return atLeast
	}
	return ""
}

func truth(b bool) *query.Expr {
	return query.Lit(query.BoolValue(b))
}

func isTruth(e *query.Expr, b bool) bool {
	return e != nil && e.Value.Same(query.BoolValue(b))
}

// conjoin adds a condition to a clause, which may be nil.
func conjoin(clause, condition *query.Expr) *query.Expr {
	switch {
	case clause == nil:
		return condition
	case clause.IsCall(and):
		return query.Call(and, append(slices.Clip(clause.Args), condition)...)
	}
	return query.Call(and, clause, condition)
}

// condition brings WHERE or HAVING to the form that a server takes: predicates
// whose operands after the first are literals. Only a comparison may still have an
// expression on its right, since what becomes of that depends on types.
func (c *compiler) condition(e *query.Expr) *query.Expr {
	least, _ := arity(e.Name)
	switch {
	case isLiteral(e):
		return e
	case e.Kind == query.Identifier, least == 0:
		return query.Call(equals, e, truth(true))
	case !isCondition(e):
		c.badSQL("%s does not take %d operands", e.Name, len(e.Args))
	case isConnective(e):
		return mapArgs(e, c.condition)
	case mirrored(e.Name) != "":
		if isLiteral(e.Args[0]) && !isLiteral(e.Args[1]) {
			return query.Call(mirrored(e.Name), e.Args[1], e.Args[0])
		}
	case !allLiteral(e.Args[1:]):
		c.badSQL("the operands of %s after the first must be literals", e.Name)
	}
	return e
}
