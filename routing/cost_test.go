package routing_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// quietRouter makes no request that the test does not cause.
func (f *fixture) quietRouter(opts ...routing.Option) router {
	return startRouter(f.t, spectator.New(f.cluster, spectator.WithRecheckInterval(1000*time.Hour)), opts...)
}

func TestRequestsAndWatchesOfALargeTable(t *testing.T) {
	const segments = 10_000
	f, p := newFixture(t, "a"), placement{}
	for i := range segments {
		p[fmt.Sprint(i)] = "a"
		f.days("logs_OFFLINE", fmt.Sprint(i), int64(i+1), int64(i+1))
	}
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Pruners: byTime}, p)

	before := f.zk.Stats()
	r := f.quietRouter()
	require.Equal(t, "a[6] -9999", r.show(request{Filter: routing.Eq("ts", "7")}))
	routed := f.zk.Stats()
	assert.LessOrEqual(t, routed.Reads-before.Reads, segments/40, "requests of the first route")
	assert.LessOrEqual(t, routed.Watches-before.Watches, 20, "watches")

	listings := f.zk.Traffic().Listings
	p["new"] = "a"
	f.days("logs_OFFLINE", "new", 7, 7)
	f.ideal("logs_OFFLINE", p)
	f.external("logs_OFFLINE", p)
	r.await(request{Table: "logs", Filter: routing.Eq("ts", "7")}, "a[6 new] -9999")
	added := f.zk.Stats()
	assert.Equal(t, listings, f.zk.Traffic().Listings, "listings")
	assert.LessOrEqual(t, added.Reads-routed.Reads, 6, "requests for a new segment's three records")
	assert.Equal(t, routed.Watches, added.Watches)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only empties pools, and queues cleanups.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTablesThatComeAndGoLeaveNothingBehind(t *testing.T) {
	f := newFixture(t, "a")
	r := f.quietRouter()
	dirs := []string{"IDEALSTATES", "EXTERNALVIEW", "PROPERTYSTORE/CONFIGS/TABLE", "PROPERTYSTORE/SEGMENTS"}
	comeAndGo := func(raw string) {
		name := pinot.Offline.Table(raw)
		f.days(name, "s1", 1, 1)
		f.table(pinot.TableConfig{Name: name}, placement{"s1": "a"})
		require.Equal(t, "a[s1]", r.show(request{Table: raw}))
		for _, dir := range dirs {
			f.zk.Delete("/east/" + dir + "/" + name)
		}
		f.zk.Delete("/east/PROPERTYSTORE/SCHEMAS/" + raw)
		require.ErrorIs(t, r.refusal(request{Table: raw}), routing.ErrNoTable)
	}
	watches := f.zk.Stats().Watches
	settled := func() bool { return f.zk.Stats().Watches <= watches }
	comeAndGo("first") // Whatever is allocated once is by now.
	heap := liveHeap()

	const tables = 1500
	for i := range tables {
		comeAndGo(fmt.Sprint("t", i))
	}
	require.Eventually(t, settled, patience, tick, "watches")
	assert.Less(t, liveHeap()-heap, 100*tables, "bytes of heap")
}
