// Package spelling finds the word that a person meant to type.
package spelling

import (
	"strings"
	"unicode"
)

// maxLetters is the longest choice that is considered. A comparison takes memory by the square of
// the length, and choices may come from a stored record.
const maxLetters = 128

// Nearest returns the choice that typed most resembles, and false if none is near enough to be what was meant.
// Letter case, spaces, hyphens and underscores do not count. A choice is near if a third of its letters, or one, would
// have to change. Of several that are equally near, the first is returned.
func Nearest(typed string, choices []string) (string, bool) {
	word := letters(typed)
	if len(word) == 0 {
		return "", false
	}
	nearest, fewest, found := "", 0, false
	for _, choice := range choices {
		meant := letters(choice)
		allowed := max(1, len(meant)/3)
		if len(meant) > maxLetters || len(word) > len(meant)+allowed {
			continue // Also keeps a very long input cheap.
		}
		edits := distance(word, meant)
		if edits <= allowed && (!found || edits < fewest) {
			nearest, fewest, found = choice, edits, true
		}
	}
	return nearest, found
}

// letters returns a word in lower case and without its separators.
func letters(word string) []rune {
	var kept []rune
	for _, r := range strings.ToLower(word) {
		if r != '_' && r != '-' && !unicode.IsSpace(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// distance counts the edits that turn a into b: inserting, deleting or replacing a letter, or swapping two neighbours.
func distance(a, b []rune) int {
	edits := make([][]int, len(a)+1) // edits[i][j] turns a[:i] into b[:j].
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		edits[i][0] = i
	}
	for j := range edits[0] {
		edits[0][j] = j
	}
	for i := 1; i <= len(a); i++ {
		for j := 1; j <= len(b); j++ {
			replace := edits[i-1][j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			edits[i][j] = min(replace, edits[i-1][j]+1, edits[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				edits[i][j] = min(edits[i][j], edits[i-2][j-2]+1)
			}
		}
	}
	return edits[len(a)][len(b)]
}
