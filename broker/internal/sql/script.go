package sql

import (
	"maps"
	"strings"
)

// script reads a whole text: one query, any SET statements before or after it,
// and a final OPTION clause. It has readQuery read the query, and returns the
// options, of which those from SET win.
func (p *parser) script(readQuery func()) map[string]string {
	options := p.cutOptionClause()
	var set optionSet
	found := false
	p.next()
	for p.token.kind != end {
		switch {
		case p.accept("SET"):
			p.setStatement(&set)
		case !beginsQuery(p.token.key):
			p.unexpected("a query")
		case found:
			p.failf("only one query can run at a time")
		default:
			found = true
			readQuery()
		}
		if p.token.kind != end && !p.is(";") {
			p.unexpected("the end of the statement")
		}
		for p.is(";") {
			p.next()
		}
	}
	if !found {
		p.unexpected("a query")
	}
	if options == nil {
		return set.values
	}
	maps.Copy(options, set.values)
	return options
}

func beginsQuery(key string) bool {
	return isQueryKeyword(key) || key == "EXPLAIN" || key == "("
}

// isQueryKeyword reports whether a word can begin a subquery.
func isQueryKeyword(key string) bool {
	return key == "SELECT" || key == "WITH" || key == "VALUES" || key == "TABLE"
}

func (p *parser) setStatement(set *optionSet) {
	start := p.token.start
	name := p.name()
	p.expect("=")
	value := p.optionValue()
	if !set.add(name, value) {
		p.failAt(start, conflictingOption, excerpt(name))
	}
}

func (p *parser) optionValue() string {
	negative := p.is("-")
	if (negative || p.is("+")) && p.peek().kind == number {
		p.next()
	}
	value := p.spelling()
	switch {
	case p.token.kind == stringLiteral:
		value = unquote(value)
	case p.is("TRUE"), p.is("FALSE"):
		value = strings.ToLower(value)
	case p.token.kind == number:
		value = plainNumber(p.token.key, negative)
	default:
		p.unexpected("a number, TRUE, FALSE or a string in single quotes")
	}
	p.next()
	return value
}

// cutOptionClause takes a final OPTION(a=1, b=2) off the text, and returns its
// options. Pinot looks for it before it reads any token, so it counts even in a
// comment, and its values are not SQL.
func (p *parser) cutOptionClause() map[string]string {
	p.upper = strings.TrimRightFunc(p.upper, isTrailingBlank)
	start, open, closing := findOptionClause(p.upper)
	if start < 0 {
		return nil
	}
	p.upper = p.upper[:start]
	var set optionSet
	list := strings.TrimRight(p.text[open+1:closing], ",")
	if list == "" {
		return nil
	}
	for pair := range strings.SplitSeq(list, ",") {
		name, value, ok := strings.Cut(strings.TrimRight(pair, "="), "=")
		if !ok || strings.Contains(value, "=") {
			p.failAt(start, "OPTION takes name=value, not %s", excerpt(pair))
			break
		}
		if !set.add(trimControls(name), trimControls(value)) {
			p.failAt(start, conflictingOption, excerpt(name))
			break
		}
	}
	return set.values
}

// findOptionClause returns the offsets of a final OPTION and of its parentheses,
// or a negative start.
func findOptionClause(upper string) (start, open, closing int) {
	const blanks = " \t\n\v\f\r"
	rest := strings.TrimSuffix(upper, ";")
	rest, ok := strings.CutSuffix(strings.TrimRight(rest, blanks), ")")
	if !ok {
		return -1, 0, 0
	}
	// The clause holds no closing parenthesis but its own.
	from := strings.LastIndexByte(rest, ')') + 1
	for {
		i := strings.Index(rest[from:], "OPTION")
		if i < 0 {
			return -1, 0, 0
		}
		start = from + i
		from = start + len("OPTION")
		list := strings.TrimLeft(rest[from:], blanks)
		if len(list) > 1 && list[0] == '(' {
			return start, len(rest) - len(list), len(rest)
		}
	}
}

// isTrailingBlank is Java's Character.isWhitespace, by which Pinot trims a text.
func isTrailingBlank(r rune) bool {
	return strings.ContainsRune(" \t\n\v\f\r\x1c\x1d\x1e\x1f\u1680\u2028\u2029\u205f\u3000", r) ||
		'\u2000' <= r && r <= '\u200a' && r != '\u2007'
}

// trimControls trims as Java's String.trim does.
func trimControls(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}
