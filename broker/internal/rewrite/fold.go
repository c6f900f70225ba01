package rewrite

import (
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// fold puts their values in place of the functions of literals.
func (c *compiler) fold(e *query.Expr) *query.Expr {
	if e.Kind != query.Function || c.err != nil {
		return e
	}
	e = mapArgs(e, c.fold)
	if !allLiteral(e.Args) || neverFolds(e) {
		return e
	}
	args := make([]query.Value, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Value
	}
	if array, ok := arrayOf(e, args); ok {
		return query.Lit(array)
	}
	if !scalar.Known(e.Name) {
		// A server might give another value, and would give the column another name.
		c.fail(unsupported(e))
		return e
	}
	value, folded, err := scalar.Fold(e.Name, args, c.now)
	if err != nil {
		c.fail(err)
	}
	if !folded {
		return e
	}
	return c.expand(e, query.Lit(value))
}

// neverFolds reports whether Pinot leaves a call to the servers, whatever its operands.
func neverFolds(call *query.Expr) bool {
	switch call.Name {
	case "min", "max": // Of two literals, these are scalar functions.
		return len(call.Args) != 2
	case "rand": // With a seed, it is a constant.
		return len(call.Args) == 0
	case "distinct", "filter", in, notIn:
		return true
	}
	return isDirection(call) || query.IsAggregation(call.Name)
}

// arrayOf returns the value of ARRAY[...], if its elements have one type of which
// Pinot has array literals.
func arrayOf(call *query.Expr, elements []query.Value) (query.Value, bool) {
	if call.Name != "arrayvalueconstructor" && call.Name != "array" || len(elements) == 0 {
		return query.Value{}, false
	}
	elementType := elements[0].Type()
	for _, element := range elements {
		if element.Type() != elementType {
			return query.Value{}, false
		}
	}
	ok := isPrimitiveNumber(elementType) || elementType == query.String
	return query.ArrayValue(elementType.Array(), elements), ok
}
