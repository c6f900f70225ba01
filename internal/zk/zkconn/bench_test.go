package zkconn_test

import (
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
)

// BenchmarkGet compares a session with the bare client. The figures include the server's work.
func BenchmarkGet(b *testing.B) {
	server, _, s := connect(b, zkconn.Config{})
	server.Put("/a", make([]byte, 300))
	bare, _, err := zk.Connect([]string{server.Addr()}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(b, err)
	defer bare.Close()

	for _, inFlight := range []int{1, 64} {
		b.Run(fmt.Sprint("bare/", inFlight), spread(inFlight, func() error {
			_, _, err := bare.Get("/a")
			return err
		}))
		ctx := b.Context()
		b.Run(fmt.Sprint("session/", inFlight), spread(inFlight, func() error {
			_, _, err := s.Get(ctx, "/a")
			return err
		}))
	}
}

// BenchmarkGetMany reads what a cold start would. The figures include the server's work.
func BenchmarkGetMany(b *testing.B) {
	for nodes, size := range map[int]int{100_000: 500, 1_000: 15_000} {
		b.Run(fmt.Sprint(nodes, "x", size), func(b *testing.B) {
			server, _, s := connect(b, zkconn.Config{})
			paths := make([]string, nodes)
			for i := range paths {
				paths[i] = fmt.Sprint("/cluster/PROPERTYSTORE/SEGMENTS/events_OFFLINE/events_OFFLINE_", i)
				server.Put(paths[i], make([]byte, size))
			}
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, s.GetMany(b.Context(), paths)[nodes-1].Err)
			}
		})
	}
}

func spread(workers int, call func() error) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		var calls atomic.Int64
		var group sync.WaitGroup
		for range workers {
			group.Go(func() {
				for calls.Add(1) <= int64(b.N) {
					if err := call(); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		group.Wait()
	}
}
