//go:build interop

package interop_test

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/interop/internal/java"
)

func TestSettingsTableAndMessages(t *testing.T) {
	peer, client := startJava(t)
	newCluster := func(t *testing.T, name string) *javaNodes {
		return newJavaNodes(t, peer.Cluster(name), client.Cluster(name))
	}
	// Each is a cluster under one kind of controller.
	ours := func(t *testing.T, name string) *javaNodes {
		c := newCluster(t, name+"-ours")
		leadWithStrand(t, c.strand)
		return c
	}
	theirs := func(t *testing.T, name string) *javaNodes {
		c := newCluster(t, name+"-theirs")
		_, err := c.StartController(t.Context(), "java")
		require.NoError(t, err)
		return c
	}

	for name, run := range map[string]func(*testing.T){
		"the table has every property": func(t *testing.T) { tableHasEveryProperty(t, peer) },
		"the table has every choice":   func(t *testing.T) { tableHasEveryChoice(t, peer) },
		"relays":                       func(t *testing.T) { takesOverAmongRelays(t, newCluster(t, "relays")) },
		"typed values under Java":      func(t *testing.T) { obeysTypedValues(t, theirs(t, "typed")) },
		"previews under Java":          func(t *testing.T) { foretellsJava(t, theirs(t, "previews")) },
		"constraints under Java":       func(t *testing.T) { obeysLowerCaseConstraint(t, theirs(t, "constraint")) },
		"constraints under Strand":     func(t *testing.T) { obeysLowerCaseConstraint(t, ours(t, "constraint")) },
		"transitions under Java":       func(t *testing.T) { briefsHandlers(t, theirs(t, "briefing")) },
		"transitions under Strand":     func(t *testing.T) { briefsHandlers(t, ours(t, "briefing")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t)
		})
	}
}

// propertyClasses holds, for each kind of record, the classes whose enums name its fields.
var propertyClasses = map[rules.RecordKind][]string{
	rules.ClusterConfig: {
		"model.ClusterConfig", "HelixProperty",
		"api.config.HelixConfigProperty", "api.config.StateTransitionTimeoutConfig",
	},
	rules.ResourceConfig: {
		"model.ResourceConfig", "HelixProperty", "api.config.RebalanceConfig",
		"api.config.HelixConfigProperty", "api.config.StateTransitionTimeoutConfig",
	},
	rules.IdealState:     {"model.IdealState", "HelixProperty"},
	rules.InstanceConfig: {"model.InstanceConfig", "HelixProperty"},
}

// valueEnums are those in the same classes that name what a field holds. Any other is taken
// to name fields, so that one which a release adds is not missed.
var valueEnums = []string{
	"GlobalRebalancePreferenceKey", "ResourceConfigConstants", "IdealStateConstants",
	"RebalanceMode", "IdealStateModeProperty",
}

func javaEnums(t *testing.T, peer *java.Peer, class string) map[string][]string {
	enums, err := peer.Enums(t.Context(), class)
	require.NoError(t, err)
	require.NotEmpty(t, enums, class)
	return enums
}

func tableHasEveryProperty(t *testing.T, peer *java.Peer) {
	require.Contains(t, rules.HelixVersions(), java.HelixVersion(), "the table does not cover this release")
	for _, kind := range rules.RecordKinds() {
		declared := map[string]bool{}
		for _, class := range propertyClasses[kind] {
			for enum, constants := range javaEnums(t, peer, class) {
				if slices.Contains(valueEnums, enum) {
					continue
				}
				for _, name := range constants {
					declared[name] = true
				}
			}
		}
		listed := map[string]bool{}
		for s := range rules.Settings(kind) {
			if s.Origin == rules.HelixEnum && slices.Contains(s.Versions, java.HelixVersion()) {
				listed[s.Name] = true
			}
		}
		assert.ElementsMatch(t, slices.Collect(maps.Keys(declared)), slices.Collect(maps.Keys(listed)),
			"list A is Java's properties of the %s, and list B the table's", kind)
	}

	// Of a workflow's fields, the table has those by which Java tells workflows and jobs.
	workflow := helix.NewRecord("workflow")
	for _, name := range javaEnums(t, peer, "task.WorkflowConfig")["WorkflowConfigProperty"] {
		workflow.Simple[name] = "set"
	}
	assert.Equal(t, []string{"Dag", "WorkflowID"}, rules.JavaSettings(rules.ResourceConfig, workflow))
}

