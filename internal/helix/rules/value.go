package rules

import (
	"strconv"
	"strings"
	"time"
)

// Fields returns a record's simple field by name, or "" if it is absent. The Field
// method of an ideal state, a view or a current state is one.
type Fields func(name string) string

// FieldsOf reads simple fields from a map of them.
func FieldsOf(simple map[string]string) Fields {
	return func(name string) string { return simple[name] }
}

// Unset is the value of a count that no record gives. Java stores -1 to say so.
const Unset = -1

// flag reads "true" or "false" in any case. Anything else is the fallback.
func flag(text string, fallback bool) bool {
	if fallback {
		return !strings.EqualFold(text, "false")
	}
	return strings.EqualFold(text, "true")
}

// count reads a number that is not negative. Anything else is Unset.
func count(text string) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 {
		return Unset
	}
	return n
}

// duration reads a span of milliseconds, and is negative if there is none. It stops
// at a century, since Java's Long.MAX_VALUE is a common way to say "for ever" and
// would overflow.
func duration(text string) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	millis, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || millis < 0 {
		return Unset
	}
	return time.Duration(min(millis, century.Milliseconds())) * time.Millisecond
}

// instant reads milliseconds since 1970, and is the zero time if there are none.
func instant(text string) time.Time {
	millis, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Earliest returns the earliest of some times. The zero time stands for none, here as in every
// deadline and date of these rules, so it is returned only if there is no other.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if first.IsZero() || (!t.IsZero() && t.Before(first)) {
			first = t
		}
	}
	return first
}
