package javatime

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// Parse reads text by a pattern that passes [CheckPattern], and returns milliseconds
// since the epoch, rounded down. Text that gives no zone is in the one passed.
func Parse(pattern, text string, zone *time.Location) (int64, error) {
	f := fields{zone: zone}
	rest, ok := f.read(pattern, text)
	if !ok {
		return 0, fmt.Errorf("cannot read it from character %d", len(text)-len(rest)+1)
	}
	if rest != "" {
		return 0, fmt.Errorf("%.100q is left over", rest)
	}
	return f.millis()
}

// read consumes a pattern's text. If it fails, rest begins where it did.
func (f *fields) read(pattern, text string) (rest string, ok bool) {
	for t := range tokens(pattern) {
		rest, ok := f.readToken(t, text)
		if !ok {
			return text, false
		}
		text = rest
	}
	return text, true
}

func (f *fields) readToken(t token, text string) (rest string, ok bool) {
	var n int
	switch {
	case t.letter == 0:
		return cutFold(text, t.text)
	case t.letter == 'Z', t.letter == 'z':
		f.zone, rest, ok = cutPatternZone(t, text)
		return rest, ok
	case t.letter == 'y', t.letter == 'Y', t.letter == 'x':
		n, rest, ok = cutYear(t, text)
	case t.letter == 'S':
		n, rest, ok = cutFraction(t, text)
	case t.numeric():
		n, rest, ok = cutBounded(t, text)
	case t.letter == 'a':
		n, rest, ok = cutName(text, 2, halfOfDayName)
	case t.letter == 'G':
		n, rest, ok = cutName(text, 2, eraName)
	case t.letter == 'E':
		n, rest, ok = cutName(text, 7, weekdayName)
	default:
		n, rest, ok = cutName(text, 12, monthName)
	}
	f.set(t.letter, n)
	return rest, ok
}

// maxDigits is the length of the longest number that Joda is sure to read.
const maxDigits = 9

// cutBounded reads at most a field's usual digits, or more if the pattern has more letters.
func cutBounded(t token, text string) (n int, rest string, ok bool) {
	digits, low, high := bounds(t.letter)
	n, rest, ok = cutNumber(text, max(digits, min(t.count, maxDigits)))
	return n, rest, ok && low <= n && n <= high
}

func bounds(letter byte) (digits, low, high int) {
	switch letter {
	case 'M', 'h':
		return 2, 1, 12
	case 'd':
		return 2, 1, 31
	case 'D':
		return 3, 1, 366
	case 'w':
		return 2, 1, 53
	case 'e':
		return 1, 1, 7
	case 'H':
		return 2, 0, 23
	case 'K':
		return 2, 0, 11
	case 'k':
		return 2, 1, 24
	case 'm', 's':
		return 2, 0, 59
	default: // A century.
		return 1, 0, maxYear / 100
	}
}

// maxYear is the last whose milliseconds all fit 64 bits.
const maxYear = 292_278_993

func cutYear(t token, text string) (year int, rest string, ok bool) {
	digits := maxDigits
	if t.packed {
		digits = min(t.count, digits)
	}
	short := t.count == 2
	takesSign := t.letter != 'Y'
	if short {
		takesSign = !t.packed
	}
	sign := 1
	unsigned := text
	if takesSign && startsWithSign(text) {
		sign = signOf(text)
		unsigned = text[1:]
	}
	year, rest, ok = cutNumber(unsigned, digits)
	switch {
	case short && unsigned == text && len(text)-len(rest) == 2:
		// Joda's century runs from 80 years ago.
		first := time.Now().Year() - 80
		return first + (year-first%100+100)%100, rest, ok
	case short && t.packed, !takesSign && year == 0:
		return 0, text, false
	default:
		return sign * year, rest, ok && year <= maxYear
	}
}

// cutFraction reads the digits after a second's point, and keeps the first three.
func cutFraction(t token, text string) (millis int, rest string, ok bool) {
	_, rest, ok = cutNumber(text, min(t.count, 18))
	digits := text[:len(text)-len(rest)]
	millis, _, _ = cutNumber(digits+"00", 3)
	return millis, rest, ok
}

func halfOfDayName(n int) string { return [...]string{1: "AM", 2: "PM"}[n] }

func eraName(n int) string { return [...]string{1: "BC", 2: "AD"}[n] }

func weekdayName(n int) string { return time.Weekday(n % 7).String() }

func monthName(n int) string { return time.Month(n).String() }

// cutName reads one of the names numbered from 1, whole or as three letters.
func cutName(text string, count int, nameOf func(int) string) (n int, rest string, ok bool) {
	for n := 1; n <= count; n++ {
		name := nameOf(n)
		for _, spelling := range []string{name, name[:min(len(name), 3)]} {
			rest, ok := cutFold(text, spelling)
			if ok && isUsualCase(text[:len(spelling)], spelling) {
				return n, rest, true
			}
		}
	}
	return 0, text, false
}

func isUsualCase(text, name string) bool {
	return text == name || text == strings.ToLower(name) || text == strings.ToUpper(name)
}

// cutNumber reads from one digit up to so many.
func cutNumber(text string, digits int) (n int, rest string, ok bool) {
	i := 0
	for i < min(digits, len(text)) && isDigit(text[i]) {
		n = n*10 + int(text[i]-'0')
		i++
	}
	return n, text[i:], i > 0
}

// cutFold cuts a prefix, ignoring case. A prefix outside ASCII must match exactly:
// literal text comes a byte at a time, and EqualFold takes all broken runes for one.
func cutFold(text, prefix string) (rest string, ok bool) {
	if len(text) < len(prefix) {
		return text, false
	}
	head := text[:len(prefix)]
	isASCII := prefix != "" && prefix[0] < utf8.RuneSelf
	if head == prefix || (isASCII && strings.EqualFold(head, prefix)) {
		return text[len(prefix):], true
	}
	return text, false
}
