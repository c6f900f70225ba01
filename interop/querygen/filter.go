package querygen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/strand/strand/interop/internal/pinotdata"
)

// filter returns a condition on rows, nested at most that deep.
func (g *generator) filter(depth int) string {
	if depth == 0 || g.chance(45) {
		return g.predicate()
	}
	if g.chance(15) {
		return "NOT (" + g.filter(depth-1) + ")"
	}
	operands := several(g, 2, 3, func() string { return g.filter(depth - 1) })
	joined := strings.Join(operands, pick(g, " AND ", " OR ", " OR "))
	if g.chance(20) {
		return joined
	}
	return "(" + joined + ")"
}

func (g *generator) predicate() string {
	switch n := g.IntN(100); {
	case n < 35:
		return g.onColumn(g.column(anything &^ jsonText))
	case n < 55:
		return g.onColumn(g.named(partitionColumn, dayColumn))
	case n < 61:
		return g.onColumn(g.multiValue(anything))
	case n < 69:
		return g.pattern(g.column(text))
	case n < 75:
		return g.name(g.column(anything)) + pick(g, " IS NULL", " IS NOT NULL", " IS NOT NULL")
	case n < 81 && !g.inFilter:
		set := pick(g, number, number, text)
		return g.name(g.column(set)) + g.comparison() + g.name(g.column(set))
	case n < 88:
		return g.numeric(1).SQL + g.comparison() + g.constant().SQL
	case n < 92:
		return g.onTime()
	case n < 95 && !g.inFilter:
		flag := g.name(g.column(boolean))
		return pick(g, flag, "NOT "+flag, "startsWith("+g.name(g.column(text))+", 'a')", flag+" IS TRUE",
			flag+" IS NOT FALSE")
	case n < 97 || g.inFilter:
		c := g.column(text)
		return fmt.Sprintf("%s(%s) <> %s", pick(g, "upper", "lower", "trim"), g.name(c), g.present(c))
	}
	return pick(g, "1 = 1", "1 = 0", "true", "false", "'a' = 'a'", "'a' <> 'a'", "2 > 1", "1 = 1.0", "1 + 1 = 2")
}

func (g *generator) comparison() string {
	return pick(g, " = ", " <> ", " != ", " < ", " <= ", " > ", " >= ")
}

// onColumn compares a column with literals, also in the pairs that Pinot merges.
func (g *generator) onColumn(c column) string {
	name := g.name(c)
	literal := func() string { return g.literal(c) }
	switch n := g.IntN(100); {
	case n < 40:
		return name + g.comparison() + literal()
	case n < 48 && !g.inFilter:
		return literal() + g.comparison() + name
	case n < 60:
		return name + pick(g, " BETWEEN ", " BETWEEN ", " NOT BETWEEN ") + literal() + " AND " + literal()
	case n < 76:
		list := several(g, 1, pick(g, 3, 3, 20), func() string { return g.present(c) })
		if g.chance(30) {
			list[0] = literal()
		}
		return name + pick(g, " IN (", " IN (", " NOT IN (") + strings.Join(list, ", ") + ")"
	case n < 86:
		second := pick(g, g.present(c), g.present(c), literal())
		return fmt.Sprintf("(%s = %s OR %s = %s OR %s IN (%s))", name, g.present(c), name, second, name, g.present(c))
	case n < 98 || g.inFilter:
		ranges := several(g, 2, 3, func() string { return name + pick(g, " > ", " >= ", " < ", " <= ") + literal() })
		return "(" + strings.Join(ranges, " AND ") + ")"
	}
	return name + pick(g, " = NULL", " <> NULL", " = "+name, " <> "+name, " IS DISTINCT FROM "+g.present(c),
		" IS NOT DISTINCT FROM "+g.present(c))
}

