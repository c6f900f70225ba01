// Package scalar evaluates the functions that Pinot's broker evaluates itself:
// those around aggregations, and those whose operands are all literals.
package scalar

import "github.com/strand/strand/broker/internal/query"

// A Function is one overload of a scalar function.
type Function struct {
	// Result is the type of the column that the function makes.
	Result query.Type
	// Call converts the arguments and applies the function. It does not keep args.
	Call func(args []query.Value) (query.Value, error)
}

// Resolve returns the overload of a function that Pinot takes for arguments of
// these types. The name may be in any case, with or without underscores.
func Resolve(name string, _ []query.Type) (Function, error) {
	return Function{}, &query.Unsupported{What: "the function " + name}
}

// Known reports whether the package has a function of this name.
func Known(string) bool { return false }

// Convert returns v as Pinot converts it to another type. Null stays null.
func Convert(v query.Value, to query.Type) (query.Value, error) {
	if v.IsNull() || v.Type() == to {
		return v, nil
	}
	return query.Value{}, &query.Unsupported{What: "a conversion to " + to.String()}
}
