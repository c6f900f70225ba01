package admin_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	ic "github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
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

func TestADomainIsCompletedWithTheID(t *testing.T) {
	b, ctx := zoned(t), t.Context()
	require.NoError(t, b.AddInstance(ctx, "a_1", ic.Domain("zone=a,")))
	assert.Equal(t, "zone=a,host=a_1", b.config("a_1").Field("DOMAIN"))
	require.NoError(t, b.UpdateInstance(ctx, "a_1", ic.Field("DOMAIN", "zone=b")))
	assert.Equal(t, "zone=b,host=a_1", b.config("a_1").Field("DOMAIN"))
	assert.Zero(t, b.writes(func() { require.NoError(t, b.UpdateInstance(ctx, "a_1", ic.Domain("zone=b"))) }))

	require.NoError(t, b.DisableInstance(ctx, "a_1", ""))
	b.edit("CONFIGS/PARTICIPANT/a_1", func(r *helix.Record) { r.Simple["DOMAIN"] = "zone=c" })
	require.NoError(t, b.EnableInstance(ctx, "a_1"))
	assert.Equal(t, "zone=c,host=a_1", b.config("a_1").Field("DOMAIN"))

	for _, id := range []string{"b,1", "b=1", "b,c=1", " b"} {
		assert.ErrorContains(t, b.AddInstance(ctx, id, ic.Domain("zone=a")), "its id cannot stand there", id)
	}
	assert.NoError(t, b.AddInstance(ctx, "b,1", onHost("h1")))
}

func TestAnInstanceNeedsADomainWhereThereIsASignOfJava(t *testing.T) {
	for name, showJava := range map[string]func(bench){
		"one leads": func(b bench) { b.ledBy("1.4.3") },
		"one has led": func(b bench) {
			b.edit("CONTROLLER/HISTORY", func(r *helix.Record) {
				r.Lists["HISTORY"] = []string{"{VERSION=2.0.1, TIME=1}", "{VERSION=1.4.3-strand}"}
			})
		},
		"runs Java": func(b bench) {
			b.edit("LIVEINSTANCES/placed", func(r *helix.Record) {
				r.Simple["HELIX_VERSION"] = "1.3.2"
				r.Simple["SESSION_ID"] = "1"
			})
		},
	} {
		b, ctx := zoned(t), t.Context()
		refused := func(err error) {
			t.Helper()
			assert.ErrorIs(t, err, helix.ErrInvalid, name)
			assert.ErrorContains(t, err, name)
		}
		b.ledBy("1.4.3-strand")
		require.NoError(t, b.AddInstance(ctx, "early"), "its participant may yet bring a domain")
		require.NoError(t, b.AddInstance(ctx, "placed", onHost("h1")))

		showJava(b)
		refused(b.AddInstance(ctx, "late"))
		refused(b.UpdateInstance(ctx, "placed", ic.RemoveField("DOMAIN")))
		refused(b.UpdateInstance(ctx, "placed", ic.Field("DOMAIN", " ")))
		assert.ErrorIs(t, b.UpdateInstance(ctx, "placed", ic.Field("DOMAIN", "malformed")), helix.ErrInvalid)
		require.NoError(t, b.UpdateInstance(ctx, "early", ic.AddTags("ssd")))
		require.NoError(t, b.DisableInstance(ctx, "early", ""))
		refused(b.EnableInstance(ctx, "early"))
		require.NoError(t, b.UpdateInstance(ctx, "early", onHost("h2")))
		assert.NoError(t, b.EnableInstance(ctx, "early"))
	}
}

func TestATopologyMustSuitJavaWhereThereIsASignOfIt(t *testing.T) {
	b, ctx := created(t, "a", "b"), t.Context()
	b.ledBy("1.4.3")
	switchOn := func() error { return b.SetClusterField(ctx, "TOPOLOGY_AWARE_ENABLED", "true") }
	assert.ErrorContains(t, switchOn(), "no HELIX_ZONE_ID")
	require.NoError(t, b.SetClusterField(ctx, "TOPOLOGY", "/zone/rack/host"))
	require.NoError(t, b.SetClusterField(ctx, "FAULT_ZONE_TYPE", "zone"))
	assert.ErrorContains(t, switchOn(), "no valid DOMAIN")

	require.NoError(t, b.UpdateInstance(ctx, "a", ic.Domain("zone=a,rack=1")))
	require.NoError(t, b.UpdateInstance(ctx, "b", ic.Domain("zone=a,rack=2")))
	assert.ErrorContains(t, switchOn(), `need a DOMAIN with a "host" of their own`)
	b.ledBy("1.4.3-strand")
	require.NoError(t, switchOn())
	require.NoError(t, b.SetClusterField(ctx, "TOPOLOGY_AWARE_ENABLED", "false"))

	b.ledBy("1.4.3")
	require.NoError(t, b.UpdateInstance(ctx, "b", ic.Domain("zone=b")))
	require.NoError(t, switchOn())
	assert.ErrorContains(t, b.SetClusterField(ctx, "TOPOLOGY", "/rack/host"), `"zone" is no level`)
	assert.ErrorContains(t, b.SetClusterField(ctx, "TOPOLOGY", "/"), "names no level")
}

