// Package sql reads Pinot's SQL. [Parse] makes a tree of one single-stage
// SELECT, and [Survey] finds what any query touches, so that it can be
// authorized before it is forwarded.
//
// Text that Pinot refuses gets a [query.Error] with the code [query.BadSQL], and
// so does every statement that is no query.
package sql

import (
	"errors"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

const (
	// MaxLength is the length of the longest text, in bytes.
	MaxLength = 1 << 20
	// MaxDepth is the depth of the deepest expression. Parentheses count, and so
	// does each operator of a+b+c. A list under AND, OR or IN is one level.
	MaxDepth = 500
	// MaxNameLength is the number of characters in the longest name or number.
	MaxNameLength = 1024
)

// Parse returns the tree that Pinot has for a query before it rewrites it.
//
// It returns [query.Unsupported] at the first thing that the tree cannot hold,
// and does not check the grammar of what follows. [Survey] accepts such a text.
func Parse(text string) (*query.Query, error) {
	text, err := clean(text)
	if err != nil {
		return nil, err
	}
	p := newParser(text)
	var q *query.Query
	options := p.script(func() { q = p.query() })
	if p.err != nil {
		return nil, whyNotParsed(text, p.err)
	}
	q.Options = options
	return q, nil
}

// whyNotParsed decides between refusing and forwarding a text at which the
// parser stopped with err.
func whyNotParsed(text string, err error) error {
	outline, surveyErr := Survey(text)
	_, unsupported := errors.AsType[*query.Unsupported](err)
	switch {
	case surveyErr != nil && unsupported:
		return surveyErr
	case strings.EqualFold(outline.Options["useMultistageEngine"], "true"):
		// That engine accepts much that the single-stage one refuses.
		return &query.Unsupported{What: "the multi-stage engine"}
	}
	return err
}

// ParseExpr returns the tree of one expression.
func ParseExpr(text string) (*query.Expr, error) {
	text, err := clean(text)
	if err != nil {
		return nil, err
	}
	p := newParser(text)
	p.next()
	e := p.clauseExpr()
	if p.token.kind != end {
		p.unexpected("the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return e, nil
}
