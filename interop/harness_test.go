//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/java"
)

// javaOnly is a cluster with no Go member. Its checks show that the harness
// works on this Helix release, so that a failure elsewhere points at Strand.
type javaOnly struct {
	java.Cluster
	controller java.Controller
	nodes      []java.Participant
}

func TestJavaHarness(t *testing.T) {
	peer := java.NewPeer(t, java.NewZooKeeper(t).Addr())
	c := &javaOnly{Cluster: peer.Cluster("harness")}
	runSteps(t, []step{
		{"converges", c.converges},
		{"routing tables", c.routingTables},
		{"messages", c.messages},
		{"records", c.records},
		{"faults", c.faults},
		{"operator", c.operator},
		{"expiry", c.expiry},
		{"freeze", c.freeze},
		{"teardown", c.teardown},
	})
}

type step struct {
	name string
	run  func(context.Context, *testing.T)
}

// runSteps stops at the first failure, since each step builds on the ones before it.
func runSteps(t *testing.T, steps []step) {
	for _, step := range steps {
		ok := t.Run(step.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			step.run(ctx, t)
		})
		if !ok {
			return
		}
	}
}

// javaReports waits until get returns want.
func javaReports[T any](ctx context.Context, t *testing.T, want T, get func(context.Context) (T, error)) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		got, err := get(ctx)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}, time.Minute, 50*time.Millisecond)
}

// dbReaches waits for the states of db_0 on the two nodes.
func (c *javaOnly) dbReaches(ctx context.Context, t *testing.T, first, second string) {
	t.Helper()
	want := map[string]string{"node_0": first, "node_1": second}
	javaReports(ctx, t, want, func(ctx context.Context) (map[string]string, error) {
		view, err := c.ExternalView(ctx, "db")
		return view["db_0"], err
	})
}

func (c *javaOnly) converges(ctx context.Context, t *testing.T) {
	require.NoError(t, c.Create(ctx))
	require.NoError(t, c.AggregateCustomizedStates(ctx, "lag"))
	for i := range 2 {
		name := fmt.Sprint("node_", i)
		require.NoError(t, c.AddInstance(ctx, name))
		node, err := c.StartParticipant(ctx, name)
		require.NoError(t, err)
		c.nodes = append(c.nodes, node)
	}
	require.NoError(t, c.SetIdealState(ctx, java.Record{
		ID:     "db",
		Simple: idealFields("SEMI_AUTO", "MasterSlave", 1, 2),
		Lists:  map[string][]string{"db_0": {"node_0", "node_1"}},
	}))
	require.NoError(t, c.SetIdealState(ctx, java.Record{
		ID:     "logs",
		Simple: idealFields("CUSTOMIZED", "SegmentOnlineOfflineStateModel", 1, 2),
		Maps:   map[string]map[string]string{"segment": {"node_0": "ONLINE", "node_1": "CONSUMING"}},
	}))
	for _, model := range []string{"LeaderStandby", "OnlineOffline"} {
		resource := java.Resource{Name: model, Model: model, Mode: "FULL_AUTO", Partitions: 4}
		require.NoError(t, c.AddResource(ctx, resource))
		require.NoError(t, c.Rebalance(ctx, model, 2))
	}

	early, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
	defer cancel()
	require.Error(t, c.AwaitConverged(early), "nothing converges without a controller")

	var err error
	c.controller, err = c.StartController(ctx, "controller_0")
	require.NoError(t, err)
	javaReports(ctx, t, true, c.controller.IsLeader)
	require.NoError(t, c.AwaitConverged(ctx))
	c.dbReaches(ctx, t, "MASTER", "SLAVE")

	for model, states := range map[string][]string{
		"LeaderStandby": {"LEADER", "STANDBY"},
		"OnlineOffline": {"ONLINE", "ONLINE"},
	} {
		javaReports(ctx, t, states, func(ctx context.Context) ([]string, error) {
			view, err := c.ExternalView(ctx, model)
			return slices.Sorted(maps.Values(view[model+"_3"])), err
		})
		require.NoError(t, c.DropResource(ctx, model))
	}
}

