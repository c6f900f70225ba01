package spelling

import (
	"regexp"
	"slices"
	"strings"
)

// Slip returns the name that typed is a slip of the hand for, and false if it may as well be a new name.
// It is much stricter than [Nearest], since names come in series: b_7001 is no slip for a_7001, nor is
// node_10 for node_1. These are slips:
//
//   - other letter case or separators, as in Node-1;
//   - one wrong letter within a word, as in sever_1;
//   - a port that is left out, or has a digit too many or too few.
func Slip(typed string, names []string) (string, bool) {
	parts := partsOf(typed)
	i := slices.IndexFunc(names, func(name string) bool { return isSlip(parts, partsOf(name)) })
	if i < 0 {
		return "", false
	}
	return names[i], true
}

var wordOrNumber = regexp.MustCompile(`\pL+|\pN+`)

// partsOf splits a name into its words, in lower case, and its numbers.
func partsOf(name string) []string { return wordOrNumber.FindAllString(strings.ToLower(name), -1) }

func isSlip(typed, meant []string) bool {
	if len(typed) == 0 || len(meant) == 0 {
		return false
	}
	if host, last := meant[:len(meant)-1], meant[len(meant)-1]; isPort(last) && slices.Equal(typed, host) {
		return true
	}
	if len(typed) != len(meant) {
		return false
	}
	wrong := 0
	for i := range typed {
		if typed[i] == meant[i] {
			continue
		}
		wrong++
		if !isMistyped(typed[i], meant[i]) {
			return false
		}
	}
	return wrong <= 1
}

// isMistyped reports whether one part of a name is a slip for another.
func isMistyped(typed, meant string) bool {
	a, b := []rune(typed), []rune(meant)
	if len(a) > len(b)+1 || distance(a, b) != 1 {
		return false
	}
	if isNumber(meant) {
		return isPort(meant) && len(a) != len(b)
	}
	// It is the last letter that counts up in a series, as in hosta and hostb.
	const shortestWord = 3
	return len(b) >= shortestWord && a[len(a)-1] == b[len(b)-1]
}

func isNumber(part string) bool { return strings.Trim(part, "0123456789") == "" }

func isPort(part string) bool { return isNumber(part) && (len(part) == 4 || len(part) == 5) }
