package sql

import "github.com/strand/strand/broker/internal/query"

// A precedence says how tightly an operator binds.
type precedence uint8

const (
	noOperator precedence = iota
	disjunction
	conjunction
	negation
	// truthTest is that of IS NULL and IS TRUE.
	truthTest
	comparison
	// matching is that of IN, BETWEEN, LIKE and AT TIME ZONE.
	matching
	addition
	multiplication
	sign
	subscript
)

// clauseExpr reads an expression that is part of no other.
func (p *parser) clauseExpr() *query.Expr {
	start := p.token.start
	e := p.expr()
	// Chains in parentheses, such as (a+b+c)+d+e, are deeper than the parser went.
	if p.err == nil && !flatten(e, MaxDepth) {
		p.failAt(start, tooDeep, MaxDepth)
	}
	return e
}

// flatten merges each AND within an AND into it, and likewise OR. It does so once
// for a whole new tree, so that no operand is copied at every level. It reports
// whether the tree is then within a depth.
func flatten(e *query.Expr, depth int) bool {
	if depth == 0 {
		return false
	}
	if e.IsCall("AND") || e.IsCall("OR") {
		e.Args = appendOperands(make([]*query.Expr, 0, len(e.Args)), e)
	}
	for _, arg := range e.Args {
		if !flatten(arg, depth-1) {
			return false
		}
	}
	return true
}

func appendOperands(flat []*query.Expr, junction *query.Expr) []*query.Expr {
	for _, arg := range junction.Args {
		if arg.IsCall(junction.Name) {
			flat = appendOperands(flat, arg)
		} else {
			flat = append(flat, arg)
		}
	}
	return flat
}

func (p *parser) expr() *query.Expr {
	return p.exprAbove(noOperator)
}

// exprAbove reads operands for as long as operators bind more tightly than floor.
func (p *parser) exprAbove(floor precedence) *query.Expr {
	p.descend()
	defer p.ascend()
	e := p.prefixed()
	for chain := 1; ; chain++ {
		name, level := p.operator()
		switch {
		case level <= floor:
			return e
		case chain > MaxDepth:
			p.failf(tooDeep, MaxDepth)
		case level == disjunction, level == conjunction:
			e = p.junction(name, level, e)
		case level == matching:
			e = p.match(e)
		case p.is("IS"):
			e = p.test(e)
		case p.accept("["):
			e = p.item(e)
		default:
			p.next()
			if level == comparison && p.atQuantifier() {
				p.unsupported("a comparison with " + p.token.key)
			}
			e = query.Call(name, e, p.exprAbove(level))
		}
	}
}

func (p *parser) atQuantifier() bool {
	return (p.is("ANY") || p.is("SOME") || p.is("ALL")) && p.peek().key == "("
}

// operator returns the precedence of the operator at the current token, and its
// name if the token alone decides that.
func (p *parser) operator() (string, precedence) {
	switch p.token.key {
	case "=":
		return "EQUALS", comparison
	case "<>", "!=":
		return "NOT_EQUALS", comparison
	case "<":
		return "LESS_THAN", comparison
	case "<=":
		return "LESS_THAN_OR_EQUAL", comparison
	case ">":
		return "GREATER_THAN", comparison
	case ">=":
		return "GREATER_THAN_OR_EQUAL", comparison
	case "+":
		return "plus", addition
	case "-":
		return "minus", addition
	case "*":
		return "times", multiplication
	case "/":
		return "divide", multiplication
	case "%":
		return "mod", multiplication
	case "||":
		return "||", multiplication
	case "[":
		return "", subscript
	}
	level := wordPrecedence(p.token.key)
	if level == noOperator {
		return "", noOperator
	}
	following := p.peek()
	switch following.key {
	case "", ",", ";", "FROM":
		// These words are not reserved, and this one is an alias.
		return "", noOperator
	case "NOT":
		following = scan(p.upper, following.end())
	}
	if p.is("IS") && following.key == "DISTINCT" {
		return "", comparison
	}
	return p.token.key, level
}

func wordPrecedence(key string) precedence {
	switch key {
	case "OR":
		return disjunction
	case "AND":
		return conjunction
	case "IS":
		return truthTest
	case "NOT", "IN", "BETWEEN", "LIKE", "ILIKE", "AT":
		return matching
	}
	if isRareOperator(key) {
		return matching
	}
	return noOperator
}

// isRareOperator reports whether a word begins an operator that is left to Pinot.
func isRareOperator(key string) bool {
	switch key {
	case "RLIKE", "SIMILAR", "MEMBER", "SUBMULTISET", "MULTISET", "CONTAINS", "OVERLAPS", "EQUALS",
		"PRECEDES", "SUCCEEDS", "IMMEDIATELY", "FORMAT":
		return true
	}
	return false
}

// prefixed reads an operand, with any NOT or sign before it.
func (p *parser) prefixed() *query.Expr {
	switch {
	case p.accept("NOT"):
		return query.Call("NOT", p.exprAbove(negation))
	case p.accept("-"):
		e := p.exprAbove(sign)
		if e.Value.Type().IsNumber() {
			return query.Lit(negate(e.Value))
		}
		return query.Call("minusprefix", e)
	case p.accept("+"):
		e := p.exprAbove(sign)
		if e.Value.Type().IsNumber() {
			return e
		}
		return query.Call("plusprefix", e)
	}
	return p.fields(p.operand())
}

// junction reads a run of AND or of OR as one list.
func (p *parser) junction(name string, level precedence, first *query.Expr) *query.Expr {
	operands := []*query.Expr{first}
	for {
		p.next()
		operands = append(operands, p.exprAbove(level))
		if _, following := p.operator(); following != level {
			return query.Call(name, operands...)
		}
	}
}

// item reads the rest of a[1].
func (p *parser) item(of *query.Expr) *query.Expr {
	switch p.token.key {
	case "OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL":
		p.unsupported(p.token.key + " in a subscript")
	}
	index := p.expr()
	p.expect("]")
	return p.fields(query.Call("item", of, index))
}

// fields reads any dots after an operand. Pinot allows them only after a name.
func (p *parser) fields(e *query.Expr) *query.Expr {
	if !p.is(".") {
		return e
	}
	if e.Kind != query.Identifier {
		p.failf("only a name can be followed by a dot")
	}
	p.checkLength(e.Name)
	p.next()
	path, _ := p.dottedName()
	return query.Ident(e.Name + "." + path)
}
