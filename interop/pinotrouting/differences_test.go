//go:build interop

package pinotrouting

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// daily has a healthy segment for each of ten days, partitioned by Murmur3's x64_32.
func daily(name string) *table {
	x64 := pinot.Partitioning{Function: "Murmur3", Count: 5, Variant: "x64_32"}
	h := &half{config: pinot.TableConfig{
		Name: pinot.Offline.Table(name), TimeColumn: "ts", Replicas: serverCount, Selector: pinot.ReplicaGroup,
		Pruners:      []pinot.Pruner{pinot.PruneTime, pinot.PrunePartition},
		Partitioning: map[string]pinot.Partitioning{"app": x64},
	}}
	everywhere := map[string]string{}
	for i := range serverCount {
		everywhere[server(i)] = "ONLINE"
	}
	for i := range 10 {
		start := firstDay + int64(i)*24*hour
		h.segments = append(h.segments, segment{pinot.Segment{
			Name: fmt.Sprint("day_", i), Start: start, End: start + 24*hour - 1,
			Partitions: []pinot.SegmentPartitions{{Column: "app", Partitioning: x64, IDs: []int{i % x64.Count}}},
		}, everywhere, everywhere, false})
	}
	column := pinot.Column{Name: "ts", DataType: "LONG", Format: "1:MILLISECONDS:EPOCH", Granularity: "1:HOURS"}
	return &table{name: name, column: column, halves: []*half{h}}
}

// pruningDifferences checks each place where we prune otherwise on purpose. One side
// keeps strictly more, and our answer is Pinot's own for a filter that it reads well.
func (c *cluster) pruningDifferences(t *testing.T) {
	days := daily("daily")
	eachHalf(t, []*table{days}, c.create)
	require.NoError(t, c.router.Sync(t.Context()))

	day := func(n int64) string { return days.format.Literal(firstDay + n*24*hour) }
	early, other := condition("LESS_THAN", "ts", day(5)), condition("EQUALS", "other", "1")
	for _, difference := range []struct {
		name           string
		filter, sameAs filter
		weKeepMore     bool
	}{
		{"Pinot loses rows under NOT of an AND", not(and(early, other)), or(not(early), not(other)), true},
		{
			"Pinot loses rows of an unsorted IN",
			and(condition("IN", "ts", day(8), day(1)), early), and(condition("IN", "ts", day(1), day(8)), early), true,
		},
		{"we do not prune by x64_32", condition("EQUALS", "app", "web"), filter{}, true},
		{"Pinot does not prune under NOT of an OR", not(or(early, other)), and(not(early), not(other)), false},
	} {
		t.Run(difference.name, func(t *testing.T) {
			const name = "daily_OFFLINE"
			ours := c.ours(t, days, name, difference.filter)
			assert.Equal(t, c.pinots(t, days, name, difference.sameAs), ours)
			more, fewer := ours.kept(), c.pinots(t, days, name, difference.filter).kept()
			if !difference.weKeepMore {
				more, fewer = fewer, more
			}
			assert.Subset(t, more, fewer)
			assert.Greater(t, len(more), len(fewer))
		})
	}
}

// microsecondDifference asks for the rows before an instant within a segment's
// first millisecond. Pinot steps back a whole millisecond, and loses them.
func (c *cluster) microsecondDifference(t *testing.T) {
	at := time.UnixMilli(firstDay + 5*24*hour).Add(500 * time.Microsecond).UTC()
	for i, column := range []struct{ dataType, format, instant string }{
		{"LONG", "EPOCH|MICROSECONDS", fmt.Sprint(at.UnixMicro())},
		{"STRING", "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm:ss.SSSSSS", at.Format("2006-01-02 15:04:05.000000")},
		{"STRING", "SIMPLE_DATE_FORMAT", at.Format(time.RFC3339Nano)},
	} {
		t.Run(column.format, func(t *testing.T) {
			days := daily(fmt.Sprint("fine", i))
			days.column.DataType, days.column.Format = column.dataType, column.format
			name := days.halves[0].config.Name
			eachHalf(t, []*table{days}, c.create)
			require.NoError(t, c.router.Sync(t.Context()))

			before := condition("LESS_THAN", "ts", column.instant)
			ours := c.ours(t, days, name, before)
			assert.Equal(t, c.pinots(t, days, name, condition("LESS_THAN_OR_EQUAL", "ts", column.instant)), ours)
			assert.Equal(t, append(c.pinots(t, days, name, before).kept(), name+"/day_5"), ours.kept())
		})
	}
}

// graceDifference has a new segment fail on one server while the rest load it.
// Pinot ends its grace and reports it unavailable. We go on waiting for the rest.
func (c *cluster) graceDifference(t *testing.T) {
	const name, loading = "failing_OFFLINE", "failing_OFFLINE/day_0"
	days := daily("failing")
	s := &days.halves[0].segments[0]
	s.metadata.Pushed, s.external = time.Now().UnixMilli(), map[string]string{server(0): "ERROR"}
	eachHalf(t, []*table{days}, c.create)
	require.NoError(t, c.router.Sync(t.Context()))

	pinots, ours := c.pinots(t, days, name, filter{}), c.ours(t, days, name, filter{})
	assert.Equal(t, []string{loading}, pinots.Unavailable)
	assert.Empty(t, ours.Unavailable)
	for _, chosen := range ours.Servers[loading] {
		assert.Contains(t, chosen, optional)
		assert.NotContains(t, chosen, server(0))
	}
	delete(ours.Servers, loading)
	assert.Equal(t, pinots.Servers, ours.Servers)
}

// loaderDifference has four new segments, each on one server that lacks it. Pinot
// leaves them all out without a word. We do without only the one that a live server
// is loading for the first time, and list it. The others are unavailable.
func (c *cluster) loaderDifference(t *testing.T) {
	const name = "lacking_OFFLINE"
	instance := func(host string) string { return "Server_" + host + "_8098" }
	days := daily("lacking")
	for i, host := range []string{"loading", "dead", "restarted", "disabled"} {
		c.addServer(t, instance(host), host)
		s := &days.halves[0].segments[i]
		s.metadata.Pushed = time.Now().UnixMilli()
		s.ideal = map[string]string{instance(host): "ONLINE"}
		s.external = nil
	}
	c.join(t, instance("loading"))
	c.join(t, instance("disabled"))
	disable := instanceconfig.Field("HELIX_ENABLED", "false")
	require.NoError(t, c.admin.UpdateInstance(t.Context(), instance("disabled"), disable))
	c.setServers(t, nil)
	eachHalf(t, []*table{days}, c.create)
	c.join(t, instance("restarted"))
	c.setServers(t, nil)

	pinots, ours := c.pinots(t, days, name, filter{}), c.ours(t, days, name, filter{})
	assert.Empty(t, pinots.Unavailable)
	assert.Equal(t, []string{name + "/day_1", name + "/day_2", name + "/day_3"}, ours.Unavailable)
	assert.Equal(t, pinots.Servers, ours.Servers)
	plan, err := c.router.Route(t.Context(), routing.Request{Table: name})
	require.NoError(t, err)
	assert.Equal(t, []routing.SegmentName{{Cluster: "pinot", Table: name, Segment: "day_0"}}, plan.Loading)
}
