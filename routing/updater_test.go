package routing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/spectator"
)

// The spectator drops a resource's records between the loop's look at the snapshot and its
// asking for them. A build from that snapshot would be followed by one that finds nothing.
func TestNothingIsBuiltFromRecordsThatAreOnTheirWayOut(t *testing.T) {
	zk := helixtest.NewServer(t)
	for _, path := range core.RequiredNodes("east") {
		zk.Put("/east/"+path, nil)
	}
	zk.Put("/east/IDEALSTATES/db", []byte(`{"id":"db"}`))
	client, err := helix.NewClient(zk.Addr())
	require.NoError(t, err)
	defer client.Close()
	s := spectator.New(client.Cluster("east"))
	r, err := New(s)
	require.NoError(t, err)
	listener := s.Listen(routerTopic())
	u := newUpdater(r, listener)
	defer u.close()
	first, err := u.first(t.Context(), r.state.Load())
	require.NoError(t, err)

	db := resourceKey("db")
	other := s.Listen(newWatched(db, r.settings).topic)
	require.NoError(t, other.Start(t.Context()))
	seen := listener.Snapshot()
	require.NoError(t, other.Close())
	_, err = listener.Sync(t.Context())
	require.NoError(t, err)

	asked := u.next(first, seen, demands{wanted: map[key]bool{db: true}}, nil, time.Now())
	require.False(t, u.schedule.busy(db))

	loaded, err := listener.Sync(t.Context())
	require.NoError(t, err)
	u.next(asked, loaded, demands{}, nil, time.Now())
	require.True(t, u.schedule.busy(db))
}
