package planner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// settled returns a converged FULL_AUTO resource of 12 partitions with 2 replicas on 4 instances.
func settled(t *testing.T, fields ...string) *world {
	w := newWorld(t, helix.MasterSlave(), nodes(4)...)
	w.fullAuto(12, 2, fields...)
	w.converge()
	w.requireEven(nodes(4)...)
	w.made = 0
	return w
}

func TestEleventhInstanceJoins(t *testing.T) {
	for _, newLeaders := range []bool{false, true} {
		w := newWorld(t, helix.MasterSlave(), nodes(10)...)
		w.fullAuto(1024, 3)
		w.converge()
		w.made, w.limits.PerInstance = 0, 100
		w.join("n10")
		w.converge(w.serving(1024, 3), func() {
			if newLeaders {
				w.result = nil
			}
		})
		w.requireEven(nodes(11)...)
		t.Logf("moved %d replicas", w.made)
		require.LessOrEqual(t, w.made, 307)

		w.result = nil
		require.Empty(t, w.pass(), "a new leader keeps the placement")
	}
}

func TestZonesAndTags(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), "untagged")
	w.configure(map[string]string{
		"TOPOLOGY_AWARE_ENABLED": "true", "TOPOLOGY": "/rack/host", "FAULT_ZONE_TYPE": "rack",
	})
	w.join("nowhere", instanceconfig.Tags("hot"))
	w.edit("untagged", instanceconfig.Domain("rack=9,host=u"))
	for i, name := range nodes(6) {
		w.join(name, instanceconfig.Tags("hot"), instanceconfig.Domain(fmt.Sprintf("rack=%d,host=%s", i/2, name)))
	}
	w.fullAuto(20, 3, "INSTANCE_GROUP_TAG", "hot")
	w.converge()
	w.requireEven(nodes(6)...)
	require.Empty(t, w.states["untagged"])
	require.Empty(t, w.states["nowhere"])
	for partition, replicas := range w.view() {
		for _, rack := range [][2]string{{"n0", "n1"}, {"n2", "n3"}, {"n4", "n5"}} {
			require.Equal(t, helix.Online, replicas[rack[0]]+replicas[rack[1]], partition)
		}
	}
}

func TestEvacuation(t *testing.T) {
	w := settled(t)
	w.edit("n3", operation(instanceconfig.Evacuate))
	w.converge(w.serving(12, 2))
	require.Empty(t, w.states["n3"])
	require.Equal(t, 6, w.made)

	for _, name := range nodes(3) {
		w.edit(name, operation(instanceconfig.Evacuate))
	}
	w.converge(w.serving(12, 2))
	require.ErrorContains(t, w.result.Err, "too few instances")
}

func TestOldReplicaStaysWhileTheNewOneFails(t *testing.T) {
	w := settled(t)
	w.join("n4")
	w.pass()
	for len(w.queue) > 0 {
		if m := w.queue[0]; m.Instance == "n4" {
			w.finish(0, helix.Error)
		} else {
			w.finish(0, m.To)
		}
	}
	w.converge(w.serving(12, 2))
	require.Equal(t, 4, count(w.states["n4"], helix.Error))
}

