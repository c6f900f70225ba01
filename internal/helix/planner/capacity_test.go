package planner_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Every pass of a fleet fails its test if a message passes a capacity.

const disk = "DISK"

// withDisks returns a fleet whose instances n0, n1 and so on have those capacities.
func withDisks(t *testing.T, capacities ...int) *fleet {
	f := newFleet(t, 0, disk)
	f.audited = true
	for n, name := range nodes(len(capacities)) {
		f.joinWith(name, capacities[n])
	}
	return f
}

func (f *fleet) joinWith(name string, capacity int) {
	f.join(name)
	f.resize(name, amounts{disk: capacity})
}

// addWeighed adds a FULL_AUTO resource with a partition of each weight.
func (f *fleet) addWeighed(name string, replicas int, weights ...int) *tenant {
	t := f.add(name, helix.OnlineOffline())
	t.auto = true
	t.fullAuto(len(weights), replicas, field.MinActiveReplicas, "1")
	byPartition := map[string]amounts{}
	for n, weight := range weights {
		byPartition[storedPartition(n)] = amounts{disk: weight}
	}
	t.weigh(byPartition)
	return t
}

// put has some partitions serve on an instance.
func (t *tenant) put(instance string, partitions ...int) {
	for _, n := range partitions {
		t.states[instance][storedPartition(n)] = helix.Online
	}
}

func (f *fleet) freeDisks() (free []int) {
	for _, name := range f.cluster.Names {
		free = append(free, f.free(name, disk))
	}
	return free
}

// rest converges, judges the outcome, and returns how many replicas were made.
func (f *fleet) rest() (made int) {
	made = f.converge()
	f.requireRest()
	return made
}

func TestSmallPartitionsMakeRoomForALargeOneOfAnotherResource(t *testing.T) {
	f := withDisks(t, 100, 100, 100)
	small := f.addWeighed("small", 1, slices.Repeat([]int{10}, 15)...)
	f.rest()
	require.Equal(t, []int{50, 50, 50}, f.freeDisks())

	large := f.addWeighed("large", 1, 80)
	f.pass()
	require.Empty(t, large.queue)
	require.NoError(t, large.result.Err, "to wait for moves is no problem")
	f.rest()
	large.serving(1, 1)()
	small.serving(15, 1)()
}

func TestTwoFullInstancesTradeOnlyThroughRoomThatIsThere(t *testing.T) {
	f := newFleet(t, 0, "CPU", disk)
	for _, name := range nodes(2) {
		f.join(name)
		f.resize(name, amounts{"CPU": 100, disk: 100})
	}
	db := f.addWeighed("db", 1, 0, 0, 0, 0)
	busy, large := amounts{"CPU": 50, disk: 10}, amounts{"CPU": 10, disk: 50}
	db.weigh(map[string]amounts{"db_0": busy, "db_1": busy, "db_2": large, "db_3": large})
	db.put("n0", 0, 1)
	db.put("n1", 2, 3)
	require.Zero(t, f.rest(), "neither can take a replica before it has given one")
	require.NoError(t, db.result.Err)

	for _, name := range nodes(2) {
		f.resize(name, amounts{"CPU": 110, disk: 110})
	}
	require.Equal(t, 2, f.rest())
	require.Equal(t, []int{50, 50}, f.freeDisks())
}

func TestWhatDoesNotFitIsNamedAndIsPlacedWhenThereIsRoom(t *testing.T) {
	f := withDisks(t, 50, 40)
	db := f.addWeighed("db", 1, 70, 10, 10)
	require.Equal(t, 2, f.rest())
	lacks := int64(70 - f.free("n0", disk))
	want := planner.Shortage{Partition: "db_0", Instance: "n0", Key: disk, Lacks: lacks}
	require.Equal(t, []planner.Shortage{want}, db.result.Shortages())
	require.EqualError(t, db.result.Err, want.String())

	f.joinWith("n2", 70)
	require.Equal(t, 1, f.rest())
	require.NoError(t, db.result.Err)
	db.serving(3, 1)()
}

