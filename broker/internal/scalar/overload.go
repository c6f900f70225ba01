package scalar

import (
	"slices"
	"strings"
	"sync"

	"github.com/strand/strand/broker/internal/query"
)

// A body computes a function of arguments that have its parameters' types.
type body func(args []query.Value) (query.Value, error)

// An overload is one signature of a function.
type overload struct {
	result query.Type
	// params are what the arguments are converted to. Object takes any value as it is.
	params []query.Type
	// takesNull lets null through to the body. Otherwise a null argument makes a null result.
	takesNull bool
	body      body
}

func (o overload) call(args []query.Value) (query.Value, error) {
	for i, param := range o.params {
		if args[i].Type() == param {
			continue
		}
		converted, err := convert(args[i], param)
		if err != nil {
			return query.Value{}, err
		}
		args[i] = converted
	}
	if !o.takesNull && slices.ContainsFunc(args, query.Value.IsNull) {
		return query.Value{}, nil
	}
	return o.body(args)
}

// A chooser picks a function's overload for arguments of some types.
type chooser func(args []query.Type) (overload, bool)

// byCount chooses by the number of arguments alone, as most functions do.
func byCount(overloads ...overload) chooser {
	return func(args []query.Type) (overload, bool) {
		for _, o := range overloads {
			if len(o.params) == len(args) {
				return o, true
			}
		}
		return overload{}, false
	}
}

// functions holds choosers by canonical name.
type functions map[string]chooser

var catalog = sync.OnceValue(func() functions {
	f := functions{}
	f.addArithmetic()
	f.addRounding()
	f.addComparisons()
	f.addLogic()
	f.addStrings()
	f.addEpochs()
	f.addCalendar()
	f.addTimeFormats()
	f.addBytes()
	f.add("cast", overload{result: query.Object, params: []query.Type{query.Object, query.String}, body: cast})
	return f
})

// addChooser defines a function under each of the names, which spaces separate.
func (f functions) addChooser(names string, choose chooser) {
	for name := range strings.FieldsSeq(names) {
		f[canonical(name)] = choose
	}
}

func (f functions) add(names string, overloads ...overload) {
	f.addChooser(names, byCount(overloads...))
}

// A kind ties one of Pinot's types to the Go type that bodies use for it.
type kind[T any] struct {
	typ  query.Type
	from func(query.Value) T
	to   func(T) query.Value
}

var (
	integer   = kind[int32]{query.Int, func(v query.Value) int32 { return int32(v.Int()) }, query.IntValue}
	long      = kind[int64]{query.Long, query.Value.Int, query.LongValue}
	timestamp = kind[int64]{query.Timestamp, query.Value.Int, query.TimestampValue}
	double    = kind[float64]{query.Double, query.Value.Float, query.DoubleValue}
	boolean   = kind[bool]{query.Boolean, query.Value.Bool, query.BoolValue}
	text      = kind[string]{query.String, query.Value.Text, query.StringValue}
)

// takes returns an overload with a result of this kind.
func (k kind[R]) takes(params []query.Type, f func(args []query.Value) (R, error)) overload {
	return overload{result: k.typ, params: params, body: func(args []query.Value) (query.Value, error) {
		result, err := f(args)
		return k.to(result), err
	}}
}

// The functions below make an overload of a Go function: the "try" ones of one that can fail.

func unary[A, R any](a kind[A], r kind[R], f func(A) R) overload {
	return r.takes([]query.Type{a.typ}, func(args []query.Value) (R, error) {
		return f(a.from(args[0])), nil
	})
}

func binary[A, B, R any](a kind[A], b kind[B], r kind[R], f func(A, B) R) overload {
	return r.takes([]query.Type{a.typ, b.typ}, func(args []query.Value) (R, error) {
		return f(a.from(args[0]), b.from(args[1])), nil
	})
}

func ternary[A, B, C, R any](a kind[A], b kind[B], c kind[C], r kind[R], f func(A, B, C) R) overload {
	return tryTernary(a, b, c, r, func(a A, b B, c C) (R, error) { return f(a, b, c), nil })
}

func tryUnary[A, R any](a kind[A], r kind[R], f func(A) (R, error)) overload {
	return r.takes([]query.Type{a.typ}, func(args []query.Value) (R, error) {
		return f(a.from(args[0]))
	})
}

func tryBinary[A, B, R any](a kind[A], b kind[B], r kind[R], f func(A, B) (R, error)) overload {
	return r.takes([]query.Type{a.typ, b.typ}, func(args []query.Value) (R, error) {
		return f(a.from(args[0]), b.from(args[1]))
	})
}

func tryTernary[A, B, C, R any](a kind[A], b kind[B], c kind[C], r kind[R], f func(A, B, C) (R, error)) overload {
	return r.takes([]query.Type{a.typ, b.typ, c.typ}, func(args []query.Value) (R, error) {
		return f(a.from(args[0]), b.from(args[1]), c.from(args[2]))
	})
}

// withDefaults returns o without its last parameters, which take these values.
func (o overload) withDefaults(defaults ...query.Value) overload {
	short := o
	short.params = o.params[:len(o.params)-len(defaults)]
	short.body = func(args []query.Value) (query.Value, error) { return o.body(slices.Concat(args, defaults)) }
	return short
}

// stored returns the type by which Pinot chooses among overloads.
func stored(t query.Type) query.Type {
	switch t {
	case query.Boolean:
		return query.Int
	case query.Timestamp:
		return query.Long
	case query.JSON:
		return query.String
	default:
		return t
	}
}
