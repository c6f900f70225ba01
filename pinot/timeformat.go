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
}

type formatKind uint8

const (
	epochFormat formatKind = iota
	timestampFormat
	dateFormat
)

// ParseTimeFormat reads a column's format in either of Pinot's spellings, such
// as "1:DAYS:EPOCH" or "SIMPLE_DATE_FORMAT|yyyyMMdd|Asia/Tokyo". Patterns are
// Joda's, in English, with any letter but G and C.
func ParseTimeFormat(text string) (TimeFormat, error) {
	parse := parsePipes
	if text != "" && isDigit(text[0]) {
		parse = parseColons
	}
	f, err := parse(text)
	if err != nil {
		return TimeFormat{}, badField("format", fmt.Errorf("%q: %w", text, err))
	}
	return f, nil
}

var errFormatKind = errors.New("is neither EPOCH, TIMESTAMP nor SIMPLE_DATE_FORMAT")

func parseColons(text string) (TimeFormat, error) {
	size, rest, _ := strings.Cut(text, ":")
	unit, rest, _ := strings.Cut(rest, ":")
	kind, pattern, _ := strings.Cut(rest, ":")
	switch kind {
	case "EPOCH":
		return newEpochFormat(unit, size)
	case "TIMESTAMP":
		return TimeFormat{kind: timestampFormat}, nil
	case "SIMPLE_DATE_FORMAT":
		return newDateFormat(cutZone(pattern))
	default:
		return TimeFormat{}, errFormatKind
	}
}

func parsePipes(text string) (TimeFormat, error) {
	kind, rest, _ := strings.Cut(text, "|")
	first, second, _ := strings.Cut(rest, "|")
	switch kind {
	case "EPOCH":
		return newEpochFormat(cmp.Or(first, "MILLISECONDS"), cmp.Or(second, "1"))
	case "TIMESTAMP":
		return TimeFormat{kind: timestampFormat}, nil
	case "SIMPLE_DATE_FORMAT":
		if second == "" {
			return newDateFormat(cutZone(first))
		}
		return newDateFormat(first, second)
	default:
		return TimeFormat{}, errFormatKind
	}
}

// cutZone splits "pattern tz(zone)".
func cutZone(text string) (pattern, zone string) {
	rest, closed := strings.CutSuffix(strings.TrimSpace(text), ")")
	if pattern, zone, ok := strings.Cut(rest, "tz("); ok && closed {
		return strings.TrimSpace(pattern), strings.TrimSpace(zone)
	}
	return text, ""
}

func newEpochFormat(unitName, sizeText string) (TimeFormat, error) {
	unit, err := parseUnit(unitName)
	if err != nil {
		return TimeFormat{}, err
	}
	size, err := strconv.ParseInt(sizeText, 10, 32)
	if err != nil || size <= 0 {
		return TimeFormat{}, fmt.Errorf("size %q is not a positive number", sizeText)
	}
	if unit == time.Millisecond && size == 1 {
		return TimeFormat{}, nil
	}
	return TimeFormat{unit: unit, size: size}, nil
}

func newDateFormat(pattern, zoneName string) (TimeFormat, error) {
	zone, err := loadZone(zoneName)
	if err != nil {
		return TimeFormat{}, err
	}
	if err := checkPattern(pattern); err != nil {
		return TimeFormat{}, err
	}
	return TimeFormat{kind: dateFormat, pattern: pattern, zone: zone}, nil
}

// Unit returns the unit of an epoch format, without its size. Pinot counts every
// other format as milliseconds.
func (f TimeFormat) Unit() time.Duration { return cmp.Or(f.unit, time.Millisecond) }

// Zone returns the time zone of a date format. Every other format is in UTC.
func (f TimeFormat) Zone() *time.Location { return cmp.Or(f.zone, time.UTC) }

// String returns the format as Pinot reads it.
func (f TimeFormat) String() string {
	switch f.kind {
	case timestampFormat:
		return "TIMESTAMP"
	case dateFormat:
		if f.zone == time.UTC {
			return strings.TrimSuffix("SIMPLE_DATE_FORMAT|"+f.pattern, "|")
		}
		return fmt.Sprintf("SIMPLE_DATE_FORMAT|%s|%s", f.pattern, f.zone)
	default:
		return fmt.Sprintf("%d:%s:EPOCH", max(f.size, 1), unitName(f.Unit()))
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
		ms, err = parseISO(literal, f.zone)
	default:
		ms, err = parsePattern(f.pattern, literal, f.zone)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: time %q is not in format %s: %w", helix.ErrInvalid, literal, f, err)
	}
	return ms, nil
}

