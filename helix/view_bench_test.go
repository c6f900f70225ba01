package helix_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
)

const largeSize = 100_000

// viewOf has segments that are each on three of a hundred servers.
func viewOf(segments int) *helix.Record {
	r := helix.NewRecord("logs_OFFLINE")
	random := rand.New(rand.NewPCG(1, 1))
	for segment := range segments {
		for _, server := range random.Perm(100)[:3] {
			r.SetEntry(segmentName(segment), fmt.Sprintf("Server_host%02d_8098", server), helix.Online)
		}
	}
	return r
}

func segmentName(i int) string { return fmt.Sprintf("logs_%06d", i) }

func marshal(t testing.TB, r *helix.Record) []byte {
	data, err := r.MarshalJSON()
	require.NoError(t, err)
	return data
}

func BenchmarkNewView(b *testing.B) {
	r := viewOf(largeSize)
	b.ReportAllocs()
	for b.Loop() {
		helix.NewView(r)
	}
}

func BenchmarkParseView(b *testing.B) {
	data := marshal(b, viewOf(largeSize))
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		parse(b, helix.ParseView, data)
	}
}

func BenchmarkReplicas(b *testing.B) {
	view := helix.NewView(viewOf(largeSize))
	names := make([]string, largeSize)
	for i, segment := range rand.New(rand.NewPCG(2, 2)).Perm(largeSize) {
		names[i] = segmentName(segment)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if view.Replicas(names[i%largeSize]).At(0).State != helix.Online {
			b.Fatal("a replica is wrong")
		}
	}
}

func BenchmarkOneMoreSegment(b *testing.B) {
	r := viewOf(largeSize)
	before := marshal(b, r)
	r.SetEntry(segmentName(largeSize/2)+"_new", "Server_host00_8098", helix.Online)
	benchmarkChange[*helix.View](b, before, marshal(b, r), 1)
}

func BenchmarkHundredTransitions(b *testing.B) {
	const partitions = 50_000
	r := helix.NewRecord("db")
	random := rand.New(rand.NewPCG(3, 3))
	report := func(partition int, state string) {
		at := 1_700_000_000_000 + random.IntN(10_000)
		r.Maps[fmt.Sprint("db_", partition)] = map[string]string{
			"CURRENT_STATE": state, "PREVIOUS_STATE": helix.Offline, "TRIGGERED_BY": "controller-1",
			"START_TIME": strconv.Itoa(at), "END_TIME": strconv.Itoa(at + 1),
		}
	}
	for partition := range partitions {
		report(partition, helix.Slave)
	}
	before := marshal(b, r)
	for _, partition := range random.Perm(partitions)[:100] {
		report(partition, helix.Master)
	}
	benchmarkChange[*helix.CurrentState](b, before, marshal(b, r), 100)
}

// benchmarkChange decodes a record as a spectator does, beside the floor of only unpacking it.
func benchmarkChange[T reading[T]](b *testing.B, before, after []byte, changes int) {
	indent := func(data []byte) []byte {
		var out bytes.Buffer
		require.NoError(b, json.Indent(&out, data, "", "  "))
		return out.Bytes()
	}
	var none T
	old, oldPretty := parse(b, none.ParseNext, before), parse(b, none.ParseNext, indent(before))
	packed := testenv.Gzip(after)
	run := func(name string, data []byte, parse func([]byte) (T, error)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				codec := core.Codec{MaxInflated: core.DefaultMaxInflated}
				_, err := core.DecodePartitions(b.Context(), codec, "/db", data, parse)
				require.NoError(b, err)
			}
		})
	}
	run("first", after, none.ParseNext)
	run("plain", after, old.ParseNext)
	run("inflating", packed, func(data []byte) (T, error) {
		return none, core.Codec{MaxInflated: core.DefaultMaxInflated}.Inflate(data, func([]byte) error { return nil })
	})
	run("gzipped", packed, old.ParseNext)
	run("pretty", testenv.Gzip(indent(after)), oldPretty.ParseNext)
	next := parse(b, old.ParseNext, after)
	b.Run("changes", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, slices.Collect(next.Changes(old)), changes)
		}
	})
}
