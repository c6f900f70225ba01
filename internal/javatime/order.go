package javatime

import "strings"

// sortedFields are of fixed width, and each counts parts of the one before.
const sortedFields = "yyyy MM dd HH mm ss "

// SortsByTime reports whether a pattern's texts sort as their times do, and text is
// one of them, with each of its digits written out.
func SortsByTime(pattern, text string) bool {
	fields := sortedFields
	for t := range tokens(pattern) {
		var ok bool
		switch t.letter {
		case 0:
			text, ok = strings.CutPrefix(text, t.text)
		case 'G':
			text, ok = strings.CutPrefix(text, "AD")
		default:
			name := strings.Repeat(strings.ReplaceAll(string(t.letter), "Y", "y"), t.count)
			isFraction := fields == "" && t.letter == 'S'
			fields, ok = strings.CutPrefix(fields, name+" ")
			ok = (ok || isFraction) && len(text)-len(strings.TrimLeft(text, "0123456789")) >= t.count
			text = text[min(t.count, len(text)):]
		}
		if !ok {
			return false
		}
	}
	return text == "" && fields != sortedFields
}
