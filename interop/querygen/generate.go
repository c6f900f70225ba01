package querygen

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// Generate returns the seed's query on one of the tables. Tables that differ
// only in name get queries that differ only in that name.
func Generate(seed uint64, tables []Table) Query {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.table = pick(g, tables...)
	g.oddNames = g.chance(15)
	switch n := g.IntN(100); {
	case n < 3:
		return g.literals()
	case n < 10:
		return g.invalid()
	case n < 11:
		return g.extremeStrings()
	}
	q := g.valid()
	q.Traps = g.traps
	return q
}

type generator struct {
	*rand.Rand
	table Table
	// oddNames varies the case, quoting and qualifiers of names.
	oddNames bool
	// nulls says that the query has null handling.
	nulls bool
	// grouping says that the query has GROUP BY.
	grouping bool
	// inWhere is set while the WHERE clause is made.
	inWhere bool
	// inFilter is set while an aggregation's FILTER is made.
	inFilter bool
	traps    []Trap
}

func (g *generator) chance(percent int) bool {
	return g.IntN(100) < percent
}

func pick[T any](g *generator, choices ...T) T {
	return choices[g.IntN(len(choices))]
}

func several[T any](g *generator, least, most int, one func() T) []T {
	all := make([]T, least+g.IntN(most-least+1))
	for i := range all {
		all[i] = one()
	}
	return all
}

func (g *generator) call(function string, operands ...string) string {
	if g.chance(30) {
		function = pick(g, strings.ToUpper, strings.ToLower)(function)
	}
	return function + "(" + strings.Join(operands, ", ") + ")"
}

// base returns what queries of every shape have: a table, options and a filter.
func (g *generator) base(shape Shape) Query {
	q := Query{Shape: shape, From: g.table.Name, Limit: DefaultLimit}
	q.style = style{
		lowerCase:     g.chance(15),
		manyLines:     g.chance(5),
		commaOffset:   g.chance(40),
		legacyOptions: g.chance(8),
	}
	if g.oddNames {
		q.From = pick(g, q.From, strings.ToUpper(q.From), `"`+q.From+`"`, "default."+q.From)
	}
	g.nulls = g.chance(30)
	if g.nulls {
		q.Options = append(q.Options, NullHandling)
	}
	if g.chance(4) {
		q.Options = append(q.Options, pick(g, "timeoutMs=60000", "useMultistageEngine=false", "unheardOf=1"))
	}
	if g.chance(72) {
		g.where(&q, pick(g, 0, 1, 1, 2))
	}
	if g.chance(5) && !q.style.legacyOptions {
		q.Tail = pick(g, ";", " ; ", " -- that's all", " /* LIMIT 1 */", "\n")
	}
	return q
}

func (g *generator) valid() Query {
	var q Query
	switch n := g.IntN(100); {
	case n < 9:
		q = g.selection(Selection)
	case n < 25:
		q = g.selection(Sorted)
	case n < 37:
		q = g.distinct()
	case n < 62:
		return g.aggregate()
	default:
		q = g.grouped()
	}
	q.Limit = pick(g, DefaultLimit, DefaultLimit, DefaultLimit, 1, 2, 3, 5, 7, 25, 100, 100, 1000, 5000, 100_000)
	if g.chance(2) {
		q.Limit = 0
	}
	if g.chance(15) {
		q.Offset = pick(g, 1, 1, 2, 3, 10, 50, 5000)
	}
	return q
}

func (g *generator) selection(shape Shape) Query {
	q := g.base(shape)
	terms := several(g, 1, 4, func() Term {
		if g.chance(10) {
			return Term{SQL: g.name(g.multiValue(anything))}
		}
		return g.ofRow()
	})
	if g.chance(8) {
		odd := pick(g, "1", "'x'", "2.5", "true", "3000000000", "1 + 2", "$segmentName", "$docId")
		terms = slices.Insert(terms, g.IntN(len(terms)+1), Term{SQL: odd})
	}
	q.Select = g.items(terms)
	if g.chance(12) {
		q.Select = append([]Item{{Term: Term{SQL: "*"}}}, q.Select[:g.IntN(2)]...)
	}
	if shape == Sorted {
		q.OrderBy = g.orderBy(q.Select, g.ofRow)
	}
	return q
}

