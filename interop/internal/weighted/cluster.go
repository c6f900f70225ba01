//go:build interop

// Package weighted makes seeded clusters whose instances differ in capacity and whose partitions
// differ in weight, and judges a placement on one. It shares no code with either placer.
package weighted

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Replicas is how many each partition has.
const Replicas = 3

// A Shape is a kind of cluster.
type Shape struct {
	Keys []string
	// Fill is the part of each key's capacity that the replicas weigh.
	Fill []float64
	// Sizes holds capacities by key. Each is as common as any other, and the first is the least.
	Sizes [][]int
	// With no zones, the cluster has no topology.
	Instances, Zones      int
	Resources, Partitions int
}

// Fleet returns 100 instances and 10,000 partitions, times a scale. Disk is in units of 100 MB,
// and CPU in thousandths of a core. The largest machines have fewer cores for their disk.
func Fleet(scale int) Shape {
	small, medium, large := []int{20_000, 16_000}, []int{40_000, 32_000}, []int{80_000, 48_000}
	return Shape{
		Keys:       []string{"DISK", "CPU"},
		Fill:       []float64{0.70, 0.55},
		Sizes:      [][]int{small, medium, large, small, medium},
		Instances:  100 * scale,
		Zones:      5,
		Resources:  20,
		Partitions: 10_000 * scale,
	}
}

// Five returns five instances with one key, and few enough partitions that each one matters.
func Five() Shape {
	return Shape{
		Keys:       []string{"DISK"},
		Fill:       []float64{0.60},
		Sizes:      [][]int{{20_000}, {30_000}, {40_000}, {20_000}, {30_000}},
		Instances:  5,
		Resources:  2,
		Partitions: 60,
	}
}

// A Cluster is instances and partitions. A change returns a new one.
type Cluster struct {
	Shape      Shape
	Instances  []Instance
	Partitions []Partition // Those of a resource are adjacent.
}

// An Instance is a machine. With no topology it is a zone of its own.
type Instance struct {
	Name, Zone string
	Capacity   []int
	Lost       bool
}

// A Partition has a name that no other resource uses, and the weight of one replica.
type Partition struct {
	Name, Resource string
	Weight         []int
}

// Weights are log-normal, and are a resource's factor times a partition's. So one partition
// in a hundred weighs about ten times the median or more.
const (
	resourceSigma  = 0.7
	partitionSigma = 0.8
	// correlation is that between the logarithms of any two keys' weights.
	correlation = 0.6
	// heaviest is the part of the smallest instance at which an operator would split a partition.
	heaviest = 0.1
)

// Generate returns a cluster. Zones have equally many instances, whose sizes are shuffled, so
// zones differ somewhat in capacity. A seed gives the resources the same factors at any scale.
func Generate(shape Shape, seed int) Cluster {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	c := Cluster{Shape: shape}
	weights := drawWeights(random, shape)
	for i, size := range random.Perm(shape.Instances) {
		c.Instances = append(c.Instances, shape.instance(i, size))
	}

	each := shape.Partitions / shape.Resources
	for p := range shape.Partitions {
		resource := fmt.Sprint("db", p/each)
		c.Partitions = append(c.Partitions, Partition{Name: fmt.Sprint(resource, "_", p%each), Resource: resource})
	}
	for k := range shape.Keys {
		total := shape.Fill[k] * c.capacity(k) / Replicas
		for p, weight := range scaled(weights[k], total, heaviest*float64(shape.Sizes[0][k])) {
			c.Partitions[p].Weight = append(c.Partitions[p].Weight, weight)
		}
	}
	return c
}

// drawWeights returns weights in no unit, by key and partition.
func drawWeights(random *rand.Rand, shape Shape) [][]float64 {
	draw := func(sigma float64) (factors []float64) {
		shared := math.Sqrt(correlation) * random.NormFloat64()
		for range shape.Keys {
			own := math.Sqrt(1-correlation) * random.NormFloat64()
			factors = append(factors, math.Exp(sigma*(shared+own)))
		}
		return factors
	}
	var resources [][]float64
	for range shape.Resources {
		resources = append(resources, draw(resourceSigma))
	}
	weights := make([][]float64, len(shape.Keys))
	for _, resource := range resources {
		for range shape.Partitions / shape.Resources {
			for k, factor := range draw(partitionSigma) {
				weights[k] = append(weights[k], resource[k]*factor)
			}
		}
	}
	return weights
}

// scaled returns whole weights from 1 to a limit, whose sum is close to a total. What the limit
// cuts off the heaviest is made up by scaling again.
func scaled(weights []float64, total, limit float64) []int {
	const refinements = 20
	whole := make([]int, len(weights))
	factor := 1.0
	for range refinements {
		sum := 0
		for p, weight := range weights {
			whole[p] = int(max(1, min(math.Round(weight*factor), limit)))
			sum += whole[p]
		}
		factor *= total / float64(sum)
	}
	return whole
}

func (s Shape) instance(number, size int) Instance {
	name := fmt.Sprintf("node%04d_7000", number)
	zone := name
	if s.Zones > 0 {
		zone = fmt.Sprint("zone", number%s.Zones)
	}
	return Instance{Name: name, Zone: zone, Capacity: s.Sizes[size%len(s.Sizes)]}
}

// WithNewcomer returns the cluster with one more instance. Successive seeds go through the sizes.
func (c Cluster) WithNewcomer(seed int) Cluster {
	c.Instances = append(slices.Clone(c.Instances), c.Shape.instance(len(c.Instances), seed))
	return c
}

// WithLoss returns the cluster with an instance lost, of the size that joins for the same seed.
func (c Cluster) WithLoss(seed int) Cluster {
	size := c.Shape.Sizes[seed%len(c.Shape.Sizes)]
	lost := slices.IndexFunc(c.Instances, func(i Instance) bool { return slices.Equal(i.Capacity, size) })
	c.Instances = slices.Clone(c.Instances)
	c.Instances[lost].Lost = true
	return c
}

// Live returns the instances that are not lost.
func (c Cluster) Live() []Instance {
	return slices.DeleteFunc(slices.Clone(c.Instances), func(i Instance) bool { return i.Lost })
}

// capacity returns what the live instances have of a key.
func (c Cluster) capacity(k int) (total float64) {
	for _, instance := range c.Live() {
		total += float64(instance.Capacity[k])
	}
	return total
}

// weight returns what one replica of every partition weighs on a key.
func (c Cluster) weight(k int) (total float64) {
	for _, partition := range c.Partitions {
		total += float64(partition.Weight[k])
	}
	return total
}
