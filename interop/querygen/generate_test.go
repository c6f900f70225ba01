package querygen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/interop/internal/pinotdata"
)

func tables() []Table {
	return []Table{NewTable(pinotdata.Parted, pinotdata.Rows(pinotdata.West, pinotdata.Parted))}
}

func TestASeedGivesOneQuery(t *testing.T) {
	one, other := tables(), tables()
	for seed := range uint64(200) {
		assert.Equal(t, Generate(seed, one).String(), Generate(seed, other).String())
	}
}

func TestSeedsCoverTheDialect(t *testing.T) {
	var all strings.Builder
	known := tables()
	for seed := range uint64(2000) {
		all.WriteString(strings.ToLower(Generate(seed, known).String()) + "\n")
	}
	assert.NotContains(t, all.String(), "%!", "a format and its operands disagree")
	for _, part := range []string{
		"select distinct", "select *", "group by 1", "having", "order by c0", "nulls first", "offset", "filter (where",
		"case when", "cast(", "enablenullhandling", "option (", "not between", "not in", "like", "is null", `"parted".`,
		"count(distinct", "sum(", "avg(", "minmaxrange(", "sumlong(", "maxlong(", "minstring(", "booland(",
		"distinctcountbitmap(", "distinctcounthll(", "percentile(", "percentiletdigest(",
		"sumprecision(", "varpop(", "stddev_samp(", "mode(", "lastwithtime(", "summv(",
	} {
		assert.Positive(t, strings.Count(all.String(), part), "no query has %q", part)
	}
}

func TestOnlySumsThatCanRoundAreRounded(t *testing.T) {
	rounded := map[string]bool{"qty": false, "price": false, "noise": true, "big": true, "optLong": true}
	for _, c := range tables()[0].columns {
		if want, listed := rounded[c.Name]; listed {
			assert.Equal(t, want, added("sum(x)", Term{span: c.span}).Rounded, c.Name)
		}
	}
}
