package javatime

import (
	"strings"
	"time"
)

// gmtOffset reads GMT+5, GMT+530 or GMT-05:30, as java.util.TimeZone does.
func gmtOffset(name string) (seconds int, ok bool) {
	offset, isGMT := strings.CutPrefix(name, "GMT")
	if !isGMT || !startsWithSign(offset) {
		return 0, false
	}
	hoursText, minutesText, hasColon := strings.Cut(offset[1:], ":")
	hours, ok := wholeNumber(hoursText)
	var minutes int
	switch {
	case hasColon:
		var hasMinutes bool
		minutes, hasMinutes = wholeNumber(minutesText)
		ok = ok && hasMinutes && len(hoursText) <= 2 && len(minutesText) == 2
	case len(hoursText) > 2:
		hours, minutes = hours/100, hours%100
	}
	return signOf(offset) * (hours*3600 + minutes*60), ok && hours < 24 && minutes < 60
}

func wholeNumber(text string) (int, bool) {
	n, rest, ok := cutNumber(text, maxDigits)
	return n, ok && rest == ""
}

func startsWithSign(text string) bool {
	return strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-")
}

func signOf(text string) int {
	if text[0] == '-' {
		return -1
	}
	return 1
}

// cutOffset reads a leading Z, +05, +0530, -05:30 or +05:30:15 as seconds.
func cutOffset(text string) (seconds int, rest string, ok bool) {
	if rest, ok := cutFold(text, "Z"); ok {
		return 0, rest, true
	}
	if !startsWithSign(text) {
		return 0, text, false
	}
	hours, rest, ok := cutPair(text[1:], "")
	separator := ""
	if strings.HasPrefix(rest, ":") {
		separator = ":"
	}
	minutes, rest, _ := cutPair(rest, separator)
	seconds, rest, _ = cutPair(rest, separator)
	return signOf(text) * (hours*3600 + minutes*60 + seconds), rest, ok && hours < 24 && minutes < 60 && seconds < 60
}

// cutPair reads a separator and exactly two digits, or else nothing.
func cutPair(text, separator string) (n int, rest string, ok bool) {
	digits, separated := strings.CutPrefix(text, separator)
	n, rest, _ = cutNumber(digits, 2)
	if !separated || len(digits)-len(rest) != 2 {
		return 0, text, false
	}
	return n, rest, true
}

// cutPatternZone reads an offset for Z and ZZ, an id for ZZZ, and an abbreviation for z.
func cutPatternZone(t token, text string) (zone *time.Location, rest string, ok bool) {
	switch {
	case t.letter == 'z':
		return cutAbbreviation(text)
	case t.count >= 3:
		rest = strings.TrimLeft(text, idCharacters)
		zone, ok = ZoneByID(strings.TrimSuffix(text, rest))
		return zone, rest, ok && !startsWithSign(text)
	default:
		seconds, rest, ok := cutOffset(text)
		return time.FixedZone("", seconds), rest, ok
	}
}

// cutAbbreviation reads the only ones that Joda knows. EDT is just a name for EST's zone.
func cutAbbreviation(text string) (zone *time.Location, rest string, ok bool) {
	for name := range strings.FieldsSeq("UTC UT GMT EST EDT CST CDT MST MDT PST PDT") {
		if rest, ok := strings.CutPrefix(text, name); ok {
			zone, _, err := ColumnZone(strings.Replace(name, "DT", "ST", 1))
			return zone, rest, err == nil
		}
	}
	return nil, text, false
}

// Instant returns when a zone's clocks show what wall shows in UTC. Like Joda it
// takes the earlier of two. For a time that the clocks skip, it returns when they
// would have shown it, and false.
func Instant(wall time.Time, zone *time.Location) (t time.Time, exists bool) {
	const day = 24 * time.Hour
	// The offsets of the day before and of the day after are the only two in question.
	before, exists := AtOffsetOf(wall, wall.Add(-day).In(zone))
	if exists {
		return before, true
	}
	if after, exists := AtOffsetOf(wall, wall.Add(day).In(zone)); exists {
		return after, true
	}
	return before, false
}

// AtOffsetOf returns the instant for wall at the offset that near has, and whether
// near's zone has that offset then.
func AtOffsetOf(wall, near time.Time) (t time.Time, exists bool) {
	_, offset := near.Zone()
	t = wall.Add(-time.Duration(offset) * time.Second).In(near.Location())
	_, actual := t.Zone()
	return t, actual == offset
}
