package querygen

import (
	"fmt"
	"math"
	"strings"
)

// manyRows is more values than any column has, and so bounds counts and sums.
const manyRows = 20_000

// digestSlack is how many percentiles a t-digest may be from the exact answer.
const digestSlack = 5

// aggregation returns one aggregation, perhaps with a FILTER.
func (g *generator) aggregation() Term {
	t := g.plainAggregation()
	if !g.chance(11) || g.grouping && t.needsRows {
		return t
	}
	g.inFilter = true
	c := g.filter(1)
	if g.nulls && strings.Contains(c.sql, "NOT ") { // Pinot's NOT passes nulls in some segments.
		c.sql = c.holds
	}
	filter := " FILTER (WHERE " + c.sql + ")"
	g.inFilter = false
	t.SQL += filter
	if t.Low != "" {
		t.Low += filter
		t.High += filter
	}
	return t
}

// determined returns an aggregation that is no estimate, and is of one of the kinds.
func (g *generator) determined(set kind) Term {
	for {
		t := g.aggregation()
		if t.Low == "" && t.kind.in(set) {
			return t
		}
	}
}

func (g *generator) plainAggregation() Term {
	x := g.numeric(pick(g, 0, 0, 0, 1))
	switch n := g.IntN(100); {
	case n < 14:
		return count(g.call("count", pick(g, "*", "*", "*", "1", g.name(g.column(anything)))))
	case n < 32:
		return added(g.call(pick(g, "sum", "sum", "avg"), x.SQL), x)
	case n < 44:
		return Term{SQL: g.call(pick(g, "min", "max", "max", "minMaxRange"), x.SQL), kind: floating, span: x.span}
	case n < 47:
		c := g.term(g.column(decimal | boolean | timestamp))
		if g.chance(40) {
			return added(g.call(pick(g, "sum", "avg"), c.SQL), c)
		}
		return Term{SQL: g.call(pick(g, "min", "max"), c.SQL), kind: floating, span: c.span, instant: c.instant}
	case n < 59:
		return g.distinctCount()
	case n < 67:
		return g.percentile(x, "")
	case n < 72:
		if math.IsInf(x.span, 1) || x.span > math.Exp2(40) {
			// The variance of one inexact value, repeated, would be nothing but rounding error.
			x = g.term(g.column(number))
		}
		t := inexact(g.call(pick(g, "varPop", "var_samp", "stdDevPop", "stddev_samp"), x.SQL))
		t.Rounded, t.needsRows = true, true
		return t
	case n < 76:
		return g.mode()
	case n < 80:
		return g.withTime()
	case n < 91:
		return g.typed()
	}
	return g.ofMultiValue()
}

func count(sql string) Term {
	return Term{SQL: sql, kind: integer, span: manyRows}
}

// added returns an aggregation that adds up x as doubles. That is exact in any
// order while a double can hold every partial sum.
func added(sql string, x Term) Term {
	t := inexact(sql)
	t.Rounded = x.span*manyRows > math.Exp2(53)
	return t
}

func (g *generator) distinctCount() Term {
	t := g.ofRow()
	for t.kind == decimal {
		t = g.ofRow()
	}
	x := t.SQL
	if t.kind == binary {
		// The other functions would read the bytes as a sketch.
		return count(g.call("distinctCount", x))
	}
	return count(pick(g, g.call("distinctCount", x), "COUNT(DISTINCT "+x+")", g.call("distinct_count", x),
		g.call("distinctCountBitmap", x), g.call("distinctCountHLL", x), g.call("distinctCountSmartHLL", x),
		g.call("distinctCountHLL", x, pick(g, "4", "5", "6", "10", "12"))))
}

// percentile returns one of x. The suffix is "MV" for a multi-value function.
func (g *generator) percentile(x Term, suffix string) Term {
	rank := pick(g, 0, 1, 25, 50, 50, 75, 90, 99, 99.9, 100)
	exact := func(rank float64) string { return g.call("percentile"+suffix, x.SQL, fmt.Sprint(rank)) }
	switch n := g.IntN(100); {
	case n < 45:
		return inexact(exact(rank))
	case n < 60 || g.mayBeInfinite(x):
		return inexact(g.call(fmt.Sprint("percentile", int(rank), suffix), x.SQL))
	}
	t := inexact(g.call("percentileTDigest"+suffix, x.SQL, fmt.Sprint(rank)))
	t.Low, t.High = exact(max(rank-digestSlack, 0)), exact(min(rank+digestSlack, 100))
	t.Rounded = true
	return t
}

// mayBeInfinite marks what Pinot's t-digest turns into NaN. A null may read as minus infinity.
func (g *generator) mayBeInfinite(x Term) bool {
	return strings.Contains(x.SQL, "(") || !g.nulls && x.kind == floating && g.mayBeNull(x.SQL)
}

func (g *generator) mode() Term {
	x := g.term(g.column(number))
	if g.chance(20) {
		return added(g.call("mode", x.SQL, "'AVG'"), x)
	}
	return inexact(g.call("mode", x.SQL+pick(g, "", "", ", 'MIN'", ", 'MAX'")))
}

// withTime takes a unique column for the time, since a tie may go either way.
func (g *generator) withTime() Term {
	c := g.column(number | text | boolean)
	clock := g.named(uniqueColumn)
	t := g.term(c)
	t.SQL = g.call(pick(g, "lastWithTime", "lastWithTime", "firstWithTime"), t.SQL, g.name(clock), quote(c.Type))
	return t
}

// typed returns an aggregation whose result is not a double.
func (g *generator) typed() Term {
	switch g.IntN(4) {
	case 0:
		return of(integer, "%s", g.call(pick(g, "sumLong", "minLong", "maxLong"), g.name(g.column(integer))))
	case 1:
		if g.nulls {
			return g.extremeString(g.column(text))
		}
	case 2:
		return of(boolean, "%s", g.call(pick(g, "boolAnd", "bool_or"), g.name(g.column(boolean))))
	}
	x := g.name(g.column(decimal | pick(g, decimal, number)))
	return of(decimal, "%s", g.call("sumPrecision", x+pick(g, "", "", ", 10", ", 30, 2")))
}

func (g *generator) extremeString(c column) Term {
	return of(text, "%s", g.call(pick(g, "minString", "maxString"), g.name(c)))
}

// ofMultiValue aggregates a multi-value column, with or without the suffix that
// a broker would add.
func (g *generator) ofMultiValue() Term {
	suffix := pick(g, "MV", "MV", "")
	x := g.term(g.multiValue(number))
	switch n := g.IntN(100); {
	case n < 45:
		function := pick(g, "count", "distinctCount", "distinctCountHLL", "distinctCountBitmap")
		return count(g.call(function+suffix, g.name(g.multiValue(anything))))
	case n < 65:
		return added(g.call(pick(g, "sum", "avg")+suffix, x.SQL), x)
	case n < 85:
		return inexact(g.call(pick(g, "min", "max", "minMaxRange")+suffix, x.SQL))
	}
	return g.percentile(x, suffix)
}
