package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/strand/strand/broker/internal/query"
)

const byteOrderMark = '\ufeff'

// clean checks a text as a whole, and puts spaces for the blanks that editors and
// web pages leave and Pinot does not know. What is in quotes stays as it is.
func clean(text string) (string, error) {
	if len(text) > MaxLength {
		return "", query.Errorf(query.BadSQL, "the SQL has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	if !utf8.ValidString(text) {
		return "", query.Errorf(query.BadSQL, "the SQL is not valid UTF-8")
	}
	text = strings.TrimPrefix(text, string(byteOrderMark))
	if !strings.ContainsFunc(text, isOddBlank) {
		return text, nil
	}
	var cleaned strings.Builder
	upper := upperASCII(text)
	done := 0
	for t := scan(upper, 0); t.kind != end; t = scan(upper, t.end()) {
		if t.kind == word || t.kind == stray {
			cleaned.WriteString(text[done:t.start])
			cleaned.WriteString(strings.Map(plainBlank, text[t.start:t.end()]))
			done = t.end()
		}
	}
	cleaned.WriteString(text[done:])
	return cleaned.String(), nil
}

func isOddBlank(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '\v' || 0x1c <= r && r <= 0x1f
	}
	const zeroWidthSpace = '\u200b'
	return unicode.IsSpace(r) || r == byteOrderMark || r == zeroWidthSpace
}

func plainBlank(r rune) rune {
	if isOddBlank(r) {
		return ' '
	}
	return r
}
