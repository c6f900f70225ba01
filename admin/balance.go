package admin

import "slices"

// balance returns a preference list of so many instances for each partition.
// Replicas and first choices are each even to within one. It starts from the
// present lists, and changes none that are already even.
func balance(present map[string][]string, instances []string, replicas int) map[string][]string {
	partitions := sortedKeys(present)
	p := newPlacement(present, partitions, instances, replicas)
	for i := range p.lists {
		p.fill(i, replicas)
	}
	p.evenReplicas()
	p.evenFirstChoices()
	return p.named(partitions, instances)
}

// extend returns lists for some partitions that have none, on the instances that the
// present lists use least. It changes none of those.
func extend(present map[string][]string, added, instances []string, replicas int) map[string][]string {
	// The added ones come first, so that a partition's number is also its index in added.
	p := newPlacement(present, slices.Concat(added, sortedKeys(present)), instances, replicas)
	led := make([]int, len(instances))
	for _, list := range p.lists {
		if len(list) > 0 {
			led[list[0]]++
		}
	}
	for i := range added {
		p.fill(i, replicas)
		list := p.lists[i]
		first := slices.Index(list, slices.MinFunc(list, func(a, b int) int { return led[a] - led[b] }))
		list[0], list[first] = list[first], list[0]
		led[list[0]]++
	}
	return p.named(added, instances)
}

// A placement holds lists of instances, all by number.
type placement struct {
	lists  [][]int        // By partition.
	load   []int          // How many lists each instance is in.
	shared map[[2]int]int // How many lists two instances were put in together.
}

// newPlacement takes from the present lists as many candidates as each has room for.
func newPlacement(present map[string][]string, partitions, instances []string, replicas int) *placement {
	index := make(map[string]int, len(instances))
	for i, id := range instances {
		index[id] = i
	}
	p := &placement{
		lists:  make([][]int, len(partitions)),
		load:   make([]int, len(instances)),
		shared: map[[2]int]int{},
	}
	for i, partition := range partitions {
		for _, id := range present[partition] {
			instance, isCandidate := index[id]
			hasRoom := len(p.lists[i]) < replicas
			if isCandidate && hasRoom && !slices.Contains(p.lists[i], instance) {
				p.add(i, instance)
			}
		}
	}
	return p
}

// named returns the lists of the first partitions, by name.
func (p *placement) named(partitions, instances []string) map[string][]string {
	lists := make(map[string][]string, len(partitions))
	for i, partition := range partitions {
		for _, instance := range p.lists[i] {
			lists[partition] = append(lists[partition], instances[instance])
		}
	}
	return lists
}

func (p *placement) fill(partition, replicas int) {
	for len(p.lists[partition]) < replicas {
		p.add(partition, p.bestFor(p.lists[partition]))
	}
}

func (p *placement) add(partition, instance int) {
	for _, peer := range p.lists[partition] {
		p.shared[[2]int{instance, peer}]++
		p.shared[[2]int{peer, instance}]++
	}
	p.lists[partition] = append(p.lists[partition], instance)
	p.load[instance]++
}

// bestFor returns the least loaded instance outside a list. Among equals it takes
// the one that shares the fewest lists with those in it, so that a failed instance's
// work falls on many others.
func (p *placement) bestFor(list []int) int {
	best := -1
	bestShared := 0
	for instance, load := range p.load {
		fuller := best >= 0 && load > p.load[best]
		if fuller || slices.Contains(list, instance) {
			continue
		}
		shared := 0
		for _, peer := range list {
			shared += p.shared[[2]int{instance, peer}]
		}
		if best < 0 || load < p.load[best] || shared < bestShared {
			best = instance
			bestShared = shared
		}
	}
	return best
}

// evenReplicas moves replicas from the fullest instance to the emptiest. It goes
// round the partitions, so that few of them lose more than one replica.
func (p *placement) evenReplicas() {
	next := 0
	for {
		from := slices.Index(p.load, slices.Max(p.load))
		to := slices.Index(p.load, slices.Min(p.load))
		if p.load[from]-p.load[to] <= 1 {
			return
		}
		// From is in more lists than to is, so some list has the one and not the other.
		for !slices.Contains(p.lists[next], from) || slices.Contains(p.lists[next], to) {
			next = (next + 1) % len(p.lists)
		}
		at := slices.Index(p.lists[next], from)
		p.lists[next] = append(slices.Delete(p.lists[next], at, at+1), to)
		p.load[from]--
		p.load[to]++
		next = (next + 1) % len(p.lists)
	}
}

// evenFirstChoices reorders lists until no instance can pass a first place, by way
// of others, to one that has two fewer. With even replicas, that is even too.
func (p *placement) evenFirstChoices() {
	led := make([][]int, len(p.load)) // By instance, the partitions that it is first in.
	for partition, list := range p.lists {
		led[list[0]] = append(led[list[0]], partition)
	}
	for passed := true; passed; {
		passed = false
		for instance := range led {
			if p.passFirstPlace(led, instance) {
				passed = true
			}
		}
	}
}

// passFirstPlace searches, breadth first, for a chain of instances that starts at from,
// in which each leads a list that has the next, and whose last leads at least two lists
// fewer than from. It promotes each along the chain, which changes the counts only at its
// ends, and reports whether there was one.
func (p *placement) passFirstPlace(led [][]int, from int) bool {
	via := map[int]int{from: -1} // The partition through which an instance was reached.
	for queue := []int{from}; len(queue) > 0 && len(via) < len(led); queue = queue[1:] {
		for _, partition := range led[queue[0]] {
			for _, instance := range p.lists[partition] {
				if _, seen := via[instance]; seen {
					continue
				}
				via[instance] = partition
				queue = append(queue, instance)
				if len(led[instance]) > len(led[from])-2 {
					continue
				}
				for instance != from {
					instance = p.promote(led, via[instance], instance)
				}
				return true
			}
		}
	}
	return false
}

// promote puts an instance first in a list, and returns the one that was.
func (p *placement) promote(led [][]int, partition, instance int) int {
	list := p.lists[partition]
	former := list[0]
	list[slices.Index(list, instance)] = former
	list[0] = instance
	at := slices.Index(led[former], partition)
	led[former] = slices.Delete(led[former], at, at+1)
	led[instance] = append(led[instance], partition)
	return former
}
