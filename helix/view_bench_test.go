package helix_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
)

// largeView has 100,000 segments, each on three of a hundred servers.
func largeView() *helix.Record {
	r := helix.NewRecord("logs_OFFLINE")
	random := rand.New(rand.NewPCG(1, 1))
	for segment := range 100_000 {
		for _, server := range random.Perm(100)[:3] {
			r.SetEntry(fmt.Sprintf("logs_%06d", segment), fmt.Sprintf("Server_host%02d_8098", server), helix.Online)
		}
	}
	return r
}

func BenchmarkNewView(b *testing.B) {
	r := largeView()
	b.ReportAllocs()
	for b.Loop() {
		helix.NewView(r)
	}
}

func BenchmarkParseView(b *testing.B) {
	json, err := largeView().MarshalJSON()
	require.NoError(b, err)
	b.SetBytes(int64(len(json)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := helix.ParseView(json)
		require.NoError(b, err)
	}
}
