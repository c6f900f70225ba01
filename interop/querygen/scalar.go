package querygen

import (
	"fmt"
	"math"
	"strings"
)

// of returns a term whose span is not known.
func of(k kind, format string, args ...any) Term {
	return Term{SQL: fmt.Sprintf(format, args...), kind: k, span: math.Inf(1)}
}

func inexact(sql string) Term {
	return of(floating, "%s", sql)
}

// numeric returns a number computed from one row.
func (g *generator) numeric(depth int) Term {
	one := func() Term { return g.term(g.column(number)) }
	if depth == 0 {
		return one()
	}
	var t Term
	switch n := g.IntN(100); {
	case n < 30:
		t = g.arithmetic(one(), g.constant())
	case n < 38:
		t = g.arithmetic(g.constant(), one())
	case n < 78:
		t = g.aroundNumber(g.numeric(depth-1), one)
	case n < 88:
		t = of(integer, "CASE WHEN %s THEN %s ELSE %s END", g.withLiterals(g.column(integer|text)).sql, one().SQL,
			g.constant().SQL)
	case n < 94:
		t = Term{SQL: "length(" + g.name(g.column(text)) + ")", kind: integer, span: 1000}
	default:
		t = Term{SQL: "arrayLength(" + g.name(g.multiValue(anything)) + ")", kind: integer, span: 1000}
	}
	// Servers compute it, in the same way for either broker.
	t.Rounded = false
	return t
}

// ofRow returns a single value of any type, computed from one row.
func (g *generator) ofRow() Term {
	var t Term
	switch n := g.IntN(100); {
	case n < 68:
		t = g.term(g.column(anything))
	case n < 82:
		t = g.numeric(1 + g.IntN(2))
	case n < 89:
		t = g.aroundText(g.term(g.column(text)))
	case n < 95:
		t = g.aroundTime(g.term(g.column(timestamp)))
	case n < 98:
		t = of(text, "CASE WHEN %s THEN 'yes' %s END", g.withLiterals(g.column(number)).sql,
			pick(g, "ELSE 'no'", "ELSE 'no'", ""))
	default:
		t = of(boolean, "(%s)", g.name(g.column(number))+g.comparison()+g.constant().SQL)
	}
	t.Rounded = false
	return t
}

func (g *generator) arithmetic(a, b Term) Term {
	operator := pick(g, "+", "+", "-", "*", "*", "/")
	t := of(floating, "(%s %s %s)", a.SQL, operator, b.SQL)
	if g.chance(15) {
		names := map[string]string{"+": "add", "-": "sub", "*": "mult", "/": "div"}
		t.SQL = g.call(names[operator], a.SQL, b.SQL)
	}
	t.Rounded = a.Rounded || b.Rounded
	if operator != "/" {
		t.span = (a.span + 1) * (b.span + 1)
	}
	return t
}

// aroundNumber applies a function to x, and perhaps to another operand. A
// rounded x gets only those in which a small change stays small.
func (g *generator) aroundNumber(x Term, another func() Term) Term {
	switch n := g.IntN(100); {
	case n < 20:
		return g.arithmetic(x, g.constant())
	case n < 40:
		return g.arithmetic(x, another())
	case n < 48:
		y := another()
		t := inexact(g.call(pick(g, "least", "greatest", "coalesce"), x.SQL, y.SQL))
		t.Rounded = x.Rounded || y.Rounded
		return t
	case n < 54:
		t := of(floating, pick(g, "ln(abs(%s) + 2)", "log10(abs(%s) + 2)", "log2(abs(%s) + 2)", "power(%s, 2)",
			"exp(least(%s, 5))"), x.SQL)
		t.Rounded = true
		return t
	case n < 62 || x.Rounded:
		t := of(floating, pick(g, "abs(%s)", "sqrt(abs(%s) + 1)", "CAST(%s AS DOUBLE)", "(0 - %s)"), x.SQL)
		t.Rounded = x.Rounded
		return t
	case n < 72:
		return of(integer, "CAST(%s AS %s)", x.SQL, pick(g, "INT", "LONG", "BIGINT", "INTEGER"))
	case n < 75 && x.span < 1e6:
		return of(floating, "CAST(%s AS FLOAT)", x.SQL)
	case n < 80:
		return of(floating, "CASE WHEN %s%s%s THEN %s ELSE %s END", x.SQL, g.comparison(), g.constant().SQL, x.SQL,
			g.constant().SQL)
	case n < 85 && !math.IsInf(x.span, 1):
		// Pinot fails or saturates beyond a LONG, and on NaN.
		return of(floating, pick(g, "roundDecimal(%s)", "truncate(%s, 1)"), "least(greatest("+x.SQL+", -1e15), 1e15)")
	}
	return of(floating, pick(g, "floor(%s)", "ceil(%s)", "sign(%s)", "mod(%s, 7)", "(%s %% 3)", "roundDecimal(%s, 1)",
		"round(%s, 10)", "sqrt(%s)"), x.SQL)
}

