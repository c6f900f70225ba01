package rewrite

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// predicate rewrites one predicate of WHERE.
func (b *binder) predicate(e *query.Expr, negated bool) *query.Expr {
	if comparesWithItself(e) {
		return b.settled(e.Name == equals, e.Args[0], negated)
	}
	e = b.withLiteralOnRight(e)
	if column, s, ok := b.unconvertedTime(e); ok {
		return b.rangePredicate(column, s, negated)
	}
	if s, ok := spanOf(e); ok {
		return b.rangePredicate(e.Args[0], s, negated)
	}
	if e.Name == in && allEqual(e.Args[1:]) {
		e = query.Call(equals, e.Args[:2]...)
	}
	switch e.Name {
	case equals, notEquals:
		operand := e.Args[0]
		value, side := nearest(e.Args[1].Value, b.columns.typeOf(operand))
		if side != 0 {
			return b.settled(e.Name == notEquals, operand, negated)
		}
		return b.withStoredLiterals(query.Call(e.Name, operand, query.Lit(value)))
	case in, notIn:
		return b.withStoredLiterals(e)
	}
	return e
}

func allEqual(list []*query.Expr) bool {
	differs := func(e *query.Expr) bool { return !e.Equal(list[0]) }
	return !slices.ContainsFunc(list, differs)
}

// comparesWithItself finds x = x and x <> x, which tools write for true and false.
func comparesWithItself(e *query.Expr) bool {
	if e.Name != equals && e.Name != notEquals || isLiteral(e.Args[0]) {
		return false
	}
	return e.Args[0].Equal(e.Args[1]) && !calls(e.All(), "rand")
}

// withStoredLiterals writes a predicate's literals as its column stores them. A
// server prunes partitions by a literal's text, so it would look for '007' in
// another one than holds 7.
func (b *binder) withStoredLiterals(e *query.Expr) *query.Expr {
	t := b.columns.columnType(e.Args[0])
	return mapArgs(e, func(arg *query.Expr) *query.Expr {
		value, ok := stored(arg.Value, t)
		if !ok || value.Same(arg.Value) {
			return arg
		}
		return query.Lit(value)
	})
}

// rangePredicate returns the condition that an operand lies within a span.
func (b *binder) rangePredicate(operand *query.Expr, s span, negated bool) *query.Expr {
	if s.endsAtStar() && b.resultType(operand) == query.String {
		return textRange(operand, s)
	}
	s, possible := s.fit(b.columns.typeOf(operand))
	if !possible || s.isEverything() {
		return b.settled(possible, operand, negated)
	}
	// A server would read a time that has no zone in its own, and not in UTC.
	if b.columns.columnType(operand) == query.Timestamp {
		if inMillis, ok := s.stored(query.Timestamp); ok {
			s = inMillis
		}
	}
	return s.predicate(operand)
}

// textRange compares through strcmp, since a server takes a bound of '*' for none.
func textRange(operand *query.Expr, s span) (condition *query.Expr) {
	for _, half := range []span{{from: s.from}, {to: s.to}} {
		if half.isEverything() {
			continue
		}
		condition = conjoin(condition, againstZero(half.predicate(operand), "strcmp"))
	}
	return condition
}
