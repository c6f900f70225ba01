package controller_test

import (
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/message"
)

const (
	maintenanceSignal = "CONTROLLER/MAINTENANCE"
	replicaLimit      = "MAX_PARTITIONS_PER_INSTANCE"
)

func (r *rig) switches() []string { return r.get("CONTROLLER/HISTORY").Lists["MAINTENANCE_HISTORY"] }

func (r *rig) operator() *admin.Admin { return admin.New(r.cluster(r.zk.Addr())) }

func TestLeavesJavasMaintenance(t *testing.T) {
	r := emptyRig(t, "a", "b", "evacuated")
	r.configure("MAX_OFFLINE_INSTANCES_ALLOWED", "1", "NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT", "0")
	config := r.get("CONFIGS/PARTICIPANT/evacuated")
	require.NoError(t, instanceconfig.SetOperation(instanceconfig.Evacuate, instanceconfig.ByUser, "")(config))
	r.put("CONFIGS/PARTICIPANT/evacuated", config)
	r.kill("b")
	r.set(maintenanceSignal,
		"TRIGGERED_BY", "CONTROLLER", "AUTO_TRIGGER_REASON", "MAX_INSTANCES_UNABLE_TO_ACCEPT_ONLINE_REPLICAS")
	r.fullAuto()
	r.start("c")
	r.settle()
	require.True(t, r.has(maintenanceSignal))
	require.Empty(t, r.queue("a"), "a new resource is not placed in maintenance")

	r.join("b")
	r.load(map[string]int{"a": 3, "b": 3})
	require.Len(t, r.switches(), 1)
}

func TestReplicaLimitBeginsAndEndsMaintenance(t *testing.T) {
	r := emptyRig(t, "a", "b", "c")
	r.configure(replicaLimit, "3")
	r.fullAuto()
	first := r.start("first")
	r.load(map[string]int{"a": 2, "b": 2, "c": 2})
	r.kill("a")
	r.load(map[string]int{"b": 3, "c": 3})
	require.Empty(t, r.switches())

	r.kill("b")
	r.load(map[string]int{"c": 3})
	r.settle()
	require.Equal(t, "MAX_PARTITION_PER_INSTANCE_EXCEEDED", r.get(maintenanceSignal).Simple["AUTO_TRIGGER_REASON"])
	require.NoError(t, first.Close())
	r.start("second")
	r.settle()
	require.Empty(t, r.queue("c"))
	require.Len(t, r.switches(), 1, "it stays in for as long as the cause lasts")

	r.join("a")
	r.load(map[string]int{"a": 3, "c": 3})
	require.Len(t, r.switches(), 2)

	r.kill("a")
	r.await("maintenance", func() bool { return r.has(maintenanceSignal) })
	require.NoError(t, r.operator().EnterMaintenance(t.Context(), "mine now"))
	r.configure(replicaLimit, "-1")
	r.settle()
	require.True(t, r.has(maintenanceSignal), "an operator's maintenance is the operator's to end")
	require.NoError(t, r.operator().Allowing(admin.DataLoss).ExitMaintenance(t.Context()))
	r.load(map[string]int{"c": 6})
}

func TestReplicaLimitCountsAllResources(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.configure(replicaLimit, "2")
	r.masterSlave("one", "a", "b")
	r.masterSlave("two", "b", "a")
	c := r.start("c")
	r.converge("one", one("one_0", "a", "MASTER", "b", "SLAVE"))
	r.converge("two", one("two_0", "a", "SLAVE", "b", "MASTER"))

	r.masterSlave("three", "a")
	require.ErrorContains(t, r.awaitProblem(c, "", ""), replicaLimit)
	r.kill("b")
	r.converge("two", one("two_0", "a", "MASTER"))
	r.settle()
	require.True(t, r.has(maintenanceSignal))
	require.Empty(t, r.queue("a"))
	require.Empty(t, r.view("three"))

	r.zk.Delete("/demo/IDEALSTATES/one")
	r.await("the load that was held back", func() bool {
		for _, m := range r.queue("a") {
			if m.Resource == "three" {
				require.False(t, r.has(r.statePath("a", "one")), "it must wait for the drop")
			}
		}
		r.obey()
		return r.view("three")["three_0"]["a"] == helix.Master
	})
	r.settle()
	require.Len(t, r.switches(), 2)
	require.Empty(t, c.Status().Problems)
}