func tableHasEveryChoice(t *testing.T, peer *java.Peer) {
	choices := func(kind rules.RecordKind, name string) []string {
		for s := range rules.Settings(kind) {
			if s.Name == name {
				return s.Choices
			}
		}
		return nil
	}
	ideal := javaEnums(t, peer, "model.IdealState")
	assert.ElementsMatch(t, ideal["RebalanceMode"], choices(rules.IdealState, "REBALANCE_MODE"))
	assert.ElementsMatch(t, ideal["IdealStateModeProperty"], choices(rules.IdealState, "IDEAL_STATE_MODE"))
	assert.ElementsMatch(t, ideal["IdealStateConstants"], choices(rules.IdealState, "REPLICAS"))
	instance := javaEnums(t, peer, "constants.InstanceConstants")
	assert.ElementsMatch(t, instance["InstanceDisabledType"], choices(rules.InstanceConfig, "HELIX_DISABLED_TYPE"))
}

// holdTransitions has every node's transitions into a state wait for releaseTransitions.
func (c *javaNodes) holdTransitions(t *testing.T, to string) {
	for _, node := range c.nodes {
		require.NoError(t, node.AddFault(t.Context(), java.Fault{To: to, Delay: time.Hour}))
	}
}

func (c *javaNodes) releaseTransitions(t *testing.T) {
	for _, node := range c.nodes {
		require.NoError(t, node.ClearFaults(t.Context()))
	}
}

// awaitMessages waits until the nodes' queues hold so many transitions into a state, and
// returns them as Java's getters read them.
func (c *javaNodes) awaitMessages(t *testing.T, count int, to string, getters ...string) []java.Reading {
	var found []java.Reading
	javaReports(t.Context(), t, count, func(ctx context.Context) (int, error) {
		found = nil
		for _, node := range c.nodes {
			queue := helix.Path("INSTANCES").Child(node.Name(), "MESSAGES")
			ids, err := c.strand.Store().List(ctx, queue)
			if err != nil {
				return 0, err
			}
			for _, id := range ids {
				m, err := c.Read(ctx, "Message", string(queue.Child(id)), getters...)
				if err != nil {
					return 0, err
				}
				if m.Record.Simple["TO_STATE"] == to {
					found = append(found, m)
				}
			}
		}
		return len(found), nil
	})
	return found
}

// takesOverAmongRelays changes the controller while every master is stepping down, and then
// prefers a successor other than the one that the last controller chose.
func takesOverAmongRelays(t *testing.T, c *javaNodes) {
	const partitions = 30
	ctx := t.Context()
	prefer := func(turn int) {
		require.NoError(t, c.SetIdealState(ctx, rotatedLists("db", partitions, 3, turn, nil)))
	}
	reach := func(turn int) {
		want := map[string]map[string]string{}
		for partition, list := range rotatedLists("db", partitions, 3, turn, nil).Lists {
			want[partition] = map[string]string{list[0]: "MASTER", list[1]: "SLAVE", list[2]: "SLAVE"}
		}
		javaReports(ctx, t, want, func(ctx context.Context) (map[string]map[string]string, error) {
			return c.ExternalView(ctx, "db")
		})
		c.awaitMessages(t, 0, "MASTER")
		c.awaitMessages(t, 0, "SLAVE")
		c.requireOneMasterAtATime(t)
	}
	require.NoError(t, c.SetConfig(ctx, map[string]string{"P2P_MESSAGE_ENABLED": "true"}))
	// Were Java to load the replicas, it would still remember relays of that, and attach fewer.
	loader := leadWithStrand(t, c.strand)
	prefer(0)
	reach(0)
	require.NoError(t, loader.Close())
	promotions := c.promotionsBy(t, "strand")

	c.holdTransitions(t, "SLAVE")
	prefer(1)
	javaLeader, err := c.StartController(ctx, "java")
	require.NoError(t, err)
	for _, demotion := range c.awaitMessages(t, partitions, "SLAVE", "hasRelayMessages") {
		require.Equal(t, "true", demotion.Values["hasRelayMessages"], demotion.Record)
	}
	require.NoError(t, javaLeader.Leave(ctx))
	prefer(2)
	var planned atomic.Bool
	hooks := controller.Hooks{Pass: func(controller.Pass) { planned.Store(true) }}
	strand := leadWithStrand(t, c.strand, controller.WithHooks(hooks))
	require.Eventually(t, planned.Load, time.Minute, 10*time.Millisecond)
	c.releaseTransitions(t)
	reach(2)
	require.Equal(t, promotions+partitions, c.promotionsBy(t, "strand"))

	c.holdTransitions(t, "SLAVE")
	prefer(0)
	c.awaitMessages(t, partitions, "SLAVE")
	require.NoError(t, strand.Close())
	prefer(1)
	javaLeader, err = c.StartController(ctx, "java")
	require.NoError(t, err)
	javaReports(ctx, t, true, javaLeader.IsLeader)
	c.releaseTransitions(t)
	reach(1)
}

