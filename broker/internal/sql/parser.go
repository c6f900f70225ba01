package sql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/strand/strand/broker/internal/query"
)

// A parser is a place in a text. After its first error it stands at the end, so
// every loop stops, and its methods return placeholders that nobody keeps.
type parser struct {
	text string
	// upper is text after upperASCII, less a final OPTION clause.
	upper string
	token token
	// previous is the key of the token before.
	previous string
	err      error
	// depth counts the expressions or brackets that are open.
	depth int
	// aggregations counts those read so far.
	aggregations int
	// repeated is the size of what stands in the tree more often than in the text.
	repeated int
}

// newParser returns a parser that stands before the first token.
func newParser(text string) *parser {
	return &parser{text: text, upper: upperASCII(text)}
}

func (p *parser) next() {
	if p.err != nil {
		return
	}
	p.previous = p.token.key
	p.token = p.peek()
	switch p.token.kind {
	case unclosed:
		p.failf("the quote or comment in %s is not closed", excerpt(p.spelling()))
	case stray:
		if p.is("`") {
			p.failf("names go in double quotes, not in backticks")
		}
		p.failf("unexpected character %s", excerpt(p.spelling()))
	}
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	return scan(p.upper, p.token.end())
}

// spelling returns the current token as it was written.
func (p *parser) spelling() string {
	return p.text[p.token.start:p.token.end()]
}

// is reports whether the current token is a keyword or a symbol.
func (p *parser) is(key string) bool {
	return p.token.key == key
}

// accept passes over the current token if it is key.
func (p *parser) accept(key string) bool {
	if !p.is(key) {
		return false
	}
	p.next()
	return true
}

// expect passes over tokens that must come next.
func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.unexpected(`"` + key + `"`)
		}
	}
}

const tooDeep = "the SQL is nested deeper than the limit of %d levels"

// descend enters a level of nesting. The caller leaves it with ascend.
func (p *parser) descend() {
	p.depth++
	if p.depth > MaxDepth {
		p.failf(tooDeep, MaxDepth)
	}
}

func (p *parser) ascend() {
	p.depth--
}

func (p *parser) unexpected(wanted string) {
	switch {
	case p.err != nil:
	case p.token.kind == end:
		p.failf("expected %s, but the SQL ends", wanted)
	case isReserved(p.token.key):
		p.failf("expected %s, but found the reserved word %s", wanted, excerpt(p.spelling()))
	default:
		p.failf("expected %s, but found %s", wanted, excerpt(p.spelling()))
	}
}

// failf refuses the text at the current token.
func (p *parser) failf(format string, args ...any) {
	p.failAt(p.token.start, format, args...)
}

func (p *parser) failAt(offset int, format string, args ...any) {
	if p.err != nil {
		return
	}
	line, column := position(p.text[:offset])
	p.stop(query.Errorf(query.BadSQL, "line %d, column %d: %s", line, column, fmt.Sprintf(format, args...)))
}

func (p *parser) unsupported(what string) {
	p.stop(&query.Unsupported{What: what})
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.token = token{kind: end, start: len(p.upper)}
}

// position returns the line and column of the character that follows a text.
func position(before string) (line, column int) {
	breaks := strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	lastLine := before[strings.LastIndexAny(before, "\r\n")+1:]
	return breaks + 1, utf8.RuneCountInString(lastLine) + 1
}

// excerpt quotes the beginning of a user's text, with control characters escaped.
func excerpt(text string) string {
	const longest = 40
	if utf8.RuneCountInString(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return fmt.Sprintf("%q", text)
}
