//go:build interop

package interop_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/interop/internal/java"
)

func TestModes(t *testing.T) {
	peer, client := startJava(t)

	for name, run := range map[string]func(*testing.T, modesCluster){
		"offline":        eachLeavesTheOthersMaintenance,
		"limit":          keepsTheReplicaLimit,
		"timeout":        leavesOutALateInstance,
		"persist":        persistsAssignments,
		"freeze":         reportsAFreeze,
		"requests":       grantsRequests,
		"deregistration": deregisters,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, modesCluster{newJavaNodes(t, peer.Cluster(name), client.Cluster(name))})
		})
	}
}

type modesCluster struct{ *javaNodes }

func (c modesCluster) configure(t *testing.T, name, value string) {
	require.NoError(t, c.SetConfig(t.Context(), map[string]string{name: value}))
}

// addSpread adds a FULL_AUTO resource of 6 partitions with 2 replicas each.
//
// It names CRUSH because Java's default strategy starts from where the replicas are. With
// persisted assignments and a fourth node, that one loads and drops a replica for ever,
// even in a cluster that Strand has never led.
func (c modesCluster) addSpread(t *testing.T) {
	ideal := unplaced("spread", "MasterSlave", 6, 2)
	ideal.Simple["REBALANCE_STRATEGY"] = crushStrategy
	require.NoError(t, c.SetIdealState(t.Context(), ideal))
}

// addListed adds a SEMI_AUTO resource of one partition, which node_0 is to lead.
func (c modesCluster) addListed(t *testing.T) {
	require.NoError(t, c.SetIdealState(t.Context(), rotatedLists("db", 1, 3, 0, nil)))
}

// listedReaches waits for the state of that partition on each node, with "" for none.
func (c modesCluster) listedReaches(t *testing.T, states ...string) {
	t.Helper()
	javaReports(t.Context(), t, states, func(ctx context.Context) ([]string, error) {
		view, err := c.ExternalView(ctx, "db")
		return []string{view["db_0"]["node_0"], view["db_0"]["node_1"], view["db_0"]["node_2"]}, err
	})
}

func (c modesCluster) converges(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, admin.New(c.strand).WaitConverged(ctx))
}

func (c modesCluster) stop(t *testing.T, node int) {
	require.NoError(t, c.nodes[node].Leave(t.Context()))
}

func (c modesCluster) restart(t *testing.T, node int) {
	var err error
	c.nodes[node], err = c.StartParticipant(t.Context(), c.nodes[node].Name())
	require.NoError(t, err)
}

func (c modesCluster) leadWithJava(t *testing.T) java.Controller {
	leader, err := c.StartController(t.Context(), "java")
	require.NoError(t, err)
	return leader
}

// maintenanceIs waits for the reason that Java reads in the signal, with "" for no signal.
func (c modesCluster) maintenanceIs(t *testing.T, reason string) {
	t.Helper()
	javaReports(t.Context(), t, reason, func(ctx context.Context) (string, error) {
		signal, err := c.Read(ctx, "MaintenanceSignal", "CONTROLLER/MAINTENANCE", "getAutoTriggerReason")
		if err != nil && strings.Contains(err.Error(), "no readable record") {
			return "", nil
		}
		return signal.Values["getAutoTriggerReason"], err
	})
}

func eachLeavesTheOthersMaintenance(t *testing.T, c modesCluster) {
	javasReason := "MAX_INSTANCES_UNABLE_TO_ACCEPT_ONLINE_REPLICAS"
	if java.HelixVersion() == "1.3.2" {
		javasReason = "MAX_OFFLINE_INSTANCES_EXCEEDED"
	}
	c.configure(t, "MAX_OFFLINE_INSTANCES_ALLOWED", "0")
	c.configure(t, "NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT", "0")
	c.addListed(t)
	c.stop(t, 0)
	javaLeader := c.leadWithJava(t)
	c.maintenanceIs(t, javasReason)
	require.NoError(t, javaLeader.Leave(t.Context()))
	strand := leadWithStrand(t, c.strand)
	c.restart(t, 0)
	c.maintenanceIs(t, "")

	c.stop(t, 0)
	c.maintenanceIs(t, "MAX_OFFLINE_INSTANCES_EXCEEDED")
	require.NoError(t, strand.Close())
	c.leadWithJava(t)
	c.restart(t, 0)
	c.maintenanceIs(t, "")
}

