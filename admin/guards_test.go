package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	ic "github.com/strand/strand/instanceconfig"
)

func onHost(host string) ic.Edit { return ic.Domain("zone=a,host=" + host) }

func zoned(t *testing.T) bench {
	b := created(t)
	require.NoError(t, b.SetClusterField(t.Context(), "TOPOLOGY", "/zone/host"))
	require.NoError(t, b.SetClusterField(t.Context(), "TOPOLOGY_AWARE_ENABLED", "true"))
	return b
}

func (b bench) config(id string) *ic.Config {
	return ic.Parse(b.record(helix.Path("CONFIGS/PARTICIPANT").Child(id)))
}

// force writes an instance on host h1 with no check.
func (b bench) force(id string, op ic.Operation) {
	b.edit(helix.Path("CONFIGS/PARTICIPANT").Child(id), func(r *helix.Record) {
		require.NoError(b.t, ic.Apply(r, onHost("h1"), ic.SetOperation(op, ic.ByAdmin, "")))
	})
}

func (b bench) ledBy(version string) {
	b.edit("CONTROLLER/LEADER", func(r *helix.Record) { r.Simple["HELIX_VERSION"] = version })
}

func TestChangesOfOperation(t *testing.T) {
	type ops = []ic.Operation
	all := ops{ic.Enable, ic.Disable, ic.Evacuate, ic.SwapIn, ic.Unknown}
	working := ops{ic.Enable, ic.Disable, ic.Evacuate, ic.Unknown}
	b := zoned(t)
	for _, c := range []struct {
		from, twin ic.Operation
		allowed    ops
	}{
		{ic.Enable, ic.SwapIn, working},
		{ic.Disable, ic.Unknown, working},
		{ic.Evacuate, ic.Unknown, working},
		{ic.Evacuate, ic.Enable, ops{ic.Evacuate, ic.Unknown}},
		{ic.Evacuate, ic.Evacuate, ops{ic.Evacuate, ic.Unknown}},
		{ic.SwapIn, ic.Enable, ops{ic.SwapIn, ic.Unknown}},
		{ic.Unknown, ic.Enable, ops{ic.SwapIn, ic.Unknown}},
		{ic.Unknown, ic.Disable, ops{ic.SwapIn, ic.Unknown}},
		{ic.Unknown, ic.SwapIn, ops{ic.Unknown}},
		{ic.Unknown, ic.Evacuate, ops{ic.Enable, ic.Disable, ic.Unknown}},
		{ic.Unknown, ic.Unknown, ops{ic.Enable, ic.Disable, ic.Unknown}},
	} {
		var allowed ops
		b.force("twin", c.twin)
		for _, to := range all {
			b.force("a", c.from)
			err := b.UpdateInstance(t.Context(), "a", ic.SetOperation(to, ic.ByAdmin, ""))
			if err == nil {
				allowed = append(allowed, b.config("a").Operation())
				continue
			}
			assert.ErrorIs(t, err, helix.ErrInvalid)
			assert.Equal(t, c.from, b.config("a").Operation())
		}
		assert.Equal(t, c.allowed, allowed, "from %s, with a twin in %s", c.from, c.twin)
	}
}

func TestNoWayMakesTwoWorkingTwins(t *testing.T) {
	b, ctx := zoned(t), t.Context()
	require.NoError(t, b.AddInstance(ctx, "old", onHost("h1")))
	require.NoError(t, b.AddInstance(ctx, "other", onHost("h2")))
	assert.ErrorIs(t, b.UpdateInstance(ctx, "other", onHost("h1")), helix.ErrInvalid)
	assert.ErrorIs(t, b.SetClusterField(ctx, "TOPOLOGY", "/zone"), helix.ErrInvalid)

	require.NoError(t, b.AddInstance(ctx, "new", onHost("h1")))
	assert.Equal(t, ic.Unknown, b.config("new").Operation())
	assert.ErrorIs(t, b.AddInstance(ctx, "third", onHost("h1")), helix.ErrInvalid)
	assert.ErrorContains(t, b.EnableInstance(ctx, "new"), "old has the same place")
	assert.ErrorIs(t, b.DisableInstance(ctx, "new", ""), helix.ErrInvalid)
	assert.ErrorIs(t, b.UpdateInstance(ctx, "new", ic.RemoveField("INSTANCE_OPERATION")), helix.ErrInvalid)

	require.NoError(t, b.SetOperation(ctx, "old", ic.Evacuate, ""))
	require.NoError(t, b.EnableInstance(ctx, "new"))
	assert.ErrorIs(t, b.EnableInstance(ctx, "old"), helix.ErrInvalid)
	assert.ErrorIs(t, b.UpdateInstance(ctx, "old", ic.Field("HELIX_ENABLED", "false")), helix.ErrInvalid)
}

