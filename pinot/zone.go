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
	if name == "" || name == "UTC" || name == "GMT" || name == "Etc/UTC" || name == "Z" {
		return time.UTC, nil
	}
	name = cmp.Or(shortZones[name], name)
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	var zone *time.Location
	if offset, ok := strings.CutPrefix(name, "GMT"); ok && strings.IndexAny(offset, "+-") == 0 {
		seconds, rest, ok := cutOffset(offset)
		if !ok || rest != "" {
			return nil, fmt.Errorf("unknown time zone %q", name)
		}
		if seconds == 0 {
			return time.UTC, nil
		}
		name = time.Time{}.In(time.FixedZone("", seconds)).Format("GMT-07:00")
		zone = time.FixedZone(name, seconds)
	} else {
		var err error
		if zone, err = time.LoadLocation(name); err != nil || zone == time.Local {
			return nil, fmt.Errorf("unknown time zone %q", name)
		}
	}
	kept, _ := zones.LoadOrStore(name, zone)
	return kept.(*time.Location), nil
}

// cutOffset reads a leading "Z", "+5", "+05", "+0530" or "-05:30" as seconds.
func cutOffset(text string) (seconds int, rest string, ok bool) {
	if rest, ok := strings.CutPrefix(text, "Z"); ok {
		return 0, rest, true
	}
	if strings.IndexAny(text, "+-") != 0 {
		return 0, text, false
	}
	hours, rest, ok := cutNumber(text[1:], 2)
	minutes, after, hasMinutes := cutNumber(strings.TrimPrefix(rest, ":"), 2)
	if hasMinutes {
		rest = after
	}
	if seconds = hours*3600 + minutes*60; text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours < 24 && minutes < 60
}

// inZone returns the instant at which a zone's clocks show what wall shows in
// UTC. Like Joda it takes the earlier of two, and refuses a time that is skipped.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	const day = 24 * time.Hour
	for _, near := range []time.Duration{-day, day} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := t.In(zone).Zone(); actual == offset {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("clocks in %s skip that time", zone)
}
