// Package placement decides which instances hold a resource's replicas and top
// states. It starts from where they are, and moves only what evenness and the
// spread over fault zones demand. The same request gives the same answer.
package placement

import (
	"hash/fnv"
	"slices"
)

// An Instance may hold replicas.
type Instance struct {
	Name string
	Zone string // Empty: a zone of its own.
	Open bool   // Whether it takes replicas that it does not hold yet.
}

// A Partition is to be placed.
type Partition struct {
	Name     string
	Replicas int
	Tops     int      // How many of them are to have the top state; 0 if all are alike.
	Holders  []string // Who has a replica now, the most advanced first.
	AtTop    int      // How many of the first holders are in the top state.
	Barred   []string // Who may keep a replica, but is not chosen for one, nor for the top state.
	// Pinned keeps its replicas from moving for the sake of evenness. It is for a
	// partition with a further replica, on an instance that is expected back.
	Pinned bool
	// StandIns are those of the holders that were put in the place of lost ones. They give way
	// to any other holder, and are the first to move.
	StandIns []string
	// Fixed says that its holders are not ours to choose. They only add to their instances' load.
	Fixed bool
}

// A Request describes a resource.
type Request struct {
	Resource       string
	Instances      []Instance
	Partitions     []Partition
	MaxPerInstance int // Limits new replicas; 0 for no limit.
}

// Place returns a preference list for each partition of the request, in order,
// with the holders of the top state first. A list is short if too few instances
// are open. The spread over zones comes before evenness.
func Place(req Request) [][]string {
	holders, tops := req.holders()
	replicas := req.placeReplicas(holders)
	leaders := req.placeTops(replicas, holders, tops)

	lists := make([][]string, len(req.Partitions))
	for p := range lists {
		for _, i := range slices.Concat(leaders[p], replicas[p]) {
			if name := req.Instances[i].Name; !slices.Contains(lists[p], name) {
				lists[p] = append(lists[p], name)
			}
		}
	}
	return lists
}

// holders numbers each partition's holders, and those in the top state.
func (req Request) holders() (holders, tops [][]int) {
	number := make(map[string]int, len(req.Instances))
	for i, instance := range req.Instances {
		number[instance.Name] = i
	}
	holders, tops = make([][]int, len(req.Partitions)), make([][]int, len(req.Partitions))
	for p, partition := range req.Partitions {
		for rank, name := range partition.Holders {
			if i, ok := number[name]; ok {
				holders[p] = append(holders[p], i)
				if rank < partition.AtTop {
					tops[p] = append(tops[p], i)
				}
			}
		}
	}
	return holders, tops
}

// placeReplicas fills a table whose slots are replicas. A holder may keep one, and an
// open instance may get one.
func (req Request) placeReplicas(holders [][]int) [][]int {
	lasting, seated := req.standInsLast(holders)
	t := req.newTable(lasting, holders)
	t.seated = seated
	var open []int
	zones := map[string]int{}
	for i, instance := range req.Instances {
		if instance.Open {
			open = append(open, i)
		}
		// A zone goes by the number of its first instance.
		first, known := zones[instance.Zone]
		if known && instance.Zone != "" {
			t.zone[i] = first
		} else {
			zones[instance.Zone] = i
		}
	}
	t.limit = req.MaxPerInstance
	t.pinned = func(p int) bool { return req.Partitions[p].Pinned }
	t.candidates = func(p int) [2][]int { return [2][]int{req.allowed(p, holders[p]), req.allowed(p, open)} }
	return t.solve(func(p int) int { return req.Partitions[p].Replicas })
}

// standInsLast returns each partition's holders without its stand-ins, and with them at the end.
func (req Request) standInsLast(holders [][]int) (lasting, all [][]int) {
	for p, partition := range req.Partitions {
		others := req.without(holders[p], partition.StandIns)
		isOther := func(i int) bool { return slices.Contains(others, i) }
		standIns := slices.DeleteFunc(slices.Clone(holders[p]), isOther)
		lasting = append(lasting, others)
		all = append(all, slices.Concat(others, standIns))
	}
	return lasting, all
}

// placeTops fills a table whose slots are top states, from among each partition's
// replicas. One that exists already is preferred, since it can be promoted at once.
func (req Request) placeTops(replicas, holders, tops [][]int) [][]int {
	for p := range tops {
		allowed := req.without(replicas[p], req.Partitions[p].Barred)
		tops[p] = slices.DeleteFunc(tops[p], func(i int) bool { return !slices.Contains(allowed, i) })
	}
	t := req.newTable(tops, holders)
	t.candidates = func(p int) [2][]int { return [2][]int{req.allowed(p, replicas[p])} }
	return t.solve(func(p int) int { return req.Partitions[p].Tops })
}

// allowed returns the instances that may be chosen for a partition.
func (req Request) allowed(p int, instances []int) []int {
	if req.Partitions[p].Fixed {
		return nil
	}
	return req.without(instances, req.Partitions[p].Barred)
}

// without leaves the named ones out of a list of instances, which it does not change.
func (req Request) without(instances []int, names []string) []int {
	if len(names) == 0 {
		return instances
	}
	isNamed := func(i int) bool { return slices.Contains(names, req.Instances[i].Name) }
	return slices.DeleteFunc(slices.Clone(instances), isNamed)
}

func (req Request) newTable(settled, preferred [][]int) *table {
	t := &table{
		rows:      make([][]int, len(req.Partitions)),
		columns:   make([][]int, len(req.Instances)),
		cursor:    make([]int, len(req.Instances)),
		settled:   settled,
		preferred: preferred,
		seated:    settled,
		pinned:    func(int) bool { return false },
	}
	for i, instance := range req.Instances {
		t.zone = append(t.zone, i)
		t.instanceSeed = append(t.instanceSeed, hash(instance.Name))
	}
	for _, partition := range req.Partitions {
		t.partitionSeed = append(t.partitionSeed, hash(req.Resource+"/"+partition.Name))
	}
	return t
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
