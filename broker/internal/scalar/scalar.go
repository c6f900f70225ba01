// Package scalar evaluates the functions that Pinot's broker evaluates itself:
// those around aggregations, and those whose operands are all literals.
//
// A function that is here has all of its overloads here. Where a result could
// differ from Pinot's, the error is a [query.Unsupported].
package scalar

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
)

// A Function is one overload of a scalar function.
type Function struct {
	// Result is the type of the column that the function makes. If it is Object,
	// each value has a type of its own: see [ObjectCell].
	Result query.Type
	// Call applies the function. It converts args in place, and does not keep them.
	Call func(args []query.Value) (query.Value, error)
}

// Known reports whether the package has a function of this name.
func Known(name string) bool {
	name = canonical(name)
	return catalog()[name] != nil || readsClock(name)
}

// Resolve returns the overload of a function that Pinot takes for arguments of
// these types. The name may be in any case, with or without underscores.
func Resolve(name string, args []query.Type) (Function, error) {
	choose := catalog()[canonical(name)]
	if choose == nil {
		return Function{}, &query.Unsupported{What: "the function " + name}
	}
	if slices.ContainsFunc(args, isCollection) {
		return Function{}, &query.Unsupported{What: "the function " + name + " of an array or a map"}
	}
	o, ok := choose(args)
	if !ok {
		return Function{}, query.Errorf(query.MergeFailed, "function %s takes no arguments of types %v", name, args)
	}
	call := func(args []query.Value) (query.Value, error) {
		v, err := o.call(args)
		if err != nil {
			return query.Value{}, withCode(query.ExecutionFailed, name+": ", err)
		}
		return v, nil
	}
	return Function{Result: o.result, Call: call}, nil
}

// Fold returns the literal that Pinot puts in place of a function of literals.
// It folds nothing if the function is not [Known] or has no such overload.
func Fold(name string, args []query.Value, now time.Time) (v query.Value, folded bool, err error) {
	choose := catalog()[canonical(name)]
	if readsClock(canonical(name)) {
		choose = clockFunction(canonical(name), now)
	}
	if choose == nil {
		return v, false, nil
	}
	types := make([]query.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	o, ok := choose(types)
	if slices.ContainsFunc(types, isCollection) {
		return v, false, &query.Unsupported{What: "the function " + name + " of an array"}
	}
	if !ok {
		return v, false, nil
	}
	v, err = o.call(slices.Clone(args))
	if err != nil {
		return query.Value{}, false, withCode(query.BadSQL, name+": ", err)
	}
	if v.Type() == query.Timestamp { // No literal has that type.
		v = query.LongValue(v.Int())
	}
	return v, true, nil
}

// ObjectCell returns a value as Pinot's reply has it in a column of type Object.
func ObjectCell(v query.Value) query.Value {
	switch v.Type() {
	case query.Timestamp:
		return query.LongValue(v.Int())
	case query.Bytes:
		return query.StringValue(base64.StdEncoding.EncodeToString([]byte(v.Text())))
	case query.BigDecimal:
		return query.TextValue(query.Object, v.Text())
	default:
		return v
	}
}

func canonical(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "_", ""))
}

func isCollection(t query.Type) bool {
	return t.IsArray() || t == query.Map
}

// withCode gives a code to an error that is not yet one of package query's.
func withCode(code query.Code, prefix string, err error) error {
	if unsupported, ok := errors.AsType[*query.Unsupported](err); ok {
		return unsupported
	}
	if coded, ok := errors.AsType[*query.Error](err); ok {
		code = coded.Code
	}
	return query.Errorf(code, "%s%v", prefix, err)
}
