package scalar

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/internal/javatime"
	"github.com/strand/strand/pinot"
)

func (f functions) addTimeFormats() {
	texts := []query.Type{query.String, query.String, query.String, query.String, query.String}
	inZone := func([]query.Value) (query.Value, error) {
		return query.Value{}, &query.Unsupported{What: "dateTimeConvert with a zone for its buckets"}
	}
	f.add("dateTimeConvert",
		overload{result: query.Object, params: texts[:4], body: dateTimeConvert},
		overload{result: query.Object, params: texts, body: inZone})
	f.add("toIso8601", tryUnary(long, text, toISO))
	f.add("fromIso8601", tryUnary(text, long, fromISO))
}

// lastOfYear9999 is in milliseconds. Later years take a sign.
const lastOfYear9999 = 253402300799999

func isOrdinary(ms int64) bool { return ms >= 0 && ms <= lastOfYear9999 }

func toISO(ms int64) (string, error) {
	if !isOrdinary(ms) {
		return "", &query.Unsupported{What: "toIso8601 of a time before 1970 or after 9999"}
	}
	return strings.Replace(time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z"), ".000", "", 1), nil
}

func fromISO(literal string) (int64, error) {
	t, err := time.Parse(time.RFC3339, literal)
	if err != nil {
		return 0, &query.Unsupported{What: fmt.Sprintf("fromIso8601 of %.100q", literal)}
	}
	return t.UnixMilli(), nil
}

// dateTimeConvert takes a time, its format, the result's format and a bucket such as 15:MINUTES.
func dateTimeConvert(args []query.Value) (query.Value, error) {
	in, errIn := pinot.ParseTimeFormat(args[1].Text())
	out, errOut := pinot.ParseTimeFormat(args[2].Text())
	ms, errTime := in.Millis(args[0].Text())
	b, ok := parseBucket(args[3].Text())
	ok = ok && cmp.Or(errIn, errOut, errTime) == nil && !in.ZoneIsGuessed() && isOrdinary(ms)
	var result query.Value
	if ok {
		result, ok = b.write(ms, out)
	}
	if !ok {
		what := fmt.Sprintf("dateTimeConvert of %.100q with these formats", args[0].Text())
		return query.Value{}, &query.Unsupported{What: what}
	}
	return result, nil
}

// A bucket is so many units of time.
type bucket struct {
	size int
	unit time.Duration
}

// parseBucket reads 15:MINUTES, MINUTES|15 or MINUTES.
func parseBucket(text string) (bucket, bool) {
	sizeText, unitName, sizeFirst := strings.Cut(text, ":")
	if !sizeFirst {
		unitName, sizeText, _ = strings.Cut(text, "|")
	}
	size, errSize := strconv.Atoi(cmp.Or(sizeText, "1"))
	unit, errUnit := timeUnit(unitName)
	ok := cmp.Or(errSize, errUnit) == nil && size > 0 && size <= math.MaxInt32 && unit >= time.Millisecond
	return bucket{size: size, unit: unit}, ok
}

// write returns the start of a time's bucket, unless Pinot might write it otherwise.
// Buckets of a number count from 1970, and those of a date by its own calendar.
func (b bucket) write(ms int64, format pinot.TimeFormat) (query.Value, bool) {
	kind, pattern, _ := strings.Cut(format.String(), "|")
	pattern, _, _ = strings.Cut(pattern, "|")
	if kind == "SIMPLE_DATE_FORMAT" {
		start, ok := b.startByCalendar(time.UnixMilli(ms).In(format.Zone()))
		ok = ok && pattern != "" && !format.ZoneIsGuessed() && !javatime.NamesZone(pattern)
		return query.StringValue(format.Literal(start.UnixMilli())), ok
	}
	literal := format.Literal(ms - ms%(int64(b.size)*b.unit.Milliseconds()))
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return query.LongValue(n), true
	}
	return query.StringValue(literal), true
}

// startByCalendar counts buckets from the start of the next larger unit, so that
// those of 7 days begin anew with each month. It fails if clocks changed since.
func (b bucket) startByCalendar(t time.Time) (time.Time, bool) {
	elapsed := map[time.Duration]int{
		time.Millisecond: t.Nanosecond() / 1e6,
		time.Second:      t.Second(),
		time.Minute:      t.Minute(),
		time.Hour:        t.Hour(),
		day:              t.Day() - 1,
	}[b.unit]
	start := period{length: b.unit}.start(t).Add(-time.Duration(elapsed%b.size) * b.unit)
	_, before := start.Zone()
	_, after := t.Zone()
	return start, b.size == 1 || before == after
}
