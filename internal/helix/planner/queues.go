package planner

import "github.com/strand/strand/helix"

const (
	// largestReserve keeps the list of the longest queue, of 23,000 names, within a ZooKeeper packet.
	largestReserve = 1000
	// reserveShares is how many times a flow's messages must fit in what is free of the reserve.
	reserveShares = 16
)

// queues shares out the room in the instances' queues.
//
// Any message may join a queue that is below the cap. Messages can stay for good, though, as when
// their handler hangs or their state cannot be stored. So beyond the cap lies a reserve, of which
// a flow gets only a small part of what is still free. Each flow that is stuck thus leaves most of
// it to the others: with the default cap, it takes about 80 to use it up.
//
// Fail-overs are counted apart from the rest, so that neither holds up the other. Their cap is
// the others' cap and reserve together, and they have a reserve beyond that.
type queues struct {
	limit, reserve int
	// queued and added count all messages by instance, and urgent the fail-overs among them.
	// They count no more of a flow than the limit.
	queued, added, urgent map[string]int
	// failOvers counts those by instance too, but each flow up to their own cap.
	failOvers map[string]int
	flows     map[flow]int
}

// A flow is one resource's messages of one kind to one instance. The hop is a part of it, so
// that loads which are stuck do not keep the resource from being unloaded. So is whether they
// make a replica, since an instance with no room to store another can still load those that it has.
type flow struct {
	resource, instance string
	hop                helix.Hop
	kind               Kind
	makes              bool
}

func flowOf(s *Send) flow {
	return flow{resource: s.Resource, instance: s.Instance, hop: s.Hop, kind: s.Kind, makes: s.makes}
}

func newQueues(limits Limits) queues {
	return queues{
		limit:     limits.PerInstance,
		reserve:   min(limits.PerInstance, largestReserve),
		queued:    limits.Queued,
		added:     map[string]int{},
		urgent:    map[string]int{},
		failOvers: map[string]int{},
		flows:     map[flow]int{},
	}
}

func (q *queues) failOverLimit() int { return q.limit + q.reserve }

// countQueued says that some of the queued messages are like s.
func (q *queues) countQueued(s *Send, messages int) {
	before := q.flows[flowOf(s)]
	q.flows[flowOf(s)] += messages
	if s.FailOver() {
		within := func(limit int) int { return min(messages, max(limit-before, 0)) }
		q.urgent[s.Instance] += within(q.limit)
		q.failOvers[s.Instance] += within(q.failOverLimit())
	}
}

func (q *queues) add(s *Send) {
	if q.flows[flowOf(s)] < q.limit {
		q.added[s.Instance]++
	}
	q.countQueued(s, 1)
}

func (q *queues) hasRoom(s *Send) bool {
	length := q.queued[s.Instance] + q.added[s.Instance]
	// Plans count a batch by its partitions, and no cancellation, so the two parts may not add up.
	if length >= q.limit+q.failOverLimit()+2*q.reserve {
		return false
	}
	taken, limit := length-q.urgent[s.Instance], q.limit
	if s.FailOver() {
		taken, limit = q.failOvers[s.Instance], q.failOverLimit()
	}
	free := limit + q.reserve - taken
	return taken < limit || q.flows[flowOf(s)]*reserveShares < free
}