func TestManySmallResourcesEvenOut(t *testing.T) {
	f := newFleet(t, 0)
	for _, name := range nodes(4) {
		f.join(name)
	}
	for n := range 20 {
		small := f.add(fmt.Sprint("r", n), helix.MasterSlave())
		small.fullAuto(1, 2, field.MinActiveReplicas, "1")
		small.auto = true
		f.converge()
	}
	requireEach := func(replicas, masters int) {
		for _, name := range f.cluster.Names {
			held := map[string]string{}
			for _, small := range f.tenants {
				held[small.name] = small.states[name]["db_0"]
			}
			require.Equal(t, replicas, count(held, helix.Master, helix.Slave), name)
			require.InDelta(t, masters, count(held, helix.Master), 1, name)
		}
	}
	requireEach(10, 5)

	f.join("n4")
	require.Equal(t, 8, f.rest())
	requireEach(8, 4)
}

func TestAResourceWithUnreadableWeightsStaysAndTakesRoom(t *testing.T) {
	f := withDisks(t, 100)
	db := f.addWeighed("db", 1, 40, 40, 0)
	f.rest()

	db.weigh(db.weights)
	db.config.SetEntry(field.PartitionWeights, "db_2", "heavy")
	f.joinWith("n1", 30)
	other := f.addWeighed("other", 1, 30, 30)
	require.Equal(t, 1, f.converge())
	require.Len(t, db.states["n0"], 3)
	require.ErrorIs(t, db.result.Err, helix.ErrBadRecord)
	require.Len(t, other.result.Shortages(), 1)
}

func TestADroppedResourceTakesRoomUntilItsReplicasAreGone(t *testing.T) {
	f := withDisks(t, 100)
	old := f.addWeighed("old", 1, 80)
	f.rest()

	old.ideal = nil
	old.config = nil // Its weights go with it.
	successor := f.addWeighed("new", 1, 80)
	for len(old.states["n0"]) > 0 {
		require.Equal(t, 1, f.pass())
		require.Empty(t, successor.queue)
		old.finishAll()
	}
	require.Equal(t, 1, f.rest())
}

func TestARestartWithinTheDelayMovesNoWeight(t *testing.T) {
	f := withDisks(t, 100, 150, 200, 100)
	f.configure(map[string]string{field.DelayTime: "60000"})
	f.addWeighed("a", 2, 30, 5, 12, 9, 20, 7)
	f.addWeighed("b", 3, 4, 16, 8, 2)
	f.rest()
	for _, name := range nodes(4) {
		f.kill(name)
		require.Zero(t, f.converge())
		f.cluster.Now = f.cluster.Now.Add(30 * time.Second)
		f.changeLeader()
		require.Zero(t, f.converge())
		f.join(name)
		require.Zero(t, f.rest())
	}
}

func TestADisabledResourceMovesNoLeaderOfAnother(t *testing.T) {
	f := newFleet(t, 0)
	for _, name := range nodes(2) {
		f.join(name)
	}
	off, on := f.add("off", helix.MasterSlave()), f.add("on", helix.MasterSlave())
	off.fullAuto(6, 2)
	on.fullAuto(3, 2)
	f.converge()
	for _, heavier := range [][2]string{{"n0", "n1"}, {"n1", "n0"}} {
		for n, leader := range []int{0, 0, 1} {
			on.states[heavier[leader]][storedPartition(n)] = helix.Master
			on.states[heavier[1-leader]][storedPartition(n)] = helix.Slave
		}
		before := on.view()
		off.fullAuto(6, 2, "HELIX_ENABLED", "false")
		f.changeLeader()
		off.holders, on.holders = nil, nil
		f.converge()
		f.changeLeader()
		f.converge()
		require.Equal(t, before, on.view())
	}
}
