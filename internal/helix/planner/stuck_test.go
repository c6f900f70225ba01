package planner_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// These tests are of replicas that cannot move, or cannot be made.

func TestANewLeaderLeavesAFailedMoveForTheOperator(t *testing.T) {
	for _, weighed := range []bool{true, false} {
		f := withDisks(t, 100)
		db := f.addWeighed("db", 1, 10, 10)
		if !weighed {
			db.weigh(nil)
		}
		f.rest()
		f.joinWith("n1", 100)
		require.Equal(t, 1, f.pass())
		db.finish(0, helix.Error)
		require.Zero(t, f.rest())

		f.changeLeader()
		require.Zero(t, f.pass())

		db.resetErrors()
		require.Zero(t, f.rest(), "the move goes on with the replica that was reset")
		db.requireEven("n0", "n1")
	}
}

func TestNothingWaitsForTheRoomOfAReplicaThatHasToStay(t *testing.T) {
	f := withDisks(t, 100, 50)
	f.edit("n1", instanceconfig.Tags(tag))
	stranded := f.addWeighed("stranded", 1, 80)
	f.rest()
	stranded.fullAuto(1, 1, field.MinActiveReplicas, "1", field.GroupTag, tag)

	db := f.addWeighed("db", 1, 60)
	require.Zero(t, f.rest())
	want := planner.Shortage{Partition: "db_0", Instance: "n1", Key: disk, Lacks: 10}
	require.Equal(t, []planner.Shortage{want}, db.result.Shortages())
}

func TestAPartitionWithNoSourceLeavesRoomToThoseThatCanBeMade(t *testing.T) {
	f := withDisks(t, 100)
	f.addWeighed("lost", 1, 80)
	f.rest()
	f.kill("n0")
	f.joinWith("n1", 100)
	db := f.addWeighed("db", 1, 60)
	f.rest()
	db.serving(1, 1)()
}

func TestAPartitionThatLacksAReplicaDoesNotGainItInACrowdedZone(t *testing.T) {
	f := withDisks(t, 100, 100, 5)
	f.configure(map[string]string{field.TopologyAware: "true"})
	for name, zone := range map[string]string{"n0": "a", "n1": "a", "n2": "b"} {
		f.edit(name, instanceconfig.Domain("zone="+zone))
	}
	db := f.addWeighed("db", 2, 10, 10)
	db.put("n0", 0, 1)
	f.rest()
	for partition, states := range db.view() {
		require.Len(t, states, 1, partition)
	}
}

func TestAFirstLoadThatWaitsForRoomBindsItsPartitionToNothing(t *testing.T) {
	f := withDisks(t, 10, 100)
	f.declare(rules.Local)
	db := f.add("db", helix.OnlineOffline())
	db.weigh(map[string]amounts{"db_0": {disk: 50}})
	db.semiAuto([]string{"n0"})
	require.Zero(t, f.rest())
	require.EqualError(t, db.result.Err, `partition "db_0" waits for room on instance "n0", which lacks 40 of "DISK"`)

	db.semiAuto([]string{"n1"})
	f.rest()
	require.Equal(t, []string{"n1"}, slices.Collect(maps.Keys(db.view()["db_0"])))
}

func TestPlacementAvoidsTheRoomOfReplicasThatCannotBeRead(t *testing.T) {
	f := withDisks(t, 100)
	hidden := f.addWeighed("hidden", 1, 80)
	f.rest()
	hidden.problem = helix.ErrBadRecord
	clear(hidden.states["n0"])
	f.joinWith("n1", 50)

	db := f.addWeighed("db", 1, 40)
	f.converge()
	require.Len(t, db.states["n1"], 1)
}

func TestALimitOnExtraReplicasLetsAShortListBeFilled(t *testing.T) {
	f := withDisks(t, 100, 100, 100)
	f.configure(nil, throttle("LOAD_BALANCE", "PARTITION", 1))
	db := f.addWeighed("db", 2, 10)
	db.put("n0", 0)
	db.put("n1", 0)
	f.edit("n0", operation(instanceconfig.Evacuate))
	f.edit("n1", operation(instanceconfig.Evacuate))
	require.Equal(t, 1, f.rest())
	db.serving(1, 2)()
}

func TestNothingMakesWayForAReplicaThatCanNeverFit(t *testing.T) {
	f := withDisks(t, 100, 100)
	f.addWeighed("db", 1, 5, 5, 5, 5)
	f.rest()
	large := f.add("large", helix.OnlineOffline())
	large.weigh(map[string]amounts{"db_0": {disk: 120}})
	large.semiAuto([]string{"n0"})
	require.Zero(t, f.rest())
}

func TestAFailedReplicaGivesWayInACrowdedZone(t *testing.T) {
	f := withDisks(t, 100, 100, 100, 100)
	f.configure(map[string]string{field.TopologyAware: "true"})
	for name, zone := range map[string]string{"n0": "a", "n1": "b", "n2": "b", "n3": "a"} {
		f.edit(name, instanceconfig.Domain("zone="+zone))
	}
	db := f.addWeighed("db", 2, 0, 0)
	db.weigh(nil)
	db.put("n0", 0)
	db.put("n1", 0, 1)
	db.put("n3", 1)
	db.states["n2"]["db_0"] = helix.Error
	f.edit("n0", operation(instanceconfig.Evacuate))
	f.rest()
	require.Equal(t, replicas{"n1": helix.Online, "n3": helix.Online}, db.view()["db_0"])
}

func TestNoTopStateIsPlannedThatWouldNotBeTaken(t *testing.T) {
	for name, hinder := range map[string]func(*fleet, *tenant){
		"failed":   func(_ *fleet, db *tenant) { db.states["n1"]["db_0"] = helix.Error },
		"yielding": func(f *fleet, _ *tenant) { f.cluster.Instances["n1"].Reluctance = rules.Yielding },
	} {
		f := withDisks(t, 100, 100)
		db := f.add("db", helix.MasterSlave())
		db.fullAuto(2, 2)
		db.states["n0"] = replicas{"db_0": helix.Master, "db_1": helix.Master}
		db.states["n1"] = replicas{"db_0": helix.Slave, "db_1": helix.Slave}
		hinder(f, db)
		f.converge()
		for partition, list := range db.result.Lists() {
			require.Equal(t, helix.Master, db.states[list[0]][partition], name)
		}
	}
}
