package writer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant/internal/replica"
)

func inBuckets(size string) func() replica.Header {
	return func() replica.Header { return replica.Header{"BUCKET_SIZE": size} }
}

func entry(state string) map[string]string { return map[string]string{"CURRENT_STATE": state} }

func TestLedgerFoldsChanges(t *testing.T) {
	l := newLedger()
	require.NoError(t, l.set("/s/db", "db_0", entry("SLAVE"), inBuckets("0")))
	require.NoError(t, l.set("/s/db", "db_0", entry("MASTER"), nil))
	require.NoError(t, l.set("/s/brief", "brief_0", entry("SLAVE"), inBuckets("2")))
	l.remove("/s/brief", "brief_0")
	l.remove("/s/none", "none_0")
	assert.ErrorIs(t, l.set("/s/odd", "first", entry("SLAVE"), inBuckets("2")), helix.ErrInvalid)

	updates := l.take()
	require.Len(t, updates, 1)
	require.NoError(t, l.set("/s/db", "db_1", entry("SLAVE"), nil))
	taken := map[string]map[string]string{"db_0": entry("MASTER")}
	assert.Equal(t, taken, updates[0].content.Maps, "what was taken does not change")

	assert.Len(t, l.take(), 1)
	assert.Empty(t, l.take())
	l.markAllDirty("/s/db")
	assert.Len(t, l.take(), 1)
}

// A tree is znodes by path, to which updates are applied as strictly as ZooKeeper would.
type tree map[string]*helix.Record

func (nodes tree) apply(t *testing.T, u update) {
	_, exists := nodes[u.path]
	require.Equal(t, exists, u.exists, u.path)
	if u.path != u.recordPath {
		require.Contains(t, nodes, u.recordPath, "a bucket needs its head")
	}
	if u.content != nil {
		nodes[u.path] = u.content
		return
	}
	for other := range nodes {
		require.NotEqual(t, u.path, path.Dir(other), "a head goes after its buckets")
	}
	delete(nodes, u.path)
}

func TestLedgerUpdatesCanBeAppliedAndGiveWhatWasSet(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := newLedger()
		nodes := tree{}
		want := map[string]map[string]string{}
		for step := range 300 {
			bucketSize := fmt.Sprint(random.IntN(3))
			resource := "db" + bucketSize
			partition := fmt.Sprint(resource, "_", random.IntN(4))
			if random.IntN(2) == 0 {
				want[partition] = entry(fmt.Sprint(step))
				require.NoError(t, l.set("/s/"+resource, partition, want[partition], inBuckets(bucketSize)))
			} else {
				delete(want, partition)
				l.remove("/s/"+resource, partition)
			}
			if random.IntN(4) > 0 {
				continue
			}
			for _, u := range l.take() {
				nodes.apply(t, u)
			}
			got := map[string]map[string]string{}
			for _, r := range nodes {
				maps.Copy(got, r.Maps)
			}
			require.Equal(t, want, got, "seed %d, step %d", seed, step)
			require.Equal(t, len(want) == 0, len(nodes) == 0, "seed %d: no empty record stays", seed)
		}
	}
}