func TestDelayedRebalance(t *testing.T) {
	delayed := []string{"REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "1"}
	t.Run("back in time", func(t *testing.T) {
		w := settled(t, delayed...)
		w.kill("n0")
		w.converge()
		for _, replicas := range w.view() {
			require.Equal(t, 1, count(replicas, helix.Master))
		}
		w.result = nil
		require.Empty(t, w.pass(), "a new leader waits too")
		w.join("n0")
		w.converge()
		w.requireEven(nodes(4)...)
		require.Zero(t, w.made)
	})
	t.Run("too late", func(t *testing.T) {
		w := settled(t, delayed...)
		w.kill("n0")
		w.converge()
		require.Equal(t, w.cluster.Now.Add(time.Minute), w.result.Wake)
		w.cluster.Now = w.result.Wake
		w.converge()
		w.serving(12, 2)()
		require.Equal(t, 6, w.made)
		require.Zero(t, w.result.Wake)
	})
	t.Run("below the minimum", func(t *testing.T) {
		w := settled(t, "MIN_ACTIVE_REPLICAS", "1")
		w.declare(rules.Rebuildable)
		w.configure(map[string]string{"DELAY_REBALANCE_TIME": "60000"})
		for _, name := range nodes(3) {
			w.kill(name)
		}
		w.converge()
		w.serving(12, 1)()
		require.Equal(t, 6, w.made)
		for _, name := range nodes(3) {
			w.join(name)
		}
		w.converge(w.serving(12, 1))
		w.requireEven(nodes(4)...)
		require.Equal(t, 6, w.made)
	})
	t.Run("disabled", func(t *testing.T) {
		w := settled(t, delayed...)
		w.edit("n0", operation(instanceconfig.Disable))
		w.converge()
		require.Equal(t, 6, count(w.states["n0"], helix.Offline))
		require.Zero(t, w.made)
		w.cluster.Now = w.result.Wake
		w.converge()
		require.Empty(t, w.states["n0"])
	})
}

func TestMaintenanceKeepsPlacementButFailsOver(t *testing.T) {
	w := settled(t)
	w.cluster.Maintenance = true
	w.kill("n0")
	w.join("n4")
	w.converge()
	require.Zero(t, w.made)
	for _, replicas := range w.view() {
		require.Equal(t, 1, count(replicas, helix.Master))
	}
	w.cluster.Maintenance = false
	w.converge()
	w.requireEven("n1", "n2", "n3", "n4")
}

func TestUnreadableConfigMovesNothing(t *testing.T) {
	w := settled(t)
	w.cluster.Instances["n0"].Config = nil
	before := w.view()
	w.converge()
	require.Equal(t, before, w.view())
}

func TestNoReplicaCountDropsNothing(t *testing.T) {
	w := settled(t)
	w.fullAuto(12, 0)
	require.Empty(t, w.pass())
	require.ErrorIs(t, w.result.Err, helix.ErrBadRecord)
}

func throttle(kind, scope string, most int) string {
	return fmt.Sprintf(`{"REBALANCE_TYPE":%q,"THROTTLE_SCOPE":%q,"MAX_PARTITION_IN_TRANSITION":"%d"}`, kind, scope,
		most)
}

func TestThrottles(t *testing.T) {
	for scope, first := range map[string]int{"CLUSTER": 1, "RESOURCE": 1, "INSTANCE": 4} {
		w := newWorld(t, helix.MasterSlave(), nodes(4)...)
		w.configure(nil, throttle("ANY", scope, 1))
		w.fullAuto(12, 2)
		require.Len(t, w.pass(), first, scope)
		require.Empty(t, w.pass(), "pending messages count")
		w.converge()
		w.serving(12, 2)()
	}

	w := settled(t)
	w.configure(nil, throttle("LOAD_BALANCE", "CLUSTER", 0))
	w.join("n4")
	require.Empty(t, w.pass())
	w.kill("n0")
	w.converge()
	w.serving(12, 2)()

	w = newWorld(t, helix.MasterSlave(), "a", "b")
	w.configure(nil, throttle("ANY", "CLUSTER", 0))
	w.semiAuto([]string{"a", "b"})
	require.Len(t, w.pass(), 2, "throttles are for FULL_AUTO alone")
}

func TestPlacementByCapability(t *testing.T) {
	w := settled(t)
	w.fullAuto(12, 2, field.RequiredCapabilities, "INDEX=2")
	w.join("old")
	w.revisions[[2]string{"old", "INDEX"}] = 1
	require.Empty(t, w.pass(), "nobody is capable, and nothing is dropped")

	w.join("new")
	w.revisions[[2]string{"new", "INDEX"}] = 2
	w.kill("n0")
	w.converge()
	w.serving(12, 2)()
	require.Empty(t, w.states["old"])
	require.Len(t, w.states["new"], w.made)

	clear(w.revisions) // As a hold or a rollback does.
	w.join("new")
	w.edit("n1", operation(instanceconfig.Evacuate))
	w.converge(w.serving(12, 1))
	w.serving(12, 2)()
	require.Len(t, w.states["new"], w.made)
}

func TestAReplicaThatIsNotServingReplacesNone(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"awaited": func(w *world) { w.kill("b") },
		"unknown": func(w *world) { w.cluster.Instances["b"].Config = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, helix.MasterSlave(), "a", "b", "c")
			w.fullAuto(1, 1, "REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "0")
			w.hold("a=MASTER b=OFFLINE")
			lose(w)
			require.Empty(t, w.pass(), "the last copy")

			w.fullAuto(1, 2, "REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "1")
			w.hold("c=SLAVE")
			require.Empty(t, w.pass(), "the second of two")
		})
	}
}

