package pinot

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

// The pattern letters that are read. A month is a number below three letters, and else a name.
const (
	numberLetters = "yYxwedDHhKkmsS"
	textLetters   = "MEaZz"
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

func checkPattern(pattern string) error {
	for t := range tokens(pattern) {
		if t.letter != 0 && strings.IndexByte(numberLetters+textLetters, t.letter) < 0 {
			return unsupported("pattern letter", string(t.letter))
		}
	}
	return nil
}

// patternFractionDigits returns how many digits a pattern has for the fraction of a second.
func patternFractionDigits(pattern string) (digits int) {
	for t := range tokens(pattern) {
		if t.letter == 'S' {
			digits += t.count
		}
	}
	return digits
}

func formatPattern(pattern string, at time.Time) string {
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
		return fmt.Sprintf("%0*d", t.count, t.number(at))
	case t.letter == 'M':
		return pick(4, "Jan", "January")
	case t.letter == 'E':
		return pick(4, "Mon", "Monday")
	case t.letter == 'a':
		return at.Format("PM")
	case t.letter == 'z':
		return at.Format("MST")
	case t.count >= 3: // Only Z is left: a zone's id, or else its offset.
		return at.Location().String()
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
		return isoWeekday(at)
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
	if t.count == 2 {
		return year % 100
	}
	return year
}

// isoWeekday counts from Monday, which is 1.
func isoWeekday(at time.Time) int { return (int(at.Weekday())+6)%7 + 1 }
