package rewrite

import (
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
)

// Compile does the rewrites that need no table, and checks the query. Functions
// that read the clock see now, so that all servers get the same instant.
func Compile(parsed *query.Query, now time.Time) (*query.Query, error) {
	if err := checkSupported(parsed); err != nil {
		return nil, err
	}
	q := *parsed
	c := compiler{now: now}
	mapQuery(&q, c.fold)
	q.Select, _ = mapList(q.Select, hoistArithmetic)
	q.Select, _ = mapList(q.Select, aggregateElements)
	q.Where = mapClause(q.Where, c.condition)
	q.Having = mapClause(q.Having, c.condition)
	c.resolveAliases(&q)
	c.resolvePositions(&q, parsed)
	if c.err != nil {
		return nil, c.err
	}
	groupingToDistinct(&q)
	mapQuery(&q, c.nameCastType)
	if c.err != nil {
		return nil, c.err
	}
	if err := validate(&q); err != nil {
		return nil, err
	}
	return &q, nil
}

type compiler struct {
	progress
	now time.Time
}

// checkSupported finds the functions that stand for more than one query, or that
// a Java broker rewrites only if its own settings say so.
func checkSupported(q *query.Query) error {
	for e := range q.All() {
		if e.Kind != query.Function {
			continue
		}
		switch e.Name {
		case "insubquery", "inpartitionedsubquery", "gapfill", "exprmin", "exprmax", "clpdecode", "clpmatch":
			return unsupported(e)
		}
	}
	return nil
}

func unsupported(call *query.Expr) error {
	return &query.Unsupported{What: "the function " + call.Name}
}

// nameCastType puts Pinot's names for types in place of SQL's. Like Pinot it
// leaves a cast within a cast alone, which shows in the column's name.
func (c *compiler) nameCastType(e *query.Expr) *query.Expr {
	if !e.IsCall("cast") {
		return mapArgs(e, c.nameCastType)
	}
	if len(e.Args) != 2 || textOf(e.Args[1]) == "" {
		c.badSQL("CAST takes a value and the name of a type")
		return e
	}
	name, ok := pinotTypeName(textOf(e.Args[1]))
	if !ok {
		return e
	}
	return query.Call("cast", e.Args[0], query.Lit(query.StringValue(name)))
}

func pinotTypeName(sqlName string) (name string, differs bool) {
	switch name = strings.ToUpper(sqlName); name {
	case "BIGINT":
		return "LONG", true
	case "VARCHAR":
		return "STRING", true
	case "VARBINARY":
		return "BYTES", true
	}
	return name, false
}

// groupingToDistinct turns a GROUP BY that only lists its keys into DISTINCT. One
// with a HAVING stays, since DISTINCT has no groups to test.
func groupingToDistinct(q *query.Query) {
	if len(q.GroupBy) == 0 || q.Having != nil || anyAggregates(q.Select) || anyAggregates(q.OrderBy) {
		return
	}
	if selectsItsKeys(q) {
		q.Select = []*query.Expr{query.Call("distinct", q.Select...)}
		q.GroupBy = nil
	}
}

func anyAggregates(list []*query.Expr) bool {
	return slices.ContainsFunc(list, (*query.Expr).Aggregates)
}

// selectsItsKeys reports whether the select list has all keys, and nothing else.
func selectsItsKeys(q *query.Query) bool {
	keys := query.ListOf(q.GroupBy)
	selected, _ := mapList(q.Select, withoutAlias)
	isOther := func(e *query.Expr) bool { return !keys.Has(e) }
	return !slices.ContainsFunc(selected, isOther) && len(query.ListOf(selected).Exprs()) == len(keys.Exprs())
}
