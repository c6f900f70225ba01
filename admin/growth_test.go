package admin_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// noise returns a text that does not compress.
func noise(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}

// withSmallRecords returns an admin of the same cluster whose records have at most 8,000 bytes.
func (b bench) withSmallRecords() *admin.Admin {
	client, err := helix.NewClient(b.server.Addr(), helix.WithMaxRecordSize(8000))
	require.NoError(b.t, err)
	b.t.Cleanup(func() { require.NoError(b.t, client.Close()) })
	return admin.New(client.Cluster("demo"))
}

func TestLongReasonsDoNotFillTheHistory(t *testing.T) {
	small := created(t).withSmallRecords()
	for range 5 {
		require.NoError(t, small.EnterMaintenance(t.Context(), noise(7000)))
		require.NoError(t, small.ExitMaintenance(t.Context()))
	}
}

func TestRecordThatIsTooLargeIsRefusedWholeAndCanBeDeleted(t *testing.T) {
	b := created(t, "a")
	small := b.withSmallRecords()
	ctx := t.Context()
	long := noise(20_000)
	note := admin.WithResourceField("note", long)
	disable := instanceconfig.DisablePartitions("db", long)
	assert.Zero(t, b.writes(func() {
		assert.ErrorIs(t, small.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto, note), helix.ErrTooLarge)
		assert.ErrorIs(t, small.SetHold(ctx, "join", 1, long), helix.ErrTooLarge)
		assert.ErrorIs(t, small.Pause(ctx, long), helix.ErrTooLarge)
		assert.ErrorIs(t, small.UpdateInstance(ctx, "a", disable), helix.ErrTooLarge)
	}))

	require.NoError(t, b.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto, note))
	require.NoError(t, b.SetHold(ctx, "join", 1, long))
	require.NoError(t, b.Pause(ctx, long))
	require.NoError(t, b.UpdateInstance(ctx, "a", disable))
	assert.NoError(t, small.Resume(ctx))
	assert.NoError(t, small.DropResource(ctx, "db"))
	assert.NoError(t, small.ReleaseHold(ctx, "join"))
	assert.NoError(t, small.UpdateInstance(ctx, "a", instanceconfig.EnablePartitions("db", long)))
}

func TestResetLeavesAQueueShortEnoughToList(t *testing.T) {
	b := created(t, "a")
	live := helix.NewRecord("a")
	live.Simple["SESSION_ID"] = "1"
	states := helix.NewRecord("db")
	states.Simple["STATE_MODEL_DEF"] = "OnlineOffline"
	for i := range 5 {
		states.SetEntry(fmt.Sprint("db_", i), "CURRENT_STATE", helix.Error)
	}
	records := map[string]*helix.Record{"LIVEINSTANCES/a": live, "INSTANCES/a/CURRENTSTATES/1/db": states}
	for path, record := range records {
		data, err := json.Marshal(record)
		require.NoError(t, err)
		b.server.Put("/demo/"+path, data)
	}
	const queue = "/demo/INSTANCES/a/MESSAGES"
	for i := range 9998 {
		b.server.Put(fmt.Sprint(queue, "/", i), nil)
	}

	sent, err := b.Reset(t.Context(), "db", "")
	assert.ErrorIs(t, err, helix.ErrTooLarge)
	assert.ErrorContains(t, err, "sent 2 of 5")
	assert.Len(t, sent, 2)
	assert.Len(t, b.server.Children(queue), 10_000)
}
