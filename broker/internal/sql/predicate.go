package sql

import "github.com/strand/strand/broker/internal/query"

// test reads IS and what follows it.
func (p *parser) test(e *query.Expr) *query.Expr {
	p.expect("IS")
	prefix := "IS"
	if p.accept("NOT") {
		prefix = "ISNOT"
	}
	switch key := p.token.key; key {
	case "NULL", "UNKNOWN":
		p.next()
		return query.Call(FunctionName(prefix+"NULL"), e)
	case "TRUE", "FALSE":
		p.next()
		return query.Call(FunctionName(prefix+key), e)
	case "DISTINCT":
		p.expect("DISTINCT", "FROM")
		return query.Call(FunctionName(prefix+"DISTINCTFROM"), e, p.exprAbove(comparison))
	case "A", "EMPTY", "JSON":
		p.unsupported("IS " + key)
	}
	p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	return e
}

// match reads an operator of the precedence matching, and what follows it.
func (p *parser) match(e *query.Expr) *query.Expr {
	negated := p.accept("NOT")
	switch {
	case p.accept("IN"):
		e = p.in(e, negated)
	case p.accept("BETWEEN"):
		e = negatedIf(negated, p.between(e))
	case p.accept("LIKE"), p.accept("ILIKE"):
		e = negatedIf(negated, p.like(e))
	case !negated && p.accept("AT"):
		p.expect("TIME", "ZONE")
		e = query.Call("attimezone", e, p.exprAbove(matching))
	case isRareOperator(p.token.key):
		p.unsupported("the operator " + p.token.key)
	default:
		p.unexpected("IN, BETWEEN or LIKE")
	}
	p.stopAtOperator(matching)
	return e
}

// stopAtOperator leaves the query to Pinot if an operator of at least some
// precedence is next. Pinot groups the likes of "a LIKE b IN (c)" in another way
// for each pair of operators.
func (p *parser) stopAtOperator(least precedence) {
	if _, following := p.operator(); following >= least {
		p.unsupported("IN, BETWEEN, LIKE or AT TIME ZONE beside another operator, with no parentheses")
	}
}

func negatedIf(negated bool, e *query.Expr) *query.Expr {
	if negated {
		return query.Call("NOT", e)
	}
	return e
}

func (p *parser) in(e *query.Expr, negated bool) *query.Expr {
	p.expect("(")
	operands := append([]*query.Expr{e}, p.list(p.expr)...)
	p.closeOperands()
	if negated {
		return query.Call("NOT_IN", operands...)
	}
	return query.Call("IN", operands...)
}

func (p *parser) between(e *query.Expr) *query.Expr {
	symmetric := !p.accept("ASYMMETRIC") && p.accept("SYMMETRIC")
	low := p.exprAbove(matching)
	if !p.is("AND") {
		p.stopAtOperator(disjunction)
	}
	p.expect("AND")
	high := p.exprAbove(matching)
	p.stopAtOperator(comparison)
	between := query.Call("BETWEEN", e, low, high)
	if !symmetric {
		return between
	}
	p.repeat(between)
	return query.Call("OR", between, query.Call("BETWEEN", e, high, low))
}

func (p *parser) like(e *query.Expr) *query.Expr {
	pattern := p.exprAbove(matching)
	if !p.accept("ESCAPE") {
		return query.Call("LIKE", e, pattern)
	}
	escape := p.exprAbove(matching)
	p.stopAtOperator(comparison)
	return query.Call("LIKE", e, pattern, escape)
}

// caseExpr reads the rest of either form of CASE.
func (p *parser) caseExpr() *query.Expr {
	var subject *query.Expr
	if !p.is("WHEN") {
		subject = p.expr()
	}
	var operands []*query.Expr
	for len(operands) == 0 || p.is("WHEN") {
		p.expect("WHEN")
		condition := p.caseCondition(subject)
		p.expect("THEN")
		operands = append(operands, condition, p.expr())
	}
	otherwise := query.Lit(query.Value{})
	start, aggregations := p.token.start, p.aggregations
	if p.accept("ELSE") {
		otherwise = p.expr()
	}
	if p.aggregations > aggregations {
		p.failAt(start, "ELSE cannot hold an aggregation")
	}
	p.expect("END")
	return query.Call("case", append(operands, otherwise)...)
}

func (p *parser) caseCondition(subject *query.Expr) *query.Expr {
	if subject == nil {
		return p.expr()
	}
	p.repeat(subject)
	operands := append([]*query.Expr{subject}, p.list(p.expr)...)
	if len(operands) > 2 {
		return query.Call("IN", operands...)
	}
	return query.Call("EQUALS", operands...)
}

// repeat accounts for putting e into the tree once more. Repeats within repeats
// multiply, so a short text could otherwise stand for a tree too large to walk.
func (p *parser) repeat(e *query.Expr) {
	if p.err != nil {
		return
	}
	for node := range e.All() {
		p.repeated += 1 + len(node.Name) + len(node.Value.Text())
		if p.repeated > MaxLength {
			p.failf("written out for each WHEN or bound, the SQL is longer than the limit of %d bytes", MaxLength)
			return
		}
	}
}
