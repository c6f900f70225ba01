//go:build interop

package interop_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/pinot"
)

// administered is a cluster of Java members that only Strand's admin has set up.
type administered struct {
	*admin.Admin
	java       java.Cluster
	controller java.Controller
	nodes      []java.Participant
}

func TestAdminOfJavaMembers(t *testing.T) {
	addr := java.NewZooKeeper(t).Addr()
	client, err := helix.NewClient(addr)
	require.NoError(t, err)
	defer client.Close()
	c := &administered{
		Admin: admin.New(client.Cluster("administered")),
		java:  java.NewPeer(t, addr).Cluster("administered"),
	}
	// Each step builds on the ones before it.
	for _, step := range []struct {
		name string
		run  func(context.Context, *testing.T)
	}{
		{"create", c.create},
		{"typed classes", c.typedClasses},
		{"operations", c.operations},
		{"signals", c.signals},
		{"reset", c.reset},
		{"can stop", c.canStop},
		{"Java's admin", c.javasAdmin},
		{"drop", c.drop},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		ok := t.Run(step.name, func(t *testing.T) { step.run(ctx, t) })
		cancel()
		if !ok {
			return
		}
	}
}

// converges requires that changes succeed, and that Strand's and Java's verifiers
// then both accept the cluster.
func (c *administered) converges(ctx context.Context, t *testing.T, changes ...error) {
	t.Helper()
	require.NoError(t, errors.Join(changes...))
	require.NoError(t, c.WaitConverged(ctx))
	require.NoError(t, c.java.AwaitConverged(ctx, "semi", "full", "logs_REALTIME"))
}

func (c *administered) state(ctx context.Context, t *testing.T, resource, partition, instance string) string {
	t.Helper()
	view, err := c.java.ExternalView(ctx, resource)
	require.NoError(t, err)
	return view[partition][instance]
}

func (c *administered) reads(ctx context.Context, t *testing.T, class, path string, want map[string]string) {
	t.Helper()
	var getters []string
	for getter := range want {
		getters = append(getters, getter)
	}
	reading, err := c.java.Read(ctx, class, path, getters...)
	require.NoError(t, err)
	require.True(t, reading.Valid, path)
	for getter, value := range want {
		require.Equal(t, value, reading.Values[getter], "%s of %s", getter, path)
	}
}

func (c *administered) create(ctx context.Context, t *testing.T) {
	require.NoError(t, c.CreateCluster(ctx))
	for _, id := range []string{"node_1", "node_2", "node_3"} {
		require.NoError(t, c.AddInstance(ctx, id, instanceconfig.AddTags("ssd")))
	}
	one := map[string]string{"node_1": helix.Online}
	require.NoError(t, errors.Join(
		c.AddResource(ctx, "semi", "MasterSlave", helix.SemiAuto, admin.WithPartitions(3), admin.WithReplicas(3)),
		// Under its default strategy, Java's controller often fails its own verifier
		// once an instance is disabled, even by its own admin.
		c.AddResource(ctx, "full", "LeaderStandby", helix.FullAuto, admin.WithPartitions(6), admin.WithReplicas(2),
			admin.WithGroupTag("ssd"), admin.WithMinActiveReplicas(2),
			admin.WithRebalanceDelay(0), admin.WithWarmUp(true),
			admin.WithResourceField("REBALANCE_STRATEGY", crushStrategy)),
		c.AddResource(ctx, "buckets", "OnlineOffline", helix.Customized, admin.WithResourceField("BUCKET_SIZE", "2"),
			admin.WithPlacement("buckets_0", one), admin.WithPlacement("buckets_2", one)),
		c.AddTable(ctx, pinot.TableConfig{Name: "logs_REALTIME", Replicas: 2}, pinot.Schema{}),
		c.AddSegments(ctx, "logs_REALTIME",
			admin.Segment{Metadata: pinot.Segment{Name: "done"}, Servers: []string{"node_1", "node_2"}},
			admin.Segment{
				Metadata: pinot.Segment{Name: "open", Status: pinot.SegmentInProgress},
				Servers:  []string{"node_2", "node_3"},
			}),
		c.AddStateModel(ctx, pinot.BrokerModel())))
	for _, id := range []string{"node_1", "node_2", "node_3"} {
		node, err := c.java.StartParticipant(ctx, id)
		require.NoError(t, err)
		c.nodes = append(c.nodes, node)
	}
	progress, err := c.Progress(ctx)
	require.NoError(t, err)
	require.Zero(t, progress.Converged, "nothing converges without a controller")

	c.controller, err = c.java.StartController(ctx, "controller")
	c.converges(ctx, t, err)
	require.Equal(t, pinot.Consuming, c.state(ctx, t, "logs_REALTIME", "open", "node_3"))
	c.converges(ctx, t, c.Allowing(admin.KeyMove).UpdateResource(ctx, "buckets", admin.WithPlacement("buckets_5", one)))
	require.Equal(t, helix.Online, c.state(ctx, t, "buckets", "buckets_5", "node_1"))
	c.converges(ctx, t, c.DropResource(ctx, "buckets"))
}

