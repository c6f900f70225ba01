package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

func (w *world) pin(lists map[string][]string) {
	w.config = helix.NewRecord("db")
	w.config.Lists = lists
}

func TestAPinnedListOverrulesPlacement(t *testing.T) {
	w := settled(t)
	pinned := map[string][]string{"db_0": {"n3", "n2", "n1"}, "db_1": {"n3"}, "db_2": {}, "db_3": {"ANY_LIVEINSTANCE"}}
	w.pin(pinned)
	w.converge(w.serving(12, 1))
	require.NoError(t, w.result.Err)
	require.Equal(t, replicas{"n3": helix.Master, "n2": helix.Slave, "n1": helix.Slave}, w.view()["db_0"])
	require.Equal(t, replicas{"n3": helix.Master}, w.view()["db_1"])
	require.Len(t, w.view()["db_2"], 2, "an empty list pins nothing")
	require.Len(t, w.view()["db_3"], 4)
	w.requireEven(nodes(4)...)
	require.Equal(t, pinned["db_0"], maps.Collect(w.result.Lists())["db_0"])

	w.kill("n3")
	w.converge()
	require.Equal(t, replicas{"n2": helix.Master, "n1": helix.Slave}, w.view()["db_0"], "it is not replaced")

	w.join("n3")
	w.pin(nil)
	w.converge()
	for partition, replicas := range w.view() {
		require.Len(t, replicas, 2, partition)
	}
}

func TestAStateWithTheCountNIsOnEveryInstance(t *testing.T) {
	states := []helix.State{
		{Name: helix.Master, Count: 1}, {Name: helix.Slave, Count: helix.AllCandidates}, {Name: helix.Offline},
	}
	model, err := helix.NewStateModel("Everywhere", helix.Offline, states, helix.MasterSlave().Hops())
	require.NoError(t, err)
	w := newWorld(t, model, nodes(4)...)
	w.fullAuto(2, 1, "REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "1")
	w.converge()
	w.serving(2, 4)()

	w.kill("n0")
	w.join("n4")
	w.edit("n1", instanceconfig.DisablePartitions("db", "db_1"))
	w.converge()
	require.Len(t, w.states["n4"], 2, "a new instance does not wait for a lost one")
	require.NoError(t, w.result.Err)
}

func TestEveryControlOfTheDelay(t *testing.T) {
	onDemand := func(offset time.Duration) func(*world) {
		return func(w *world) {
			at := fmt.Sprint(w.cluster.Now.Add(offset).UnixMilli())
			w.configure(map[string]string{"LAST_ON_DEMAND_REBALANCE_TIMESTAMP": at})
		}
	}
	cluster := func(name, value string) func(*world) {
		return func(w *world) { w.configure(map[string]string{name: value}) }
	}
	delayed := []string{"REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "1"}
	ideal := func(fields ...string) func(*world) {
		return func(w *world) { w.fullAuto(12, 2, slices.Concat(delayed, fields)...) }
	}
	for name, c := range map[string]struct {
		set   func(*world)
		waits bool
	}{
		"nothing else":         {set: ideal(), waits: true},
		"an earlier demand":    {set: onDemand(-time.Second), waits: true},
		"a later demand":       {set: onDemand(time.Second)},
		"cluster, not enabled": {set: cluster("DELAY_REBALANCE_ENABLED", "false")},
		"cluster, disabled":    {set: cluster("DELAY_REBALANCE_DISABLED", "true")},
		"ideal, not enabled":   {set: ideal("DELAY_REBALANCE_ENABLED", "false")},
		"ideal, disabled":      {set: ideal("DELAY_REBALANCE_DISABLED", "true")},
		"the older rebalancer": {
			set: ideal("REBALANCER_CLASS_NAME", "org.apache.helix.controller.rebalancer.AutoRebalancer"),
		},
		"instance": {set: func(w *world) { w.edit("n0", instanceconfig.Field("DELAY_REBALANCE_ENABLED", "false")) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, delayed...)
			w.kill("n0")
			w.converge()
			c.set(w)
			w.converge()
			require.Equal(t, c.waits, w.made == 0)
		})
	}
}

// failFollowers puts a follower of each of the first partitions in ERROR.
func (w *world) failFollowers(partitions int) {
	for p := range partitions {
		partition := fmt.Sprint("db_", p)
		for name, state := range w.view()[partition] {
			if state == helix.Slave {
				w.states[name][partition] = helix.Error
			}
		}
	}
}

func TestTooManyPartitionsInErrorHaltMoves(t *testing.T) {
	for name, c := range map[string]struct {
		fields map[string]string
		failed int
		halts  bool
	}{
		"one, by default": {failed: 1},
		"two, by default": {failed: 2, halts: true},
		"all":             {failed: 12, halts: true},
		"the older field": {failed: 3, fields: map[string]string{"ERROR_PARTITION_THRESHOLD_FOR_LOAD_BALANCE": "3"}},
		"the newer field wins": {failed: 1, halts: true, fields: map[string]string{
			"ERROR_PARTITION_THRESHOLD_FOR_LOAD_BALANCE":             "3",
			"ERROR_OR_RECOVERY_PARTITION_THRESHOLD_FOR_LOAD_BALANCE": "0",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t)
			w.configure(c.fields)
			w.failFollowers(c.failed)
			before := w.view()
			w.join("n4")
			w.converge()
			if c.halts {
				require.Equal(t, before, w.view())
			} else {
				require.NotEmpty(t, w.states["n4"])
			}
			failed := 0
			for _, replicas := range w.view() {
				failed += count(replicas, helix.Error)
			}
			require.Equal(t, c.failed, failed, "no replica in ERROR is dropped for the sake of balance")
		})
	}
}

