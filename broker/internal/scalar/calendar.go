package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/internal/javatime"
)

func (f functions) addCalendar() {
	utc := query.StringValue("UTC")
	for names, field := range map[string]func(time.Time) int{
		"year":              time.Time.Year,
		"yearOfWeek yow":    yearOfWeek,
		"quarter":           quarter,
		"month monthOfYear": month,
		"week weekOfYear":   week,
		"dayOfYear doy":     time.Time.YearDay,
		"dayOfMonth day":    time.Time.Day,
		"dayOfWeek dow":     javatime.Weekday,
		"hour":              time.Time.Hour,
		"minute":            time.Time.Minute,
		"second":            time.Time.Second,
		"millisecond":       func(t time.Time) int { return t.Nanosecond() / 1e6 },
	} {
		zoned := tryBinary(long, text, integer, func(ms int64, zone string) (int32, error) {
			t, err := timeIn(ms, zone)
			return int32(field(t)), err
		})
		f.add(names, zoned, zoned.withDefaults(utc))
	}
	f.add("extract", tryBinary(text, long, integer, extract))

	format := tryTernary(long, text, text, text, toDateTime)
	f.add("toDateTime", format, format.withDefaults(utc))
	parse := tryTernary(text, text, text, long, fromDateTime)
	parseOr := long.takes([]query.Type{query.String, query.String, query.String, query.Long}, fromDateTimeOr)
	f.add("fromDateTime", parse, parse.withDefaults(utc), parseOr)

	params := []query.Type{query.String, query.Long, query.String, query.String, query.String}
	inUnit := long.takes(params[:4], dateTrunc)
	inMillis := inUnit.withDefaults(query.StringValue("MILLISECONDS"), utc)
	f.add("dateTrunc", long.takes(params, dateTrunc), inUnit, inUnit.withDefaults(utc), inMillis)
	f.add("timestampAdd dateAdd", tryTernary(text, long, long, long, timestampAdd))
	f.add("timestampDiff dateDiff", tryTernary(text, long, long, long, timestampDiff))
}

// farTime is some 70 million years, in milliseconds. Within it nothing here
// overflows. Beyond it Joda fails in some places and not in others.
const farTime = 1 << 61

var errFarTime = &query.Unsupported{What: "a time that is millions of years away"}

func isFar(ms int64) bool { return ms > farTime || ms < -farTime }

func zoneByID(id string) (*time.Location, error) {
	zone, ok := javatime.ZoneByID(id)
	if !ok {
		return nil, &query.Unsupported{What: fmt.Sprintf("the time zone %.100q", id)}
	}
	return zone, nil
}

func timeIn(ms int64, zoneID string) (time.Time, error) {
	zone, err := zoneByID(zoneID)
	if err != nil {
		return time.Time{}, err
	}
	// MIN and MAX over no rows come to the ends of a LONG, and must not fail the query.
	if isFar(ms) && ms != math.MinInt64 && ms != math.MaxInt64 {
		return time.Time{}, errFarTime
	}
	t := time.UnixMilli(ms).In(zone)
	_, offset := t.Zone()
	if overflows := ms == math.MaxInt64 && offset > 0 || ms == math.MinInt64 && offset < 0; overflows {
		return t.UTC(), nil // As Joda writes it.
	}
	return t, nil
}

func month(t time.Time) int { return int(t.Month()) }

func quarter(t time.Time) int { return (month(t) + 2) / 3 }