func keepsTheReplicaLimit(t *testing.T, c modesCluster) {
	c.configure(t, "MAX_PARTITIONS_PER_INSTANCE", "5")
	c.addSpread(t)
	strand := leadWithStrand(t, c.strand)
	c.converges(t)
	c.stop(t, 0)
	c.maintenanceIs(t, "MAX_PARTITION_PER_INSTANCE_EXCEEDED")
	c.converges(t)
	for _, node := range c.nodes[1:] {
		log, err := node.Transitions(t.Context())
		require.NoError(t, err)
		loads := slices.DeleteFunc(log, func(tr java.Transition) bool { return tr.From != "OFFLINE" })
		require.Len(t, loads, 4)
	}

	c.restart(t, 0)
	c.maintenanceIs(t, "")
	c.converges(t)
	require.NoError(t, strand.Close())
	history, err := c.Read(t.Context(), "", "CONTROLLER/HISTORY")
	require.NoError(t, err)
	require.Len(t, history.Record.Lists["MAINTENANCE_HISTORY"], 2)
}

// leavesOutALateInstance has each kind of controller judge by a history that the other wrote.
func leavesOutALateInstance(t *testing.T, c modesCluster) {
	c.configure(t, "OFFLINE_NODE_TIME_OUT_FOR_MAINTENANCE_MODE", "0")
	c.addListed(t)
	javaLeader := c.leadWithJava(t)
	c.listedReaches(t, "MASTER", "SLAVE", "SLAVE")
	require.NoError(t, c.SetMaintenance(t.Context(), true))
	c.stop(t, 0)
	c.listedReaches(t, "", "MASTER", "SLAVE")
	require.NoError(t, javaLeader.Leave(t.Context()))

	strand := leadWithStrand(t, c.strand)
	c.restart(t, 0)
	c.stop(t, 1)
	c.listedReaches(t, "", "", "MASTER")
	c.converges(t)
	require.NoError(t, strand.Close())

	c.restart(t, 1)
	javaLeader = c.leadWithJava(t)
	require.NoError(t, c.EnableInstance(t.Context(), "node_2", false))
	c.listedReaches(t, "", "", "OFFLINE")
	require.NoError(t, javaLeader.Leave(t.Context()))

	leadWithStrand(t, c.strand)
	require.NoError(t, c.SetMaintenance(t.Context(), false))
	c.listedReaches(t, "MASTER", "SLAVE", "OFFLINE")
}

func persistsAssignments(t *testing.T, c modesCluster) {
	ctx := t.Context()
	allStable := func() {
		t.Helper()
		c.converges(t)
		for _, node := range c.nodes {
			javaReports(ctx, t, true, func(ctx context.Context) (bool, error) {
				return c.InstanceStable(ctx, node.Name())
			})
		}
	}
	stored := func(resource string) java.Record {
		ideal, err := c.Read(ctx, "IdealState", "IDEALSTATES/"+resource)
		require.NoError(t, err)
		require.True(t, ideal.Valid)
		return ideal.Record
	}
	c.configure(t, "PERSIST_INTERMEDIATE_ASSIGNMENT", "true")
	c.addSpread(t)
	c.addListed(t)
	javaLeader := c.leadWithJava(t)
	allStable()
	require.NoError(t, javaLeader.Leave(ctx))

	strand := leadWithStrand(t, c.strand)
	c.addNode(t)
	require.NoError(t, c.SetIdealState(ctx, rotatedLists("db", 4, 4, 1, nil)))
	allStable()
	// A lost instance stays in a SEMI_AUTO map, and so is not stable.
	c.stop(t, 1)
	c.converges(t)
	javaReports(ctx, t, false, func(ctx context.Context) (bool, error) { return c.InstanceStable(ctx, "node_1") })
	javaReports(ctx, t, "MASTER", func(context.Context) (string, error) {
		return stored("db").Maps["db_0"]["node_2"], nil
	})
	require.NoError(t, strand.Close())

	// Java, given the same lists, stores the same maps.
	ours := stored("db").Maps
	require.NoError(t, c.SetIdealState(ctx, rotatedLists("db", 4, 4, 1, nil)))
	c.leadWithJava(t)
	javaReports(ctx, t, ours, func(context.Context) (map[string]map[string]string, error) {
		return stored("db").Maps, nil
	})
	c.restart(t, 1)
	allStable()
}