func (f TimeFormat) parseEpoch(literal string) (int64, error) {
	n, err := strconv.ParseInt(literal, 10, 64)
	if err != nil {
		return 0, errors.Unwrap(err) // Without the literal, which the caller names.
	}
	return toMillis(saturatedProduct(n, max(f.size, 1)), f.Unit()), nil
}

// parseTimestamp reads milliseconds, or a date with a space or a T before its time.
func parseTimestamp(literal string) (int64, error) {
	if ms, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return ms, nil
	}
	return parseISO(strings.Replace(literal, " ", "T", 1), time.UTC)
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
		return patternFractionDigits(f.pattern) > millisDigits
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
		text := time.UnixMilli(ms).UTC().Format("2006-01-02 15:04:05.999")
		if ms%1000 == 0 {
			text += ".0" // As java.sql.Timestamp has it.
		}
		return text
	case f.pattern == "":
		return time.UnixMilli(ms).In(f.zone).Format(time.RFC3339) // Pinot writes no fraction.
	default:
		return formatPattern(f.pattern, time.UnixMilli(ms).In(f.zone))
	}
}

var (
	isoLayouts = []string{"2006-01-02T15:04:05", "2006-01-02", "2006-01-02T15:04", "2006-01-02T15", "2006-01", "2006"}
	isoOffsets = []string{"Z07:00", "Z0700", "Z07"}
)

// parseISO reads an ISO 8601 date with as much of a time as it has. Package time
// takes a fraction after the seconds, though no layout shows one.
func parseISO(text string, zone *time.Location) (int64, error) {
	for _, layout := range isoLayouts {
		if wall, err := time.Parse(layout, text); err == nil {
			t, err := inZone(wall, zone)
			return t.UnixMilli(), err
		}
		if !strings.Contains(layout, "T") {
			continue // Only a time of day can have an offset.
		}
		for _, offset := range isoOffsets {
			if t, err := time.Parse(layout+offset, text); err == nil {
				return t.UnixMilli(), nil
			}
		}
	}
	return 0, errors.New("expected the likes of 2026-01-31 or 2026-01-31T23:59:59Z")
}

var units = map[string]time.Duration{
	"NANOSECONDS":  time.Nanosecond,
	"MICROSECONDS": time.Microsecond,
	"MILLISECONDS": time.Millisecond,
	"SECONDS":      time.Second,
	"MINUTES":      time.Minute,
	"HOURS":        time.Hour,
	"DAYS":         24 * time.Hour,
}

func parseUnit(name string) (time.Duration, error) {
	unit, ok := units[strings.ToUpper(name)]
	if !ok {
		return 0, fmt.Errorf("unknown time unit %q", name)
	}
	return unit, nil
}

func unitName(unit time.Duration) string {
	for name, length := range units {
		if length == unit {
			return name
		}
	}
	return unit.String()
}

func toMillis(n int64, unit time.Duration) int64 {
	if unit < time.Millisecond {
		return floorDiv(n, int64(time.Millisecond/unit))
	}
	return saturatedProduct(n, unit.Milliseconds())
}

// storedMillis is toMillis for a segment's time, of which a negative is missing.
func storedMillis(n int64, unit time.Duration) int64 { return max(toMillis(n, unit), -1) }

func fromMillis(ms int64, unit time.Duration) int64 {
	if unit < time.Millisecond {
		return saturatedProduct(ms, int64(time.Millisecond/unit))
	}
	return floorDiv(ms, unit.Milliseconds())
}

func saturatedProduct(n, positive int64) int64 {
	switch {
	case n > math.MaxInt64/positive:
		return math.MaxInt64
	case n < math.MinInt64/positive:
		return math.MinInt64
	default:
		return n * positive
	}
}

func floorDiv(n, positive int64) int64 {
	if n%positive < 0 {
		return n/positive - 1
	}
	return n / positive
}
