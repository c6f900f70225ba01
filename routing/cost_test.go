package routing_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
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

// sampleBytes is how much is allocated for each sample of the heap's profile, on average.
const sampleBytes = 4 << 10

// liveHeap estimates what is in use, but for the embedded server's memory.
func liveHeap() (bytes int64) {
	runtime.GC()
	runtime.GC() // The first only empties pools, and queues cleanups.
	n, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, 2*n)
	n, _ = runtime.MemProfile(records, false)
	inServer := func(pc uintptr) bool { return strings.Contains(runtime.FuncForPC(pc).Name(), "/zkserver.") }
	for _, record := range records[:n] {
		if !slices.ContainsFunc(record.Stack(), inServer) {
			bytes += max(record.InUseBytes(), record.InUseObjects()*sampleBytes)
		}
	}
	return bytes
}

func TestTablesThatComeAndGoLeaveNothingBehind(t *testing.T) {
	usualRate := runtime.MemProfileRate
	runtime.MemProfileRate = sampleBytes
	t.Cleanup(func() { runtime.MemProfileRate = usualRate })

	f := newFixture(t, "a")
	r := f.quietRouter(routing.WithAllTables())
	dirs := []string{"IDEALSTATES", "EXTERNALVIEW", "PROPERTYSTORE/CONFIGS/TABLE", "PROPERTYSTORE/SEGMENTS"}
	watches := f.zk.Stats().Watches
	settled := func() bool { return f.zk.Stats().Watches <= watches }
	comeAndGo := func(tables int) {
		for i := range tables {
			name := pinot.Offline.Table(fmt.Sprint("t", i))
			for segment := range 1 + i%3 { // Three get a recursive watch.
				f.days(name, fmt.Sprint("s", segment+1), 1, 1)
			}
			f.table(pinot.TableConfig{Name: name}, placement{"s1": "a"})
		}
		require.NoError(t, r.Sync(t.Context()))
		for i := range tables {
			plan, err := r.Route(t.Context(), request{Table: fmt.Sprint("t", i)})
			require.NoError(t, err)
			require.Equal(t, "a[s1]", show(targets(plan), &plan.Coverage))
		}
		for i := range tables {
			raw := fmt.Sprint("t", i)
			for _, dir := range dirs {
				f.zk.Delete("/east/" + dir + "/" + pinot.Offline.Table(raw))
			}
			f.zk.Delete("/east/PROPERTYSTORE/SCHEMAS/" + raw)
		}
		require.ErrorIs(t, r.refusal(request{Table: "t0"}), routing.ErrNoTable)
		require.Eventually(t, settled, patience, tick, "watches")
	}
	comeAndGo(1) // Whatever is allocated once is by now.
	heap := liveHeap()

	const tables = 1500
	comeAndGo(tables)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Less(c, liveHeap()-heap, int64(200*tables), "bytes of heap")
	}, patience, tick)
}
