package rewrite

import (
	"slices"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// resolveColumns spells each column as the schema does.
func (b *binder) resolveColumns(e *query.Expr) *query.Expr {
	switch {
	case b.err != nil, e.IsStar():
		return e
	case e.IsCall("lookup"): // Pinot leaves its operands to the server.
		return e
	case e.Kind != query.Identifier:
		return mapArgs(e, b.resolveColumns)
	}
	column, found := b.columns.find(b.unqualified(e.Name))
	if !found {
		column, found = b.columns.find(e.Name) // Its own name may begin like the table's.
	}
	switch {
	case found && column.Name != e.Name:
		return query.Ident(column.Name)
	case !found && !isVirtual(e.Name): // Servers have more virtual columns, such as "$ts$DAY".
		b.fail(query.Errorf(query.UnknownColumn, "table %s has no column %q", b.table.Name, e.Name))
	}
	return e
}

// unqualified strips "table." or "database.table." from a column's name.
func (b *binder) unqualified(name string) string {
	_, withoutDatabase, _ := strings.Cut(b.table.Name, ".")
	for _, table := range []string{b.table.Name, withoutDatabase} {
		end := len(table)
		if end > 0 && len(name) > end && name[end] == '.' && b.columns.same(name[:end], table) {
			return name[end+1:]
		}
	}
	return name
}

// expandStars puts all columns, sorted by name, in place of each selected star.
func (b *binder) expandStars(selected []*query.Expr) []*query.Expr {
	if !slices.ContainsFunc(selected, (*query.Expr).IsStar) {
		return selected
	}
	var all []*query.Expr
	for _, column := range b.table.Schema.Columns {
		if !isVirtual(column.Name) {
			all = append(all, query.Ident(column.Name))
		}
	}
	if len(all) == 0 {
		return selected // As with no schema. A query must select something.
	}
	slices.SortFunc(all, func(a, b *query.Expr) int { return query.CompareStrings(a.Name, b.Name) })
	var expanded []*query.Expr
	for _, e := range selected {
		if !e.IsStar() {
			expanded = append(expanded, e)
		} else if b.makeRoom(all...) {
			expanded = append(expanded, all...)
		}
	}
	return expanded
}

// Columns returns the schema's columns that a bound query uses, sorted.
func Columns(q *query.Query) []string {
	var names []string
	var collect step
	collect = func(e *query.Expr) *query.Expr {
		if e.Kind == query.Identifier && !e.IsStar() && !isVirtual(e.Name) {
			names = append(names, e.Name)
		}
		return mapArgs(e, collect)
	}
	scratch := *q
	mapQuery(&scratch, collect)
	slices.Sort(names)
	return slices.Compact(names)
}
