package placement_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/placement"
)

// instances returns n open instances, dealt over zones if that is not 0.
func instances(n, zones int) (all []placement.Instance) {
	for i := range n {
		all = append(all, placement.Instance{Name: fmt.Sprint("node-", i), Open: true})
		if zones > 0 {
			all[i].Zone = fmt.Sprint("zone-", i%zones)
		}
	}
	return all
}

func request(on []placement.Instance, partitions, replicas int, held [][]string) placement.Resource {
	req := placement.Resource{Name: "db", Instances: on}
	for p := range partitions {
		req.Partitions = append(req.Partitions, placement.Partition{
			Name: fmt.Sprint("db_", p), Replicas: replicas, Tops: 1,
		})
		if held != nil {
			req.Partitions[p].Holders, req.Partitions[p].AtTop = held[p], 1
		}
	}
	return req
}

// place places a resource that is alone in its cluster.
func place(r placement.Resource) [][]string {
	return placement.Place(placement.Request{Resources: []placement.Resource{r}})[0].Lists
}

func moves(before, after [][]string) (replicas, tops int) {
	for p, list := range after {
		for _, name := range list {
			if !slices.Contains(before[p], name) {
				replicas++
			}
		}
		if list[0] != before[p][0] {
			tops++
		}
	}
	return replicas, tops
}

func loads(on []placement.Instance, lists [][]string) (replicas, tops map[string]int) {
	replicas, tops = map[string]int{}, map[string]int{}
	for _, i := range on {
		replicas[i.Name], tops[i.Name] = 0, 0
	}
	for _, list := range lists {
		tops[list[0]]++
		for _, name := range list {
			replicas[name]++
		}
	}
	return replicas, tops
}

func requireEven(t *testing.T, on []placement.Instance, lists [][]string) {
	t.Helper()
	replicas, tops := loads(on, lists)
	require.Len(t, replicas, len(on))
	for _, load := range []map[string]int{replicas, tops} {
		counts := slices.Collect(maps.Values(load))
		require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1, load)
	}
}

func TestEleventhInstance(t *testing.T) {
	before := place(request(instances(10, 0), 1024, 3, nil))
	requireEven(t, instances(10, 0), before)
	after := place(request(instances(11, 0), 1024, 3, before))
	requireEven(t, instances(11, 0), after)

	replicas, tops := moves(before, after)
	t.Logf("moved %d replicas and %d top states", replicas, tops)
	require.Equal(t, 279, replicas, "the least possible")
	require.Less(t, tops, 2*1024/11)
}

func TestOnlyALostInstancesReplicasMove(t *testing.T) {
	before := place(request(instances(11, 0), 1024, 3, nil))
	held, _ := loads(instances(11, 0), before)
	after := place(request(instances(10, 0), 1024, 3, before))
	requireEven(t, instances(10, 0), after)
	replicas, _ := moves(before, after)
	require.Equal(t, held["node-10"], replicas)
}

func TestAnyChangeEndsEvenSpreadAndStable(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		partitions, replicas, zones := 1+random.IntN(60), 1+random.IntN(4), random.IntN(6)
		var lists [][]string
		for range 4 {
			on := instances(max(zones, 1)*(1+random.IntN(5)), zones)
			lists = place(request(on, partitions, replicas, lists))
			requireEven(t, on, lists)
			for _, list := range lists {
				require.Len(t, list, min(replicas, len(on)), "seed %d", seed)
				if zones > 0 {
					require.Equal(t, min(len(list), zones), zonesOf(on, list), "seed %d", seed)
				}
			}
			require.Equal(t, lists, place(request(on, partitions, replicas, lists)), "seed %d", seed)
		}
	}
}

func zonesOf(on []placement.Instance, list []string) int {
	zones := map[string]bool{}
	for _, i := range on {
		if slices.Contains(list, i.Name) {
			zones[i.Zone] = true
		}
	}
	return len(zones)
}

func TestZonesComeBeforeEvenness(t *testing.T) {
	on := instances(5, 1)
	on[4].Zone = "small"
	replicas, _ := loads(on, place(request(on, 40, 2, nil)))
	require.Equal(t, map[string]int{"node-0": 10, "node-1": 10, "node-2": 10, "node-3": 10, "node-4": 40}, replicas)
}

func TestClosedInstancesKeepButDoNotTake(t *testing.T) {
	before := place(request(instances(3, 0), 30, 2, nil))
	on := instances(5, 0)
	for i := range 4 {
		on[i].Open = false
	}
	replicas, _ := loads(on, place(request(on, 30, 2, before)))
	require.Equal(t, map[string]int{"node-0": 15, "node-1": 15, "node-2": 15, "node-3": 0, "node-4": 15}, replicas)
}

func TestMaxPerInstance(t *testing.T) {
	req := request(instances(2, 0), 10, 1, nil)
	req.MaxPerInstance = 3
	require.Len(t, slices.Concat(place(req)...), 6)
}

// smallResources has n of one partition each, which are counted.
func smallResources(n, replicas int, on []placement.Instance) *fleet {
	f := &fleet{instances: on}
	f.Tolerance = 0.05
	for i := range n {
		r := request(on, 1, replicas, nil)
		r.Name = fmt.Sprint("table", i)
		f.Resources = append(f.Resources, r)
	}
	return f
}

func listsOf(resources ...placement.Resource) (all [][]string) {
	for _, r := range resources {
		for _, p := range r.Partitions {
			all = append(all, p.Holders)
		}
	}
	return all
}

