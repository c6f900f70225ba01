package placement

import (
	"hash/fnv"
	"maps"
	"slices"
)

const nobody = -1

// A cluster is a request with its instances numbered, in the order of their names.
type cluster struct {
	Request
	names   []string
	numbers map[string]int
	slab    slab[int]

	// These are by instance.
	zone []int     // The number of the first instance in its zone.
	seed []uint64  // A hash of its name, which breaks ties.
	size []float64 // Its capacity beside that of the others, of which the mean is about 1.
}

// A resource is one of the request's, in numbers.
type resource struct {
	*Resource
	members, open    []int
	isMember, isOpen []bool    // By instance.
	share            []float64 // By instance, its part of the resource. They add up to 1.
	zones            []int     // Those that have an open instance.
	partitions       []partition
	unsized          []int
	shortages        []Shortage
}

// A partition is one of a resource's, in numbers.
type partition struct {
	*Partition
	resource *resource
	seed     uint64
	// holders has only the members of the resource, unless it is fixed.
	holders, barred []int
	present         []int
	// lingering is those that are present, and cannot be counted on to leave.
	lingering []int
	// weight is by key of the scales. It is nil unless the partition is weighed.
	weight []int64

	replicas, tops row
}

func newCluster(req Request) *cluster {
	zones := map[string]string{}
	for _, r := range req.Resources {
		for _, instance := range r.Instances {
			zones[instance.Name] = instance.Zone
		}
	}
	c := &cluster{Request: req, names: slices.Sorted(maps.Keys(zones)), numbers: map[string]int{}}
	firstIn := map[string]int{}
	for i, name := range c.names {
		c.numbers[name] = i
		c.seed = append(c.seed, hash(name))
		if _, known := firstIn[zones[name]]; !known || zones[name] == "" {
			firstIn[zones[name]] = i
		}
		c.zone = append(c.zone, firstIn[zones[name]])
	}
	c.size = c.sizes()
	return c
}

// capacity returns an instance's capacity of a key, which is negative if it is unknown.
func (c *cluster) capacity(i, key int) int64 {
	if capacity := c.Capacities[c.names[i]]; capacity != nil {
		return capacity[key]
	}
	return -1
}

// sizes rates each instance by the scored key of which it has least, beside the mean. One
// that states no capacity counts as average.
func (c *cluster) sizes() []float64 {
	sizes := slices.Repeat([]float64{-1}, len(c.names))
	for key, scored := range c.Scored {
		var total, stated float64
		for i := range c.names {
			if capacity := c.capacity(i, key); capacity >= 0 {
				total += float64(capacity)
				stated++
			}
		}
		if !scored || total == 0 {
			continue
		}
		for i := range c.names {
			size := float64(c.capacity(i, key)) * stated / total
			if size >= 0 && (sizes[i] < 0 || size < sizes[i]) {
				sizes[i] = size
			}
		}
	}
	for i, size := range sizes {
		if size < 0 {
			sizes[i] = 1
		}
	}
	return sizes
}

// number puts a resource into numbers.
func (c *cluster) number(asked *Resource) *resource {
	r := &resource{
		Resource:   asked,
		isMember:   make([]bool, len(c.names)),
		isOpen:     make([]bool, len(c.names)),
		share:      c.shares(asked),
		partitions: make([]partition, len(asked.Partitions)),
	}
	for _, instance := range asked.Instances {
		i := c.numbers[instance.Name]
		if asked.Measure == ByShare && r.share[i] == 0 {
			continue // It is to have none.
		}
		r.members = append(r.members, i)
		r.isMember[i] = true
		if instance.Open {
			r.open = append(r.open, i)
			r.isOpen[i] = true
			r.zones = append(r.zones, c.zone[i])
		}
		if instance.Unsized {
			r.unsized = append(r.unsized, i)
		}
	}
	slices.Sort(r.zones)
	r.zones = slices.Compact(r.zones)

	seed := hash(asked.Name)
	for n := range asked.Partitions {
		p := &r.partitions[n]
		p.Partition = &asked.Partitions[n]
		p.resource = r
		p.seed = scramble(seed) ^ hash(p.Name)
		p.barred = c.numbered(slices.Concat(p.Barred, p.Failed))
		p.present = c.numbered(p.Present)
		p.holders = c.numbered(p.Holders)
		if !p.Fixed {
			p.holders = slices.DeleteFunc(p.holders, func(i int) bool { return !r.isMember[i] })
		}
	}
	return r
}

// shares returns each instance's part of a resource. If none is to have any, all are alike.
func (c *cluster) shares(r *Resource) []float64 {
	shares := make([]float64, len(c.names))
	var total float64
	for _, instance := range r.Instances {
		i := c.numbers[instance.Name]
		shares[i] = c.size[i]
		if r.Measure == ByShare {
			shares[i] = float64(instance.Share)
		}
		total += shares[i]
	}
	for _, instance := range r.Instances {
		i := c.numbers[instance.Name]
		if total > 0 {
			shares[i] /= total
		} else {
			shares[i] = 1 / float64(len(r.Instances))
		}
	}
	return shares
}

// A slab makes many short slices with few allocations.
type slab[T any] []T

// take returns an empty slice with room for n.
func (s *slab[T]) take(n int) []T {
	const size = 1024
	if len(*s) < n {
		*s = make([]T, max(n, size))
	}
	taken := (*s)[:0:n]
	*s = (*s)[n:]
	return taken
}

// numbered leaves out the instances that no resource may use.
func (c *cluster) numbered(names []string) []int {
	if len(names) == 0 {
		return nil
	}
	numbers := c.slab.take(len(names))
	for _, name := range names {
		if i, known := c.numbers[name]; known {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// scramble turns numbers that are alike into ones that are not.
func scramble(n uint64) uint64 {
	n *= 0x9e3779b97f4a7c15
	n = (n ^ n>>32) * 0xbf58476d1ce4e5b9
	return n ^ n>>29
}

// lot breaks a tie between instances. It falls differently for each partition, or an
// instance's partitions would all fail over to one peer.
func (c *cluster) lot(p *partition, i int) int { return int(scramble(c.seed[i]^p.seed) >> 33) }
