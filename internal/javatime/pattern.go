// Package javatime reads and writes times as Pinot's Java libraries do: Joda's
// patterns and zones, ISO 8601, java.sql.Timestamp, and TimeUnit.
package javatime

import (
	"fmt"
	"iter"
	"strings"
	"time"
)

// A token is a run of one letter of a Joda pattern, or else literal text.
type token struct {
	letter byte
	count  int
	text   string
	// packed marks a field that a number follows with nothing between, so that
	// only its width says where it ends.
	packed bool
}

func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Joda's pattern letters. A month is a number below three letters, and else a name.
const (
	numberLetters = "yYxCwedDHhKkmsS"
	textLetters   = "GMEaZz"
)

// numeric reports whether a token is a field written in digits.
func (t token) numeric() bool {
	if t.letter == 'M' {
		return t.count < 3
	}
	return strings.IndexByte(numberLetters, t.letter) >= 0
}

// tokens splits a pattern. Text in single quotes is literal, and two quotes
// stand for one.
func tokens(pattern string) iter.Seq[token] {
	return func(yield func(token) bool) {
		quoted := false
		for rest := pattern; rest != ""; {
			var t token
			switch {
			case strings.HasPrefix(rest, "''"):
				t.text = "'"
				rest = rest[2:]
			case rest[0] == '\'':
				quoted = !quoted
				rest = rest[1:]
				continue
			case quoted || !isLetter(rest[0]):
				t.text = rest[:1]
				rest = rest[1:]
			default:
				t = leadingField(rest)
				rest = rest[t.count:]
				t.packed = rest != "" && isLetter(rest[0]) && leadingField(rest).numeric()
			}
			if !yield(t) {
				return
			}
		}
	}
}

// leadingField returns the run of one letter that a pattern starts with.
func leadingField(pattern string) token {
	rest := strings.TrimLeft(pattern, pattern[:1])
	return token{letter: pattern[0], count: len(pattern) - len(rest)}
}

// CheckPattern refuses a pattern with a letter that Joda does not know.
func CheckPattern(pattern string) error {
	for t := range tokens(pattern) {
		if t.letter != 0 && strings.IndexByte(numberLetters+textLetters, t.letter) < 0 {
			return fmt.Errorf("unknown pattern letter %q", t.letter)
		}
	}
	return nil
}

// FractionDigits returns how many digits a pattern has for the fraction of a second.
func FractionDigits(pattern string) (digits int) {
	for t := range tokens(pattern) {
		if t.letter == 'S' {
			digits += t.count
		}
	}
	return digits
}

// NamesZone reports whether a pattern writes a zone's name, and not just its offset.
// Java has names of its own, so only for UTC is [Format] sure to write the same.
func NamesZone(pattern string) bool {
	for t := range tokens(pattern) {
		if t.letter == 'z' || (t.letter == 'Z' && t.count >= 3) {
			return true
		}
	}
	return false
}

// Format writes a time, in English, by a pattern that passes [CheckPattern].
func Format(pattern string, at time.Time) string {
	var b strings.Builder
	for t := range tokens(pattern) {
		b.WriteString(t.format(at))
	}
	return b.String()
}

func (t token) format(at time.Time) string {
	// pick writes the long form from so many letters on.
	pick := func(longFrom int, short, long string) string {
		if t.count >= longFrom {
			return at.Format(long)
		}
		return at.Format(short)
	}
	switch {
	case t.letter == 0:
		return t.text
	case t.letter == 'S':
		millis := at.Format(".000")[1:]
		padded := millis + strings.Repeat("0", t.count)
		return padded[:t.count]
	case t.numeric():
		return fmt.Sprintf("%.*d", t.count, t.number(at))
	case t.letter == 'G' && at.Year() < 1:
		return "BC"
	case t.letter == 'G':
		return "AD"
	case t.letter == 'M':
		return pick(4, "Jan", "January")
	case t.letter == 'E':
		return pick(4, "Mon", "Monday")
	case t.letter == 'a':
		return at.Format("PM")
	case t.letter == 'z' && t.count >= 4 && at.Location() == time.UTC:
		return "Coordinated Universal Time"
	case t.letter == 'z':
		return at.Format("MST")
	case t.count >= 3: // Only Z is left: a zone's id, or else its offset.
		return strings.TrimPrefix(at.Location().String(), "GMT")
	default:
		return pick(2, "-0700", "-07:00")
	}
}

func (t token) number(at time.Time) int {
	weekYear, week := at.ISOWeek()
	switch t.letter {
	case 'M':
		return int(at.Month())
	case 'd':
		return at.Day()
	case 'D':
		return at.YearDay()
	case 'w':
		return week
	case 'e':
		return Weekday(at)
	case 'H':
		return at.Hour()
	case 'k':
		return (at.Hour()+23)%24 + 1
	case 'K':
		return at.Hour() % 12
	case 'h':
		return (at.Hour()+11)%12 + 1
	case 'm':
		return at.Minute()
	case 's':
		return at.Second()
	}
	year := at.Year()
	if t.letter == 'x' {
		year = weekYear
	}
	unsigned := max(year, -year)
	switch {
	case t.letter == 'C':
		return unsigned / 100
	case t.count == 2:
		return unsigned % 100
	case t.letter == 'Y' && year < 1:
		return 1 - year
	default:
		return year
	}
}

// Weekday counts from Monday, which is 1.
func Weekday(at time.Time) int { return (int(at.Weekday())+6)%7 + 1 }
