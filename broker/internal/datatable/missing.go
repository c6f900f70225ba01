package datatable

import (
	"strconv"
	"strings"
)

// MissingSegments returns the names in the message of an exception with the code
// [query.SegmentsMissing], which reads "2 segments [a, b] missing on server: ID".
//
// If it reports false the names cannot be known for sure, and so neither can the
// segments that the reply's rows are from: the reply must be discarded.
func MissingSegments(message string) (names []string, sure bool) {
	const opening, closing = " segments [", "] missing on server: "
	count, rest, opened := strings.Cut(message, opening)
	list, server, closed := strings.Cut(rest, closing)
	if !opened || !closed || strings.Contains(server, closing) {
		return nil, false
	}
	// A server neither quotes the names nor shortens the list. A name with the
	// separator in it makes more pieces than the count, so if the two agree,
	// each piece is a name.
	names = strings.Split(list, ", ")
	if count != strconv.Itoa(len(names)) {
		return nil, false
	}
	return names, true
}
