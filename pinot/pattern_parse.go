package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A clock is the fields read so far from one literal.
type clock struct {
	year, month, day, yearDay    int
	weekYear, week, weekday      int
	hour, minute, second, millis int
	afternoon                    bool
	zone                         *time.Location
}

var errNoSuchDate = errors.New("no such date")

func parsePattern(pattern, literal string, zone *time.Location) (int64, error) {
	c, rest := clock{year: 1970, zone: zone}, literal
	for t := range tokens(pattern) {
		after, ok := c.read(t, rest)
		if !ok {
			return 0, fmt.Errorf("cannot read it from character %d", len(literal)-len(rest)+1)
		}
		rest = after
	}
	if rest != "" {
		return 0, fmt.Errorf("%q is left over", rest)
	}
	date, err := c.date()
	if err != nil {
		return 0, err
	}
	if c.afternoon && c.hour < 12 {
		c.hour += 12
	}
	t, err := inZone(date.Add(time.Duration((c.hour*60+c.minute)*60+c.second)*time.Second), c.zone)
	return t.UnixMilli() + int64(c.millis), err
}

func (c *clock) date() (time.Time, error) {
	day := func(year, month, day int) time.Time {
		return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	}
	switch {
	case c.day == 0 && c.yearDay != 0:
		if date := day(c.year, 1, c.yearDay); date.Year() == c.year {
			return date, nil
		}
	case c.day == 0 && (c.week != 0 || c.weekYear != 0):
		week := max(c.week, 1)
		fourth := day(cmp.Or(c.weekYear, c.year), 1, 4) // Always in week 1.
		date := fourth.AddDate(0, 0, (week-1)*7+max(c.weekday, 1)-isoWeekday(fourth))
		if _, actual := date.ISOWeek(); actual == week {
			return date, nil
		}
	default:
		if date := day(c.year, max(c.month, 1), max(c.day, 1)); date.Day() == max(c.day, 1) {
			return date, nil
		}
	}
	return time.Time{}, errNoSuchDate
}

// read consumes one token's text.
func (c *clock) read(t token, text string) (rest string, ok bool) {
	switch t.letter {
	case 0:
		return cutFold(text, t.text)
	case 'y', 'Y':
		return readYear(&c.year, t, text)
	case 'x':
		return readYear(&c.weekYear, t, text)
	case 'S':
		_, rest, ok = cutNumber(text, min(t.count, 18))
		c.millis, _, _ = cutNumber(text[:len(text)-len(rest)]+"00", 3)
		return rest, ok
	case 'a':
		if rest, c.afternoon = cutFold(text, "PM"); c.afternoon {
			return rest, true
		}
		return cutFold(text, "AM")
	case 'E':
		return readName(&c.weekday, text, 7, func(i int) string { return time.Weekday(i % 7).String() })
	case 'Z', 'z':
		return c.readZone(t, text)
	}
	if !t.numeric() {
		return readName(&c.month, text, 12, func(i int) string { return time.Month(i).String() })
	}
	return c.readNumber(t, text)
}

func (c *clock) readNumber(t token, text string) (rest string, ok bool) {
	within := func(field *int, digits, low, high int) {
		*field, rest, ok = cutNumber(text, max(digits, min(t.count, 9)))
		ok = ok && low <= *field && *field <= high
	}
	switch t.letter {
	case 'M':
		within(&c.month, 2, 1, 12)
	case 'd':
		within(&c.day, 2, 1, 31)
	case 'D':
		within(&c.yearDay, 3, 1, 366)
	case 'w':
		within(&c.week, 2, 1, 53)
	case 'e':
		within(&c.weekday, 1, 1, 7)
	case 'H':
		within(&c.hour, 2, 0, 23)
	case 'K':
		within(&c.hour, 2, 0, 11)
	case 'k':
		within(&c.hour, 2, 1, 24)
		c.hour %= 24
	case 'h':
		within(&c.hour, 2, 1, 12)
		c.hour %= 12
	case 'm':
		within(&c.minute, 2, 0, 59)
	case 's':
		within(&c.second, 2, 0, 59)
	}
	return rest, ok
}

func readYear(year *int, t token, text string) (rest string, ok bool) {
	digits := 8
	if t.packed {
		digits = min(t.count, digits)
	}
	*year, rest, ok = cutNumber(text, digits)
	if t.count == 2 && len(text)-len(rest) == 2 {
		// Joda's century runs from 80 years ago.
		first := time.Now().Year() - 80
		*year = first + (*year-first%100+100)%100
	}
	return rest, ok
}

// readName reads one of the names numbered from 1, whole or as three letters.
func readName(field *int, text string, count int, name func(int) string) (rest string, ok bool) {
	for i := 1; i <= count; i++ {
		if rest, ok = cutFold(text, name(i)); !ok {
			rest, ok = cutFold(text, name(i)[:3])
		}
		if ok {
			*field = i
			break
		}
	}
	return rest, ok
}

// abbreviations holds the only zone abbreviations that Joda reads.
var abbreviations = map[string]string{
	"UT": "UTC", "UTC": "UTC", "GMT": "UTC",
	"EST": "EST", "EDT": "EST", "CST": "CST", "CDT": "CST", "MST": "MST", "MDT": "MST", "PST": "PST", "PDT": "PST",
}

func (c *clock) readZone(t token, text string) (rest string, ok bool) {
	if t.letter == 'Z' && t.count < 3 {
		seconds, rest, ok := cutOffset(text)
		c.zone = time.FixedZone("", seconds)
		return rest, ok
	}
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r < 0x80 && (isLetter(byte(r)) || t.letter == 'Z' && strings.ContainsRune("/_+-0123456789", r))
	})
	name := text[:len(text)-len(rest)]
	if t.letter == 'z' {
		name = abbreviations[name]
	}
	zone, err := loadZone(name)
	c.zone = zone
	return rest, name != "" && err == nil
}

// cutNumber reads from one digit up to so many.
func cutNumber(text string, digits int) (n int, rest string, ok bool) {
	i := 0
	for ; i < min(digits, len(text)) && isDigit(text[i]); i++ {
		n = n*10 + int(text[i]-'0')
	}
	return n, text[i:], i > 0
}

func cutFold(text, prefix string) (rest string, ok bool) {
	if len(text) < len(prefix) {
		return text, false
	}
	head := text[:len(prefix)]
	if head == prefix || prefix[0] < 0x80 && strings.EqualFold(head, prefix) {
		return text[len(prefix):], true
	}
	return text, false
}