func (g *generator) pattern(c column) string {
	letters := []rune(pick(g, c.values...))
	cut := g.IntN(len(letters) + 1)
	head, tail := string(letters[:cut]), string(letters[cut:])
	if g.chance(30) {
		expression := pick(g, "^"+regexp.QuoteMeta(head), regexp.QuoteMeta(tail)+"$", "[a-m].*[0-9]?")
		return fmt.Sprintf("%s(%s, %s%s)", pick(g, "REGEXP_LIKE", "regexp_like", "NOT regexpLike"), g.name(c),
			quote(expression), pick(g, "", "", ", 'i'"))
	}
	return g.name(c) + pick(g, " LIKE ", " LIKE ", " NOT LIKE ") + quote(pick(g, head+"%", "%"+tail, "_%"+tail, "%a%"))
}

// onTime compares a converted time, which Pinot turns into a range of the column.
func (g *generator) onTime() string {
	const hour, day = 3_600_000, 86_400_000
	days := int64(pinotdata.FirstDay - 1 + g.IntN(12))
	millis := days*day + pick(g, 0, g.Int64N(day))
	instant, date, op := g.name(g.column(timestamp)), g.name(g.named(dayColumn)), g.comparison()
	return pick(g,
		fmt.Sprintf("timeConvert(%s, 'MILLISECONDS', 'HOURS')%s%d", instant, op, millis/hour),
		fmt.Sprintf("timeConvert(%s, 'DAYS', 'HOURS')%s%d", date, op, millis/hour),
		fmt.Sprintf("timeConvert(%s, 'DAYS', 'SECONDS') BETWEEN %d AND %d", date, millis/1000, (millis+2*day)/1000),
		fmt.Sprintf("dateTimeConvert(%s, '1:MILLISECONDS:EPOCH', '1:DAYS:EPOCH', '1:DAYS')%s%d", instant, op, days),
		fmt.Sprintf("dateTimeConvert(%s, '1:DAYS:EPOCH', '1:HOURS:EPOCH', '1:HOURS')%s%d", date, op, millis/hour),
		fmt.Sprintf("dateTrunc('DAY', %s)%s%d", instant, op, millis),
		fmt.Sprintf("toEpochDays(%s)%s%d", instant, op, days),
		fmt.Sprintf("%s%stoEpochDays(%d)", date, op, millis))
}

// having returns a predicate on a group.
func (g *generator) having(keys []Term) string {
	operand, predicate := g.onGroup(keys)
	if g.chance(12) {
		predicate = "NOT (" + predicate + ")"
	}
	negates := strings.HasPrefix(predicate, "NOT (") || strings.HasPrefix(predicate, operand+" NOT BETWEEN")
	asksForNull := strings.HasSuffix(predicate, " NULL)") || strings.Contains(predicate, " DISTINCT FROM ")
	if g.nulls && negates && !asksForNull {
		known := fmt.Sprintf("(%s IS NOT NULL AND %s)", operand, predicate)
		g.synonyms = append(g.synonyms, Synonym{Name: "not-unknown", Piece: predicate, SQL: known})
	}
	return predicate
}

// onGroup compares a key or an aggregation. A rounded value is compared only
// with a number that it will not be near.
func (g *generator) onGroup(keys []Term) (operand, predicate string) {
	if len(keys) > 0 && g.chance(25) {
		key := pick(g, keys...)
		i := slices.IndexFunc(g.table.columns, func(c column) bool { return c.Name == key.SQL })
		if i >= 0 {
			return key.SQL, g.onColumn(g.table.columns[i])
		}
	}
	t := g.determined(number)
	if g.chance(35) {
		t = count("count(*)")
	}
	if g.chance(15) {
		t = g.aroundNumber(t, g.constant)
	}
	if t.Rounded {
		return t.SQL, t.SQL + pick(g, " < ", " > ", " >= ") + pick(g, "0.37171", "41.70313", "-3.19173", "1234.56789")
	}
	bound := pick(g, "0", "1", "2", "5", "20", "100", "2.5", "10.0", "'3'", "3000000000")
	return t.SQL, t.SQL + pick(g, g.comparison()+bound, g.comparison()+bound, " > "+bound, " BETWEEN 2 AND 200",
		" NOT BETWEEN 2 AND 5", " IN (1, 2, 3)", " NOT IN (0, 1)", " IS NOT NULL", " IS NULL", " >= count(*)")
}
