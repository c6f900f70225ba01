package helix_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
)

func BenchmarkParseView(b *testing.B) {
	r, random := helix.NewRecord("logs_OFFLINE"), rand.New(rand.NewPCG(1, 1))
	for segment := range 100_000 {
		for _, server := range random.Perm(100)[:3] {
			r.SetEntry(fmt.Sprintf("logs_%06d", segment), fmt.Sprintf("Server_host%02d_8098", server), helix.Online)
		}
	}
	json, err := r.MarshalJSON()
	require.NoError(b, err)
	b.SetBytes(int64(len(json)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := helix.ParseView(json)
		require.NoError(b, err)
	}
}
