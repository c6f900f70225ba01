package sql

import (
	"errors"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// Survey returns the outline of a query for either of Pinot's engines. It
// refuses a statement that is no query, and one of which it cannot be sure.
//
// It does not check the grammar. It follows brackets and reserved words, which
// can mean nothing else, and so also reads syntax that it does not know.
func Survey(text string) (Outline, error) {
	text, err := clean(text)
	if err != nil {
		return Outline{}, err
	}
	outline := Outline{Text: text}
	s := newSurveyor(text, &outline)
	outline.Options = s.script(s.statement)
	if unsupported, ok := errors.AsType[*query.Unsupported](s.err); ok {
		return Outline{}, query.Errorf(query.BadSQL, "cannot tell what a query with %s reads", unsupported.What)
	}
	if s.err != nil {
		return Outline{}, s.err
	}
	outline.tidy()
	return outline, nil
}

type surveyor struct {
	*parser
	outline *Outline
	// defined counts, for each name, the WITH items in scope that have it.
	defined map[string]int
}

func newSurveyor(text string, outline *Outline) *surveyor {
	return &surveyor{parser: newParser(text), outline: outline, defined: map[string]int{}}
}

// A level is the text within one pair of brackets, or outside all.
type level struct {
	// selects tells a query's FROM from that of EXTRACT or TRIM.
	selects bool
	commas  commaRole
	// defines are the names of this level's WITH items.
	defines []string
}

// A commaRole is what a comma means in the current clause.
type commaRole uint8

const (
	// endsQuery is as in f(SELECT a FROM t WHERE b, c).
	endsQuery commaRole = iota
	separatesColumns
	separatesTables
)

func (s *surveyor) statement() {
	if s.accept("EXPLAIN") {
		for s.token.kind == word && !s.is("FOR") && !s.is("SELECT") {
			s.next()
		}
		s.expect("FOR")
		if !beginsQuery(s.token.key) {
			s.unexpected("a query")
		}
	}
	s.sequence(&level{})
}

// sequence reads up to a closing bracket, or the end of the statement.
func (s *surveyor) sequence(l *level) {
	if s.accept("WITH") {
		s.withItems(l)
	}
	for !s.atEndOfSequence() {
		s.step(l)
	}
	s.forget(l)
}

func (s *surveyor) atEndOfSequence() bool {
	switch s.token.key {
	case "", ";", ")", "]", "}", "*/":
		return true
	}
	return false
}

// step reads at least one token.
func (s *surveyor) step(l *level) {
	key := s.token.key
	switch {
	case closerOf(key) != "":
		s.brackets()
	case s.token.kind == encodedName:
		s.name()
	case key == "MULTISET" && isSetOperator(s.peek().key):
		// This may stand between values, within a clause that goes on after it.
		s.unsupported("MULTISET")
	case s.token.isFunctionName() && s.peek().key == "(":
		s.call()
	default:
		s.next()
		s.afterKeyword(key, l)
	}
}

// afterKeyword acts on the token that was just passed.
func (s *surveyor) afterKeyword(key string, l *level) {
	switch key {
	case "SELECT":
		l.selects = true
		l.commas = separatesColumns
	case "IS":
		// IS DISTINCT FROM is followed by no table.
		s.accept("NOT")
		if s.accept("DISTINCT") {
			s.accept("FROM")
		}
	case "FROM":
		if l.selects {
			s.tableReference(l)
		}
	case "JOIN":
		s.tableReference(l)
	case "CROSS", "OUTER":
		if s.accept("APPLY") {
			s.tableReference(l)
		}
	case "TABLE":
		s.tableName()
	case ",":
		s.afterComma(l)
	case "GROUP":
		// WITHIN GROUP begins no clause.
		if s.accept("BY") {
			l.commas = separatesColumns
		}
	case "WHERE", "HAVING", "WINDOW", "QUALIFY", "VALUES", "UNION", "INTERSECT", "EXCEPT", "MINUS":
		l.commas = endsQuery
	case "ORDER", "LIMIT", "OFFSET", "FETCH":
		// These may belong to a query around the WITH.
		l.commas = endsQuery
		s.forget(l)
	case "INSERT", "INTO", "UPDATE", "DELETE", "MERGE", "CALL", "CREATE", "DROP", "GRANT", "DESCRIBE":
		s.failf("only queries can run, and %s is part of none", key)
	}
}

func (s *surveyor) afterComma(l *level) {
	switch l.commas {
	case separatesTables:
		s.tableReference(l)
	case endsQuery:
		s.forget(l)
	}
}

func isSetOperator(key string) bool {
	return key == "UNION" || key == "INTERSECT" || key == "EXCEPT"
}

func closerOf(opener string) string {
	switch opener {
	case "(":
		return ")"
	case "[":
		return "]"
	case "{":
		return "}"
	case "/*+":
		return "*/"
	}
	return ""
}

// brackets reads from an opening bracket to the one that closes it.
func (s *surveyor) brackets() {
	closer := closerOf(s.token.key)
	s.descend()
	s.next()
	s.sequence(&level{})
	s.expect(closer)
	s.ascend()
}

func (s *surveyor) call() {
	spelling := s.spelling()
	if s.token.kind == quotedName {
		spelling = unquote(spelling)
	}
	name := FunctionName(spelling)
	s.outline.Functions = append(s.outline.Functions, name)
	s.next()
	if embeddingOf(name) == embedsNothing {
		s.brackets()
		return
	}
	s.descend()
	s.expect("(")
	args := s.list(s.argumentIfString)
	s.expect(")")
	s.ascend()
	if s.err != nil {
		return
	}
	if err := s.outline.addEmbedded(name, args); err != nil {
		s.stop(err)
	}
}

// argumentIfString reads an argument, and returns it if it is one plain string.
// It returns null for any other.
func (s *surveyor) argumentIfString() *query.Expr {
	if following := s.peek().key; s.token.kind == stringLiteral && (following == "," || following == ")") {
		text := unquote(s.spelling())
		if strings.Contains(text, "''") {
			// A setting of each Pinot process decides whether it halves these once more.
			s.failf("cannot tell how Pinot reads the four quotes in a row in this string")
		}
		s.next()
		return stringExpr(text)
	}
	for !s.atEndOfSequence() && !s.is(",") {
		if s.is("SELECT") {
			s.unsupported("a bare subquery as an argument")
		}
		s.step(&level{})
	}
	return query.Lit(query.Value{})
}
