package scalar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/internal/javatime"
)

const day = 24 * time.Hour

func (f functions) addEpochs() {
	units := map[string]time.Duration{"Seconds": time.Second, "Minutes": time.Minute, "Hours": time.Hour, "Days": day}
	for name, unit := range units {
		to := func(ms int64) int64 { return rescale(ms, time.Millisecond, unit) }
		from := func(n int64) int64 { return rescale(n, unit, time.Millisecond) }
		f.add("toEpoch"+name, unary(long, long, to))
		f.add("fromEpoch"+name, unary(long, long, from))
		f.add("toEpoch"+name+"Rounded", tryBinary(long, long, long, func(ms, step int64) (int64, error) {
			return roundToMultiple(to(ms), step)
		}))
		f.add("toEpoch"+name+"Bucket", tryBinary(long, long, long, func(ms, size int64) (int64, error) {
			return quotient(to(ms), size)
		}))
		f.add("fromEpoch"+name+"Bucket", binary(long, long, long, func(n, size int64) int64 { return from(n * size) }))
	}
	same := func(ms int64) int64 { return ms }
	f.add("toTimestamp", unary(long, timestamp, same))
	f.add("fromTimestamp", unary(timestamp, long, same))
}

// rescale converts between units as Java's TimeUnit does: toward zero, and to the
// nearest LONG if the result is beyond them.
func rescale(n int64, from, to time.Duration) int64 {
	if from <= to {
		return n / int64(to/from)
	}
	return javatime.SaturatedProduct(n, int64(from/to))
}

func timeUnit(name string) (time.Duration, error) {
	unit, ok := javatime.ParseUnit(name)
	if !ok {
		return 0, fmt.Errorf("%.100q is no unit such as MILLISECONDS or DAYS", name)
	}
	return unit, nil
}

// readsClock reports whether only [Fold] can evaluate a function.
func readsClock(name string) bool { return name == "now" || name == "ago" }

func clockFunction(name string, now time.Time) chooser {
	if name == "now" {
		return byCount(long.takes(nil, func([]query.Value) (int64, error) { return now.UnixMilli(), nil }))
	}
	return byCount(tryUnary(text, long, func(period string) (int64, error) {
		ms, err := parsePeriod(period)
		return now.UnixMilli() - ms, err
	}))
}

// periodSyntax is ISO 8601's, in days and less, with a sign allowed on every number.
var periodSyntax = sync.OnceValue(func() *regexp.Regexp {
	const n = `([-+]?\d+)`
	const clock = `T(?:` + n + `H)?(?:` + n + `M)?(?:` + n + `(?:[.,](\d{0,9}))?S)?`
	return regexp.MustCompile(`^([-+]?)P(?:` + n + `D)?(?:` + clock + `)?$`)
})

func parsePeriod(period string) (ms int64, err error) {
	upper := strings.ToUpper(period)
	match := periodSyntax().FindStringSubmatch(upper)
	if match == nil || strings.HasSuffix(upper, "P") || strings.HasSuffix(upper, "T") {
		return 0, fmt.Errorf("%.100q is no period such as PT1H or P2DT30M", period)
	}
	sign, numbers, fraction := match[1], match[2:6], match[6]
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		n, ok := parseWhole(numbers[i], 36) // More bits of days would overflow.
		if !ok && numbers[i] != "" {
			return 0, errFarTime
		}
		ms += n * unit.Milliseconds()
	}
	millis, _ := strconv.ParseInt((fraction + "000")[:3], 10, 64)
	if strings.HasPrefix(numbers[3], "-") {
		millis = -millis
	}
	if sign == "-" {
		return -(ms + millis), nil
	}
	return ms + millis, nil
}
