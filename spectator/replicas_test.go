package spectator_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

func read(t *testing.T, env *testenv.Env, topics ...spectator.Topic) *spectator.Snapshot {
	t.Helper()
	snap, err := spectator.New(env.Cluster).Read(testenv.Context(t), topics...)
	require.NoError(t, err)
	return snap
}

// dump returns each instance's state by "resource/partition".
func dump(table spectator.ReplicaTable) map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, resource := range table.Resources() {
		for partition := range table.Partitions(resource) {
			all[resource+"/"+partition] = maps.Collect(table.Replicas(resource, partition))
		}
	}
	return all
}

func TestEveryRecordedTreeIsRead(t *testing.T) {
	for _, tree := range recorded.Names() {
		snap := read(t, testenv.New(t, tree),
			spectator.InstanceConfigs(), spectator.IdealStates(), spectator.ExternalViews(),
			spectator.StateModels(), spectator.ClusterConfig(), spectator.ResourceConfigs(),
			spectator.CurrentStates(), spectator.TaskStates(), spectator.Messages(), spectator.Controller())
		require.False(t, snap.Stale())
		require.Empty(t, snap.Replicas(spectator.FromExternalViews()).Errors(), tree)
		require.Empty(t, snap.Replicas(spectator.FromCurrentStates()).Errors(), tree)
		require.Empty(t, maps.Collect(snap.IdealStates().Errors()), tree)
		require.Len(t, maps.Collect(snap.StateModels().All()), 7, tree)
		for instance := range snap.LiveInstances().All() {
			require.Empty(t, maps.Collect(snap.Messages(instance).Errors()), tree)
		}
		_, err := snap.ClusterConfig()
		require.NoError(t, err, tree)
	}
}

func TestCurrentStatesGiveWhatJavaPutInTheExternalViews(t *testing.T) {
	for _, tree := range []string{
		"master-slave-semi-auto", "online-offline-customized", "bucketized", "compressed", "error-replica",
	} {
		views, states := spectator.FromExternalViews(), spectator.FromCurrentStates()
		env := testenv.New(t, tree)
		snap := read(t, env, spectator.Replicas(views), spectator.Replicas(states), spectator.Controller())
		require.NotEmpty(t, dump(snap.Replicas(views)), tree)
		require.Equal(t, dump(snap.Replicas(views)), dump(snap.Replicas(states)), tree)
		leader, err := snap.Leader()
		require.NoError(t, err)
		require.Equal(t, "controller-1", leader.ID())
	}
}

func TestStateBelongsToOneSession(t *testing.T) {
	env, source := testenv.New(t, "session-1-before"), spectator.FromCurrentStates()
	l := listen(t, spectator.New(env.Cluster), spectator.Replicas(source))
	resource := l.Snapshot().Reported()[0]
	holders := func(snap *spectator.Snapshot) []string {
		return slices.Sorted(maps.Keys(maps.Collect(snap.Holders(resource))))
	}
	require.Equal(t, []string{"server-1_12000", "server-2_12000"}, holders(l.Snapshot()))

	env.Delete("/demo/LIVEINSTANCES/server-1_12000")
	live := helix.NewRecord("server-1_12000")
	live.Simple["SESSION_ID"] = "abc"
	env.Write("LIVEINSTANCES", live)
	snap, err := l.Sync(testenv.Context(t))
	require.NoError(t, err)
	require.Equal(t, []string{"server-2_12000"}, holders(snap))

	state := helix.NewRecord(resource)
	state.SetEntry("new", "CURRENT_STATE", helix.Slave)
	env.Write("INSTANCES/server-1_12000/CURRENTSTATES/abc", state)
	await(t, l, func(snap *spectator.Snapshot) bool {
		slaves := slices.Collect(snap.Replicas(source).Instances(resource, "new", helix.Slave))
		return slices.Equal([]string{"server-1_12000"}, slaves)
	})
}

func TestBucketsAreMergedAndFollowed(t *testing.T) {
	env := testenv.New(t, "bucketized")
	l := listen(t, spectator.New(env.Cluster), spectator.ExternalViews(), spectator.IdealStates("cache"))
	before := l.Snapshot()
	ideal, err := before.IdealStates().Get("cache")
	require.NoError(t, err)
	require.Equal(t, []string{"cache_0", "cache_1", "cache_2", "cache_3", "cache_4"}, ideal.Partitions())

	bucket := helix.NewRecord("cache_p6-p7")
	bucket.SetEntry("cache_6", "server-1_12000", helix.Online)
	env.Write("EXTERNALVIEW/cache", bucket)
	after := await(t, l, func(snap *spectator.Snapshot) bool {
		view, _ := snap.ExternalViews().Get("cache")
		return view.Len() == 6
	})
	require.Equal(t, []helix.Path{"EXTERNALVIEW/cache"}, slices.Collect(after.Changes(before)))
	require.Equal(t, []string{"cache"}, slices.Collect(after.ExternalViews().Changes(before.ExternalViews())))
}

func TestCustomizedStatesAndViews(t *testing.T) {
	env := testenv.New(t, "customized-state")
	stateType := env.Children("/demo/CUSTOMIZEDVIEW")[0]
	source := spectator.FromCustomizedViews(stateType)
	snap := read(t, env, spectator.Replicas(source), spectator.CustomizedStates(stateType))

	reported := map[string]map[string]string{}
	for instance := range snap.LiveInstances().All() {
		for resource, states := range snap.CustomizedStates(instance, stateType).All() {
			for partition, state := range states.All() {
				if reported[resource+"/"+partition] == nil {
					reported[resource+"/"+partition] = map[string]string{}
				}
				reported[resource+"/"+partition][instance] = state
			}
		}
	}
	require.NotEmpty(t, reported)
	require.Equal(t, reported, dump(snap.Replicas(source)))
}

func TestOnlyRoutableInstancesAreListed(t *testing.T) {
	env := testenv.New(t, "instance-configs")
	view := helix.NewRecord("db")
	instances := []string{"server-3_12000", "server-4_12000", "server-5_12000", "server-6_12000", "unconfigured"}
	for _, instance := range instances {
		view.SetEntry("p", instance, helix.Online)
	}
	view.SetEntry("hidden", "server-5_12000", helix.Online)
	env.Write("TARGETEXTERNALVIEW", view)
	source := spectator.FromTargetViews()
	snap := read(t, env, spectator.Replicas(source))

	routable := map[string]string{"server-3_12000": helix.Online, "server-4_12000": helix.Online}
	require.Equal(t, map[string]map[string]string{"db/p": routable}, dump(snap.Replicas(source)))
	require.Equal(t, []error{helix.ErrNotReady}, snap.Replicas(spectator.FromExternalViews()).Errors())
	found := 0
	require.Zero(t, testing.AllocsPerRun(10, func() {
		for range snap.Replicas(source).Instances("db", "p", helix.Online) {
			found++
		}
	}))
	require.Equal(t, 2*11, found)
}
