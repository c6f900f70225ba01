package rewrite

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// where returns the filter that servers are sent, or nil if every row passes.
func (b *binder) where(e *query.Expr) *query.Expr {
	if e == nil {
		return nil
	}
	e = b.simplify(e, false)
	if isTruth(e, true) {
		return nil
	}
	if b.nullHandling {
		return lowerNegations(e, false)
	}
	return e
}

// simplify rewrites a condition. Negated says that it lies under an odd number of NOTs.
//
// A condition on a null is neither true nor false, and such a row must not pass,
// with or without NOT. So a rewrite may make it false where it is not negated, and
// true where it is.
func (b *binder) simplify(e *query.Expr, negated bool) *query.Expr {
	switch {
	case isNullLiteral(e):
		return truth(negated)
	case isLiteral(e):
		return e
	case e.Name == and, e.Name == or:
		return b.junction(e, negated)
	case e.Name != not:
		return b.predicate(e, negated)
	}
	operand := b.simplify(e.Args[0], !negated)
	if operand.Value.Type() == query.Boolean {
		return truth(!operand.Value.Bool())
	}
	return query.Call(not, operand)
}

// junction flattens an AND or an OR, drops its constants and merges its predicates.
func (b *binder) junction(e *query.Expr, negated bool) *query.Expr {
	deciding := e.Name == or // The value of one operand that settles the whole.
	operands := make([]*query.Expr, 0, len(e.Args))
	for _, arg := range e.Args {
		operand := b.simplify(arg, negated)
		switch {
		case isTruth(operand, deciding):
			return operand
		case isTruth(operand, !deciding):
		case operand.IsCall(e.Name):
			operands = append(operands, operand.Args...)
		default:
			operands = append(operands, operand)
		}
	}
	if e.Name == or {
		operands = mergeEqualities(operands)
	} else {
		operands = b.mergeRanges(operands)
	}
	switch len(operands) {
	case 0:
		return truth(!deciding)
	case 1:
		return operands[0]
	}
	return query.Call(e.Name, operands...)
}

// settled returns the condition for a predicate that has the same outcome for all
// values of its operand.
func (b *binder) settled(outcome bool, operand *query.Expr, negated bool) *query.Expr {
	switch {
	case !b.nullHandling, outcome == negated:
		return truth(outcome)
	case outcome:
		return query.Call(isNotNull, operand)
	}
	return query.Call(isNull, operand)
}

// mergeEqualities turns x = 1 OR x = 2 into x IN (1, 2), which a server tests at once.
func mergeEqualities(alternatives []*query.Expr) []*query.Expr {
	merged := make([]*query.Expr, 0, len(alternatives))
	var operands query.ExprList
	var lists []*query.Expr // By the number of their operand. Each is a copy of ours.
	for _, e := range alternatives {
		if !e.IsCall(equals) && !e.IsCall(in) {
			merged = append(merged, e)
			continue
		}
		number, added := operands.Add(e.Args[0])
		if added {
			lists = append(lists, query.Call(e.Name, slices.Clip(e.Args)...))
			merged = append(merged, lists[number])
			continue
		}
		lists[number].Name = in
		lists[number].Args = append(lists[number].Args, e.Args[1:]...)
	}
	return merged
}

// mergeRanges turns the ranges on a numeric column into one, which a server finds
// in one pass. A multi-value column may meet each range with another value, so its
// ranges stay apart.
func (b *binder) mergeRanges(conditions []*query.Expr) []*query.Expr {
	type common struct {
		span
		place int
	}
	merged := make([]*query.Expr, 0, len(conditions))
	byColumn := map[string]common{}
	for _, e := range conditions {
		s, ok := b.numericSpan(e)
		if !ok {
			merged = append(merged, e)
			continue
		}
		column := e.Args[0]
		earlier, seen := byColumn[column.Name]
		if !seen {
			byColumn[column.Name] = common{s, len(merged)}
			merged = append(merged, e)
			continue
		}
		earlier.span = earlier.intersect(s)
		byColumn[column.Name] = earlier
		merged[earlier.place] = earlier.predicate(column)
	}
	return merged
}

// numericSpan reads a range on a single-value column of numbers or timestamps.
func (b *binder) numericSpan(e *query.Expr) (span, bool) {
	s, ok := spanOf(e)
	if !ok {
		return span{}, false
	}
	t := b.columns.columnType(e.Args[0])
	if !isWhole(t) && !t.IsFloating() {
		return span{}, false
	}
	return s.stored(t)
}
