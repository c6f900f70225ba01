package routing_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

const benchSegments, benchServers = 100_000, 100

// BenchmarkTable measures one table of 100,000 segments, each of one day, with 3
// replicas on 100 servers.
func BenchmarkTable(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	b.Run("groups", func(b *testing.B) {
		benchTable(b, func(i int) []int { return []int{i % 33, 33 + i%33, 66 + i%33} })
	})
	b.Run("random", func(b *testing.B) {
		benchTable(b, func(int) []int { return rng.Perm(benchServers)[:3] })
	})
}

// gzipped stores a view as Pinot stores a large one.
func gzipped(b *testing.B, r *helix.Record) []byte {
	data, err := r.MarshalJSON()
	require.NoError(b, err)
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err = w.Write(data)
	require.NoError(b, err)
	require.NoError(b, w.Close())
	return out.Bytes()
}

// routed reads every target of a plan, since they are written only then.
func routed(ctx context.Context, r routing.Router, req request) (segments int) {
	plan, err := r.Route(ctx, req)
	if err != nil {
		return 0
	}
	for t := range plan.Targets.All() {
		segments += t.Segments.Len()
	}
	return segments
}

func benchTable(b *testing.B, place func(segment int) []int) {
	f, p := newFixture(b), placement{}
	for i := range benchServers {
		f.server(fmt.Sprintf("%02d", i), "revision=2")
	}
	name := func(i int) string { return fmt.Sprintf("logs_%06d", i) }
	for i := range benchSegments {
		for _, server := range place(i) {
			p[name(i)] += fmt.Sprintf("%02d ", server)
		}
		f.days("logs_OFFLINE", name(i), int64(i+1), int64(i+1))
	}
	config := pinot.TableConfig{Name: "logs_OFFLINE", Pruners: []pinot.Pruner{pinot.PruneTime}}
	f.table(config, placement{})
	views := [2][]byte{gzipped(b, p.record(config.Name))}
	added := name(benchSegments/2) + "b"
	p[added] = p[name(0)]
	grown := gzipped(b, p.record(config.Name))
	delete(p, added)
	p[name(0)] = "00:OFFLINE"
	views[1] = gzipped(b, p.record(config.Name))
	f.zk.Put("/east/IDEALSTATES/logs_OFFLINE", views[0])
	f.zk.Put("/east/EXTERNALVIEW/logs_OFFLINE", views[0])

	clear(p) // Or the collector would spend its time on it.

	var building atomic.Int64
	hooks := routing.Hooks{Rebuilt: func(_, _ string, took time.Duration, _ error) { building.Add(int64(took)) }}
	cluster := f.connect(f.zk.Addr(), helix.WithMaxRecordSize(8<<20))
	r := startRouter(b, spectator.New(cluster), routing.WithTables("logs"), routing.WithHooks(hooks))
	plans := func(selector pinot.Selector, req request, segments int) func(*testing.B) {
		return func(b *testing.B) {
			config.Selector = selector
			req.Table = "logs"
			f.config(config)
			require.Equal(b, benchSegments-segments, r.plan(req).Pruned)
			b.ReportAllocs()
			for ctx := b.Context(); b.Loop(); req.ID++ {
				if n := routed(ctx, r, req); n != segments {
					b.Fatal(n, "segments are routed")
				}
			}
		}
	}
	b.Run("replica group", plans(pinot.ReplicaGroup, request{}, benchSegments))
	b.Run("on every core", func(b *testing.B) { // Compare -cpu 1,2.
		b.RunParallel(func(pb *testing.PB) {
			for req := (request{Table: "logs"}); pb.Next(); req.ID++ {
				if n := routed(b.Context(), r, req); n != benchSegments {
					b.Error(n, "segments are routed")
				}
			}
		})
	})
	b.Run("gated", plans(pinot.ReplicaGroup, request{Require: needX}, benchSegments))
	b.Run("balanced", plans(pinot.Balanced, request{}, benchSegments))
	b.Run("time range", plans(pinot.Balanced, request{Filter: routing.Between("ts", "50001", "50100")}, 100))
	b.Run("half the table", plans(pinot.Balanced, request{Filter: routing.Greater("ts", "50000")}, benchSegments/2))

	// From the write until plans show it: the read, inflating, helix.ParseView,
	// and the table's build, which is also reported alone.
	b.Run("rebuild", func(b *testing.B) {
		building.Store(0)
		b.ReportAllocs()
		for i := 1; b.Loop(); i++ {
			f.zk.Put("/east/EXTERNALVIEW/logs_OFFLINE", views[i%2])
			require.NoError(b, r.Sync(b.Context()))
		}
		b.ReportMetric(float64(building.Load())/float64(b.N), "build-ns/op")
		f.zk.Put("/east/EXTERNALVIEW/logs_OFFLINE", views[0])
		require.NoError(b, r.Sync(b.Context()))
	})

	// The table's builds for a segment that is pushed, and then removed again.
	b.Run("new segment", func(b *testing.B) {
		write := func(path string, data []byte) {
			f.zk.Put("/east/"+path+"/logs_OFFLINE", data)
			require.NoError(b, r.Sync(b.Context()))
		}
		building.Store(0)
		for b.Loop() {
			f.days("logs_OFFLINE", added, 1, 1)
			write("IDEALSTATES", grown)
			write("EXTERNALVIEW", grown)
			write("IDEALSTATES", views[0])
			write("EXTERNALVIEW", views[0])
		}
		b.ReportMetric(float64(building.Load())/float64(2*b.N), "build-ns/segment")
	})

	b.Run("key", func(b *testing.B) {
		resource, err := r.Resource(b.Context(), "logs_OFFLINE")
		require.NoError(b, err)
		keys := make([]string, 1<<16)
		for i := range keys {
			keys[i] = "user" + strconv.Itoa(i)
		}
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			servers := resource.Lookup(keys[i%len(keys)], helix.Online)
			if servers.Len() != 3 || servers.At(0).Port == 0 {
				b.Fatal("wrong replicas")
			}
		}
	})
}
