package scalar

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/strand/strand/broker/internal/query"
)

// Positions and lengths count UTF-16 units, as in Java.
func (f functions) addStrings() {
	join := ternary(text, text, text, text, func(a, b, separator string) string { return a + separator + b })
	f.add("concat", join, join.withDefaults(query.StringValue("")))
	f.add("concatWS", ternary(text, text, text, text, func(separator, a, b string) string { return a + separator + b }))
	// Package strings maps one letter to one letter, and Java makes SS of ß.
	f.add("upper", unary(text, text, func(s string) string { return cases.Upper(language.Und).String(s) }))
	f.add("lower", unary(text, text, func(s string) string { return cases.Lower(language.Und).String(s) }))
	f.add("reverse", unary(text, text, reverse))

	f.add("trim", unary(text, text, trim), tryTernary(text, text, text, text, trimSide))
	f.add("ltrim", unary(text, text, func(s string) string { return strings.TrimLeft(s, spaces) }))
	f.add("rtrim", unary(text, text, func(s string) string { return strings.TrimRight(s, spaces) }))

	fromZero := tryTernary(text, integer, integer, text, substr)
	f.add("substr", fromZero, fromZero.withDefaults(query.IntValue(-1)))
	fromOne := tryTernary(text, integer, integer, text, substring)
	f.add("substring", fromOne, tryBinary(text, integer, text, substringFrom))
	f.add("left leftSubStr", tryBinary(text, integer, text, left))
	f.add("right rightSubStr", tryBinary(text, integer, text, right))

	f.add("replace", tryTernary(text, text, text, text, replace))
	f.add("remove", binary(text, text, text, func(s, old string) string { return strings.ReplaceAll(s, old, "") }))
	f.add("lpad", tryTernary(text, integer, text, text, padLeft))
	f.add("rpad", tryTernary(text, integer, text, text, padRight))

	f.add("length", unary(text, integer, length))
	f.add("strcmp", binary(text, text, integer, strcmp))
	nth := tryTernary(text, text, integer, integer, position)
	f.add("strpos", nth, nth.withDefaults(query.IntValue(1)))
	f.add("startsWith", binary(text, text, boolean, strings.HasPrefix))
	f.add("endsWith", binary(text, text, boolean, strings.HasSuffix))
	f.add("contains", binary(text, text, boolean, strings.Contains))
	f.add("codepoint", tryUnary(text, integer, codepoint))
	f.add("chr", tryUnary(integer, text, chr))
}

const spaces = " \t\n\v\f\r"

// maxGrowth is how many bytes a function may add to the text that it is given.
const maxGrowth = 64 << 10

func checkGrowth(bytes int64) error {
	if bytes > maxGrowth {
		return query.Errorf(query.OverResourceLimit, "the result is more than %d bytes longer than the text", maxGrowth)
	}
	return nil
}

// maxWork bounds the searches that take as long as the product of two lengths.
const maxWork = 1 << 26

func checkWork(passes, bytes int) error {
	if int64(passes)*int64(bytes) > maxWork {
		return query.Errorf(query.OverResourceLimit, "the search could compare more than %d bytes", maxWork)
	}
	return nil
}

// errHalfCharacter stands for a result that a Java string can hold, and UTF-8 cannot.
var errHalfCharacter = &query.Unsupported{What: "half of a character that takes two UTF-16 units"}

func length(s string) (units int32) {
	for _, r := range s {
		units += int32(utf16.RuneLen(r))
	}
	return units
}

// byteOffset returns where the unit of an index begins, or else the end of s.
func byteOffset(s string, index int32) (int, error) {
	for offset, r := range s {
		if index == 0 {
			return offset, nil
		}
		index -= int32(utf16.RuneLen(r))
		if index < 0 {
			return 0, errHalfCharacter
		}
	}
	return len(s), nil
}

// slice counts a negative index from the end, and leaves out what lies beyond s.
func slice(s string, from, to int32) (string, error) {
	if from < 0 {
		from = max(from+length(s), 0)
	}
	if to < 0 {
		to += length(s)
	}
	if from >= to {
		return "", nil
	}
	start, errStart := byteOffset(s, from)
	end, errEnd := byteOffset(s, to)
	if errStart != nil || errEnd != nil {
		return "", errHalfCharacter
	}
	return s[start:end], nil
}

func substr(s string, from, to int32) (string, error) {
	if to == -1 {
		to = math.MaxInt32
	}
	return slice(s, from, to)
}

func substring(s string, first, count int32) (string, error) { return slice(s, first-1, first-1+count) }

func substringFrom(s string, first int32) (string, error) { return slice(s, first-1, math.MaxInt32) }

func left(s string, count int32) (string, error) { return slice(s, 0, max(count, 0)) }

func right(s string, count int32) (string, error) {
	if count <= 0 {
		return "", nil
	}
	return slice(s, -count, math.MaxInt32)
}

func reverse(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

// trim is Java's, which takes control characters for spaces.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
}

func trimSide(side, characters, s string) (string, error) {
	if err := checkWork(len(s), len(characters)); err != nil {
		return "", err
	}
	if side == "BOTH" || side == "LEADING" {
		s = strings.TrimLeft(s, characters)
	}
	if side == "BOTH" || side == "TRAILING" {
		s = strings.TrimRight(s, characters)
	}
	return s, nil
}

func replace(s, old, replacement string) (string, error) {
	if old == "" {
		return s, nil
	}
	if err := checkGrowth(int64(strings.Count(s, old)) * int64(len(replacement)-len(old))); err != nil {
		return "", err
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

func padLeft(s string, size int32, pad string) (string, error) {
	filler, err := padding(s, size, pad)
	return filler + s, err
}

func padRight(s string, size int32, pad string) (string, error) {
	filler, err := padding(s, size, pad)
	return s + filler, err
}

func padding(s string, size int32, pad string) (string, error) {
	if size <= length(s) {
		return "", nil
	}
	if pad == "" {
		pad = " "
	}
	missing := size - length(s)
	copies := missing / length(pad)
	if err := checkGrowth(int64(copies) * int64(len(pad))); err != nil {
		return "", err
	}
	part, err := left(pad, missing%length(pad))
	return strings.Repeat(pad, int(copies)) + part, err
}

// strcmp returns the difference of the first units that differ, or else of the lengths.
func strcmp(a, b string) int32 {
	unitsA := utf16.Encode([]rune(a))
	unitsB := utf16.Encode([]rune(b))
	for i := range min(len(unitsA), len(unitsB)) {
		if unitsA[i] != unitsB[i] {
			return int32(unitsA[i]) - int32(unitsB[i])
		}
	}
	return int32(len(unitsA) - len(unitsB))
}

// position returns the index of the nth match, or -1. Matches may overlap.
func position(s, part string, nth int32) (int32, error) {
	if nth <= 0 {
		return -1, nil
	}
	if err := checkWork(min(int(nth), len(s)), len(part)); err != nil {
		return 0, err
	}
	offset := -1
	if part == "" {
		nth = 1
	}
	for range nth {
		found := strings.Index(s[offset+1:], part)
		if found < 0 {
			return -1, nil
		}
		offset += 1 + found
	}
	return length(s[:offset]), nil
}

func codepoint(s string) (int32, error) {
	if s == "" {
		return 0, errors.New("the text is empty")
	}
	r, _ := utf8.DecodeRuneInString(s)
	return r, nil
}

func chr(r int32) (string, error) {
	switch {
	case utf16.IsSurrogate(r):
		return "", errHalfCharacter
	case !utf8.ValidRune(r):
		return "", fmt.Errorf("%d is no code point", r)
	default:
		return string(r), nil
	}
}
