package placement_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/placement"
)

type amounts = []int64

// A fleet is a request whose replicas go where they are placed.
type fleet struct {
	placement.Request
	instances []placement.Instance
}

// newFleet has an instance for each capacity, dealt over zones if that is not 0.
func newFleet(zones int, capacities ...amounts) *fleet {
	f := &fleet{instances: instances(len(capacities), zones)}
	f.Tolerance = 0.05
	f.Scored = slices.Repeat([]bool{true}, len(capacities[0]))
	f.Capacities = map[string]amounts{}
	for i, capacity := range capacities {
		f.Capacities[f.instances[i].Name] = capacity
	}
	return f
}

func alike(n int, capacity ...int64) []amounts { return slices.Repeat([]amounts{capacity}, n) }

// add makes a resource with a partition for each weight, and returns those.
func (f *fleet) add(name string, replicas int, weights ...amounts) []placement.Partition {
	r := placement.Resource{Name: name, Measure: placement.ByWeight}
	for p, weight := range weights {
		partition := placement.Partition{Name: fmt.Sprint(name, "_", p), Replicas: replicas, Tops: 1, Weight: weight}
		r.Partitions = append(r.Partitions, partition)
	}
	f.Resources = append(f.Resources, r)
	return r.Partitions
}

func hold(p *placement.Partition, instances ...string) {
	p.Holders = instances
	p.Present = instances
	p.AtTop = min(len(instances), 1)
}

func (f *fleet) place() []placement.Placement {
	for i := range f.Resources {
		f.Resources[i].Instances = f.instances
	}
	return placement.Place(f.Request)
}

// carryOut places once and follows that. It returns the weight of the first key that is
// copied, and how many lists have changed.
func (f *fleet) carryOut() (copied int64, changed int) {
	for r, placed := range f.place() {
		for n, list := range placed.Lists {
			p := &f.Resources[r].Partitions[n]
			for _, instance := range list {
				if !slices.Contains(p.Holders, instance) && p.Weight != nil {
					copied += p.Weight[0]
				}
			}
			if !slices.Equal(list, p.Holders) {
				changed++
			}
			hold(p, list...)
		}
	}
	return copied, changed
}

// settle carries placements out until one changes nothing.
func (f *fleet) settle(t *testing.T) (copied int64) {
	t.Helper()
	for range 8 {
		more, changed := f.carryOut()
		copied += more
		if changed == 0 {
			return copied
		}
	}
	require.Fail(t, "the replicas do not come to rest")
	return 0
}

// load sums one key over each instance's replicas, or only over its top states.
func (f *fleet) load(key int, onlyTops bool) map[string]int64 {
	load := map[string]int64{}
	for _, r := range f.Resources {
		for _, p := range r.Partitions {
			for rank, instance := range p.Holders {
				if rank == 0 || !onlyTops {
					load[instance] += p.Weight[key]
				}
			}
		}
	}
	return load
}

// spread returns the least and greatest use of a key, beside the mean.
func (f *fleet) spread(key int, onlyTops bool) (least, most float64) {
	load := f.load(key, onlyTops)
	var total, capacity float64
	for _, i := range f.instances {
		total += float64(load[i.Name])
		capacity += float64(f.Capacities[i.Name][key])
	}
	least = math.Inf(1)
	for _, i := range f.instances {
		use := float64(load[i.Name]) / float64(f.Capacities[i.Name][key]) * capacity / total
		least, most = min(least, use), max(most, use)
	}
	return least, most
}

func (f *fleet) requireWithin(t *testing.T, tolerance float64) {
	t.Helper()
	for key := range f.Scored {
		for _, onlyTops := range []bool{false, true} {
			least, most := f.spread(key, onlyTops)
			require.InDelta(t, 1, least, tolerance, "key %d, only top states: %t", key, onlyTops)
			require.InDelta(t, 1, most, tolerance, "key %d, only top states: %t", key, onlyTops)
		}
	}
}

// mixedFleet has 21 instances of three sizes in 5 zones, of which the last has yet to join.
func mixedFleet(seed uint64) (f *fleet, all []placement.Instance) {
	random := rand.New(rand.NewPCG(seed, 2))
	var capacities []amounts
	for i := range 21 {
		size := []int64{1, 2, 2, 4}[i/5%4]
		capacities = append(capacities, amounts{size * 30_000, size * 40_000})
	}
	f = newFleet(5, capacities...)
	skewed := func() int64 { return 1 + int64(100*math.Exp(0.7*random.NormFloat64())) }
	for r := range 4 {
		var weights []amounts
		for range 500 {
			weights = append(weights, amounts{skewed(), skewed()})
		}
		f.add(fmt.Sprint("db", r), 3, weights...)
	}
	all = f.instances
	f.instances = all[:20]
	return f, all
}

