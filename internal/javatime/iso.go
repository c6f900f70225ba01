package javatime

import (
	"errors"
	"strings"
	"time"
)

// Of each list, the first pattern that fits counts.
var (
	isoDates = []string{"xxxx-'W'ww-e", "xxxx-'W'ww", "yyyy-MM-dd", "yyyy-MM", "yyyy-DDD", "yyyy"}
	isoTimes = []string{"HH:mm:ss.SSSSSSSSS", "HH:mm:ss,SSSSSSSSS", "HH:mm:ss", "HH:mm", "HH", ""}
)

// ParseISO reads an ISO 8601 date, with as much of a time and an offset as it has.
func ParseISO(text string, zone *time.Location) (int64, error) {
	for _, date := range isoDates {
		f := fields{zone: zone}
		rest, ok := f.read(date, text)
		read := text[:len(text)-len(rest)]
		lastNumber := read[strings.LastIndexByte(read, '-')+1:]
		if f.hasAny("D") && len(lastNumber) < 3 {
			continue // 2026-13 is a bad month, and not a day of the year.
		}
		if ok && (rest == "" || f.readISOTime(rest)) {
			return f.millis()
		}
	}
	return 0, errors.New("expected the likes of 2026-01-31 or 2026-01-31T23:59:59Z")
}

// readISOTime reports whether the whole text is a T and a time.
func (f *fields) readISOTime(text string) bool {
	for _, clock := range isoTimes {
		longer := *f
		rest, ok := longer.read("'T'"+clock, text)
		if ok && rest != "" {
			rest, ok = longer.read("ZZ", rest)
		}
		if ok && rest == "" {
			*f = longer
			return true
		}
	}
	return false
}
