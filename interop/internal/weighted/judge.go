//go:build interop

package weighted

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// Lists is a placement: by partition, the instances that hold it, with its master first.
type Lists map[string][]string

// Equal reports whether two placements have the same replicas and the same masters.
func (l Lists) Equal(other Lists) bool {
	return maps.EqualFunc(l, other, func(a, b []string) bool {
		sameMaster := len(a) == 0 || len(b) == 0 || a[0] == b[0]
		return sameMaster && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	})
}

// Check returns the first hard rule that a placement breaks.
func (c Cluster) Check(lists Lists) error {
	zoneOf := map[string]string{}
	for _, instance := range c.Live() {
		zoneOf[instance.Name] = instance.Zone
	}
	for _, partition := range c.Partitions {
		list := lists[partition.Name]
		if len(list) != Replicas {
			return fmt.Errorf("%s has %d replicas", partition.Name, len(list))
		}
		taken := map[string]bool{}
		for _, instance := range list {
			zone, live := zoneOf[instance]
			if !live {
				return fmt.Errorf("%s is on %s, which is not live", partition.Name, instance)
			}
			if taken[zone] {
				return fmt.Errorf("%s has two replicas in %s", partition.Name, zone)
			}
			taken[zone] = true
		}
	}
	for k, key := range c.Shape.Keys {
		use := c.use(lists, k, Replicas)
		for _, instance := range c.Live() {
			if over := use[instance.Name] - float64(instance.Capacity[k]); over > 0 {
				return fmt.Errorf("%s is %v over its capacity of %s", instance.Name, over, key)
			}
		}
	}
	return nil
}

// use weighs, by instance, the first replicas of each list on one key.
func (c Cluster) use(lists Lists, k, first int) map[string]float64 {
	use := map[string]float64{}
	for _, partition := range c.Partitions {
		list := lists[partition.Name]
		for _, instance := range list[:min(first, len(list))] {
			use[instance] += float64(partition.Weight[k])
		}
	}
	return use
}

// mean returns how full of a key the cluster is, counting so many replicas of each partition.
func (c Cluster) mean(k, replicas int) float64 {
	return float64(replicas) * c.weight(k) / c.capacity(k)
}

// A Spread is how full the emptiest and the fullest instance are, as multiples of the mean.
type Spread struct{ Low, High float64 }

func (s Spread) String() string { return fmt.Sprintf("%.3f–%.3f", s.Low, s.High) }

// Spreads returns each key's spread, over the first replicas of each list: with 1, the masters.
func (c Cluster) Spreads(lists Lists, first int) (spreads []Spread) {
	for k := range c.Shape.Keys {
		use, mean := c.use(lists, k, first), c.mean(k, first)
		spread := Spread{Low: math.Inf(1)}
		for _, instance := range c.Live() {
			fullness := use[instance.Name] / float64(instance.Capacity[k]) / mean
			spread.Low = min(spread.Low, fullness)
			spread.High = max(spread.High, fullness)
		}
		spreads = append(spreads, spread)
	}
	return spreads
}

// Fullest returns how full the fullest instance is on its fullest key, as a multiple of a lower bound.
func (c Cluster) Fullest(lists Lists) float64 {
	fullest := 0.0
	for k, spread := range c.Spreads(lists, Replicas) {
		fullest = max(fullest, spread.High*c.mean(k, Replicas))
	}
	return fullest / c.leastFullest()
}

// leastFullest returns a fullness that some instance reaches in every placement within the rules.
//
// Take any key, and set aside the n zones with the most of it. They hold at most n replicas of a
// partition, so the other instances hold at least Replicas-n of each. That weight over their
// capacity is a weighted mean of how full they are, and one of them is at least at the mean. With
// n = 0 it is the cluster's mean, which is the greatest unless a zone is very large. The bound
// treats weight as divisible and each key alone, so the best placement may lie above it.
func (c Cluster) leastFullest() (bound float64) {
	for k := range c.Shape.Keys {
		byZone := map[string]float64{}
		for _, instance := range c.Live() {
			byZone[instance.Zone] += float64(instance.Capacity[k])
		}
		zones := slices.Sorted(maps.Values(byZone))
		rest := c.capacity(k)
		for n := range Replicas {
			bound = max(bound, float64(Replicas-n)*c.weight(k)/rest)
			rest -= zones[len(zones)-1-n]
		}
	}
	return bound
}

// A Movement is what a change of instances cost. Its weights are parts of all replicas' weight,
// averaged over the keys.
type Movement struct {
	// Moved weighs the replicas that are on an instance that did not hold them before.
	Moved float64
	// Least is a lower bound on Moved.
	Least float64
	// Masters is the part of the partitions that have another master.
	Masters float64
}

// Movement compares a placement with that of the cluster before an instance joined or was lost.
//
// Each replica of a lost instance must be made again elsewhere, so their weight is a lower bound.
// All that a newcomer holds has moved to it, so its share by capacity is a lower bound for any
// placement that gives it that much. If it is given less, only that counts. So the bound holds
// for every placement, and leaving a newcomer empty does not improve the ratio.
func (c Cluster) Movement(earlier Cluster, before, after Lists) (m Movement) {
	for k := range c.Shape.Keys {
		var moved, least float64
		for _, partition := range c.Partitions {
			for _, instance := range after[partition.Name] {
				if !slices.Contains(before[partition.Name], instance) {
					moved += float64(partition.Weight[k])
				}
			}
		}
		held, holds := c.use(before, k, Replicas), c.use(after, k, Replicas)
		for i, instance := range c.Instances {
			switch {
			case instance.Lost:
				least += held[instance.Name]
			case i >= len(earlier.Instances):
				share := c.mean(k, Replicas) * float64(instance.Capacity[k])
				least += min(share, holds[instance.Name])
			}
		}
		whole := Replicas * c.weight(k) * float64(len(c.Shape.Keys))
		m.Moved += moved / whole
		m.Least += least / whole
	}
	for _, partition := range c.Partitions {
		if before[partition.Name][0] != after[partition.Name][0] {
			m.Masters += 1 / float64(len(c.Partitions))
		}
	}
	return m
}