func reportsAFreeze(t *testing.T, c modesCluster) {
	ctx := t.Context()
	slow := c.nodes[0]
	require.NoError(t, slow.AddFault(ctx, java.Fault{To: "SLAVE", Delay: time.Hour}))
	c.addListed(t)
	strand := leadWithStrand(t, c.strand)
	javaReports(ctx, t, true, func(ctx context.Context) (bool, error) {
		begun, err := slow.Transitions(ctx)
		return len(begun) > 0, err
	})

	require.NoError(t, c.SetFrozen(ctx, true))
	javaReports(ctx, t, "CLUSTER_FREEZE IN_PROGRESS", c.ManagementMode)
	require.NoError(t, slow.ClearFaults(ctx))
	javaReports(ctx, t, "CLUSTER_FREEZE COMPLETED", c.ManagementMode)
	require.NoError(t, c.SetFrozen(ctx, false))
	javaReports(ctx, t, "NORMAL COMPLETED", c.ManagementMode)
	c.listedReaches(t, "MASTER", "SLAVE", "SLAVE")

	require.NoError(t, c.SetFrozen(ctx, true))
	javaReports(ctx, t, "CLUSTER_FREEZE COMPLETED", c.ManagementMode)
	require.NoError(t, strand.Close())
	c.leadWithJava(t)
	require.NoError(t, c.SetFrozen(ctx, false))
	javaReports(ctx, t, "NORMAL COMPLETED", c.ManagementMode)
}

func grantsRequests(t *testing.T, c modesCluster) {
	ask := func(node int, fields map[string]string) map[string]string {
		delivery, err := c.nodes[node].Send(t.Context(), java.Criteria{Controller: true}, fields, time.Minute)
		require.NoError(t, err)
		require.Len(t, delivery.Replies, 1)
		return delivery.Replies[0].Result
	}
	const report = "PARTICIPANT_ERROR_REPORT"
	c.addListed(t)
	leadWithStrand(t, c.strand)
	c.listedReaches(t, "MASTER", "SLAVE", "SLAVE")

	granted := ask(0, map[string]string{"MSG_TYPE": report, "ActionOnError": "DISABLE_INSTANCE"})
	require.Equal(t, "true", granted["SUCCESS"])
	ask(1, map[string]string{
		"MSG_TYPE": report, "ActionOnError": "DISABLE_PARTITION", "RESOURCE_NAME": "db", "PARTITION_NAME": "db_0",
	})
	c.listedReaches(t, "OFFLINE", "OFFLINE", "MASTER")
	require.NoError(t, c.EnableInstance(t.Context(), "node_0", true))
	require.NoError(t, c.EnablePartitions(t.Context(), "node_1", "db", true, "db_0"))
	c.listedReaches(t, "MASTER", "SLAVE", "SLAVE")

	require.Contains(t, ask(2, map[string]string{"MSG_TYPE": "SCHEDULER_MSG"})["ERRORINFO"], "Java controller")
}

func deregisters(t *testing.T, c modesCluster) {
	c.configure(t, "PARTICIPANT_DEREGISTRATION_TIMEOUT", "200")
	c.addListed(t)
	leadWithStrand(t, c.strand)
	c.listedReaches(t, "MASTER", "SLAVE", "SLAVE")
	c.stop(t, 0)
	javaReports(t.Context(), t, 2, func(ctx context.Context) (int, error) {
		instances, err := c.Instances(ctx)
		return len(instances), err
	})

	require.NoError(t, c.AddInstance(t.Context(), "node_0"), "nothing of it is left")
}
