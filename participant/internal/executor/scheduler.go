package executor

import (
	"slices"

	"github.com/strand/strand/helix"
)

// Limits say how much may run at once.
type Limits struct {
	// Workers is the size of three pools: that of messages, that of warm-ups, and
	// that of the transitions which have no other.
	Workers int
	// Resources and Hops are the sizes of pools for the transitions of one resource,
	// or of one kind. The pool of a hop takes precedence.
	Resources map[string]int
	Hops      map[helix.Hop]int
}

type jobKind int

const (
	transitionJob jobKind = iota
	messageJob
	warmUpJob
)

// A class is what decides where a job waits. Only a transition has more than a kind.
type class struct {
	kind     jobKind
	resource string
	hop      helix.Hop
	// load marks a transition out of the initial state. Loads are slow and come
	// in bulk, so all else goes before them.
	load bool
}

// A scheduler decides what runs next. It starts nothing itself, and its owner locks it.
type scheduler[T any] struct {
	limits Limits
	pools  map[poolKey]*pool[T]
}

// A poolKey has a resource or a hop only if that has a pool of its own.
type poolKey struct {
	kind     jobKind
	resource string
	hop      helix.Hop
}

// A pool is a set of workers, and what waits for them.
type pool[T any] struct {
	// Of the workers, loads may take only loadWorkers.
	workers, loadWorkers int
	// The last spare of those go only to resources with no load running, since another's may all hang.
	spare int
	// Of the running jobs, loading are loads. Those are counted by resource in loadingOf, which holds no 0.
	running, loading int
	loadingOf        map[string]int
	// The waiting jobs. They are bounded by the instance's message queue.
	loads, others fairQueue[T]
}

// A fairQueue gives each resource's items oldest first, and has the resources take turns.
// So a backlog of one holds up no other. The zero value is empty.
type fairQueue[T any] struct {
	// items is by resource, and holds no empty list.
	items map[string][]T
	// turns has each resource of items once.
	turns []string
}

func newScheduler[T any](limits Limits) scheduler[T] {
	return scheduler[T]{limits: limits, pools: map[poolKey]*pool[T]{}}
}

func (s *scheduler[T]) add(c class, item T) {
	p := s.poolOf(c)
	if c.load {
		p.loads.push(c.resource, item)
	} else {
		p.others.push(c.resource, item)
	}
}

// next returns an item that may start now. It has its worker until done is called.
func (s *scheduler[T]) next() (item T, ok bool) {
	for _, p := range s.pools {
		if p.running >= p.workers {
			continue
		}
		if !p.others.empty() {
			p.running++
			return p.others.pop(0), true
		}
		if p.loading >= p.loadWorkers {
			continue
		}
		if turn := slices.IndexFunc(p.loads.turns, p.mayLoad); turn >= 0 {
			p.running++
			p.loading++
			p.loadingOf[p.loads.turns[turn]]++
			return p.loads.pop(turn), true
		}
	}
	return item, false
}

func (p *pool[T]) mayLoad(resource string) bool {
	return p.loading < p.loadWorkers-p.spare || p.loadingOf[resource] == 0
}

func (s *scheduler[T]) done(c class) {
	p := s.poolOf(c)
	p.running--
	if !c.load {
		return
	}
	p.loading--
	p.loadingOf[c.resource]--
	if p.loadingOf[c.resource] == 0 {
		delete(p.loadingOf, c.resource)
	}
}

func (s *scheduler[T]) poolOf(c class) *pool[T] {
	if c.kind == transitionJob {
		if workers, own := s.limits.Hops[c.hop]; own {
			// Its jobs are all alike, so there is nothing to keep workers for.
			return s.pool(poolKey{kind: c.kind, hop: c.hop}, workers, workers)
		}
		if workers, own := s.limits.Resources[c.resource]; own {
			return s.pool(poolKey{kind: c.kind, resource: c.resource}, workers, loadShare(workers))
		}
	}
	return s.pool(poolKey{kind: c.kind}, s.limits.Workers, loadShare(s.limits.Workers))
}

// pool returns a pool, which is made with the given sizes if it is new.
func (s *scheduler[T]) pool(key poolKey, workers, loadWorkers int) *pool[T] {
	p := s.pools[key]
	if p == nil {
		p = &pool[T]{workers: workers, loadWorkers: loadWorkers, loadingOf: map[string]int{}}
		if key == (poolKey{kind: transitionJob}) { // The others have the size that a user chose for their work.
			p.spare = loadWorkers / 10
		}
		s.pools[key] = p
	}
	return p
}

// loadShare is how many of some workers loads may take. The rest are kept for
// promotions and the like.
func loadShare(workers int) int { return max(workers*3/4, 1) }

func (q *fairQueue[T]) empty() bool { return len(q.turns) == 0 }

func (q *fairQueue[T]) push(resource string, item T) {
	if q.items == nil {
		q.items = map[string][]T{}
	}
	if len(q.items[resource]) == 0 {
		q.turns = append(q.turns, resource)
	}
	q.items[resource] = append(q.items[resource], item)
}

// pop takes an item of the resource at an index of turns. Those before it keep their order.
func (q *fairQueue[T]) pop(turn int) T {
	resource := q.turns[turn]
	copy(q.turns[1:], q.turns[:turn])
	q.turns = q.turns[1:]
	items := q.items[resource]
	first := items[0]
	clear(items[:1]) // So that the array does not keep it alive.
	if len(items) == 1 {
		delete(q.items, resource)
		return first
	}
	q.items[resource] = items[1:]
	q.turns = append(q.turns, resource)
	return first
}
