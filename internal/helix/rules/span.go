package rules

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// spanUnits lists the units of a length of time, greatest first, each with its shortest name first.
var spanUnits = []struct {
	length time.Duration
	names  []string
}{
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "millis", "millisecond", "milliseconds"}},
}

var spanTerm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *([a-z]+) *`)

// ParseSpan reads a length of time with units, such as "10m", "1h30m", "1.5 days" or "0". It reports
// false for any other text, and for a span that is no whole number of milliseconds.
func ParseSpan(text string) (time.Duration, bool) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		return 0, true
	}
	var millis float64
	for more := true; more; more = rest != "" {
		term := spanTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, false
		}
		amount, err := strconv.ParseFloat(term[1], 64)
		unit, known := unitNamed(term[2])
		if err != nil || !known {
			return 0, false
		}
		millis += amount * float64(unit.Milliseconds())
		rest = rest[len(term[0]):]
	}
	const roundingError = 1e-3
	whole := math.Round(millis)
	if math.Abs(millis-whole) > roundingError || whole > float64(math.MaxInt64/int64(time.Millisecond)) {
		return 0, false
	}
	return time.Duration(whole) * time.Millisecond, true
}

func unitNamed(name string) (time.Duration, bool) {
	for _, unit := range spanUnits {
		if slices.Contains(unit.names, name) {
			return unit.length, true
		}
	}
	return 0, false
}

// readableSpan writes a positive number of milliseconds with units, such as "1h30m".
func readableSpan(millis int64) string {
	var text strings.Builder
	for _, unit := range spanUnits {
		if n := millis / unit.length.Milliseconds(); n > 0 {
			text.WriteString(strconv.FormatInt(n, 10) + unit.names[0])
		}
		millis %= unit.length.Milliseconds()
	}
	return text.String()
}
