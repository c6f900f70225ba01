package javatime

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Reading says how [ColumnZone] came by a zone.
type Reading int

// The readings.
const (
	// Named is the zone that the name stands for.
	Named Reading = iota
	// Unknown is UTC, which Java takes for a name that it does not know, such as UTC+8.
	Unknown
	// Guessed is UTC, for a name like Asia/Tokio. It is right unless Java's zone
	// database is newer than ours, and has that name.
	Guessed
)

// ColumnZone returns the zone that Pinot takes for a name in a column's format.
// One zone is always the same pointer. It fails only if this program has no
// complete zone database, and so cannot tell what Java knows.
func ColumnZone(name string) (*time.Location, Reading, error) {
	if seconds, ok := gmtOffset(name); ok {
		return fixedZone(seconds), Named, nil
	}
	id := expandShortID(name)
	if !mayBeID(id) {
		return time.UTC, Unknown, nil
	}
	if zone, ok := loadZone(id); ok {
		return zone, Named, nil
	}
	// Slim databases leave out the old names, of which this is one.
	if _, complete := loadZone("US/Pacific"); !complete {
		return nil, Unknown, fmt.Errorf("time zone %q is not in this machine's database: import time/tzdata", name)
	}
	return time.UTC, Guessed, nil
}

// ZoneByID returns the zone of a name that a query gives a function: one of the
// database's, or an offset such as +05:30.
func ZoneByID(id string) (*time.Location, bool) {
	if seconds, rest, ok := cutOffset(id); ok && rest == "" {
		return time.FixedZone("", seconds), id != "z"
	}
	if mayBeID(id) || id == "EST" || id == "MST" || id == "HST" {
		return loadZone(id)
	}
	return nil, false
}

// shortIDs pairs each of Java's three-letter ids with the zone that Joda makes of
// it. Joda gives EST and MST daylight saving, which the zone database does not.
//
//nolint:misspell // These are ids, not words.
const shortIDs = `
	ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo
	AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns
	CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=CET EST=America/New_York
	HST=Pacific/Honolulu IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia
	MST=America/Denver NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix
	PRT=America/Puerto_Rico PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh`

func expandShortID(name string) string {
	for pair := range strings.FieldsSeq(shortIDs) {
		if short, id, _ := strings.Cut(pair, "="); short == name {
			return id
		}
	}
	return name
}

// The database's names with no area, which are all old, and its areas.
const (
	utcIDs   = "UTC UCT GMT GMT0 Greenwich Universal Zulu"
	plainIDs = `CET EET MET WET EST5EDT CST6CDT MST7MDT PST8PDT Cuba Egypt Eire GB GB-Eire Hongkong Iceland Iran
		Israel Jamaica Japan Kwajalein Libya NZ NZ-CHAT Navajo PRC Poland Portugal ROK Singapore Turkey W-SU`
	areas = `Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada Chile Etc Europe Indian Mexico
		Pacific US`
)

const idCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-"

func isListed(list, word string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}

// mayBeID reports whether some version of the database may have a name. It keeps
// out the other names that [time.LoadLocation] takes, such as Local and Asia//Tokyo.
func mayBeID(name string) bool {
	area, place, hasArea := strings.Cut(name, "/")
	if !hasArea {
		return isListed(utcIDs, name) || isListed(plainIDs, name)
	}
	lacksCapital := func(part string) bool { return part == "" || part[0] < 'A' || part[0] > 'Z' }
	return isListed(areas, area) &&
		strings.Trim(place, idCharacters) == "" &&
		!slices.ContainsFunc(strings.Split(place, "/"), lacksCapital)
}

// zones keeps one *time.Location per name, which makes time formats comparable
// and spares each later use a read of the zone database.
var zones sync.Map

func loadZone(id string) (*time.Location, bool) {
	if isListed(utcIDs, strings.TrimPrefix(id, "Etc/")) {
		return time.UTC, true
	}
	if zone, ok := zones.Load(id); ok {
		return zone.(*time.Location), true
	}
	zone, err := time.LoadLocation(id)
	if err != nil {
		return nil, false
	}
	return keep(zone), true
}

func keep(zone *time.Location) *time.Location {
	kept, _ := zones.LoadOrStore(zone.String(), zone)
	return kept.(*time.Location)
}

func fixedZone(seconds int) *time.Location {
	if seconds == 0 {
		return time.UTC
	}
	name := time.Time{}.In(time.FixedZone("", seconds)).Format("GMT-07:00")
	return keep(time.FixedZone(name, seconds))
}