func TestEveryKeyAndTheTopStatesAreEvenedOutWithLittleMoved(t *testing.T) {
	for seed := range uint64(3) {
		f, all := mixedFleet(seed)
		f.settle(t)
		f.requireWithin(t, 0.02)

		f.instances = all
		copied := f.settle(t)
		f.requireWithin(t, 0.05)
		require.InEpsilon(t, f.load(0, false)["node-20"], copied, 0.05, "nearly all goes to the newcomer")

		lost := f.load(0, false)["node-0"]
		f.instances = all[1:]
		require.Equal(t, lost, f.settle(t))
		f.requireWithin(t, 0.05)
	}
}

func TestEachResourceIsSpreadToo(t *testing.T) {
	f, all := mixedFleet(1)
	f.settle(t)
	f.instances = all
	f.settle(t)
	total, _ := loads(all, listsOf(f.Resources...))
	for _, r := range f.Resources {
		own, _ := loads(all, listsOf(r))
		for instance, n := range own {
			require.InDelta(t, 0.25, float64(n)/float64(total[instance]), 0.1, "%s on %s", r.Name, instance)
		}
	}
}

// twoNodes has so many replicas of weight 1 on each, which are all alike but for that.
func twoNodes(first, second int) *fleet {
	f := newFleet(0, alike(2, 1000)...)
	partitions := f.add("db", 1, alike(first+second, 1)...)
	for n := range partitions {
		hold(&partitions[n], fmt.Sprint("node-", min(n/first, 1)))
	}
	return f
}

func TestNothingMovesWithinTheTolerance(t *testing.T) {
	require.Zero(t, twoNodes(104, 96).settle(t))

	beyond := twoNodes(106, 94)
	require.EqualValues(t, 5, beyond.settle(t), "it goes on to well within")

	lenient := twoNodes(115, 85)
	lenient.Tolerance = 0.2
	require.Zero(t, lenient.settle(t))

	unscored := twoNodes(150, 50)
	unscored.Scored = []bool{true, false}
	for name := range unscored.Capacities {
		unscored.Capacities[name] = amounts{1000, 1000}
	}
	for n := range unscored.Resources[0].Partitions {
		unscored.Resources[0].Partitions[n].Weight = amounts{int64(1 + 2*(n/150)), 1}
	}
	require.Zero(t, unscored.settle(t), "only the second key is uneven")
}

func TestTheFullestGivesWayEvenIfItThenHasTooLittle(t *testing.T) {
	f := newFleet(0, amounts{150}, amounts{450}, amounts{450})
	partitions := f.add("db", 1, amounts{37}, amounts{4}, amounts{116}, amounts{115})
	for n, instance := range []string{"node-0", "node-0", "node-1", "node-2"} {
		hold(&partitions[n], instance)
	}
	require.EqualValues(t, 4, f.settle(t))
}

func TestFewHeavyPartitionsAreSwapped(t *testing.T) {
	f := newFleet(0, alike(2, 200)...)
	partitions := f.add("db", 1, amounts{40}, amounts{30}, amounts{30}, amounts{20})
	for n := range partitions {
		hold(&partitions[n], fmt.Sprint("node-", n/2))
	}
	f.settle(t)
	require.Equal(t, map[string]int64{"node-0": 60, "node-1": 60}, f.load(0, false))
}

func TestSmallPartitionsMakeRoomForALargeOne(t *testing.T) {
	f := newFleet(0, alike(3, 100)...)
	f.add("small", 1, alike(18, 10)...)
	f.settle(t)
	f.add("large", 1, amounts{70})
	f.Tolerance = 1000
	require.EqualValues(t, 70+30, f.settle(t), "just enough makes way")
	require.Len(t, f.Resources[1].Partitions[0].Holders, 1)
	for _, load := range f.load(0, false) {
		require.LessOrEqual(t, load, int64(100))
	}
}

func TestWhatDoesNotFitIsNamedAndTheRestPlaced(t *testing.T) {
	f := newFleet(0, amounts{100, 50}, amounts{100, 80})
	f.add("db", 1, amounts{10, 10}, amounts{10, 95}, amounts{10, 10})
	f.settle(t)
	placed := f.place()[0]
	require.Len(t, slices.Concat(placed.Lists...), 2)
	require.Len(t, placed.Shortages, 1)
	lacks := 95 - 80 + f.load(1, false)["node-1"]
	want := placement.Shortage{Partition: "db_1", Instance: "node-1", Key: 1, Lacks: lacks}
	require.Equal(t, want, placed.Shortages[0])
}