func (g *generator) aroundText(x Term) Term {
	if g.chance(25) {
		return of(integer, pick(g, "length(%s)", "strpos(%s, 'a')", "strcmp(%s, 'm')"), x.SQL)
	}
	if g.chance(12) {
		return of(boolean, pick(g, "startsWith(%s, 'a')", "endsWith(%s, 'e')", "contains(%s, 'e')"), x.SQL)
	}
	return of(text, pick(g, "upper(%s)", "LOWER(%s)", "trim(%s)", "ltrim(%s)", "reverse(%s)", "concat(%s, 'x', '-')",
		"substr(%s, 0, 2)", "substr(%s, 2)", "replace(%s, 'a', 'AA')", "lpad(%s, 8, '*')", "rpad(%s, 8, 'xy')",
		"coalesce(%s, 'none')", "CAST(%s AS VARCHAR)"), x.SQL)
}

// aroundTime applies a function to epoch milliseconds.
func (g *generator) aroundTime(x Term) Term {
	if g.chance(15) {
		format := pick(g, "'yyyy-MM-dd'", "'yyyy-MM-dd HH:mm:ss'", "'HH', 'Asia/Tokyo'")
		return of(text, "toDateTime(%s, %s)", x.SQL, format)
	}
	if g.chance(10) {
		return of(timestamp, "CAST(%s AS TIMESTAMP)", x.SQL)
	}
	return of(integer, pick(g, "toEpochDays(%s)", "toEpochHours(%s)", "toEpochSeconds(%s)", "year(%s)",
		"dayOfMonth(%s)", "hour(%s)", "month(%s)", "dateTrunc('DAY', %s)", "date_trunc('week', %s)",
		"toEpochMinutesBucket(%s, 15)", "fromEpochDays(toEpochDays(%s))"), x.SQL)
}

// around applies a function that suits x's type, as a broker does to groups.
func (g *generator) around(x Term, another func() Term) Term {
	if x.Low != "" || !x.kind.in(number|text|timestamp) {
		return x
	}
	t := g.suited(x, another)
	t.Outer = true
	if g.nulls && t.kind == text && !untyped(t.SQL) {
		neverNull := strings.Replace(t.SQL, x.SQL, "coalesce("+x.SQL+", 0)", 1)
		t.Safe = "CASE WHEN " + x.SQL + " IS NOT NULL THEN " + neverNull + " END"
		t.kind = 0 // Nothing more is put around it, and nothing is sorted by it.
	}
	return t
}

func (g *generator) suited(x Term, another func() Term) Term {
	switch {
	case x.instant:
		return g.aroundTime(x)
	case x.kind == text:
		return g.aroundText(x)
	case x.kind == timestamp:
		return x
	case x.span < 1e7 && g.chance(20):
		// Larger doubles have other digits from one Java release to the next.
		return of(text, "CAST(%s AS %s)", x.SQL, pick(g, "VARCHAR", "STRING"))
	case !x.Rounded && g.chance(8):
		return of(text, "CASE WHEN %s%s%s THEN 'high' ELSE 'low' END", x.SQL, g.comparison(), g.constant().SQL)
	case !x.Rounded && g.chance(5):
		return of(boolean, "(%s%s%s)", x.SQL, g.comparison(), g.constant().SQL)
	}
	return g.aroundNumber(x, another)
}