func TestSmallResourcesEvenOutTogether(t *testing.T) {
	f := smallResources(100, 3, instances(9, 3))
	f.settle(t)
	requireEven(t, f.instances, listsOf(f.Resources...))

	before := listsOf(f.Resources...)
	f.instances = instances(12, 3)
	f.settle(t)
	requireEven(t, f.instances, listsOf(f.Resources...))
	replicas, _ := moves(before, listsOf(f.Resources...))
	require.Equal(t, 75, replicas, "the least possible")
}

func TestTheSumOfResourcesMovesNothingWithinTheTolerance(t *testing.T) {
	for onFirst, wantMoves := range map[int]int{102: 0, 104: 4} {
		f := smallResources(200, 1, instances(2, 0))
		for i := range f.Resources {
			hold(&f.Resources[i].Partitions[0], fmt.Sprint("node-", min(i/onFirst, 1)))
		}
		before := listsOf(f.Resources...)
		f.settle(t)
		replicas, _ := moves(before, listsOf(f.Resources...))
		require.Equal(t, wantMoves, replicas)
	}
}

func withShares(shares ...int) []placement.Instance {
	on := instances(len(shares), 0)
	for i, share := range shares {
		on[i].Share = share
	}
	return on
}

func TestShares(t *testing.T) {
	for _, c := range []struct {
		shares               []int
		partitions, replicas int
		want                 []int
	}{
		{shares: []int{4000, 1000}, partitions: 12, replicas: 1, want: []int{10, 2}},
		{shares: []int{1000, 1000, 10}, partitions: 12, replicas: 1, want: []int{6, 6, 0}},
		{shares: []int{9000, 2000, 1000}, partitions: 30, replicas: 2, want: []int{30, 20, 10}},
		{shares: []int{1000, 0}, partitions: 4, replicas: 2, want: []int{4, 0}},
		{shares: []int{0, 0}, partitions: 4, replicas: 1, want: []int{2, 2}},
	} {
		req := request(withShares(c.shares...), c.partitions, c.replicas, nil)
		req.Measure = placement.ByShare
		replicas, _ := loads(req.Instances, place(req))
		for i, want := range c.want {
			require.Equal(t, want, replicas[fmt.Sprint("node-", i)], "%+v", c)
		}
	}
}

func TestSmallResourcesFollowSharesAndSizesInTheirSum(t *testing.T) {
	byShare := smallResources(50, 1, withShares(4000, 1000))
	for i := range byShare.Resources {
		byShare.Resources[i].Measure = placement.ByShare
	}
	bySize := smallResources(50, 1, instances(2, 0))
	bySize.Scored = []bool{true}
	bySize.Capacities = map[string]amounts{"node-0": {4000}, "node-1": {1000}}
	for _, f := range []*fleet{byShare, bySize} {
		f.settle(t)
		replicas, _ := loads(f.instances, listsOf(f.Resources...))
		require.Equal(t, map[string]int{"node-0": 40, "node-1": 10}, replicas)
	}
}

func BenchmarkJoin(b *testing.B) {
	sizes := []struct{ instances, zones, partitions int }{{10, 0, 1024}, {99, 3, 50_000}, {999, 3, 10_000}}
	for _, size := range sizes {
		b.Run(fmt.Sprintf("%+v", size), func(b *testing.B) {
			before := place(request(instances(size.instances, size.zones), size.partitions, 3, nil))
			req := request(instances(size.instances+1, size.zones), size.partitions, 3, before)
			for b.Loop() {
				place(req)
			}
		})
	}
}

// The last partition finds every other instance at the limit, until one of them passes a
// replica on.
func TestALimitLeavesNoPartitionShortWhileThereIsRoom(t *testing.T) {
	full := []string{"node-0", "node-1"}
	req := request(instances(3, 0), 3, 2, [][]string{full, full, {"node-2"}})
	req.MaxPerInstance = 2
	for _, list := range place(req) {
		require.Len(t, list, 2)
	}
}

func TestSpreadingOverZonesMovesAFollowerAndNotTheLeader(t *testing.T) {
	sameZone := []string{"node-0", "node-2"}
	lists := place(request(instances(3, 2), 1, 2, [][]string{sameZone}))
	require.Equal(t, [][]string{{"node-0", "node-1"}}, lists)
}

func TestABarredHolderTakesNoPlaceFromAnother(t *testing.T) {
	req := request(instances(3, 2), 1, 2, [][]string{{"node-0", "node-2", "node-1"}})
	req.Partitions[0].Barred = []string{"node-1"}
	require.Equal(t, [][]string{{"node-0", "node-2"}}, place(req))
}

func TestOfTheFullestTheOneWithTheShortestWayGives(t *testing.T) {
	held := [][]string{
		{"node-0", "node-1"}, {"node-0", "node-1"},
		{"node-1", "node-2"}, {"node-1", "node-2"},
	}
	req := request(instances(3, 0), 4, 2, held)
	for p := range req.Partitions {
		req.Partitions[p].Pinned = true
	}
	_, tops := moves(held, place(req))
	require.Equal(t, 1, tops)
}

func TestEveningOutMovesAFollowerAndNotTheLeader(t *testing.T) {
	held := [][]string{{"node-0", "node-2"}, {"node-1", "node-0"}, {"node-2", "node-0"}}
	replicas, tops := moves(held, place(request(instances(3, 0), 3, 2, held)))
	require.Equal(t, 1, replicas)
	require.Zero(t, tops)
}
