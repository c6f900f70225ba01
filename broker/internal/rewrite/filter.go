package rewrite

import (
	"slices"
	"strings"
	"unicode"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// Filter returns what a router can use of a bound query's WHERE clause. Any part
// for which a router could judge a row otherwise than a server is left unknown.
func Filter(q *query.Query, schema *pinot.Schema) routing.Filter {
	if q.Where == nil {
		return routing.Filter{}
	}
	columns := newCatalog(schema, true)
	f := routingFilter(q.Where, &columns)
	if len(f.Columns()) == 0 { // It says nothing, or is past the router's limits.
		return routing.Filter{}
	}
	return f
}

func routingFilter(e *query.Expr, columns *catalog) routing.Filter {
	if !isCondition(e) {
		return routing.Filter{}
	}
	if !isConnective(e) {
		return newPrunedColumn(columns.column(e.Args[0])).filter(e)
	}
	operands := make([]routing.Filter, len(e.Args))
	for i, arg := range e.Args {
		operands[i] = routingFilter(arg, columns)
	}
	switch e.Name {
	case and:
		return routing.And(operands...)
	case or:
		return routing.Or(operands...)
	}
	return routing.Not(operands[0])
}

// A prunedColumn writes a column's predicates for a router, which may hash a value's
// text to find its partition, or read it as a time.
type prunedColumn struct {
	name string
	// dataType is Unknown if nothing of the column can be used.
	dataType query.Type
	// If isTime, the column's values have format. If ordered, a server orders them by
	// time too. If isDate, it does so only for those that are written out in full.
	format                  pinot.TimeFormat
	isTime, ordered, isDate bool
}

func newPrunedColumn(column pinot.Column) prunedColumn {
	c := prunedColumn{name: column.Name, dataType: singleType(column)}
	// How a fraction is written depends on the version of Java that made the segment.
	if c.dataType.IsFloating() || isVirtual(column.Name) {
		return prunedColumn{}
	}
	if column.Format == "" {
		return c
	}
	format, err := column.TimeFormat()
	if err != nil {
		return c
	}
	_, isEpoch := tickOf(format)
	c.format = format
	c.isTime = true
	c.isDate = !isEpoch
	c.ordered = isEpoch && isWhole(c.dataType) || c.isDate && sortsByTime(format)
	return c
}

// sortsByTime reports whether a format of dates has fields of fixed width, from the
// year down, so that the order of its text is that of time.
func sortsByTime(format pinot.TimeFormat) bool {
	_, pattern, _ := strings.Cut(format.String(), "|")
	pattern, _, _ = strings.Cut(pattern, "|")
	var fields strings.Builder
	quoted := false
	for _, r := range strings.ReplaceAll(pattern, "Y", "y") {
		if r == '\'' {
			quoted = !quoted
		} else if !quoted && unicode.IsLetter(r) {
			fields.WriteRune(r)
		}
	}
	sorted := []string{"yyyy", "yyyyMM", "yyyyMMdd", "yyyyMMddHH", "yyyyMMddHHmm", "yyyyMMddHHmmss"}
	return slices.Contains(sorted, strings.TrimRight(fields.String(), "S"))
}

func (c prunedColumn) filter(predicate *query.Expr) routing.Filter {
	switch predicate.Name {
	case equals, in:
		return c.among(predicate.Args[1:])
	case notEquals, notIn:
		if c.ordered {
			return routing.Not(c.among(predicate.Args[1:]))
		}
	}
	s, ok := spanOf(predicate)
	if !ok || !c.ordered {
		return routing.Filter{}
	}
	from := c.comparison(s.from, routing.Greater, routing.AtLeast)
	to := c.comparison(s.to, routing.Less, routing.AtMost)
	switch {
	case s.from.isNone():
		return to
	case s.to.isNone():
		return from
	}
	return routing.And(from, to)
}

func (c prunedColumn) among(literals []*query.Expr) routing.Filter {
	// Under NOT, a router takes a value for its instant, which has other spellings.
	if c.isTime && !c.ordered {
		return routing.Filter{}
	}
	values := make([]string, len(literals))
	for i, literal := range literals {
		text, ok := c.text(literal.Value)
		if !ok {
			return routing.Filter{}
		}
		values[i] = text
	}
	return routing.In(c.name, values...)
}

type routingComparison func(column, value string) routing.Filter

func (c prunedColumn) comparison(b bound, exclusive, inclusive routingComparison) routing.Filter {
	text, ok := c.text(b.value)
	switch {
	case !ok:
		return routing.Filter{}
	case b.exclusive:
		return exclusive(c.name, text)
	}
	return inclusive(c.name, text)
}

// text returns a literal as the column's values are written.
func (c prunedColumn) text(literal query.Value) (string, bool) {
	value, ok := stored(literal, c.dataType)
	if !ok {
		return "", false
	}
	text := value.String()
	if !c.isTime {
		return text, true
	}
	ms, err := c.format.Millis(text)
	return text, err == nil && (!c.isDate || c.format.Literal(ms) == text)
}
