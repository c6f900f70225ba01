package sql

import (
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// specialCall reads a call of a function that has a grammar of its own. It
// returns nil, and reads nothing, at any other.
func (p *parser) specialCall() *query.Expr {
	var arguments func(*parser) []*query.Expr
	name := p.token.key
	switch name {
	case "CAST":
		arguments = (*parser).castArguments
	case "EXTRACT":
		arguments = (*parser).extractArguments
	case "POSITION":
		arguments = (*parser).positionArguments
	case "SUBSTRING":
		arguments = (*parser).substringArguments
	case "TRIM":
		arguments = (*parser).trimArguments
	case "FLOOR":
		arguments = (*parser).roundingArguments
	case "CEIL", "CEILING":
		name, arguments = "CEIL", (*parser).roundingArguments
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		arguments = (*parser).timestampArguments
	case "DATE_TRUNC":
		arguments = (*parser).dateTruncArguments
	default:
		return nil
	}
	p.next()
	p.expect("(")
	e := query.Call(FunctionName(name), arguments(p)...)
	p.expect(")")
	return e
}

func stringExpr(text string) *query.Expr {
	return query.Lit(query.StringValue(text))
}

func (p *parser) castArguments() []*query.Expr {
	e := p.expr()
	p.expect("AS")
	name := p.typeName()
	for p.is("ARRAY") || p.is("MULTISET") {
		name = p.token.key
		p.next()
	}
	switch p.token.key {
	case "FORMAT", "CHARACTER", "WITH", "WITHOUT", "<", ".":
		p.unsupported(rareType)
	}
	return []*query.Expr{e, stringExpr(name)}
}

const rareType = "a CAST to a type with more than a name and a size"

// typeName returns the standard name of a type of SQL, and any other as it is written.
func (p *parser) typeName() string {
	key := p.token.key
	switch key {
	case "ROW", "INTERVAL":
		p.unsupported(rareType)
	case "INT", "INTEGER":
		return p.sizedType("INTEGER", 0)
	case "LONG", "BIGINT":
		return p.sizedType("BIGINT", 0)
	case "BOOLEAN", "TINYINT", "SMALLINT", "REAL", "FLOAT", "DATE", "GEOMETRY", "VARIANT", "UUID":
		return p.sizedType(key, 0)
	case "DOUBLE":
		p.next()
		p.accept("PRECISION")
		return key
	case "DECIMAL", "DEC", "NUMERIC", "BIG_DECIMAL":
		return p.sizedType("DECIMAL", 2)
	case "ANY":
		return p.sizedType(key, 2)
	case "TIME", "TIMESTAMP":
		return p.sizedType(key, 1)
	case "STRING", "VARCHAR":
		return p.sizedType("VARCHAR", 1)
	case "BYTES", "VARBINARY":
		return p.sizedType("VARBINARY", 1)
	case "CHAR", "CHARACTER", "BINARY":
		name := strings.Replace(key, "CHARACTER", "CHAR", 1)
		if p.peek().key == "VARYING" {
			p.next()
			name = "VAR" + name
		}
		return p.sizedType(name, 1)
	}
	return p.name()
}

// sizedType passes over a type's last word, and up to so many sizes, which Pinot ignores.
func (p *parser) sizedType(name string, sizes int) string {
	p.next()
	if sizes == 0 || !p.accept("(") {
		return name
	}
	p.size()
	if sizes > 1 && p.accept(",") {
		p.accept("-")
		p.size()
	}
	p.expect(")")
	return name
}

func (p *parser) size() {
	if p.token.kind != number || skipDigits(p.token.key, 0) < len(p.token.key) {
		p.unexpected("a size")
	}
	p.next()
}

func (p *parser) extractArguments() []*query.Expr {
	unit := p.timeUnit()
	p.expect("FROM")
	return []*query.Expr{unit, p.expr()}
}

// timeUnit reads a unit such as DAY. Pinot puts one that it does not know in backticks.
func (p *parser) timeUnit() *query.Expr {
	unit := knownTimeUnit(p.token.key)
	if unit == "" {
		return stringExpr("`" + strings.ReplaceAll(p.name(), "`", "``") + "`")
	}
	p.next()
	if unit == "WEEK" && p.is("(") {
		p.unsupported("a week that begins on a given day")
	}
	return stringExpr(unit)
}

func knownTimeUnit(key string) string {
	switch key {
	case "NANOSECOND", "MICROSECOND", "MILLISECOND", "SECOND", "MINUTE", "HOUR", "DAY", "DOW", "DOY", "ISODOW",
		"ISOYEAR", "WEEK", "MONTH", "QUARTER", "YEAR", "EPOCH", "DECADE", "CENTURY", "MILLENNIUM":
		return key
	case "DAYOFWEEK":
		return "DOW"
	case "DAYOFYEAR":
		return "DOY"
	}
	return ""
}

func (p *parser) positionArguments() []*query.Expr {
	if p.is("(") {
		p.unexpected("a literal, a column or a call")
	}
	p.descend()
	sought := p.operand()
	p.ascend()
	p.expect("IN")
	args := []*query.Expr{sought, p.expr()}
	if p.accept("FROM") {
		args = append(args, p.expr())
	}
	return args
}

func (p *parser) substringArguments() []*query.Expr {
	text := p.expr()
	if !p.accept("FROM") {
		p.expect(",")
	}
	args := []*query.Expr{text, p.expr()}
	if p.accept("FOR") || p.accept(",") {
		args = append(args, p.expr())
	}
	return args
}

// trimArguments always returns three: the side, the characters and the text.
func (p *parser) trimArguments() []*query.Expr {
	side, characters := "BOTH", stringExpr(" ")
	if p.is("BOTH") || p.is("LEADING") || p.is("TRAILING") {
		side = p.token.key
		p.next()
		if !p.is("FROM") {
			characters = p.expr()
		}
		p.expect("FROM")
		return []*query.Expr{stringExpr(side), characters, p.expr()}
	}
	text := p.expr()
	if p.accept("FROM") {
		characters, text = text, p.expr()
	}
	return []*query.Expr{stringExpr(side), characters, text}
}

func (p *parser) roundingArguments() []*query.Expr {
	args := []*query.Expr{p.expr()}
	if p.accept("TO") {
		args = append(args, p.timeUnit())
	}
	return args
}

func (p *parser) timestampArguments() []*query.Expr {
	unit := p.timeUnit()
	p.expect(",")
	first := p.expr()
	p.expect(",")
	return []*query.Expr{unit, first, p.expr()}
}

// dateTruncArguments reads a unit, a time, and up to three strings.
func (p *parser) dateTruncArguments() []*query.Expr {
	const most = 5
	var unit *query.Expr
	if knownTimeUnit(p.token.key) != "" {
		unit = p.timeUnit()
	} else {
		unit = query.Lit(p.stringValue())
	}
	p.expect(",")
	args := []*query.Expr{unit, p.expr()}
	for len(args) < most && p.accept(",") {
		args = append(args, query.Lit(p.stringValue()))
	}
	return args
}