// wasAway writes into a lost puppet's history that it went so long ago.
func (r *rig) wasAway(instance string, span time.Duration) {
	record := helix.NewRecord(instance)
	history.NoteOffline(record, time.Now().Add(-span))
	r.put("INSTANCES/"+instance+"/HISTORY", record)
}

func TestLateInstanceIsLeftOutOfMaintenance(t *testing.T) {
	r := emptyRig(t, "late", "soon", "stays")
	r.configure("OFFLINE_NODE_TIME_OUT_FOR_MAINTENANCE_MODE", "600000")
	r.masterSlave("db", "late", "soon", "stays")
	r.kill("late")
	r.kill("soon")
	r.wasAway("late", time.Hour)
	r.wasAway("soon", time.Minute)
	r.set(maintenanceSignal, "TRIGGERED_BY", "USER", "TIMESTAMP", message.Millis(time.Now().Add(-time.Minute)))
	c := r.start("c")
	r.converge("db", one("db_0", "stays", "MASTER"))

	r.join("late")
	r.store(message.Message{Target: "late", Resource: "db", Partition: "db_0", Model: "MasterSlave", To: "OFFLINE"})
	r.join("soon")
	r.converge("db", one("db_0", "soon", "MASTER", "stays", "SLAVE"))
	require.ErrorContains(t, r.awaitProblem(c, "", "late"), "left out")
	require.NoError(t, r.operator().WaitConverged(t.Context()))
	require.Empty(t, r.queue("late"))

	r.zk.Delete("/demo/" + maintenanceSignal)
	r.converge("db", one("db_0", "late", "MASTER", "soon", "SLAVE", "stays", "SLAVE"))
	require.Empty(t, c.Status().Problems)
}

func TestLateMasterIsNotOverlooked(t *testing.T) {
	r := emptyRig(t, "late", "stays")
	r.masterSlave("db", "late", "stays")
	r.wasAway("late", time.Hour)
	r.set(maintenanceSignal, "TRIGGERED_BY", "USER", "TIMESTAMP", message.Millis(time.Now().Add(-time.Minute)))
	r.start("c")
	r.converge("db", one("db_0", "late", "MASTER", "stays", "SLAVE"))

	r.configure("OFFLINE_NODE_TIME_OUT_FOR_MAINTENANCE_MODE", "600000")
	r.settle()
	require.Empty(t, r.queue("stays"))
	require.Equal(t, []string{"late", "stays"}, slices.Sorted(maps.Keys(r.view("db")["db_0"])))
}

// justBefore runs f once, ahead of the first request of some kind for a node. It returns whether it has.
func (r *rig) justBefore(op helixtest.Op, path string, f func()) (ran func() bool) {
	var started, finished atomic.Bool
	r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == op && req.Path == "/demo/"+path && started.CompareAndSwap(false, true) {
			f()
			finished.Store(true)
		}
		return nil
	})
	return finished.Load
}

func TestMaintenanceThatIsTakenOverAtTheLastMomentStays(t *testing.T) {
	r := emptyRig(t, "a")
	r.configure("NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT", "0")
	r.set(maintenanceSignal, "TRIGGERED_BY", "CONTROLLER", "AUTO_TRIGGER_REASON", "MAX_OFFLINE_INSTANCES_EXCEEDED")
	takenOver := r.justBefore(helixtest.OpDelete, maintenanceSignal, func() {
		r.set(maintenanceSignal, "TRIGGERED_BY", "USER")
	})
	r.start("c")
	r.await("the attempt to leave", takenOver)
	r.settle()
	require.True(t, r.has(maintenanceSignal))
	require.Empty(t, r.switches())
}
