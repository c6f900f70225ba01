package javatime

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// units are those of Java's TimeUnit.
var units = map[string]time.Duration{
	"NANOSECONDS":  time.Nanosecond,
	"MICROSECONDS": time.Microsecond,
	"MILLISECONDS": time.Millisecond,
	"SECONDS":      time.Second,
	"MINUTES":      time.Minute,
	"HOURS":        time.Hour,
	"DAYS":         24 * time.Hour,
}

// ParseUnit returns the length of a unit such as SECONDS, in any letter case.
func ParseUnit(name string) (time.Duration, bool) {
	unit, ok := units[strings.ToUpper(name)]
	return unit, ok
}

// UnitName is the inverse of [ParseUnit].
func UnitName(unit time.Duration) string {
	for name, length := range units {
		if length == unit {
			return name
		}
	}
	return unit.String()
}

// UnitNames returns the names of all units, sorted.
func UnitNames() []string {
	return slices.Sorted(maps.Keys(units))
}

// SaturatedProduct returns the int64 nearest to a product, which is how TimeUnit
// converts to a finer unit.
func SaturatedProduct(n, positive int64) int64 {
	switch {
	case n > math.MaxInt64/positive:
		return math.MaxInt64
	case n < math.MinInt64/positive:
		return math.MinInt64
	default:
		return n * positive
	}
}