func (c *administered) typedClasses(ctx context.Context, t *testing.T) {
	type getters = map[string]string
	c.reads(ctx, t, "IdealState", "IDEALSTATES/semi",
		getters{"getRebalanceMode": "SEMI_AUTO", "getReplicas": "3", "getNumPartitions": "3"})
	c.reads(ctx, t, "IdealState", "IDEALSTATES/full", getters{
		"getRebalanceMode":     "FULL_AUTO",
		"getInstanceGroupTag":  "ssd",
		"getMinActiveReplicas": "2",
		"getRebalanceDelay":    "0",
	})
	c.reads(ctx, t, "IdealState", "IDEALSTATES/logs_REALTIME",
		getters{"getRebalanceMode": "CUSTOMIZED", "getNumPartitions": "2"})
	c.reads(ctx, t, "InstanceConfig", "CONFIGS/PARTICIPANT/node_1",
		getters{"getHostName": "node", "getPort": "1", "getTags": "[ssd]"})
	c.reads(ctx, t, "ClusterConfig", "CONFIGS/CLUSTER/administered", getters{"getClusterName": "administered"})
	for _, model := range []*helix.StateModel{pinot.SegmentModel(), pinot.BrokerModel()} {
		c.reads(ctx, t, "StateModelDefinition", "STATEMODELDEFS/"+model.Name(), getters{"getTopState": helix.Online})
	}
}

func (c *administered) operations(ctx context.Context, t *testing.T) {
	c.converges(ctx, t, c.DisableInstance(ctx, "node_1", "disk"))
	require.Equal(t, helix.Offline, c.state(ctx, t, "semi", "semi_0", "node_1"))
	c.reads(ctx, t, "InstanceConfig", "CONFIGS/PARTICIPANT/node_1", map[string]string{"getInstanceEnabled": "false"})

	c.converges(ctx, t, c.EnableInstance(ctx, "node_1"))
	c.converges(ctx, t, c.DisablePartitions(ctx, "node_2", "logs_REALTIME", "done"))
	require.Equal(t, helix.Online, c.state(ctx, t, "logs_REALTIME", "done", "node_1"))
	require.Equal(t, helix.Offline, c.state(ctx, t, "logs_REALTIME", "done", "node_2"))

	c.converges(ctx, t, c.EnablePartitions(ctx, "node_2", "logs_REALTIME", "done"), c.DisableResource(ctx, "semi"))
	require.Equal(t, helix.Offline, c.state(ctx, t, "semi", "semi_1", "node_3"))

	c.converges(ctx, t, c.EnableResource(ctx, "semi"), c.Rebalance(ctx, "semi", 2), c.Rebalance(ctx, "full", 3))
	c.reads(ctx, t, "IdealState", "IDEALSTATES/semi", map[string]string{"getReplicas": "2"})
	require.NotEmpty(t, c.state(ctx, t, "full", "full_5", "node_3"))
}

