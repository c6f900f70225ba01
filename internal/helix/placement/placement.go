package placement

import "slices"

// A Request describes the resources of a cluster.
type Request struct {
	Resources []Resource
	// Capacities holds each instance's capacity of each key. A negative one is unknown: the
	// instance keeps what it has, and takes no more weight of that key.
	Capacities map[string][]int64
	// Scored says, for each key, whether its use is evened out.
	Scored []bool
	// Tolerance is the fraction by which an instance may differ from its part of the whole
	// before data is moved to even that out.
	Tolerance float64
	// MaxPerInstance is the most replicas, of all resources, up to which an instance is given
	// weighed ones. It is 0 for no limit.
	MaxPerInstance int
}

// A Resource is to be placed.
type Resource struct {
	Name           string
	Measure        Measure
	Instances      []Instance
	Partitions     []Partition
	MaxPerInstance int // Limits new replicas; 0 for no limit.
	// Underway says that its partitions are fixed only until they have reached an earlier placement.
	Underway bool
}

// A Measure says what it is for a resource to be even.
type Measure int

const (
	// BySize gives each instance a number of replicas in proportion to its capacity, which
	// is the same number in a cluster with no keys.
	BySize Measure = iota
	// ByShare gives it a number in proportion to its [Instance.Share].
	ByShare
	// ByWeight evens out the use of capacity, together with all other such resources.
	// Partitions that weigh nothing are evened out by their number.
	ByWeight
)

// An Instance may hold replicas of a resource.
type Instance struct {
	Name  string
	Zone  string // Empty: a zone of its own.
	Open  bool   // Whether it takes replicas that it does not hold yet.
	Share int
	// Unsized says that it would be open if it stated a capacity. A partition that is short
	// without it lacks room, and not instances.
	Unsized bool
}

// A Partition is to be placed.
type Partition struct {
	Name     string
	Replicas int
	Tops     int      // How many of them are to have the top state; 0 if all are alike.
	Holders  []string // Who has a replica now, the most advanced first.
	AtTop    int      // How many of the first holders are in the top state.
	Barred   []string // Who may keep a replica, but is not chosen for one, nor for the top state.
	// Followers may have a replica, and are not chosen for the top state.
	Followers []string
	// Failed is who keeps a replica that is of no use, beside the holders. It is left out of the
	// list, and the replica counts toward its load and its limits.
	Failed []string
	// Pinned keeps its replicas from moving for the sake of evenness or of room. It is for a
	// partition whose moves would not end, as when a further replica is on an instance that is
	// expected back. So none of its replicas is counted on to leave.
	Pinned bool
	// StandIns are those of the holders that were put in the place of lost ones. They give way
	// to any other holder, and are the first to move.
	StandIns []string
	// Fixed says that its holders are not ours to choose. They only add to their instances' load.
	Fixed bool

	// The rest is only for [ByWeight]. Weight is what each replica uses of each key, or nil.
	Weight []int64
	// Present is who has a replica in any state, which takes up room until it is dropped.
	Present []string
	// Begun is those of them that are no holders, since their copies are still being made.
	Begun []string
	// Sourceless says that no replica can be made for now. It gets only the room that others
	// leave, and top states only on its holders.
	Sourceless bool
}

// A Placement is where one resource is to be.
type Placement struct {
	// Lists holds a preference list for each partition, in order, with the holders of the top
	// state first. A list is short if too few instances are open, or have room.
	Lists [][]string
	// Shortages holds the partitions whose lists are short for want of room.
	Shortages []Shortage
}

// A Shortage says what the instance that is nearest to having room for a partition lacks.
type Shortage struct {
	Partition, Instance string
	// Key is the number of a key, or [ReplicaLimit].
	Key   int
	Lacks int64
}

// ReplicaLimit stands for [Request.MaxPerInstance] among the keys.
const ReplicaLimit = -1

// Place returns a placement for each resource of the request, in order. The spread over
// zones comes before evenness.
func Place(req Request) []Placement {
	c := newCluster(req)
	var all, counted, weighed []*resource
	for i := range req.Resources {
		r := c.number(&req.Resources[i])
		all = append(all, r)
		if r.Measure == ByWeight {
			weighed = append(weighed, r)
		} else {
			counted = append(counted, r)
		}
	}

	c.count(counted, replicaSlots)
	c.count(counted, topSlots)
	c.weighReplicas(weighed, counted)
	c.weighTops(weighed)

	placements := make([]Placement, len(all))
	for i, r := range all {
		placements[i] = Placement{Lists: c.lists(r), Shortages: r.shortages}
	}
	return placements
}

func (c *cluster) lists(r *resource) [][]string {
	lists := make([][]string, len(r.partitions))
	var names slab[string]
	for n := range r.partitions {
		p := &r.partitions[n]
		list := names.take(len(p.replicas.seats))
		for _, i := range p.tops.seats {
			list = append(list, c.names[i])
		}
		for _, i := range p.replicas.seats {
			if !slices.Contains(p.tops.seats, i) {
				list = append(list, c.names[i])
			}
		}
		lists[n] = list
	}
	return lists
}
