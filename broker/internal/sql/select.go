package sql

import (
	"math"
	"strconv"

	"github.com/strand/strand/broker/internal/query"
)

const defaultLimit = 10

// query reads a SELECT.
func (p *parser) query() *query.Query {
	q := &query.Query{Limit: defaultLimit}
	switch {
	case p.is("("):
		p.unsupported("a query in parentheses")
	case !p.accept("SELECT"):
		p.unsupported(p.token.key)
	}
	distinct := p.selectList(q)
	if p.accept("FROM") {
		q.Table = p.table()
		p.filtersAndGroups(q, distinct)
	}
	switch p.token.key {
	case "UNION", "INTERSECT", "EXCEPT", "MINUS":
		p.unsupported(p.token.key)
	}
	if p.accept("ORDER") {
		p.expect("BY")
		q.OrderBy = p.list(p.orderItem)
	}
	p.limits(q)
	return q
}

// selectList reports whether the query is a SELECT DISTINCT.
func (p *parser) selectList(q *query.Query) bool {
	p.skipHints()
	if p.is("STREAM") {
		p.unsupported("STREAM")
	}
	start := p.token.start
	if p.accept("ALL") || !p.accept("DISTINCT") {
		q.Select = p.list(p.selectItem)
		return false
	}
	items := p.list(p.selectItem)
	for _, item := range items {
		switch {
		case item.IsStar():
			p.failAt(start, "DISTINCT needs the names of columns, not *")
		case item.Kind == query.Function && query.IsAggregation(item.Name):
			p.failAt(start, "DISTINCT cannot select an aggregation")
		}
	}
	q.Select = []*query.Expr{query.Call("distinct", items...)}
	return true
}

// skipHints passes over hints, which only the multi-stage engine reads.
func (p *parser) skipHints() {
	if !p.accept("/*+") {
		return
	}
	for p.token.kind != end && !p.is("*/") {
		p.next()
	}
	p.expect("*/")
}

func (p *parser) selectItem() *query.Expr {
	var e *query.Expr
	if p.accept("*") {
		e = query.Ident("*")
	} else {
		e = p.clauseExpr()
	}
	explicit := p.accept("AS")
	var alias string
	switch {
	case explicit && p.is("MEASURE") && p.peek().isName():
		p.unsupported("MEASURE")
	case p.token.kind == stringLiteral:
		alias = unquote(p.spelling())
		p.next()
	case explicit, p.token.isName(), p.token.kind == encodedName:
		alias = p.name()
	default:
		return e
	}
	if e.Kind == query.Identifier && e.Name == alias {
		return e
	}
	return query.Call("as", e, query.Ident(alias))
}

// table reads what follows FROM.
func (p *parser) table() string {
	switch p.token.key {
	case "(":
		p.unsupported("a subquery")
	case "LATERAL", "UNNEST", "TABLE":
		p.unsupported(p.token.key)
	}
	name, _ := p.dottedName()
	aliasStart := p.token.start
	switch p.token.key {
	case "/*+":
		p.unsupported("a hint")
	case "EXTEND", "FOR", "PIVOT", "UNPIVOT", "MATCH_RECOGNIZE":
		p.unsupported(p.token.key)
	}
	var alias string
	if p.accept("AS") || p.token.isName() {
		alias = p.name()
	}
	switch p.token.key {
	case ",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "OUTER", "ASOF":
		p.unsupported("a join")
	case "(":
		p.unsupported("a list after a table's name")
	case "TABLESAMPLE":
		p.unsupported(p.token.key)
	}
	if alias != "" {
		p.failAt(aliasStart, "%s is read as the table's alias, which needs the multi-stage engine", excerpt(alias))
	}
	return name
}

func (p *parser) filtersAndGroups(q *query.Query, distinct bool) {
	if p.accept("WHERE") {
		q.Where = p.clauseExpr()
	}
	if p.is("GROUP") {
		if distinct {
			p.failf("DISTINCT cannot be used with GROUP BY")
		}
		p.expect("GROUP", "BY")
		p.accept("ALL")
		q.GroupBy = p.list(p.groupItem)
	}
	if p.accept("HAVING") {
		q.Having = p.clauseExpr()
	}
	if p.is("WINDOW") || p.is("QUALIFY") {
		p.unsupported("a window")
	}
}

func (p *parser) groupItem() *query.Expr {
	grouping := p.is("GROUPING") && p.peek().key == "SETS"
	if grouping || p.is("ROLLUP") || p.is("CUBE") && p.peek().key == "(" || p.is("DISTINCT") {
		p.unsupported("grouping sets")
	}
	return p.clauseExpr()
}

func (p *parser) orderItem() *query.Expr {
	e := p.clauseExpr()
	if p.accept("DESC") {
		e = query.Call("desc", e)
	} else {
		p.accept("ASC")
		e = query.Call("asc", e)
	}
	if !p.accept("NULLS") {
		return e
	}
	if p.accept("FIRST") {
		return query.Call("nullsfirst", e)
	}
	p.expect("LAST")
	return query.Call("nullslast", e)
}

// limits reads LIMIT or FETCH, and an OFFSET before either or after LIMIT.
func (p *parser) limits(q *query.Query) {
	offsetFirst := p.offset(q)
	switch {
	case p.accept("LIMIT"):
		if p.peek().key == "," {
			q.Offset = p.rowCount()
			p.next()
		}
		q.HasLimit = true
		q.Limit = math.MaxInt32
		if !p.accept("ALL") {
			q.Limit = p.rowCount()
		}
		if !offsetFirst {
			p.offset(q)
		}
	case p.accept("FETCH"):
		if !p.accept("NEXT") {
			p.expect("FIRST")
		}
		q.HasLimit = true
		q.Limit = p.rowCount()
		if !p.accept("ROW") {
			p.expect("ROWS")
		}
		p.expect("ONLY")
	}
}

func (p *parser) offset(q *query.Query) bool {
	if !p.accept("OFFSET") {
		return false
	}
	q.Offset = p.rowCount()
	if p.is("ROW") || p.is("ROWS") {
		p.next()
	}
	return true
}

// rowCount reads a number of rows. It drops a fraction, and stops at the most
// that a server can be asked for.
func (p *parser) rowCount() int {
	if p.token.kind != number {
		p.unexpected("a number of rows")
		return 0
	}
	n, _ := strconv.ParseFloat(p.token.key, 64) // Its only error comes with infinity.
	p.next()
	return int(min(n, math.MaxInt32))
}

// list reads one item or more, with commas between them.
func (p *parser) list(item func() *query.Expr) []*query.Expr {
	items := []*query.Expr{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}
