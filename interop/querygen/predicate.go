package querygen

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/strand/strand/interop/internal/pinotdata"
)

// A predicate is a leaf of a filter.
type predicate struct {
	sql string
	// safe means the same and avoids a [Trap]. It is empty if there is none.
	safe string
	// operands make the predicate unknown if one of them is null.
	operands []string
}

// on returns a predicate that begins with its operand.
func on(operand, rest string) predicate {
	return predicate{sql: operand + rest, operands: []string{operand}}
}

func (g *generator) predicate() predicate {
	switch n := g.IntN(100); {
	case n < 35:
		return g.withLiterals(g.column(anything &^ jsonText))
	case n < 55:
		return g.withLiterals(g.named(partitionColumn, dayColumn))
	case n < 61:
		return g.withLiterals(g.multiValue(anything))
	case n < 68:
		return g.pattern(g.column(text))
	case n < 73:
		return predicate{sql: g.name(g.column(anything)) + pick(g, " IS NULL", " IS NOT NULL", " IS NOT NULL")}
	case n < 79:
		return on(g.numeric(1).SQL, g.comparison()+g.constant().SQL)
	case n < 84:
		return g.onTime()
	case n < 86 || !g.inWhere:
		c := g.column(text)
		return on(g.call(pick(g, "upper", "lower", "trim"), g.name(c)), " <> "+g.present(c))
	}
	return g.rewritten()
}

// rewritten returns a predicate that servers take only once a broker has
// rewritten it, which Pinot's does not do inside FILTER.
func (g *generator) rewritten() predicate {
	switch n := g.IntN(100); {
	case n < 40:
		set := pick(g, number, number, text)
		a, b := g.column(set), g.column(set)
		x, y := g.name(a), g.name(b)
		p := predicate{sql: x + g.comparison() + y, operands: []string{x, y}}
		if a.Name == b.Name && a.Nullable {
			g.trap(Subtraction)
			p.safe = "CASE WHEN " + p.sql + " THEN 1 ELSE 0 END = 1"
		}
		return p
	case n < 58:
		flag := g.name(g.column(boolean))
		return predicate{sql: pick(g, flag, "NOT "+flag, flag+" IS TRUE", flag+" IS NOT FALSE")}
	case n < 63:
		word := g.name(g.column(text))
		return predicate{sql: "startsWith(" + word + ", 'a')", operands: []string{word}}
	case n < 70:
		c := g.column(number | text)
		return predicate{sql: g.name(c) + pick(g, " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ") + g.present(c)}
	case n < 74:
		g.trap(StarBound)
		word, operator := g.name(g.column(text)), g.comparison()
		p := on(word, operator+"'*'")
		p.safe = "strcmp(" + word + ", '*')" + operator + "0"
		return p
	case n < 78:
		g.trap(HexLiteral)
		c := g.column(binary)
		start, digits := g.name(c)+g.comparison(), g.present(c)
		return predicate{sql: start + "X" + digits, safe: start + digits}
	case n < 80:
		return predicate{sql: g.name(g.column(anything)) + pick(g, " = NULL", " <> NULL")}
	}
	return predicate{sql: pick(g, "1 = 1", "1 = 0", "true", "false", "'a' = 'a'", "'a' <> 'a'", "2 > 1", "1 = 1.0")}
}

func (g *generator) comparison() string {
	return pick(g, " = ", " <> ", " != ", " < ", " <= ", " > ", " >= ")
}

