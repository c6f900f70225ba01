package reduce

import (
	"regexp"
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// like returns the test of LIKE, which in Pinot ignores case.
func (p predicate) like(subject query.Type) (test, error) {
	if subject != query.String {
		return nil, query.Errorf(query.Invalid, "LIKE needs a STRING, and %s is %s", p.subject.Label(), subject)
	}
	pattern, err := regexp.Compile("(?i)" + likePattern(p.values[0].String()))
	if err != nil {
		return nil, query.Errorf(query.Invalid, "the pattern of LIKE cannot be read: %v", err)
	}
	return func(v query.Value) truth { return truthOf(pattern.MatchString(v.Text())) }, nil
}

// likePattern returns the regular expression that Pinot makes of a pattern of
// LIKE. It means the same in Java's dialect and in Go's.
func likePattern(like string) string {
	var pattern strings.Builder
	if !strings.HasPrefix(like, "%") {
		pattern.WriteByte('^')
	}
	// A wildcard at either end only drops the anchor.
	core := strings.Trim(like, "%")
	openEnd := strings.HasSuffix(like, "%")
	escaped := false
	for _, r := range core {
		switch {
		case r == '_' && !escaped:
			pattern.WriteByte('.')
		case r == '%' && !escaped:
			pattern.WriteString(".*")
		case r != '_' && r != '%' && (escaped || strings.ContainsRune(`^$.{}[]()*+?|<>-&/`, r)):
			pattern.WriteString(`\` + string(r))
		default:
			pattern.WriteRune(r)
		}
		escaped = r == '\\'
	}
	if escaped {
		pattern.WriteByte('\\')
	}
	if !openEnd {
		pattern.WriteByte('$')
	}
	return pattern.String()
}