func TestAHostThatOnlyHelix13EmptiedIsStillAWorkingTwin(t *testing.T) {
	b, ctx := zoned(t), t.Context()
	b.ledBy("1.4.3")
	require.NoError(t, b.AddInstance(ctx, "other", onHost("h2")))
	require.NoError(t, b.AddInstance(ctx, "old", onHost("h1"), ic.Field("INSTANCE_OPERATION", "EVACUATE")))
	assert.ErrorIs(t, b.UpdateInstance(ctx, "old", onHost("h2")), helix.ErrInvalid)
	require.NoError(t, b.AddInstance(ctx, "new", onHost("h1")))
	assert.Equal(t, ic.Unknown, b.config("new").Operation())

	require.NoError(t, b.SetOperation(ctx, "old", ic.Evacuate, ""))
	assert.NoError(t, b.EnableInstance(ctx, "new"))
}

func TestWhatHelix13WouldPassOverIsRefused(t *testing.T) {
	b, ctx := zoned(t), t.Context()
	require.NoError(t, b.AddInstance(ctx, "old", onHost("h1")))
	refused := func(err error) {
		t.Helper()
		assert.ErrorIs(t, err, helix.ErrInvalid)
		assert.ErrorContains(t, err, "runs 1.3.2")
	}
	b.ledBy("1.3.2")
	refused(b.SetOperation(ctx, "old", ic.Unknown, ""))
	refused(b.UpdateInstance(ctx, "old", ic.DisablePartitions("ALL_RESOURCES", "all")))
	require.NoError(t, b.SetOperation(ctx, "old", ic.Evacuate, ""))
	refused(b.AddInstance(ctx, "new", onHost("h1")))

	b.edit("CONTROLLER/HISTORY", func(r *helix.Record) {
		r.Lists["HISTORY"] = []string{"{VERSION=1.4.3, TIME=1}", "{VERSION=1.3.2, TIME=2}", "{VERSION=1.4.3-strand}"}
	})
	b.server.Delete("/demo/CONTROLLER/LEADER")
	refused(b.AddInstance(ctx, "new", onHost("h1")))

	b.ledBy("1.4.3-strand")
	b.edit("LIVEINSTANCES/old", func(r *helix.Record) { r.Simple["HELIX_VERSION"] = "1.3.2" })
	refused(b.AddInstance(ctx, "new", onHost("h1")))
	b.server.Delete("/demo/LIVEINSTANCES/old")
	assert.NoError(t, b.AddInstance(ctx, "new", onHost("h1")), "nothing runs Helix 1.3 any more")
}

func TestCompleteSwap(t *testing.T) {
	b, ctx := zoned(t), t.Context()
	reports := func(id, state string) {
		b.edit(helix.Path("LIVEINSTANCES").Child(id), func(r *helix.Record) { r.Simple["SESSION_ID"] = "1f" })
		b.edit(helix.Path("INSTANCES").Child(id, "CURRENTSTATES", "1f", "db"), func(r *helix.Record) {
			r.Simple["STATE_MODEL_DEF"] = "MasterSlave"
			r.SetEntry("db_0", "CURRENT_STATE", state)
		})
	}
	require.NoError(t, b.AddInstance(ctx, "old_1", onHost("h1"), ic.AddTags("ssd"), ic.DisablePartitions("db", "db_7")))
	assert.ErrorIs(t, b.CompleteSwap(ctx, "old_1"), helix.ErrInvalid)
	require.NoError(t, b.AddInstance(ctx, "new_2", onHost("h1"), ic.AddTags("spare")))
	assert.ErrorIs(t, b.CompleteSwap(ctx, "old_1"), helix.ErrInvalid)

	require.NoError(t, b.SetOperation(ctx, "new_2", ic.SwapIn, ""))
	reports("old_1", helix.Master)
	assert.ErrorContains(t, b.CompleteSwap(ctx, "old_1"), "new_2 is not live")
	reports("new_2", helix.Offline)
	assert.ErrorIs(t, b.CompleteSwap(ctx, "new_2"), admin.ErrInUse)
	reports("new_2", helix.Slave)
	require.NoError(t, b.CompleteSwap(ctx, "new_2"))

	heir := b.config("new_2")
	assert.Equal(t, ic.Unknown, b.config("old_1").Operation())
	assert.Equal(t, ic.Enable, heir.Operation())
	assert.Empty(t, heir.Field("INSTANCE_OPERATION"))
	assert.Equal(t, []string{"ssd"}, heir.Tags())
	assert.Equal(t, "2", heir.Port())
	assert.True(t, heir.PartitionDisabled("db", "db_7"))
}
