package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file cuts text into tokens. Wherever Pinot accepts a text, strings and
// comments must begin and end here exactly as they do there. Otherwise a table
// could hide from Survey in what only looks like a comment.

type tokenKind uint8

const (
	end tokenKind = iota
	// word is a keyword, or a name without quotes.
	word
	quotedName
	stringLiteral
	bytesLiteral
	number
	symbol
	// encodedString has a prefix that says how to read it, as E'\n' and N'a' do.
	encodedString
	// encodedName is like U&"\0061".
	encodedName
	// unclosed is a quote or a comment that runs to the end of the text.
	unclosed
	// stray is a character that begins no token.
	stray
)

type token struct {
	kind tokenKind
	// key is the token's text with ASCII letters in upper case. It keeps any
	// quotes, so only a word can equal a keyword.
	key   string
	start int
}

func (t token) end() int {
	return t.start + len(t.key)
}

// upperASCII returns text with the same length and the same other characters.
func upperASCII(text string) string {
	var upper strings.Builder
	upper.Grow(len(text))
	for i := range len(text) {
		c := text[i]
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		upper.WriteByte(c)
	}
	return upper.String()
}

// scan returns the first token at or after an offset in a text from upperASCII.
func scan(upper string, offset int) token {
	for offset < len(upper) {
		rest := upper[offset:]
		if n := gapLength(rest); n > 0 {
			offset += n
			continue
		}
		kind, n := measure(rest)
		return token{kind: kind, key: rest[:n], start: offset}
	}
	return token{kind: end, start: len(upper)}
}

// gapLength returns the length of the blank or the comment that begins s.
func gapLength(s string) int {
	switch {
	case s[0] == ' ', s[0] == '\n', s[0] == '\t', s[0] == '\r', s[0] == '\f':
		return 1
	case strings.HasPrefix(s, "--"), strings.HasPrefix(s, "//"):
		if n := strings.IndexAny(s, "\r\n"); n >= 0 {
			return n
		}
		return len(s)
	case !strings.HasPrefix(s, "/*"), strings.HasPrefix(s, "/*+"):
		return 0
	}
	opening := len("/*")
	if len(s) > 3 && s[2] == '*' && s[3] != '/' {
		// Pinot takes the character after /** as part of the opening, so /***/
		// does not close itself.
		opening = 4
	}
	n := strings.Index(s[opening:], "*/")
	if n < 0 {
		return 0
	}
	return opening + n + len("*/")
}

// measure returns the kind and the length of the token that begins s.
func measure(s string) (tokenKind, int) {
	switch {
	case s[0] == '\'':
		return measureQuoted(s, 0, stringLiteral)
	case s[0] == '"':
		return measureQuoted(s, 0, quotedName)
	case strings.HasPrefix(s, "X'"):
		return measureQuoted(s, 1, bytesLiteral)
	case strings.HasPrefix(s, "E'"), strings.HasPrefix(s, "N'"):
		return measureQuoted(s, 1, encodedString)
	case strings.HasPrefix(s, "U&'"):
		return measureQuoted(s, 2, encodedString)
	case strings.HasPrefix(s, `U&"`):
		return measureQuoted(s, 2, encodedName)
	}
	if n := charsetLength(s); n > 0 {
		return measureQuoted(s, n, encodedString)
	}
	// A name may begin with digits, and the longer reading wins.
	asWord, asNumber := wordLength(s), numberLength(s)
	switch {
	case asWord > asNumber && s[:asWord] != "$":
		return word, asWord
	case asNumber > 0:
		return number, asNumber
	}
	return measureSymbol(s)
}

// measureQuoted measures a token whose opening quote follows a prefix.
func measureQuoted(s string, prefix int, kind tokenKind) (tokenKind, int) {
	quote := s[prefix]
	backslashEscapes := s[0] == 'E'
	for i := prefix + 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && backslashEscapes:
			i++
		case c == quote && i+1 < len(s) && s[i+1] == quote:
			i++
		case c == quote:
			return kind, i + 1
		case quote == '"' && (c == '\n' || c == '\r'):
			return unclosed, len(s)
		}
	}
	return unclosed, len(s)
}

func measureSymbol(s string) (tokenKind, int) {
	switch s[:min(2, len(s))] {
	case "<=", ">=", "<>", "!=", "||", "=>", "->", "..", "*/":
		return symbol, 2
	case "/*":
		if strings.HasPrefix(s, "/*+") {
			return symbol, 3
		}
		return unclosed, len(s)
	}
	if strings.IndexByte("(),.;=<>+-*/%[]{}?:|^$", s[0]) >= 0 {
		return symbol, 1
	}
	_, n := utf8.DecodeRuneInString(s)
	return stray, n
}

// charsetLength returns the length of the prefix of a string like _UTF-8'a'.
func charsetLength(s string) int {
	const longest = 64
	if s[0] != '_' {
		return 0
	}
	for i := 1; i < min(len(s), longest); i++ {
		switch c := s[i]; {
		case isDigit(c), 'A' <= c && c <= 'Z':
		case i > 1 && c == '\'':
			return i
		case i == 1, strings.IndexByte(":.-_", c) < 0:
			return 0
		}
	}
	return 0
}

func wordLength(s string) int {
	for i, r := range s {
		plain := 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '$'
		if !plain && (r < utf8.RuneSelf || !unicode.Is(wordCharacters, r)) {
			return i
		}
	}
	return len(s)
}

// wordCharacters are those beyond ASCII that Pinot allows in a name without quotes.
var wordCharacters = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0080, Hi: 0x1fff, Stride: 1},
	{Lo: 0x3040, Hi: 0x318f, Stride: 1},
	{Lo: 0x3300, Hi: 0x337f, Stride: 1},
	{Lo: 0x3400, Hi: 0x3d2d, Stride: 1},
	{Lo: 0x4e00, Hi: 0x9fff, Stride: 1},
	{Lo: 0xf900, Hi: 0xfaff, Stride: 1},
}}

func numberLength(s string) int {
	n := skipDigits(s, 0)
	if n < len(s) && s[n] == '.' {
		n = skipDigits(s, n+1)
	}
	if n == 0 || s[:n] == "." {
		return 0
	}
	if n == len(s) || s[n] != 'E' {
		return n
	}
	exponent := n + 1
	if exponent < len(s) && (s[exponent] == '+' || s[exponent] == '-') {
		exponent++
	}
	if after := skipDigits(s, exponent); after > exponent {
		return after
	}
	return n
}

func skipDigits(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool {
	return '0' <= c && c <= '9'
}
