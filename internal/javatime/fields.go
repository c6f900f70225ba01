package javatime

import (
	"errors"
	"strings"
	"time"
)

var (
	// ErrAmbiguous is the error for fields that overlap or leave a gap, such as a
	// week of a calendar year. Joda makes some time of them, which is not worked out here.
	ErrAmbiguous = errors.New("its fields do not name one time")

	errNoSuchDate = errors.New("no such date")
)

// fieldLetters has one pattern letter for each field.
const fieldLetters = "GCyMdDxweaHhmsS"

// fields holds what has been read of one text.
type fields struct {
	values [len(fieldLetters)]int
	given  [len(fieldLetters)]bool
	// contradictory is set if a field was read twice, with different values.
	contradictory bool
	zone          *time.Location
}

func (f *fields) set(letter byte, n int) {
	switch letter {
	case 'Y':
		letter = 'y'
	case 'E':
		letter = 'e'
	case 'k':
		letter, n = 'H', n%24
	case 'K', 'h':
		letter, n = 'h', n%12
	}
	if f.get(letter, n) != n {
		f.contradictory = true
	}
	i := strings.IndexByte(fieldLetters, letter)
	f.values[i] = n
	f.given[i] = true
}

func (f *fields) get(letter byte, otherwise int) int {
	if i := strings.IndexByte(fieldLetters, letter); f.given[i] {
		return f.values[i]
	}
	return otherwise
}

func (f *fields) hasAny(letters string) bool {
	for i, given := range f.given {
		if given && strings.IndexByte(letters, fieldLetters[i]) >= 0 {
			return true
		}
	}
	return false
}

// The values of the fields G and a.
const (
	commonEra = 2
	morning   = 1
)

func (f *fields) millis() (int64, error) {
	if f.ambiguous() {
		return 0, ErrAmbiguous
	}
	date, exists := f.date()
	if !exists {
		return 0, errNoSuchDate
	}
	if weekday := Weekday(date); f.get('e', weekday) != weekday {
		return 0, ErrAmbiguous
	}
	hour := f.get('H', 12*(f.get('a', morning)-morning)+f.get('h', 0))
	seconds := hour*3600 + f.get('m', 0)*60 + f.get('s', 0)
	t, exists := Instant(date.Add(time.Duration(seconds)*time.Second), f.zone)
	if !exists {
		return 0, errors.New("clocks in " + f.zone.String() + " skip that time")
	}
	return t.UnixMilli() + int64(f.get('S', 0)), nil
}

func (f *fields) ambiguous() bool {
	oddEra := f.hasAny("C") || f.get('G', commonEra) != commonEra || (f.hasAny("G") && f.get('y', 0) < 1)
	twoCalendars := (f.hasAny("xw") && f.hasAny("yMdD")) || (f.hasAny("D") && f.hasAny("Md"))
	twoHours := f.hasAny("H") && f.hasAny("h")
	looseWeek := f.hasAny("w") && !f.hasAny("x")
	looseWeekday := f.hasAny("e") && !f.hasAny("wdD")
	return f.contradictory || oddEra || twoCalendars || twoHours || looseWeek || looseWeekday
}

// date returns midnight in UTC. Package time carries a day that is out of range
// into the next month or year, so each form reports whether that happened.
func (f *fields) date() (date time.Time, exists bool) {
	year := f.get('y', 1970)
	if f.hasAny("MdD") {
		year = f.get('y', 2000) // Joda takes a leap year, in which every day exists.
	}
	switch {
	case f.hasAny("D"):
		date = midnight(year, 1, f.get('D', 1))
		return date, date.Year() == year
	case f.hasAny("x"):
		week := f.get('w', 1)
		fourth := midnight(f.get('x', year), 1, 4) // Always in week 1.
		date = fourth.AddDate(0, 0, (week-1)*7+f.get('e', 1)-Weekday(fourth))
		_, actual := date.ISOWeek()
		return date, actual == week
	default:
		day := f.get('d', 1)
		date = midnight(year, f.get('M', 1), day)
		return date, date.Day() == day
	}
}

func midnight(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}
