package routing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

var (
	byTime  = []pinot.Pruner{pinot.PruneTime}
	newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// cutAt writes a hybrid table with an enforced boundary, whose halves are pruned by time.
func (f *fixture) cutAt(raw, format string, boundary int64, offline, realtime placement) {
	f.table(pinot.TableConfig{Name: raw + "_REALTIME", Pruners: byTime}, realtime)
	f.table(pinot.TableConfig{Name: raw + "_OFFLINE", Pruners: byTime}, offline)
	f.ideal(raw+"_OFFLINE", offline, fmt.Sprint("HYBRID_TABLE_TIME_BOUNDARY=", boundary))
	f.schema(raw, format)
}

// Segment metadata is compared in milliseconds, and one of those holds many of
// the column's values.
func TestTimesFinerThanAMillisecondAreNotPrunedAway(t *testing.T) {
	for format, c := range map[string]struct{ within, after, boundary string }{
		"1:MICROSECONDS:EPOCH": {within: "5500", after: "6000", boundary: "5000"},
		"1:NANOSECONDS:EPOCH":  {within: "5000100", after: "6000000", boundary: "5000000"},
		"SIMPLE_DATE_FORMAT|yyyyMMddHHmmss.SSSSSS": {
			within: "19700101000000.005100", after: "19700101000000.006000", boundary: "19700101000000.005000",
		},
	} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, "a", "b")
			f.cutAt("logs", format, 5, placement{"o": "a"}, placement{"r": "b"})
			f.segment("logs_REALTIME", pinot.Segment{Name: "r", Start: 5, End: 5})
			r := f.router()
			for _, filter := range []routing.Filter{
				routing.Greater("ts", c.within),
				routing.Less("ts", c.within),
				routing.Not(routing.Eq("ts", c.within)),
				routing.Not(routing.AtLeast("ts", c.within)),
				routing.Not(routing.AtMost("ts", c.within)),
			} {
				assert.Equal(t, "b[r]", r.show(request{Table: "logs_REALTIME", Filter: filter}), filter.String())
			}
			assert.Equal(t, "-1", r.show(request{Table: "logs_REALTIME", Filter: routing.Greater("ts", c.after)}))
			assert.Equal(t, fmt.Sprintf("a[o <=%s] b[r >%[1]s]", c.boundary), r.show(request{}))
		})
	}
}

// The boundary is at 20:00 UTC on the first, when it is the second in the Far East.
func TestZonesAreReadAsPinotReadsThem(t *testing.T) {
	boundary := newYear.Add(20 * time.Hour).UnixMilli()
	for zone, c := range map[string]struct{ hybrid, onTheSecond string }{
		"tz (Asia/Tokyo)": {"a[o <=20260102] b[r >20260102]", "a[o]"},
		"tz(CTT)":         {"a[o <=20260102] b[r >20260102]", "a[o]"},
		"tz(UTC+8)":       {"a[o <=20260101] b[r >20260101]", "-1"},
		"tz(Asia/Tokio)":  {"a[o <=20260101] b[r >20260101]", "a[o]"}, // Only a guess, so nothing is pruned.
	} {
		t.Run(zone, func(t *testing.T) {
			f := newFixture(t, "a", "b")
			format := "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd " + zone
			f.cutAt("logs", format, boundary, placement{"o": "a"}, placement{"r": "b"})
			f.segment("logs_OFFLINE", pinot.Segment{Name: "o", Start: newYear.UnixMilli(), End: boundary})
			r := f.router()
			assert.Equal(t, c.hybrid, r.show(request{}))
			assert.Equal(t, c.onTheSecond, r.show(request{Table: "logs_OFFLINE", Filter: routing.Eq("ts", "20260102")}))
		})
	}
}