// withLiterals compares a column with literals, also in the sets that Pinot merges.
func (g *generator) withLiterals(c column) predicate {
	name := g.name(c)
	p := predicate{operands: []string{name}}
	switch n := g.IntN(100); {
	case n < 48:
		operator, literal := g.comparison(), g.literal(c)
		p.sql = name + operator + literal
		if g.inWhere && g.chance(20) {
			p.sql = literal + operator + name
		}
		if operator == " = " && g.unfit(c, literal) {
			// Pinot would merge it with other equalities into a list that its servers refuse.
			p.safe = "NOT (NOT (" + p.sql + "))"
		}
	case n < 61:
		p.sql = name + pick(g, " BETWEEN ", " BETWEEN ", " NOT BETWEEN ") + g.literal(c) + " AND " + g.literal(c)
	case n < 77:
		list := several(g, 1, pick(g, 3, 3, 20), func() string { return g.present(c) })
		if g.chance(30) {
			list = append(list, g.literal(c))
		}
		p.sql = name + pick(g, " IN (", " IN (", " NOT IN (") + strings.Join(list, ", ") + ")"
	case n < 87:
		literal := g.literal(c)
		others := fmt.Sprintf(" OR %s = %s OR %s IN (%s))", name, g.present(c), name, g.present(c))
		p.sql = "(" + name + " = " + literal + others
		if g.unfit(c, literal) {
			p.safe = "(NOT (NOT (" + name + " = " + literal + "))" + others
		}
	default:
		ranges := several(g, 2, 3, func() string { return name + pick(g, " > ", " >= ", " < ", " <= ") + g.literal(c) })
		p.sql = "(" + strings.Join(ranges, " AND ") + ")"
	}
	return p
}

// unfit notes a literal that may not be of an integer column's type.
func (g *generator) unfit(c column, literal string) bool {
	_, err := strconv.ParseInt(literal, 10, 32)
	if c.kind() != integer || err == nil {
		return false
	}
	g.trap(UnfitLiteral)
	return true
}

func (g *generator) pattern(c column) predicate {
	name, letters := g.name(c), []rune(pick(g, c.values...))
	cut := g.IntN(len(letters) + 1)
	head, tail := string(letters[:cut]), string(letters[cut:])
	if g.chance(70) {
		return on(name, pick(g, " LIKE ", " LIKE ", " NOT LIKE ")+quote(pick(g, head+"%", "%"+tail, "_%"+tail, "%a%")))
	}
	expression := quote(pick(g, "^"+regexp.QuoteMeta(head), regexp.QuoteMeta(tail)+"$", "[a-m].*[0-9]?"))
	function := pick(g, "REGEXP_LIKE", "regexp_like", "NOT regexpLike")
	return predicate{sql: g.call(function, name, expression+pick(g, "", "", ", 'i'")), operands: []string{name}}
}

// onTime compares a converted time, which Pinot turns into a range of the column.
func (g *generator) onTime() predicate {
	const hour, day = 3_600_000, 86_400_000
	days := int64(pinotdata.FirstDay - 1 + g.IntN(12))
	millis := days*day + pick(g, 0, g.Int64N(day))
	instant, date, op := g.name(g.column(timestamp)), g.name(g.named(dayColumn)), g.comparison()
	if g.chance(25) {
		g.trap(DateTrunc)
		truncated := fmt.Sprintf("dateTrunc('%s', %s)", pick(g, "DAY", "DAY", "hour", "WEEK", "month"), instant)
		return predicate{sql: fmt.Sprint(truncated, op, millis), safe: fmt.Sprint(truncated, " + 0", op, millis)}
	}
	return predicate{sql: pick(g,
		fmt.Sprintf("timeConvert(%s, 'MILLISECONDS', 'HOURS')%s%d", instant, op, millis/hour),
		fmt.Sprintf("timeConvert(%s, 'DAYS', 'HOURS')%s%d", date, op, millis/hour),
		fmt.Sprintf("timeConvert(%s, 'DAYS', 'SECONDS') BETWEEN %d AND %d", date, millis/1000, (millis+2*day)/1000),
		fmt.Sprintf("dateTimeConvert(%s, '1:MILLISECONDS:EPOCH', '1:DAYS:EPOCH', '1:DAYS')%s%d", instant, op, days),
		fmt.Sprintf("dateTimeConvert(%s, '1:DAYS:EPOCH', '1:HOURS:EPOCH', '1:HOURS')%s%d", date, op, millis/hour),
		fmt.Sprintf("toEpochDays(%s)%s%d", instant, op, days),
		fmt.Sprintf("%s%stoEpochDays(%d)", date, op, millis))}
}
