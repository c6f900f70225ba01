package waged

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules"
)

// EntryOf is for the tests that need a server, and so lie outside the package.
var EntryOf = entryOf

func TestTheLastBucketIsNeverFull(t *testing.T) {
	noise := make([]byte, bucketSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	sizeOf := func(text []byte) int {
		data, err := compress(text, "")
		require.NoError(t, err)
		return len(data)
	}
	// Noise is stored as it is, so each byte less makes the data a byte shorter.
	text := noise[:2*bucketSize-sizeOf(noise)]
	require.Equal(t, bucketSize, sizeOf(text))

	data, err := pack(text)
	require.NoError(t, err)
	require.NotZero(t, len(data)%bucketSize)
	unpacked, err := core.Codec{MaxInflated: bucketSize}.Unpack(data)
	require.NoError(t, err)
	require.Equal(t, text, unpacked)
}

func TestAnEntryHasNoMoreReplicasThanJavaWouldPlace(t *testing.T) {
	ideal := helix.NewRecord("db")
	ideal.Simple["REPLICAS"] = "2"
	settings := rules.NewResource(helix.NewIdealState(ideal), nil, rules.Cluster{})
	lists := map[string][]string{"db_0": {"c", "a", "awaited"}, "db_1": {"b"}, "db_2": nil}
	got, err := NewEntry("db", settings, rules.NewModel(helix.MasterSlave()), maps.All(lists)).States()
	require.NoError(t, err)
	want := map[string]map[string]string{"db_0": {"c": "MASTER", "a": "SLAVE"}, "db_1": {"b": "MASTER"}, "db_2": {}}
	require.Equal(t, want, got)
}
