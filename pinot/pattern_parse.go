package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// dateFields are the fields read so far from one literal. Those of the date, but
// for year, are 0 until read.
type dateFields struct {
	year, month, day, yearDay    int
	weekYear, week, weekday      int
	hour, minute, second, millis int
	afternoon                    bool
	zone                         *time.Location
}

var errNoSuchDate = errors.New("no such date")

// parsePattern returns milliseconds since the epoch, rounded down.
func parsePattern(pattern, literal string, zone *time.Location) (int64, error) {
	f := dateFields{year: 1970, zone: zone}
	rest := literal
	for t := range tokens(pattern) {
		after, ok := f.read(t, rest)
		if !ok {
			return 0, fmt.Errorf("cannot read it from character %d", len(literal)-len(rest)+1)
		}
		rest = after
	}
	if rest != "" {
		return 0, fmt.Errorf("%q is left over", rest)
	}
	date, ok := f.date()
	if !ok {
		return 0, errNoSuchDate
	}
	if f.afternoon && f.hour < 12 {
		f.hour += 12
	}
	seconds := f.hour*3600 + f.minute*60 + f.second
	t, err := inZone(date.Add(time.Duration(seconds)*time.Second), f.zone)
	return t.UnixMilli() + int64(f.millis), err
}

// date returns midnight in UTC. Package time carries a day that is out of range
// into the next month or year, so each form reports whether that happened.
func (f *dateFields) date() (date time.Time, exists bool) {
	hasWeek := f.week != 0 || f.weekYear != 0
	switch {
	case f.day == 0 && f.yearDay != 0:
		date = midnight(f.year, 1, f.yearDay)
		return date, date.Year() == f.year
	case f.day == 0 && hasWeek:
		week := max(f.week, 1)
		fourth := midnight(cmp.Or(f.weekYear, f.year), 1, 4) // Always in week 1.
		date = fourth.AddDate(0, 0, (week-1)*7+max(f.weekday, 1)-isoWeekday(fourth))
		_, actual := date.ISOWeek()
		return date, actual == week
	default:
		day := max(f.day, 1)
		date = midnight(f.year, max(f.month, 1), day)
		return date, date.Day() == day
	}
}

func midnight(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

// read consumes one token's text.
func (f *dateFields) read(t token, text string) (rest string, ok bool) {
	switch t.letter {
	case 0:
		return cutFold(text, t.text)
	case 'y', 'Y':
		f.year, rest, ok = cutYear(t, text)
	case 'x':
		f.weekYear, rest, ok = cutYear(t, text)
	case 'S':
		f.millis, rest, ok = cutFraction(t, text)
	case 'a':
		f.afternoon, rest, ok = cutHalfOfDay(text)
	case 'E':
		f.weekday, rest, ok = cutName(text, 7, weekdayName)
	case 'Z', 'z':
		f.zone, rest, ok = cutPatternZone(t, text)
	default:
		if t.numeric() {
			return f.readNumber(t, text)
		}
		f.month, rest, ok = cutName(text, 12, monthName)
	}
	return rest, ok
}

func (f *dateFields) readNumber(t token, text string) (rest string, ok bool) {
	// cut reads at most a field's usual digits, or more if the pattern has more letters.
	cut := func(digits, low, high int) (int, string, bool) {
		n, rest, ok := cutNumber(text, max(digits, min(t.count, 9)))
		return n, rest, ok && low <= n && n <= high
	}
	switch t.letter {
	case 'M':
		f.month, rest, ok = cut(2, 1, 12)
	case 'd':
		f.day, rest, ok = cut(2, 1, 31)
	case 'D':
		f.yearDay, rest, ok = cut(3, 1, 366)
	case 'w':
		f.week, rest, ok = cut(2, 1, 53)
	case 'e':
		f.weekday, rest, ok = cut(1, 1, 7)
	case 'H':
		f.hour, rest, ok = cut(2, 0, 23)
	case 'K':
		f.hour, rest, ok = cut(2, 0, 11)
	case 'k':
		f.hour, rest, ok = cut(2, 1, 24)
		f.hour %= 24
	case 'h':
		f.hour, rest, ok = cut(2, 1, 12)
		f.hour %= 12
	case 'm':
		f.minute, rest, ok = cut(2, 0, 59)
	case 's':
		f.second, rest, ok = cut(2, 0, 59)
	}
	return rest, ok
}

func cutYear(t token, text string) (year int, rest string, ok bool) {
	digits := 8
	if t.packed {
		digits = min(t.count, digits)
	}
	year, rest, ok = cutNumber(text, digits)
	if t.count == 2 && len(text)-len(rest) == 2 {
		// Joda's century runs from 80 years ago.
		first := time.Now().Year() - 80
		year = first + (year-first%100+100)%100
	}
	return year, rest, ok
}

// cutFraction reads the digits after a second's point, and keeps the first three.
func cutFraction(t token, text string) (millis int, rest string, ok bool) {
	_, rest, ok = cutNumber(text, min(t.count, 18))
	digits := text[:len(text)-len(rest)]
	millis, _, _ = cutNumber(digits+"00", millisDigits)
	return millis, rest, ok
}

func cutHalfOfDay(text string) (afternoon bool, rest string, ok bool) {
	if rest, ok := cutFold(text, "PM"); ok {
		return true, rest, true
	}
	rest, ok = cutFold(text, "AM")
	return false, rest, ok
}

func weekdayName(n int) string { return time.Weekday(n % 7).String() }

func monthName(n int) string { return time.Month(n).String() }

// cutName reads one of the names numbered from 1, whole or as three letters.
func cutName(text string, count int, nameOf func(int) string) (n int, rest string, ok bool) {
	for n := 1; n <= count; n++ {
		name := nameOf(n)
		for _, spelling := range []string{name, name[:3]} {
			if rest, ok := cutFold(text, spelling); ok {
				return n, rest, true
			}
		}
	}
	return 0, text, false
}

// abbreviations holds the only zone abbreviations that Joda reads.
var abbreviations = map[string]string{
	"UT": "UTC", "UTC": "UTC", "GMT": "UTC",
	"EST": "EST", "EDT": "EST", "CST": "CST", "CDT": "CST", "MST": "MST", "MDT": "MST", "PST": "PST", "PDT": "PST",
}

// cutPatternZone reads an offset for Z and ZZ, an id for ZZZ, and an abbreviation for z.
func cutPatternZone(t token, text string) (zone *time.Location, rest string, ok bool) {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var name string
	switch {
	case t.letter == 'z':
		rest = strings.TrimLeft(text, letters)
		name = abbreviations[strings.TrimSuffix(text, rest)]
	case t.count >= 3:
		rest = strings.TrimLeft(text, letters+"/_+-0123456789")
		name = strings.TrimSuffix(text, rest)
	default:
		seconds, rest, ok := cutOffset(text)
		return time.FixedZone("", seconds), rest, ok
	}
	zone, err := loadZone(name)
	return zone, rest, name != "" && err == nil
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
