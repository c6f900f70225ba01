package inputs_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

func TestJavaNeedsFollowTheCluster(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	ctx := testenv.Context(t)
	l := spectator.New(env.Cluster).Listen(spectator.IdealStates(), spectator.LiveInstances(),
		spectator.ResourceConfigs(), spectator.InstanceConfigs(), spectator.ClusterConfig())
	defer l.Close()
	require.NoError(t, l.Start(ctx))

	type fields = map[string]string
	write := func(dir, id string, simple fields) {
		r := helix.NewRecord(id)
		r.Simple = simple
		env.Write(dir, r)
	}
	var needs inputs.JavaNeeds
	var before []inputs.JavaNeed
	expect := func(reasons ...string) {
		t.Helper()
		snap, err := l.Sync(ctx)
		require.NoError(t, err)
		changed := needs.Update(snap)
		var got []string
		for _, need := range needs.All() {
			got = append(got, need.Reason)
		}
		require.Equal(t, reasons, got)
		require.Equal(t, len(reasons) > 0, needs.Any())
		require.Equal(t, !slices.Equal(before, needs.All()), changed)
		require.Equal(t, inputs.NeedsJava(snap), needs.All(), "a fresh look agrees")
		before = needs.All()
	}
	expect()

	write("CONFIGS/RESOURCE", "flow", fields{"Dag": ""})
	write("CONFIGS/RESOURCE", "flow_job", fields{"WorkflowID": "flow"})
	write("CONFIGS/RESOURCE", "db", fields{"MIN_ACTIVE_REPLICAS": "1"})
	expect("flow is a workflow or job of the Task framework", "flow_job is a workflow or job of the Task framework")
	env.Delete("/demo/CONFIGS/RESOURCE/flow")
	env.Delete("/demo/CONFIGS/RESOURCE/flow_job")
	expect()

	write("IDEALSTATES", "db", fields{"REBALANCE_MODE": "USER_DEFINED", "REBALANCER_CLASS_NAME": "Mine"})
	expect(`db: it needs the Java rebalancer "Mine"`)
	const crush = "org.apache.helix.controller.rebalancer.strategy.CrushEdRebalanceStrategy"
	write("IDEALSTATES", "db", fields{"REBALANCE_MODE": "FULL_AUTO", "REBALANCE_STRATEGY": crush})
	write("CONFIGS/PARTICIPANT", "a", fields{})
	expect()
	write("CONFIGS/PARTICIPANT", "b", fields{"INSTANCE_WEIGHT": "5"})
	expect()
	const waged = "org.apache.helix.controller.rebalancer.waged.WagedRebalancer"
	write("IDEALSTATES", "db", fields{"REBALANCE_MODE": "FULL_AUTO", "REBALANCER_CLASS_NAME": waged})
	expect()
	env.Delete("/demo/IDEALSTATES/db")
	expect()

	write("CONFIGS/CLUSTER", "demo", fields{"IdealStateRule!small": "REPLICAS=1"})
	expect("the cluster config sets IdealStateRule!small")
	write("CONFIGS/CLUSTER", "demo", fields{})
	expect()

	write("LIVEINSTANCES", "Controller_java_9000", fields{"HELIX_VERSION": "1.3.2", "SESSION_ID": "1"})
	write("LIVEINSTANCES", "Controller_go_9000", fields{"HELIX_VERSION": "1.4.3-strand", "SESSION_ID": "2"})
	write("LIVEINSTANCES", "Server_java_8098", fields{"HELIX_VERSION": "1.3.2", "SESSION_ID": "3"})
	expect()
	write("IDEALSTATES", "leadControllerResource", fields{"REBALANCE_MODE": "FULL_AUTO"})
	expect("Pinot's controller Controller_java_9000 may submit a task at any time")
	env.Delete("/demo/LIVEINSTANCES/Controller_java_9000")
	expect()
}
