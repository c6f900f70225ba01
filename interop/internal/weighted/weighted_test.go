//go:build interop

package weighted

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFleetIsAsDescribed(t *testing.T) {
	shape := Fleet(1)
	c := Generate(shape, 1)
	require.Equal(t, c, Generate(shape, 1))
	require.NotEqual(t, c, Generate(shape, 2))
	for k, fill := range shape.Fill {
		assert.InDelta(t, fill, c.mean(k, Replicas), 0.001)
		var weights []int
		for _, partition := range c.Partitions {
			weights = append(weights, partition.Weight[k])
		}
		slices.Sort(weights)
		assert.Greater(t, weights[len(weights)*99/100], 8*weights[len(weights)/2])
		assert.LessOrEqual(t, slices.Max(weights), shape.Sizes[0][k]/10)
	}
}

// small returns instances a to d, each a zone, and partitions p and q, which weigh 10 and 30.
func small() Cluster {
	c := Cluster{Shape: Shape{Keys: []string{"DISK"}}}
	for _, name := range []string{"a", "b", "c", "d"} {
		c.Instances = append(c.Instances, Instance{Name: name, Zone: name, Capacity: []int{50}})
	}
	c.Partitions = []Partition{{Name: "p", Weight: []int{10}}, {Name: "q", Weight: []int{30}}}
	return c
}

func TestCheckFindsEachBrokenRule(t *testing.T) {
	lists := Lists{"p": {"a", "b", "c"}, "q": {"b", "c", "d"}}
	require.NoError(t, small().Check(lists))
	for want, spoil := range map[string]func(*Cluster){
		"r has 0 replicas":                 func(c *Cluster) { c.Partitions[1].Name = "r" },
		"q is on d, which is not live":     func(c *Cluster) { c.Instances[3].Lost = true },
		"q has two replicas in b":          func(c *Cluster) { c.Instances[3].Zone = "b" },
		"b is 1 over its capacity of DISK": func(c *Cluster) { c.Instances[1].Capacity[0] = 39 },
	} {
		c := small()
		spoil(&c)
		assert.EqualError(t, c.Check(lists), want)
	}
}

func TestMovementIsWeighedAgainstItsBound(t *testing.T) {
	const whole = 120.0
	before := Lists{"p": {"a", "b", "c"}, "q": {"b", "c", "d"}}
	lost, joined := small(), small()
	lost.Instances[0].Lost = true
	joined.Instances = append(joined.Instances, Instance{Name: "e", Zone: "e", Capacity: []int{50}})
	for name, test := range map[string]struct {
		cluster Cluster
		after   Lists
		want    Movement
	}{
		"loss":       {lost, Lists{"p": {"b", "c", "d"}, "q": before["q"]}, Movement{10, 10, 0.5}},
		"underfills": {joined, Lists{"p": {"a", "b", "e"}, "q": before["q"]}, Movement{10, 10, 0}},
		"overfills":  {joined, Lists{"p": before["p"], "q": {"b", "e", "d"}}, Movement{30, 24, 0}},
		"reshuffles": {joined, Lists{"p": {"a", "b", "e"}, "q": {"b", "a", "d"}}, Movement{40, 10, 0}},
	} {
		got := test.cluster.Movement(small(), before, test.after)
		assert.InDelta(t, test.want.Moved, got.Moved*whole, 1e-9, name)
		assert.InDelta(t, test.want.Least, got.Least*whole, 1e-9, name)
		assert.InDelta(t, test.want.Masters, got.Masters, 1e-9, name)
	}
}

// With four instances, a placement is which instance each partition leaves out, so all can be tried.
func TestNoPlacementIsBelowTheBound(t *testing.T) {
	const partitions = 4
	tightest := math.Inf(1)
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := small()
		c.Shape.Keys = []string{"DISK", "CPU"}
		for i := range c.Instances {
			c.Instances[i].Capacity = []int{100 << random.IntN(4), 100 << random.IntN(4)}
		}
		c.Partitions = nil
		for p := range partitions {
			weight := []int{1 + random.IntN(20), 1 + random.IntN(20)}
			c.Partitions = append(c.Partitions, Partition{Name: fmt.Sprint(p), Weight: weight})
		}
		for choices := range 1 << (2 * partitions) {
			lists := Lists{}
			for p, partition := range c.Partitions {
				out := choices >> (2 * p) & 3
				lists[partition.Name] = slices.Delete([]string{"a", "b", "c", "d"}, out, out+1)
			}
			tightest = min(tightest, c.Fullest(lists))
		}
	}
	assert.InDelta(t, 1, tightest, 1e-9, "the bound must hold, and some placement must reach it")
}
