package querygen

import (
	"slices"
	"strings"
)

// invalid returns a query with one mistake. Its other parts are plain, so that
// the error does not depend on which of two mistakes a broker finds first.
func (g *generator) invalid() Query {
	q := Query{Shape: Invalid, From: g.table.Name, Limit: DefaultLimit}
	key, x, word := g.name(g.column(integer|text)), g.name(g.column(integer)), g.name(g.column(text))
	list := g.name(g.multiValue(anything))
	selects := func(sql ...string) {
		q.Select = nil
		for _, s := range sql {
			q.Select = append(q.Select, Item{Term: Term{SQL: s}})
		}
	}
	selects("count(*)")
	unknown := pick(g, "nowhere", `"no where"`, "other."+x, "nowhere + 1", "noSuchFunction("+x+")", "abs()",
		"upper("+word+", 1, 2)", "CAST("+x+" AS NOTHING)")

	switch g.IntN(14) {
	case 0:
		q.From = pick(g, "nowhere", "nowhere_OFFLINE", "other."+q.From, "a.b."+q.From, q.From+"x", "", "1")
	case 1:
		selects(pick(g, unknown, "max("+unknown+")", "abs(count(*), 1, 2)"))
	case 2:
		q.Where = unknown + " = 1"
	case 3:
		q.GroupBy = by(pick(g, unknown, "0", "7", "count(*)", "1"))
	case 4:
		selects(key)
		q.OrderBy = by(pick(g, unknown, "0", "7", "count(*)", list))
	case 5:
		selects(pick(g, key, "*", "abs("+x+")"), "count(*)")
		q.GroupBy = pick(g, nil, by(g.name(g.column(floating))))
	case 6:
		selects(key, "count(*)")
		q.GroupBy = by(key)
		q.Having = pick(g, "nowhere > 1", g.name(g.column(floating))+" > 1", "count(*) > 'many'", "count(*)")
	case 7:
		selects(pick(g, "sum("+word+")", "avg("+word+")", "sum()", "sum(*)", "max(min("+x+"))", "min("+x+", 2)",
			"percentile("+x+")", "percentile("+x+", 'half')", "boolAnd("+word+")", "sumMV("+x+")", "mode("+word+")",
			"lastWithTime("+x+", "+x+")", "count(DISTINCT "+x+", "+word+")", "percentile("+x+", 200)"))
		// Servers never answer some of these.
		q.Options = []string{"timeoutMs=3000"}
	case 8:
		q.Where = pick(g, x+" = 'abc'", x+" IN (1.5, 2)", x+" > ''", x+" IN ()", x+" IN ("+x+")", "count(*) > 1",
			x+" BETWEEN "+x+" AND 5", word+" LIKE "+word, "REGEXP_LIKE("+word+", '(')", "REGEXP_LIKE("+word+")",
			"TEXT_MATCH("+word+", 'a')", g.name(g.column(binary))+" = 'xyz'", g.name(g.column(timestamp))+" > 'soon'",
			x+" = 99999999999999999999", word+" = 'open", "1 / 'a' = "+x)
	case 9:
		q.Distinct = true
		selects(pick(g, key, "*", "count(*)"))
		q.OrderBy = by(g.name(g.column(floating)))
		q.GroupBy = pick(g, nil, by(key))
	case 10:
		q.Tail = pick(g, " LIMIT -1", " LIMIT 'a'", " LIMIT 1.5", " LIMIT 3000000000", " LIMIT", " WHERE", " ORDER BY",
			" GROUP", ")", " /* open", "; SELECT 1", " a b")
	case 11:
		option := pick(g, "timeoutMs='soon'", "timeoutMs=-5", "timeoutMs", "=1", "numGroupsLimit=0", "a=b c")
		q.Options = []string{option}
	case 12:
		script := `groovy('{"returnType":"INT","isSingleValue":true}', 'arg0', ` + x + ")"
		selects(pick(g, script, "max("+script+")", "", x+",", x+" AS", "select", x+" AS a, "+word+" AS a"))
	default:
		q.Where = g.garbled(x + " > 3 AND 1 = 1 AND ( " + word + " IS NULL OR " + x + " NOT BETWEEN 1 AND 5 )")
	}
	return q
}

// garbled drops or doubles one word.
func (g *generator) garbled(sql string) string {
	words := strings.Fields(sql)
	i := g.IntN(len(words))
	if g.chance(50) {
		return strings.Join(slices.Delete(words, i, i+1), " ")
	}
	return strings.Join(slices.Insert(words, i, words[i]), " ")
}

func by(sql string) []Key {
	return []Key{{Term: Term{SQL: sql}}}
}
