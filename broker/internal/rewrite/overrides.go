package rewrite

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
)

// override applies the table's expressionOverrideMap. As in Pinot, an entry that
// does not parse is passed over, and a replacement is not searched again.
func (b *binder) override(q *query.Query) {
	if len(b.table.Overrides) == 0 {
		return
	}
	var overrides []query.Override
	for _, text := range slices.Sorted(maps.Keys(b.table.Overrides)) {
		from, fromErr := sql.ParseExpr(text)
		to, toErr := sql.ParseExpr(b.table.Overrides[text])
		if fromErr == nil && toErr == nil {
			overrides = append(overrides, query.Override{Expr: from, With: to})
		}
	}
	var replace step
	replace = func(e *query.Expr) *query.Expr {
		for _, o := range overrides {
			if o.Expr.Equal(e) {
				return b.expand(e, o.With)
			}
		}
		return mapArgs(e, replace)
	}
	mapQuery(q, replace)
}

// timestampHints tells servers which calls of datetrunc a timestamp index has
// worked out already.
func timestampHints(q *query.Query, derived []string) []query.Override {
	if len(derived) == 0 {
		return nil
	}
	var hints []query.Override
	var seen query.ExprList
	for e := range q.All() {
		if !truncatesMillis(e) {
			continue
		}
		column := "$" + e.Args[1].Name + "$" + strings.ToUpper(textOf(e.Args[0]))
		if !slices.Contains(derived, column) {
			continue
		}
		if _, added := seen.Add(e); added {
			hints = append(hints, query.Override{Expr: e, With: query.Ident(column)})
		}
	}
	return hints
}

// truncatesMillis reports whether e is datetrunc of a column of milliseconds, in UTC.
func truncatesMillis(e *query.Expr) bool {
	if !e.IsCall("datetrunc") || len(e.Args) < 2 || e.Args[1].Kind != query.Identifier {
		return false
	}
	return len(e.Args) == 2 || len(e.Args) == 3 && strings.EqualFold(textOf(e.Args[2]), "MILLISECONDS")
}
