package reduce

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// A predicate tests an expression against literals, in HAVING or FILTER.
type predicate struct {
	name    string
	subject *query.Expr
	values  []query.Value
}

// literalCounts returns how many literals follow a predicate's subject. It
// reports false for a function that is no predicate.
func literalCounts(name string) (least, most int, ok bool) {
	switch name {
	case "IS_NULL", "IS_NOT_NULL":
		return 0, 0, true
	case "EQUALS", "NOT_EQUALS", "GREATER_THAN", "GREATER_THAN_OR_EQUAL", "LESS_THAN", "LESS_THAN_OR_EQUAL",
		"LIKE", "TEXT_CONTAINS":
		return 1, 1, true
	case "BETWEEN":
		return 2, 2, true
	case "IN", "NOT_IN":
		return 1, math.MaxInt, true
	case "REGEXP_LIKE", "TEXT_MATCH", "JSON_MATCH":
		return 1, 2, true
	default:
		return 0, 0, false
	}
}

// readPredicate takes anything that is no predicate for a comparison with true.
func readPredicate(e *query.Expr) (predicate, error) {
	if e.IsCall("RANGE") || e.IsCall("VECTOR_SIMILARITY") {
		return predicate{}, &query.Unsupported{What: e.Name + " in HAVING or FILTER"}
	}
	least, most, ok := literalCounts(e.Name)
	if !ok || e.Kind != query.Function {
		return predicate{name: "EQUALS", subject: e, values: []query.Value{query.BoolValue(true)}}, nil
	}
	if count := len(e.Args) - 1; count < least || count > most {
		return predicate{}, query.Errorf(query.Invalid, "%s has the wrong number of operands", e.Label())
	}
	p := predicate{name: e.Name, subject: e.Args[0]}
	for _, arg := range e.Args[1:] {
		if arg.Kind != query.Literal {
			return predicate{}, query.Errorf(query.Invalid, "in %s, %s must be a literal", e.Label(), arg.Label())
		}
		p.values = append(p.values, arg.Value)
	}
	return p, nil
}

// testable reports whether the predicate can be evaluated here. The others take
// an index of a server's, or Java's dialect of regular expressions.
func (p predicate) testable() bool {
	return !slices.Contains([]string{"TEXT_MATCH", "TEXT_CONTAINS", "JSON_MATCH", "REGEXP_LIKE"}, p.name)
}

// A test is a predicate as a function of its subject's value.
type test func(query.Value) truth

// test returns the test of the values of one type. If mixed, others have other types.
func (p predicate) test(typ query.Type, mixed bool) (test, error) {
	switch {
	case p.name == "IS_NULL":
		return always(truthOf(typ == query.Unknown)), nil
	case p.name == "IS_NOT_NULL":
		return always(truthOf(typ != query.Unknown)), nil
	case typ == query.Unknown:
		return always(isUnknown), nil
	case p.name == "LIKE":
		return p.like(typ)
	}
	values, err := p.valuesAs(typ)
	if err == nil {
		return comparison(p.name, values), nil
	}
	if !mixed || typ != query.Int && typ != query.Long {
		return nil, err
	}
	// The 0 of CASE ... THEN avg(x) ELSE 0 END must compare with 1.5 as the averages do.
	ofDoubles, err := p.test(query.Double, false)
	return func(v query.Value) truth { return ofDoubles(query.DoubleValue(float64(v.Int()))) }, err
}

func always(t truth) test {
	return func(query.Value) truth { return t }
}

// valuesAs reads the literals' text as the subject's type. So, as in Pinot, 1.5
// is refused for a LONG, where converting the number would cut it to 1.
func (p predicate) valuesAs(subject query.Type) ([]query.Value, error) {
	if subject == query.JSON {
		subject = query.String
	}
	values := make([]query.Value, len(p.values))
	for i, v := range p.values {
		if v.IsNull() {
			continue
		}
		var err error
		values[i], err = scalar.Convert(query.StringValue(v.String()), subject)
		if unsupported, ok := errors.AsType[*query.Unsupported](err); ok {
			return nil, unsupported
		}
		if err != nil {
			return nil, query.Errorf(query.Invalid,
				"HAVING cannot compare %s, whose type is %s, with %q", p.subject.Label(), subject, v)
		}
	}
	return values, nil
}

// The results of comparing a value with a bound.
const (
	below = -1
	level = 0
	above = 1
)

func comparison(name string, values []query.Value) test {
	switch name {
	case "IN":
		return among(values)
	case "NOT_IN":
		return not(among(values))
	case "EQUALS":
		return ordered(values[0], level, level)
	case "NOT_EQUALS":
		return not(ordered(values[0], level, level))
	case "GREATER_THAN":
		return ordered(values[0], above, above)
	case "GREATER_THAN_OR_EQUAL":
		return ordered(values[0], level, above)
	case "LESS_THAN":
		return ordered(values[0], below, below)
	case "LESS_THAN_OR_EQUAL":
		return ordered(values[0], below, level)
	default: // BETWEEN
		from, to := ordered(values[0], level, above), ordered(values[1], below, level)
		return func(v query.Value) truth { return min(from(v), to(v)) }
	}
}

func not(t test) test {
	return func(v query.Value) truth { return isTrue - t(v) }
}

func among(values []query.Value) test {
	slices.SortFunc(values, query.Compare)
	otherwise := isFalse
	if values[0].IsNull() {
		otherwise = isUnknown
	}
	return func(v query.Value) truth {
		if _, found := slices.BinarySearchFunc(values, v, query.Compare); found {
			return isTrue
		}
		return otherwise
	}
}

// ordered tests whether comparing a value with the bound gives from low to high.
// Unlike in sorting, -0.0 equals 0.0, and NaN is neither less, equal nor greater.
func ordered(bound query.Value, low, high int) test {
	isFloat := bound.Type().IsFloating()
	return func(v query.Value) truth {
		var order int
		switch {
		case bound.IsNull():
			return isUnknown
		case !isFloat:
			order = query.Compare(v, bound)
		case math.IsNaN(v.Float()) || math.IsNaN(bound.Float()):
			return isFalse
		default:
			order = cmp.Compare(v.Float(), bound.Float())
		}
		return truthOf(low <= order && order <= high)
	}
}
