package rewrite

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

func pick[T any](rng *rand.Rand, choices ...T) T {
	return choices[rng.IntN(len(choices))]
}

// A row has numbers in exact form, and nil for null.
type row map[string]*big.Rat

// SQL's three truth values, in an order in which AND is min and OR is max.
const (
	no = iota - 1
	maybe
	yes
)

func exactly(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func (r row) value(e *query.Expr) *big.Rat {
	if e.Kind == query.Identifier {
		return r[e.Name]
	}
	return exactly(e.Value.String())
}

// judge evaluates a condition as SQL defines it.
func (r row) judge(e *query.Expr) int {
	if e == nil || isLiteral(e) {
		return verdict(!isTruth(e, false))
	}
	if isConnective(e) {
		parts := make([]int, len(e.Args))
		for i, arg := range e.Args {
			parts[i] = r.judge(arg)
		}
		return map[string]int{and: slices.Min(parts), or: slices.Max(parts), not: -parts[0]}[e.Name]
	}
	x := r.value(e.Args[0])
	switch {
	case e.Name == isNull, e.Name == isNotNull:
		return verdict((x == nil) == (e.Name == isNull))
	case x == nil:
		return maybe
	case e.Name == inRange:
		text := textOf(e.Args[1])
		from, to, _ := strings.Cut(text[1:len(text)-1], rangeSeparator)
		low, high := x.Cmp(exactly(from)), x.Cmp(exactly(to))
		return verdict((low > 0 || low == 0 && text[0] == '[') && (high < 0 || high == 0 && text[len(text)-1] == ']'))
	}
	var orders []int
	for _, arg := range e.Args[1:] {
		orders = append(orders, x.Cmp(r.value(arg)))
	}
	return verdict(holds(e.Name, orders))
}

// holds judges a predicate by how its operand compares with each of its literals.
func holds(name string, orders []int) bool {
	first, last := orders[0], orders[len(orders)-1]
	among := slices.Contains(orders, 0)
	return map[string]bool{
		equals: among, in: among, notEquals: !among, notIn: !among, between: first >= 0 && last <= 0,
		greater: first > 0, atLeast: first >= 0, less: first < 0, atMost: first <= 0,
	}[name]
}

func verdict(b bool) int {
	if b {
		return yes
	}
	return no
}

func randomCondition(rng *rand.Rand, depth int) string {
	if depth > 0 && rng.IntN(4) > 0 {
		left, right := randomCondition(rng, depth-1), randomCondition(rng, depth-1)
		return pick(rng, "", "NOT ") + "(" + left + pick(rng, " AND ", " OR ") + right + ")"
	}
	literal := func() string {
		return pick(rng, "", "-") + pick(rng, "0", "1", "2", "2.0", "0.5", "1.5", "2147483647", "2147483647.5",
			"2147483648", "2147483648.5", "9007199254740993", "9223372036854775807", "9223372036854775808.0", "1e30")
	}
	column := pick(rng, "i", "i", "l", "d")
	switch rng.IntN(8) {
	case 0:
		return column + " BETWEEN " + literal() + " AND " + literal()
	case 1:
		return column + pick(rng, " IN (1, 2)", " NOT IN (0, 1)", " IS NULL", " = "+column, " <> "+column)
	}
	return column + pick(rng, " = ", " <> ", " < ", " <= ", " > ", " >= ") + literal()
}

func randomRow(rng *rand.Rand, nulls bool) row {
	small := func() int64 { return rng.Int64N(7) - 3 }
	r := row{
		"i": big.NewRat(pick(rng, small(), small(), math.MinInt32, math.MaxInt32), 1),
		"l": big.NewRat(pick(rng, small(), small(), math.MinInt64, math.MaxInt64, 1<<31, 1<<53, 1<<53+1), 1),
		"d": pick(rng, big.NewRat(small(), 2), big.NewRat(1<<53, 1), big.NewRat(-1<<53-2, 1)),
	}
	if nulls {
		delete(r, pick(rng, "i", "l", "d", ""))
	}
	return r
}

func TestRewrittenFiltersPassTheSameRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		options := pick(rng, "", nullHandling)
		text := options + "SELECT i FROM t WHERE " + randomCondition(rng, 3)
		written, err := compileText(t, text)
		require.NoError(t, err)
		sent := mustBind(t, text, testTable)
		requireFitForServers(t, sent.Where)
		for range 10 {
			r := randomRow(rng, options == nullHandling)
			if (r.judge(written.Where) == yes) != (r.judge(sent.Where) == yes) {
				require.Fail(t, "the filters differ", "%s\nbecame %s\nfor %v", text, show(sent.Where), r)
			}
		}
	}
}

// A conversion is a call with a place for its operand, and the values that it gives.
type conversion struct {
	call  string
	apply func(int64) int64
}

func randomConversion(t *testing.T, rng *rand.Rand) conversion {
	nanos := map[string]int64{"MICROSECONDS": 1e3, "MILLISECONDS": 1e6, "SECONDS": 1e9, "HOURS": 36e11, "DAYS": 864e11}
	unit := func() string { return pick(rng, "MICROSECONDS", "MILLISECONDS", "SECONDS", "HOURS", "DAYS") }
	convert := func(n int64, from, to string) int64 {
		scaled := new(big.Int).Mul(big.NewInt(n), big.NewInt(nanos[from]))
		return scaled.Div(scaled, big.NewInt(nanos[to])).Int64()
	}
	const ms = "MILLISECONDS"
	from, to := unit(), unit()
	switch rng.IntN(3) {
	case 0:
		return conversion{
			call:  fmt.Sprintf("timeConvert(l, '%s', '%s')", from, to),
			apply: func(n int64) int64 { return convert(n, from, to) },
		}
	case 1:
		fromSize, toSize, seconds := 1+rng.Int64N(5), 1+rng.Int64N(5), 1+rng.Int64N(100)
		return conversion{
			call: fmt.Sprintf("dateTimeConvert(l, '%d:%s:EPOCH', '%d:%s:EPOCH', '%d:SECONDS')",
				fromSize, from, toSize, to, seconds),
			apply: func(n int64) int64 {
				millis := convert(n*fromSize, from, ms)
				return convert(millis-millis%(seconds*1000), ms, to) / toSize
			},
		}
	}
	period := pick(rng, "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year")
	return conversion{
		call: fmt.Sprintf("dateTrunc('%s', l, '%s', 'UTC', '%s')", period, from, to),
		apply: func(n int64) int64 {
			args := []query.Value{query.StringValue(period), query.LongValue(convert(n, from, ms))}
			truncated, _, err := scalar.Fold("datetrunc", args, testNow)
			require.NoError(t, err)
			return convert(truncated.Int(), ms, to)
		},
	}
}

func TestConvertedTimesKeepTheirEdges(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		c := randomConversion(t, rng)
		n := max(c.apply(rng.Int64N(1_000_000))+rng.Int64N(3)-1, 1)
		name := pick(rng, greater, atLeast, less, atMost)
		where := c.call + shortName(name) + strconv.FormatInt(n, 10)
		sent := mustBind(t, "SELECT i FROM t WHERE "+where, testTable).Where
		require.Equal(t, "l", show(sent.Args[0]), where)
		edge := sent.Args[1].Value.Int()
		for _, x := range []int64{edge - 1, edge, edge + 1} {
			want := holds(name, []int{big.NewInt(c.apply(x)).Cmp(big.NewInt(n))})
			require.Equal(t, verdict(want), row{"l": big.NewRat(x, 1)}.judge(sent), "%s at %d", where, x)
		}
	}
}
