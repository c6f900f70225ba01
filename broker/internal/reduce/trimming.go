package reduce

import (
	"slices"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// The options by which a query asks for groups to be trimmed. -1 turns each off.
const (
	serverTrimOption  = "minServerGroupTrimSize"
	segmentTrimOption = "minSegmentGroupTrimSize"
)

// maxServerGroups is how many groups a server may hold when it is not to trim
// them. It is the number at which one would begin to by default, so its memory
// is bounded as it is with Pinot's broker.
const maxServerGroups = 1_000_000

// A trimming says which groups a server may leave out of its reply.
type trimming int

const (
	// byKeys lets a server keep the groups whose keys come first. A group that
	// is on the page is then among the first on every server that has it.
	byKeys trimming = iota
	// never is for a page that depends on merged values. A group that is last
	// on each server can be first over all of them, or pass HAVING.
	never
	// asAsked is for a query whose options accept an answer that may be wrong.
	asAsked
)

func (g *grouping) chooseTrimming() trimming {
	notKey := func(t term) bool {
		col, ok := g.columns.Index(t.expr)
		return !ok || col >= g.keys
	}
	// Terms that follow all of the keys have no ties to settle.
	deciding := g.order[:min(g.keys, len(g.order))]
	_, trimsServers := g.whole.Options[serverTrimOption]
	_, trimsSegments := g.whole.Options[segmentTrimOption]
	switch {
	case g.single || g.page.limit == 0:
		return byKeys
	case g.having == nil && !slices.ContainsFunc(deciding, notKey):
		return byKeys
	case len(g.functions) > 0 && (trimsServers || trimsSegments):
		return asAsked
	default:
		return never
	}
}

// ask selects each key and aggregation once, and nothing around them.
func (g *grouping) ask(server *query.Query) {
	columns := g.columns.Exprs()
	server.Select, server.GroupBy = columns, columns[:g.keys]
	server.Having, server.OrderBy = nil, nil
	server.Offset, server.Limit = 0, g.page.depth()
	if len(g.functions) == 0 {
		server.Select, server.GroupBy = []*query.Expr{query.Call("distinct", columns...)}, nil
	}
	if g.single || g.page.limit == 0 {
		return
	}
	switch g.trimming {
	case byKeys:
		g.askFirstKeys(server)
	case never:
		// With no order a server trims nothing, and takes in groups up to the limit.
		server.Limit = g.groupLimit()
	case asAsked:
		g.askTrimmed(server)
	}
	g.avoidSortedMerge(server)
}

func (g *grouping) askFirstKeys(server *query.Query) {
	order := g.order[:min(g.keys, len(g.order))]
	// A group with no aggregations is whole wherever it is found, so for DISTINCT
	// servers need not agree on which to send, and may stop when they have enough.
	if len(g.functions) > 0 {
		order = g.thenByKeys(order)
	}
	server.OrderBy = orderBy(order)
}

// askTrimmed allows the trimming that the query names, and no other.
func (g *grouping) askTrimmed(server *query.Query) {
	server.Having, server.OrderBy = g.having, orderBy(g.thenByKeys(g.order))
	for _, option := range []string{serverTrimOption, segmentTrimOption} {
		if _, given := server.Options[option]; !given {
			server.Options[option] = "-1"
		}
	}
}

// avoidSortedMerge keeps a server from merging its segments' groups as sorted
// lists, unless the keys are columns. In that merge Pinot 1.5 takes every other
// key for the same one, and so adds up groups that differ.
func (g *grouping) avoidSortedMerge(server *query.Query) {
	computed := func(key *query.Expr) bool { return key.Kind != query.Identifier }
	if len(server.OrderBy) > 0 && slices.ContainsFunc(server.GroupBy, computed) {
		server.Options["sortAggregateLimitThreshold"] = "1"
	}
}

// thenByKeys returns the terms, and after them the keys that they lack. No two
// groups tie in that order.
func (g *grouping) thenByKeys(terms []term) []term {
	var sorted query.ExprList
	for _, t := range terms {
		sorted.Add(t.expr)
	}
	terms = slices.Clone(terms)
	for _, key := range g.columns.Exprs()[:g.keys] {
		if _, added := sorted.Add(key); added {
			terms = append(terms, term{expr: key})
		}
	}
	return terms
}

func (g *grouping) groupLimit() int {
	return max(maxServerGroups, g.page.depth())
}

// checkWhole fails if a server that had to send every group may have run out of room.
func (g *grouping) checkWhole(replies []*datatable.Table) error {
	full := func(reply *datatable.Table) bool { return reply.Rows >= g.groupLimit() }
	if g.trimming == never && slices.ContainsFunc(replies, full) {
		return query.Errorf(query.OverResourceLimit,
			"a server has %d groups or more, and an exact answer needs them all; "+
				"for an approximate one, SET %s=5000", g.groupLimit(), serverTrimOption)
	}
	return nil
}
