package admin_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
)

func (b bench) addFullAuto(name string, replicas int, opts ...admin.ResourceOption) error {
	opts = append(opts, admin.WithPartitions(2), admin.WithReplicas(replicas))
	return b.AddResource(b.t.Context(), name, "MasterSlave", helix.FullAuto, opts...)
}

func TestADelayBringsTheMinimumThatMakesItAct(t *testing.T) {
	b := created(t)
	minimum := func(resource string) string { return b.ideal(resource).Field("MIN_ACTIVE_REPLICAS") }
	require.NoError(t, b.addFullAuto("own", 5, admin.WithRebalanceDelay(time.Minute)))
	assert.Equal(t, "3", minimum("own"))

	require.NoError(t, b.addFullAuto("pair", 2))
	require.NoError(t, b.addFullAuto("lone", 1))
	require.NoError(t, b.addFullAuto("chosen", 3, admin.WithMinActiveReplicas(3)))
	require.NoError(t, b.addFullAuto("exempt", 3, admin.WithRebalanceDelay(0)))
	assert.Empty(t, minimum("pair"))
	require.NoError(t, b.SetClusterField(t.Context(), "DELAY_REBALANCE_TIME", "10m"))
	require.NoError(t, b.addFullAuto("later", 3))
	for resource, want := range map[string]string{"pair": "1", "lone": "", "chosen": "3", "exempt": "", "later": "2"} {
		assert.Equal(t, want, minimum(resource), resource)
	}
}

func TestADelayWithNoMinimumKeepsACrashedInstancesPlace(t *testing.T) {
	cluster, ctx := helixtest.NewCluster(t), minute(t)
	b := bench{cluster.Admin(), t, cluster.Server()}
	crashing := join(t, cluster, "a_1", nil)
	join(t, cluster, "b_1", nil)
	join(t, cluster, "c_1", nil)
	require.NoError(t, b.AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(3), admin.WithReplicas(2), admin.WithRebalanceDelay(time.Hour)))
	require.NoError(t, b.WaitConverged(ctx))

	require.NoError(t, crashing.Close())
	require.NoError(t, b.WaitConverged(ctx))
	replicas := 0
	for _, states := range b.record("EXTERNALVIEW/db").Maps {
		replicas += len(states)
	}
	require.Equal(t, 4, replicas, "the two of a_1 are not replaced")
}

func TestWhereInstancesJoinByThemselvesOnlyASlipIsRefused(t *testing.T) {
	b, ctx := created(t), t.Context()
	require.NoError(t, b.SetClusterField(ctx, "allowParticipantAutoJoin", "yes"))
	require.NoError(t, b.AddInstance(ctx, "a_7001", instanceconfig.AddTags("ssd")))
	prefer := func(name, instance string) error {
		return b.AddResource(ctx, name, "MasterSlave", helix.SemiAuto, admin.WithPreference("p", instance))
	}
	assert.NoError(t, prefer("coming", "b_7001"))
	assert.ErrorContains(t, prefer("slip", "a_701"), "did you mean a_7001?")
	assert.NoError(t, b.addFullAuto("cold", 1, admin.WithGroupTag("hdd")))
	assert.ErrorContains(t, b.addFullAuto("hot", 1, admin.WithGroupTag("SSD")), "did you mean ssd?")
}

func TestAStoredFaultBlocksNoOtherChange(t *testing.T) {
	b, ctx := created(t, "a_1", "b_1"), t.Context()
	require.NoError(t, b.AddResource(ctx, "db", "MasterSlave", helix.SemiAuto, admin.WithPreference("db_0", "a_1")))
	b.edit("IDEALSTATES/db", func(r *helix.Record) {
		r.Lists["db_0"] = []string{"gone_1"}
		r.Simple["MIN_ACTIVE_REPLICAS"] = "9"
		r.Simple["INSTANCE_GROUP_TAG"] = "nobodys"
		r.Simple["REBALANCE_DELAY"] = "soon"
	})
	b.edit("CONFIGS/CLUSTER/demo", func(r *helix.Record) {
		r.Simple["TOPOLOGY"] = "/zone/host"
		r.Simple["FAULT_ZONE_TYPE"] = "zoen"
	})
	b.server.Put("/demo/CONFIGS/RESOURCE/db", []byte("{"))
	assert.NoError(t, b.UpdateResource(ctx, "db", admin.WithResourceField("owner", "sales")))
	assert.NoError(t, b.SetClusterField(ctx, "owner", "sales"))
	assert.NoError(t, b.SetClusterField(ctx, "FAULT_ZONE_TYPE", "zone"))
}

func TestANewClustersValuesAreChecked(t *testing.T) {
	definition := helix.LeaderStandby().Record()
	definition.Maps["LEADER.meta"]["count"] = "1 "
	leaderless, err := helix.ParseStateModel(definition)
	require.NoError(t, err)

	b, ctx := connect(t, helixtest.NewServer(t), ""), t.Context()
	for _, bad := range []admin.ClusterOption{
		admin.WithStateModels(leaderless),
		admin.WithClusterField("DELAY_REBALANCE_TIME", "soon"),
		admin.WithClusterField("FAULT_ZONE_TYPE", "zoen"),
		admin.WithClusterField("TIMEOUT", "OFFLINE.SLAV=1m"),
	} {
		assert.ErrorIs(t, b.CreateCluster(ctx, bad), helix.ErrInvalid)
	}
	require.NoError(t, b.CreateCluster(ctx, admin.WithStateModels(pinot.SegmentModel(), pinot.BrokerModel()),
		admin.WithClusterField("timeout", "offline-consuming=1m")))
	assert.Equal(t, map[string]string{"OFFLINE.CONSUMING": "60000"}, b.record("CONFIGS/CLUSTER/demo").Maps["TIMEOUT"])
}

func TestATopologyMayNotLeaveAnInstanceInNoZone(t *testing.T) {
	b, ctx := created(t, "idle_1"), t.Context()
	require.NoError(t, b.AddInstance(ctx, "a_1", instanceconfig.Domain("zone=east,host=a")))
	require.NoError(t, b.SetClusterField(ctx, "TOPOLOGY", "/zoen/host"))
	require.NoError(t, b.SetClusterField(ctx, "FAULT_ZONE_TYPE", "zoen"))
	b.refuses(helix.ErrInvalid, `of instance a_1 lacks the level zoen`, func(a *admin.Admin) error {
		return a.SetClusterField(ctx, "TOPOLOGY_AWARE_ENABLED", "yes")
	})

	b.edit("CONFIGS/CLUSTER/demo", func(r *helix.Record) { r.Simple["TOPOLOGY_AWARE_ENABLED"] = "true" })
	assert.NoError(t, b.SetClusterField(ctx, "TOPOLOGY", "/region/zoen/host"), "the fault was there before")
}