func obeysLowerCaseConstraint(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	constraints := helix.NewRecord("MESSAGE_CONSTRAINT")
	constraints.Maps["loads"] = map[string]string{
		"transition": "OFFLINE-SLAVE", "note": "the disks are slow", "constraint_value": "1",
	}
	require.NoError(t, c.strand.Store().Create(ctx, "CONFIGS/CONSTRAINT/MESSAGE_CONSTRAINT", constraints))
	for _, node := range c.nodes {
		require.NoError(t, node.AddFault(ctx, java.Fault{To: "SLAVE", Delay: 50 * time.Millisecond}))
	}
	require.NoError(t, c.SetIdealState(ctx, rotatedLists("db", 2, 3, 0, nil)))
	require.NoError(t, c.AwaitConverged(ctx))
	c.requireLoadsOneByOne(t, 6)
}

func (c *javaNodes) requireLoadsOneByOne(t *testing.T, count int) {
	loads := slices.DeleteFunc(c.transitions(t), func(tr java.Transition) bool { return tr.From != "OFFLINE" })
	require.Len(t, loads, count)
	slices.SortFunc(loads, func(a, b java.Transition) int { return a.Start.Compare(b.Start) })
	for i, load := range loads[1:] {
		require.False(t, load.Start.Before(loads[i].End), "two loads ran at once: %v and %v", loads[i], load)
	}
}

// obeysTypedValues sets a throttle and a delay as people type them, and no minimum of active replicas.
func obeysTypedValues(t *testing.T, c *javaNodes) {
	ctx, operator := t.Context(), admin.New(c.strand)
	require.NoError(t, operator.SetClusterField(ctx, "state_transition_throttle_configs", "cluster=1"))
	for _, node := range c.nodes {
		require.NoError(t, node.AddFault(ctx, java.Fault{To: "ONLINE", Delay: 50 * time.Millisecond}))
	}
	require.NoError(t, operator.AddResource(ctx, "db", "OnlineOffline", helix.FullAuto,
		admin.WithPartitions(3), admin.WithReplicas(2),
		admin.WithResourceField("rebalance_strategy", "CrushEdRebalanceStrategy")))
	require.NoError(t, c.AwaitConverged(ctx))
	c.requireLoadsOneByOne(t, 6)

	require.NoError(t, operator.SetClusterField(ctx, "DELAY_REBALANCE_TIME", "10m"))
	view, err := c.ExternalView(ctx, "db")
	require.NoError(t, err)
	lost := c.nodes[0]
	require.NoError(t, lost.Leave(ctx))
	for _, states := range view {
		delete(states, lost.Name())
	}
	// Java's verifier runs the controller's own pipeline, and so would wait for any replacement.
	javaReports(ctx, t, view, func(ctx context.Context) (map[string]map[string]string, error) {
		if err := c.AwaitConverged(ctx); err != nil {
			return nil, err
		}
		return c.ExternalView(ctx, "db")
	})
}

// briefsHandlers reads the first promotion of a FULL_AUTO partition.
func briefsHandlers(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	require.NoError(t, c.AddInstanceTag(ctx, "node_0", "hot"))
	ideal := unplaced("db", "MasterSlave", 1, 1)
	ideal.Simple["INSTANCE_GROUP_TAG"] = "hot"
	ideal.Simple["RESOURCE_GROUP_NAME"] = "stores"
	want := map[string]string{
		"getResourceGroupName": "stores",
		"getResourceTag":       "hot",
		"getSTRebalanceType":   "RECOVERY_REBALANCE",
	}
	if java.HelixVersion() == "2.0.1" {
		want["getCurrentActiveReplicaNumber"] = "1"
	}
	c.holdTransitions(t, "MASTER")
	defer c.releaseTransitions(t)
	require.NoError(t, c.SetIdealState(ctx, ideal))
	promotion := c.awaitMessages(t, 1, "MASTER", slices.Collect(maps.Keys(want))...)[0]
	require.Equal(t, want, promotion.Values)
}