func (c *administered) signals(ctx context.Context, t *testing.T) {
	require.NoError(t, c.EnterMaintenance(ctx, "rack move"))
	c.reads(ctx, t, "MaintenanceSignal", "CONTROLLER/MAINTENANCE",
		map[string]string{"getReason": "rack move", "getTriggeringEntity": "USER"})
	require.NoError(t, c.java.SetMaintenance(ctx, false), "Java adds to our history")
	history, err := c.java.Read(ctx, "ControllerHistory", "CONTROLLER/HISTORY")
	require.NoError(t, err)
	require.Len(t, history.Record.Lists["MAINTENANCE_HISTORY"], 2)

	require.NoError(t, c.Pause(ctx, "why"))
	c.reads(ctx, t, "PauseSignal", "CONTROLLER/PAUSE", map[string]string{"getReason": "why"})
	c.converges(ctx, t, c.Resume(ctx))
}

// A SEMI_AUTO replica, since Helix 1.4 drops a CUSTOMIZED one that is in ERROR.
func (c *administered) reset(ctx context.Context, t *testing.T) {
	require.NoError(t, c.nodes[0].AddFault(ctx, java.Fault{Partition: "broken_0", Fail: true}))
	onFaulty := admin.WithPreference("broken_0", "node_1")
	require.NoError(t, c.AddResource(ctx, "broken", "OnlineOffline", helix.SemiAuto, onFaulty))
	for progress, err := range c.WatchConvergence(ctx, "broken") {
		require.NoError(t, err)
		require.False(t, progress.Done())
		if progress.Problems[0].Reason == "is in ERROR" {
			break
		}
	}
	require.NoError(t, c.nodes[0].ClearFaults(ctx))
	sent, err := c.Reset(ctx, "broken", "node_1", "broken_0")
	require.Len(t, sent, 1)
	c.converges(ctx, t, err)
	require.Equal(t, helix.Online, c.state(ctx, t, "broken", "broken_0", "node_1"))
}

func (c *administered) canStop(ctx context.Context, t *testing.T) {
	verdict, err := c.CanStop(ctx, 0, "node_1")
	require.NoError(t, err)
	require.Equal(t, []admin.Risk{{Resource: "broken", Partition: "broken_0", Needed: 1}}, verdict.Risks)

	verdict, err = c.CanStop(ctx, 0, "node_3")
	require.NoError(t, err)
	require.True(t, verdict.Safe(), verdict)
	verdict, err = c.CanStop(ctx, time.Hour, "node_3")
	require.NoError(t, err)
	require.InDelta(t, time.Hour, verdict.Risks[0].Wait, float64(10*time.Minute))
}

func (c *administered) javasAdmin(ctx context.Context, t *testing.T) {
	theirs := java.Resource{Name: "theirs", Model: "OnlineOffline", Mode: "SEMI_AUTO", Partitions: 3}
	require.NoError(t, c.java.AddResource(ctx, theirs))
	c.converges(ctx, t,
		c.Rebalance(ctx, "theirs", 3),
		c.java.Rebalance(ctx, "semi", 3),
		c.java.EnableInstance(ctx, "node_1", true))
	require.Equal(t, helix.Online, c.state(ctx, t, "theirs", "theirs_2", "node_2"))

	require.NoError(t, c.AddInstance(ctx, "spare_1"))
	require.NoError(t, c.java.DropInstance(ctx, "spare_1"))
}

func (c *administered) drop(ctx context.Context, t *testing.T) {
	require.ErrorIs(t, c.DropInstance(ctx, "node_3"), admin.ErrInUse)
	require.NoError(t, c.nodes[2].Leave(ctx))
	c.converges(ctx, t, c.DropInstance(ctx, "node_3"))
	instances, err := c.java.Instances(ctx)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"node_1", "node_2"}, instances)

	require.NoError(t, errors.Join(c.nodes[0].Leave(ctx), c.nodes[1].Leave(ctx)))
	require.ErrorIs(t, c.DropCluster(ctx), admin.ErrInUse)
	require.NoError(t, c.controller.Leave(ctx))
	require.NoError(t, c.DropCluster(ctx))
	clusters, err := admin.Clusters(ctx, c.Cluster().Client())
	require.NoError(t, err)
	require.Empty(t, clusters)
}
