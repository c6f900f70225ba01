//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/spectator"
)

// bothViews is one cluster that Java made, as each side sees it.
type bothViews struct {
	java java.Cluster
	ours *helix.Cluster
}

func newBothViews(t *testing.T) (context.Context, bothViews) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	zookeeper := java.NewZooKeeper(t)
	client, err := helix.NewClient(zookeeper.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	c := bothViews{java.NewPeer(t, zookeeper.Addr()).Cluster("both"), client.Cluster("both")}
	require.NoError(t, c.java.Create(ctx))
	return ctx, c
}

func asJavaTable(replicas spectator.ReplicaTable) java.Table {
	table := java.Table{}
	for _, resource := range replicas.Resources() {
		table[resource] = map[string]map[string][]string{}
		for partition := range replicas.Partitions(resource) {
			byState := map[string][]string{}
			for instance, state := range replicas.Replicas(resource, partition) {
				byState[state] = append(byState[state], instance)
			}
			table[resource][partition] = byState
		}
	}
	return table
}

func TestRoutingTablesEqualJavas(t *testing.T) {
	ctx, c := newBothViews(t)
	require.NoError(t, c.java.SetConfig(ctx, map[string]string{"TARGET_EXTERNALVIEW_ENABLED": "true"}))
	require.NoError(t, c.java.AggregateCustomizedStates(ctx, "lag"))
	var nodes []java.Participant
	for i := range 4 {
		require.NoError(t, c.java.AddInstance(ctx, fmt.Sprint("node_", i)))
		node, err := c.java.StartParticipant(ctx, fmt.Sprint("node_", i))
		require.NoError(t, err)
		lag := fmt.Sprint("BEHIND_", i)
		require.NoError(t, node.SetCustomizedState(ctx, "lag", "MasterSlave", "MasterSlave_0", lag))
		nodes = append(nodes, node)
	}
	require.NoError(t, nodes[0].AddFault(ctx, java.Fault{Partition: "MasterSlave_1", Fail: true}))
	for _, model := range []string{"MasterSlave", "OnlineOffline"} {
		resource := java.Resource{Name: model, Model: model, Mode: "SEMI_AUTO", Partitions: 6}
		require.NoError(t, c.java.AddResource(ctx, resource))
		require.NoError(t, c.java.Rebalance(ctx, model, 4))
	}
	_, err := c.java.StartController(ctx, "controller")
	require.NoError(t, err)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for _, view := range []helix.Path{"TARGETEXTERNALVIEW/MasterSlave", "CUSTOMIZEDVIEW/lag/MasterSlave"} {
			_, err := c.ours.Store().Get(ctx, view)
			require.NoError(t, err)
		}
	}, time.Minute, 50*time.Millisecond)

	type pair struct {
		source spectator.Source
		java   java.Source
	}
	pairs := map[string]pair{
		"external":   {spectator.FromExternalViews(), java.ExternalViews},
		"target":     {spectator.FromTargetViews(), java.TargetExternalViews},
		"customized": {spectator.FromCustomizedViews("lag"), java.CustomizedViews("lag")},
		"current":    {spectator.FromCurrentStates(), java.CurrentStates},
	}
	l, providers := spectator.New(c.ours).Listen(), map[string]java.Spectator{}
	for name, p := range pairs {
		l.Add(spectator.Replicas(p.source))
		providers[name], err = c.java.StartSpectator(ctx, p.java)
		require.NoError(t, err)
	}
	require.NoError(t, l.Start(ctx))
	defer l.Close()

	// Each step waits for a state that only it brings about, so that two tables
	// cannot pass by both being old.
	agreeOnce := func(resource, partition, instance, state string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			view, _ := l.Snapshot().ExternalViews().Get(resource)
			require.Equal(t, state, view.Replicas(partition).State(instance))
			for name, p := range pairs {
				theirs, err := providers[name].Table(ctx)
				require.NoError(t, err)
				require.NotEmpty(t, theirs, name)
				require.Equal(t, theirs, asJavaTable(l.Snapshot().Replicas(p.source)), name)
			}
		}, time.Minute, 100*time.Millisecond)
	}
	agreeOnce("MasterSlave", "MasterSlave_1", "node_0", helix.Error)
	agreeOnce("OnlineOffline", "OnlineOffline_0", "node_1", helix.Online)
	require.NoError(t, c.java.EnableInstance(ctx, "node_1", false))
	agreeOnce("OnlineOffline", "OnlineOffline_0", "node_1", helix.Offline)
	require.NoError(t, nodes[2].Leave(ctx))
	agreeOnce("OnlineOffline", "OnlineOffline_0", "node_2", "")
}

func TestCapabilitiesAcrossLanguages(t *testing.T) {
	const feature = "MSE_MV_AGGREGATE"
	ctx, c := newBothViews(t)
	for _, id := range []string{"Server_go_8098", "Server_java_8098"} {
		require.NoError(t, c.java.AddInstance(ctx, id))
	}
	before, err := c.java.InstanceConfig(ctx, "Server_go_8098")
	require.NoError(t, err)

	declared := []capability.Capability{{Name: feature, Revision: 2}}
	registry, err := capability.NewRegistry(declared, capability.WithBuildVersion("1.6.0"))
	require.NoError(t, err)
	p, err := participant.New(c.ours, "Server_go_8098", participant.WithCapabilities(registry))
	require.NoError(t, err)
	require.NoError(t, p.Start(ctx))
	defer p.Close()
	advertised := func(ctx context.Context) (map[string]string, error) {
		config, err := c.java.InstanceConfig(ctx, "Server_go_8098")
		return config.Maps["capabilities"], err
	}
	ours := map[string]string{feature: "2", "pinotVersion": "1.6.0"}
	javaReports(ctx, t, ours, advertised)

	tracker, err := capability.NewTracker(spectator.New(c.ours))
	require.NoError(t, err)
	require.NoError(t, tracker.Start(ctx))
	defer tracker.Close()
	need := capability.Capability{Name: feature, Revision: 1}
	require.ErrorContains(t, tracker.Check(need), "Server_java_8098")

	theirs, err := c.java.InstanceConfig(ctx, "Server_java_8098")
	require.NoError(t, err)
	theirs.Simple["pinotVersion"] = "1.6.1"
	theirs.Maps = map[string]map[string]string{"capabilities": {feature: "1", "pinotVersion": "1.6.1"}}
	require.NoError(t, c.java.SetInstanceConfig(ctx, theirs))
	_, err = c.java.StartParticipant(ctx, "Server_java_8098")
	require.NoError(t, err)
	require.NoError(t, tracker.Wait(ctx, need))
	require.Equal(t, 1, tracker.Minimum(capability.Server, feature))

	// An operator's tool writes back a copy from before the participant started.
	before.Lists = map[string][]string{"TAG_LIST": {"edited"}}
	require.NoError(t, c.java.SetInstanceConfig(ctx, before))
	javaReports(ctx, t, ours, advertised)
	require.NoError(t, tracker.Wait(ctx, need))
	repaired, err := instanceconfig.Get(ctx, c.ours, "Server_go_8098")
	require.NoError(t, err)
	require.Equal(t, []string{"edited"}, repaired.Tags())
}
