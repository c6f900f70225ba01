package clusterfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// parse returns the one document of a file, which has nothing that could be read in two ways.
func parse(data []byte) (*yaml.Node, error) {
	documents, err := decode(data)
	switch {
	case err != nil:
		return nil, syntaxMistake(data, err)
	case len(documents) == 0:
		return nil, &mistake{line: 1, text: "the file is empty"}
	case len(documents) > 1:
		return nil, mistakeAt(documents[1], "a second document begins here, and a file defines one cluster")
	default:
		return documents[0], checkPlain(documents[0])
	}
}

// decode returns the first two documents that are not empty. It expands no alias.
func decode(data []byte) (documents []*yaml.Node, _ error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for len(documents) < 2 {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			documents = append(documents, root)
		}
	}
	return documents, nil
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxMistake finds the line of a syntax error. The library names none for some, and for others
// the one on which the enclosing block began, which may be far above. So this looks for the fewest
// lines from the top that fail in the same way.
func syntaxMistake(data []byte, err error) *mistake {
	lines := splitLines(data)
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, prefixErr := decode(bytes.Join(lines[:i+1], nil))
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
	// A line that has lost its key is read as the start of a text, which fails only on the next.
	for i := index; i >= max(index-1, 0); i-- {
		for _, cause := range unseenCauses {
			if cause.line.Match(lines[i]) {
				return &mistake{line: i + 1, text: cause.text}
			}
		}
	}
	return &mistake{line: index + 1, text: "this is not YAML: " + libraryPrefix.ReplaceAllString(err.Error(), "")}
}

// unseenCauses are the causes of a syntax error that the library's words would not lead a person to.
var unseenCauses = []struct {
	line *regexp.Regexp
	text string
}{
	{regexp.MustCompile(`^ *\t\s*\S`), "the line is indented with a tab, and YAML takes only spaces"},
	{regexp.MustCompile(`(^ *|:)\x{a0}`), "the line has a no-break space, where YAML takes only a plain one"},
	{regexp.MustCompile("^```"), "the line is a code fence of Markdown, and no part of the file"},
}

// splitLines keeps each line's end, which in little-endian UTF-16 has one more byte.
func splitLines(data []byte) [][]byte {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) {
		return bytes.SplitAfter(data, []byte("\n\x00"))
	}
	return bytes.SplitAfter(data, []byte("\n"))
}

// checkPlain refuses the parts of YAML that hide what a value is, and what word processors leave.
func checkPlain(n *yaml.Node) error {
	isBare := n.Kind == yaml.ScalarNode && n.Style == 0
	switch {
	case n.Kind == yaml.AliasNode:
		return mistakeAt(n, "*%s is an alias, which this file cannot have: write the value out", n.Value)
	case n.Style&yaml.TaggedStyle != 0:
		return mistakeAt(n, "%s is a YAML tag, which this file cannot have: if it is text, put it in quotes", n.Tag)
	case isBare && isCurlyQuoted(n.Value):
		return mistakeAt(n, `%.80s has curly quotes: write straight ones (")`, n.Value)
	case isBare && strings.ContainsFunc(n.Value, isHidden):
		return mistakeAt(n, "%+.80q has a character that does not show: remove it, or use quotes", n.Value)
	}
	for _, child := range n.Content {
		if err := checkPlain(child); err != nil {
			return err
		}
	}
	return nil
}

func isCurlyQuoted(text string) bool { return strings.IndexAny(text, "“”„‘’‚«»") == 0 }

// isHidden reports a character that looks like a space or like nothing, or that a terminal acts on.
func isHidden(r rune) bool { return !unicode.IsPrint(r) }

func mistakeAt(n *yaml.Node, format string, args ...any) *mistake {
	return &mistake{line: n.Line, text: fmt.Sprintf(format, args...)}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