func week(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

func yearOfWeek(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}

var extractable = map[string]func(time.Time) int{
	"YEAR": time.Time.Year, "QUARTER": quarter, "MONTH": month, "WEEK": week,
	"DAY": time.Time.Day, "DOY": time.Time.YearDay, "DOW": javatime.Weekday,
	"HOUR": time.Time.Hour, "MINUTE": time.Time.Minute, "SECOND": time.Time.Second,
}

func extract(name string, ms int64) (int32, error) {
	field, ok := extractable[name]
	if !ok {
		return 0, fmt.Errorf("%.100q is no field such as YEAR or HOUR", name)
	}
	t, err := timeIn(ms, "UTC")
	return int32(field(t)), err
}

func checkPattern(pattern string) error {
	if pattern == "" {
		return errors.New("the pattern is empty")
	}
	return javatime.CheckPattern(pattern)
}

func toDateTime(ms int64, pattern, zone string) (string, error) {
	t, err := timeIn(ms, zone)
	if err := cmp.Or(checkPattern(pattern), err); err != nil {
		return "", err
	}
	if zone != "UTC" && javatime.NamesZone(pattern) {
		return "", &query.Unsupported{What: "the name of a time zone in toDateTime"}
	}
	formatted := javatime.Format(pattern, t)
	return formatted, checkGrowth(int64(len(formatted) - len(pattern)))
}

func fromDateTime(literal, pattern, zoneID string) (int64, error) {
	zone, err := zoneByID(zoneID)
	if err := cmp.Or(checkPattern(pattern), err); err != nil {
		return 0, err
	}
	ms, err := javatime.Parse(pattern, literal, zone)
	switch {
	case err == nil:
		return ms, nil
	case errors.Is(err, javatime.ErrAmbiguous), javatime.NamesZone(pattern):
		return 0, &query.Unsupported{What: fmt.Sprintf("the pattern %.100q for %.100q", pattern, literal)}
	default:
		return 0, fmt.Errorf("%.100q is not in the pattern %.100q: %w", literal, pattern, err)
	}
}

// fromDateTimeOr returns its last argument for a text that is no time.
func fromDateTimeOr(args []query.Value) (int64, error) {
	ms, err := fromDateTime(args[0].Text(), args[1].Text(), args[2].Text())
	if _, unsure := errors.AsType[*query.Unsupported](err); err == nil || unsure {
		return ms, err
	}
	return args[3].Int(), nil
}

// A period is a unit of the calendar: a fixed length, or else a number of months.
type period struct {
	length time.Duration
	months int
}

var periods = map[string]period{
	"millisecond": {length: time.Millisecond},
	"second":      {length: time.Second},
	"minute":      {length: time.Minute},
	"hour":        {length: time.Hour},
	"day":         {length: day},
	"week":        {length: 7 * day},
	"month":       {months: 1},
	"quarter":     {months: 3},
	"year":        {months: 12},
}

func periodNamed(name string) (period, error) {
	p, ok := periods[strings.ToLower(name)]
	if !ok {
		return p, fmt.Errorf("%.100q is no unit such as HOUR or MONTH", name)
	}
	return p, nil
}

// dateTrunc takes a period, a time, its unit, a zone, and perhaps the result's unit.
func dateTrunc(args []query.Value) (int64, error) {
	p, errPeriod := periodNamed(args[0].Text())
	in, errIn := timeUnit(args[2].Text())
	out, errOut := in, errIn
	if len(args) > 4 {
		out, errOut = timeUnit(args[4].Text())
	}
	if err := cmp.Or(errPeriod, errIn, errOut); err != nil {
		return 0, err
	}
	t, err := timeIn(rescale(args[1].Int(), in, time.Millisecond), args[3].Text())
	if err != nil {
		return 0, err
	}
	return rescale(p.start(t).UnixMilli(), time.Millisecond, out), nil
}

// start returns when the period that holds t began, by the clocks of t's zone.
func (p period) start(t time.Time) time.Time {
	_, offset := t.Zone()
	wall := t.UTC().Add(time.Duration(offset) * time.Second)
	if p.months == 0 {
		wall = wall.Truncate(p.length) // It counts from a Monday, as weeks do.
	} else {
		first := month(wall) - (month(wall)-1)%p.months
		wall = time.Date(wall.Year(), time.Month(first), 1, 0, 0, 0, 0, time.UTC)
	}
	start, sameOffset := javatime.AtOffsetOf(wall, t)
	withinDay := p.months == 0 && p.length < day
	if !sameOffset && !withinDay {
		start, _ = javatime.Instant(wall, t.Location())
	}
	return start
}

func timestampAdd(unit string, count, ms int64) (int64, error) {
	p, err := periodNamed(unit)
	if err != nil {
		return 0, err
	}
	longest := p.length + time.Duration(p.months)*31*day
	if isFar(ms) || isFar(rescale(count, longest, time.Millisecond)) {
		return 0, errFarTime
	}
	if p.months == 0 {
		return ms + count*p.length.Milliseconds(), nil
	}
	return addMonths(time.UnixMilli(ms).UTC(), int(count)*p.months).UnixMilli(), nil
}

// addMonths gives a month's last day in place of one that it lacks.
func addMonths(t time.Time, months int) time.Time {
	moved := t.AddDate(0, months, 0)
	if moved.Day() != t.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

// timestampDiff counts whole periods.
func timestampDiff(unit string, from, to int64) (int64, error) {
	p, err := periodNamed(unit)
	switch {
	case err != nil:
		return 0, err
	case isFar(from), isFar(to):
		return 0, errFarTime
	case p.months == 0:
		return (to - from) / p.length.Milliseconds(), nil
	}
	earlier := time.UnixMilli(min(from, to)).UTC()
	later := time.UnixMilli(max(from, to)).UTC()
	months := 12*(later.Year()-earlier.Year()) + month(later) - month(earlier)
	if addMonths(earlier, months).After(later) {
		months--
	}
	return int64(cmp.Compare(to, from) * months / p.months), nil
}