func (c *javaOnly) routingTables(ctx context.Context, t *testing.T) {
	replicas := java.Table{
		"db":   {"db_0": {"MASTER": {"node_0"}, "SLAVE": {"node_1"}}},
		"logs": {"segment": {"ONLINE": {"node_0"}, "CONSUMING": {"node_1"}}},
	}
	shows := func(source java.Source, want java.Table) {
		spectator, err := c.StartSpectator(ctx, source)
		require.NoError(t, err)
		javaReports(ctx, t, want, spectator.Table)
		require.NoError(t, spectator.Leave(ctx))
	}
	shows(java.ExternalViews, replicas)
	shows(java.CurrentStates, replicas)

	// Turned on only now, since Helix keeps the target view of a dropped resource.
	require.NoError(t, c.SetConfig(ctx, map[string]string{"TARGET_EXTERNALVIEW_ENABLED": "true"}))
	javaReports(ctx, t, "db", func(ctx context.Context) (string, error) {
		view, err := c.Read(ctx, "ExternalView", "TARGETEXTERNALVIEW/db")
		return view.Record.ID, err
	})
	shows(java.TargetExternalViews, replicas)

	require.NoError(t, c.nodes[1].SetCustomizedState(ctx, "lag", "db", "db_0", "BEHIND"))
	shows(java.CustomizedViews("lag"), java.Table{"db": {"db_0": {"BEHIND": {"node_1"}}}})
}

func (c *javaOnly) messages(ctx context.Context, t *testing.T) {
	slaves := java.Criteria{Instance: "%", Resource: "db", State: "SLAVE"}
	delivery, err := c.nodes[0].Send(ctx, slaves, map[string]string{"PAYLOAD": "héllo"}, time.Minute)
	require.NoError(t, err)
	require.Equal(t, java.Delivery{Sent: 1, Replies: []java.Reply{{
		From:   "node_1",
		Result: map[string]string{"INSTANCE": "node_1", "PAYLOAD": "héllo", "SUCCESS": "true", "INTERRUPTED": "false"},
	}}}, delivery)

	received, err := c.nodes[1].Received(ctx)
	require.NoError(t, err)
	require.Len(t, received, 1)
	require.Equal(t, "node_0", received[0]["SRC_NAME"])

	delivery, err = c.controller.Send(ctx, slaves, map[string]string{"FAIL": "disk full"}, time.Minute)
	require.NoError(t, err)
	require.Len(t, delivery.Replies, 1)
	require.Equal(t, "false", delivery.Replies[0].Result["SUCCESS"])
}

func (c *javaOnly) records(ctx context.Context, t *testing.T) {
	live, err := c.Read(ctx, "LiveInstance", "LIVEINSTANCES/node_0", "getHelixVersion")
	require.NoError(t, err)
	require.True(t, live.Valid)
	require.Equal(t, java.HelixVersion(), live.Values["getHelixVersion"])

	require.NoError(t, c.SetProperty(ctx, "a/b", java.Record{ID: "b"}))
	notLive, err := c.Read(ctx, "LiveInstance", "PROPERTYSTORE/a/b")
	require.NoError(t, err)
	require.False(t, notLive.Valid)
	_, err = c.Read(ctx, "", "PROPERTYSTORE/absent")
	require.ErrorContains(t, err, "no readable record at /harness/PROPERTYSTORE/absent")

	require.NoError(t, c.AddInstanceTag(ctx, "node_0", "hot"))
	config, err := c.InstanceConfig(ctx, "node_0")
	require.NoError(t, err)
	require.Equal(t, []string{"hot"}, config.Lists["TAG_LIST"])
	delete(config.Lists, "TAG_LIST")
	config.Maps["capabilities"] = map[string]string{"JOIN": "2"}
	require.NoError(t, c.SetInstanceConfig(ctx, config))
	stored, err := c.InstanceConfig(ctx, "node_0")
	require.NoError(t, err)
	require.Equal(t, config, stored)
}

func (c *javaOnly) faults(ctx context.Context, t *testing.T) {
	node := c.nodes[1]
	last := func(ctx context.Context) (string, error) {
		log, err := node.Transitions(ctx)
		log = slices.DeleteFunc(log, func(e java.Transition) bool { return e.Resource != "db" })
		if len(log) == 0 {
			return "", err
		}
		e := log[len(log)-1]
		return fmt.Sprint(e.From, "-", e.To, " ", e.Outcome, " ended=", !e.End.Before(e.Start)), err
	}

	require.NoError(t, node.AddFault(ctx, java.Fault{Partition: "db_0", Delay: time.Hour}))
	require.NoError(t, c.EnablePartitions(ctx, "node_1", "db", false, "db_0"))
	javaReports(ctx, t, "SLAVE-OFFLINE RUNNING ended=false", last)
	require.NoError(t, node.ClearFaults(ctx))
	javaReports(ctx, t, "SLAVE-OFFLINE DONE ended=true", last)

	require.NoError(t, node.AddFault(ctx, java.Fault{To: "SLAVE", Fail: true}))
	require.NoError(t, c.EnablePartitions(ctx, "node_1", "db", true, "db_0"))
	c.dbReaches(ctx, t, "MASTER", "ERROR")
	javaReports(ctx, t, "OFFLINE-SLAVE FAILED ended=true", last)

	require.NoError(t, node.ClearFaults(ctx))
	// Helix refuses a reset until the failed transition's message is deleted.
	javaReports(ctx, t, true, func(ctx context.Context) (bool, error) {
		return true, c.ResetPartitions(ctx, "node_1", "db", "db_0")
	})
	c.dbReaches(ctx, t, "MASTER", "SLAVE")
}