func TestUnreadableFormatTurnsPruningOff(t *testing.T) {
	f := newFixture(t, "a", "b")
	f.cutAt("logs", "EPOCH", day, placement{"o": "a"}, placement{"r": "b"})
	f.days("logs_OFFLINE", "o", 1, 2)
	f.property(pinot.SchemaPath("logs"), func(r *helix.Record) error {
		r.Simple["schemaJSON"] = `{"schemaName": "logs", "dateTimeFieldSpecs": [
			{"name": "ts", "dataType": "LONG", "format": "1:WEEKS:EPOCH", "granularity": "7:DAYS"}]}`
		return nil
	})
	r := f.router()
	assert.Equal(t, "a[o]", r.show(request{Table: "logs_OFFLINE", Filter: routing.Eq("ts", "99")}))
	assert.Equal(t, "b[r]", r.show(request{Table: "logs_REALTIME"}))
	assert.ErrorIs(t, r.refusal(request{}), helix.ErrBadRecord, "with no boundary, rows would count twice")
}

func TestUnreadableLiteralPrunesNothing(t *testing.T) {
	f := newFixture(t, "a")
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: byTime}, placement{"d1": "a", "d5": "a"})
	f.schema("logs", "1:DAYS:EPOCH")
	f.days("logs_OFFLINE", "d1", 1, 1)
	f.days("logs_OFFLINE", "d5", 5, 5)
	r := f.router()
	unreadable := routing.Less("ts", "1.5")
	for want, filters := range map[string][]routing.Filter{
		"a[d1 d5]": {unreadable, routing.Not(unreadable), routing.In("ts", "1", "noon")},
		"a[d5] -1": {routing.And(routing.Not(unreadable), routing.AtLeast("ts", "5")), routing.Eq("ts", "5.0")},
	} {
		for _, filter := range filters {
			assert.Equal(t, want, r.show(request{Filter: filter}), filter.String())
		}
	}
}

// A timeCodec writes and reads a format's values without the help of package pinot.
type timeCodec struct {
	format string
	// rows is the step between the column's values, and literals that between a query's.
	rows, literals time.Duration
	layout         string // Empty for a count of rows' steps since the epoch.
}

func (c timeCodec) write(at time.Time) string {
	if c.layout != "" {
		return at.Format(c.layout)
	}
	return strconv.FormatInt(at.UnixNano()/int64(c.rows), 10)
}

func (c timeCodec) read(t *testing.T, text string) time.Time {
	if c.layout != "" {
		at, err := time.Parse(c.layout, text)
		require.NoError(t, err)
		return at
	}
	n, err := strconv.ParseInt(text, 10, 64)
	require.NoError(t, err)
	return time.Unix(0, n*int64(c.rows))
}

// instant falls within three milliseconds, or steps, of the new year, and often
// on the first or last value of a millisecond.
func (c timeCodec) instant(rng *rand.Rand, step time.Duration) time.Time {
	coarse := max(c.rows, time.Millisecond)
	start := time.Duration(rng.IntN(7)-3) * coarse
	inside := []time.Duration{0, coarse - 1, time.Duration(rng.Int64N(int64(coarse)))}[rng.IntN(3)]
	nanos := newYear.Add(start + inside).UnixNano()
	return time.Unix(0, nanos-nanos%int64(step)).UTC()
}

// filter returns a filter on the time column, beside its meaning.
func (c timeCodec) filter(rng *rand.Rand, depth int) (routing.Filter, func(time.Time) bool) {
	if depth > 0 {
		a, isA := c.filter(rng, depth-1)
		b, isB := c.filter(rng, rng.IntN(depth))
		switch rng.IntN(3) {
		case 0:
			return routing.And(a, b), func(row time.Time) bool { return isA(row) && isB(row) }
		case 1:
			return routing.Or(a, b), func(row time.Time) bool { return isA(row) || isB(row) }
		default:
			return routing.Not(a), func(row time.Time) bool { return !isA(row) }
		}
	}
	at, other := c.instant(rng, c.literals), c.instant(rng, c.literals)
	switch rng.IntN(5) {
	case 0:
		return routing.Less("ts", c.write(at)), at.After
	case 1:
		return routing.Greater("ts", c.write(at)), at.Before
	case 2:
		return routing.AtMost("ts", c.write(at)), func(row time.Time) bool { return !row.After(at) }
	case 3:
		return routing.AtLeast("ts", c.write(at)), func(row time.Time) bool { return !row.Before(at) }
	default:
		isEither := func(row time.Time) bool { return row.Equal(at) || row.Equal(other) }
		return routing.In("ts", c.write(at), c.write(other)), isEither
	}
}