func TestEveryPartitionGetsOneReplicaBeforeAnyGetsTwo(t *testing.T) {
	f := newFleet(0, alike(3, 50)...)
	f.add("db", 3, amounts{30}, amounts{30}, amounts{30}, amounts{10}, amounts{10}, amounts{10})
	for _, list := range f.place()[0].Lists {
		require.NotEmpty(t, list)
	}
}

func TestALackOfRoomPutsNoTwoReplicasInOneZone(t *testing.T) {
	f := newFleet(2, amounts{100}, amounts{5}, amounts{100})
	f.add("db", 2, amounts{10})
	placed := f.place()[0]
	require.Len(t, placed.Lists[0], 1)
	require.Equal(t, []placement.Shortage{{Partition: "db_0", Instance: "node-1", Lacks: 5}}, placed.Shortages)
}

func TestAnInstanceOverItsCapacityShedsButLosesNothing(t *testing.T) {
	f := twoNodes(100, 100)
	f.Tolerance = 1000
	f.Capacities["node-0"] = amounts{90}
	require.EqualValues(t, 10, f.settle(t))

	f.Capacities["node-0"], f.Capacities["node-1"] = amounts{50}, amounts{115}
	require.EqualValues(t, 5, f.settle(t))
	require.Equal(t, map[string]int64{"node-0": 85, "node-1": 115}, f.load(0, false))
}

func TestAnInstanceOfUnknownCapacityKeepsWhatItHasAndTakesNoMore(t *testing.T) {
	f := twoNodes(20, 100)
	f.Capacities["node-0"] = amounts{-1}
	f.add("new", 1, alike(10, 1)...)
	f.settle(t)
	require.Equal(t, map[string]int64{"node-0": 20, "node-1": 110}, f.load(0, false))
}

func TestAMoveCountsOnNoRoomThatHasYetToBeFreed(t *testing.T) {
	f := newFleet(0, amounts{100, 100}, amounts{100, 100})
	partitions := f.add("db", 1, amounts{50, 1}, amounts{50, 1}, amounts{1, 50}, amounts{1, 50})
	for n := range partitions {
		hold(&partitions[n], fmt.Sprint("node-", n/2))
	}
	require.Zero(t, f.settle(t), "each would have to wait for the other")
}

func TestACopyThatIsBeingMadeIsFinished(t *testing.T) {
	f := twoNodes(110, 90)
	begun := &f.Resources[0].Partitions[57]
	begun.Present = []string{"node-0", "node-1"}
	begun.Begun = []string{"node-1"}
	require.Equal(t, []string{"node-1"}, f.place()[0].Lists[57])
}

func TestPartitionsThatWeighNothingAreCountedBySize(t *testing.T) {
	f := newFleet(0, amounts{4000}, amounts{1000})
	f.add("db", 1, alike(50, 0)...)
	replicas, _ := loads(f.instances, f.place()[0].Lists)
	require.Equal(t, map[string]int{"node-0": 40, "node-1": 10}, replicas)
}

func TestLimitsOnReplicasHoldAmongWeights(t *testing.T) {
	f := newFleet(0, amounts{4000}, amounts{1000})
	f.add("db", 1, alike(12, 10)...)
	f.Resources[0].MaxPerInstance = 7
	replicas, _ := loads(f.instances, f.place()[0].Lists)
	require.Equal(t, map[string]int{"node-0": 7, "node-1": 5}, replicas)

	f.MaxPerInstance = 5
	placed := f.place()[0]
	require.Len(t, slices.Concat(placed.Lists...), 10)
	require.Len(t, placed.Shortages, 2)
	require.Equal(t, placement.ReplicaLimit, placed.Shortages[0].Key)
}

func TestTheFullestGivesWayEvenIfAnEmptierKeyIsThenUneven(t *testing.T) {
	f := newFleet(0, amounts{150, 400}, amounts{450, 800}, amounts{450, 800})
	partitions := f.add("db", 1, amounts{41, 16}, amounts{7, 30}, amounts{108, 92}, amounts{108, 92})
	for n, instance := range []string{"node-0", "node-0", "node-1", "node-2"} {
		hold(&partitions[n], instance)
	}
	require.EqualValues(t, 7, f.settle(t))
}