func TestAHaltHoldsBackNoRepair(t *testing.T) {
	w := settled(t)
	w.declare(rules.Rebuildable)
	w.failFollowers(12)
	w.join("n0")
	w.join("n1")
	w.converge()
	w.edit("n1", operation(instanceconfig.Evacuate))
	w.converge()
	require.ErrorContains(t, w.result.Err, "moves are halted")

	w.kill("n0")
	w.converge()
	for partition, replicas := range w.view() {
		require.Len(t, replicas, 2, partition)
		require.Equal(t, 1, count(replicas, helix.Master), partition)
	}

	simulation{world: w}.resetErrors()
	w.converge()
	require.Empty(t, w.states["n1"])
}

func TestAPartitionThrottleLimitsExtraReplicas(t *testing.T) {
	w := newWorld(t, helix.OnlineOfflineWithBootstrap(), nodes(3)...)
	w.configure(nil, throttle("LOAD_BALANCE", "PARTITION", 0))
	w.fullAuto(2, 3)
	require.Len(t, w.pass(), 6, "it holds back no first load")
	w.converge()
	for _, name := range nodes(3) {
		w.join("new_" + name)
		w.edit(name, operation(instanceconfig.Evacuate))
	}
	require.Empty(t, w.pass())

	w.configure(nil, throttle("LOAD_BALANCE", "PARTITION", 1))
	w.converge(w.serving(2, 3), func() {
		for _, replicas := range w.view() {
			require.LessOrEqual(t, count(replicas, helix.Online, "BOOTSTRAP"), 4)
		}
	})
	for _, name := range nodes(3) {
		require.Empty(t, w.states[name])
	}
}

func TestResourcesPassAThrottleByPriority(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), "a")
	w.configure(map[string]string{"RESOURCE_PRIORITY_FIELD": "rank"}, throttle("ANY", "CLUSTER", 3))
	var results []*planner.Result
	for _, r := range []struct{ name, inIdeal, inConfig string }{
		{name: "none"}, {name: "negative", inIdeal: "-5"}, {name: "second", inIdeal: "9", inConfig: "2"},
		{name: "first", inIdeal: "3"},
	} {
		w.fullAuto(1, 1, "rank", r.inIdeal)
		w.config = helix.NewRecord("db")
		w.config.Simple["rank"] = r.inConfig
		resource := w.resource()
		resource.Name = r.name
		results = append(results, planner.Plan(w.cluster, resource, nil))
	}
	var order []string
	for _, s := range planner.Admit(w.cluster, w.limits, results) {
		order = append(order, s.Resource)
	}
	require.Equal(t, []string{"first", "second", "negative"}, order)
}

func TestAnUnknownInstanceGivesUpItsLeadAtOnce(t *testing.T) {
	for _, maintenance := range []bool{false, true} {
		w := settled(t)
		w.configure(nil, throttle("LOAD_BALANCE", "INSTANCE", 6))
		w.cluster.Maintenance = maintenance
		w.edit("n0", operation(instanceconfig.Unknown))
		w.pass()
		w.finishAll()
		require.Zero(t, count(w.states["n0"], helix.Master))
		w.converge(w.serving(12, 2))
		require.Equal(t, maintenance, len(w.states["n0"]) > 0)
	}
}

func TestTheDelayRunsFromWhenABatchDisabledAnInstance(t *testing.T) {
	w := settled(t, "REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "1")
	w.edit("n0", operation(instanceconfig.Disable))
	w.converge()
	require.Zero(t, w.made)

	config := helix.NewRecord("demo")
	longAgo := w.cluster.Now.Add(-time.Hour).UnixMilli()
	config.SetEntry("DISABLED_INSTANCES_WITH_INFO", "n0",
		fmt.Sprint("HELIX_DISABLED_TYPE=USER_OPERATION,HELIX_ENABLED_DISABLE_TIMESTAMP=", longAgo))
	var err error
	w.cluster.Settings, err = rules.ParseCluster(config)
	require.NoError(t, err)
	w.converge()
	require.Equal(t, 6, w.made)
}

func TestStatesWithANumberAreFilledWhateverTheReplicas(t *testing.T) {
	w := newWorld(t, tieredModel(t), nodes(3)...)
	w.fullAuto(1, 1)
	w.converge()
	require.Len(t, w.view()["db_0"], 2)
	require.Equal(t, 2, count(w.view()["db_0"], "HOT"))
}

func TestListsThatTheIdealStateCutsShortArePersistedOnce(t *testing.T) {
	w := settled(t, "listField.bound", "1")
	w.configure(map[string]string{"PERSIST_BEST_POSSIBLE_ASSIGNMENT": "true"})
	stored := w.ideal.Record()
	planner.Persisted(w.cluster, w.resource(), w.result).Apply(stored)
	w.ideal = helix.NewIdealState(stored)
	require.Empty(t, w.pass())
	require.Nil(t, planner.Persisted(w.cluster, w.resource(), w.result))
}

func TestANewLeaderDoesNotLiftAHaltByDroppingWhatFailed(t *testing.T) {
	w := settled(t)
	for partition, replicas := range w.view() {
		if replicas["n0"] == "" {
			w.states["n0"][partition] = helix.Error // As a move that failed leaves it.
		}
	}
	w.result = nil
	require.Empty(t, w.pass())
}