// store writes a hybrid table that has each row in both halves, and returns each segment's rows.
func (c timeCodec) store(f *fixture, rng *rand.Rand, raw string) map[string][]time.Time {
	rows := map[string][]time.Time{}
	offline, realtime := placement{}, placement{}
	for i := range 20 {
		name := fmt.Sprint("s", i)
		for range 1 + rng.IntN(2) {
			rows[name] = append(rows[name], c.instant(rng, c.rows))
		}
		slices.SortFunc(rows[name], time.Time.Compare)
		first, last := rows[name][0], rows[name][len(rows[name])-1]
		metadata := pinot.Segment{Name: name, Start: first.UnixMilli(), End: last.UnixMilli()}
		f.segment(raw+"_OFFLINE", metadata)
		f.segment(raw+"_REALTIME", metadata)
		offline[name] = "a"
		realtime[name] = "b"
	}
	f.cutAt(raw, c.format, c.instant(rng, time.Millisecond).UnixMilli(), offline, realtime)
	return rows
}

// answer returns, by segment, the matching rows that a plan's servers would find.
func (c timeCodec) answer(
	t *testing.T, plan *routing.Plan, rows map[string][]time.Time, matches func(time.Time) bool,
) map[string][]time.Time {
	found := map[string][]time.Time{}
	for target := range plan.Targets.All() { // The offline half, with the earlier rows, comes first.
		inBound := func(time.Time) bool { return true }
		if bound := target.TimeBound; bound != nil {
			at := c.read(t, bound.Value)
			inBound = func(row time.Time) bool { return row.After(at) == (bound.Op == ">") }
		}
		for segment := range target.Segments.All() {
			for _, row := range rows[segment] {
				if matches(row) && inBound(row) {
					found[segment] = append(found[segment], row)
				}
			}
		}
	}
	return found
}

func TestEachMatchingRowCountsOnceInEveryFormat(t *testing.T) {
	const pattern, seconds = "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm:ss", "2006-01-02 15:04:05"
	for _, c := range []timeCodec{
		{format: "1:NANOSECONDS:EPOCH", rows: time.Nanosecond},
		{format: "1:MICROSECONDS:EPOCH", rows: time.Microsecond},
		{format: "EPOCH|MICROSECONDS|300", rows: 300 * time.Microsecond},
		{format: "EPOCH|MICROSECONDS|1500", rows: 1500 * time.Microsecond},
		{format: "1:MILLISECONDS:EPOCH", rows: time.Millisecond},
		{format: "5:MINUTES:EPOCH", rows: 5 * time.Minute},
		{format: pattern, rows: time.Second, layout: seconds},
		{format: pattern + ".SSS", rows: time.Millisecond, layout: seconds + ".000"},
		{format: pattern + ".SSSS", rows: 100 * time.Microsecond, layout: seconds + ".0000"},
		{format: pattern + ".SSSSSS", rows: time.Microsecond, layout: seconds + ".000000"},
		{format: pattern + ".SSSSSSSSS", rows: time.Nanosecond, layout: seconds + ".000000000"},
		{format: "SIMPLE_DATE_FORMAT", rows: time.Nanosecond, layout: time.RFC3339Nano},
		{format: "TIMESTAMP", rows: time.Millisecond, literals: time.Nanosecond, layout: seconds + ".999999999"},
	} {
		t.Run(c.format, func(t *testing.T) {
			if c.literals == 0 {
				c.literals = c.rows
			}
			rng := rand.New(rand.NewPCG(7, 8))
			f := newFixture(t, "a", "b")
			r := f.router()
			pruned := 0
			for table := range 4 {
				raw := fmt.Sprint("t", table)
				rows := c.store(f, rng, raw)
				require.NoError(t, r.Sync(t.Context()))
				for range 100 {
					filter, matches := c.filter(rng, rng.IntN(3))
					unpruned := &routing.Plan{Targets: routing.NewTargets(
						routing.Target{Segments: routing.NewSegments(sortedKeys(rows)...)},
					)}
					want := c.answer(t, unpruned, rows, matches)
					for _, name := range []string{raw + "_OFFLINE", raw} {
						plan, err := r.Route(t.Context(), request{Table: name, Filter: filter})
						require.NoError(t, err)
						require.Equal(t, want, c.answer(t, plan, rows, matches), "%s where %s", name, filter)
						pruned += plan.Pruned
					}
				}
			}
			require.Positive(t, pruned)
		})
	}
}

