package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/javatime"
)

// A TimeFormat is how a time column writes instants. Two spellings of one format
// give equal values, so compare them with ==. The zero value is milliseconds
// since the epoch.
type TimeFormat struct {
	kind formatKind
	// Of an epoch format, but for the default: both are zero for 1 millisecond.
	unit time.Duration
	size int64
	// Of a date format. No pattern means ISO 8601.
	pattern string
	zone    *time.Location
	// guessedZone is the zone's name, if the zone is only a guess at what Pinot makes of it.
	guessedZone string
}

type formatKind uint8

const (
	epochFormat formatKind = iota
	timestampFormat
	dateFormat
)

// Unit returns the unit of an epoch format, without its size. Pinot counts every
// other format as milliseconds.
func (f TimeFormat) Unit() time.Duration { return cmp.Or(f.unit, time.Millisecond) }

// Zone returns the time zone of a date format. Every other format is in UTC.
func (f TimeFormat) Zone() *time.Location { return cmp.Or(f.zone, time.UTC) }

// ZoneIsGuessed reports whether the format has a name such as Asia/Tokio, which
// this program's zone database lacks. Its zone is then UTC, and so is Pinot's unless
// Pinot has a newer database. A segment's times may thus be hours off the format's.
func (f TimeFormat) ZoneIsGuessed() bool { return f.guessedZone != "" }

// String returns the format as Pinot reads it.
func (f TimeFormat) String() string {
	switch f.kind {
	case timestampFormat:
		return "TIMESTAMP"
	case dateFormat:
		if f.zone == time.UTC && !f.ZoneIsGuessed() {
			return strings.TrimSuffix("SIMPLE_DATE_FORMAT|"+f.pattern, "|")
		}
		return fmt.Sprintf("SIMPLE_DATE_FORMAT|%s|%s", f.pattern, cmp.Or(f.guessedZone, f.zone.String()))
	default:
		return fmt.Sprintf("%d:%s:EPOCH", max(f.size, 1), javatime.UnitName(f.Unit()))
	}
}

// Millis returns the first instant of a value, in milliseconds since the epoch,
// rounded down. Text with no zone is in the format's zone, which is UTC unless it
// names one. An epoch value too large for milliseconds gives the largest there is.
// The error is a [helix.ErrInvalid].
func (f TimeFormat) Millis(literal string) (ms int64, err error) {
	switch {
	case f.kind == epochFormat:
		ms, err = f.parseEpoch(literal)
	case f.kind == timestampFormat:
		ms, err = parseTimestamp(literal)
	case f.pattern == "":
		ms, err = javatime.ParseISO(literal, f.zone)
	default:
		ms, err = javatime.Parse(f.pattern, literal, f.zone)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: time %q is not in format %s: %w", helix.ErrInvalid, literal, f, err)
	}
	return ms, nil
}

func (f TimeFormat) parseEpoch(literal string) (int64, error) {
	n, err := strconv.ParseInt(literal, 10, 64)
	if err != nil {
		var whole bool
		n, whole = parseWholeDecimal(literal)
		if !whole {
			return 0, errors.Unwrap(err) // Without the literal, which the caller names.
		}
	}
	return toMillis(javatime.SaturatedProduct(n, max(f.size, 1)), f.Unit()), nil
}

// parseWholeDecimal reads a whole number that is written like 20454.0 or 1.7E12.
// Pinot also drops a fraction, and then prunes the rows of day 1 for "< 1.5".
func parseWholeDecimal(literal string) (int64, bool) {
	const exactDigits = 15 // So many always survive in a float64.
	mantissa, _, _ := strings.Cut(strings.ToUpper(literal), "E")
	significant := strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
	x, err := strconv.ParseFloat(literal, 64)
	isDecimal := err == nil && strings.Trim(literal, "0123456789.eE+-") == ""
	isExact := len(significant) <= exactDigits && math.Abs(x) < 1<<53 && (x != 0 || significant == "")
	return int64(x), isDecimal && isExact && x == math.Trunc(x)
}

func parseTimestamp(literal string) (int64, error) {
	ms, ok := javatime.ParseTimestamp(literal)
	if !ok {
		return 0, errors.New("expected milliseconds, or the likes of 2026-01-31 or 2026-01-31 23:59:59")
	}
	return ms, nil
}

// SharesMillisecond reports whether the millisecond that [TimeFormat.Millis] gives
// for a literal can hold values before or after the literal too. A caller that
// compares in milliseconds, as with a [Segment]'s times, cannot then tell on which
// side of the literal that millisecond's rows lie.
//
// That is so in every format that can write a finer time: an epoch in microseconds
// or nanoseconds, a pattern with more than three S, and ISO 8601. A TIMESTAMP holds
// whole milliseconds, so there it takes a literal that lies between two of them.
func (f TimeFormat) SharesMillisecond(literal string) bool {
	switch {
	case f.kind == epochFormat:
		return f.Unit() < time.Millisecond
	case f.kind == timestampFormat:
		return fractionDigits(literal) > millisDigits
	case f.pattern == "":
		return true
	default:
		return javatime.FractionDigits(f.pattern) > millisDigits
	}
}

// millisDigits is how many digits after a second's point count milliseconds.
const millisDigits = 3

// fractionDigits counts the digits after a second's point, but for final zeros.
func fractionDigits(literal string) int {
	point := strings.IndexAny(literal, ".,")
	if point < 0 {
		return 0
	}
	fraction := literal[point+1:]
	zone := strings.TrimLeft(fraction, "0123456789")
	digits := strings.TrimSuffix(fraction, zone)
	return len(strings.TrimRight(digits, "0"))
}

// Literal returns the value that holds an instant, given in milliseconds since
// the epoch.
func (f TimeFormat) Literal(ms int64) string {
	switch {
	case f.kind == epochFormat:
		return strconv.FormatInt(floorDiv(fromMillis(ms, f.Unit()), max(f.size, 1)), 10)
	case f.kind == timestampFormat:
		return string(javatime.AppendTimestamp(nil, ms))
	case f.pattern == "":
		return time.UnixMilli(ms).In(f.zone).Format(time.RFC3339) // Pinot writes no fraction.
	default:
		return javatime.Format(f.pattern, time.UnixMilli(ms).In(f.zone))
	}
}

func parseUnit(name string) (time.Duration, error) {
	unit, ok := javatime.ParseUnit(name)
	if !ok {
		return 0, fmt.Errorf("unknown time unit %q", name)
	}
	return unit, nil
}

func toMillis(n int64, unit time.Duration) int64 {
	if unit < time.Millisecond {
		return floorDiv(n, int64(time.Millisecond/unit))
	}
	return javatime.SaturatedProduct(n, unit.Milliseconds())
}

// storedMillis is toMillis for a segment's time, of which a negative is missing.
func storedMillis(n int64, unit time.Duration) int64 { return max(toMillis(n, unit), -1) }

func fromMillis(ms int64, unit time.Duration) int64 {
	if unit < time.Millisecond {
		return javatime.SaturatedProduct(ms, int64(time.Millisecond/unit))
	}
	return floorDiv(ms, unit.Milliseconds())
}

func floorDiv(n, positive int64) int64 {
	if n%positive < 0 {
		return n/positive - 1
	}
	return n / positive
}
