package javatime

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// gregorianStart is 15 October 1582, in milliseconds since the epoch. Java's
// timestamps use the Julian calendar before it.
const gregorianStart = -12219292800000

// AppendTimestamp writes ms as java.sql.Timestamp does, in UTC.
func AppendTimestamp(dst []byte, ms int64) []byte {
	t := time.UnixMilli(ms).UTC()
	year, month, day := t.Date()
	if ms < gregorianStart {
		year, month, day = julianDate(t)
	}
	if year < 1 {
		year = 1 - year // The year before Christ, with no word of the era.
	}
	hour, minute, second := t.Clock()
	dst = appendPadded(dst, year, 1000)
	dst = appendPadded(append(dst, '-'), int(month), 10)
	dst = appendPadded(append(dst, '-'), day, 10)
	dst = appendPadded(append(dst, ' '), hour, 10)
	dst = appendPadded(append(dst, ':'), minute, 10)
	dst = appendPadded(append(dst, ':'), second, 10)
	dst = appendPadded(append(dst, '.'), t.Nanosecond()/1e6, 100)
	for range 2 {
		dst = bytes.TrimSuffix(dst, []byte("0"))
	}
	return dst
}

// appendPadded writes n with at least as many digits as least, a power of ten.
func appendPadded(dst []byte, n, least int) []byte {
	for ; least > n && least > 1; least /= 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

// The Julian calendar repeats every four years, and so does Go's from 1901 to 2099.
// So a Julian date is converted by moving it into those years, where it is 13 days behind.
const (
	daySeconds   = 24 * 60 * 60
	cycleSeconds = (4*365 + 1) * daySeconds
	lagSeconds   = 13 * daySeconds
)

func julianDate(t time.Time) (year int, month time.Month, day int) {
	cycles := t.Unix() / cycleSeconds
	year, month, day = time.Unix(t.Unix()%cycleSeconds-lagSeconds, 0).UTC().Date()
	return year + 4*int(cycles), month, day
}

func julianMidnight(year, month, day int) time.Time {
	cycles := (year - 1970) / 4
	moved := midnight(year-4*cycles, month, day)
	return time.Unix(moved.Unix()+lagSeconds+int64(cycles)*cycleSeconds, 0)
}

// ParseTimestamp reads a TIMESTAMP as Pinot does: milliseconds, or a date and
// perhaps a time and an offset. With no offset it is in UTC.
func ParseTimestamp(text string) (ms int64, ok bool) {
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		return ms, true
	}
	if ms, ok := parseJDBC(strings.TrimSpace(text)); ok {
		return ms, true
	}
	return parsePadded(text)
}

// parseJDBC reads "2026-1-31 9:05:00.5". A field that is too large carries into the next.
func parseJDBC(text string) (ms int64, ok bool) {
	var numbers [6]int
	rest := text
	for i, separator := range [...]string{"", "-", "-", " ", ":", ":"} {
		digits, separated := strings.CutPrefix(rest, separator)
		numbers[i], rest, ok = cutNumber(digits, [...]int{4, 2, 2, 4, 4, 4}[i])
		if !separated || !ok {
			return 0, false
		}
	}
	year, month, day := numbers[0], numbers[1], numbers[2]
	millis, rest := cutPointFraction(rest)
	if rest != "" || text[4] != '-' || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	sinceMidnight := int64(numbers[3]*3600+numbers[4]*60+numbers[5])*1000 + int64(millis)
	if ms := midnight(year, month, day).UnixMilli() + sinceMidnight; ms >= gregorianStart {
		return ms, true
	}
	return julianMidnight(year, month, day).UnixMilli() + sinceMidnight, true
}

// cutPointFraction reads a point and up to nine digits, or else nothing.
func cutPointFraction(text string) (millis int, rest string) {
	digits, hasPoint := strings.CutPrefix(text, ".")
	millis, rest, ok := cutFraction(token{count: maxDigits}, digits)
	if !hasPoint || !ok {
		return 0, text
	}
	return millis, rest
}

// parsePadded reads "2026-01-31", then perhaps "T09:05:00.5" or " 09:05", then perhaps
// "Z" or "+01:00". A 30th of February is its last day.
func parsePadded(text string) (ms int64, ok bool) {
	year, rest, _ := cutNumber(text, 4)
	month, rest, hasMonth := cutPair(rest, "-")
	day, rest, hasDay := cutPair(rest, "-")
	if !hasMonth || !hasDay || text[4] != '-' || year < 1 || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	lastDay := midnight(year, month+1, 0).Day()
	sinceMidnight, rest := cutClock(rest)
	ms = midnight(year, month, min(day, lastDay)).UnixMilli() + int64(sinceMidnight)
	if rest == "" || rest == "Z" {
		return ms, true
	}
	seconds, after, ok := cutOffset(rest)
	wellFormed := ok && after == "" && len(rest) == len("+01:00") && max(seconds, -seconds) <= 18*3600
	return ms - int64(seconds)*1000, wellFormed
}

// cutClock reads a T or a space and a time up to 24:00, or else nothing.
func cutClock(text string) (millis int, rest string) {
	if !strings.HasPrefix(text, "T") && !strings.HasPrefix(text, " ") {
		return 0, text
	}
	hour, rest, hasHour := cutPair(text[1:], "")
	minute, rest, hasMinute := cutPair(rest, ":")
	second, rest, _ := cutPair(rest, ":")
	millis, rest = cutPointFraction(rest)
	millis += (hour*3600 + minute*60 + second) * 1000
	if !hasHour || !hasMinute || minute > 59 || second > 59 || millis > daySeconds*1000 {
		return 0, text
	}
	return millis, rest
}