func TestAZoneIDCannotBeTakenFromJava(t *testing.T) {
	b, ctx := created(t), t.Context()
	b.ledBy("1.4.3")
	require.NoError(t, b.SetClusterField(ctx, "TOPOLOGY_AWARE_ENABLED", "true"))
	assert.ErrorContains(t, b.AddInstance(ctx, "a", ic.Domain("zone=a")), "no HELIX_ZONE_ID")
	require.NoError(t, b.AddInstance(ctx, "a", ic.Field("HELIX_ZONE_ID", "a")))
	assert.ErrorIs(t, b.UpdateInstance(ctx, "a", ic.RemoveField("HELIX_ZONE_ID")), helix.ErrInvalid)
}

func TestATwinWhoseOperationHelix13EndedCannotBeEnabled(t *testing.T) {
	b, ctx := zoned(t), t.Context()
	require.NoError(t, b.AddInstance(ctx, "old", onHost("h1")))
	require.NoError(t, b.AddInstance(ctx, "new", onHost("h1")))
	b.edit("CONFIGS/PARTICIPANT/new", func(r *helix.Record) { r.Simple["INSTANCE_OPERATION"] = "" })
	assert.ErrorContains(t, b.EnableInstance(ctx, "new"), "old has the same place")
	assert.ErrorContains(t, b.DisableInstance(ctx, "new", ""), "old has the same place")

	require.NoError(t, b.DropInstance(ctx, "old"))
	assert.NoError(t, b.EnableInstance(ctx, "new"))
}

func TestASwapWithAnUnknownInstanceIsNotCompleted(t *testing.T) {
	b := zoned(t)
	b.force("old", ic.Unknown)
	b.force("new", ic.SwapIn)
	assert.ErrorContains(t, b.CompleteSwap(t.Context(), "new"), "would inherit the operation UNKNOWN")
}

// It follows the order that the manual gives, with each kind of placement that a user makes.
func TestASwapWaitsUntilPlacementsNameTheNewInstance(t *testing.T) {
	cluster := helixtest.NewCluster(t, helixtest.WithSetup(
		admin.WithClusterField("TOPOLOGY_AWARE_ENABLED", "true"), admin.WithClusterField("TOPOLOGY", "/zone/host")))
	adm, ctx := cluster.Admin(), minute(t)
	for _, instance := range [][2]string{{"old", "h1"}, {"other", "h2"}, {"new", "h1"}} {
		require.NoError(t, adm.AddInstance(ctx, instance[0], onHost(instance[1])))
		join(t, cluster, instance[0], func(_ context.Context, step participant.Transition) error {
			assert.False(t, instance[0] == "new" && step.To == helix.Dropped, "the mirror lost %s", step.Partition)
			return nil
		})
	}
	name := map[string]func(ids ...string) error{
		"custom": func(ids ...string) error {
			states := map[string]string{}
			for _, id := range ids {
				states[id] = helix.Slave
			}
			return adm.UpdateResource(ctx, "custom", admin.WithPlacement("custom_0", states))
		},
		"pinned": func(ids ...string) error {
			return cluster.Helix().Store().Upsert(ctx, "CONFIGS/RESOURCE/pinned", func(config *helix.Record) error {
				config.Lists["pinned_0"] = ids
				return nil
			})
		},
		"semi": func(ids ...string) error {
			return adm.UpdateResource(ctx, "semi",
				admin.WithPreference("semi_0", ids...), admin.WithPreference("semi_1", "other"))
		},
	}
	require.NoError(t, name["pinned"]("old"))
	require.NoError(t, adm.AddResource(ctx, "pinned", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1)))
	require.NoError(t, adm.AddResource(ctx, "custom", "MasterSlave", helix.Customized))
	require.NoError(t, adm.AddResource(ctx, "semi", "MasterSlave", helix.SemiAuto))
	require.NoError(t, name["custom"]("old"))
	require.NoError(t, name["semi"]("old"))
	require.NoError(t, adm.SetOperation(ctx, "new", ic.SwapIn, ""))

	require.NoError(t, cluster.WaitConverged(ctx))
	require.NoError(t, adm.Pause(ctx, "swap"))
	for _, resource := range []string{"custom", "pinned", "semi"} {
		err := adm.CompleteSwap(ctx, "new")
		require.ErrorIs(t, err, admin.ErrInUse)
		require.ErrorContains(t, err, resource+`" names old and not new`)
		require.NoError(t, name[resource]("new"))
	}
	require.NoError(t, adm.CompleteSwap(ctx, "new"))
	require.NoError(t, adm.Resume(ctx))
	require.NoError(t, cluster.WaitConverged(ctx))
	states := map[string]string{"custom": helix.Slave, "pinned": helix.Master, "semi": helix.Master}
	for resource, state := range states {
		view, err := cluster.Helix().Store().Get(ctx, helix.Path("EXTERNALVIEW").Child(resource))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"new": state}, view.Maps[resource+"_0"], resource)
	}
}
