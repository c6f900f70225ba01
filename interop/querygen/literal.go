package querygen

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// edges are numbers at which a type's range or precision ends.
var edges = []string{
	"0", "-0.0", "0.0", "1", "-1", "0.5", "-0.5", "1e2", "1.5E-3", "2147483647", "2147483648", "-2147483648",
	"-2147483649", "3000000000", "16777217", "9007199254740993", "9223372036854775807", "-9223372036854775808",
	"1e19", "-1e19", "3.5e38", "-3.5e38", "1e300", "0.1", ".25", "007",
}

// literal returns something to compare a column with: mostly a value that it
// has, and otherwise one that is near, of another type, or out of range.
func (g *generator) literal(c column) string {
	// In a FILTER no broker fits a number to its column, and a server fails only if it gets that far.
	if g.chance(65) || g.inFilter && c.kind() == integer {
		return g.present(c)
	}
	value := pick(g, c.values...)
	switch c.kind() {
	case integer:
		return pick(g, value+".0", value+".5", value+".5", quote(value), value+" + 1", value+"e0", "("+value+")",
			"CAST("+quote(value)+" AS BIGINT)", pick(g, edges...), pick(g, edges...))
	case floating, decimal:
		whole, _, _ := strings.Cut(g.present(c), ".")
		return pick(g, whole, whole, quote(value), g.present(c)+" * 2", pick(g, edges...), pick(g, edges...))
	case boolean:
		return pick(g, "1", "0", "'true'", "'false'", "TRUE", "False")
	case timestamp:
		instant, _ := time.Parse(time.DateTime, value)
		millis := fmt.Sprint(instant.UnixMilli())
		return pick(g, millis, quote(millis), quote(instant.Format(time.DateTime)),
			quote(instant.Format(time.DateOnly)), "CAST("+quote(value)+" AS TIMESTAMP)",
			quote(instant.Format(time.RFC3339)))
	case binary:
		return pick(g, "''", "'00'", quote(strings.ToUpper(value)))
	}
	return pick(g, "''", "'null'", "'it''s'", "'é'", "'\U0001F600'", "'\uFF5E'", `'a\b'`, "'a, b'", "5", "1.50",
		quote(value+" "), quote(strings.ToUpper(value)), "lower("+quote(value)+")", "concat("+quote(value)+", '', '')")
}

// present returns a value that the column has.
func (g *generator) present(c column) string {
	value := pick(g, c.values...)
	if c.kind().in(number | decimal | boolean) {
		return value
	}
	return quote(value)
}

// constant returns a small number that is not zero.
func (g *generator) constant() Term {
	if g.chance(30) {
		return inexact(pick(g, "0.5", "2.5", "-1.25", "0.1", "100.0", "1e3"))
	}
	n := pick(g, 1, 2, 3, 7, 10, 100, -1, -4)
	return Term{SQL: strconv.Itoa(n), kind: integer, span: float64(max(n, -n))}
}

// constantExpression returns an expression with no column in it.
func (g *generator) constantExpression() Term {
	switch g.IntN(5) {
	case 0:
		return inexact(pick(g, edges...))
	case 1:
		return g.aroundNumber(g.constant(), g.constant)
	case 2:
		return g.aroundText(of(text, "%s", pick(g, "'Hello'", "' it''s '", "''", "'naïve café'", "'a,b,c'")))
	case 3:
		return g.aroundTime(of(integer, "%d", 1_600_000_000_000+g.Int64N(300_000_000_000)))
	}
	return of(text, "%s", pick(g, "'a'", "''", "'it''s'", `'say "hi" <&>'`, "'日本語'", "true", "FALSE", "NULL", "1 < 2",
		"'a' = 'b'", "ARRAY[1, 2, 3]", "ARRAY['a', 'b']", "ARRAY[1.5, 2.5]", "CAST('12' AS INT)",
		"CAST(1 AS BOOLEAN)", "CAST('2024-02-29 12:00:00' AS TIMESTAMP)", "CAST('1.50' AS DECIMAL)", "1 / 0",
		"fromDateTime('2024-02-29', 'yyyy-MM-dd')", "CASE WHEN 1 = 1 THEN 'a' ELSE 'b' END"))
}

func quote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
