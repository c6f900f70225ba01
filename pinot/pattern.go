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

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// numeric reports whether a token is a field written in digits.
func (t token) numeric() bool {
	return strings.IndexByte("yYxwedDHhKkmsS", t.letter) >= 0 || t.letter == 'M' && t.count < 3
}

// tokens splits a pattern. Text in single quotes is literal, and two quotes
// stand for one.
func tokens(pattern string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for rest, quoted := pattern, false; rest != ""; {
			t, length := token{text: rest[:1]}, 1
			switch {
			case strings.HasPrefix(rest, "''"):
				length = 2
			case rest[0] == '\'':
				t.text, quoted = "", !quoted
			case !quoted && isLetter(rest[0]):
				t = field(rest)
				length = t.count
				t.packed = length < len(rest) && isLetter(rest[length]) && field(rest[length:]).numeric()
			}
			if rest = rest[length:]; !yield(t) {
				return
			}
		}
	}
}

func field(pattern string) token {
	return token{letter: pattern[0], count: len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))}
}

func checkPattern(pattern string) error {
	for t := range tokens(pattern) {
		if t.letter != 0 && !t.numeric() && strings.IndexByte("MEaZz", t.letter) < 0 {
			return unsupported("pattern letter", string(t.letter))
		}
	}
	return nil
}

func formatPattern(pattern string, at time.Time) string {
	var b strings.Builder
	for t := range tokens(pattern) {
		b.WriteString(t.format(at))
	}
	return b.String()
}

func (t token) format(at time.Time) string {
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
		return (at.Format(".000")[1:] + strings.Repeat("0", t.count))[:t.count]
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
	case t.count >= 3:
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

func isoWeekday(at time.Time) int { return (int(at.Weekday())+6)%7 + 1 }
