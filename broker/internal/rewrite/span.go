package rewrite

import (
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// A span is the values that a range predicate lets through.
type span struct {
	from, to bound
}

// A bound is one end of a span. The zero bound is none.
type bound struct {
	value     query.Value
	exclusive bool
}

func (b bound) isNone() bool {
	return b.value.IsNull()
}

func (s span) isEverything() bool {
	return s.from.isNone() && s.to.isNone()
}

// In the text of a RANGE, the bounds have rangeSeparator between them, and each is
// noBound if it is none. A server keeps every range in that form.
const (
	rangeSeparator = "\x00"
	noBound        = "*"
)

func (s span) endsAtStar() bool {
	star := query.StringValue(noBound)
	return s.from.value.Same(star) || s.to.value.Same(star)
}

// spanOf reads a range predicate.
func spanOf(e *query.Expr) (span, bool) {
	if !isCondition(e) || len(e.Args) < 2 || !isLiteral(e.Args[1]) {
		return span{}, false
	}
	value := e.Args[1].Value
	switch e.Name {
	case greater, atLeast:
		return span{from: bound{value, e.Name == greater}}, true
	case less, atMost:
		return span{to: bound{value, e.Name == less}}, true
	case between:
		return span{from: bound{value: value}, to: bound{value: e.Args[2].Value}}, isLiteral(e.Args[2])
	case inRange:
		return parseRange(textOf(e.Args[1]))
	}
	return span{}, false
}

func parseRange(text string) (span, bool) {
	from, to, _ := strings.Cut(text, rangeSeparator)
	if from == "" || to == "" {
		return span{}, false
	}
	last := len(to) - 1
	return span{from: parseBound(from[1:], from[0] != '['), to: parseBound(to[:last], to[last] != ']')}, true
}

func parseBound(text string, exclusive bool) bound {
	if text == noBound {
		return bound{}
	}
	return bound{query.StringValue(text), exclusive}
}

// predicate returns the condition that an operand lies in a span that has a bound.
func (s span) predicate(operand *query.Expr) *query.Expr {
	switch {
	case s.to.isNone():
		return query.Call(s.from.choose(greater, atLeast), operand, query.Lit(s.from.value))
	case s.from.isNone():
		return query.Call(s.to.choose(less, atMost), operand, query.Lit(s.to.value))
	case !s.from.exclusive && !s.to.exclusive:
		return query.Call(between, operand, query.Lit(s.from.value), query.Lit(s.to.value))
	}
	from := s.from.choose("(", "[") + s.from.value.String()
	to := s.to.value.String() + s.to.choose(")", "]")
	return query.Call(inRange, operand, query.Lit(query.StringValue(from+rangeSeparator+to)))
}

func (b bound) choose(ifExclusive, ifInclusive string) string {
	if b.exclusive {
		return ifExclusive
	}
	return ifInclusive
}

// The ways in which a span reaches from one of its bounds, as the sign of a comparison.
const (
	upward   = 1
	downward = -1
)

// intersect is for spans whose values have one type.
func (s span) intersect(other span) span {
	return span{from: tighter(s.from, other.from, upward), to: tighter(s.to, other.to, downward)}
}

func tighter(a, b bound, inward int) bound {
	if a.isNone() {
		return b
	}
	if b.isNone() {
		return a
	}
	order := query.Compare(a.value, b.value)
	if order == inward || order == 0 && a.exclusive {
		return a
	}
	return b
}

// stored applies [stored] to both bounds.
func (s span) stored(t query.Type) (span, bool) {
	from, fromOK := stored(s.from.value, t)
	to, toOK := stored(s.to.value, t)
	ok := (fromOK || s.from.isNone()) && (toOK || s.to.isNone())
	return span{from: bound{from, s.from.exclusive}, to: bound{to, s.to.exclusive}}, ok
}

// fit returns a span with the same values of a type, whose bounds are values of
// that type. It reports false if the span lies beyond all of them.
func (s span) fit(t query.Type) (span, bool) {
	from, fromOK := s.from.fit(t, upward)
	to, toOK := s.to.fit(t, downward)
	return span{from: from, to: to}, fromOK && toOK
}

func (b bound) fit(t query.Type, inward int) (bound, bool) {
	value, side := nearest(b.value, t)
	if side == 0 {
		return bound{value, b.exclusive}, true
	}
	outside := side == inward // The nearest value does not belong to the span.
	if isWhole(t) {
		least, greatest := limits(t)
		beyondType := side == upward && value.Int() == greatest || side == downward && value.Int() == least
		if beyondType {
			return bound{}, !outside
		}
	}
	return bound{value, outside}, true
}
