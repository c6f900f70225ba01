package sql

import (
	"slices"

	"github.com/strand/strand/broker/internal/query"
)

// call reads a function's arguments, and any FILTER after them.
func (p *parser) call(spelling string) *query.Expr {
	start := p.token.start
	e := query.Call(FunctionName(spelling))
	p.expect("(")
	switch {
	case p.is(")"):
	case p.accept("*"):
		e.Args = []*query.Expr{query.Ident("*")}
	default:
		if p.is("DISTINCT") {
			e.Name = p.distinctForm(e.Name)
			p.next()
		} else {
			p.accept("ALL")
		}
		e.Args = p.list(p.argument)
	}
	p.closeOperands()
	if query.IsAggregation(e.Name) {
		p.aggregations++
	}
	if usage := misuse(e); usage != "" {
		p.failAt(start, "%s", usage)
	}
	return p.callSuffixes(e)
}

func (p *parser) argument() *query.Expr {
	if p.is("DEFAULT") {
		p.unsupported("DEFAULT as an argument")
	}
	return p.expr()
}

// distinctForm returns the function that f(DISTINCT x) stands for.
func (p *parser) distinctForm(name string) string {
	switch {
	case name == "count", name == "sum", name == "avg":
		return "distinct" + name
	case query.IsAggregation(name):
		p.failf("of the aggregations, only COUNT, SUM and AVG take DISTINCT")
	}
	return name
}

// misuse says how to call one of the functions that Pinot checks as it parses,
// if e calls it otherwise.
func misuse(e *query.Expr) string {
	var least int
	var usage string
	switch e.Name {
	case "jsonextractscalar":
		least, usage = 3, "jsonExtractScalar takes a column, and then as literals a path, a type and perhaps a default"
	case "jsonextractkey":
		least, usage = 2, "jsonExtractKey takes a column, and then as literals a path and perhaps parameters"
	default:
		return ""
	}
	computed := func(arg *query.Expr) bool { return arg.Kind != query.Literal }
	if len(e.Args) < least || len(e.Args) > least+1 || slices.ContainsFunc(e.Args[1:], computed) {
		return usage
	}
	return ""
}

func (p *parser) callSuffixes(e *query.Expr) *query.Expr {
	if p.is("WITHIN") || (p.is("IGNORE") || p.is("RESPECT")) && p.peek().key == "NULLS" {
		p.unsupported(p.token.key + " after a call")
	}
	if p.accept("FILTER") {
		p.expect("(", "WHERE")
		e = query.Call("filter", e, p.expr())
		p.expect(")")
	}
	if p.is("OVER") {
		p.unsupported("a window")
	}
	return e
}
