package participant

import "github.com/strand/strand/helix"

// limits say how much may run at once.
type limits struct {
	workers   int
	resources map[string]int
	hops      map[helix.Hop]int
}

type work int

const (
	transitionWork work = iota
	messageWork
	warmUpWork
)

// A class is what decides where work waits.
type class struct {
	work     work
	resource string
	hop      helix.Hop
	// load marks a transition out of the initial state. Loads are slow and come
	// in bulk, so all else goes before them.
	load bool
}

// A scheduler decides what runs next. It starts nothing itself.
type scheduler[T any] struct {
	limits limits
	lanes  map[class]*lane[T]
}

// A lane is a set of workers and their queues.
type lane[T any] struct {
	limit, loadLimit int
	running, loading int
	urgent, loads    []T
}

func (s *scheduler[T]) lane(c class) *lane[T] {
	id, limit := class{work: c.work}, s.limits.workers
	loadLimit := loadShare(limit)
	if c.work == transitionWork {
		if n, ok := s.limits.hops[c.hop]; ok {
			id.hop, limit, loadLimit = c.hop, n, n
		} else if n, ok := s.limits.resources[c.resource]; ok {
			id.resource, limit, loadLimit = c.resource, n, loadShare(n)
		}
	}
	if s.lanes == nil {
		s.lanes = map[class]*lane[T]{}
	}
	if s.lanes[id] == nil {
		s.lanes[id] = &lane[T]{limit: limit, loadLimit: loadLimit}
	}
	return s.lanes[id]
}

// loadShare is how many of some workers loads may take. The rest are kept for
// promotions and the like.
func loadShare(workers int) int { return max(workers*3/4, 1) }

func (s *scheduler[T]) add(c class, item T) {
	if l := s.lane(c); c.load {
		l.loads = append(l.loads, item)
	} else {
		l.urgent = append(l.urgent, item)
	}
}

// next returns an item that may start now. It has its worker until done is called.
func (s *scheduler[T]) next() (item T, ok bool) {
	for _, l := range s.lanes {
		switch {
		case l.running >= l.limit:
		case len(l.urgent) > 0:
			l.running++
			return pop(&l.urgent), true
		case len(l.loads) > 0 && l.loading < l.loadLimit:
			l.running++
			l.loading++
			return pop(&l.loads), true
		}
	}
	return item, false
}

func (s *scheduler[T]) done(c class) {
	l := s.lane(c)
	l.running--
	if c.load {
		l.loading--
	}
}

func pop[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}