func (g *generator) distinct() Query {
	q := g.base(Distinct)
	g.grouping = true
	keys := g.keys()
	q.Select = g.items(keys)
	q.Distinct = g.chance(75)
	if !q.Distinct {
		q.GroupBy = g.groupBy(keys, q.Select)
	}
	if !q.Distinct && g.chance(15) {
		q.Having, q.SafeHaving = g.having(keys)
	}
	if g.chance(65) {
		q.OrderBy = g.orderBy(q.Select, func() Term { return pick(g, keys...) })
	}
	if q.Distinct && q.OrderBy != nil && g.chance(90) {
		// Pinot refuses most aliases and ordinals here.
		q.OrderBy = writtenOut(q.OrderBy)
		for i := range q.Select {
			q.Select[i].Alias = ""
		}
	}
	return q
}

func (g *generator) aggregate() Query {
	q := g.base(Aggregation)
	terms := several(g, 1, 4, g.ofGroup)
	if g.chance(8) {
		terms = append(terms, terms[0])
	}
	q.Select = g.items(terms)
	if q.Where == "" && g.chance(15) {
		q.Having, q.SafeHaving = g.having(nil)
	}
	if g.chance(3) {
		q.OrderBy = []Key{{Term: g.determined(number)}}
	}
	if g.chance(6) {
		q.Limit = pick(g, 0, 1, 1, 100)
	}
	return q
}

func (g *generator) grouped() Query {
	q := g.base(Grouped)
	g.grouping = true
	keys := g.keys()
	terms := several(g, 1, 3, g.ofGroup)
	if len(keys) > 1 && g.chance(3) {
		terms = []Term{keys[0]}
	}
	if g.chance(3) {
		terms = append(terms, Term{SQL: pick(g, "'total'", "7", "2.5")})
	}
	for _, key := range keys {
		switch n := g.IntN(100); {
		case n < 82:
			terms = slices.Insert(terms, pick(g, 0, 0, 0, len(terms)), key)
		case n < 94:
			terms = append(terms, g.around(key, g.constant))
		}
	}
	q.Select = g.items(terms)
	q.GroupBy = g.groupBy(keys, q.Select)
	if g.chance(28) {
		q.Having, q.SafeHaving = g.having(keys)
	}
	for q.Having != "" && g.chance(25) {
		operator := pick(g, " AND ", " OR ")
		sql, safe := g.having(keys)
		q.Having, q.SafeHaving = q.Having+operator+sql, q.SafeHaving+operator+safe
	}
	if g.chance(72) {
		q.OrderBy = g.orderBy(q.Select, func() Term { return pick(g, pick(g, keys...), g.determined(anything)) })
	}
	return q
}

// extremeStrings returns a query that touches no null, so that null handling
// does not change its meaning. Without that option Pinot often fails it.
func (g *generator) extremeStrings() Query {
	q := Query{Shape: Aggregation, From: g.table.Name, Limit: DefaultLimit}
	terms := several(g, 1, 2, func() Term { return g.extremeString(g.named("note", "service", "userName")) })
	q.Select = g.items(append(terms, count("count(*)")))
	c := g.named(uniqueColumn, partitionColumn, dayColumn)
	q.Where = c.Name + g.comparison() + g.present(c)
	return q
}

func (g *generator) literals() Query {
	q := Query{Shape: Literals, Select: g.items(several(g, 1, 3, g.constantExpression)), Limit: DefaultLimit}
	if g.chance(25) {
		q.From = g.table.Name
	}
	return q
}
