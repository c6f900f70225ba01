package inputs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/spectator"
)

func TestARelayIsExpectedThoughItsCarrierGoesBeforeTheFirstPass(t *testing.T) {
	zk := helixtest.NewServer(t)
	require.NoError(t, zk.Load(recorded.Open("empty-cluster")))
	const carrier = "/demo/INSTANCES/a/MESSAGES/demotion"
	zk.Put("/demo/LIVEINSTANCES/a", []byte(`{"id":"a","simpleFields":{"SESSION_ID":"a1"}}`))
	zk.Put("/demo/LIVEINSTANCES/b", []byte(`{"id":"b","simpleFields":{"SESSION_ID":"b1"}}`))
	zk.Put(carrier, []byte(`{"id":"demotion","listFields":{"RELAY_PARTICIPANTS":["b"]},"mapFields":{"b":{
		"MSG_ID":"promotion","TGT_SESSION_ID":"b1","RESOURCE_NAME":"db","PARTITION_NAME":"db_0",
		"FROM_STATE":"SLAVE","TO_STATE":"MASTER","EXPIRY_PERIOD":"9223372036854"}}}`))
	client, err := helix.NewClient(zk.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	read := func() *spectator.Snapshot {
		snap, err := spectator.New(client.Cluster("demo")).Read(t.Context(), spectator.Messages())
		require.NoError(t, err)
		return snap
	}

	queues := inputs.NewQueues()
	queues.ExpectRelays(read())
	zk.Delete(carrier)
	snap := read()
	queues.Update(snap, "a", "a1")
	queues.Update(snap, "b", "b1")
	now := time.Now()
	queues.FollowRelays(snap, now)
	pending := queues.Pending("db")
	require.Len(t, pending, 1)
	require.Equal(t, "b", pending[0].Instance)
	require.Equal(t, now.Add(time.Minute), pending[0].Lapses, "an absurd expiry period is cut short")

	require.Contains(t, queues.FollowRelays(snap, pending[0].Lapses), "db")
	require.Empty(t, queues.Pending("db"))
}
