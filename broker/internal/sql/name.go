package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// FunctionName returns a function's name as it stands in a tree: "regexpLike"
// gives "REGEXP_LIKE", and "DISTINCT_COUNT" gives "distinctcount".
func FunctionName(text string) string {
	name := strings.Map(foldFunctionName, text)
	switch name {
	case "and", "or", "not", "equals", "between", "range", "in", "like":
		return strings.ToUpper(name)
	case "notequals":
		return "NOT_EQUALS"
	case "greaterthan":
		return "GREATER_THAN"
	case "greaterthanorequal":
		return "GREATER_THAN_OR_EQUAL"
	case "lessthan":
		return "LESS_THAN"
	case "lessthanorequal":
		return "LESS_THAN_OR_EQUAL"
	case "notin":
		return "NOT_IN"
	case "regexplike":
		return "REGEXP_LIKE"
	case "textcontains":
		return "TEXT_CONTAINS"
	case "textmatch":
		return "TEXT_MATCH"
	case "jsonmatch":
		return "JSON_MATCH"
	case "isnull":
		return "IS_NULL"
	case "isnotnull":
		return "IS_NOT_NULL"
	case "vectorsimilarity":
		return "VECTOR_SIMILARITY"
	}
	return name
}

// foldFunctionName goes by way of upper case because Java's equalsIgnoreCase
// does, and so takes a dotless i for an i.
func foldFunctionName(r rune) rune {
	if r == '_' {
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// isReserved reports whether a word in upper case needs quotes to be a name.
func isReserved(key string) bool {
	switch key {
	case "ANY", "ASOF", "CALL", "CASE", "CREATE", "CROSS", "CURRENT", "CURSOR", "DATE", "DEFINE", "DELETE",
		"DESCRIBE", "DISTINCT", "DROP", "EXCEPT", "EXPLAIN", "FETCH", "FROM", "FULL", "GRANT", "GROUP",
		"GROUPING", "HAVING", "IN", "INNER", "INSERT", "INTERSECT", "INTERVAL", "INTO", "JOIN", "JSON_SCOPE",
		"LATERAL", "LEFT", "LIMIT", "MATCH_CONDITION", "MATCH_RECOGNIZE", "MEASURE", "MERGE", "MINUS",
		"NATURAL", "NEW", "NEXT", "NULL", "OFFSET", "ON", "ORDER", "ORDINAL", "OUTER", "OVER", "PARTITION",
		"PATTERN", "QUALIFY", "RANGE", "RIGHT", "ROLLUP", "ROW", "ROWS", "SAFE_CAST", "SAFE_OFFSET",
		"SAFE_ORDINAL", "SELECT", "SET", "SKIP", "SOME", "STREAM", "TABLE", "TABLESAMPLE", "THEN", "TIME",
		"TIMESTAMP", "TRY_CAST", "UNION", "UNNEST", "UPDATE", "USING", "VALUES", "WHEN", "WHERE", "WINDOW",
		"WITH", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY":
		return true
	}
	return false
}

// isName reports whether the token can name a column, a table or an alias.
func (t token) isName() bool {
	return t.kind == quotedName || t.kind == word && !isReserved(t.key)
}

// isFunctionName reports whether the token calls a function if a parenthesis follows.
func (t token) isFunctionName() bool {
	switch t.key {
	case "DATE", "TIME", "TIMESTAMP", "LEFT", "RIGHT", "GROUPING", "SOME":
		return true
	}
	return t.isName()
}

// name reads one name.
func (p *parser) name() string {
	name := p.spelling()
	switch {
	case p.token.kind == encodedName:
		p.unsupported("a name with Unicode escapes")
	case !p.token.isName():
		p.unexpected("a name")
	case name == `""`:
		p.failf("a name cannot be empty")
	case p.token.kind == quotedName:
		name = unquote(name)
	}
	p.checkLength(name)
	p.next()
	return name
}

func (p *parser) checkLength(name string) {
	if len(name) > MaxNameLength && utf8.RuneCountInString(name) > MaxNameLength {
		p.failf("a name is longer than the limit of %d characters", MaxNameLength)
	}
}

// dottedName reads names with dots between them, as in db.events.
func (p *parser) dottedName() (whole, last string) {
	last = p.name()
	if !p.is(".") {
		return last, last
	}
	parts := []string{last}
	for p.is(".") && p.peek().key != "*" {
		p.next()
		last = p.name()
		parts = append(parts, last)
	}
	return strings.Join(parts, "."), last
}

// unquote returns what a string or a quoted name holds.
func unquote(text string) string {
	inner := text[1 : len(text)-1]
	if text[0] == '"' {
		return strings.ReplaceAll(inner, `""`, `"`)
	}
	return strings.ReplaceAll(inner, "''", "'")
}