func TestAReplicaOnItsWayDownIsNotTheOneKept(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a", "b", "c", "d")
	w.fullAuto(1, 2)
	w.hold("a=SLAVE b=SLAVE c=MASTER")
	w.edit("a", operation(instanceconfig.Evacuate))
	w.edit("b", operation(instanceconfig.Evacuate))
	w.enqueue("a", "SLAVE", "OFFLINE")
	require.Equal(t, []string{"d OFFLINE>SLAVE"}, w.pass())
}

func TestNoReplicaGoesWhereItsPartitionIsDisabled(t *testing.T) {
	for _, barred := range []string{"b", "c"} {
		w := newWorld(t, helix.MasterSlave(), "a", "b", "c")
		w.fullAuto(1, 1)
		w.hold("a=MASTER")
		w.edit("a", operation(instanceconfig.Evacuate))
		w.pass()
		w.queue = nil
		w.edit(barred, instanceconfig.DisablePartitions("db", "db_0"))
		w.converge()
		require.Empty(t, w.states["a"])
		require.Equal(t, 1, count(w.view()["db_0"], helix.Master))
	}
}

func TestEveningOutStopsAtTheMostPerInstance(t *testing.T) {
	w := settled(t)
	w.fullAuto(12, 2, "MAX_PARTITIONS_PER_INSTANCE", "2")
	w.join("n4")
	w.converge(w.serving(12, 2))
	require.Len(t, w.states["n4"], 2)
}

func TestARestartWithinTheDelayMovesNothingBetweenUnequalZones(t *testing.T) {
	w := newWorld(t, helix.MasterSlave())
	w.configure(map[string]string{"TOPOLOGY_AWARE_ENABLED": "true", "DELAY_REBALANCE_TIME": "60000"})
	for i, name := range nodes(7) {
		w.join(name, instanceconfig.Domain(fmt.Sprint("zone=", i/3)))
	}
	w.fullAuto(24, 3, "MIN_ACTIVE_REPLICAS", "2")
	w.converge()
	w.made = 0
	for _, name := range nodes(7) {
		w.kill(name)
		w.converge()
		w.join(name)
		w.converge()
		require.Zero(t, w.made, name)
	}
}

func TestALeaderStaysIfTheReplicaThatWasToSucceedItFails(t *testing.T) {
	w := newWorld(t, helix.MasterSlave())
	w.configure(map[string]string{"TOPOLOGY_AWARE_ENABLED": "true"})
	for name, zone := range map[string]string{"a": "0", "b": "1"} {
		w.join(name, instanceconfig.Domain("zone="+zone))
	}
	w.fullAuto(3, 2)
	w.states["a"] = replicas{"db_0": helix.Master, "db_1": helix.Master, "db_2": helix.Slave}
	w.states["b"] = replicas{"db_0": helix.Slave, "db_1": helix.Slave, "db_2": helix.Master}
	w.join("c", instanceconfig.Domain("zone=0"))
	require.Equal(t, []string{"c OFFLINE>SLAVE"}, w.pass())
	require.Equal(t, "db_0", w.queue[0].Partition)
	w.finish(0, helix.Error)
	require.NotContains(t, w.pass(), "a MASTER>SLAVE")
}

func TestALeavingInstanceHandsEachTopStateOnOnce(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), nodes(3)...)
	w.fullAuto(6, 3)
	w.converge()
	w.cluster.Instances["n0"].Reluctance = rules.Yielding
	var sent []string
	for range 5 {
		sent = append(sent, w.pass()...)
		w.finishAll()
	}
	require.Equal(t, []string{"n0 MASTER>SLAVE", "n0 MASTER>SLAVE", "n1 SLAVE>MASTER", "n2 SLAVE>MASTER"}, sent)
}
