package pinot

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"
)

// zones keeps one *time.Location per name, which makes time formats comparable
// and spares each later use a read of the zone database.
var zones sync.Map

// shortZones holds the commonest of Java's three-letter ids. Joda gives EST and MST
// daylight saving, which the zone database does not.
var shortZones = map[string]string{
	"EST": "America/New_York", "CST": "America/Chicago", "MST": "America/Denver", "PST": "America/Los_Angeles",
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo",
}

// loadZone returns the zone of a name such as "Asia/Tokyo" or "GMT+05:30".
func loadZone(name string) (*time.Location, error) {
	switch name {
	case "", "UTC", "GMT", "Etc/UTC", "Z":
		return time.UTC, nil
	}
	name = cmp.Or(shortZones[name], name)
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, ok := findZone(name)
	if !ok {
		return nil, fmt.Errorf("unknown time zone %q", name)
	}
	// Under the zone's own name, so that two spellings of one offset share it.
	kept, _ := zones.LoadOrStore(zone.String(), zone)
	return kept.(*time.Location), nil
}

func findZone(name string) (*time.Location, bool) {
	offset, isGMT := strings.CutPrefix(name, "GMT")
	if !isGMT || !startsWithSign(offset) {
		zone, err := time.LoadLocation(name)
		return zone, err == nil && zone != time.Local
	}
	seconds, rest, ok := cutOffset(offset)
	if !ok || rest != "" {
		return nil, false
	}
	if seconds == 0 {
		return time.UTC, true
	}
	fullName := time.Time{}.In(time.FixedZone("", seconds)).Format("GMT-07:00")
	return time.FixedZone(fullName, seconds), true
}

func startsWithSign(text string) bool {
	return strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-")
}

// cutOffset reads a leading "Z", "+5", "+05", "+0530" or "-05:30" as seconds.
func cutOffset(text string) (seconds int, rest string, ok bool) {
	if rest, ok := strings.CutPrefix(text, "Z"); ok {
		return 0, rest, true
	}
	if !startsWithSign(text) {
		return 0, text, false
	}
	hours, rest, ok := cutNumber(text[1:], 2)
	minutes, after, hasMinutes := cutNumber(strings.TrimPrefix(rest, ":"), 2)
	if hasMinutes {
		rest = after
	}
	seconds = hours*3600 + minutes*60
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours < 24 && minutes < 60
}

// inZone returns the instant at which a zone's clocks show what wall shows in
// UTC. Like Joda it takes the earlier of two, and refuses a time that is skipped.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	const day = 24 * time.Hour
	// The offsets of the day before and of the day after are the only two in question.
	for _, near := range []time.Duration{-day, day} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := t.In(zone).Zone(); actual == offset {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("clocks in %s skip that time", zone)
}