func (c *javaOnly) operator(ctx context.Context, t *testing.T) {
	require.NoError(t, c.EnableInstance(ctx, "node_0", false))
	c.dbReaches(ctx, t, "OFFLINE", "MASTER")
	require.NoError(t, c.EnableResource(ctx, "db", false))
	c.dbReaches(ctx, t, "OFFLINE", "OFFLINE")
	require.NoError(t, c.EnableInstance(ctx, "node_0", true))
	require.NoError(t, c.EnableResource(ctx, "db", true))
	c.dbReaches(ctx, t, "MASTER", "SLAVE")

	for path, set := range map[string]func(context.Context, bool) error{
		"CONTROLLER/MAINTENANCE": c.SetMaintenance,
		"CONTROLLER/PAUSE":       c.SetPaused,
	} {
		for _, on := range []bool{true, false} {
			require.NoError(t, set(ctx, on))
			_, err := c.Read(ctx, "", path)
			require.Equal(t, on, err == nil, "%s: %v", path, err)
		}
	}
}

func (c *javaOnly) expiry(ctx context.Context, t *testing.T) {
	node := c.nodes[0]
	before, err := node.Session(ctx)
	require.NoError(t, err)
	require.NoError(t, node.ExpireSession(ctx))
	javaReports(ctx, t, true, func(ctx context.Context) (bool, error) {
		live, err := c.Read(ctx, "LiveInstance", "LIVEINSTANCES/node_0")
		return live.Record.Simple["SESSION_ID"] != before, err
	})
	require.NoError(t, c.AwaitConverged(ctx))
	c.dbReaches(ctx, t, "MASTER", "SLAVE")

	log, err := node.Transitions(ctx)
	require.NoError(t, err)
	resetOfMaster := func(e java.Transition) bool { return e.From == "MASTER" && e.Outcome == java.Reset }
	require.True(t, slices.ContainsFunc(log, resetOfMaster))
}

func (c *javaOnly) freeze(ctx context.Context, t *testing.T) {
	require.NoError(t, c.SetFrozen(ctx, true))
	javaReports(ctx, t, "CLUSTER_FREEZE COMPLETED", c.ManagementMode)
	require.NoError(t, c.SetFrozen(ctx, false))
	javaReports(ctx, t, "NORMAL COMPLETED", c.ManagementMode)
}

func (c *javaOnly) teardown(ctx context.Context, t *testing.T) {
	require.ErrorContains(t, c.DropInstance(ctx, "node_0"), "node_0")
	require.NoError(t, c.nodes[0].Leave(ctx))
	require.NoError(t, c.nodes[1].Leave(ctx))
	require.NoError(t, c.controller.Leave(ctx))
	require.NoError(t, c.SetInstanceOperation(ctx, "node_1", "EVACUATE"))
	config, err := c.InstanceConfig(ctx, "node_1")
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(config), "EVACUATE")

	require.NoError(t, c.DropInstance(ctx, "node_0"))
	javaReports(ctx, t, []string{"node_1"}, c.Instances)
	require.NoError(t, c.DropResource(ctx, "logs"))
	javaReports(ctx, t, []string{"db"}, c.Resources)
	require.NoError(t, c.Drop(ctx))
	_, err = c.Read(ctx, "ClusterConfig", "CONFIGS/CLUSTER/harness")
	require.ErrorContains(t, err, "no readable record")
}

// idealFields returns the simple fields that Java needs in an ideal state.
func idealFields(mode, model string, partitions, replicas int) map[string]string {
	return map[string]string{
		"REBALANCE_MODE":      mode,
		"STATE_MODEL_DEF_REF": model,
		"NUM_PARTITIONS":      strconv.Itoa(partitions),
		"REPLICAS":            strconv.Itoa(replicas),
	}
}
