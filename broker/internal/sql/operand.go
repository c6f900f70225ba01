package sql

import "github.com/strand/strand/broker/internal/query"

// operand reads a literal, a column, a call, or an expression in parentheses.
func (p *parser) operand() *query.Expr {
	if p.token.kind != word {
		return p.operandThatIsNoWord()
	}
	key, following := p.token.key, p.peek()
	if value, ok := p.keywordLiteral(following); ok {
		return query.Lit(value)
	}
	switch {
	case p.accept("CASE"):
		return p.caseExpr()
	case p.previous == "(" && isQueryKeyword(key):
		p.unsupported("a subquery")
	case key == "ARRAY" && following.key == "[":
		return p.array()
	case p.atRareOperand(following):
		p.unsupported(key)
	case following.key == "(":
		if e := p.specialCall(); e != nil {
			return e
		}
		if p.token.isFunctionName() {
			name := p.spelling()
			p.next()
			return p.call(name)
		}
	}
	return p.columnOrCall()
}

func (p *parser) operandThatIsNoWord() *query.Expr {
	switch {
	case p.token.kind == number:
		return query.Lit(p.numberValue())
	case p.token.kind == bytesLiteral:
		return query.Lit(p.bytesValue())
	case p.token.kind == stringLiteral:
		value := p.stringValue()
		p.stopAtSecondPart()
		return query.Lit(value)
	case p.token.kind == encodedString:
		p.unsupported("a string with a prefix")
	case p.is("{"):
		p.unsupported("a JDBC escape")
	case p.accept("("):
		return p.parenthesized()
	}
	return p.columnOrCall()
}

// atRareOperand reports whether the current word begins syntax that is left to Pinot.
func (p *parser) atRareOperand(following token) bool {
	switch key := p.token.key; key {
	case "EXISTS", "UNIQUE":
		return true
	case "NEW", "SPECIFIC", "RUNNING", "FINAL":
		beforeCall := following.isName() && scan(p.upper, following.end()).key == "("
		return beforeCall && wordPrecedence(following.key) == noOperator
	case "NEXT", "CURRENT":
		return following.key == "VALUE" || following.key == "("
	case "ARRAY", "MAP", "MULTISET":
		return following.key == "(" || following.key == "[" || key == "ARRAY" && following.kind == stringLiteral
	case "DECIMAL":
		return following.kind == stringLiteral
	case "TIME", "TIMESTAMP":
		return following.key == "WITH"
	case "ARRAY_CONCAT_AGG", "CLASSIFIER", "CONTAINS_SUBSTR", "CONVERT", "CURSOR", "DATE_DIFF", "DATETIME_DIFF",
		"DATETIME_TRUNC", "FIRST", "GROUP_CONCAT", "JSON_ARRAY", "JSON_ARRAYAGG", "JSON_EXISTS", "JSON_OBJECT",
		"JSON_OBJECTAGG", "JSON_QUERY", "JSON_VALUE", "LAST", "MATCH_NUMBER", "OVERLAY", "PERCENTILE_CONT",
		"PERCENTILE_DISC", "PERIOD", "PREV", "ROW", "SAFE_CAST", "STRING_AGG", "TIME_DIFF", "TIME_TRUNC",
		"TIMESTAMP_DIFF", "TIMESTAMP_TRUNC", "TRANSLATE", "TRY_CAST":
		return following.key == "("
	}
	return false
}

func (p *parser) columnOrCall() *query.Expr {
	if !p.token.isName() && p.token.kind != encodedName {
		p.unexpected("an expression")
	}
	whole, last := p.dottedName()
	switch {
	case p.is("("):
		return p.call(last)
	case p.accept("."):
		// Pinot drops the table from t.*.
		p.expect("*")
		return query.Ident("*")
	}
	return query.Ident(whole)
}

// parenthesized reads what follows an opening parenthesis.
func (p *parser) parenthesized() *query.Expr {
	e := p.expr()
	if p.accept(",") {
		e = query.Call("row", append([]*query.Expr{e}, p.list(p.expr)...)...)
	}
	p.closeOperands()
	return e
}

// closeOperands reads the parenthesis after a list of operands.
func (p *parser) closeOperands() {
	switch p.token.key {
	case "=>":
		p.unsupported("a named argument")
	case "->":
		p.unsupported("a lambda")
	case "ORDER", "IGNORE", "RESPECT", "SEPARATOR":
		p.unsupported(p.token.key + " among arguments")
	}
	p.expect(")")
}

func (p *parser) array() *query.Expr {
	p.expect("ARRAY", "[")
	var elements []*query.Expr
	if !p.is("]") {
		elements = p.list(p.expr)
	}
	p.expect("]")
	return query.Call("arrayvalueconstructor", elements...)
}
