package rewrite

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// validate refuses what Pinot's broker refuses before it looks for the table.
func validate(q *query.Query) error {
	if err := validateGrouping(q); err != nil {
		return err
	}
	if err := validateDistinct(q); err != nil {
		return err
	}
	if err := validateFilter(q.Where); err != nil {
		return err
	}
	selected, _ := mapList(q.Select, withoutAlias)
	if q.Table == "" && !allLiteral(selected) {
		return query.Errorf(query.Invalid, "the query has no FROM clause, and selects more than literals")
	}
	return nil
}

func validateGrouping(q *query.Query) error {
	if len(q.GroupBy) == 0 {
		isPlain := func(e *query.Expr) bool { return !e.Aggregates() }
		if anyAggregates(q.Select) && slices.ContainsFunc(q.Select, isPlain) {
			return query.Errorf(query.BadSQL, "selecting both aggregations and other expressions needs a GROUP BY")
		}
		return nil
	}
	keys := query.ListOf(q.GroupBy)
	for _, e := range q.Select {
		if e.Aggregates() {
			continue
		}
		if column := keys.ColumnOutside(withoutAlias(e)); column != nil {
			return query.Errorf(query.BadSQL, "column %q must be in GROUP BY, or within an aggregation", column.Name)
		}
	}
	if anyAggregates(q.GroupBy) {
		return query.Errorf(query.BadSQL, "GROUP BY cannot have an aggregation")
	}
	return nil
}

func validateDistinct(q *query.Query) error {
	if len(q.Select) != 1 || !q.Select[0].IsCall("distinct") {
		return nil
	}
	if len(q.GroupBy) > 0 {
		return query.Errorf(query.BadSQL, "DISTINCT cannot be used with GROUP BY")
	}
	if q.Limit <= 0 {
		return query.Errorf(query.BadSQL, "DISTINCT needs a LIMIT above 0")
	}
	selected, _ := mapList(q.Select[0].Args, withoutAlias)
	distinct := query.ListOf(selected)
	for _, term := range q.OrderBy {
		if !distinct.Has(sortKey(term)) {
			return query.Errorf(query.BadSQL,
				"with DISTINCT, ORDER BY takes only selected expressions, and not their aliases or positions")
		}
	}
	return nil
}

func validateFilter(e *query.Expr) error {
	switch {
	case e == nil, isLiteral(e):
	case isConnective(e):
		for _, arg := range e.Args {
			if err := validateFilter(arg); err != nil {
				return err
			}
		}
	case e.Name == similar:
		vector := e.Args[1].Value.Type()
		if e.Args[0].Kind != query.Identifier || !vector.Element().IsFloating() {
			return query.Errorf(query.BadSQL, "%s takes a column and an array of FLOAT or DOUBLE", e.Name)
		}
	case slices.ContainsFunc(e.Args[1:], isNullLiteral):
		return query.Errorf(query.BadSQL, "%s cannot compare with NULL; use IS NULL or IS NOT NULL", e.Name)
	}
	return nil
}

func isNullLiteral(e *query.Expr) bool {
	return isLiteral(e) && e.Value.IsNull()
}
