package federation

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func shapeOf(cluster string, columns ...pinot.Column) shape {
	return shape{cluster: cluster, schema: &pinot.Schema{Columns: columns}, timeColumn: columns[0].Name}
}

func TestCompare(t *testing.T) {
	days := pinot.Column{Name: "ts", DataType: "LONG", Format: "1:DAYS:EPOCH"}
	west := func(change func(*pinot.Column)) shape {
		c := days
		change(&c)
		return shapeOf("west", c)
	}
	upper := west(func(c *pinot.Column) { c.Name = "TS" })
	exact := upper
	exact.exactCase = true
	multiValued := west(func(c *pinot.Column) { c.MultiValue = true })
	hours := west(func(c *pinot.Column) { c.Format = "1:HOURS:EPOCH" })
	renamed := west(func(c *pinot.Column) { c.Name = "at" })
	byTime := &routing.Request{Filter: routing.AtLeast(routing.TimeColumn, "1")}
	for name, c := range map[string]struct {
		west shape
		want string
	}{
		"other spelling": {west(func(c *pinot.Column) { c.Format = "EPOCH|DAYS" }), ""},
		"granularity":    {west(func(c *pinot.Column) { c.Granularity = "7:DAYS" }), ""},
		"case":           {upper, ""},
		"exact case":     {exact, `column "ts" in cluster west is missing`},
		"no schema":      {shape{cluster: "west"}, "is missing, as the table has no schema there"},
		"type":           {west(func(c *pinot.Column) { c.DataType = "INT" }), "is INT, but LONG in cluster east"},
		"multi-value":    {multiValued, "is multi-valued, but single-valued in cluster east"},
		"format":         {hours, `is in time format "1:HOURS:EPOCH", but in time format "1:DAYS:EPOCH"`},
		"not a time":     {west(func(c *pinot.Column) { c.Format = "" }), "is not a time"},
		"time column":    {renamed, `column "$time" in cluster west is "at", but "ts" in cluster east`},
	} {
		t.Run(name, func(t *testing.T) {
			err := compare([]shape{shapeOf("east", days), c.west}).check(byTime)
			if c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, ErrSchemaMismatch)
				require.ErrorContains(t, err, c.want)
			}
		})
	}
	schemaless := compare([]shape{{cluster: "east"}, {cluster: "west"}})
	require.NoError(t, schemaless.check(&routing.Request{Columns: []string{"ts"}}))
}

func TestZonesAreComparedAsPinotReadsThem(t *testing.T) {
	in := func(cluster, zone string) shape {
		return shapeOf(cluster, pinot.Column{Name: "ts", Format: "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd " + zone})
	}
	for _, c := range []struct {
		east, west string
		same       bool
	}{
		{"tz(Asia/Tokyo)", "tz (Asia/Tokyo)", true},
		{"tz(Asia/Shanghai)", "tz(CTT)", true},
		{"tz(UTC)", "tz(UTC+8)", true},
		{"tz(GMT+8)", "tz(UTC+8)", false},
		{"tz(UTC)", "tz(Asia/Tokio)", false},
	} {
		differences := compare([]shape{in("east", c.east), in("west", c.west)}).all
		require.Equal(t, c.same, len(differences) == 0, "%s and %s", c.east, c.west)
	}
}

func TestComparisonsAreCachedByIdentity(t *testing.T) {
	var cache schemaCache
	column := pinot.Column{Name: "app", DataType: "INT"}
	shapes := []shape{shapeOf("east", column), shapeOf("west", column)}
	first := cache.compare(shapes)
	require.Same(t, first, cache.compare(shapes))
	shapes[1] = shapeOf("west", pinot.Column{Name: "app", DataType: "LONG"})
	require.Len(t, cache.compare(shapes).all, 1)
}
