package rewrite

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/internal/javatime"
	"github.com/strand/strand/pinot"
)

// unconvertedTime turns a comparison of a converted time into a span of the column
// itself, for which a server has indexes and a router can prune.
func (b *binder) unconvertedTime(e *query.Expr) (column *query.Expr, s span, ok bool) {
	if e.Args[0].Kind != query.Function {
		return nil, s, false
	}
	s, ok = spanOf(e)
	if e.Name == equals {
		only := bound{value: e.Args[1].Value}
		s, ok = span{from: only, to: only}, true
	}
	if !ok {
		return nil, s, false
	}
	column, first := readConversion(e.Args[0])
	if first == nil || !isWhole(b.columns.columnType(column)) {
		return nil, s, false
	}
	s, ok = s.stored(query.Long)
	from, fromOK := threshold(s.from, s.from.exclusive, first)
	to, toOK := threshold(s.to, !s.to.exclusive, first)
	return column, span{from: bound{value: from}, to: bound{value: to, exclusive: true}}, ok && fromOK && toOK
}

// An inverse returns the least time that a conversion takes to n or more.
// Conversions never turn times around, so all later ones go there too.
//
// It is for n above 0, since conversions round earlier times in differing ways. It
// returns 0 if it has no answer, and so does each step that is given 0.
type inverse func(n int64) int64

// threshold returns the first time that converts to a bound's value, or past it.
func threshold(b bound, past bool, first inverse) (query.Value, bool) {
	if b.isNone() {
		return query.Value{}, true
	}
	n := b.value.Int()
	if n <= 0 || n == math.MaxInt64 {
		return query.Value{}, false
	}
	if past {
		n++
	}
	t := first(n)
	return query.LongValue(t), t > 0
}

// readConversion returns a nil inverse unless the call converts between counts
// since the epoch, in UTC.
func readConversion(call *query.Expr) (operand *query.Expr, first inverse) {
	args := call.Args
	switch {
	case call.Name == "timeconvert" && len(args) == 3:
		return args[0], timeConvertInverse(textOf(args[1]), textOf(args[2]))
	case call.Name == "datetimeconvert" && len(args) == 4:
		return args[0], dateTimeConvertInverse(textOf(args[1]), textOf(args[2]), textOf(args[3]))
	case call.Name == "datetrunc" && len(args) >= 2 && len(args) <= 5:
		optional := func(i int, otherwise string) string {
			if i < len(args) {
				return textOf(args[i])
			}
			return otherwise
		}
		if optional(3, "UTC") == "UTC" {
			from := optional(2, "MILLISECONDS")
			return args[1], dateTruncInverse(textOf(args[0]), from, optional(4, from))
		}
	}
	return nil, nil
}

func timeConvertInverse(fromUnit, toUnit string) inverse {
	from, fromOK := parseUnit(fromUnit)
	to, toOK := parseUnit(toUnit)
	if !fromOK || !toOK {
		return nil
	}
	return func(n int64) int64 { return rescale(n, to.unit, from.unit) }
}

func dateTimeConvertInverse(fromFormat, toFormat, granularity string) inverse {
	from, fromOK := parseTick(fromFormat)
	to, toOK := parseTick(toFormat)
	bucket, bucketOK := parseTick(granularity + ":EPOCH")
	if !fromOK || !toOK || !bucketOK || bucket.unit < time.Millisecond {
		return nil
	}
	return func(n int64) int64 { return from.count(roundUp(to.millis(n), bucket.millis(1))) }
}

func dateTruncInverse(period, fromUnit, toUnit string) inverse {
	from, fromOK := parseUnit(fromUnit)
	to, toOK := parseUnit(toUnit)
	if !fromOK || !toOK {
		return nil
	}
	return func(n int64) int64 { return from.count(nextPeriod(to.millis(n), strings.ToLower(period))) }
}

// A tick is what an epoch format counts, such as 5 minutes.
type tick struct {
	size int64
	unit time.Duration
}

func parseTick(format string) (tick, bool) {
	f, err := pinot.ParseTimeFormat(format)
	if err != nil {
		return tick{}, false
	}
	return tickOf(f)
}

// tickOf reports false for a format of dates.
func tickOf(f pinot.TimeFormat) (tick, bool) {
	first, _, _ := strings.Cut(f.String(), ":")
	if first == "TIMESTAMP" {
		return tick{size: 1, unit: time.Millisecond}, true
	}
	size, err := strconv.ParseInt(first, 10, 64)
	return tick{size: size, unit: f.Unit()}, err == nil
}

func parseUnit(name string) (tick, bool) {
	unit, ok := javatime.ParseUnit(name)
	return tick{size: 1, unit: unit}, ok
}

// millis returns the first millisecond at or after n ticks.
func (t tick) millis(n int64) int64 {
	return rescale(product(n, t.size), t.unit, time.Millisecond)
}

// count returns the first tick at or after a millisecond.
func (t tick) count(millis int64) int64 {
	return ceilDiv(rescale(millis, time.Millisecond, t.unit), t.size)
}

// rescale converts between units, and rounds up.
func rescale(n int64, from, to time.Duration) int64 {
	if from >= to {
		return product(n, int64(from/to))
	}
	return ceilDiv(n, int64(to/from))
}

// product returns 0 if it would overflow.
func product(n, factor int64) int64 {
	if n > math.MaxInt64/factor {
		return 0
	}
	return n * factor
}

func ceilDiv(n, divisor int64) int64 {
	return n/divisor + min(n%divisor, 1)
}

func roundUp(n, multiple int64) int64 {
	return product(ceilDiv(n, multiple), multiple)
}

// nextPeriod returns the first millisecond, from ms on, with which a period of
// datetrunc begins.
func nextPeriod(ms int64, period string) int64 {
	const (
		day        = 24 * 60 * 60 * 1000
		lastMonday = -3 * day // Before the epoch.
		farFuture  = 1 << 53
	)
	if ms == 0 || ms > farFuture {
		return 0
	}
	switch period {
	case "millisecond":
		return ms
	case "second":
		return roundUp(ms, 1000)
	case "minute":
		return roundUp(ms, 60*1000)
	case "hour":
		return roundUp(ms, 60*60*1000)
	case "day":
		return roundUp(ms, day)
	case "week":
		return lastMonday + roundUp(ms-lastMonday, 7*day)
	case "month":
		return nextMonths(ms, 1)
	case "quarter":
		return nextMonths(ms, 3)
	case "year":
		return nextMonths(ms, 12)
	}
	return 0
}

// nextMonths is nextPeriod for a period of months that divides the year.
func nextMonths(ms, months int64) int64 {
	year, month, _ := time.UnixMilli(ms - 1).UTC().Date()
	next := time.January + time.Month(roundUp(int64(month), months))
	return time.Date(year, next, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
}
