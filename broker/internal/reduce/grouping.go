package reduce

import (
	"errors"
	"slices"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/reduce/aggregate"
	"github.com/strand/strand/broker/internal/scalar"
	"github.com/strand/strand/pinot"
)

// A grouping is the plan of a query whose rows are groups. DISTINCT has keys and
// no aggregations, and an aggregation with no GROUP BY has one group and no keys.
type grouping struct {
	clauses
	// columns and sources have what servers send: the keys, and then the aggregations.
	columns query.ExprList
	sources []source
	keys    int
	// single is set if all rows make one group, which is there even if it has no rows.
	single bool
	// functions has one for each column after the keys.
	functions []*aggregate.Function
	names     []string
	trimming  trimming
}

func newGrouping(c clauses, schema *pinot.Schema) (*grouping, error) {
	if c.distinct && (len(c.groupBy) > 0 || c.selectsAggregation()) {
		return nil, &query.Unsupported{What: "DISTINCT together with GROUP BY or an aggregation"}
	}
	g := &grouping{clauses: c}
	g.addKeys(schema)
	if err := g.addAggregations(); err != nil {
		return nil, err
	}
	g.names = make([]string, len(c.outputs))
	for i, o := range c.outputs {
		g.names[i] = o.name(g.label(o.expr))
	}
	g.trimming = g.chooseTrimming()
	return g, g.checkOverloads()
}

func (g *grouping) addKeys(schema *pinot.Schema) {
	keys := g.groupBy
	g.single = !g.distinct && len(keys) == 0
	if g.distinct {
		for _, o := range g.outputs {
			keys = append(keys, o.expr)
		}
	}
	if g.single && g.garblesEmptyShares() {
		// With a key, a server that has no rows sends no share at all.
		keys = []*query.Expr{query.Lit(query.StringValue("all"))}
	}
	for _, key := range keys {
		typ := schemaType(key, schema)
		if typ.IsArray() {
			typ = typ.Element() // Each value makes a group.
		}
		g.columns.Append(key)
		g.sources = append(g.sources, source{expr: key, typ: typ})
	}
	g.keys = len(keys)
}

func (g *grouping) addAggregations() error {
	if g.single {
		// One row needs no order, and Pinot takes any.
		g.order = slices.DeleteFunc(g.order, func(t term) bool { return !t.expr.Aggregates() })
	}
	for _, o := range g.outputs {
		if err := g.collect(o.expr, query.MergeFailed); err != nil {
			return err
		}
	}
	for _, t := range g.order {
		if err := g.collect(t.expr, query.ExecutionFailed); err != nil {
			return err
		}
	}
	if err := g.collectCondition(g.having); err != nil {
		return err
	}
	if len(g.sources) == 0 {
		return query.Errorf(query.Invalid, "HAVING needs GROUP BY or an aggregation")
	}
	return nil
}

// collect adds the aggregations in e, and checks that what is around them can be
// evaluated. A column that is no key fails with the code ungrouped, since Pinot's
// depends on the clause.
func (g *grouping) collect(e *query.Expr, ungrouped query.Code) error {
	if g.columns.Has(e) {
		return nil
	}
	switch {
	case e.Kind == query.Literal:
		return nil
	case e.Kind == query.Identifier:
		return query.Errorf(ungrouped, "%s is neither grouped by nor aggregated", e.Name)
	case e.IsCall("filter") || query.IsAggregation(e.Name):
		return g.addAggregation(e)
	case !scalar.Known(e.Name):
		return &query.Unsupported{What: "the function " + e.Name + " on the results of GROUP BY or an aggregation"}
	}
	for _, arg := range e.Args {
		if err := g.collect(arg, ungrouped); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouping) addAggregation(e *query.Expr) error {
	call, suffix := e, ""
	if e.IsCall("filter") {
		if len(e.Args) != 2 || e.Args[0].Kind != query.Function || !query.IsAggregation(e.Args[0].Name) {
			return query.Errorf(query.Invalid, "FILTER must follow an aggregation")
		}
		if g.garblesEmptyShare(e.Args[0]) {
			return query.Errorf(query.Invalid, "%s with FILTER needs SET enableNullHandling=true: "+
				"without it, servers send a wrong value where no row passes", e.Args[0].Name)
		}
		filter, err := filterLabel(e.Args[1])
		if err != nil {
			return err
		}
		call, suffix = e.Args[0], " FILTER(WHERE "+filter+")"
	}
	f, err := aggregate.New(call, g.nullHandling)
	if err != nil {
		return err
	}
	f.Label += suffix
	g.columns.Append(e)
	g.sources = append(g.sources, source{expr: e, typ: f.Form})
	g.functions = append(g.functions, f)
	return nil
}

// garblesEmptyShare reports whether e is an aggregation for which a server that
// has no rows sends an arbitrary string, or a reply that cannot be read.
func (g *grouping) garblesEmptyShare(e *query.Expr) bool {
	return !g.nullHandling && (e.IsCall("minstring") || e.IsCall("maxstring"))
}

func (g *grouping) garblesEmptyShares() bool {
	for e := range g.whole.All() {
		if g.garblesEmptyShare(e) {
			return true
		}
	}
	return false
}

// label differs from [query.Expr.Label] for an aggregation that has no function around it.
func (g *grouping) label(e *query.Expr) string {
	if col, ok := g.columns.Index(e); ok && col >= g.keys {
		return g.functions[col-g.keys].Label
	}
	return e.Label()
}

// checkOverloads finds a function that cannot be evaluated for the types of its
// arguments, if those are known before any server is asked. Other errors wait
// for the merge, where Pinot reports them.
func (g *grouping) checkOverloads() error {
	if slices.ContainsFunc(g.sources, func(s source) bool { return s.typ == query.Unknown }) {
		return nil
	}
	s := g.newScope(&groups{}, typesWithoutRows(nil, g.sources), &meter{})
	_, outputsErr := s.outputs()
	_, orderErr := s.sortKeys()
	_, havingErr := s.filter(nil)
	if unsupported, ok := errors.AsType[*query.Unsupported](errors.Join(outputsErr, orderErr, havingErr)); ok {
		return unsupported
	}
	return nil
}

func (g *grouping) reduce(replies []*datatable.Table, m *meter) (*query.Table, error) {
	types, err := columnTypes(replies, g.sources)
	if err != nil {
		return nil, err
	}
	if err := g.checkForms(types); err != nil {
		return nil, err
	}
	if err := g.checkWhole(replies); err != nil {
		return nil, err
	}
	found, err := linkGroups(replies, g.keys, m)
	if err != nil {
		return nil, err
	}
	if g.single {
		found.heads = []int32{0}
	}

	s := g.newScope(found, types, m)
	outputs, err := s.outputs()
	if err != nil {
		return nil, err
	}
	heads, err := s.choose()
	if err != nil {
		return nil, err
	}
	return answer(g.names, outputs, heads, m)
}

// checkForms checks that each aggregation came in the type of column that it is merged from.
func (g *grouping) checkForms(types []query.Type) error {
	for i, f := range g.functions {
		if sent := types[g.keys+i]; sent != f.Form {
			return query.Errorf(query.MergeFailed, "a server sent %s as %s, and not as %s", f.Label, sent, f.Form)
		}
	}
	return nil
}
