package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// A Trap is something in WHERE or HAVING on which Pinot's broker may err.
type Trap string

// The traps.
const (
	NullLogic     Trap = "null-logic"
	NegatedTime   Trap = "negated-time"
	UnfitLiteral  Trap = "unfit-literal"
	StarBound     Trap = "star-bound"
	DateTrunc     Trap = "date-trunc"
	HexLiteral    Trap = "hex-literal"
	Subtraction   Trap = "comparison-by-subtraction"
	UntypedHaving Trap = "untyped-having"
)

// A condition is a filter on rows, with two more that avoid every [Trap]: one
// for the rows where it is true, and one for those where it is false.
type condition struct {
	sql          string
	holds, fails string
	// operator is the AND or OR that joins it, if that is not in parentheses.
	operator string
}

// where sets a query's filter.
func (g *generator) where(q *Query, depth int) {
	g.inWhere = true
	c := g.filter(depth)
	g.inWhere = false
	q.Where, q.SafeWhere = c.sql, c.holds
}

// trap notes one of the WHERE clause's.
func (g *generator) trap(t Trap) {
	if g.inWhere {
		g.traps = append(g.traps, t)
	}
}

// filter returns a condition that is nested at most that deep.
func (g *generator) filter(depth int) condition {
	if depth == 0 || g.chance(45) {
		return g.leaf(g.predicate())
	}
	if g.chance(15) {
		c := g.filter(depth - 1)
		if strings.Contains(strings.ToLower(c.sql), dayColumn) {
			g.trap(NegatedTime)
		}
		return condition{sql: "NOT (" + c.sql + ")", holds: c.fails, fails: c.holds}
	}

	operator, opposite := " OR ", " AND "
	if g.chance(40) {
		operator, opposite = opposite, operator
	}
	var sql, holds, fails []string
	for range 2 + g.IntN(2) {
		c := g.filter(depth - 1)
		needsParentheses := c.operator == " OR " && operator == " AND "
		if needsParentheses || c.operator != "" && g.chance(50) {
			c.sql = "(" + c.sql + ")"
		}
		sql, holds, fails = append(sql, c.sql), append(holds, c.holds), append(fails, c.fails)
	}
	return condition{
		sql:      strings.Join(sql, operator),
		holds:    "(" + strings.Join(holds, operator) + ")",
		fails:    "(" + strings.Join(fails, opposite) + ")",
		operator: operator,
	}
}

// leaf spells out that a predicate on a null is neither true nor false.
func (g *generator) leaf(p predicate) condition {
	var known []string
	for _, operand := range p.operands {
		if g.nulls && g.mayBeNull(operand) {
			g.trap(NullLogic)
			known = append(known, operand+" IS NOT NULL AND ")
		}
	}
	if p.safe == "" {
		p.safe = p.sql
	}
	return condition{
		sql:   p.sql,
		holds: fmt.Sprintf("(%s%s)", strings.Join(known, ""), p.safe),
		fails: fmt.Sprintf("(%sNOT (%s))", strings.Join(known, ""), p.safe),
	}
}

func (g *generator) mayBeNull(sql string) bool {
	return slices.ContainsFunc(g.table.columns, func(c column) bool {
		return c.Nullable && strings.Contains(strings.ToLower(sql), strings.ToLower(c.Name))
	})
}

// having returns a predicate on a group, and the same without a [Trap].
func (g *generator) having(keys []Term) (sql, safe string) {
	p := g.onGroup(keys)
	sql, safe = p.sql, p.sql
	if operand := p.operands[0]; untyped(operand) {
		g.traps = append(g.traps, UntypedHaving)
		safe = strings.Replace(safe, operand, "("+operand+" + 0)", 1)
		p.operands[0] = "(" + operand + " + 0)"
	}
	if g.chance(12) {
		sql, safe = "NOT ("+sql+")", "NOT ("+safe+")"
	}
	if g.nulls && strings.Contains(sql, "NOT ") && !strings.HasSuffix(p.sql, " NULL") {
		g.traps = append(g.traps, NullLogic)
		safe = fmt.Sprintf("(%s IS NOT NULL AND %s)", p.operands[0], safe)
	}
	return sql, safe
}

// untyped reports whether Pinot's broker gives an expression the type OBJECT.
func untyped(sql string) bool {
	return slices.ContainsFunc([]string{"CAST(", "CASE ", "COALESCE("}, func(start string) bool {
		return strings.HasPrefix(strings.ToUpper(sql), start)
	})
}

// onGroup compares a key or an aggregation. A rounded value is compared only
// with a number that it will not be near.
func (g *generator) onGroup(keys []Term) predicate {
	if len(keys) > 0 && g.chance(25) {
		key := pick(g, keys...)
		i := slices.IndexFunc(g.table.columns, func(c column) bool { return c.Name == key.SQL })
		if i >= 0 && key.kind != jsonText {
			return g.withLiterals(g.table.columns[i])
		}
	}
	t := g.determined(number)
	if g.chance(35) {
		t = count("count(*)")
	}
	if g.chance(15) {
		t = g.aroundNumber(t, g.constant)
	}
	switch {
	case t.Rounded:
		return on(t.SQL, pick(g, " < ", " > ", " >= ")+pick(g, "0.37171", "41.70313", "-3.19173", "1234.56789"))
	case g.chance(15):
		return on(t.SQL, pick(g, " IS NOT NULL", " IS NULL"))
	}
	bound := pick(g, "0", "1", "2", "5", "20", "100", "2.5", "10.0", "'3'", "3000000000")
	return on(t.SQL, pick(g, g.comparison()+bound, g.comparison()+bound, " > "+bound, " BETWEEN 2 AND 200",
		" NOT BETWEEN 2 AND 5", " IN (1, 2, 3)", " NOT IN (0, 1)", " >= count(*)"))
}
