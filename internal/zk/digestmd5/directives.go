package digestmd5

import (
	"errors"
	"fmt"
	"strings"
)

// maxToken is the RFC's limit on a response. A challenge is shorter.
const maxToken = 4096

const blanks = " \t\r\n"

// directives are the pairs of a token, by their names in lower case.
type directives map[string]string

// parse reads a list such as `nonce="a\"b", charset=utf-8`. Its errors quote none of it.
func parse(token []byte) (directives, error) {
	if len(token) > maxToken {
		return nil, fmt.Errorf("it is over %d bytes long", maxToken)
	}
	found := directives{}
	rest := string(token)
	for {
		rest = strings.TrimLeft(rest, blanks+",")
		if rest == "" {
			return found, nil
		}
		name, afterName, ok := strings.Cut(rest, "=")
		if !ok {
			return nil, errors.New("a directive has no value")
		}
		value, afterValue, ok := cutValue(strings.TrimLeft(afterName, blanks))
		if !ok {
			return nil, errors.New("a quotation has no end")
		}
		rest = afterValue

		name = strings.ToLower(strings.TrimRight(name, blanks))
		_, repeated := found[name]
		switch {
		case !repeated:
			found[name] = value
		case name != "realm": // A server may offer several, and the first will do.
			return nil, errors.New("a directive is repeated")
		}
	}
}

// cutValue splits text after the value that it begins with, which may be quoted.
func cutValue(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, ",")
		return strings.TrimRight(value, blanks), rest, true
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unquoted), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", false
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(value string) string { return `"` + escaper.Replace(value) + `"` }