// Servers compare by the column's type, and not by the time that a value stands for.
func TestOnlyWhatServersOrderByTimePrunes(t *testing.T) {
	const date, all, none = "SIMPLE_DATE_FORMAT|", "a[s]", "-1"
	for _, c := range []struct{ dataType, format, literal, want string }{
		{"STRING", date + "yyyy-MM-dd", "2026-01-03", none},
		{"STRING", date + "yyyy-MM-dd", "2026-1-3", all}, // As text, it follows every day of September.
		{"STRING", date + "yyyy-MM-dd'T'HH|Asia/Tokyo", "2026-01-03T10", none},
		{"STRING", date + "yyyy-MM-dd HH:mm:ss.SSSSSS", "2026-01-03 10:00:00.123456", none},
		{"STRING", date + "yyyy-MM-dd HH:mm:ss.SSS", "2026-01-03 10:00:00.1", all},
		{"STRING", date + "yyyy-M-d", "2026-1-3", all},
		{"STRING", date + "yyyy-MM-dd hh", "2026-01-03 10", all},
		{"STRING", date + "yyyy-MM-dd HHZ", "2026-01-03 10+0000", all},
		{"STRING", "SIMPLE_DATE_FORMAT", "2026-01-03T10:00:00Z", all},
		{"STRING", "EPOCH|DAYS", "9999", all},
		{"INT", date + "yyyyMMdd", "20260103", none},
		{"INT", date + "yyyyMMdd", "2026013", all},
		{"INT", date + "ddMMyyyy", "13012026", all},
		{"INT", "EPOCH|DAYS", "9999", none},
		{"DOUBLE", "EPOCH|DAYS", "9999", all}, // Segments' times have lost their fractions.
		{"TIMESTAMP", "TIMESTAMP", "2026-01-03", none},
	} {
		t.Run(c.dataType+" "+c.format+" "+c.literal, func(t *testing.T) {
			f := newFixture(t, "a")
			f.table(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: byTime}, placement{"s": "a"})
			f.property(pinot.SchemaPath("logs"), func(r *helix.Record) error {
				r.Simple["schemaJSON"] = fmt.Sprintf(`{"schemaName": "logs", "dateTimeFieldSpecs": [
					{"name": "ts", "dataType": %q, "format": %q, "granularity": "1:DAYS"}]}`, c.dataType, c.format)
				return nil
			})
			june := newYear.AddDate(0, 5, 0).UnixMilli()
			f.segment("logs_OFFLINE", pinot.Segment{Name: "s", Start: june, End: june})
			r := f.router()
			assert.Equal(t, c.want, r.show(request{Filter: routing.Less("ts", c.literal)}))
			assert.Equal(t, c.want, r.show(request{Filter: routing.Not(routing.AtLeast("ts", c.literal))}))
			assert.Equal(t, none, r.show(request{Filter: routing.Less(routing.TimeColumn, c.literal)}))
		})
	}
}
