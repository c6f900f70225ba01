package rewrite

import "github.com/strand/strand/broker/internal/query"

// resolveAliases writes out the aliases in GROUP BY, HAVING and ORDER BY. There an
// alias hides a column of its name. Within the select list names are columns', so
// what takes an alias's place is not searched again.
func (c *compiler) resolveAliases(q *query.Query) {
	aliases := map[string]*query.Expr{}
	for _, e := range q.Select {
		if !e.IsAliased() {
			continue
		}
		alias := e.Args[1].Name
		if aliases[alias] != nil {
			c.badSQL("the alias %q is given twice", alias)
		}
		aliases[alias] = e.Args[0]
	}
	if len(aliases) == 0 {
		return
	}
	var resolve step
	resolve = func(e *query.Expr) *query.Expr {
		if e.Kind == query.Identifier && aliases[e.Name] != nil {
			return c.expand(e, aliases[e.Name])
		}
		return mapArgs(e, resolve)
	}
	q.GroupBy, _ = mapList(q.GroupBy, resolve)
	q.Having = mapClause(q.Having, resolve)
	q.OrderBy, _ = mapList(q.OrderBy, resolve)
}

// resolvePositions writes out GROUP BY 1 and ORDER BY 1. It looks for positions in
// the query as parsed, since an alias or a function that comes to a number is none.
func (c *compiler) resolvePositions(q, parsed *query.Query) {
	q.GroupBy = c.withPositions(q.GroupBy, parsed.GroupBy, q.Select)
	q.OrderBy = c.withPositions(q.OrderBy, parsed.OrderBy, q.Select)
}

func (c *compiler) withPositions(terms, parsed, selected []*query.Expr) []*query.Expr {
	resolved := make([]*query.Expr, len(terms))
	for i, term := range terms {
		resolved[i] = term
		written := sortKey(parsed[i]).Value
		if written.Type() != query.Int {
			continue
		}
		position := int(written.Int())
		if position < 1 || position > len(selected) {
			c.badSQL("position %d is not in the select list, which has 1 to %d", position, len(selected))
			continue
		}
		resolved[i] = c.expand(term, withSortKey(term, withoutAlias(selected[position-1])))
	}
	return resolved
}
